//! Compares the warehouse connection's settings with the session's.
//!
//! A new connection is not trusted to have them: the role's defaults may have changed since login, and a pooler can
//! drop start-up parameters or hand over a backend with another client's settings. So its [`BackendState`] is read,
//! and whatever differs is set ahead of the client's statement.

use itertools::Itertools;

use super::Watch;
use super::backend_state::{BackendSetting, BackendState, SettingSource};
use super::watch::Seen;
use crate::catalog::{Catalog, Dialect};
use crate::session::login::UNRESTORABLE_DEFAULT;
use crate::session::statement::Place;
use crate::session::{Session, startup};
use crate::sql::lexer::MAX_NAME_BYTES;
use crate::types::Settings;
use crate::wire::{backend, frames};

const NOT_UTF8: &str = "a setting is not UTF-8";

impl Session {
    /// Compares a new connection with the session's login. [`Session::restore_settings`] later corrects it.
    pub(super) fn check_new_backend(&mut self, backend: &BackendState, catalog: &Catalog) {
        let has_login_trigger = backend.facts.has_login_trigger;
        self.remote.server_id = Some(backend.facts.server_id.clone());
        self.remote.note_backend_pid(backend.pid);
        self.remote.opaque = backend.find_role_mismatch(catalog);
        // A pooler's greeting is not its backend's, and a backend does not report a value that it already has.
        for (name, value) in self.reported.iter() {
            if backend.get_setting(&name.to_ascii_lowercase()).is_some_and(|setting| setting.value == value) {
                self.remote.reported.set(name, value);
            }
        }
        self.remote.custom_defaults = backend.facts.custom_defaults.clone();
        if has_login_trigger {
            // DISCARD ALL would undo what the trigger did, so the connection is never reused.
            (self.remote.has_login_trigger, self.remote.marked, self.remote.unsure) = (true, true, true);
            self.state.resets_to_login = false;
        }
        self.add_dropped_startup_values(backend);
        self.add_changed_custom_defaults(backend, catalog);
        for setting in backend.list_overrides(Some(catalog)) {
            let is_from_trigger = has_login_trigger && setting.source == SettingSource::Session;
            if !is_from_trigger && self.state.login.get(&setting.name).is_none() {
                self.add_overridden_value(setting, catalog);
            }
        }

        let mut applied = Settings::default();
        for (name, _) in self.state.committed.iter() {
            applied.set(name, backend.get_setting(name).map(|setting| setting.value.as_str()));
        }
        self.remote.settings = applied;
        self.remote.resets_differ = self.state.login.iter().any(|(name, value)| {
            backend.get_setting(name).is_none_or(|found| found.source == SettingSource::Session || found.value != value)
        });
    }

    /// Adds the start-up values that the session could not validate, and that did not reach the backend.
    fn add_dropped_startup_values(&mut self, backend: &BackendState) {
        let url_options = self.router.config.warehouse.target.options.clone().map(|text| ("options".to_owned(), text));
        let parameters = url_options.into_iter().chain(self.client.startup.iter().cloned()).collect_vec();
        // The last value for a name wins.
        for (name, value) in startup::list_assignments(&parameters).into_iter().flatten().rev() {
            let was_dropped = match backend.get_setting(&name).map(|setting| setting.source) {
                Some(SettingSource::Startup) => false,
                Some(SettingSource::Session) => !backend.facts.has_login_trigger,
                Some(_) => true,
                None => is_custom(&name) && !backend.facts.has_login_trigger,
            };
            if was_dropped && self.state.login.get(&name).is_none() {
                self.state.add_login_value(&name, &value);
                // Only the warehouse knows how it prints the value.
                self.remote.unsure = true;
            }
        }
    }

    fn add_changed_custom_defaults(&mut self, backend: &BackendState, catalog: &Catalog) {
        let found = &backend.facts.custom_defaults;
        if !self.login.is_validated {
            self.login.custom_defaults = found.clone();
        }
        let expected = &self.login.custom_defaults;
        for (name, _) in expected.iter().chain(found.iter()) {
            // An extension's settings have dotted names too, but `pg_settings` lists them.
            if expected.get(name) != found.get(name) && catalog.setting(name).is_none() {
                self.state.add_login_value(name, expected.get(name).unwrap_or_default());
            }
        }
    }

    /// Adds the login value of a setting that the backend overrides, and the session does not.
    fn add_overridden_value(&mut self, setting: &BackendSetting, catalog: &Catalog) {
        let Some(default) = catalog.setting(&setting.name) else { return };
        let is_login_value = match setting.source {
            SettingSource::Startup => true,
            SettingSource::Session => false,
            // The snapshot cannot see a default for `application_name`, since its own connection sets one.
            SettingSource::Role | SettingSource::Server => {
                self.router.stores.doubt();
                !self.login.is_validated || setting.name == "application_name"
            }
        };
        if setting.value == default.value && (is_login_value || default.context != "user") {
            return;
        }
        if default.context != "user" && setting.source != SettingSource::Startup {
            self.login.blocker = Some(UNRESTORABLE_DEFAULT);
        } else if !is_login_value {
            self.state.add_login_value(&setting.name, &default.value);
        } else if setting.value.contains(char::REPLACEMENT_CHARACTER) {
            self.login.blocker = Some(NOT_UTF8);
        } else {
            self.state.add_login_value(&setting.name, &setting.value);
        }
    }

    /// Whether the connection's settings are the session's committed ones, and nothing else would be lost by reading them.
    pub(in crate::session) fn can_read_settings(&self) -> bool {
        self.is_at_rest() && !self.state.has_uncommitted_settings()
    }

    pub(in crate::session) fn read_settings(&mut self) {
        self.start_reading_settings(false);
    }

    pub(super) fn read_settings_to_release(&mut self) {
        self.start_reading_settings(true);
    }

    fn start_reading_settings(&mut self, then_release: bool) {
        if self.client.asker.store.catalog().is_some_and(|catalog| catalog.dialect() != Dialect::Postgres) {
            (self.remote.unsure, self.remote.opaque) = (false, Some("this warehouse's session cannot be read back"));
            return;
        }
        // The Query below ends the warehouse's batch, so the client's has not been forwarded.
        if !self.router.config.observe {
            let batch = self.batch;
            self.restore_settings();
            self.batch = batch;
        }
        self.ask_privately(BackendState::get_sql().as_bytes(), "reads the session's settings back");
        self.remote.watch = Some(Watch::reading_settings(then_release));
    }

    pub(super) fn adopt_settings(&mut self, seen: &Seen) {
        self.remote.unsure = false;
        if seen.spoilt {
            self.remote.opaque = Some("the session's settings could not be read back");
            return;
        }
        let mut backend = BackendState::default();
        frames(&seen.rows).filter_map(backend::read_data_row).for_each(|row| backend.add_row(&row));
        self.follow_catalog();
        let catalog = self.client.asker.store.catalog();

        let mut settings = Settings::default();
        let mut opaque = catalog.as_deref().and_then(|catalog| backend.find_role_mismatch(catalog));
        for BackendSetting { name, value, source } in backend.list_overrides(catalog.as_deref()) {
            let is_settable = matches!(source, SettingSource::Session | SettingSource::Startup)
                || catalog.iter().filter_map(|catalog| catalog.setting(name)).any(|default| default.context == "user");
            if value.contains(char::REPLACEMENT_CHARACTER) {
                opaque = opaque.or(Some(NOT_UTF8));
            } else if is_settable {
                settings.set(name, Some(value));
            } else {
                self.login.blocker = Some(UNRESTORABLE_DEFAULT);
            }
        }
        // A statement that can change a custom setting pins the connection.
        if !self.remote.pinned {
            let custom = self.state.login.iter().filter(|(name, _)| is_custom(name));
            custom.for_each(|(name, value)| settings.set_if_absent(name, value));
        }
        if backend.has_temporary_schema {
            opaque = opaque.or(Some("the session has temporary objects"));
        }
        if settings.get("default_transaction_read_only").is_some_and(|chosen| chosen != backend.read_only) {
            opaque = opaque.or(Some("a standby overrides the session's read mode"));
        }
        (self.remote.unsure, self.remote.opaque) = (false, opaque);
        self.remote.note_backend_pid(backend.pid);
        self.remote.has_temporary_view = backend.has_temporary_view;
        self.remote.settings = settings.clone();
        self.state.adopt(settings);
        self.reported.assume(&self.state.current);

        // A function may have deallocated statements. A pooler renames them, or has them on another backend.
        if !self.remote.is_pooled && !self.router.config.observe {
            self.statements.retain_named(|name, prepared| {
                let stored_name = &name[..name.len().min(MAX_NAME_BYTES)];
                prepared.place == Place::Held || backend.prepared_names.contains(stored_name)
            });
        }
        self.remote.server_id = Some(backend.facts.server_id);
    }
}

pub(super) fn is_custom(name: &str) -> bool {
    name.contains('.')
}
