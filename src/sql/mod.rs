//! What can be read from a statement's text without a catalog.
//!
//! The [`lexer`] gives tokens. From those alone come the session [`command`]s and the [`peek`]s, so a
//! forwarded statement is never parsed. Only a query that the engine may answer passes the [`gate`].

pub mod command;
mod cursor;
pub mod gate;
pub mod lexer;
pub mod peek;

pub use cursor::{Cursor, RelationName};
use lexer::Token;

/// The statements of a Query message, without the empty ones.
pub fn statements<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t [Token<'a>]> {
    tokens.split(|token| token.text == ";").filter(|statement| !statement.is_empty())
}
