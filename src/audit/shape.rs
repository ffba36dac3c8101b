//! What a statement's tokens say about it: its form without constants, and the tables it names.

use itertools::Itertools;

use crate::sql::lexer::{Kind, Token, tokens};

/// Statements that agree this far are counted as one.
const MAX_SHAPE_BYTES: usize = 4096;

/// The same for statements that differ only in constants, the length of a list of them, comments,
/// spacing and case.
pub(super) fn shape(sql: &str) -> String {
    let mut shape = String::with_capacity(sql.len().min(MAX_SHAPE_BYTES));
    for token in tokens(sql).filter(|token| token.text != ";") {
        let start = shape.len();
        match token.kind {
            _ if start >= MAX_SHAPE_BYTES => break,
            Kind::String | Kind::Number | Kind::Parameter if shape.ends_with("? , ") => shape.truncate(start - 2),
            Kind::String | Kind::Number | Kind::Parameter => shape.push_str("? "),
            kind => {
                shape.push_str(&token.text[..token.text.floor_char_boundary(MAX_SHAPE_BYTES)]);
                if kind == Kind::Word {
                    shape[start..].make_ascii_lowercase();
                }
                shape.push(' ');
            }
        }
    }
    shape
}

/// Where a scan stands within one pair of parentheses.
#[derive(Clone, Copy, PartialEq)]
enum Clause {
    /// FROM here belongs to a function such as `extract`.
    Expression,
    Statement,
    /// A comma starts another table.
    Tables,
}

const BEFORE_STATEMENT: &[&str] = &["select", "delete", "with", "values"];
const BEFORE_TABLE: &[&str] = &["join", "into", "update", "copy"];
const BEFORE_TABLES: &[&str] = &["table", "truncate"];
const AFTER_TABLES: &[&str] = &[
    "where",
    "group",
    "order",
    "having",
    "window",
    "limit",
    "offset",
    "fetch",
    "for",
    "union",
    "intersect",
    "except",
    "returning",
    "set",
    "add",
    "drop",
    "alter",
    ";",
];
/// Words that can stand between one of those keywords and the name.
const FILLERS: &[&str] = &["only", "lateral", "if", "not", "exists"];

/// The relations named, each once and as written: `name` or `schema.name`.
pub(super) fn tables(sql: &str) -> Vec<String> {
    let tokens: Vec<Token> = tokens(sql).collect();
    let is = |at: usize, texts: &[&str]| tokens.get(at).is_some_and(|token| token.is_any(texts));
    let (mut found, mut defined) = (Vec::new(), foldhash::HashSet::default());
    let (mut clause, mut outer) = (Clause::Expression, Vec::new());
    let mut expecting = false;
    for (at, token) in tokens.iter().enumerate() {
        let before = at.wrapping_sub(1);
        let was_expecting = std::mem::take(&mut expecting);
        match token.kind {
            Kind::Punctuation if token.is_any(&["(", "["]) => {
                outer.push(clause);
                expecting = was_expecting;
                clause = if expecting { Clause::Tables } else { Clause::Expression };
            }
            Kind::Punctuation if token.is_any(&[")", "]"]) => clause = outer.pop().unwrap_or(Clause::Expression),
            Kind::Punctuation if token.is(",") => expecting = clause == Clause::Tables,
            Kind::Punctuation if token.is(";") => clause = Clause::Expression,
            Kind::Word | Kind::Quoted if is(before, &["."]) => {}
            Kind::Word if token.is_any(BEFORE_STATEMENT) || token.is_any(AFTER_TABLES) => clause = Clause::Statement,
            Kind::Word if token.is("from") => {
                expecting = clause != Clause::Expression && !is(before, &["distinct"]);
                clause = if expecting { Clause::Tables } else { clause };
            }
            Kind::Word if token.is_any(BEFORE_TABLES) => (expecting, clause) = (true, Clause::Tables),
            Kind::Word if token.is_any(BEFORE_TABLE) => {
                expecting = !is(before, &["for", "key", "on"]);
                clause = if token.is("update") { Clause::Statement } else { clause };
            }
            Kind::Word if was_expecting && token.is_any(FILLERS) => expecting = true,
            Kind::Word | Kind::Quoted if was_expecting => {
                let parts = 1 + (at + 1..).step_by(2).take(2).take_while(|&dot| is(dot, &["."])).count();
                let is_call = is(at + 2 * parts - 1, &["("]) && is(before, &["from", "join", "lateral", ","]);
                if !is_call {
                    found.push(tokens[at..].iter().step_by(2).take(parts).filter_map(Token::name).join("."));
                }
            }
            Kind::Word | Kind::Quoted if is(before, &["with", "recursive", ","]) && is(at + 1, &["as", "("]) => {
                let is_query = is(before, &["with", "recursive"]) || is(before.wrapping_sub(1), &[")"]);
                defined.extend(token.name().filter(|_| is_query));
            }
            _ => {}
        }
    }
    found.retain(|name| !defined.contains(name.as_str()));
    found.sort();
    found.dedup();
    found
}

pub(super) fn is_system(table: &str) -> bool {
    table.starts_with("pg_") || table.starts_with("information_schema.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_and_spelling_do_not_change_the_shape() {
        let expected = shape("SELECT a FROM t WHERE b IN (1) AND c = 'x'");
        assert_eq!(shape("select A\nfrom T /* why */ where b in (1, 2, $1) and c='y';"), expected);
        assert_ne!(shape("SELECT a FROM \"T\" WHERE b IN (1) AND c = 'x'"), expected);
    }

    #[test]
    fn tables_are_found_where_postgres_takes_them() {
        for (sql, expected) in [
            ("SELECT * FROM Sales.Orders o JOIN \"Items\" i ON o.a = i.a, c WHERE x IN (1, y)", "Items c sales.orders"),
            ("SELECT extract(year FROM d), a IS DISTINCT FROM b FROM ONLY t ORDER BY a, b", "t"),
            (
                "WITH a AS (SELECT 1 FROM t), b(x) AS (TABLE u) SELECT * FROM a, b, unnest(z), (SELECT k, l FROM v) s",
                "t u v",
            ),
            ("SELECT * FROM (a JOIN b USING (c, d)) FOR UPDATE OF a", "a b"),
            ("INSERT INTO t (a, b) SELECT a, b FROM u ON CONFLICT (a) DO UPDATE SET a = 1, b = 2", "t u"),
            (
                "UPDATE t SET a = 1, b = 2 FROM u; DELETE FROM v; TRUNCATE TABLE w, x; DROP TABLE IF EXISTS y",
                "t u v w x y",
            ),
            ("COPY t (a) FROM STDIN", "t"),
            ("SELECT t.from, 'FROM x' FROM t", "t"),
        ] {
            assert_eq!(tables(sql).join(" "), expected, "{sql}");
        }
    }
}
