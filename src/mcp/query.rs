//! What `run_query` accepts, and how it shows a result so that a part is never taken for the whole.

use anyhow::{Result, ensure};
use serde_json::json;

use super::connection::{Answer, Request};
use super::irreversible::reject_irreversible_calls;
use crate::sql::lexer;

const DEFAULT_ROWS: u32 = 20;
const MAX_ROWS: u32 = 1000;
const MAX_CELL_CHARS: usize = 2000;
/// No row is added once the text is this long.
const MAX_BYTES: usize = 100_000;
/// Anything else could end the read-only transaction, or leave one open.
const QUERIES: [&str; 6] = ["select", "with", "table", "values", "show", "explain"];

/// The request, which asks for one row more than will be shown, and how many will be.
pub fn request(sql: &str, max_rows: Option<u32>) -> Result<(Request<'_>, usize)> {
    let max_rows = max_rows.unwrap_or(DEFAULT_ROWS);
    ensure!((1..=MAX_ROWS).contains(&max_rows), "max_rows must be from 1 to {MAX_ROWS}");
    let mut tokens = lexer::tokens(sql).skip_while(|token| token.is("("));
    ensure!(
        tokens.next().is_some_and(|first| first.is_any(&QUERIES)),
        "run_query is read-only: give one SELECT, WITH, TABLE, VALUES, SHOW or EXPLAIN statement"
    );
    let mut after_the_end = tokens.skip_while(|token| !token.is(";"));
    ensure!(after_the_end.all(|token| token.is(";")), "run_query takes one statement; make a call for each");
    reject_irreversible_calls(sql)?;
    let request =
        Request { max_rows: max_rows as i32 + 1, cell: shortened, is_read_only: true, ..Request::new(sql, &[]) };
    Ok((request, max_rows as usize))
}

fn shortened(cell: &str) -> String {
    match cell.char_indices().nth(MAX_CELL_CHARS) {
        Some((end, _)) => format!("{}… [cut: {} more characters]", &cell[..end], cell[end..].chars().count()),
        None => cell.to_owned(),
    }
}

pub fn render(answer: &Answer, max_rows: usize) -> String {
    let mut text = format!("{}\n", json!(answer.columns));
    let mut shown = 0;
    while shown < answer.rows.len().min(max_rows) && text.len() < MAX_BYTES {
        text += &format!("{}\n", json!(answer.rows[shown]));
        shown += 1;
    }
    let rows = if shown == 1 { "1 row".to_owned() } else { format!("{shown} rows") };
    let advice = if shown == max_rows { "raise max_rows" } else { "select fewer columns" };
    text += &match shown == answer.rows.len() {
        true => format!("({rows})"),
        false => format!("(Only the first {rows}: there are more. Filter or aggregate, or {advice}.)"),
    };
    answer.notices.iter().fold(text, |text, notice| format!("{text}\nNotice: {notice}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_single_queries_are_sent() {
        for sql in ["SELECT ';' ;", "/* x */ (select 1) union select 2", "TABLE t", "EXPLAIN SELECT 1"] {
            assert!(request(sql, None).is_ok(), "{sql}");
        }
        for sql in ["", "-- select", "DELETE FROM t", "SELECT 1; COMMIT", "DO $$ BEGIN END $$", "COPY t TO STDOUT"] {
            assert!(request(sql, None).is_err(), "{sql}");
        }
    }

    #[test]
    fn whatever_is_cut_says_so() {
        let row = vec![Some(shortened(&"é".repeat(MAX_CELL_CHARS + 7)))];
        let text = render(&Answer { columns: vec!["a".into()], rows: vec![row; 100], notices: Vec::new() }, 100);
        assert!(text.contains("[cut: 7 more characters]") && text.contains("there are more"));
        assert!(text.len() < MAX_BYTES + 3 * MAX_CELL_CHARS);
    }
}
