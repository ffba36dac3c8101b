//! Asks the warehouse what it has committed.
//!
//! A standby's snapshot can stay the same across a commit, so its position is how far it has
//! replayed. An Aurora replica refuses to say, and so has none. Nor has a Citus node, whose rows
//! can be committed on other nodes.
//!
//! Crash recovery empties unlogged tables, and can lose asynchronous commits and reuse their
//! transaction IDs, all under the same postmaster. It also resets the cumulative statistics, so the
//! position includes the time of that reset, which every role may read.

use crate::store::{Mark, Position, Ticket};
use crate::upstream::Answer;

pub const SQL: &str = include_str!("mark.sql");
pub const COLUMNS: usize = 2;

pub fn read(answer: &Answer, ticket: Ticket) -> Mark {
    let standby = answer.text(0, 1) == Some("t");
    Mark { ticket, position: answer.text(0, 0).map(|text| Position::new(text, standby)) }
}
