//! Calls with seeded arguments. Whatever is answered must be right, and nothing may always decline.
//! `ROUNDS` multiplies the number of calls.

use std::collections::BTreeSet;

use pgscout::engine::functions::{self, Body, Uses};

use crate::arguments::{Arguments, literal};
use crate::knob;
use crate::oracle::Oracle;

/// The rows of a query whose last column is a list of type names.
fn signatures(oracle: &mut Oracle, sql: &str) -> Vec<(String, Vec<String>)> {
    let split = |line: &String| {
        let (name, types) = line.rsplit_once('|').unwrap();
        (name.to_owned(), types.split_terminator(',').map(str::to_owned).collect())
    };
    oracle.warehouse.must(sql).lines().iter().map(split).collect()
}

#[test]
fn every_function_agrees_with_postgres() {
    let (mut oracle, mut arguments) = (Oracle::new(), Arguments::new());
    let overloads = signatures(&mut oracle, include_str!("overloads.sql"));
    let mut never_local = BTreeSet::new();
    for function in functions::all().filter(|row| row.uses == Uses::Nothing && !matches!(row.body, Body::Window)) {
        let (name, listed) = function.signature.trim_end_matches(')').split_once('(').unwrap();
        let matching = |(known, types): &&(String, Vec<String>)| {
            known.ends_with(&format!(".{name}")) && (listed == ".." || listed == types.join(","))
        };
        let overloads: Vec<_> = overloads.iter().filter(matching).collect();
        let (mut tried, mut local) = (0, 0);
        // A function that wants a keyword among its arguments gets further tries.
        for turn in 0..1000 + 50 * knob("ROUNDS", 1) {
            if overloads.is_empty() || (local > 0 && turn >= (12 + 2 * overloads.len()) * knob("ROUNDS", 1)) {
                break;
            }
            let (name, types) = overloads[turn % overloads.len()];
            // A last parameter of type "any" is mostly variadic.
            let is_variadic =
                types.last().is_some_and(|last| last == "any") && matches!(function.body, Body::Scalar(_));
            let types = [types.clone(), vec!["any".to_owned(); if is_variadic { turn / 2 % 4 } else { 0 }]].concat();
            let Some(first) = arguments.for_parameters(&types) else { continue };
            let sql = match function.body {
                Body::Aggregate(_) if types.is_empty() => format!("SELECT {name}(*) FROM generate_series(1, {turn})"),
                Body::Aggregate(_) => {
                    // The later rows are untyped, so they take the types of the first.
                    let type_of = |first: &String| first.rsplit('"').nth(1).unwrap_or("text").to_owned();
                    let rows = arguments.several(4, |arguments| {
                        let cell = |first| arguments.text_of(&type_of(first)).filter(|_| !arguments.one_in(6));
                        let cells =
                            first.iter().map(cell).map(|cell| cell.map_or("NULL".into(), |text| literal(&text)));
                        format!(", ({})", cells.collect::<Vec<_>>().join(", "))
                    });
                    let columns = ["a", "b"][..types.len()].join(", ");
                    format!(
                        "SELECT {name}({columns}) FROM (VALUES ({}){}) t({columns})",
                        first.join(", "),
                        rows.concat()
                    )
                }
                _ => format!("SELECT {name}({})", first.join(", ")),
            };
            tried += 1;
            local += usize::from(oracle.compare(&sql, arguments.one_in(3)).is_ok());
        }
        never_local.extend((tried > 0 && local == 0).then_some(function.signature));
    }
    assert_eq!(never_local, BTreeSet::new());
    oracle.finish(0.5);
}

#[test]
fn operators_and_casts_agree_with_postgres() {
    let (mut oracle, mut arguments) = (Oracle::new(), Arguments::new());
    for (form, types) in signatures(&mut oracle, include_str!("operators.sql")) {
        for _ in 0..4 * knob("ROUNDS", 1) {
            let Some(mut operands) = arguments.for_parameters(&types) else { break };
            let (right, left) = (operands.pop().unwrap(), operands.pop().unwrap_or_default());
            let sql = if form.starts_with("::") {
                format!("SELECT {right}{form}")
            } else {
                format!("SELECT {left} {form} {right}")
            };
            oracle.compare(&sql, arguments.one_in(3)).ok();
        }
    }
    oracle.finish(0.6);
}

#[test]
fn patterns_agree_with_postgres() {
    let (mut oracle, mut arguments) = (Oracle::new(), Arguments::new());
    for _ in 0..300 * knob("ROUNDS", 1) {
        let text = literal(&arguments.string_of(&["a", "a", "b", "B", "ab", " ", "1", "(", "\n", "é"], 7));
        let regex = literal(&arguments.regular_expression(2));
        let like = literal(&arguments.string_of(&["a", "b", "B", "%", "%", "_", "\\", "#", "é"], 5));
        let similar =
            literal(&arguments.string_of(&["a", "b", "%", "_", "(a|b)", "*", "+", "[ab]", ".", "|", "\\"], 4));
        let flags = arguments.pick(&["", "g", "gi"]);
        for expression in [
            format!("{text} ~ {regex}, {text} !~* {regex}"),
            format!("regexp_matches({text}, {regex}, '{flags}')"),
            format!("regexp_replace({text}, {regex}, '{}', '{flags}')", arguments.pick(&[r"<\&>", r"\2-\1", r"\\\x"])),
            format!("regexp_split_to_array({text}, {regex})"),
            format!("substring({text} FROM {regex})"),
            format!("{text} LIKE {like}, {text} NOT ILIKE {like}"),
            format!("{text} LIKE {like} ESCAPE '{}'", arguments.pick(&["#", "", "a"])),
            format!("{text} SIMILAR TO {similar}"),
        ] {
            oracle.compare(&format!("SELECT {expression}"), false).ok();
        }
    }
    oracle.finish(0.7);
}

#[test]
fn numbers_agree_with_postgres() {
    let (mut oracle, mut arguments) = (Oracle::new(), Arguments::new());
    for _ in 0..300 * knob("ROUNDS", 1) {
        let (a, b, size) = (arguments.decimal(), arguments.decimal(), arguments.typed("int8").unwrap());
        let (whole, fraction) =
            (arguments.string_of(&["9", "9", "0", "9,9", "9G9"], 6), arguments.string_of(&["9", "0"], 3));
        let point = if fraction.is_empty() { "" } else { arguments.pick(&[".", "D"]) };
        let picture = format!(
            "{}9{whole}{point}{fraction}{}",
            arguments.pick(&["", "FM"]),
            arguments.pick(&["", "", "%", " \"MB\"", "\"k\""])
        );
        for expression in [
            format!("({a})::numeric / ({b}), ({a})::numeric % ({b}), ({a})::numeric * ({b})"),
            format!("sqrt(abs({a})::numeric), round({a}, {})", arguments.pick(&[-2, 0, 1, 20])),
            format!("({a})::float8 / 3, ({a})::float4, ({a})::float4::numeric, ({a})::float8::numeric"),
            format!("({a})::numeric({})", arguments.pick(&["5,2", "10", "3,3", "20,6"])),
            format!(
                "to_char(({a})::{}, '{picture}')",
                arguments.pick(&["numeric", "numeric", "int8", "float8", "float4"])
            ),
            format!("pg_size_pretty({size}), pg_size_pretty({size} + {a})"),
            format!(
                "{} ^ {}",
                arguments.pick(&["1024.0", "10.00", "1000.0", "2.0", "1.0"]),
                arguments.pick(&["1", "2", "3.0", "7"])
            ),
        ] {
            oracle.compare(&format!("SELECT {expression}"), arguments.one_in(3)).ok();
        }
    }
    oracle.finish(0.7);
}
