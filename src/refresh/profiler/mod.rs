//! When a profiling pass runs, and which tables it takes on.

mod pass;
mod requests;
mod summary;
mod table;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

pub use requests::serve_profile_requests;
pub use summary::Summary;

use super::role::{Job, Role};
use super::{Progress, off_thread, unwatched};
use crate::catalog::{Dialect, Relation, RelationKind};
use crate::config::Billing;
use crate::profile::Policy;
use crate::store::{Findings, Snapshot};
use crate::upstream::Error;
use pass::Pass;

/// The rest between two passes, in budgets.
const REST: u32 = 5;
/// How soon a background pass returns to a table whose values were dropped. Any write through the
/// proxy drops every table's, so a shorter interval would keep the warehouse scanning.
const DROPPED_VALUES_INTERVAL: Duration = Duration::from_hours(1);

pub struct Schedule {
    /// Shared by all roles, so that `profile.workers` bounds the load on the warehouse.
    profiling: Arc<tokio::sync::Mutex<()>>,
    /// When the last pass was launched, and then when it ended.
    last_pass: Mutex<Option<Instant>>,
    /// The generation of the catalog whose tables have all been offered a sample.
    sampled: Mutex<Option<u64>>,
}

impl Schedule {
    pub fn new(profiling: Arc<tokio::sync::Mutex<()>>) -> Self {
        Self { profiling, last_pass: Mutex::default(), sampled: Mutex::default() }
    }
}

type Subject<'a> = (&'a Relation, &'a Policy);

impl Role {
    pub fn profile_if_due(self: &Arc<Self>) {
        let mut last_pass = self.schedule.last_pass.lock();
        if last_pass.is_some_and(|last| last.elapsed() < self.config.profile.budget.saturating_mul(REST)) {
            return;
        }
        *last_pass = Some(Instant::now());
        drop(last_pass);
        let role = self.clone();
        self.flights.launch(Job::Profile, || async move {
            match role.profile(true, &unwatched()).await {
                Ok(summary) if summary.profiled + summary.failed + summary.left == 0 => return true,
                Ok(summary) => tracing::info!("{summary}"),
                Err(error) => tracing::warn!("cannot profile for {}: {error}", role.store.role()),
            }
            let store = role.store.clone();
            let saved = off_thread(move || store.save_profiles()).await;
            saved.map_err(|error| tracing::warn!("{}", Error::Cache(error))).is_ok()
        });
    }

    /// Opens no connection if nothing is due. A pass that `is_background` reads samples too; the
    /// other kind, a sync, restores all dropped values.
    pub async fn profile(&self, is_background: bool, progress: &Progress) -> Result<Summary, Error> {
        let _profiling = self.schedule.profiling.lock().await;
        let Some(snapshot) = self.store.snapshot() else { return Ok(Summary::default()) };
        let (catalog, started) = (&*snapshot.catalog, Instant::now());
        let subjects = subjects(&snapshot);
        let interval = if is_background { DROPPED_VALUES_INTERVAL } else { Duration::ZERO };
        let is_due = |(relation, _): &Subject| self.store.is_due(relation.oid, interval);
        let due: Vec<_> = subjects.iter().copied().filter(is_due).collect();
        let may_scan = self.store.billing() == Billing::Flat;

        let mut pass = Pass::new(self, catalog, may_scan, progress);
        if is_background && may_scan {
            let is_new = *self.schedule.sampled.lock() != Some(catalog.generation());
            if pass.sample(if is_new { &subjects } else { &due }).await {
                *self.schedule.sampled.lock() = Some(catalog.generation());
            }
        }
        let outcome = if catalog.dialect() == Dialect::Postgres {
            pass.study(&due).await
        } else {
            for (relation, policy) in &due {
                let findings =
                    Findings { estimated_rows: relation.estimated_rows, finished: true, ..Findings::default() };
                self.store.record(catalog, relation.oid, policy.shape, findings);
            }
            Ok((due.len(), 0))
        };
        *self.schedule.last_pass.lock() = Some(Instant::now());

        let (profiled, failed) = outcome?;
        Ok(Summary {
            role: self.store.role().to_owned(),
            relations: catalog.relations().len(),
            profiled,
            recent: subjects.len() - due.len(),
            failed,
            left: due.len() - profiled - failed,
            took: started.elapsed(),
        })
    }
}

/// The tables that hold rows the role may read, smallest first. Partitions go with their parent.
fn subjects(snapshot: &Snapshot) -> Vec<Subject<'_>> {
    let is_readable = |relation: &Relation| relation.attributes.iter().any(|attribute| attribute.readable);
    let tables = snapshot.catalog.relations().iter().filter(|relation| {
        let parent = relation.partition_of.and_then(|parent| snapshot.catalog.relation(parent));
        matches!(relation.kind, RelationKind::Table | RelationKind::Partitioned | RelationKind::MaterializedView)
            && is_readable(relation)
            && !parent.is_some_and(is_readable)
    });
    let mut subjects: Vec<_> =
        tables.filter_map(|relation| Some((relation, snapshot.policies.get(relation.oid)?))).collect();
    subjects.sort_by_key(|(relation, _)| (relation.estimated_rows, relation.pages));
    subjects
}
