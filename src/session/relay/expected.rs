//! The queue of replies that the warehouse owes.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use crate::session::named::Name;
use crate::session::statement::{Place, Statement};
use crate::session::{Failure, Session};
use crate::types::Oid;

pub struct Expected {
    pub sent: Sent,
    pub fate: Fate,
    /// For a Bind or Execute it is looked up when the reply comes, since a Parse before it may fail.
    pub statement: Option<Arc<Statement>>,
    pub reason: Cow<'static, str>,
    pub started: Instant,
}

pub enum Sent {
    Query,
    Parse(Name),
    /// A Parse or Close that leaves a statement which was held back in this place.
    Placed(Name, Place),
    Bind {
        portal: Name,
        statement: Name,
    },
    /// Of this statement, or of a portal just made from it.
    Describe(Name),
    Execute(Name),
    CloseStatement(Name),
    ClosePortal(Name),
    Sync,
    /// Marks where the client ended a COPY. It has no reply.
    CopyEnd,
    /// A Parse that is meant to fail, and the error that the client gets in place of its own.
    Failing(Box<Failure>),
    /// Changes nothing that the session follows. One of these tags ends its reply.
    Other(&'static [u8]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Relayed,
    /// Sent on the client's behalf, so the client gets only its errors and notices.
    Hidden,
    /// Repeats what the client was told had succeeded, so an error ends the session.
    Replayed,
    /// The proxy's own question.
    Private,
}

/// What has come of one reply so far.
#[derive(Default)]
pub struct Tally {
    pub rows: u64,
    pub bytes: u64,
    /// How many statements of a Query have completed.
    pub completed: usize,
    pub sqlstate: Option<String>,
    pub parameters: Option<Vec<Oid>>,
}

impl Sent {
    /// The tags that can end a reply with no error.
    pub fn ends(&self) -> &'static [u8] {
        match self {
            Self::Query | Self::Sync => b"Z",
            Self::Parse(_) | Self::Failing(_) => b"1",
            Self::Placed(..) => b"13",
            Self::Bind { .. } => b"2",
            Self::CloseStatement(_) | Self::ClosePortal(_) => b"3",
            Self::Describe(_) => b"Tn",
            Self::Execute(_) => b"CIs",
            Self::CopyEnd => b"",
            Self::Other(tags) => tags,
        }
    }

    pub fn ends_at_ready(&self) -> bool {
        self.ends() == b"Z"
    }
}

impl Expected {
    pub fn new(sent: Sent, fate: Fate, started: Instant) -> Self {
        Self { sent, fate, statement: None, reason: "".into(), started }
    }
}

impl Session {
    pub(super) fn expect(&mut self, expected: Expected) {
        self.remote.unflushed = !expected.sent.ends_at_ready();
        self.remote.catching_up += usize::from(expected.fate == Fate::Replayed);
        self.remote.expected.push_back(expected);
    }

    /// For a message of the proxy's own, whose reply ends with one of `ends`.
    pub(super) fn expect_own(&mut self, ends: &'static [u8], fate: Fate) {
        self.expect(Expected::new(Sent::Other(ends), fate, self.attempts.started()));
    }

    pub(super) fn pop_expected(&mut self) -> Option<(Expected, Tally)> {
        let remote = &mut self.remote;
        let expected = remote.expected.pop_front()?;
        remote.catching_up -= usize::from(expected.fate == Fate::Replayed);
        while remote.expected.pop_front_if(|next| matches!(next.sent, Sent::CopyEnd)).is_some() {}
        Some((expected, std::mem::take(&mut remote.tally)))
    }

    /// The statement that the reply at the front is about.
    pub(super) fn running(&self) -> Option<Arc<Statement>> {
        let expected = self.remote.expected.front()?;
        let (found, name) = match &expected.sent {
            Sent::Bind { statement: name, .. } | Sent::Describe(name) if expected.statement.is_none() => {
                (self.statements.get(name).map(|prepared| &prepared.statement), name)
            }
            Sent::Execute(name) => (self.portals.get(name).map(|portal| &portal.statement), name),
            _ => return expected.statement.clone(),
        };
        Some(found.cloned().unwrap_or_else(|| Statement::called(name)))
    }
}
