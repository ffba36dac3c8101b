//! Sends the client's messages on, as they are.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::BufMut;

use super::catch_up::FAILING_SQL;
use super::expected::{Expected, Fate, Sent};
use super::restore::ResetState;
use super::{Comparison, PeekPlan, Watch};
use crate::audit::Route;
use crate::session::chunk::{Chunk, End, Step};
use crate::session::statement::{Place, Statement};
use crate::session::{Batch, Failure, Progress, Request, Session};
use crate::wire::Frame;
use crate::wire::backend;
use crate::wire::frontend::{self, Message, Target};

/// The name of the statements that the proxy prepares beside the client's.
pub const SIDE_STATEMENT: &[u8] = b"pgscout side statement";

impl Session {
    pub(in crate::session) fn forward(
        &mut self,
        chunk: &Chunk,
        reason: Cow<'static, str>,
        watch: Option<Box<Watch>>,
    ) -> Progress {
        let started = self.attempts.start();
        if !self.remote.connected {
            return Progress::Waits(Some(Request::Connect));
        }
        let observing = self.router.config.observe;
        let was_quiet = self.remote.is_quiet();
        // Whether the reset has failed its transaction is known only from the reply.
        if self.remote.reset_state == ResetState::Pending && !was_quiet && !self.remote.copying {
            return self.wait_for_warehouse();
        }
        let peek = match self.plan_peek(chunk, false) {
            PeekPlan::Limit(statement, peek) => Some((statement, peek)),
            PeekPlan::Unlimited => None,
            PeekPlan::AwaitReplies => return self.wait_for_warehouse(),
            PeekPlan::ReadSettings => {
                self.read_settings();
                return self.wait_for_warehouse();
            }
            PeekPlan::ValidateCatalog => return Progress::Waits(Some(self.request_peek_validation())),
        };

        self.remote.rehearsing = watch.as_ref().is_some_and(|watch| watch.is_rehearsed());
        self.catch_up(chunk);
        let mut took = 0;
        for (index, step) in chunk.steps.iter().enumerate() {
            let missing = self.list_missing_statements(step);
            if !missing.is_empty() {
                // What was sent before it may yet drop the statement.
                if was_quiet && took == 0 {
                    missing.iter().for_each(|(name, usage)| self.parse_late(name, *usage, chunk.end == End::Query));
                }
                self.attempts.declined = Some(reason);
                return if took == 0 { self.wait_for_warehouse() } else { Progress::Took(took) };
            }
            if let Some(failure) = self.objection_to(step) {
                self.fail_in_warehouse(failure, step.statement.clone());
                self.after_error(chunk);
                return Progress::Took(chunk.size);
            }
            match (&step.message, peek.filter(|_| !observing)) {
                (Message::Query(_), Some((statement, peek))) => self.send_limited_query(statement, peek),
                (Message::Bind(bind), Some((statement, peek))) => self.send_limited_bind(step, bind, statement, peek),
                _ => self.to_warehouse.put_slice(step.frame.0),
            }
            took += step.frame.0.len();
            self.batch.forwarded = true;
            self.batch.executed |= step.runs();
            if let Some(statement) = &step.statement
                && step.runs()
            {
                self.remote.note_statement(statement);
            }
            match sent_by(step, &chunk.steps[..index]) {
                Some(sent) => {
                    let is_final =
                        !matches!(step.message, Message::Bind(_) | Message::Describe(_) | Message::Execute { .. });
                    let statement = step.statement.as_ref().filter(|_| is_final).cloned();
                    self.expect(Expected { sent, fate: Fate::Relayed, statement, reason: reason.clone(), started });
                }
                None => self.remote.unflushed = false,
            }
        }

        let watch = match peek {
            Some((statement, peek)) if !observing => Some(self.watch_peek(chunk, statement, peek)),
            Some(_) if !self.remote.rehearsing => {
                Some(Watch::comparing(Comparison::new([(Route::Limited, None)], false)))
            }
            _ => watch,
        };
        // A lone Flush has no reply that would end the watch.
        if let Some(mut watch) = watch.filter(|_| !self.remote.is_quiet()) {
            watch.seen.fields = self.fields_bound_by(chunk);
            self.remote.watch = Some(watch);
        }
        if chunk.end == End::Query {
            self.batch = Batch::default();
        }
        Progress::Took(chunk.size)
    }

    fn objection_to(&self, step: &Step) -> Option<Failure> {
        let limits = &self.router.config.limits;
        let too_many = |what, limit, setting| {
            let message = format!("pgscout allows {limit} {what} a connection; close some, or raise limits.{setting}");
            Some(Failure::new("54000", message))
        };
        let has_changed =
            |name| step.inherited && self.statements.get(name).is_some_and(|found| found.place == Place::Changed);
        match step.message {
            Message::Parse { name: [_, ..], .. } if self.statements.count() >= limits.prepared_statements => {
                too_many("prepared statements", limits.prepared_statements, "prepared_statements")
            }
            Message::Bind(bind) if !bind.portal.is_empty() && self.portals.count() >= limits.portals => {
                too_many("portals", limits.portals, "portals")
            }
            Message::Bind(frontend::Bind { statement: name, .. }) | Message::Describe(Target::Statement(name))
                if has_changed(name) =>
            {
                Some(Failure::new("0A000", backend::RESULT_TYPE_CHANGED))
            }
            _ => None,
        }
    }

    /// The columns of an earlier chunk's statement, which this one may run without describing it.
    fn fields_bound_by(&self, chunk: &Chunk) -> Option<Vec<crate::wire::Field>> {
        chunk.steps.iter().find_map(|step| match step.message {
            Message::Bind(bind) if step.inherited => {
                Some(self.statements.get(bind.statement)?.description.as_ref()?.fields.clone())
            }
            _ => None,
        })
    }

    /// Has the warehouse fail its transaction and skip to Sync, as the client is told has happened.
    pub(in crate::session) fn fail_in_warehouse(&mut self, failure: Failure, statement: Option<Arc<Statement>>) {
        frontend::parse(&mut self.to_warehouse, SIDE_STATEMENT, FAILING_SQL, &[]);
        let (sent, started) = (Sent::Failing(failure.into()), self.attempts.started());
        self.expect(Expected { sent, fate: Fate::Hidden, statement, reason: "refused by pgscout".into(), started });
        self.batch.forwarded = true;
        // A failed transaction would reject the query that stands in for local ones.
        self.state.queried = false;
    }

    pub(in crate::session) fn forward_sync(&mut self) {
        self.to_warehouse.put_slice(frontend::SYNC);
        if !self.remote.copying {
            self.expect(Expected::new(Sent::Sync, Fate::Relayed, self.attempts.started()));
            self.batch = Batch::default();
        }
    }

    /// Outside a COPY, Postgres ignores these messages too.
    pub(in crate::session) fn forward_copy(&mut self, frame: Frame) {
        if self.remote.is_quiet() {
            return;
        }
        self.to_warehouse.put_slice(frame.0);
        let is_marked = matches!(self.remote.expected.back(), Some(Expected { sent: Sent::CopyEnd, .. }));
        if frame.tag() != b'd' && !is_marked {
            self.remote.copying = false;
            self.expect(Expected::new(Sent::CopyEnd, Fate::Relayed, self.attempts.started()));
        }
    }
}

fn sent_by(step: &Step, earlier: &[Step]) -> Option<Sent> {
    Some(match step.message {
        Message::Query(_) => Sent::Query,
        Message::Parse { name, .. } => Sent::Parse(name.into()),
        Message::Bind(bind) => Sent::Bind { portal: bind.portal.into(), statement: bind.statement.into() },
        Message::Describe(Target::Statement(name)) => Sent::Describe(name.into()),
        Message::Describe(Target::Portal(name)) => match earlier.last().map(|step| &step.message) {
            Some(Message::Bind(bind)) if bind.portal == name && !bind.statement.is_empty() => {
                Sent::Describe(bind.statement.into())
            }
            _ => Sent::Other(b"Tn"),
        },
        Message::Execute { portal, .. } => Sent::Execute(portal.into()),
        Message::Close(Target::Statement(name)) => Sent::CloseStatement(name.into()),
        Message::Close(Target::Portal(name)) => Sent::ClosePortal(name.into()),
        Message::Other if b"QF".contains(&step.frame.tag()) => Sent::Query,
        Message::Other => Sent::Other(b"123TnCIs"),
        Message::Sync | Message::Flush => return None,
    })
}
