//! The upkeep of one role: which job meets a need, and when a job that failed is tried again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::flights::{Flight, Flights};
use super::freshness::Upkeeping;
use super::pool::Pool;
use super::probe::Prober;
use super::profiler::{Schedule, serve_profile_requests};
use crate::config::{Billing, Config};
use crate::profile::Rendering;
use crate::store::{ColumnFinding, Findings, Store};
use crate::types::{Need, Oid, Settings};
use crate::upstream::Error;

/// Samples and lists read for clients at once. A client that finds no turn in time is forwarded.
const MAX_FETCHES: usize = 4;
const TURN_WAIT: Duration = Duration::from_secs(1);
const AWAKE_CONFIRMATION: Duration = Duration::from_secs(60);
const SHORT_SETBACK: Duration = Duration::from_secs(5);
const LONG_SETBACK: Duration = Duration::from_secs(600);
const MAX_SETBACKS: u64 = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    Confirm,
    Refresh,
    Profile,
    /// Profiles the tables that were described without their dropped values.
    RequestedProfiles,
    Fetch(Fetch),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fetch {
    Estimates,
    Part(&'static str, Settings),
    Sample { relation: Oid, rows: u32, columns: Vec<i16>, rendering: Rendering },
    List { relation: Oid, column: i16 },
}

pub struct Role {
    pub config: Arc<Config>,
    pub store: Arc<Store>,
    pub pool: Arc<Pool>,
    pub flights: Flights<Job>,
    pub upkeeping: Upkeeping,
    pub schedule: Schedule,
    /// Until when a fetch that failed is left alone, so that clients do not each wait for it to fail again.
    pub setbacks: moka::sync::Cache<Fetch, Instant>,
    turns: Semaphore,
    next_awake_confirmation: Mutex<Instant>,
}

impl Role {
    pub fn new(
        config: Arc<Config>,
        store: Arc<Store>,
        pool: Arc<Pool>,
        profiling: Arc<tokio::sync::Mutex<()>>,
    ) -> Arc<Self> {
        let role = Arc::new(Self {
            config,
            store,
            pool,
            flights: Flights::new(),
            upkeeping: Upkeeping::default(),
            schedule: Schedule::new(profiling),
            setbacks: moka::sync::Cache::new(MAX_SETBACKS),
            turns: Semaphore::new(MAX_FETCHES),
            next_awake_confirmation: Mutex::new(Instant::now()),
        });
        tokio::spawn(serve_profile_requests(Arc::downgrade(&role), role.store.subscribe_to_profile_requests()));
        role
    }

    pub async fn fulfil(self: &Arc<Self>, need: Need, settings: &Settings) {
        let fetch = match need {
            Need::Confirmation => return self.await_confirmation().await,
            Need::Refresh => return self.await_refresh().await,
            Need::Estimates => Fetch::Estimates,
            Need::CatalogPart(part) => Fetch::Part(part, settings.clone()),
            Need::List { relation, column } => Fetch::List { relation, column },
            Need::Sample { relation, rows, columns } => {
                let Some(catalog) = self.store.catalog() else { return };
                let Some(found) = catalog.relation(relation) else { return };
                Fetch::Sample { relation, rows, columns, rendering: Rendering::new(&catalog, settings, found) }
            }
        };
        if self.setbacks.get(&fetch).is_none_or(|until| until <= Instant::now()) {
            self.launch_fetch(fetch).landed().await;
        }
    }

    pub fn warehouse_is_awake(self: &Arc<Self>) {
        if self.store.is_outdated() {
            return self.refresh_soon();
        }
        if self.store.billing() == Billing::Metered && self.store.age().is_some_and(|age| age >= AWAKE_CONFIRMATION) {
            let (mut next, now) = (self.next_awake_confirmation.lock(), Instant::now());
            // Without a hash a confirmation is a whole new snapshot, which can wait until it is due.
            if *next <= now && (self.has_hash() || !self.store.is_confirmed()) {
                *next = now + AWAKE_CONFIRMATION;
                self.launch_confirmation();
            }
        }
        self.profile_if_due();
    }

    fn launch_fetch(self: &Arc<Self>, fetch: Fetch) -> Flight {
        let role = self.clone();
        self.flights.launch(Job::Fetch(fetch.clone()), || async move {
            let Err(error) = role.fetch(&fetch).await else { return true };
            // The warehouse's own words can quote a row, so they stay out of the log.
            tracing::debug!("{fetch:?} failed for {} with SQLSTATE {}", role.store.role(), error.sqlstate());
            let lasting = error.is_timeout() || !error.is_passing();
            role.setbacks.insert(fetch, Instant::now() + if lasting { LONG_SETBACK } else { SHORT_SETBACK });
            false
        })
    }

    async fn fetch(self: &Arc<Self>, fetch: &Fetch) -> Result<(), Error> {
        let relation = match fetch {
            Fetch::Estimates => return self.renew_estimates().await,
            Fetch::Part(part, settings) => return self.add_part(part, settings).await,
            Fetch::Sample { relation, .. } | Fetch::List { relation, .. } => *relation,
        };
        let Ok(_turn) = tokio::time::timeout(TURN_WAIT, self.turns.acquire()).await else { return Ok(()) };
        let Some(snapshot) = self.store.snapshot() else { return Ok(()) };
        let catalog = &*snapshot.catalog;
        let Some((relation, policy)) = catalog.relation(relation).zip(snapshot.policies.get(relation)) else {
            return Ok(());
        };

        let mut lease = self.pool.take().await?;
        let settings = &self.config.profile;
        let mut prober = Prober { upkeep: &mut lease.upkeep, store: &self.store, catalog, settings, deadline: None };
        // The catalog may have been replaced since the need arose, so the policy is asked again.
        let outcome = match fetch {
            Fetch::Sample { rows, columns, rendering, .. } if policy.sample_bar().is_none() => {
                let fetched = prober.sample(relation, columns, *rows, rendering).await;
                fetched.map(|fetched| self.store.keep_sample(catalog, relation, fetched, true))
            }
            Fetch::List { column, .. } => match policy.listable(relation, *column) {
                Some(attribute) => prober.list(relation, attribute).await.map(|probed| {
                    let finding = ColumnFinding { null_fraction: None, probed: Some(probed) };
                    let columns = [(attribute.field.name.clone(), finding)].into();
                    self.store.record(catalog, relation.oid, policy.shape, Findings { columns, ..Findings::default() });
                    self.store.request_save();
                }),
                None => Ok(()),
            },
            _ => Ok(()),
        };
        self.pool.give_back(lease);
        outcome
    }
}
