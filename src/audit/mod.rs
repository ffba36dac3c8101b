//! The record of every statement, and reports on it.
//!
//! [`Log`] masks a statement, renders its line and queues it, and one thread appends the queue to the
//! files. Everything else reads those files, in this process or another: a [`Reader`] follows them
//! forwards, a [`Search`] goes backwards, and a [`report::Builder`] sums up what it is given.

use std::path::{Path, PathBuf};
use std::time::Duration;

mod counters;
mod files;
mod filter;
mod line;
mod log;
mod mask;
mod read;
mod record;
pub mod report;
mod shape;

pub use counters::{Counters, LATENCY_BOUNDS_US, Traffic};
pub use filter::Filter;
pub use line::Origin;
pub use log::Log;
pub use read::{Cursor, Latest, ReadError, Reader, Search};
pub use record::{Comparison, Event, Record};

/// Of the record format.
const VERSION: u32 = 1;

/// Where the log's files are.
pub fn folder(state_dir: &Path) -> PathBuf {
    state_dir.join("audit")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Route {
    Session,
    Catalog,
    Sample,
    Tool,
    Limited,
    Forwarded,
    Upkeep,
}

/// Something for each route, indexed by `route as usize`.
pub type ByRoute<T> = [T; Route::ALL.len()];

impl Route {
    pub const ALL: [Self; 7] =
        [Self::Session, Self::Catalog, Self::Sample, Self::Tool, Self::Limited, Self::Forwarded, Self::Upkeep];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Catalog => "catalog",
            Self::Sample => "sample",
            Self::Tool => "tool",
            Self::Limited => "limited",
            Self::Forwarded => "forwarded",
            Self::Upkeep => "upkeep",
        }
    }

    /// Whether the answer is made without the warehouse.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Session | Self::Catalog | Self::Sample | Self::Tool)
    }
}

pub struct Statement<'a> {
    /// As the client sent it: the log masks and cuts it.
    pub sql: &'a [u8],
    pub route: Route,
    /// Logged as it is, so it must hold no value from the statement or its result.
    pub reason: &'a str,
    pub rows: u64,
    pub bytes: u64,
    pub duration: Duration,
    pub sqlstate: Option<&'a str>,
    /// Of what a local answer was made from.
    pub age: Option<Duration>,
    pub observed: Option<Observed<'a>>,
}

impl<'a> Statement<'a> {
    /// One that took no time and gave nothing.
    pub fn new(sql: &'a [u8], route: Route, reason: &'a str) -> Self {
        Self {
            sql,
            route,
            reason,
            rows: 0,
            bytes: 0,
            duration: Duration::ZERO,
            sqlstate: None,
            age: None,
            observed: None,
        }
    }
}

/// Under `--observe`: the route the statement would have taken, and how that answer compared.
pub struct Observed<'a> {
    pub route: Route,
    /// What differed, without any value.
    pub mismatch: Option<&'a str>,
}

/// Saturates, at a length of time that nothing real has.
fn micros(duration: Duration) -> u64 {
    u64::try_from(duration.as_micros()).unwrap_or(u64::MAX)
}
