//! Gives the warehouse connection the session's settings, ahead of the client's statement.

use itertools::Itertools;

use super::settings::is_custom;
use crate::session::Session;
use crate::types::Settings;
use crate::wire::backend::Status;
use crate::wire::frontend::text_arguments;

const SET_CONFIG: &str = include_str!("set_config.sql");
/// Gives each setting that has its reset value the value in `$1`. `$2` has the custom settings' reset values.
const RESTORE_RESET: &str = include_str!("restore_reset.sql");
/// Replaces the backend's settings with those in `$1`, unless its [`OWNER_SETTING`] starts with `$2` or was reset.
/// The five settings that poolers carry between backends themselves are left alone.
const CLAIM_BACKEND: &str = include_str!("claim_backend.sql");
/// On a pooler's backend, the id of the session that used it last, and then the custom settings which that one set.
const OWNER_SETTING: &str = "pgscout.owner";

/// A statement's text, and the arguments of its Bind.
type OwnStatement = (&'static str, Vec<u8>);

/// Whether a RESET has left the connection with other values than the session had at login.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ResetState {
    #[default]
    Clean,
    Pending,
    /// A rollback can undo the restored values, so they are restored again between transactions.
    RestoredInTransaction,
}

impl Session {
    /// Between transactions the settings go in a transaction of their own, so they outlast a failure of the client's.
    pub(super) fn restore_settings(&mut self) {
        let remote = &self.remote;
        // A transaction pooler may give each transaction another backend.
        let is_backend_unknown = remote.is_pooled && !remote.has_login_trigger && self.is_at_rest();
        let has_reset_values = remote.reset_state != ResetState::Clean && self.is_at_rest();
        if self.state.committed == remote.settings && !is_backend_unknown && !has_reset_values {
            return;
        }
        let expected = self.state.committed.clone();
        let mut applied = std::mem::replace(&mut self.remote.settings, expected.clone());
        let mut statements = vec![("BEGIN", Vec::new())];
        if is_backend_unknown {
            statements.extend(self.list_claim_statements(&expected, &mut applied));
        }
        if std::mem::take(&mut self.remote.reset_state) != ResetState::Clean {
            statements.push(self.get_reset_statement());
        }
        for name in expected.iter().chain(applied.iter()).map(|(name, _)| name).unique() {
            if expected.get(name) != applied.get(name) {
                statements.push((SET_CONFIG, text_arguments(&[Some(name), expected.get(name)])));
            }
        }
        statements.push(("COMMIT", Vec::new()));
        for (sql, arguments) in &statements {
            self.send_replayed(sql.trim_end(), &[], arguments);
        }
        let text = statements.iter().map(|(sql, _)| sql.trim_end()).join("; ");
        self.after_own_statement(text.as_bytes(), "restores the session's settings");
    }

    /// The statements that remove other clients' settings from a pooler's backend. Updates `applied` to match.
    fn list_claim_statements(&self, expected: &Settings, applied: &mut Settings) -> Vec<OwnStatement> {
        let session_id = format!("{}-{}", self.process, self.client.connection);
        let mut statements = Vec::new();
        // With state that only the backend knows, a backend that is still this session's must stay as it is.
        if self.remote.unsure || self.remote.pinned {
            statements.push((CLAIM_BACKEND, text_arguments(&[Some(&format_as_json(applied)), Some(&session_id)])));
            // PgBouncer leaves the previous client's application name to a client that has none.
            if self.remote.reported.application().is_empty() {
                statements.push((SET_CONFIG, text_arguments(&[Some("application_name"), Some("")])));
            }
        } else {
            statements.push(("RESET ALL", Vec::new()));
            *applied = Settings::default();
        }
        let custom_names = expected.iter().map(|(name, _)| name).filter(|name| is_custom(name));
        let owner = [session_id.as_str()].into_iter().chain(custom_names).join(" ");
        statements.push((SET_CONFIG, text_arguments(&[Some(OWNER_SETTING), Some(&owner)])));
        statements
    }

    /// Inside a transaction, gives each setting that was reset its value at login. This takes the transaction's snapshot.
    pub(super) fn restore_reset_values(&mut self) {
        if self.remote.reset_state == ResetState::Pending && self.remote.status != Status::Failed {
            self.remote.reset_state = ResetState::RestoredInTransaction;
            let (sql, arguments) = self.get_reset_statement();
            self.replay(sql.trim_end(), &[], &arguments);
        }
    }

    fn get_reset_statement(&self) -> OwnStatement {
        let [login_values, custom_defaults] = [&self.state.login, &self.remote.custom_defaults].map(format_as_json);
        (RESTORE_RESET, text_arguments(&[Some(&login_values), Some(&custom_defaults)]))
    }
}

fn format_as_json(settings: &Settings) -> String {
    settings.iter().collect::<serde_json::Value>().to_string()
}
