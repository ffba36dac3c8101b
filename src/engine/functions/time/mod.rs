//! `date`, `timestamp` and `timestamptz` (manual sections 8.5 and 9.9).
//!
//! A value stays as the warehouse sent it, and is read from its ISO text, which shows the wall clock
//! of the session's zone. A new `timestamptz` is made only in UTC, since the warehouse's rules for
//! any other zone may differ from this machine's. Nothing here reads the clock.

mod fields;
mod moment;
mod picture;

pub use moment::{from_binary, input, json_text, recast};

use super::Function;

pub const TABLES: &[&[Function]] = &[fields::TABLE, picture::TABLE];
