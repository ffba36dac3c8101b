//! A role's profiles, and which of their lists are still complete.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::ledger::Ledger;
use super::{Mark, Store, needs};
use crate::catalog::{Catalog, Dialect, Relation};
use crate::config::Billing;
use crate::profile::{Distinct, Part, Profiles};
use crate::types::{Eval, Need, Oid, Table, decline};

const MAX_PROFILE_REQUESTS: usize = 256;

/// What was learnt of one table. Whatever is absent keeps its earlier value.
#[derive(Default)]
pub struct Findings {
    pub estimated_rows: Option<u64>,
    /// `Some(None)` if the table has no dated row.
    pub newest: Option<Option<(jiff::civil::Date, Mark)>>,
    /// Only the columns whose probes all finished.
    pub columns: BTreeMap<String, ColumnFinding>,
    /// Columns that the rest of this round need not come back to.
    pub settled: BTreeSet<String>,
    /// The table is not due again until `profile.reprofile_after` has passed.
    pub finished: bool,
}

#[derive(Default)]
pub struct ColumnFinding {
    pub null_fraction: Option<f32>,
    pub probed: Option<Probed>,
}

pub enum Probed {
    /// More values than a list holds: at least this many.
    Many(usize),
    /// Few values, but not of a kind to store.
    Withheld,
    Listed(Distinct, Mark),
}

impl Store {
    /// A new `Arc` whenever a profile changes. After a possible write, they hold no row values.
    pub fn profiles(&self) -> Arc<Profiles> {
        let ledger = &self.state.read().profiles;
        if self.has_unchecked_writes(ledger) { ledger.strip_values().profiles } else { ledger.profiles.clone() }
    }

    pub(super) fn has_unchecked_writes(&self, ledger: &Ledger) -> bool {
        ledger.checked_writes != Some(self.shared.writes())
    }

    /// A column's complete list as a one-column table, NULL included, with sorted cells.
    pub fn list(&self, catalog: &Catalog, relation: &Relation, column: i16) -> Eval<Arc<Table>> {
        let state = self.state.read();
        let policy = state.holding(catalog)?.policies.get(relation.oid);
        let Some(attribute) = policy.and_then(|policy| policy.listable(relation, column)) else {
            return decline("no list is kept of such a column");
        };

        let (ledger, name) = (&state.profiles, &attribute.field.name);
        let known = ledger.profiles.get(&relation.oid).and_then(|profile| profile.columns.get(name));
        let part = Part::List(name.clone());
        let is_complete = ledger.profiles.get(&relation.oid).is_some_and(|profile| profile.is_current(&part));
        let was_dropped = ledger.entries.get(&relation.oid).is_some_and(|entry| entry.dropped.contains(&part));
        if let Some(table) = known.filter(|_| is_complete).and_then(|known| known.distinct.as_ref()?.table(attribute)) {
            return Ok(Arc::new(table));
        }
        let too_large = ledger.rows(relation).is_some_and(|rows| rows > self.shared.config.profile.max_rows_to_sample);
        match known.map(|known| &known.distinct) {
            Some(Some(Distinct::AtLeast(_))) => decline("the column has too many values for a list"),
            Some(None) if !was_dropped => decline("the column has no list"),
            _ if self.billing_in(&state) == Billing::Metered => decline("a metered warehouse is not probed"),
            _ if catalog.dialect() != Dialect::Postgres => decline("only Postgres is probed"),
            _ if too_large => decline("the table is too large to probe"),
            None if self.may_be_small(&state, relation) => decline("the column has no list yet"),
            _ => Err(needs("the list has to be read", Need::List { relation: relation.oid, column })),
        }
    }

    /// Adds to a table's profile, unless the table has been altered since `shape`.
    pub fn record(&self, catalog: &Catalog, relation: Oid, shape: u64, findings: Findings) {
        let mut state = self.state.write();
        let policy = state.snapshot.as_ref().and_then(|snapshot| snapshot.policies.get(relation));
        if policy.is_some_and(|policy| policy.shape == shape) {
            let mut ledger = std::mem::take(&mut state.profiles);
            ledger.record(relation, shape, findings, |mark| self.admits(&state, catalog, mark));
            state.profiles = ledger;
            state.data_version += 1;
        }
    }

    /// Whether the table should be profiled again. One with dropped values is due after `dropped_interval` at most.
    pub fn is_due(&self, relation: Oid, dropped_interval: Duration) -> bool {
        let state = self.state.read();
        let Some(entry) = state.profiles.entries.get(&relation) else { return true };
        let age = entry.finished_at.and_then(|time| Duration::try_from(Timestamp::now().duration_since(time)).ok());
        age.is_none_or(|age| {
            age >= self.shared.config.profile.reprofile_after || (!entry.dropped.is_empty() && age >= dropped_interval)
        })
    }

    pub fn has_dropped_values(&self, relation: Oid) -> bool {
        self.state.read().profiles.entries.get(&relation).is_some_and(|entry| !entry.dropped.is_empty())
    }

    /// Has the table profiled in the background if values of its profile were dropped. Never blocks.
    pub fn request_profile(&self, relation: Oid) {
        if self.has_dropped_values(relation)
            && let Some(sender) = &*self.profile_requests.lock()
        {
            sender.try_send(relation).ok();
        }
    }

    /// Receives the tables of [`Store::request_profile`], and closes the previous receiver's channel.
    pub fn subscribe_to_profile_requests(&self) -> mpsc::Receiver<Oid> {
        let (sender, receiver) = mpsc::channel(MAX_PROFILE_REQUESTS);
        *self.profile_requests.lock() = Some(sender);
        receiver
    }

    /// The columns that an unfinished round of profiling has dealt with.
    pub fn settled_columns(&self, relation: Oid) -> BTreeSet<String> {
        self.state.read().profiles.entries.get(&relation).map_or_default(|entry| entry.settled.clone())
    }
}
