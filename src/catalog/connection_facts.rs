//! What a Postgres connection reports about itself beyond `pg_settings`.
//!
//! The snapshot and each client's connection read the same facts, so that they can be compared.

use crate::types::Settings;

/// Selects a name, a value and a source, which is `custom` or `fact`. Values that look like secrets are left out.
pub const CONNECTION_FACTS_SQL: &str = include_str!("connection_facts.sql");

#[derive(Clone, Debug, Default)]
pub struct ConnectionFacts {
    /// The role's and database's defaults for custom settings such as `app.tenant`, which `pg_settings` omits.
    pub custom_defaults: Settings,
    pub current_user: String,
    pub session_user: String,
    /// Identifies one run of one server.
    pub server_id: String,
    /// An enabled `login` event trigger can give each new connection any state.
    pub has_login_trigger: bool,
}

impl ConnectionFacts {
    /// False if these facts name no server, as those of an unknown engine do not.
    pub fn is_other_server(&self, server_id: &str) -> bool {
        !self.server_id.is_empty() && self.server_id != server_id
    }

    /// Returns false if the row is not one of [`CONNECTION_FACTS_SQL`].
    pub fn add_row(&mut self, name: &str, value: &str, source: &str) -> bool {
        match (source, name) {
            ("custom", _) => self.custom_defaults.set(name, Some(value)),
            ("fact", "current user") => self.current_user = value.to_owned(),
            ("fact", "session user") => self.session_user = value.to_owned(),
            ("fact", "server") => self.server_id = value.to_owned(),
            ("fact", "login trigger") => self.has_login_trigger = value == "true",
            _ => return false,
        }
        true
    }
}

/// Whether a value of `pg_settings.source` stands for `ALTER ROLE` or `ALTER DATABASE`, which apply only at login.
pub fn is_role_source(source: &str) -> bool {
    matches!(source, "global" | "database" | "user" | "database user")
}
