//! What Postgres replies to each message (manual sections 55.2.2 and 55.2.3).

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};

use super::commands::{describe_command, tag_of};
use super::{Draft, Entry, Outcome, Stop, decline};
use crate::audit::Route;
use crate::route::{Answer, Class, Description, ENDS_TRANSACTION, Subject};
use crate::session::Failure;
use crate::session::chunk::{End, Step};
use crate::session::encoding::ClientEncoding;
use crate::session::state::Block;
use crate::session::statement::{LocalPortal, Place, Portal, Prepared, Statement};
use crate::sql::command::Command;
use crate::wire::backend::{self, Status};
use crate::wire::frontend::{Bind, Bound, Message, Target};
use crate::wire::{Formats, frames};

/// A Query with more statements is forwarded, since a draft may be repeated for each of them.
const MAX_QUERY_STATEMENTS: usize = 256;

impl<'a, 'input> Draft<'a, 'input> {
    pub(super) fn step(&mut self, index: usize) -> Outcome {
        self.at = (index, 0);
        let step = &self.chunk.steps[index];
        match (&step.message, &step.statement) {
            (Message::Flush, _) => Ok(()),
            (Message::Close(target), _) => self.close(*target),
            (Message::Query(_), Some(statement)) => self.query(statement),
            (Message::Parse { name, .. }, Some(statement)) => self.parse(name, statement),
            (Message::Bind(bind), Some(statement)) => self.bind(bind, statement),
            (Message::Describe(Target::Statement(name)), Some(statement)) => self.describe_statement(name, statement),
            (Message::Describe(Target::Portal(name)), _) => self.describe_portal(name),
            (Message::Execute { portal, max_rows }, _) => self.execute(portal, *max_rows),
            _ => decline("names no statement that is known here"),
        }
    }

    fn later(&self) -> &'a [Step<'input>] {
        &self.chunk.steps[self.at.0 + 1..]
    }

    /// The class of the part in hand, which an empty statement lacks.
    fn class<'s>(&self, statement: &'s Statement) -> Outcome<Option<&'s Class>> {
        let class = statement.triage.parts.get(self.at.1).map(|part| &part.class);
        let may_run = match class {
            None => true,
            Some(Class::Command(command)) if self.session.state.block == Block::Failed => {
                matches!(**command, Command::Commit | Command::Rollback | Command::RollbackTo(_))
            }
            Some(Class::Real(ENDS_TRANSACTION)) => true,
            Some(_) => self.session.status() != Status::Failed,
        };
        let message = "current transaction is aborted, commands ignored until end of transaction block";
        if may_run { Ok(class) } else { Err(Stop::Refuse(Failure::new("25P02", message))) }
    }

    fn query(&mut self, statement: &Arc<Statement>) -> Outcome {
        if statement.triage.parts.len() > MAX_QUERY_STATEMENTS {
            return decline("more than 256 statements in one Query");
        }
        self.session.statements.set(b"", None);
        self.session.portals.set(b"", None);
        let mut entry = self.entry(statement);
        let bound = Arc::default();
        for part in 0..statement.triage.parts.len().max(1) {
            self.at.1 = part;
            let mut answer = self.run(statement, &bound, Bytes::new(), None)?;
            if returns_rows(statement, part, &answer.description) {
                self.put_row_description(&answer.description, &bound.result_formats);
            }
            self.send(statement, &mut answer, None, &mut entry);
        }
        self.entries.push(entry);
        Ok(())
    }

    fn run(
        &mut self,
        statement: &Arc<Statement>,
        bound: &Arc<Bound>,
        arguments: Bytes,
        limit: Option<u32>,
    ) -> Outcome<Answer> {
        match self.class(statement)? {
            None => Ok(Answer::bare(Arc::default(), "an empty statement")),
            Some(Class::Real(reason)) => decline(reason),
            Some(Class::Command(command)) => self.command(statement, command, bound, arguments),
            Some(Class::Question(subject)) => self.ask(statement, *subject, Some(bound), limit),
        }
    }

    fn description(&mut self, statement: &Arc<Statement>) -> Outcome<Arc<Description>> {
        match self.class(statement)? {
            Some(Class::Real(reason)) => decline(reason),
            Some(Class::Question(subject)) => Ok(self.ask(statement, *subject, None, None)?.description),
            Some(Class::Command(command)) => describe_command(&*self.catalog()?, command, &statement.declared),
            None if statement.declared.is_empty() => Ok(Arc::new(Description::without_parameters(Vec::new()))),
            None => decline("an empty statement with parameters"),
        }
    }

    fn parse(&mut self, name: &[u8], statement: &Arc<Statement>) -> Outcome {
        let statements = &self.session.statements;
        if statement.triage.parts.len() > 1 {
            return decline("several statements in one Parse");
        } else if !name.is_empty() && statements.get(name).is_some() {
            return decline("the statement's name is taken");
        } else if !name.is_empty() && statements.count() >= self.session.router.config.limits.prepared_statements {
            return decline("too many prepared statements");
        }
        // An answer later in the chunk proves the statement valid too.
        let is_its = |step: &Step| step.statement.as_ref().is_some_and(|other| Arc::ptr_eq(statement, other));
        let description = match self.later().iter().any(is_its) {
            true => self.class(statement).map(|_| None)?,
            false => Some(self.description(statement)?),
        };
        self.session
            .statements
            .set(name, Some(Prepared { statement: statement.clone(), description, place: Place::Held }));
        self.session.to_client.put_slice(backend::PARSE_COMPLETE);
        Ok(())
    }

    /// Checks the description against any earlier one, and keeps it if there was none.
    fn hold_to(&mut self, name: &[u8], description: &Arc<Description>) -> Outcome {
        let Some(prepared) = self.session.statements.get(name) else { return decline("the statement is gone") };
        if !prepared.agrees_with(description) {
            return decline("the statement's result type has changed");
        }
        if prepared.description.is_none() {
            let described = Prepared { description: Some(description.clone()), ..prepared.clone() };
            self.session.statements.set(name, Some(described));
        }
        Ok(())
    }

    fn describe_statement(&mut self, name: &[u8], statement: &Arc<Statement>) -> Outcome {
        let description = self.description(statement)?;
        self.hold_to(name, &description)?;
        let Some(parameters) = &description.parameters else { return decline("the parameters' types are not known") };
        backend::parameter_description(&mut self.session.to_client, parameters);
        self.put_fields(statement, &description, &Formats::default());
        Ok(())
    }

    fn describe_portal(&mut self, name: &[u8]) -> Outcome {
        let (statement, portal) = self.portal(name)?;
        self.put_fields(&statement, &portal.description, &portal.bound.result_formats);
        Ok(())
    }

    fn put_fields(&mut self, statement: &Statement, description: &Description, formats: &Formats) {
        match returns_rows(statement, 0, description) {
            true => self.put_row_description(description, formats),
            false => self.session.to_client.put_slice(backend::NO_DATA),
        }
    }

    fn put_row_description(&mut self, description: &Description, formats: &Formats) {
        let encoding = self.session.get_encoding();
        let out = &mut self.session.to_client;
        backend::write_row_description(out, &description.fields, formats, |name| encoding.encode_lossy(name));
    }

    fn bind(&mut self, bind: &Bind, statement: &Arc<Statement>) -> Outcome {
        let Some(mut bound) = bind.bound().map(Arc::new) else { return decline("a malformed Bind") };
        let (portals, is_named) = (&self.session.portals, !bind.portal.is_empty());
        if is_named
            && (portals.get(bind.portal).is_some() || portals.count() >= self.session.router.config.limits.portals)
        {
            return decline("the portal's name is taken");
        }
        let its_steps = self.later().iter().take_while(|step| !step.replaces(Target::Portal(bind.portal)));
        let fetches: Vec<_> = its_steps
            .filter_map(|step| match step.message {
                Message::Execute { portal, max_rows } if portal == bind.portal => Some(max_rows),
                _ => None,
            })
            .collect();
        let ends_at_sync = self.chunk.end == End::Sync
            && self.session.status() == Status::Idle
            && self.later().iter().filter(|step| step.runs()).count() == fetches.len();

        let (description, rest, arguments) = match self.class(statement)? {
            Some(Class::Question(Subject::Tool { .. })) => {
                let description = self.description(statement)?;
                let encoding = self.session.get_encoding();
                if encoding != ClientEncoding::Utf8 {
                    encoding.decode_parameters(Arc::make_mut(&mut bound), &description).map_err(Stop::Refuse)?;
                }
                (description, None, Bytes::new())
            }
            Some(Class::Question(_)) => {
                let is_closed = self.later().iter().any(|step| step.replaces(Target::Portal(bind.portal)));
                let row_limit =
                    if let [only] = fetches[..] { only.filter(|_| ends_at_sync || is_closed) } else { None };
                let answer = self.run(statement, &bound, Bytes::new(), row_limit)?;
                // SQL can fetch from a portal by its name, and then the warehouse must have it.
                let is_read_out = fetches.iter().any(|rows| rows.is_none_or(|rows| u64::from(rows) > answer.count));
                if is_named && !is_read_out && !ends_at_sync {
                    return decline("a named portal stays open");
                }
                (answer.description.clone(), Some(answer), Bytes::new())
            }
            _ if is_named || fetches.len() != 1 => return decline("a command's portal stays open"),
            _ => (self.description(statement)?, None, Bytes::copy_from_slice(bind.arguments)),
        };
        let takes = description.parameters.as_ref().map_or(bound.values.len(), Vec::len);
        if takes != bound.values.len() || !bound.result_formats.fits(description.fields.len()) {
            return decline("the arguments do not fit the statement");
        }
        self.hold_to(bind.statement, &description)?;
        let local = Some(LocalPortal { bound, arguments, description, rest });
        self.session.portals.set(bind.portal, Some(Portal { statement: statement.clone(), local }));
        self.session.to_client.put_slice(backend::BIND_COMPLETE);
        Ok(())
    }

    fn portal(&self, name: &[u8]) -> Outcome<(Arc<Statement>, LocalPortal)> {
        match self.session.portals.get(name).cloned() {
            Some(Portal { statement, local: Some(local) }) => {
                self.class(&statement).map(drop).map(|()| (statement, local))
            }
            _ => decline("the portal is in the warehouse"),
        }
    }

    fn execute(&mut self, name: &[u8], max_rows: Option<u32>) -> Outcome {
        let (statement, mut portal) = self.portal(name)?;
        let mut entry = self.entry(&statement);
        let mut answer = match portal.rest.take() {
            Some(rest) => rest,
            None => self.run(&statement, &portal.bound, portal.arguments.clone(), None)?,
        };
        let has_rows = returns_rows(&statement, 0, &portal.description);
        self.send(&statement, &mut answer, max_rows.filter(|_| has_rows), &mut entry);
        self.entries.push(entry);
        self.session.batch.executed = true;
        let local = Some(LocalPortal { rest: Some(answer), ..portal });
        self.session.portals.set(name, has_rows.then_some(Portal { statement, local }));
        Ok(())
    }

    fn close(&mut self, target: Target) -> Outcome {
        let session = &mut *self.session;
        match target {
            Target::Statement(name) if !session.is_in_warehouse(name) => session.statements.set(name, None),
            Target::Portal(name) if session.remote.status == Status::Idle => session.portals.set(name, None),
            _ => return decline("the warehouse has it open"),
        }
        session.to_client.put_slice(backend::CLOSE_COMPLETE);
        Ok(())
    }

    fn entry(&self, statement: &Arc<Statement>) -> Entry {
        let (statement, start) = (statement.clone(), self.session.to_client.len());
        Entry { statement, route: Route::Session, reason: "".into(), rows: 0, age: None, output: start..start }
    }

    /// Sends rows from the front of the answer, and what ends them.
    fn send(&mut self, statement: &Statement, answer: &mut Answer, max_rows: Option<u32>, entry: &mut Entry) {
        // Postgres suspends at the limit without looking for another row.
        let suspended = max_rows.filter(|&rows| u64::from(rows) <= answer.count);
        let (count, bytes) = match suspended {
            Some(rows) => (rows.into(), frames(&answer.rows).take(rows as usize).map(|frame| frame.0.len()).sum()),
            None => (answer.count, answer.rows.len()),
        };
        let session = &mut *self.session;
        session.to_client.put_slice(&answer.rows[..bytes]);
        answer.rows.advance(bytes);
        answer.count -= count;
        if count == 0 && answer.route == Route::Sample && self.dry_run_budget.is_none() {
            session.hint_at_missing_value(statement);
        }
        let out = &mut session.to_client;
        match statement.triage.parts.get(self.at.1).map(|part| &part.class) {
            _ if suspended.is_some() => out.put_slice(backend::PORTAL_SUSPENDED),
            None => out.put_slice(backend::EMPTY_QUERY),
            Some(Class::Command(command)) if !matches!(**command, Command::Calls(_)) => {
                backend::complete(out, tag_of(command, answer));
            }
            Some(_) => backend::select_complete(out, count),
        }
        if answer.route >= entry.route {
            (entry.route, entry.reason) = (answer.route, answer.reason.clone());
        }
        entry.rows += count;
        entry.age = entry.age.max(answer.age);
        entry.output.end = out.len();
    }
}

/// A query has a RowDescription even with no columns.
fn returns_rows(statement: &Statement, part: usize, description: &Description) -> bool {
    let is_query = statement.triage.parts.get(part).is_some_and(|part| matches!(part.class, Class::Question(_)));
    is_query || !description.fields.is_empty()
}
