//! The warehouse's side of the session: what was sent, what is to come back, and what state it is in.

mod backend_state;
mod catch_up;
mod comparison;
mod expected;
mod forward;
mod late_parse;
mod overflow;
mod peek_plan;
mod replies;
mod restore;
mod settings;
mod watch;

use std::collections::VecDeque;

use bytes::{BufMut, BytesMut};

pub use backend_state::BackendState;
pub use comparison::Comparison;
use expected::{Expected, Tally};
pub use peek_plan::PeekPlan;
use restore::ResetState;
pub use watch::Watch;

use super::reported::Reported;
use super::statement::{Place, Statement};
use super::{Progress, Session};
use crate::catalog::Dialect;
use crate::types::Settings;
use crate::wire::backend::Status;
use crate::wire::frontend;

/// A pipeline with more replies outstanding than this waits for them.
const MAX_EXPECTED: usize = 8192;

#[derive(Default)]
pub struct Remote {
    connected: bool,
    process: i32,
    pub status: Status,
    /// Its transaction has run something that may write.
    pub wrote: bool,
    /// Its settings, role or temporary schema may not be what the session's state says.
    pub unsure: bool,
    /// It may hold state that cannot be replayed on another connection.
    pub pinned: bool,
    /// It has been pinned. Even DISCARD ALL then leaves traces, such as a custom setting's name.
    marked: bool,
    /// Why the role's catalog does not apply, as was found when the settings were last read back.
    pub opaque: Option<&'static str>,
    /// Under observation: it is running only what would have been answered locally.
    pub rehearsing: bool,
    /// The committed settings that it has been given.
    settings: Settings,
    /// RESET would give some setting another value than the session had at login.
    resets_differ: bool,
    /// What RESET gives its custom settings.
    custom_defaults: Settings,
    reset_state: ResetState,
    /// Its backend's process id is not the one given at login, so a pooler is in between.
    is_pooled: bool,
    has_login_trigger: bool,
    has_temporary_view: bool,
    /// See [`ConnectionFacts::server_id`](crate::catalog::ConnectionFacts::server_id).
    pub server_id: Option<String>,
    reported: Reported,
    /// It may have reported something other than what the client was told.
    drifted: bool,
    /// It may have an unnamed statement that the client no longer has.
    behind: bool,
    expected: VecDeque<Expected>,
    /// Of the reply at the front.
    tally: Tally,
    watch: Option<Box<Watch>>,
    /// How many expected replies are to replayed statements.
    catching_up: usize,
    awaited: bool,
    unflushed: bool,
    /// Inside COPY FROM STDIN, where Postgres ignores Sync and Flush.
    copying: bool,
    /// What is left of a run of rows that is passing through, and whether the client gets it.
    passing: (usize, bool),
    has_answered: bool,
    /// A hint was left out because the catalog was not confirmed.
    has_skipped_hint: bool,
}

impl Remote {
    pub fn is_quiet(&self) -> bool {
        self.expected.is_empty()
    }

    pub fn is_copying(&self) -> bool {
        self.copying
    }

    pub fn is_inside_a_frame(&self) -> bool {
        matches!(self.passing, (1.., true))
    }

    /// Whether the client's next message must wait for replies. One that followed a failed replay
    /// would run outside its transaction.
    pub fn holds_back(&self) -> bool {
        let waits = self.awaited || self.catching_up > 0 || self.watch.is_some() || self.expected.len() > MAX_EXPECTED;
        waits && !self.copying
    }

    pub fn fall_behind(&mut self) {
        self.behind = self.connected;
    }

    /// Records that the connection already has this value, which used to be the catalog's default.
    pub fn assume_setting(&mut self, name: &str, value: &str) {
        self.settings.set(name, Some(value));
    }

    /// Records that `statement` has been sent to run.
    fn note_statement(&mut self, statement: &Statement) {
        if self.resets_differ && statement.triage.resets_settings {
            self.reset_state = ResetState::Pending;
        }
    }

    /// Notifications carry the backend's process id, which a pooler replaces at login.
    fn note_backend_pid(&mut self, pid: i32) {
        self.is_pooled |= pid != self.process;
        self.process = pid;
    }

    /// A copy with everything that routing reads, and with no reply outstanding.
    pub fn copy_for_routing(&self) -> Self {
        let Self { connected, status, wrote, unsure, pinned, opaque, has_temporary_view, .. } = *self;
        let server_id = self.server_id.clone();
        Self { connected, status, wrote, unsure, pinned, opaque, has_temporary_view, server_id, ..Self::default() }
    }
}

impl Session {
    /// If not, the caller closes any warehouse connection that it has.
    pub fn is_connected(&self) -> bool {
        self.remote.connected
    }

    /// Whether the warehouse has work of this session's to do.
    pub fn is_busy(&self) -> bool {
        !self.remote.is_quiet()
    }

    /// Whether a statement of the client's has been answered by the warehouse since the last call.
    pub fn take_answered(&mut self) -> bool {
        std::mem::take(&mut self.remote.has_answered)
    }

    /// Whether the catalog should be confirmed, so that later errors get their hints.
    pub fn take_skipped_hint(&mut self) -> bool {
        std::mem::take(&mut self.remote.has_skipped_hint)
    }

    /// Whether [`Session::on_connected`] should be given the new connection's [`BackendState`].
    pub fn needs_backend_state(&self) -> bool {
        self.is_on_postgres() && !self.router.config.observe
    }

    fn is_on_postgres(&self) -> bool {
        self.client.asker.store.catalog().is_some_and(|catalog| catalog.dialect() == Dialect::Postgres)
    }

    /// Without `backend`, the connection is assumed to have the session's start-up settings.
    pub fn on_connected(&mut self, process: i32, greeting: Vec<(String, String)>, backend: Option<&BackendState>) {
        self.follow_catalog();
        let reported = Reported::new(greeting);
        let at_login = self.process == 0;
        if at_login {
            self.reported = reported.clone();
            self.login.is_validated = false;
        }
        let settings = self.state.login.clone();
        self.remote = Remote { connected: true, process, drifted: true, settings, reported, ..Remote::default() };
        let catalog = self.client.asker.store.catalog();
        match backend.zip(catalog.as_deref()) {
            Some((backend, catalog)) => self.check_new_backend(backend, catalog),
            None => self.remote.unsure = !self.state.resets_to_login,
        }
        self.login.is_validated = catalog.is_some();
        if at_login {
            if let Some(catalog) = catalog.filter(|_| !self.remote.unsure) {
                self.reported.follow(&catalog, &self.state.current, &mut BytesMut::new());
            }
            self.reported.assume(&self.state.current);
            self.renew_origin();
        }
    }

    /// The connection is gone. The client need not know, if another can take its place.
    pub fn on_disconnected(&mut self) {
        if !self.is_replaceable() {
            self.end("08006", "pgscout lost its connection to the warehouse; connect again");
            self.abandon_replies();
        }
        self.disconnect();
    }

    /// The warehouse connection has gone unused for long enough, and is closed if it can be replaced.
    pub fn release(&mut self) {
        if self.is_replaceable() {
            self.disconnect();
        } else if self.remote.unsure && self.can_read_settings() && !self.remote.pinned && !self.router.config.observe {
            self.read_settings_to_release();
        }
    }

    /// Whether DISCARD ALL would make the warehouse connection as good as new.
    pub fn leaves_nothing_behind(&self) -> bool {
        let is_done = self.remote.connected && self.is_at_rest() && self.to_warehouse.is_empty();
        is_done && self.is_on_postgres() && !self.remote.marked && !self.router.config.observe
    }

    fn is_replaceable(&self) -> bool {
        let remote = &self.remote;
        self.is_at_rest() && !remote.pinned && !remote.unsure && remote.opaque.is_none() && !self.router.config.observe
    }

    fn disconnect(&mut self) {
        self.remote = Remote::default();
        self.to_warehouse.clear();
        for prepared in self.statements.values_mut() {
            prepared.place = Place::Held;
        }
    }

    pub(super) fn is_in_warehouse(&self, statement: &[u8]) -> bool {
        match self.statements.get(statement) {
            Some(prepared) => prepared.place != Place::Held && !self.router.config.observe,
            // SQL's PREPARE may have made it.
            None => self.remote.pinned,
        }
    }

    pub(super) fn wait_for_warehouse(&mut self) -> Progress {
        if self.remote.is_quiet() {
            return Progress::Waits(Some(super::Request::Yield));
        }
        // The warehouse is waiting for the client's data, so each would wait for the other.
        if self.remote.copying {
            self.end("08P01", "unexpected message during COPY from stdin; send CopyDone or CopyFail first");
            return Progress::Waits(None);
        }
        self.remote.awaited |= !self.remote.holds_back();
        self.flush_warehouse();
        Progress::Waits(None)
    }

    /// Postgres keeps its replies to the extended protocol until it is asked for them.
    pub(super) fn flush_warehouse(&mut self) {
        if std::mem::take(&mut self.remote.unflushed) {
            self.to_warehouse.put_slice(frontend::FLUSH);
        }
    }
}
