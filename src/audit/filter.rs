//! Chooses records.

use jiff::Timestamp;

use super::{Record, Route, shape};

/// A record must meet every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Upkeep is logged under a warehouse role, so it is no agent's unless `routes` asks for it.
    pub agent: Option<String>,
    pub connection: Option<u64>,
    /// Any of these. Under `--observe`, the route that would have been taken counts too.
    pub routes: Vec<Route>,
    /// `name` or `schema.name`.
    pub table: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub errors: bool,
    pub mismatches: bool,
    /// Found in the SQL, reason, agent, application or SQLSTATE.
    pub search: Option<regex::Regex>,
}

impl Filter {
    /// For [`Filter::search`]: these very characters, in any case.
    pub fn phrase(text: &str) -> Result<regex::Regex, regex::Error> {
        regex::RegexBuilder::new(&regex::escape(text)).case_insensitive(true).build()
    }

    pub fn accepts(&self, record: &Record) -> bool {
        let sql = record.sql.as_deref().unwrap_or_default();
        let took = |route: &Route| record.route == Some(*route) || record.intended_route() == Some(*route);
        let texts = [sql, &record.reason, &record.agent, &record.application, record.sqlstate.as_deref().unwrap_or("")];
        let is_agents = record.route != Some(Route::Upkeep) || self.routes.contains(&Route::Upkeep);
        self.agent.as_ref().is_none_or(|agent| *agent == record.agent && is_agents)
            && self.connection.is_none_or(|connection| connection == record.connection)
            && (self.routes.is_empty() || self.routes.iter().any(took))
            && self.since.is_none_or(|since| record.time >= since)
            && self.until.is_none_or(|until| record.time < until)
            && (!self.errors || record.sqlstate.is_some())
            && (!self.mismatches || record.mismatch().is_some())
            && self.search.as_ref().is_none_or(|search| texts.iter().any(|text| search.is_match(text)))
            && self.table.as_ref().is_none_or(|wanted| shape::tables(sql).iter().any(|name| may_be_same(name, wanted)))
    }
}

/// The log does not hold the search path, so a name without a schema can be in any.
fn may_be_same(a: &str, b: &str) -> bool {
    a.rsplit('.').zip(b.rsplit('.')).all(|(a, b)| a.eq_ignore_ascii_case(b))
}
