//! Finds the statements that write rows, whose constants are table data.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Scope, pattern};
use crate::sql::lexer::{Kind, Token, tokens};

/// Longer text is assumed to write, so that the time to log a statement is bounded.
const MAX_SCANNED_BYTES: usize = 1 << 20;

/// Every statement that writes rows has one of these words. A digit can precede one, as in `SELECT 1into t`.
static WRITE_KEYWORD: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
    let source = r"(?i-u)(?:^|[^a-z_])(?:insert|update|merge|upsert|into|execute|call|do|create)\b";
    regex::bytes::Regex::new(source).expect("the pattern is valid")
});

/// A write inside a constant or comment: a function body, or the argument of `dblink_exec`.
static EMBEDDED_WRITE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(?:insert|merge|upsert)\s+into\b(?su:.)*\b(?:values|select|using)\b|\bupdate\s(?su:.)*\sset\s(?su:.)*=")
});

/// After these, UPDATE names a row lock, an event or a privilege.
const BEFORE_OTHER_UPDATE: &[&str] = &["for", "key", "on", "before", "after", "of", "or", "grant", "revoke", ",", "."];

/// One statement that writes rows.
pub(super) struct Write {
    /// In the SQL text, with the comments around the statement.
    pub range: Range<usize>,
    /// Its dollar-quoted body, if it has one, is SQL or PL/pgSQL, in which the lexer can find the constants.
    pub has_sql_body: bool,
    /// From the first token that can be a value to the end of the statement, or of the text if that is uncertain.
    pub values: Option<Range<usize>>,
}

/// A quick test of a whole text, before it is cut. If false, no statement in it writes rows.
pub(super) fn may_write_rows(sql: &[u8]) -> bool {
    sql.len() > MAX_SCANNED_BYTES || WRITE_KEYWORD.is_match(sql)
}

/// In order of position.
pub(super) fn find_writes(sql: &str, scope: Scope) -> Vec<Write> {
    let tokens: Vec<Token> = tokens(sql).collect();
    if tokens.is_empty() {
        // There are only comments, which may precede a write that was cut off.
        return vec![Write { range: 0..sql.len(), has_sql_body: false, values: None }];
    }
    let mut statements = tokens.split_inclusive(|token| token.is(";")).peekable();
    let mut writes = Vec::new();
    let mut start = 0;
    while let Some(statement) = statements.next() {
        let last_token = &statement[statement.len() - 1];
        let is_last = statements.peek().is_none();
        let end = if is_last { sql.len() } else { last_token.end() };
        // The keyword may be in the part that was cut off, as in `WITH v AS (VALUES ...) INSERT`.
        let is_incomplete = is_last && scope.is_cut;
        if is_incomplete || writes_rows(statement) || EMBEDDED_WRITE.is_match(&sql[start..end]) {
            let is_value = |token: &&Token| matches!(token.kind, Kind::String | Kind::Number | Kind::Other);
            let first_value = statement.iter().find(is_value).map(|token| token.start);
            let after_keyword = statement.array_windows().find_map(|[keyword, next]| {
                keyword.is_any(&["values", "set", "select", "call", "execute"]).then_some(next.start)
            });
            // After a stray quote, as in `'O'Hara; Jr'`, a semicolon may be part of a value.
            let has_stray_quote = statement.array_windows().any(|[constant, next]| {
                constant.kind == Kind::String && matches!(next.kind, Kind::Word | Kind::Number)
            });
            let values_end = if has_stray_quote || !last_token.is(";") { sql.len() } else { last_token.start };
            writes.push(Write {
                range: start..end,
                has_sql_body: !is_incomplete && !names_other_language(statement),
                values: first_value.into_iter().chain(after_keyword).min().map(|first| first..values_end),
            });
        }
        start = end;
    }
    writes
}

/// Also true of a statement that does not tokenise, since nothing can be ruled out there.
fn writes_rows(statement: &[Token]) -> bool {
    let first = &statement[0];
    let is_write = |[previous, token]: &[Token; 2]| {
        token.is("into") && !previous.is(".")
            || token.is("update") && !previous.is_any(BEFORE_OTHER_UPDATE)
            || token.is("execute") && first.is("explain")
    };
    first.is_any(&["insert", "update", "merge", "upsert", "execute", "call", "do"])
        || statement.array_windows().any(is_write)
        || statement.iter().any(|token| token.kind == Kind::Other)
        || creates_table_from_query(statement)
}

/// `CREATE [GLOBAL TEMPORARY] TABLE ... AS` or `CREATE MATERIALIZED VIEW ... AS`, also after EXPLAIN.
fn creates_table_from_query(statement: &[Token]) -> bool {
    let Some(index) = statement.iter().position(|token| token.is("create")) else { return false };
    let definition = &statement[index + 1..];
    let mut depth = 0isize;
    let is_outer_as = |token: &Token| {
        depth += isize::from(token.is("(")) - isize::from(token.is(")"));
        depth == 0 && token.is("as")
    };
    definition.iter().take(3).any(|token| token.is_any(&["table", "materialized"]))
        && definition.iter().any(is_outer_as)
}

fn names_other_language(statement: &[Token]) -> bool {
    let is_sql = |name: &Token| ["sql", "plpgsql"].contains(&&*name.text.trim_matches(['\'', '"']).to_lowercase());
    statement.array_windows().any(|[keyword, name]| keyword.is("language") && !is_sql(name))
}
