//! Carries out statements about the session itself, where their outcome is certain.

use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use super::{Draft, Outcome, decline};
use crate::catalog::Catalog;
use crate::route::{Answer, CATALOG, Description, obstacle};
use crate::session::state::{Block, Held};
use crate::session::statement::Statement;
use crate::session::values;
use crate::sql::command::{Argument, Call, Command, Modes};
use crate::types::{Oid, Value, oid};
use crate::wire::Field;
use crate::wire::backend::{self, Severity, Status};
use crate::wire::frontend::Bound;

/// A transaction with more statements to replay than this goes to the warehouse.
const MAX_HELD: usize = 1000;
const HELD: &str = "held back until the warehouse is needed";
const UNDONE: &str = "ends a transaction that had failed";
const UNSURE: &str = "the value is not known to be valid";

fn or_decline<T>(value: Option<T>, reason: &'static str) -> Outcome<T> {
    value.map_or_else(|| decline(reason), Ok)
}

pub fn tag_of(command: &Command, answer: &Answer) -> &'static str {
    match command {
        Command::Begin { tag, .. } | Command::Set { tag, .. } => tag,
        Command::SetTransaction(_) | Command::SetDefaults(_) => "SET",
        Command::Commit if answer.reason != UNDONE => "COMMIT",
        Command::Commit | Command::Rollback | Command::RollbackTo(_) => "ROLLBACK",
        Command::Savepoint(_) => "SAVEPOINT",
        Command::Release(_) => "RELEASE",
        Command::ResetAll => "RESET",
        Command::Show(_) => "SHOW",
        Command::Deallocate(Some(_)) => "DEALLOCATE",
        Command::Deallocate(None) => "DEALLOCATE ALL",
        Command::DiscardAll => "DISCARD ALL",
        Command::CloseAll => "CLOSE CURSOR ALL",
        Command::UnlistenAll => "UNLISTEN",
        Command::Calls(_) => "SELECT",
    }
}

pub fn describe_command(catalog: &Catalog, command: &Command, declared: &[Oid]) -> Outcome<Arc<Description>> {
    let field = |name: &str, type_oid, type_len| Field {
        name: name.into(),
        table: 0,
        column: 0,
        type_oid,
        type_len,
        type_mod: -1,
    };
    let (mut fields, mut used) = (Vec::new(), Vec::new());
    match command {
        Command::Show(name) => {
            fields.push(field(&or_decline(catalog.setting(name), "the setting is not stored")?.name, oid::TEXT, -1));
        }
        Command::Calls(calls) => {
            for (column, call) in calls {
                let arguments = match call {
                    Call::CurrentSetting(name) => vec![name],
                    Call::SetConfig { name, value, .. } => vec![name, value],
                    Call::AdvisoryUnlockAll => Vec::new(),
                };
                fields.push(if arguments.is_empty() {
                    field(column, oid::VOID, 4)
                } else {
                    field(column, oid::TEXT, -1)
                });
                used.extend(arguments.iter().filter_map(|argument| match argument {
                    Argument::Parameter(index) => Some(*index),
                    Argument::Text(_) => None,
                }));
            }
        }
        _ => {}
    }
    used.sort_unstable();
    used.dedup();
    let type_of = |(index, &number): (usize, &usize)| match declared.get(index) {
        _ if index != number => None,
        None | Some(0) => Some(oid::TEXT),
        Some(&given) => [oid::TEXT, oid::VARCHAR].contains(&given).then_some(given),
    };
    let parameters = used.iter().enumerate().map(type_of).collect::<Option<Vec<_>>>();
    let parameters = or_decline(parameters.filter(|_| declared.len() <= used.len()), "the parameters do not fit")?;
    Ok(Arc::new(Description { fields, parameters: Some(parameters) }))
}

impl Draft<'_, '_> {
    pub(super) fn command(
        &mut self,
        statement: &Arc<Statement>,
        command: &Command,
        bound: &Bound,
        arguments: Bytes,
    ) -> Outcome<Answer> {
        let catalog = self.catalog()?;
        let description = describe_command(&catalog, command, &statement.declared)?;
        if let Command::Show(name) = command {
            let value = self.show(&catalog, name)?;
            return Ok(one_row(description, &[value], "a stored setting"));
        }
        let session = &*self.session;
        // Under observation a held block is open in the warehouse too.
        let is_held = session.state.block != Block::None || session.remote.status == Status::Idle;
        if !is_held || session.batch.forwarded || self.chunk.only_local && session.router.config.observe {
            return decline("the transaction is open in the warehouse");
        } else if session.state.held.len() >= MAX_HELD && session.state.block != Block::Failed {
            return decline("too much is held back");
        }

        let had_failed = session.state.block == Block::Failed;
        let row = self.carry_out(&catalog, statement, command, bound)?;
        let session = &mut *self.session;
        if self.uses_settings && obstacle(&catalog, &session.state.current).is_some() {
            return decline("changes how SQL is read");
        }
        if is_replayed(command) {
            session.state.held.push(Held { statement: statement.clone(), part: self.at.1, arguments });
        }
        if session.reported.is_prompt() {
            let before = session.to_client.len();
            session.report_settings();
            if let (Command::Set { name, .. }, true) = (command, session.to_client.len() == before) {
                session.reported.repeat(name, &mut session.to_client);
            }
        }
        Ok(match command {
            Command::Calls(_) => one_row(description, &row, HELD),
            _ if had_failed => Answer::bare(description, UNDONE),
            _ if is_replayed(command) => Answer::bare(description, HELD),
            _ => Answer::bare(description, "concerns nothing in the warehouse"),
        })
    }

    /// Gives the values of a SELECT of calls.
    fn carry_out(
        &mut self,
        catalog: &Catalog,
        statement: &Statement,
        command: &Command,
        bound: &Bound,
    ) -> Outcome<Vec<String>> {
        let block = self.session.state.block;
        // Postgres takes a snapshot for these, as it does for a query.
        self.session.state.queried |= matches!(command, Command::Calls(_) | Command::Deallocate(_) | Command::CloseAll);
        match command {
            Command::Begin { modes, .. } => {
                if block == Block::Open {
                    self.warn(catalog, "25001", "there is already a transaction in progress");
                }
                self.session.state.block = Block::Open;
                self.set_modes(catalog, *modes)?;
            }
            Command::Commit | Command::Rollback => {
                if block == Block::None {
                    self.warn(catalog, "25P01", "there is no transaction in progress");
                }
                self.session.portals.clear();
                match (command, block) {
                    (Command::Commit, Block::None | Block::Open) => self.session.state.commit(),
                    _ => self.session.state.roll_back(),
                }
            }
            Command::SetTransaction(_)
            | Command::Savepoint(_)
            | Command::Release(_)
            | Command::RollbackTo(_)
            | Command::Set { local: true, .. }
                if block == Block::None =>
            {
                return decline("needs a transaction block");
            }
            Command::SetTransaction(modes) => self.set_modes(catalog, *modes)?,
            Command::Savepoint(name) => {
                self.uses_settings = true;
                self.session.state.save(name);
            }
            Command::Release(name) => or_decline(self.session.state.release(name), "no such savepoint")?,
            Command::RollbackTo(name) => or_decline(self.session.state.roll_back_to(name), "no such savepoint")?,
            Command::SetDefaults(Modes { isolation, read_only }) => {
                let defaults = [
                    ("default_transaction_isolation", *isolation),
                    ("default_transaction_read_only", read_only.map(on_off)),
                ];
                for (name, value) in defaults {
                    value.map(|value| self.set(catalog, name, Some(value), false)).transpose()?;
                }
            }
            Command::Set { name, values, local, .. } => {
                let text = (!values.is_empty()).then(|| or_decline(values::joined(catalog, name, values), UNSURE));
                self.set(catalog, name, text.transpose()?.as_deref(), *local)?;
            }
            Command::ResetAll => self.reset_all()?,
            Command::Deallocate(name) => self.deallocate(name.as_deref())?,
            Command::DiscardAll => {
                if block != Block::None || self.session.batch.executed || statement.triage.parts.len() > 1 {
                    return decline("cannot run in a transaction");
                }
                self.require_nothing_in_warehouse()?;
                self.deallocate(None)?;
                self.reset_all()?;
                self.session.state.commit();
            }
            Command::CloseAll => {
                self.require_nothing_in_warehouse()?;
                self.session.portals.clear();
            }
            Command::UnlistenAll => self.require_nothing_in_warehouse()?,
            Command::Calls(calls) => return calls.iter().map(|(_, call)| self.call(catalog, call, bound)).collect(),
            Command::Show(_) => {}
        }
        Ok(Vec::new())
    }

    fn call(&mut self, catalog: &Catalog, call: &Call, bound: &Bound) -> Outcome<String> {
        // Text is the same in both formats.
        let text = |argument: &Argument| match argument {
            Argument::Text(text) => Ok(text.clone()),
            Argument::Parameter(index) => {
                let value = bound.values.get(*index).and_then(|value| str::from_utf8(value.as_ref()?).ok());
                or_decline(value.filter(|value| !value.contains('\0')).map(str::to_owned), UNSURE)
            }
        };
        self.require_execute(catalog, call)?;
        match call {
            Call::CurrentSetting(name) => self.show(catalog, &text(name)?.to_ascii_lowercase()),
            Call::SetConfig { name, value, local } => {
                let name = text(name)?.to_ascii_lowercase();
                self.set(catalog, &name, Some(&text(value)?), *local)?;
                self.show(catalog, &name)
            }
            Call::AdvisoryUnlockAll => self.require_nothing_in_warehouse().map(|()| String::new()),
        }
    }

    fn require_execute(&mut self, catalog: &Catalog, call: &Call) -> Outcome {
        let name = match call {
            Call::CurrentSetting(_) => "current_setting",
            Call::SetConfig { .. } => "set_config",
            Call::AdvisoryUnlockAll => "pg_advisory_unlock_all",
        };
        self.require_confirmed(catalog)?;
        if catalog.rows_where("pg_proc", "proname", &Value::text(name)).all(|function| catalog.may_execute(function)) {
            Ok(())
        } else {
            decline("the role may not execute the function")
        }
    }

    fn require_confirmed(&mut self, catalog: &Catalog) -> Outcome {
        let confirmed = self.session.client.asker.store.check(catalog, CATALOG);
        confirmed.map(drop).map_err(|declined| self.remedy(declined, false))
    }

    fn show(&mut self, catalog: &Catalog, name: &str) -> Outcome<String> {
        self.uses_settings = true;
        // The role's default is part of the catalog, and ages with it.
        if self.session.state.current.get(name).is_none() {
            self.require_confirmed(catalog)?;
        }
        or_decline(catalog.show(&self.session.state.current, name).map(str::to_owned), "the setting is not stored")
    }

    /// With no text, back to the value at login.
    fn set(&mut self, catalog: &Catalog, name: &str, text: Option<&str>, local: bool) -> Outcome {
        self.uses_settings = true;
        let state = &mut self.session.state;
        let value = match text {
            Some(text) => Some(or_decline(values::shown(catalog, &state.current, name, text), UNSURE)?),
            None if state.resets_to_login && values::is_known(catalog, name) => {
                state.login.get(name).map(str::to_owned)
            }
            None => return decline(UNSURE),
        };
        state.set(name, value.as_deref(), local);
        Ok(())
    }

    fn reset_all(&mut self) -> Outcome {
        // It also resets custom settings, which only the warehouse knows of.
        self.require_nothing_in_warehouse()?;
        self.uses_settings = true;
        if !self.session.state.resets_to_login {
            return decline("the start-up settings are not known");
        }
        self.session.state.reset_all();
        Ok(())
    }

    /// Manual, SET TRANSACTION: but for becoming read-only, modes change only before the first query.
    fn set_modes(&mut self, catalog: &Catalog, modes: Modes) -> Outcome {
        let state = &mut self.session.state;
        for (name, value) in
            [("transaction_isolation", modes.isolation), ("transaction_read_only", modes.read_only.map(on_off))]
        {
            let Some(value) = value else { continue };
            let changes = catalog.show(&state.current, name) != Some(value);
            let is_too_late = changes && (state.has_savepoints() || state.queried && value != "on");
            if is_too_late || matches!(value, "off" | "serializable") && values::may_be_standby(catalog) {
                return decline("the transaction's mode may be refused");
            }
            state.set(name, Some(value), true);
            self.uses_settings = true;
        }
        Ok(())
    }

    fn deallocate(&mut self, name: Option<&str>) -> Outcome {
        let session = &mut *self.session;
        match name.map(str::as_bytes) {
            Some(name) if session.statements.get(name).is_some() && !session.is_in_warehouse(name) => {
                session.statements.set(name, None);
            }
            None if !session.remote.pinned
                && !session.statements.iter().any(|(name, _)| session.is_in_warehouse(name)) =>
            {
                session.statements.clear_named();
            }
            _ => return decline("the warehouse may have the statement"),
        }
        Ok(())
    }

    fn require_nothing_in_warehouse(&self) -> Outcome {
        if self.session.remote.pinned { decline("the warehouse may hold locks, cursors or settings") } else { Ok(()) }
    }

    fn warn(&mut self, catalog: &Catalog, sqlstate: &str, message: &str) {
        self.uses_settings = true;
        if catalog.show(&self.session.state.current, "client_min_messages") != Some("error") {
            backend::report(&mut self.session.to_client, Severity::Warning, sqlstate, message);
        }
    }
}

/// Whether the warehouse must run it to be in the same transaction.
fn is_replayed(command: &Command) -> bool {
    match command {
        Command::Calls(calls) => calls.iter().any(|(_, call)| matches!(call, Call::SetConfig { .. })),
        Command::Commit
        | Command::Rollback
        | Command::Show(_)
        | Command::Deallocate(_)
        | Command::DiscardAll
        | Command::CloseAll
        | Command::UnlistenAll => false,
        _ => true,
    }
}

fn on_off(value: bool) -> &'static str {
    if value { "on" } else { "off" }
}

fn one_row(description: Arc<Description>, values: &[String], reason: &'static str) -> Answer {
    let mut rows = BytesMut::new();
    backend::data_row(&mut rows, values.iter().map(|value| Some(value.as_bytes())));
    Answer { rows: rows.freeze(), count: 1, ..Answer::bare(description, reason) }
}
