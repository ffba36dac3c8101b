//! The state of a warehouse connection's backend, as the backend reports it.

use std::sync::LazyLock;

use foldhash::HashSet;

use crate::catalog::{CONNECTION_FACTS_SQL, Catalog, ConnectionFacts, is_role_source};

/// Is read when a connection is attached to a session, and after a statement that may have changed it.
#[derive(Default)]
pub struct BackendState {
    pub facts: ConnectionFacts,
    settings: Vec<BackendSetting>,
    pub(super) prepared_names: HashSet<Vec<u8>>,
    pub(super) pid: i32,
    pub(super) has_temporary_schema: bool,
    /// A temporary view or row security policy can call functions that the catalog does not show.
    pub(super) has_temporary_view: bool,
    /// The value of `transaction_read_only`.
    pub(super) read_only: String,
}

pub(super) struct BackendSetting {
    /// In lower case.
    pub name: String,
    pub value: String,
    pub source: SettingSource,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SettingSource {
    /// The server's configuration, which open sessions follow when it is reloaded.
    Server,
    /// `ALTER ROLE` or `ALTER DATABASE`.
    Role,
    Startup,
    /// A SET by the client, a pooler, a pooler's other client or a login trigger.
    Session,
}

impl BackendState {
    /// The query whose rows [`BackendState::add_row`] takes.
    pub fn get_sql() -> &'static str {
        static SQL: LazyLock<String> =
            LazyLock::new(|| format!("{}UNION ALL {}", include_str!("read_settings.sql"), CONNECTION_FACTS_SQL.trim()));
        &SQL
    }

    pub fn add_row(&mut self, cells: &[Option<&[u8]>]) {
        let &[Some(raw_name), Some(value), Some(source)] = cells else { return };
        let [name, value, source] = [raw_name, value, source].map(String::from_utf8_lossy);
        if self.facts.add_row(&name, &value, &source) {
            return;
        }
        match (&*source, &*name) {
            ("prepared", _) => drop(self.prepared_names.insert(raw_name.to_vec())),
            ("state", "backend pid") => self.pid = value.parse().unwrap_or_default(),
            ("state", "temporary schema") => self.has_temporary_schema = value != "0",
            ("state", "temporary view") => self.has_temporary_view = value == "true",
            ("state", "read only") => self.read_only = value.into_owned(),
            (source, _) => {
                let source = match source {
                    "session" => SettingSource::Session,
                    "client" => SettingSource::Startup,
                    _ if is_role_source(source) => SettingSource::Role,
                    _ => SettingSource::Server,
                };
                self.settings.push(BackendSetting { name: name.into_owned(), value: value.into_owned(), source });
            }
        }
    }

    pub(super) fn get_setting(&self, name: &str) -> Option<&BackendSetting> {
        self.settings.iter().find(|setting| setting.name == name)
    }

    /// The settings that were set for this connection, or whose role default is not the one in `catalog`.
    pub(super) fn list_overrides<'a>(
        &'a self,
        catalog: Option<&'a Catalog>,
    ) -> impl Iterator<Item = &'a BackendSetting> {
        self.settings.iter().filter(move |setting| {
            let default = catalog.and_then(|catalog| catalog.setting(&setting.name));
            let differs = default.is_some_and(|default| default.value != setting.value);
            match setting.source {
                SettingSource::Session | SettingSource::Startup => true,
                SettingSource::Role => differs,
                SettingSource::Server => differs && default.is_some_and(|default| default.is_role_default),
            }
        })
    }

    /// Why `catalog` does not describe what this backend's current role sees, if that is so.
    pub(super) fn find_role_mismatch(&self, catalog: &Catalog) -> Option<&'static str> {
        let expected = &catalog.defaults().facts;
        if self.facts.session_user != expected.session_user {
            Some("the session has changed its user")
        } else if self.facts.current_user != expected.current_user {
            Some("the session has changed its role")
        } else {
            None
        }
    }
}
