//! One line of the log, read back.

use serde::{Deserialize, Serialize};

use super::Route;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// When the statement began.
    pub time: jiff::Timestamp,
    #[serde(default)]
    pub event: Event,
    pub agent: String,
    pub connection: u64,
    pub client_address: Option<String>,
    pub application: String,
    /// Absent for a login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// The length of the whole statement, if `sql` is only its beginning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql_cut_from: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<Route>,
    pub reason: String,
    #[serde(default)]
    pub rows: u64,
    #[serde(default)]
    pub bytes: u64,
    #[serde(default)]
    pub duration_us: u64,
    pub sqlstate: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub age_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    #[default]
    Statement,
    Login,
    LoginRefused,
}

/// What `--observe` found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub route: Route,
    pub mismatch: Option<String>,
}

impl Record {
    pub fn mismatch(&self) -> Option<&str> {
        self.observed.as_ref()?.mismatch.as_deref()
    }

    /// The route it took, or under `--observe` the one it could rightly have taken.
    pub fn intended_route(&self) -> Option<Route> {
        match self.observed {
            Some(Comparison { route, mismatch: None }) => Some(route),
            _ => self.route,
        }
    }
}
