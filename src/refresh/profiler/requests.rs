//! Profiles a table again when a client describes it after its values were dropped.

use std::sync::Weak;

use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep};

use super::pass::Pass;
use super::subjects;
use crate::config::Billing;
use crate::refresh::role::{Job, Role};
use crate::refresh::unwatched;
use crate::types::Oid;

/// The pause after a batch, as a multiple of its duration. A client that alternates writes and
/// descriptions therefore keeps the profiler busy for a tenth of the time at most.
const PAUSE_FACTOR: u32 = 9;

pub async fn serve_profile_requests(role: Weak<Role>, mut requests: Receiver<Oid>) {
    let mut tables = Vec::new();
    while requests.recv_many(&mut tables, requests.max_capacity()).await > 0 {
        let Some(role) = role.upgrade() else { return };
        let profiling = role.schedule.profiling.clone().lock_owned().await;
        let start_time = Instant::now();
        let job = {
            let role = role.clone();
            let tables = std::mem::take(&mut tables);
            async move { role.profile_tables(&tables).await }
        };
        role.flights.launch(Job::RequestedProfiles, || job).landed().await;
        drop((profiling, role));
        sleep(start_time.elapsed() * PAUSE_FACTOR).await;
    }
}

impl Role {
    async fn profile_tables(&self, tables: &[Oid]) -> bool {
        let Some(snapshot) = self.store.snapshot() else { return true };
        if self.store.billing() == Billing::Metered || self.store.is_outdated() {
            return true;
        }
        let mut due = subjects(&snapshot);
        due.retain(|(relation, _)| tables.contains(&relation.oid) && self.store.has_dropped_values(relation.oid));
        let outcome = Pass::new(self, &snapshot.catalog, true, &unwatched()).study(&due).await;
        self.store.request_save();
        outcome.inspect_err(|error| tracing::warn!("cannot profile for {}: {error}", self.store.role())).is_ok()
    }
}
