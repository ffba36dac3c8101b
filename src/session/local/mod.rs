//! Answers a chunk without the warehouse, or finds that it cannot.
//!
//! A [`Draft`] changes the session as it goes. Unless the whole chunk succeeds, all of that is taken back.

mod attempts;
mod commands;
mod explain;
mod messages;
mod questions;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

pub use attempts::{Attempts, Job, TIMEOUT_MESSAGE};

use super::chunk::{Chunk, End};
use super::relay::{Comparison, Watch};
use super::state::Block;
use super::statement::Statement;
use super::{Failure, Request, Session};
use crate::audit::{self, Route};
use crate::catalog::Catalog;
use crate::engine::Budget;
use crate::route::{Reservation, obstacle};
use crate::wire::backend::Status;

pub enum Drafted {
    Answered,
    /// With the reason, and what to look out for in the warehouse's reply.
    Declined(Cow<'static, str>, Option<Box<Watch>>),
    Waits(Request),
    /// Ask again when no reply is outstanding.
    TooEarly,
}

enum Stop {
    Decline(Cow<'static, str>),
    Refuse(Failure),
    Wait(Request),
}

type Outcome<T = ()> = Result<T, Stop>;

fn decline<T>(reason: &'static str) -> Outcome<T> {
    Err(Stop::Decline(reason.into()))
}

struct Draft<'a, 'input> {
    session: &'a mut Session,
    chunk: &'a Chunk<'input>,
    catalog: Option<Arc<Catalog>>,
    started: Instant,
    /// The step and the part of its statement that are being answered.
    at: (usize, usize),
    entries: SmallVec<Entry, 1>,
    /// The answer would be another under other settings.
    uses_settings: bool,
    reservation: Option<Reservation>,
    /// How many queries this draft has run itself.
    query_count: usize,
    /// The size of the rows of all its answers so far.
    answer_bytes: usize,
    /// Is set for `scout.explain`, whose own budget the queries spend.
    dry_run_budget: Option<&'a Budget>,
}

/// A Query or Execute that was answered, for the audit log.
struct Entry {
    statement: Arc<Statement>,
    route: Route,
    reason: Cow<'static, str>,
    rows: u64,
    age: Option<Duration>,
    /// Where its reply is in the output.
    output: Range<usize>,
}

impl Session {
    /// Why the chunk has to go to the warehouse, if that is certain before it is drafted.
    pub(super) fn find_forward_reason(&self, chunk: &Chunk) -> Option<&'static str> {
        if chunk.only_local || self.state.block == Block::Failed {
            return None;
        }
        chunk.real().or_else(|| self.hindrance())
    }

    /// Why nothing but a tool can be answered locally at present, if that is so.
    fn hindrance(&self) -> Option<&'static str> {
        let remote = &self.remote;
        match remote.status {
            _ if self.batch.forwarded && !remote.rehearsing || remote.is_copying() => {
                Some("follows a forwarded statement in its batch")
            }
            Status::Failed => Some("the transaction has failed"),
            Status::InTransaction if remote.wrote => Some("the transaction may have written"),
            Status::InTransaction if remote.unsure => Some("the transaction may have changed settings"),
            _ if remote.unsure => None,
            _ => remote.opaque.or(self.login.blocker).or_else(|| match self.client.asker.store.catalog() {
                Some(catalog)
                    if remote.server_id.as_ref().is_some_and(|id| catalog.defaults().facts.is_other_server(id)) =>
                {
                    Some("the session is connected to another server than the cache")
                }
                Some(catalog) => obstacle(&catalog, &self.state.current),
                None => Some("the catalog is not loaded yet"),
            }),
        }
    }

    pub(super) fn draft(&mut self, chunk: &Chunk) -> Drafted {
        let only_local = chunk.only_local;
        if only_local && !self.remote.is_quiet() {
            return Drafted::TooEarly;
        }
        // A tool may store something, so it must not run in a draft that is then taken back.
        if only_local && self.remote.unsure && self.can_read_settings() {
            self.read_settings();
            return Drafted::TooEarly;
        }
        let before = (self.state.clone(), self.batch, self.to_client.len());
        // Only a prompt server's reports are made in the middle of a draft.
        let reported = self.reported.is_prompt().then(|| self.reported.clone());
        self.statements.begin();
        self.portals.begin();
        let mut draft = Draft::new(self, chunk);
        let outcome = (0..chunk.steps.len()).try_for_each(|step| draft.step(step));
        let Draft { entries, uses_settings, reservation, at, started, .. } = draft;

        let is_certain = self.remote.is_quiet() && (only_local || !(uses_settings && self.remote.unsure));
        let has_new_catalog =
            self.client.asker.store.catalog().is_some_and(|latest| !self.login.is_relative_to(&latest));
        let drafted = match outcome {
            Err(Stop::Decline(reason)) if !only_local => {
                let reservation = reservation.filter(|_| is_certain && chunk.single().is_some());
                Drafted::Declined(reason, reservation.map(Watch::recording))
            }
            _ if !is_certain => Drafted::TooEarly,
            Err(Stop::Wait(request)) => Drafted::Waits(request),
            // The answers may have used defaults that are newer than the session's login.
            _ if has_new_catalog => Drafted::Waits(Request::Yield),
            Ok(()) if self.router.config.observe && !only_local => {
                let mut from = before.2;
                let expected = entries.iter().map(|entry| {
                    let reply = std::mem::replace(&mut from, entry.output.end)..entry.output.end;
                    (entry.route, Some(&self.to_client[reply]))
                });
                Drafted::Declined("observing".into(), Some(Watch::comparing(Comparison::new(expected, true))))
            }
            Ok(()) => {
                self.keep(&entries, started);
                if chunk.end == End::Query {
                    self.sync();
                }
                Drafted::Answered
            }
            Err(Stop::Decline(reason)) => {
                let message = format!(
                    "pgscout cannot run this together with what comes before or after it ({reason}); send it on its own"
                );
                self.refuse(chunk, &entries, started, at.0, Failure::new("0A000", message))
            }
            Err(Stop::Refuse(failure)) => self.refuse(chunk, &entries, started, at.0, failure),
        };
        if matches!(drafted, Drafted::Answered) {
            return drafted;
        }

        self.to_client.truncate(before.2);
        self.statements.take_back();
        self.portals.take_back();
        self.batch = before.1;
        if let Some(reported) = reported {
            self.reported = reported;
        }
        // Under observation the warehouse is about to make the same changes.
        if !matches!(&drafted, Drafted::Declined(_, Some(watch)) if watch.is_rehearsed()) {
            self.state = before.0;
        }
        if !is_certain && self.remote.is_quiet() && matches!(drafted, Drafted::TooEarly) {
            if !self.can_read_settings() {
                return Drafted::Declined("the transaction may have changed settings".into(), None);
            }
            self.read_settings();
        }
        drafted
    }

    fn keep(&mut self, entries: &[Entry], started: Instant) {
        self.statements.keep();
        self.portals.keep();
        self.remote.fall_behind();
        for Entry { statement, route, reason, rows, age, output } in entries {
            let (sql, bytes, duration) = (&statement.text, output.len() as u64, started.elapsed());
            let (route, rows, age) = (*route, *rows, *age);
            let record =
                audit::Statement { sql, route, reason, rows, bytes, duration, sqlstate: None, age, observed: None };
            self.router.log.statement(&self.origin, &record);
        }
    }

    /// What came before the failing step stands, and the error then aborts the transaction.
    fn refuse(&mut self, chunk: &Chunk, entries: &[Entry], started: Instant, step: usize, failure: Failure) -> Drafted {
        self.keep(entries, started);
        self.fail(chunk, failure, chunk.steps[step].statement.clone());
        Drafted::Answered
    }

    pub(super) fn record_failure(&self, statement: &Statement, failure: &Failure, started: Instant) {
        // A tool's message may quote its arguments, which are not to be logged.
        let (route, reason) = match statement.triage.calls_a_tool() {
            true => (Route::Tool, "the tool refused"),
            false => (Route::Session, "failed before it reached the warehouse"),
        };
        let (sql, duration, sqlstate) = (&statement.text, started.elapsed(), Some(&*failure.sqlstate));
        let record = audit::Statement { duration, sqlstate, ..audit::Statement::new(sql, route, reason) };
        self.router.log.statement(&self.origin, &record);
    }
}

impl<'a, 'input> Draft<'a, 'input> {
    fn new(session: &'a mut Session, chunk: &'a Chunk<'input>) -> Self {
        Self {
            catalog: session.client.asker.store.catalog(),
            started: session.attempts.start(),
            session,
            chunk,
            at: (0, 0),
            entries: SmallVec::new(),
            uses_settings: false,
            reservation: None,
            query_count: 0,
            answer_bytes: 0,
            dry_run_budget: None,
        }
    }

    fn catalog(&self) -> Outcome<Arc<Catalog>> {
        self.catalog.clone().map_or_else(|| decline("the catalog is not loaded yet"), Ok)
    }
}
