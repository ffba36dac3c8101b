//! `scout.explain`: routes a statement in a copy of the session, by the code that routes real ones.

use std::sync::Arc;

use bytes::BytesMut;

use super::{Draft, Job, Outcome, Stop};
use crate::audit::Route;
use crate::engine::Budget;
use crate::route::Answer;
use crate::session::relay::PeekPlan;
use crate::session::{Request, Session};
use crate::sql::lexer::{self, Kind};
use crate::types::{Eval, Need, Remedy};
use crate::wire::frontend;

impl Session {
    /// A session in the same state, between two batches, that is never given to a client or a warehouse.
    pub(super) fn copy_for_routing(&self) -> Self {
        let mut copy = Self::new(self.router.clone(), self.client.clone());
        copy.state = self.state.clone();
        copy.login = self.login.clone();
        copy.reported = self.reported.clone();
        copy.statements = self.statements.clone();
        copy.remote = self.remote.copy_for_routing();
        copy
    }

    pub(super) fn explain(&self, sql: &str, budget: &Budget) -> Eval<(Route, String)> {
        let mut session = self.copy_for_routing();
        // The text is UTF-8 by now, whatever the client sent.
        session.reported.set("client_encoding", "UTF8");
        let mut input = BytesMut::new();
        frontend::query(&mut input, sql.as_bytes());
        budget.spend(input.len() + self.statements.count())?;
        let Some(chunk) = session.cut(&input) else { return Ok((Route::Forwarded, "a malformed message".into())) };
        if chunk.only_local {
            return Ok((Route::Tool, "calls a scout tool".into()));
        }
        let peek_plan = session.plan_peek(&chunk, true);
        let reason = match session.find_forward_reason(&chunk) {
            Some(reason) => reason.to_owned(),
            None if self.router.config.observe => "observing".to_owned(),
            None => {
                let mut draft = Draft::new(&mut session, &chunk);
                draft.dry_run_budget = Some(budget);
                match draft.step(0) {
                    Ok(()) => {
                        let entry = draft.entries.pop().expect("an answered Query has an entry");
                        return Ok((entry.route, entry.reason.into_owned()));
                    }
                    Err(Stop::Decline(reason)) => reason.into_owned(),
                    Err(Stop::Refuse(failure)) => failure.message.into_owned(),
                    Err(Stop::Wait(Request::Run(_))) => {
                        budget.may_block()?;
                        "over the work budget".to_owned()
                    }
                    Err(Stop::Wait(_)) => "the catalog has to be confirmed".to_owned(),
                }
            }
        };
        Ok(match peek_plan {
            PeekPlan::Limit(..) if !self.router.config.observe => {
                (Route::Limited, format!("a peek, whole up to {} rows", self.router.config.limits.max_rows))
            }
            _ => (Route::Forwarded, reason),
        })
    }
}

impl Draft<'_, '_> {
    /// Runs the query on what is stored, since some reasons to decline show only in the rows. Fetches nothing.
    pub(super) fn ask_in_dry_run(&mut self, mut job: Job, budget: &Budget) -> Outcome<Answer> {
        let sql = job.statement.sql(&job.statement.triage.parts[job.part]);
        let has_parameters = lexer::tokens(sql).any(|token| token.kind == Kind::Parameter);
        if has_parameters {
            job.bound = None;
        }
        let declined = match job.run(budget) {
            Ok(answer) if has_parameters => return Ok(Answer { reason: "if its parameters allow".into(), ..answer }),
            Ok(answer) => return Ok(Answer { rows: Default::default(), count: 0, ..answer }),
            Err(declined) => declined,
        };
        let route = match declined.remedy() {
            Remedy::Fetch(Need::Sample { .. } | Need::List { .. }) => Route::Sample,
            Remedy::Fetch(_) => Route::Catalog,
            Remedy::Background => return Err(Stop::Wait(Request::Run(job))),
            Remedy::Forward | Remedy::Refuse(_) => return Err(Stop::Decline(declined.into_reason())),
        };
        let reason = format!("after one read from the warehouse: {}", declined.reason()).into();
        Ok(Answer { route, reason, ..Answer::bare(Arc::default(), "") })
    }
}
