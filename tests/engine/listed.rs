//! The queries in `cases/`, one to a line. Notes follow ` -- `:
//!
//! | Note | Meaning |
//! |---|---|
//! | `ordered` | The order of the rows is compared too |
//! | `any rows` | Only their number is |
//! | `with a; b` | The parameters |
//! | `since 14` | The oldest version to try it on |
//! | `reason text` | What the engine must give as its reason, for answering or for declining |

use crate::lines_of;
use crate::oracle::{Fixed, Oracle, Question};

/// Runs `check` on each case, in text and in binary, and fails with all that it found.
fn each(file: &str, role: &'static str, check: fn(&mut Oracle, Question, Option<&str>) -> Option<String>) {
    let (mut oracle, mut faults) = (Oracle::new(role), Vec::new());
    for line in lines_of(file) {
        let (sql, notes) = line.split_once(" -- ").unwrap_or((&line, ""));
        let note = |name: &str| notes.split(" -- ").find_map(|note| note.strip_prefix(name)).map(str::trim);
        if note("since").is_some_and(|since| oracle.version() < since.parse().unwrap()) {
            continue;
        }
        let parameters: Vec<&str> = note("with").into_iter().flat_map(|values| values.split("; ")).collect();
        let fixed =
            note("ordered").and(Some(Fixed::Order)).or(note("any rows").and(Some(Fixed::Count))).unwrap_or(Fixed::Rows);
        let ask = |binary| check(&mut oracle, Question { sql, parameters: &parameters, binary, fixed }, note("reason"));
        faults.extend([false, true].into_iter().find_map(ask).map(|fault| format!("{sql}\n    {fault:.500}")));
    }
    assert!(faults.is_empty(), "{} faults as {role}:\n{}", faults.len(), faults.join("\n"));
}

fn is_exact(oracle: &mut Oracle, question: Question, reason: Option<&str>) -> Option<String> {
    match oracle.fault(question) {
        Ok(None) => {
            let given = reason.map(|_| oracle.answer(question).unwrap().1.reason);
            (given.as_deref() != reason).then(|| format!("answered because: {given:?}"))
        }
        Ok(fault) => fault.map(|fault| format!("WRONG {fault}")),
        // Some types have no binary format.
        Err(_) if question.binary && oracle.expected(question).error().is_some() => None,
        Err(declined) => {
            let error = oracle.expected(question).error().map(|error| error.message);
            Some(format!("declined: {} (error in Postgres: {error:?})", declined.reason()))
        }
    }
}

#[test]
fn agents_questions_are_answered_exactly() {
    each("cases/questions.sql", "agent", is_exact);
}

#[test]
fn a_restricted_role_gets_its_own_answers() {
    each("cases/questions.sql", "intern", |oracle, question, _| oracle.fault(question).ok().flatten());
}

#[test]
fn the_language_is_followed_to_the_letter() {
    each("cases/language.sql", "agent", is_exact);
}

#[test]
fn samples_and_lists_answer_what_they_can() {
    each("cases/sampled.sql", "agent", is_exact);
}

#[test]
fn real_queries_and_live_data_are_declined() {
    each("cases/declined.sql", "agent", |oracle, question, reason| match oracle.answer(question) {
        Ok(_) => Some("answered".to_owned()),
        Err(declined) if Some(declined.reason()) != reason => Some(format!("declined because: {}", declined.reason())),
        Err(_) => oracle.expected(question).error().map(|error| error.message),
    });
}

#[test]
fn what_postgres_refuses_is_declined() {
    each("cases/errors.sql", "agent", |oracle, question, _| match oracle.expected(question).error() {
        None => Some("Postgres accepts it".to_owned()),
        Some(error) => {
            oracle.answer(question).ok().map(|_| format!("WRONG answered, but Postgres says: {}", error.message))
        }
    });
}

#[test]
fn what_fails_under_some_plan_is_declined() {
    each("cases/shrunk.sql", "agent", |oracle, question, _| {
        oracle.answer(question).ok().map(|_| "answered".to_owned())
    });
}
