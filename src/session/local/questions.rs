//! Puts a query to the router, and turns its remedies into requests.

use std::sync::Arc;
use std::time::Instant;

use memchr::memmem;

use super::{Draft, Job, Outcome, Stop, decline};
use crate::audit::Route;
use crate::engine::Budget;
use crate::route::{Answer, Subject};
use crate::session::encoding::ClientEncoding;
use crate::session::statement::Statement;
use crate::session::{Failure, Request, Session};
use crate::types::{Declined, Eval, Remedy};
use crate::wire::frontend::Bound;

/// How many queries a session runs on the connection thread before other clients get a turn.
const MAX_QUERIES_PER_TURN: usize = 16;
/// A chunk's answers are all in memory at once. Once they exceed this size, no further query of the chunk is local.
const MAX_CHUNK_ANSWER_BYTES: usize = 4 << 20;

impl Draft<'_, '_> {
    /// Without `bound`, the answer is only a description.
    pub(super) fn ask(
        &mut self,
        statement: &Arc<Statement>,
        subject: Subject,
        bound: Option<&Arc<Bound>>,
        row_limit: Option<u32>,
    ) -> Outcome<Answer> {
        let is_tool = matches!(subject, Subject::Tool { .. });
        if !is_tool && self.holds_a_snapshot() {
            return decline("the transaction reads from one snapshot");
        } else if self.answer_bytes > MAX_CHUNK_ANSWER_BYTES {
            return decline("the batch's local answers exceed 4 MB");
        }
        self.uses_settings = true;
        self.session.state.queried = true;
        let session = &*self.session;
        let may_explain = is_tool && memmem::find(&statement.text.to_ascii_lowercase(), b"explain").is_some();
        let job = Job {
            router: session.router.clone(),
            asker: session.client.asker.clone(),
            statement: statement.clone(),
            part: self.at.1,
            subject,
            bound: bound.cloned(),
            row_limit,
            settings: session.state.current.clone(),
            asked: self.started,
            session: may_explain.then(|| Box::new(session.copy_for_routing())),
        };
        if let Some(budget) = self.dry_run_budget {
            return self.ask_in_dry_run(job, budget);
        }
        match self.run_job(&job)? {
            Ok(answer) if answer.route == Route::Session && self.session.remote.unsure => {
                decline("costs less than reading the session's settings back")
            }
            Ok(mut answer) => {
                self.answer_bytes += answer.rows.len();
                let encoding = self.session.get_encoding();
                if let Some(bound) = bound.filter(|_| is_tool && encoding != ClientEncoding::Utf8) {
                    encoding.encode_rows(&mut answer, &bound.result_formats).map_err(Stop::Refuse)?;
                }
                Ok(answer)
            }
            Err(declined) if *declined.remedy() == Remedy::Background => {
                self.session.attempts.await_answer(Some((self.at, bound.is_none())));
                self.session.attempts.deadline =
                    self.session.get_statement_timeout().map(|limit| Instant::now() + limit);
                Err(Stop::Wait(Request::Run(job)))
            }
            Err(declined) => Err(match self.remedy(declined, bound.is_none()) {
                Stop::Decline(reason) if is_tool => {
                    Stop::Refuse(Failure::new("55000", format!("pgscout cannot answer now: {reason}; try again")))
                }
                Stop::Decline(reason) => {
                    self.reservation = job.with_question(|question| job.router.reserve(&job.asker, question));
                    Stop::Decline(reason)
                }
                stop => stop,
            }),
        }
    }

    /// Returns the answer from an earlier draft of the chunk, or else runs the job on this thread.
    fn run_job(&mut self, job: &Job) -> Outcome<Eval<Answer>> {
        let slot = (self.at, job.bound.is_none());
        if let Some(answer) = self.session.attempts.answer(slot) {
            return Ok(answer);
        } else if self.session.turn_query_count == MAX_QUERIES_PER_TURN {
            return Err(Stop::Wait(Request::Yield));
        }
        self.session.turn_query_count += 1;
        self.query_count += 1;
        let answer = job.run(&Budget::inline());
        // Most chunks have one query, and keep nothing. A longer one must not start again after each yield.
        let is_kept = matches!(job.subject, Subject::Tool { .. }) || self.query_count > 2 && self.is_final();
        if is_kept && answer.is_ok() {
            self.session.attempts.remember(slot, answer.clone());
        }
        Ok(answer)
    }

    /// False if the draft is sure to be made again, once the warehouse has replied.
    fn is_final(&self) -> bool {
        self.session.remote.is_quiet() && (!self.session.remote.unsure || self.chunk.only_local)
    }

    pub(super) fn remedy(&mut self, declined: Declined, describing: bool) -> Stop {
        let is_final = self.is_final();
        let session = &mut *self.session;
        let slot = (self.at, describing);
        // Work that is shared may have begun too early to count. What cannot be forwarded asks again.
        let tries = if self.chunk.only_local { 3 } else { 1 };
        match declined.remedy() {
            Remedy::Fetch(need) if !is_final || session.attempts.try_to_meet(slot, need, tries) => {
                if self.chunk.only_local {
                    session.attempts.await_answer(Some(slot));
                    session.attempts.deadline = session.get_statement_timeout().map(|limit| self.started + limit);
                } else {
                    session.set_fetch_deadline();
                }
                Stop::Wait(Request::Fetch(need.clone(), session.state.current.clone()))
            }
            &Remedy::Refuse(sqlstate) => Stop::Refuse(Failure::new(sqlstate, declined.into_reason())),
            _ => Stop::Decline(declined.into_reason()),
        }
    }

    /// Such a transaction must see in later statements what it saw in its first.
    fn holds_a_snapshot(&self) -> bool {
        let (session, Some(catalog)) = (&self.session, &self.catalog) else { return false };
        let isolation = catalog.show(&session.state.current, "transaction_isolation");
        session.status() != crate::wire::backend::Status::Idle
            && isolation.is_some_and(|level| !level.starts_with("read"))
    }
}

impl Session {
    pub(in crate::session) fn get_statement_timeout(&self) -> Option<std::time::Duration> {
        self.client.asker.store.catalog()?.get_statement_timeout(&self.state.current)
    }

    /// A statement that can be forwarded waits for upkeep for half of its `statement_timeout`.
    pub(in crate::session) fn set_fetch_deadline(&mut self) {
        self.attempts.await_answer(None);
        self.attempts.deadline = self.get_statement_timeout().map(|limit| self.attempts.started() + limit / 2);
    }
}
