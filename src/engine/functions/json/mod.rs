//! JSON (manual sections 8.14 and 9.16). A `json` value is its text as written, and a `jsonb` value
//! is the text that Postgres prints for it, so one reader serves both.

mod build;
mod document;
mod query;

pub use document::{compare, key, number, to_jsonb};

use super::Function;

pub const TABLES: &[&[Function]] = &[build::TABLE, query::TABLE];
