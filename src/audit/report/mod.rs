//! Sums up a stream of records in bounded memory.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use super::{Event, Record, Route, VERSION, shape};

mod activity;
mod charts;
mod html;
mod savings;
mod sections;
mod text;
mod top;

pub use activity::{Activity, Bucket};
pub use html::STYLE;
pub use savings::{Model, Savings, Usage};
pub use sections::{Column, Figure, Section, elapsed};
pub use text::one_line;
pub use top::Group;
use top::{Rank, Top};

/// A peek that failed in any other way never got as far as its limit.
const OVERFLOW: &str = "54000";

type Routes = BTreeMap<Route, u64>;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub version: u32,
    #[serde(flatten)]
    pub totals: Totals,
    pub savings: Savings,
    pub tables: Vec<Group>,
    pub slowest_forwarded: Vec<Group>,
    pub most_repeated_forwarded: Vec<Group>,
    /// By reason.
    pub forwarded_catalog_queries: Vec<Group>,
    /// By table.
    pub limited_peeks: Vec<Group>,
    /// By SQLSTATE.
    pub errors: Vec<Group>,
    /// By what differed and the statement's shape. The limit on the other lists does not apply.
    pub mismatches: Vec<Group>,
    /// False if there were too many groups to hold, so that the lists' counts are lower bounds.
    pub lists_are_exact: bool,
    pub damaged_lines: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Totals {
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// The agents', so without upkeep.
    pub statements: u64,
    pub failed_statements: u64,
    pub logins: u64,
    pub refused_logins: u64,
    pub routes: Routes,
    pub agents: BTreeMap<String, AgentTotals>,
    /// Under `--observe`.
    pub observed: Option<ObservedTotals>,
    /// By the route taken, or under `--observe` the one that would have been.
    pub activity: Activity,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct AgentTotals {
    pub logins: u64,
    pub routes: Routes,
    pub errors: u64,
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ObservedTotals {
    /// The routes that would have been taken.
    pub routes: Routes,
    pub mismatches: u64,
}

pub struct Builder {
    totals: Totals,
    replay: savings::Replay,
    tables: Top,
    slowest: Top,
    repeated: Top,
    catalog: Top,
    peeks: Top,
    errors: Top,
    mismatches: Top,
}

impl Builder {
    pub fn new(model: Model) -> Self {
        Self {
            totals: Totals { routes: Route::ALL.into_iter().map(|route| (route, 0)).collect(), ..Totals::default() },
            replay: savings::Replay::new(model),
            tables: Top::default(),
            slowest: Top::ranked_by(Rank::Slowest),
            repeated: Top::default(),
            catalog: Top::default(),
            peeks: Top::default(),
            errors: Top::default(),
            mismatches: Top::default(),
        }
    }

    pub fn add(&mut self, record: &Record) {
        self.totals.add(record);
        self.replay.add(record);
        let Some((sql, route)) = record.sql.as_deref().zip(record.intended_route()) else { return };
        if let Some(sqlstate) = record.sqlstate.as_ref().filter(|_| route != Route::Upkeep) {
            self.errors.add(sqlstate, sqlstate, record);
        }
        if let Some(mismatch) = record.mismatch() {
            self.mismatches.add(&format!("{mismatch}\n{}", shape::shape(sql)), mismatch, record);
        }
        if !matches!(route, Route::Sample | Route::Limited | Route::Forwarded) {
            return;
        }
        let tables = shape::tables(sql);
        for table in tables.iter().filter(|table| !shape::is_system(table)) {
            self.tables.add(table, table, record);
            if route == Route::Limited && record.sqlstate.as_deref().is_none_or(|sqlstate| sqlstate == OVERFLOW) {
                self.peeks.add(table, table, record);
            }
        }
        if route == Route::Forwarded {
            let shape = shape::shape(sql);
            self.slowest.add(&shape, "", record);
            self.repeated.add(&shape, "", record);
            if !tables.is_empty() && tables.iter().all(|table| shape::is_system(table)) {
                self.catalog.add(&record.reason, &record.reason, record);
            }
        }
    }

    /// The report so far, with at most `limit` entries in each list.
    pub fn report(&self, limit: usize, damaged_lines: u64) -> Report {
        let lists = [&self.tables, &self.repeated, &self.catalog, &self.peeks, &self.errors, &self.mismatches];
        Report {
            version: VERSION,
            totals: self.totals.clone(),
            savings: self.replay.savings(&self.totals.activity),
            tables: self.tables.heaviest(limit),
            slowest_forwarded: self.slowest.heaviest(limit),
            most_repeated_forwarded: self.repeated.heaviest(limit),
            forwarded_catalog_queries: self.catalog.heaviest(limit),
            limited_peeks: self.peeks.heaviest(limit),
            errors: self.errors.heaviest(limit),
            mismatches: self.mismatches.heaviest(usize::MAX),
            lists_are_exact: lists.iter().all(|list| list.is_exact()),
            damaged_lines,
        }
    }
}

impl Totals {
    fn add(&mut self, record: &Record) {
        self.from = Some(self.from.map_or(record.time, |from| from.min(record.time)));
        self.to = self.to.max(Some(record.time));
        match (record.event, record.route) {
            (Event::LoginRefused, _) => self.refused_logins += 1,
            (Event::Login, _) => {
                self.logins += 1;
                self.agent(&record.agent).logins += 1;
            }
            (Event::Statement, Some(route)) => self.add_statement(record, route),
            (Event::Statement, None) => {}
        }
    }

    fn add_statement(&mut self, record: &Record, route: Route) {
        *self.routes.entry(route).or_default() += 1;
        self.activity.add(record.time, record.intended_route().unwrap_or(route), savings::reaches_warehouse(record));
        if route == Route::Upkeep {
            return;
        }
        let failed = u64::from(record.sqlstate.is_some());
        self.statements += 1;
        self.failed_statements += failed;
        let agent = self.agent(&record.agent);
        *agent.routes.entry(route).or_default() += 1;
        agent.errors += failed;
        agent.rows = agent.rows.saturating_add(record.rows);
        agent.bytes = agent.bytes.saturating_add(record.bytes);
        if let Some(comparison) = &record.observed {
            let observed = self.observed.get_or_insert_default();
            *observed.routes.entry(comparison.route).or_default() += 1;
            observed.mismatches += u64::from(comparison.mismatch.is_some());
        }
    }

    fn agent(&mut self, name: &str) -> &mut AgentTotals {
        self.agents.entry(name.to_owned()).or_default()
    }
}
