//! Pattern matching (manual section 9.7).

mod expression;
mod like;
mod regexp;
mod translate;

use super::Function;

pub const TABLES: &[&[Function]] = &[like::TABLE, regexp::TABLE];
