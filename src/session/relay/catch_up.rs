//! Brings the warehouse up to date with what was held back.

use super::expected::Fate;
use crate::audit::{self, Route};
use crate::route::Class;
use crate::session::Session;
use crate::session::chunk::Chunk;
use crate::session::state::Block;
use crate::session::statement::Place;
use crate::sql::command::Command;
use crate::types::Oid;
use crate::wire::backend::Status;
use crate::wire::frontend::{self, Bind, Message, Target};

/// A syntax error, which makes the warehouse fail its transaction.
pub const FAILING_SQL: &[u8] = b"pgscout refused a statement";

impl Session {
    /// No Sync follows these messages, so if one fails the warehouse skips the client's too.
    pub(super) fn catch_up(&mut self, chunk: &Chunk) {
        if self.router.config.observe {
            if !self.remote.rehearsing {
                self.state.hand_over();
            }
            return;
        }
        self.restore_settings();
        for held in std::mem::take(&mut self.state.held) {
            let statement = &held.statement;
            let part = &statement.triage.parts[held.part];
            // A rollback to the savepoint must keep the restored values.
            if matches!(&part.class, Class::Command(command) if matches!(**command, Command::Savepoint(_))) {
                self.restore_reset_values();
            }
            self.replay(statement.sql(part), &statement.declared, &held.arguments);
            self.remote.note_statement(statement);
        }
        // After a query, Postgres refuses to change the transaction's modes.
        let may_set_modes = chunk.statements().any(|statement| statement.triage.may_set_modes);
        if self.state.block == Block::Failed {
            self.abort_warehouse_transaction();
        } else if self.state.queried && may_set_modes {
            self.replay("SELECT 1", &[], &[]);
        }
        // A replayed statement closes the unnamed portal, which Execute or Describe may still need.
        let starts_statement =
            matches!(chunk.steps[0].message, Message::Query(_) | Message::Parse { .. } | Message::Bind(_));
        if starts_statement && (self.state.queried || !may_set_modes) {
            self.restore_reset_values();
        }
        self.state.hand_over();

        let replaces_it = |message: &Message| matches!(message, Message::Query(_) | Message::Parse { name: [], .. });
        let is_current = self.statements.get(b"").is_some_and(|prepared| prepared.place != Place::Held);
        if std::mem::take(&mut self.remote.behind) && !is_current && !replaces_it(&chunk.steps[0].message) {
            frontend::close(&mut self.to_warehouse, Target::Statement(b""));
            self.expect_own(b"3", Fate::Hidden);
        }
    }

    /// Fails the warehouse's transaction block, after the client has been told of an error of the proxy's.
    pub(super) fn abort_warehouse_transaction(&mut self) {
        self.ask_privately(FAILING_SQL, "aborts the transaction after an error");
        self.remote.status = Status::Failed;
    }

    pub(super) fn replay(&mut self, sql: &str, declared: &[Oid], arguments: &[u8]) {
        self.send_replayed(sql, declared, arguments);
        self.after_own_statement(sql.as_bytes(), "replays what was held back");
    }

    pub(super) fn send_replayed(&mut self, sql: &str, declared: &[Oid], arguments: &[u8]) {
        let arguments = if arguments.is_empty() { frontend::NO_ARGUMENTS } else { arguments };
        frontend::parse(&mut self.to_warehouse, b"", sql.as_bytes(), declared);
        Bind { portal: b"", statement: b"", arguments }.put(&mut self.to_warehouse);
        frontend::execute(&mut self.to_warehouse, b"");
        frontend::close(&mut self.to_warehouse, Target::Portal(b""));
        for ends in [b"1", b"2", b"C", b"3"] {
            self.expect_own(ends, Fate::Replayed);
        }
        self.batch.forwarded = true;
        self.remote.drifted = true;
    }

    /// Asks a question whose answer only the watch sees.
    pub(super) fn ask_privately(&mut self, sql: &[u8], reason: &str) {
        frontend::query(&mut self.to_warehouse, sql);
        self.expect_own(b"Z", Fate::Private);
        self.after_own_statement(sql, reason);
    }

    pub(super) fn after_own_statement(&mut self, sql: &[u8], reason: &str) {
        // It takes the place of the client's unnamed statement.
        if let Some(unnamed) = self.statements.get_mut(b"") {
            unnamed.place = Place::Held;
        }
        self.remote.behind = true;
        self.router.log.statement(&self.origin, &audit::Statement::new(sql, Route::Upkeep, reason));
    }
}
