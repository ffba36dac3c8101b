//! Confirms a role's catalog, completes it, and replaces it once it has changed.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::flights::Flight;
use super::pool::Lease;
use super::role::{Job, Role};
use super::{Progress, labelled, mark, off_thread, snapshot, unwatched};
use crate::catalog::{Catalog, Dialect};
use crate::config::Billing;
use crate::store::{Mark, Snapshot, Store, Ticket};
use crate::types::Settings;
use crate::upstream::{Error, Query};

/// A client may join a job that began before its own write. The next one cannot have.
const ROUNDS: usize = 2;
const LONGEST_REST: Duration = Duration::from_secs(10);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Exceeds the `statement_timeout` of a snapshot's transaction, so the server's own error arrives first.
pub const MAX_SNAPSHOT_READ_TIMEOUT: Duration = Duration::from_secs(150);
/// How long after a network timeout clients do not wait for upkeep. A statement that retries its need
/// therefore waits for one timeout, and not for one per retry.
const FAIL_FAST_PERIOD: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Upkeeping {
    pace: Mutex<Pace>,
    /// When a confirmation or a refresh last failed with a network timeout.
    last_timeout: Mutex<Option<Instant>>,
    /// How long the last snapshot ran on its connection, whether or not it succeeded.
    last_snapshot_duration: Mutex<Duration>,
    /// Ends a refresh's rest, for a client that has to wait for it.
    hurry: Notify,
    /// Each amendment builds on the last.
    amending: tokio::sync::Mutex<()>,
    /// Held from reading the snapshot to replacing its file, so the newest is written last.
    saving: Arc<Mutex<()>>,
}

impl Upkeeping {
    fn record_failure(&self, error: &Error) {
        if error.is_network_timeout() {
            *self.last_timeout.lock() = Some(Instant::now());
        }
    }

    fn is_failing_fast(&self) -> bool {
        self.last_timeout.lock().is_some_and(|time| time.elapsed() < FAIL_FAST_PERIOD)
    }
}

#[derive(Default)]
struct Pace {
    next_refresh: Option<Instant>,
    /// Zero unless the last refresh failed.
    backoff: Duration,
}

impl Pace {
    fn wait(&self) -> Duration {
        self.next_refresh.map_or(Duration::ZERO, |next| next.saturating_duration_since(Instant::now()))
    }
}

/// Clients are forwarded without asking for anything while this lives.
struct Refreshing(Arc<Store>);

impl Drop for Refreshing {
    fn drop(&mut self) {
        self.0.set_refreshing(false);
    }
}

impl Role {
    /// Never waits for a refresh: if one turns out to be needed, it is only started.
    pub async fn await_confirmation(self: &Arc<Self>) {
        for _ in 0..ROUNDS {
            if self.store.is_outdated() {
                return self.refresh_soon();
            }
            if self.store.is_confirmed()
                || self.upkeeping.is_failing_fast()
                || !self.launch_confirmation().landed().await
            {
                return;
            }
        }
    }

    pub async fn await_refresh(self: &Arc<Self>) {
        for _ in 0..ROUNDS {
            self.await_confirmation().await;
            if !self.store.is_outdated() || self.upkeeping.is_failing_fast() {
                return;
            }
            let flight = self.launch_refresh();
            self.upkeeping.hurry.notify_one();
            if !flight.landed().await {
                return;
            }
        }
    }

    /// Brings the catalog up to date before any client is served.
    pub async fn catch_up(&self, progress: &Progress) -> Result<(), Error> {
        self.confirm().await?;
        if self.store.is_outdated() {
            self.take_snapshot(progress, self.get_snapshot_read_timeout()).await?;
            self.save_or_warn().await;
        }
        Ok(())
    }

    pub fn has_hash(&self) -> bool {
        self.store.snapshot().is_some_and(|snapshot| !snapshot.hash.is_empty())
    }

    pub fn launch_confirmation(self: &Arc<Self>) -> Flight {
        let role = self.clone();
        self.flights.launch(Job::Confirm, || async move {
            let outcome = role.confirm().await.inspect_err(|error| role.upkeeping.record_failure(error));
            role.refresh_soon();
            outcome
                .inspect_err(|error| tracing::warn!("cannot confirm the catalog of {}: {error}", role.store.role()))
                .is_ok()
        })
    }

    async fn confirm(&self) -> Result<(), Error> {
        let Some(snapshot) = self.store.snapshot() else { return Ok(()) };
        if snapshot.hash.is_empty() {
            self.store.outdate(&snapshot.catalog);
            return Ok(());
        }
        // A confirmation expires `max_age` after its connection's login, so this leaves it at least half of that.
        let max_login_age = self.config.max_age(self.store.billing()) / 2;
        if let Some(mut lease) = self.pool.take_idle(max_login_age) {
            // An idle connection can have been dropped without notice, and a new one can reach another host.
            lease.upkeep.set_read_timeout(self.pool.read_timeout / 4);
            match self.confirm_on(lease, &snapshot).await {
                Err(error) if error.is_disconnection() => {}
                result => return result,
            }
        }
        self.confirm_on(self.pool.open_lease().await?, &snapshot).await
    }

    async fn confirm_on(&self, mut lease: Lease, snapshot: &Snapshot) -> Result<(), Error> {
        let Snapshot { catalog, hash, .. } = snapshot;
        let expression = snapshot::hash_expression(catalog.version());
        let sql = format!(include_str!("confirm.sql"), hash = expression, mark = mark::SQL.trim());

        let ticket = self.store.ticket().with_login(&lease.login_ticket);
        let answer = lease.upkeep.query(&Query::new(&sql, &[], "confirm the catalog")).await;
        let is_retired = self.pool.is_retired(&lease);
        self.pool.give_back(lease);
        let answer = answer?;
        // The answer may come from a server that clients no longer use. A waiting client confirms again.
        if is_retired {
            return Ok(());
        }
        if answer.text(0, mark::COLUMNS) == Some(&**hash) {
            self.store.confirm(catalog, mark::read(&answer, ticket));
            let store = self.store.clone();
            // Without the note, the next process only has to confirm for itself.
            tokio::task::spawn_blocking(move || store.save_confirmation().ok());
        } else {
            self.store.outdate(catalog);
        }
        Ok(())
    }

    /// Starts a refresh if one is needed, unless the last failed only a moment ago.
    pub fn refresh_soon(self: &Arc<Self>) {
        let backing_off = {
            let pace = self.upkeeping.pace.lock();
            !pace.backoff.is_zero() && !pace.wait().is_zero()
        };
        if !backing_off && self.store.is_outdated() {
            self.launch_refresh();
        }
    }

    fn launch_refresh(self: &Arc<Self>) -> Flight {
        self.flights.launch(Job::Refresh, || {
            self.store.set_refreshing(true);
            let (role, refreshing) = (self.clone(), Refreshing(self.store.clone()));
            async move {
                let _refreshing = refreshing;
                role.refresh().await
            }
        })
    }

    /// Rests for as long as the last refresh took, so a run of schema changes shares a few snapshots.
    async fn refresh(&self) -> bool {
        let rest = self.upkeeping.pace.lock().wait();
        tokio::time::timeout(rest, self.upkeeping.hurry.notified()).await.ok();
        if !self.store.is_outdated() {
            return true;
        }
        let started = Instant::now();
        let outcome = self.take_snapshot(&unwatched(), self.get_snapshot_read_timeout()).await;
        let (backoff, wait) = match &outcome {
            Ok(()) => (Duration::ZERO, started.elapsed().min(LONGEST_REST)),
            Err(error) => {
                tracing::warn!(
                    "cannot read the catalog for {}, so its queries are forwarded: {error}",
                    self.store.role()
                );
                self.upkeeping.record_failure(error);
                let backoff = (self.upkeeping.pace.lock().backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF);
                (backoff, backoff)
            }
        };
        *self.upkeeping.pace.lock() = Pace { next_refresh: Some(Instant::now() + wait), backoff };
        if outcome.is_ok() {
            self.save_or_warn().await;
        }
        outcome.is_ok()
    }

    /// One statement on a large catalog can run for long before its first row. The timeout is therefore
    /// at least twice the duration of the last snapshot, and so doubles after each one that timed out.
    fn get_snapshot_read_timeout(&self) -> Duration {
        let doubled_duration = *self.upkeeping.last_snapshot_duration.lock() * 2;
        doubled_duration.min(MAX_SNAPSHOT_READ_TIMEOUT).max(self.pool.read_timeout)
    }

    pub async fn take_snapshot(&self, progress: &Progress, read_timeout: Duration) -> Result<(), Error> {
        let progress = labelled(progress, format!("Reading {}'s catalog", self.store.role()));
        self.pool.retire();
        let ticket = self.store.ticket();
        let mut lease = self.pool.take().await?;
        lease.upkeep.set_read_timeout(read_timeout);
        let start_time = Instant::now();
        let result = snapshot::take(&mut lease.upkeep, &progress).await;
        *self.upkeeping.last_snapshot_duration.lock() = start_time.elapsed();
        let (catalog, hash) = result?;
        let mut taken = Mark { ticket, position: None };
        if catalog.dialect() == Dialect::Postgres {
            let answer = lease.upkeep.query(&Query::new(mark::SQL, &[], "read the commit position")).await?;
            taken = mark::read(&answer, ticket);
        }
        self.pool.give_back(lease);
        let store = self.store.clone();
        off_thread(move || store.install_as_of(catalog, &hash, taken)).await;
        self.setbacks.invalidate_all();
        Ok(())
    }

    pub async fn renew_estimates(self: &Arc<Self>) -> Result<(), Error> {
        let _amending = self.upkeeping.amending.lock().await;
        let Some(base) = self.store.snapshot().filter(|_| !self.store.has_fresh_estimates()) else { return Ok(()) };
        let mut lease = self.pool.take().await?;
        let ticket = self.store.ticket();
        let renewed = snapshot::renew_estimates(&mut lease.upkeep, &base.catalog, &base.hash).await;
        self.pool.give_back(lease);
        self.amend(&base, renewed?, Some(ticket));
        Ok(())
    }

    pub async fn add_part(self: &Arc<Self>, part: &'static str, settings: &Settings) -> Result<(), Error> {
        let _amending = self.upkeeping.amending.lock().await;
        let Some(base) = self.store.snapshot() else { return Ok(()) };
        let mut lease = self.pool.take().await?;
        let completed = snapshot::add_part(&mut lease.upkeep, &base.catalog, &base.hash, part, settings).await;
        self.pool.give_back(lease);
        self.amend(&base, completed?, None);
        // Fetching it again after a restart would wake the warehouse.
        if self.store.billing() == Billing::Metered {
            let role = self.clone();
            tokio::spawn(async move { role.save_or_warn().await });
        }
        Ok(())
    }

    fn amend(self: &Arc<Self>, base: &Snapshot, amended: Option<Catalog>, estimated: Option<Ticket>) {
        match amended {
            Some(amended) => self.store.amend(&base.catalog, amended, estimated),
            None => {
                self.store.outdate(&base.catalog);
                self.refresh_soon();
            }
        }
    }

    pub async fn save(&self) -> io::Result<()> {
        let (store, saving) = (self.store.clone(), self.upkeeping.saving.clone());
        off_thread(move || {
            let _saving = saving.lock();
            let Some(Snapshot { catalog, hash, .. }) = store.snapshot() else { return Ok(()) };
            store.write_unless_closed(|| snapshot::save(&catalog, &hash, &store.catalog_path()))?;
            store.save_profiles()?;
            store.save_confirmation()
        })
        .await
    }

    async fn save_or_warn(&self) {
        if let Err(error) = self.save().await {
            tracing::warn!("{}", Error::Cache(error));
        }
    }
}
