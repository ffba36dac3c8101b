//! Under observation, compares the warehouse's replies with those that were drafted.

use std::collections::VecDeque;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::audit::{Observed, Route};
use crate::sql::lexer;
use crate::wire::{Frame, frames};

pub struct Comparison {
    /// For each Query or Execute. A route with no digest has nothing to compare.
    drafted: VecDeque<(Route, Option<Digest>)>,
    arriving: Digest,
    /// The session's state has already been changed as the chunk will change the warehouse's.
    pub(super) rehearsed: bool,
}

#[derive(Default)]
struct Digest {
    columns: u64,
    tags: u64,
    count: u64,
    rows: u64,
    rows_in_order: u64,
}

impl Digest {
    fn add(&mut self, frame: Frame) {
        match frame.tag() {
            b'T' | b't' => self.columns = xxh3_64_with_seed(frame.0, self.columns),
            b'C' | b's' | b'I' => self.tags = xxh3_64_with_seed(frame.0, self.tags),
            b'D' => {
                self.count += 1;
                self.rows = self.rows.wrapping_add(xxh3_64(frame.0));
                self.rows_in_order = xxh3_64_with_seed(frame.0, self.rows_in_order);
            }
            _ => {}
        }
    }

    fn difference(&self, other: &Self, sql: &[u8]) -> Option<&'static str> {
        let says = |word| lexer::tokens(&String::from_utf8_lossy(sql)).any(|token| token.is(word));
        Some(match () {
            () if self.columns != other.columns => "other columns",
            () if self.count != other.count => "another number of rows",
            () if self.rows != other.rows && says("limit") && !says("order") => {
                "other rows, as a LIMIT with no ORDER BY allows"
            }
            () if self.rows != other.rows => "other values",
            () if self.rows_in_order != other.rows_in_order && says("order") => "the same rows in another order",
            () if self.tags != other.tags => "another command tag",
            () => return None,
        })
    }
}

impl Comparison {
    pub fn new<'a>(drafted: impl IntoIterator<Item = (Route, Option<&'a [u8]>)>, rehearsed: bool) -> Self {
        let digest = |reply| {
            let mut digest = Digest::default();
            frames(reply).for_each(|frame| digest.add(frame));
            digest
        };
        let drafted = drafted.into_iter().map(|(route, reply)| (route, reply.map(digest))).collect();
        Self { drafted, arriving: Digest::default(), rehearsed }
    }

    pub(super) fn see(&mut self, frame: Frame) {
        self.arriving.add(frame);
    }

    /// Of the statement that has just ended.
    pub(super) fn verdict(&mut self, sql: &[u8], failed: bool) -> Option<Observed<'static>> {
        let (route, drafted) = self.drafted.pop_front()?;
        let arrived = std::mem::take(&mut self.arriving);
        let compare = |drafted: Digest| if failed { Some("an error") } else { drafted.difference(&arrived, sql) };
        Some(Observed { route, mismatch: drafted.and_then(compare) })
    }
}
