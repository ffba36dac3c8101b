//! Follows the warehouse's replies, and passes the client's on.

use std::sync::Arc;

use bytes::{Buf, BufMut, BytesMut};

use super::expected::{Expected, Fate, Sent, Tally};
use super::watch::{Purpose, RowFate};
use crate::audit::{self, Route};
use crate::explore::hints;
use crate::route::{Class, Description, Effect};
use crate::session::Session;
use crate::session::statement::{Place, Portal, Prepared, Statement};
use crate::sql::command::Command;
use crate::wire::backend::{self, Status};
use crate::wire::{Frame, Header};

/// No message but a row is longer.
const MAX_MESSAGE_BYTES: usize = 1 << 30;

impl Session {
    /// Takes all of `input` but a message that is incomplete. Rows pass through in pieces of any size.
    pub fn on_warehouse(&mut self, input: &mut BytesMut) {
        while self.remote.connected && !input.is_empty() {
            if let (left @ 1.., is_relayed) = self.remote.passing {
                let bytes = left.min(input.len());
                if is_relayed {
                    self.to_client.put_slice(&input[..bytes]);
                }
                self.remote.passing.0 -= bytes;
                input.advance(bytes);
                continue;
            }
            let Some(Header { tag, size }) = Header::read(input) else { return };
            let Some(size) = size.filter(|&size| size <= MAX_MESSAGE_BYTES || is_row(tag)) else {
                self.remote.pinned = true;
                return self.on_disconnected();
            };
            if is_row(tag) && self.start_passing(input, size) {
                continue;
            }
            let Some(frame) = input.get(..size).map(Frame) else { return };
            self.on_frame(frame);
            input.advance(size);
        }
    }

    fn fate(&self) -> Fate {
        self.remote.expected.front().map_or(Fate::Relayed, |expected| expected.fate)
    }

    /// Returns false if the row at the start of `input` is wanted whole.
    fn start_passing(&mut self, input: &[u8], first: usize) -> bool {
        let (fate, remote) = (self.fate(), &mut self.remote);
        remote.passing = match &mut remote.watch {
            _ if fate == Fate::Replayed => (first, false),
            Some(watch) => match watch.fate_of_row(first, &mut self.to_client) {
                RowFate::Examined => return false,
                row => {
                    remote.tally.rows += 1;
                    (first, row == RowFate::Passes)
                }
            },
            None => {
                let mut end = 0;
                while let Some(Header { tag: tag @ (b'D' | b'd'), size: Some(size) }) =
                    input.get(end..).and_then(Header::read)
                {
                    remote.tally.rows += u64::from(tag == b'D');
                    end += size;
                }
                (end, true)
            }
        };
        remote.tally.bytes += remote.passing.0 as u64;
        true
    }

    fn on_frame(&mut self, frame: Frame) {
        let (fate, tag) = (self.fate(), frame.tag());
        let is_let_through = fate == Fate::Replayed || self.remote.watch.as_mut().is_none_or(|watch| watch.see(frame));
        self.remote.tally.bytes += frame.0.len() as u64;
        let is_relayed = match tag {
            b'E' => return self.on_error(backend::Error(frame), fate),
            b'S' => self.on_parameter(frame, fate),
            // A client tells its own notifications by the process number that it was given.
            b'A' => match frame.body().strip_prefix(&self.remote.process.to_be_bytes()) {
                Some(rest) => return backend::notification(&mut self.to_client, self.process, rest),
                None => true,
            },
            b'N' => matches!(fate, Fate::Relayed | Fate::Hidden),
            _ => {
                match tag {
                    b'C' if fate == Fate::Relayed => self.on_complete(frame),
                    b'D' => self.remote.tally.rows += 1,
                    b'G' | b'W' => self.on_copy_in(),
                    b't' => self.remote.tally.parameters = backend::read_parameter_description(frame),
                    b'Z' => self.on_ready(Status::read(frame), fate),
                    _ => {}
                }
                is_let_through && fate == Fate::Relayed
            }
        };
        if is_relayed {
            self.to_client.put_slice(frame.0);
        }
        if self.remote.expected.front().is_some_and(|expected| expected.sent.ends().contains(&tag)) {
            self.finish(Some(frame));
            self.after_reply();
        }
    }

    fn after_reply(&mut self) {
        if self.remote.is_quiet() {
            self.remote.awaited = false;
            self.end_watch();
        }
    }

    fn on_parameter(&mut self, frame: Frame, fate: Fate) -> bool {
        let Some((name, value)) = backend::read_parameter_status(frame) else { return false };
        self.remote.reported.set(&name, &value);
        if fate != Fate::Relayed {
            self.remote.drifted = true;
            return false;
        }
        let is_news = self.reported.set(&name, &value);
        if is_news && name == "application_name" {
            self.renew_origin();
        }
        is_news || self.reported.is_prompt()
    }

    fn on_complete(&mut self, frame: Frame) {
        let Some(statement) = self.running() else { return };
        self.take_effect(&statement);
        let part = statement.triage.parts.get(self.remote.tally.completed);
        self.remote.tally.completed += 1;
        match backend::read_command_tag(frame) {
            b"SELECT 0" if statement.triage.effect == Effect::Nothing => self.hint_at_missing_value(&statement),
            [b'S', b'E', b'L', ..] => {}
            b"COMMIT" | b"ROLLBACK" if !self.remote.rehearsing => self.end_transaction(),
            b"DEALLOCATE" => match part.map(|part| &part.class) {
                Some(Class::Command(command)) if let Command::Deallocate(Some(name)) = &**command => {
                    self.statements.set(name.as_bytes(), None);
                }
                // There is no telling which, so nothing is assumed of any that the warehouse has.
                _ => self.statements.retain_named(|_, prepared| prepared.place == Place::Held),
            },
            b"DEALLOCATE ALL" => self.statements.clear_named(),
            b"DISCARD ALL" => {
                self.statements.clear_named();
                self.remote.pinned = false;
            }
            [b'F', b'E', b'T', ..] | [b'M', b'O', b'V', ..] => {}
            tag if self.remote.tally.rows == 0 => {
                let count = tag
                    .rsplit(|&byte| byte == b' ')
                    .next()
                    .and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
                self.remote.tally.rows = count.unwrap_or(0);
            }
            _ => {}
        }
        self.end_peek(frame);
    }

    /// Done before the client can learn that the statement has run.
    fn take_effect(&mut self, statement: &Statement) {
        let (remote, effect) = (&mut self.remote, statement.triage.effect);
        if !remote.rehearsing {
            remote.unsure |= effect >= Effect::Settings;
            remote.pinned |= effect >= Effect::Connection;
            remote.marked |= remote.pinned;
            remote.wrote |= effect == Effect::Anything;
        }
        if remote.wrote {
            self.router.stores.unconfirm();
        }
    }

    fn end_transaction(&mut self) {
        self.remote.unsure |= self.state.has_changes();
        self.state.roll_back();
        self.reported.assume(&self.state.current);
    }

    fn on_ready(&mut self, status: Status, fate: Fate) {
        (self.remote.status, self.remote.copying) = (status, false);
        if fate == Fate::Private {
            return;
        }
        // A function call has no CommandComplete.
        if let Some(Expected { statement: Some(statement), .. }) = self.remote.expected.front()
            && self.remote.tally.completed == 0
            && self.remote.tally.sqlstate.is_none()
        {
            self.take_effect(&statement.clone());
        } else if self.remote.wrote {
            self.router.stores.unconfirm();
        }
        if self.remote.is_quiet() {
            // A COPY failed before it had read the Sync that it would have ignored.
            self.batch.skipping = false;
        }
        if status == Status::Idle {
            self.remote.wrote = false;
            self.portals.clear();
            if self.remote.rehearsing {
                self.state.commit();
                self.reported.assume(&self.state.current);
            } else {
                self.end_transaction();
            }
        }
        if std::mem::take(&mut self.remote.drifted) {
            self.reported.match_up(&self.remote.reported, &mut self.to_client);
        }
    }

    /// Postgres ignores each Sync from here to the end of the data.
    fn on_copy_in(&mut self) {
        let mut has_ended = false;
        self.remote.expected.retain(|expected| {
            has_ended |= matches!(expected.sent, Sent::CopyEnd);
            has_ended || !matches!(expected.sent, Sent::Sync)
        });
        self.remote.copying = !has_ended;
        self.batch.forwarded |= !self.remote.expected.iter().any(|expected| expected.sent.ends_at_ready());
    }

    fn on_error(&mut self, error: backend::Error, fate: Fate) {
        self.remote.tally.sqlstate = Some(error.sqlstate().to_owned());
        self.remote.copying = false;
        if error.is_fatal() || fate == Fate::Replayed {
            if fate == Fate::Replayed {
                let cause = error.message();
                self.end(error.sqlstate(), &format!("pgscout could not restore the session in the warehouse: {cause}"));
            } else if !self.is_replaceable() && !std::mem::replace(&mut self.ended, true) {
                self.to_client.put_slice(error.0.0);
            }
            return self.on_disconnected();
        }

        let statement = self.running();
        let encoding = self.get_encoding();
        match self.remote.expected.front().map(|expected| &expected.sent) {
            Some(Sent::Failing(failure)) => {
                failure.put(&mut self.to_client, encoding);
                self.remote.tally.sqlstate = Some(failure.sqlstate.to_string());
            }
            _ if fate == Fate::Private => {}
            _ => self.relay_error(error, statement.as_deref()),
        }
        if std::mem::take(&mut self.remote.rehearsing) {
            self.remote.unsure = true;
            self.state.hand_over();
        }
        let Some(failed) = self.remote.expected.front() else { return };
        let (waits_for_ready, ran) =
            (failed.sent.ends_at_ready(), matches!(failed.sent, Sent::Query | Sent::Execute(_)));
        // An error that points into the first statement's text was found before anything ran.
        let is_void = error.position().is_some() && error.sqlstate().starts_with("42") || error.sqlstate() == "25P02";
        if let Some(statement) = statement.filter(|_| ran && !is_void) {
            self.take_effect(&statement);
        }
        if !waits_for_ready {
            self.finish(None);
            while self.remote.expected.front().is_some_and(|skipped| !matches!(skipped.sent, Sent::Sync)) {
                self.pop_expected();
            }
            // The warehouse now waits for a Sync, even if a Query that it skipped seemed to end the batch.
            if self.remote.is_quiet() {
                (self.batch.skipping, self.batch.forwarded) = (true, true);
            }
            self.after_reply();
        }
    }

    fn relay_error(&mut self, error: backend::Error, statement: Option<&Statement>) {
        let is_about_a_name = matches!(error.sqlstate(), "42P01" | "42703");
        let mut hint = None;
        if is_about_a_name {
            self.router.stores.doubt();
            if self.gives_hints() {
                self.remote.has_skipped_hint = !self.client.asker.store.is_within_max_age();
                hint = statement.filter(|_| !self.remote.has_skipped_hint).and_then(|statement| {
                    let (catalog, sql) = (self.client.asker.store.catalog()?, str::from_utf8(&statement.text).ok()?);
                    hints::nearest_names(&catalog, &self.state.current, sql, error.sqlstate(), error.position())
                });
            }
        }
        match hint {
            Some(hint) => {
                let suffix = self.get_encoding().encode_lossy(&format!(". {hint}")).into_owned();
                error.put_extended(&mut self.to_client, &suffix);
            }
            None => self.to_client.put_slice(error.0.0),
        }
    }

    fn gives_hints(&self) -> bool {
        let config = &self.router.config;
        config.hints && !config.observe && self.remote.opaque.is_none() && self.login.blocker.is_none()
    }

    /// For a query that has returned no rows.
    pub(in crate::session) fn hint_at_missing_value(&mut self, statement: &Statement) {
        let store = &self.client.asker.store;
        let applies = self.gives_hints() && !self.remote.wrote && !self.remote.unsure && store.is_within_max_age();
        let hint = store.catalog().filter(|_| applies).and_then(|catalog| {
            let is_wanted =
                catalog.show(&self.state.current, "client_min_messages").is_none_or(|level| level == "notice");
            hints::missing_value(
                store,
                &catalog,
                &self.state.current,
                str::from_utf8(&statement.text).ok().filter(|_| is_wanted)?,
            )
        });
        if let Some(hint) = hint {
            self.get_encoding().write_report(&mut self.to_client, backend::Severity::Notice, "00000", &hint);
        }
    }

    /// The reply at the front has ended with this frame, or with an error.
    fn finish(&mut self, last: Option<Frame>) {
        let Some(front) = self.remote.expected.front() else { return };
        let needs_statement = last.is_none() || !matches!(front.sent, Sent::Describe(_));
        let statement = if needs_statement { self.running() } else { None };
        let Some((expected, tally)) = self.pop_expected() else { return };
        if let Some(statement) =
            statement.as_ref().filter(|_| last.is_none() || matches!(expected.sent, Sent::Query | Sent::Execute(_)))
        {
            self.record(&expected, statement, &tally);
        }
        match (expected.sent, statement, last) {
            (Sent::Query, ..) => {
                self.statements.set(b"", None);
                self.portals.set(b"", None);
            }
            (Sent::Parse(name), _, None) if name.is_empty() => self.statements.set(b"", None),
            (_, _, None) => {}
            (Sent::Parse(name), Some(statement), _) => {
                self.statements.set(&name, Some(Prepared { statement, description: None, place: Place::Sent }));
            }
            (Sent::Placed(name, place), ..) => {
                self.statements.get_mut(&name).into_iter().for_each(|found| found.place = place)
            }
            (Sent::Bind { portal, .. }, Some(statement), _) => {
                self.portals.set(&portal, Some(Portal { statement, local: None }))
            }
            (Sent::Describe(name), _, Some(frame)) => self.on_description(&name, frame, tally, expected.fate),
            (Sent::Execute(_), Some(statement), Some(frame)) if frame.tag() == b's' => self.take_effect(&statement),
            (Sent::CloseStatement(name), ..) => self.statements.set(&name, None),
            (Sent::ClosePortal(name), ..) => self.portals.set(&name, None),
            _ => {}
        }
    }

    fn on_description(&mut self, name: &[u8], frame: Frame, tally: Tally, fate: Fate) {
        let Some(prepared) = self.statements.get_mut(name) else { return };
        if prepared.description.is_some() && fate == Fate::Relayed {
            return;
        }
        let fields = backend::read_row_description(frame).unwrap_or_default();
        let description = Description { fields, parameters: tally.parameters };
        match prepared.description {
            None => prepared.description = Some(Arc::new(description)),
            Some(_) if prepared.agrees_with(&description) => {}
            Some(_) => prepared.place = Place::Changed,
        }
    }

    fn record(&mut self, expected: &Expected, statement: &Statement, tally: &Tally) {
        let (sql, sqlstate) = (&*statement.text, tally.sqlstate.as_deref());
        let (route, observed) = match self.remote.watch.as_mut().map(|watch| &mut watch.purpose) {
            Some(Purpose::Limiting(_) | Purpose::Previewing(_)) => (Route::Limited, None),
            Some(Purpose::Comparing(comparison)) => (Route::Forwarded, comparison.verdict(sql, sqlstate.is_some())),
            _ => (Route::Forwarded, None),
        };
        let (reason, rows, bytes, duration) = (&*expected.reason, tally.rows, tally.bytes, expected.started.elapsed());
        let record = audit::Statement { sql, route, reason, rows, bytes, duration, sqlstate, age: None, observed };
        self.router.log.statement(&self.origin, &record);
        self.remote.has_answered = true;
    }

    /// No more replies will come. Whatever was sent may have run, or may yet.
    pub(in crate::session) fn abandon_replies(&mut self) {
        while let Some(front) = self.remote.expected.front() {
            if let Some(statement) = self.running().filter(|_| matches!(front.sent, Sent::Query | Sent::Execute(_))) {
                self.take_effect(&statement);
            }
            self.remote.tally.sqlstate.get_or_insert_with(|| "08006".into());
            self.finish(Some(Frame(backend::NO_DATA)));
        }
    }
}

fn is_row(tag: u8) -> bool {
    tag == b'D' || tag == b'd'
}
