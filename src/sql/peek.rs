//! Recognises the three forms of statement that are ever limited.

use super::lexer::Token;
use super::{Cursor, RelationName};

/// `SELECT * FROM t`, `TABLE t` or `SELECT DISTINCT column FROM t`, with no other clause.
#[derive(Debug, PartialEq, Eq)]
pub struct Peek<'a> {
    pub relation: RelationName<'a>,
    /// Where a LIMIT goes: after the last token, before any comment or semicolon.
    pub end: usize,
}

pub fn recognise<'a>(statement: &[Token<'a>]) -> Option<Peek<'a>> {
    let mut cursor = Cursor(statement);
    let relation = if cursor.eat("table") {
        cursor.relation()?
    } else {
        cursor.expect("select")?;
        if cursor.eat("distinct") {
            cursor.relation()?;
            if !cursor.sees("from") {
                alias(&mut cursor)?;
            }
        } else {
            while !cursor.eat("*") {
                cursor.name()?;
                cursor.expect(".")?;
            }
        }
        cursor.expect("from")?;
        // ONLY is reserved, so what follows it is the relation and not an alias.
        cursor.eat("only");
        let relation = cursor.relation()?;
        if !cursor.is_done() {
            alias(&mut cursor)?;
        }
        relation
    };
    cursor.is_done().then_some(Peek { relation, end: statement.last()?.end() })
}

fn alias(cursor: &mut Cursor) -> Option<()> {
    cursor.eat("as");
    cursor.name().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::lexer::tokens;

    fn limited(sql: &str) -> Option<String> {
        let tokens: Vec<_> = tokens(sql).collect();
        let peek = recognise(crate::sql::statements(&tokens).next()?)?;
        Some(format!("{}: {} LIMIT 1{}", peek.relation.name, &sql[..peek.end], &sql[peek.end..]))
    }

    #[test]
    fn the_limit_goes_before_comments_and_semicolons() {
        assert_eq!(limited("TABLE a.B -- c").unwrap(), "b: TABLE a.B LIMIT 1 -- c");
        assert_eq!(limited("select t.* from \"A\" as t;").unwrap(), "A: select t.* from \"A\" as t LIMIT 1;");
        assert_eq!(limited("SELECT DISTINCT t.c v FROM u t").unwrap(), "u: SELECT DISTINCT t.c v FROM u t LIMIT 1");
    }

    #[test]
    fn any_other_clause_makes_a_real_query() {
        for sql in [
            "SELECT * FROM t LIMIT ALL",
            "SELECT * FROM t WHERE c",
            "SELECT * FROM t FOR SHARE",
            "SELECT * FROM t, u",
            "SELECT * FROM f()",
            "SELECT * INTO u FROM t",
            "SELECT c FROM t",
            "SELECT DISTINCT c, d FROM t",
            "SELECT DISTINCT f(c) FROM t",
            "TABLE t ORDER BY 1",
        ] {
            assert_eq!(limited(sql), None, "{sql}");
        }
    }
}
