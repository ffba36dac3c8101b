//! When something was read from the warehouse, and what the warehouse had committed by then.

use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

/// Read from both clocks: the steady one stops while the machine is suspended, and the wall clock can be set back.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(into = "SystemTime", try_from = "SystemTime")]
pub(super) struct Moment {
    steady: Instant,
    wall: SystemTime,
}

impl Moment {
    pub fn now() -> Self {
        Self { steady: Instant::now(), wall: SystemTime::now() }
    }

    fn get_age(&self) -> Duration {
        self.steady.elapsed().max(self.wall.elapsed().unwrap_or_default())
    }
}

impl From<Moment> for SystemTime {
    fn from(moment: Moment) -> Self {
        moment.wall
    }
}

impl TryFrom<SystemTime> for Moment {
    type Error = &'static str;

    fn try_from(wall: SystemTime) -> Result<Self, Self::Error> {
        let steady = wall.elapsed().ok().and_then(|age| Instant::now().checked_sub(age));
        Ok(Self { steady: steady.ok_or("a time in the future")?, wall })
    }
}

/// Taken before a statement is sent, so its answer is at least this new.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub(super) at: Moment,
    /// When the statement's connection logged in, if that was before `at`.
    pub(super) login_time: Option<Moment>,
    /// How many times [`Stores::unconfirm`](super::Stores::unconfirm) had been called in this process.
    #[serde(skip)]
    pub(super) writes: u64,
    /// And how many times [`Stores::doubt`](super::Stores::doubt) had.
    #[serde(skip)]
    pub(super) doubts: u64,
}

impl Ticket {
    pub fn age(&self) -> Duration {
        self.at.get_age()
    }

    /// Makes the ticket expire `max_age` after `login`. An open connection survives a changed password,
    /// so only a login proves that the role still has access.
    pub fn with_login(self, login: &Self) -> Self {
        Self { login_time: Some(login.at), ..self }
    }

    pub(super) fn is_expired(&self, max_age: Duration) -> bool {
        self.login_time.unwrap_or(self.at).get_age() >= max_age
    }

    pub(super) fn get_time(&self) -> jiff::Timestamp {
        self.at.wall.try_into().unwrap_or_default()
    }

    pub(super) fn is_after(&self, other: &Self) -> bool {
        self.at.steady > other.at.steady && self.writes >= other.writes
    }
}

/// A value that moves with every commit, restart and crash recovery. It also moves with some things that change no row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    digest: u128,
    pub(super) standby: bool,
}

impl Position {
    pub fn new(text: &str, standby: bool) -> Self {
        Self { digest: xxhash_rust::xxh3::xxh3_128(text.as_bytes()), standby }
    }
}

/// What the warehouse said of itself just before it gave an answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub ticket: Ticket,
    /// `None` where the warehouse has none to give.
    pub position: Option<Position>,
}

impl Mark {
    /// Whether what was read under this mark was true at the time of `confirmation`, or since.
    pub(super) fn holds_at(&self, confirmation: &Self) -> bool {
        self.ticket.is_after(&confirmation.ticket)
            || (self.position.is_some() && self.position == confirmation.position)
    }
}
