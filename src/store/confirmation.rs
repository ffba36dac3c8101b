//! How a store learns that its catalog is new, still true, or out of date.

use std::sync::Arc;

use super::evidence::Moment;
use super::{Mark, Snapshot, State, Store, Ticket};
use crate::catalog::Catalog;
use crate::profile::Policies;

impl Store {
    pub fn ticket(&self) -> Ticket {
        Ticket { writes: self.shared.writes(), doubts: self.shared.doubts(), at: Moment::now(), login_time: None }
    }

    /// Makes a snapshot the latest. Samples go, and so do the profiles of altered tables. Lists
    /// stay complete if nothing has committed since they were read.
    pub fn install_as_of(&self, catalog: Catalog, hash: &str, taken: Mark) {
        let snapshot = self.survey(catalog, hash, taken.ticket);
        let mut state = self.state.write();
        self.drop_samples(&mut state);
        state.profiles.revalidate(&taken);
        state.profiles.keep_unaltered(&snapshot.policies);
        state.confirmed = Some(taken);
        state.estimated = Some(taken.ticket);
        state.outdated = false;
        let replaced = state.snapshot.replace(snapshot);
        // Freeing a large catalog takes a while, so readers are let in first.
        drop(state);
        drop(replaced);
    }

    pub(super) fn survey(&self, catalog: Catalog, hash: &str, taken: Ticket) -> Snapshot {
        let policies = Arc::new(Policies::new(&catalog, &self.shared.config.profile.never_sample));
        Snapshot { catalog: Arc::new(catalog), policies, hash: hash.into(), taken }
    }

    /// Replaces `base` with the same snapshot after a part was added or, given a ticket, its estimates were re-read.
    pub fn amend(&self, base: &Arc<Catalog>, amended: Catalog, estimated: Option<Ticket>) {
        let mut state = self.state.write();
        let Some(snapshot) = state.snapshot.as_mut().filter(|snapshot| Arc::ptr_eq(&snapshot.catalog, base)) else {
            return;
        };
        snapshot.catalog = Arc::new(amended);
        if estimated.is_some() {
            state.estimated = estimated;
            state.estimates_version += 1;
        }
    }

    /// The warehouse still had this catalog's hash at `mark`. Drops the data that may have changed.
    pub fn confirm(&self, catalog: &Catalog, mark: Mark) {
        let mut state = self.state.write();
        let superseded = state.confirmed.is_some_and(|confirmed| confirmed.ticket.is_after(&mark.ticket));
        if superseded || state.holding(catalog).is_err() {
            return;
        }
        let dropped_samples = self.shared.samples.retain(&self.role, |held| held.mark.holds_at(&mark));
        let were_values_hidden = state.profiles.checked_writes != Some(mark.ticket.writes);
        let changed_profiles = state.profiles.revalidate(&mark);
        if changed_profiles || (were_values_hidden && state.profiles.has_values()) {
            self.request_save();
        }
        state.data_version += u64::from(dropped_samples || changed_profiles);
        state.confirmed = Some(mark);
        state.outdated = false;
    }

    /// The warehouse no longer has this catalog's hash.
    pub fn outdate(&self, catalog: &Catalog) {
        let mut state = self.state.write();
        if state.holding(catalog).is_ok() {
            state.outdated = true;
            self.drop_samples(&mut state);
            state.profiles.outdate();
        }
    }

    /// Whether only a new snapshot can bring local answers back.
    pub fn is_outdated(&self) -> bool {
        let state = self.state.read();
        state.outdated || state.snapshot.is_none()
    }

    /// While set, clients of an outdated store are forwarded without asking for anything.
    pub fn set_refreshing(&self, refreshing: bool) {
        self.state.write().refreshing = refreshing;
    }

    fn drop_samples(&self, state: &mut State) {
        self.shared.samples.retain(&self.role, |_| false);
        state.data_version += 1;
    }
}
