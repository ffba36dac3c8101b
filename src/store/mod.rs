//! Everything known for one role, and whether it may still be used.
//!
//! One rule keeps [`Store::check`] cheap: every sample and current list in a store was true at the time of
//! its last confirmation, or since. A confirmation drops whatever it cannot vouch for, and nothing
//! older is let in afterwards, so that confirmation's age stands for them all.

mod confirmation;
mod disk;
mod evidence;
mod ledger;
mod maintenance;
mod profiles;
mod sample_pool;
mod samples;
pub mod sealed;
mod stores;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Notify, mpsc};

pub use evidence::{Mark, Position, Ticket};
pub use profiles::{ColumnFinding, Findings, Probed};
pub use samples::{Fetched, Wanted};
pub use stores::Stores;

use crate::catalog::{Catalog, Dialect};
use crate::config::Billing;
use crate::profile::Policies;
use crate::types::{Declined, Eval, Need, Oid, Remedy, decline};

/// The kinds of stored knowledge that an answer depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    pub catalog: bool,
    pub estimates: bool,
    /// Samples or lists.
    pub data: bool,
    pub tools: bool,
}

/// Equal stamps for the same [`Reads`] mean that an answer computed earlier still holds.
/// The stamp must be taken before the answer is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(u64, u64, u64);

/// A catalog, with what was worked out from it.
#[derive(Clone)]
pub struct Snapshot {
    pub catalog: Arc<Catalog>,
    pub policies: Arc<Policies>,
    /// The warehouse's catalog hash when it was taken.
    pub hash: Arc<str>,
    taken: Ticket,
}

pub struct Store {
    role: Arc<str>,
    shared: Arc<stores::Shared>,
    state: RwLock<State>,
    save_request: Notify,
    /// Takes the tables whose dropped values a client has missed.
    profile_requests: Mutex<Option<mpsc::Sender<Oid>>>,
}

#[derive(Default)]
struct State {
    snapshot: Option<Snapshot>,
    confirmed: Option<Mark>,
    /// The warehouse's catalog is known to have moved on.
    outdated: bool,
    refreshing: bool,
    estimated: Option<Ticket>,
    estimates_version: u64,
    /// Moves whenever a sample, list or profile comes or goes.
    data_version: u64,
    profiles: ledger::Ledger,
}

impl State {
    /// The snapshot, if `catalog` is of its generation.
    fn holding(&self, catalog: &Catalog) -> Eval<&Snapshot> {
        match &self.snapshot {
            Some(snapshot) if snapshot.catalog.generation() == catalog.generation() => Ok(snapshot),
            _ => Err(needs("the catalog has been replaced", Need::Confirmation)),
        }
    }
}

fn needs(reason: &'static str, need: Need) -> Declined {
    Declined::with(reason, Remedy::Fetch(need))
}

impl Store {
    pub fn role(&self) -> &str {
        &self.role
    }

    /// The latest snapshot, whatever its age.
    pub fn catalog(&self) -> Option<Arc<Catalog>> {
        self.state.read().snapshot.as_ref().map(|snapshot| snapshot.catalog.clone())
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        self.state.read().snapshot.clone()
    }

    /// The time since the catalog was last known to be true.
    pub fn age(&self) -> Option<Duration> {
        let state = self.state.read();
        let confirmed = state.confirmed.map(|mark| mark.ticket);
        confirmed.or(state.snapshot.as_ref().map(|snapshot| snapshot.taken)).map(|ticket| ticket.age())
    }

    pub fn billing(&self) -> Billing {
        self.billing_in(&self.state.read())
    }

    fn billing_in(&self, state: &State) -> Billing {
        self.shared.config.warehouse.billing.unwrap_or_else(|| match &state.snapshot {
            Some(snapshot) if snapshot.catalog.dialect() == Dialect::Redshift => Billing::Metered,
            _ => Billing::Flat,
        })
    }

    /// Whether `catalog` is the latest and what `reads` names is confirmed within `max_age`; and if
    /// so its version and age. Declines with a need when asking the warehouse could settle it, and
    /// without one while a refresh is under way. Runs for every local answer.
    pub fn check(&self, catalog: &Catalog, reads: Reads) -> Eval<(Stamp, Duration)> {
        let mut stamp = Stamp(catalog.generation(), 0, 0);
        if reads == Reads::default() {
            return Ok((stamp, Duration::ZERO));
        }
        let state = self.state.read();
        let snapshot = state.holding(catalog)?;
        if state.outdated && state.refreshing {
            return decline("the catalog has changed, and is being read again");
        }
        let Some(mut age) = self.confirmed_age(&state) else {
            return Err(needs("the catalog is not confirmed", Need::Confirmation));
        };
        if reads.estimates {
            let renewed = self.estimates_age(&state).filter(|_| std::ptr::eq(&*snapshot.catalog, catalog));
            age = age.max(renewed.ok_or_else(|| needs("the estimates are overdue", Need::Estimates))?);
            stamp.1 = state.estimates_version;
        }
        if reads.data || reads.tools {
            stamp.2 = state.data_version + self.shared.samples.evictions();
        }
        Ok((stamp, age))
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmed_age(&self.state.read()).is_some()
    }

    /// Like [`Store::is_confirmed`], but ignores [`Stores::doubt`], which requests a confirmation and proves no change.
    pub fn is_within_max_age(&self) -> bool {
        let state = self.state.read();
        !state.outdated && state.confirmed.is_some_and(|mark| self.age_if_fresh(&state, &mark.ticket).is_some())
    }

    /// Whether it is younger than `max_age`, and nothing that may write has gone through the proxy since.
    pub fn is_recent(&self, ticket: &Ticket) -> bool {
        self.age_if_fresh(&self.state.read(), ticket).is_some()
    }

    pub fn has_fresh_estimates(&self) -> bool {
        self.estimates_age(&self.state.read()).is_some()
    }

    fn confirmed_age(&self, state: &State) -> Option<Duration> {
        let ticket = state.confirmed?.ticket;
        self.age_if_fresh(state, &ticket).filter(|_| !state.outdated && ticket.doubts == self.shared.doubts())
    }

    fn estimates_age(&self, state: &State) -> Option<Duration> {
        self.age_if_fresh(state, &state.estimated?)
    }

    fn age_if_fresh(&self, state: &State, ticket: &Ticket) -> Option<Duration> {
        let max_age = self.shared.config.max_age(self.billing_in(state));
        (ticket.writes == self.shared.writes() && !ticket.is_expired(max_age)).then(|| ticket.age())
    }

    /// Whether something read under `mark` from that catalog may be used, or raced with an invalidation.
    fn admits(&self, state: &State, catalog: &Catalog, mark: &Mark) -> bool {
        state.holding(catalog).is_ok()
            && !state.outdated
            && mark.ticket.writes == self.shared.writes()
            && state.confirmed.is_none_or(|confirmation| mark.holds_at(&confirmation))
    }
}
