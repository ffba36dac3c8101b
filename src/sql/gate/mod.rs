//! The gate in front of sqlparser: a query's text goes in, and either the [`tree`] that Postgres
//! would build comes out, or it is declined.
//!
//! sqlparser reads many dialects at once, so it is fenced in on both sides. It gets Postgres' tokens
//! and precedence, and sees only the keywords of the grammar that the engine knows. What it builds
//! is then taken apart field by field, and anything Postgres would not accept is declined.

mod call;
mod dialect;
mod expression;
mod from;
mod keywords;
mod names;
mod query;
mod tokens;
pub mod tree;

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token as Fed;

use super::lexer::{self, Token};
use crate::types::{Eval, decline};

const MAX_BYTES: usize = 256 * 1024;
/// Not counting the constants of a list, which nest nothing.
const MAX_TOKENS: usize = 8_000;
/// Joins and set operations, which sqlparser nests without counting.
const MAX_CHAINED: usize = 64;
/// How deep sqlparser may call itself.
const MAX_NESTING: usize = 40;
/// How deep the tree may be. Binding, running and dropping it all recurse this far.
const MAX_DEPTH: usize = 100;

/// `version` is the warehouse's `server_version_num`.
pub fn parse(sql: &str, version: u32) -> Eval<tree::Query> {
    if sql.len() > MAX_BYTES {
        return decline("the statement is too long to analyse");
    }
    let mut tokens: Vec<Token> = lexer::tokens(sql).collect();
    while tokens.pop_if(|token| token.is(";")).is_some() {}
    let fed = tokens::convert(&tokens)?;

    let dialect = dialect::Strict::new(fed.len());
    let mut parser = Parser::new(&dialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(fed);
    match parser.parse_query() {
        Ok(query) if parser.peek_token_ref().token == Fed::EOF => {
            Reader { tokens: &tokens, version, depth: 0 }.query(query)
        }
        Err(ParserError::RecursionLimitExceeded) => too_deep(),
        _ => unsupported(),
    }
}

/// Turns sqlparser's tree into ours.
struct Reader<'a> {
    tokens: &'a [Token<'a>],
    version: u32,
    depth: usize,
}

impl Reader<'_> {
    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Eval<T>) -> Eval<T> {
        if self.depth >= MAX_DEPTH {
            return too_deep();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

fn unsupported<T>() -> Eval<T> {
    decline("syntax that is invalid, or that only the warehouse knows")
}

fn too_deep<T>() -> Eval<T> {
    decline("the statement is nested too deeply to analyse")
}

fn require(holds: bool) -> Eval<()> {
    if holds { Ok(()) } else { unsupported() }
}
