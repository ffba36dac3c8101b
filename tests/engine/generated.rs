//! Valid and nearly valid queries from a grammar. `QUERIES` and `SEED` give a longer or another run.

use std::collections::HashSet;

use itertools::Itertools;
use pgscout::engine::Budget;
use pgscout::sql::lexer;
use pgscout::types::Remedy;

use crate::grammar::{Grammar, derive, pick};
use crate::oracle::{Fixed, Oracle, Question};

#[rustfmt::skip]
const STRAY_TOKENS: &[&str] = &[
    ",", "(", ")", ".", "*", "-", "=", "<", "||", "::", "[", "]", ";", "1", "''", "NULL", "NOT", "AND", "AS", "ALL", "DISTINCT",
    "IS", "IN", "ON", "BY", "FROM", "JOIN", "LEFT", "OUTER", "NATURAL", "LATERAL", "SELECT", "UNION", "OVER", "DESC", "x", "$1",
];

fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Drops, doubles, replaces, moves or adds one token.
fn damaged(sql: &str, seed: u64) -> String {
    let mut tokens: Vec<&str> = lexer::tokens(sql).map(|token| token.text).collect();
    let [place, other] = [1, 2].map(|step| (derive(seed, step) % tokens.len() as u64) as usize);
    match seed % 6 {
        0 => _ = tokens.remove(place),
        1 => tokens.insert(place, tokens[place]),
        2 => tokens[place] = tokens[other],
        3 => tokens.swap(place, place.saturating_sub(1)),
        4 => tokens[place] = *pick(STRAY_TOKENS, derive(seed, 3)),
        _ => tokens.insert(place + 1, *pick(STRAY_TOKENS, derive(seed, 3))),
    }
    tokens.join(" ")
}

/// One in five is damaged, which can leave its rows unsettled.
fn with_question<T>(sql: &str, seed: u64, ask: impl FnOnce(Question) -> T) -> T {
    let (sql, fixed) = match derive(seed, 0) % 5 {
        0 => (damaged(sql, derive(seed, 2)), Fixed::Shape),
        _ => (sql.to_owned(), if sql.ends_with("/* ordered */") { Fixed::Order } else { Fixed::Rows }),
    };
    let parameters = if sql.contains("$1") { &["1"][..] } else { &[] };
    ask(Question { sql: &sql, parameters, binary: derive(seed, 4).is_multiple_of(3), fixed })
}

/// Simplifies one choice after another, for as long as the answer stays wrong.
fn shrunk(oracle: &mut Oracle, grammar: &Grammar, seed: u64) -> String {
    let mut report = |simplified: &HashSet<u64>| {
        with_question(&grammar.sentence(seed, simplified).sql, seed, |question| {
            Some(format!("{}\n    {:.400}", question.sql, oracle.fault(question).ok()??))
        })
    };
    let mut simplified = HashSet::new();
    for choice in grammar.sentence(seed, &simplified).choices {
        simplified.insert(choice);
        if report(&simplified).is_none() {
            simplified.remove(&choice);
        }
    }
    report(&simplified).unwrap_or_else(|| format!("the fault of seed {seed} did not repeat"))
}

#[test]
fn generated_queries_are_exact_or_declined() {
    let (grammar, mut oracle) = (Grammar::load(), Oracle::new("agent"));
    // Whatever outgrows this budget is skipped, since it could keep Postgres busy too.
    oracle.budget = Budget::inline;
    let (count, run) = (knob("QUERIES", 1500), knob("SEED", 1) as u64);
    let (mut local, mut invalid, mut large, mut wrong, mut reasons) = (0, 0, 0, 0, Vec::new());
    for seed in (0..count).map(|number| derive(run, number)) {
        let fault = with_question(&grammar.sentence(seed, &HashSet::new()).sql, seed, |question| {
            let fault = oracle.fault(question);
            match &fault {
                Ok(_) => local += 1,
                Err(declined) if *declined.remedy() == Remedy::Background => large += 1,
                Err(_) if oracle.expected(question).error().is_some() => invalid += 1,
                Err(declined) => reasons.push((declined.reason().to_owned(), question.sql.to_owned())),
            }
            fault
        });
        if let Ok(Some(_)) = fault {
            wrong += 1;
            println!("WRONG {}", shrunk(&mut oracle, &grammar, seed));
        }
    }
    let valid = local + reasons.len();
    for (reason, queries) in
        reasons.into_iter().into_group_map().into_iter().sorted_by_key(|(_, queries)| queries.len())
    {
        println!("{} declined, {reason}: {}", queries.len(), queries.iter().min_by_key(|sql| sql.len()).unwrap());
    }
    println!(
        "{count} queries: {large} skipped as large, {invalid} errors declined, {local} of {valid} valid ones local, {wrong} wrong"
    );
    assert_eq!(wrong, 0);
    assert!(local * 10 >= valid * 9 && valid * 2 >= count, "too few were answered");
}
