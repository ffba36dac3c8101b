//! Keeps a session's settings as they were at login.
//!
//! A session stores only the settings in which it differs from the catalog's defaults. Those defaults change with
//! `ALTER ROLE ... SET`, but an open Postgres session does not, so each changed default becomes one of the session's
//! own settings. [`relay`](super::relay) does the same for a warehouse connection that starts with other values.

use std::sync::Arc;

use super::Session;
use super::reported::Reported;
use crate::catalog::{Catalog, Defaults};
use crate::types::Settings;

pub const UNRESTORABLE_DEFAULT: &str = "a role default that the session cannot restore has changed since login";

#[derive(Clone, Default)]
pub struct LoginState {
    /// The generation and defaults of the catalog that the session's settings are relative to.
    baseline: Option<(u64, Arc<Defaults>)>,
    /// Whether the baseline is known to have been true at login. If not, a newer one replaces it.
    pub is_validated: bool,
    /// The role's custom settings at login.
    pub custom_defaults: Settings,
    /// Why this session gets no local answer for the rest of its life.
    pub blocker: Option<&'static str>,
}

impl LoginState {
    pub fn new(catalog: Option<&Catalog>, is_validated: bool) -> Self {
        Self {
            baseline: catalog.map(|catalog| (catalog.generation(), catalog.defaults().clone())),
            is_validated,
            custom_defaults: catalog.map_or_default(|catalog| catalog.defaults().facts.custom_defaults.clone()),
            blocker: None,
        }
    }

    pub fn is_relative_to(&self, catalog: &Catalog) -> bool {
        self.baseline.as_ref().is_some_and(|(generation, _)| *generation == catalog.generation())
    }
}

impl Session {
    /// Makes the session's settings relative to the latest catalog. Runs before each chunk.
    pub(super) fn follow_catalog(&mut self) {
        let store = &self.client.asker.store;
        let Some(catalog) = store.catalog() else { return };
        if self.login.is_relative_to(&catalog) {
            self.login.is_validated = self.login.is_validated || store.is_within_max_age();
            return;
        }
        match self.login.baseline.replace((catalog.generation(), catalog.defaults().clone())) {
            Some((_, previous)) if self.login.is_validated => self.keep_defaults(&previous, catalog.defaults()),
            _ if self.is_connected() => self.remote.unsure = true,
            _ => {
                self.login = LoginState::new(Some(&catalog), true);
                self.reported.match_up(&Reported::at_login(&catalog, &self.state.current), &mut self.to_client);
            }
        }
    }

    fn keep_defaults(&mut self, previous: &Defaults, current: &Defaults) {
        // A catalog that was read without `pg_catalog` has no facts.
        let users = [previous, current].map(|defaults| &defaults.facts.current_user);
        if users[0] != users[1] && users.iter().all(|user| !user.is_empty()) {
            self.login.blocker = Some(UNRESTORABLE_DEFAULT);
        }
        for (name, setting) in previous.list_changed_settings(current) {
            // A standby's transactions are read-only whatever the setting says.
            let is_overridden =
                name == "default_transaction_read_only" && self.reported.get("in_hot_standby") == Some("on");
            if setting.context != "user" || is_overridden {
                self.login.blocker = Some(UNRESTORABLE_DEFAULT);
                continue;
            }
            if self.state.committed.get(name).is_none() {
                self.remote.assume_setting(name, &setting.value);
            }
            self.state.add_login_value(name, &setting.value);
            self.attempts.forget_query_answers();
        }
    }
}
