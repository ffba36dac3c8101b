//! What has been tried for the chunk in hand, so that nothing is tried for ever or run twice.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use crate::audit::Route;
use crate::engine::Budget;
use crate::route::{Answer, Asker, Question, Router, Subject};
use crate::session::statement::Statement;
use crate::session::{Failure, Session};
use crate::types::{Declined, Eval, Need, Remedy, Settings, decline};
use crate::wire::frontend::Bound;

pub const TIMEOUT_MESSAGE: &str = "canceling statement due to statement timeout";

/// A step, a part of its statement, and whether only a description is wanted.
pub type Slot = ((usize, usize), bool);

#[derive(Default)]
pub struct Attempts {
    started: Option<Instant>,
    needs: Vec<(Slot, Need)>,
    answers: Vec<(Slot, Eval<Answer>)>,
    running: Option<Slot>,
    pub failure: Option<Failure>,
    /// When `statement_timeout` ends the wait for the current request.
    pub deadline: Option<Instant>,
    /// A wait for upkeep has reached its deadline.
    pub has_timed_out: bool,
    pub has_validated_peek: bool,
    /// The client has stopped in the middle of a batch, so the messages that have arrived make a chunk.
    pub is_batch_stalled: bool,
    /// Why it is being forwarded, once that has begun.
    pub declined: Option<Cow<'static, str>>,
}

/// A question that owns what it refers to.
pub struct Job {
    pub(super) router: Arc<Router>,
    pub(super) asker: Asker,
    pub(super) statement: Arc<Statement>,
    pub(super) part: usize,
    pub(super) subject: Subject,
    /// Absent if only a description is wanted.
    pub(super) bound: Option<Arc<Bound>>,
    pub(super) row_limit: Option<u32>,
    pub(super) settings: Settings,
    pub(super) asked: Instant,
    /// For a tool, a copy of the session that `scout.explain` routes its statement in.
    pub(super) session: Option<Box<Session>>,
}

impl Job {
    pub fn run(&self, budget: &Budget) -> Eval<Answer> {
        self.with_question(|question| self.router.answer(&self.asker, question, budget))
    }

    pub(super) fn with_question<T>(&self, action: impl FnOnce(&Question) -> T) -> T {
        let explain = |sql: &str, budget: &Budget| match &self.session {
            Some(session) => session.explain(sql, budget),
            None => decline("scout.explain is not named in the statement"),
        };
        action(&Question {
            sql: self.statement.sql(&self.statement.triage.parts[self.part]),
            subject: self.subject,
            declared: &self.statement.declared,
            bound: self.bound.as_deref(),
            row_limit: self.row_limit,
            settings: &self.settings,
            asked: self.asked,
            explain: &explain,
        })
    }
}

impl Attempts {
    pub fn start(&mut self) -> Instant {
        *self.started.get_or_insert_with(Instant::now)
    }

    pub fn have_started(&self) -> bool {
        self.started.is_some()
    }

    pub fn started(&self) -> Instant {
        self.started.unwrap_or_else(Instant::now)
    }

    pub(super) fn answer(&self, slot: Slot) -> Option<Eval<Answer>> {
        self.answers.iter().find(|(known, _)| *known == slot).map(|(_, answer)| answer.clone())
    }

    pub(super) fn remember(&mut self, slot: Slot, answer: Eval<Answer>) {
        self.answers.push((slot, answer));
    }

    pub fn await_answer(&mut self, slot: Option<Slot>) {
        self.running = slot;
    }

    /// Drops the answers that depend on the session's settings. A tool's is kept, since it may have stored something.
    pub fn forget_query_answers(&mut self) {
        self.answers.retain(|(_, answer)| answer.as_ref().is_ok_and(|answer| answer.route == Route::Tool));
    }

    /// Fails the statement whose answer is awaited. Any other is forwarded without the upkeep that it waited for.
    pub fn time_out(&mut self) {
        self.has_timed_out = true;
        self.deliver(Err(Declined::with(TIMEOUT_MESSAGE, Remedy::Refuse("57014"))));
    }

    pub fn deliver(&mut self, answer: Eval<Answer>) {
        if let Some(slot) = self.running.take() {
            self.remember(slot, answer);
        }
    }

    /// False if the need has been met too often, to no avail.
    pub(super) fn try_to_meet(&mut self, slot: Slot, need: &Need, tries: usize) -> bool {
        let attempt = (slot, need.clone());
        if self.needs.iter().filter(|earlier| **earlier == attempt).count() >= tries {
            return false;
        }
        self.needs.push(attempt);
        self.answers.retain(|(known, _)| *known != slot);
        true
    }
}
