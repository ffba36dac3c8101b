//! String functions (manual sections 9.4, 9.5 and 9.8).

pub mod binary;
mod numbers;
mod quoting;
mod strings;

use super::Function;

pub const TABLES: &[&[Function]] = &[binary::TABLE, numbers::TABLE, quoting::TABLE, strings::TABLE];
