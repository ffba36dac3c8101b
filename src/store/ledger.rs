//! A role's profiles, and what is known of the row values in them.
//!
//! A [`Part`] of a profile holds row values, and is in one of three states:
//!
//! - *Current*: true at the last confirmation, or since. Only a current list answers a query.
//! - *Outdated*: something has committed elsewhere since. The tools show it with its date.
//! - *Dropped*: a write through the proxy may have changed it, or it has expired. Its values are gone.
//!
//! From a possible write until the next confirmation, the store hides every part. A confirmation
//! that finds no commit shows them again, and any other drops them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ColumnFinding, Findings, Mark, Probed};
use crate::catalog::Relation;
use crate::profile::{Distinct, Observation, Part, Policies, Profiles, TableProfile};
use crate::types::Oid;

/// After this, a part's values are dropped, even if they are current.
pub(super) const MAX_PART_AGE: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub profiles: Arc<Profiles>,
    pub entries: BTreeMap<Oid, Entry>,
    /// The count of writes through the proxy that the parts have been checked against. `None` if an
    /// earlier process may have written since it saved them.
    #[serde(skip)]
    pub checked_writes: Option<u64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Entry {
    shape: u64,
    pub finished_at: Option<Timestamp>,
    /// Lets a table that outlasts one pass's budget be finished by the next.
    pub settled: BTreeSet<String>,
    /// When each part that the profile holds was read.
    marks: BTreeMap<Part, Mark>,
    /// The parts that were dropped and have not been read again.
    pub dropped: BTreeSet<Part>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Validity {
    Current,
    Outdated,
    Dropped,
}

impl Ledger {
    /// The catalog's estimate, or the profiler's for a table that was never analysed with rows in it.
    pub fn rows(&self, relation: &Relation) -> Option<u64> {
        let profiled = || self.profiles.get(&relation.oid)?.estimated_rows;
        relation.estimated_rows.filter(|&rows| rows > 0).or_else(profiled)
    }

    pub fn keep_unaltered(&mut self, policies: &Policies) {
        self.entries.retain(|&oid, entry| policies.get(oid).is_some_and(|policy| policy.shape == entry.shape));
        if self.entries.len() != self.profiles.len() {
            Arc::make_mut(&mut self.profiles).retain(|oid, _| self.entries.contains_key(oid));
        }
    }

    pub fn has_values(&self) -> bool {
        self.entries.values().any(|entry| !entry.marks.is_empty())
    }

    /// A copy in which every part is dropped.
    pub fn strip_values(&self) -> Self {
        let mut stripped = self.clone();
        stripped.update_parts(|_| Some(Validity::Dropped));
        stripped
    }

    /// Checks every part against `confirmation`. Returns whether any profile changed.
    pub fn revalidate(&mut self, confirmation: &Mark) -> bool {
        let writes = confirmation.ticket.writes;
        let knows_writes = self.checked_writes.replace(writes).is_some();
        self.update_parts(|mark| {
            if mark.holds_at(confirmation) {
                mark.ticket.writes = mark.ticket.writes.max(writes);
                Some(Validity::Current)
            } else if knows_writes && mark.ticket.writes >= writes {
                Some(Validity::Outdated)
            } else {
                Some(Validity::Dropped)
            }
        })
    }

    pub fn outdate(&mut self) {
        self.update_parts(|_| Some(Validity::Outdated));
    }

    /// Drops the parts that are [`MAX_PART_AGE`] old, or will be within `margin`. Returns whether there were any.
    pub fn drop_expired(&mut self, margin: Duration) -> bool {
        self.update_parts(|mark| (mark.ticket.age() + margin >= MAX_PART_AGE).then_some(Validity::Dropped))
    }

    /// `get_validity` returns `None` to leave a part as it is. Returns whether any profile changed.
    fn update_parts(&mut self, get_validity: impl Fn(&mut Mark) -> Option<Validity>) -> bool {
        let mut changed = false;
        for (relation, entry) in &mut self.entries {
            entry.marks.retain(|part, mark| {
                let Some(validity) = get_validity(mark) else { return true };
                let is_current = self.profiles.get(relation).is_some_and(|profile| profile.is_current(part));
                let differs = validity == Validity::Dropped || is_current != (validity == Validity::Current);
                // The `Arc`s are replaced only on a change, since search rebuilds its index for a new one.
                if differs && let Some(profile) = Arc::make_mut(&mut self.profiles).get_mut(relation) {
                    apply_validity(Arc::make_mut(profile), part, mark, validity);
                    changed = true;
                }
                if validity == Validity::Dropped {
                    entry.dropped.insert(part.clone());
                }
                validity != Validity::Dropped
            });
        }
        changed
    }

    pub fn record(&mut self, relation: Oid, shape: u64, findings: Findings, admits: impl Fn(&Mark) -> bool) {
        let now = Timestamp::now();
        let entry = self.entries.entry(relation).or_insert_with(|| Entry { shape, ..Entry::default() });
        let blank = || Arc::new(TableProfile { profiled_at: now, ..TableProfile::default() });
        let profile = Arc::make_mut(Arc::make_mut(&mut self.profiles).entry(relation).or_insert_with(blank));

        // The parts that were read, each with its mark if it has values.
        let mut parts = Vec::new();
        profile.estimated_rows = findings.estimated_rows.or(profile.estimated_rows);
        if let Some(newest) = findings.newest {
            profile.newest = newest.map(|(date, _)| date);
            parts.push((Part::Newest, newest.map(|(_, mark)| mark)));
        }
        for (name, ColumnFinding { null_fraction, probed }) in findings.columns {
            let column = profile.columns.entry(name.clone()).or_default();
            column.null_fraction = null_fraction.or(column.null_fraction);
            let (distinct, mark) = match probed {
                None => continue,
                Some(Probed::Many(count)) => (Some(Distinct::AtLeast(count)), None),
                Some(Probed::Withheld) => (None, None),
                Some(Probed::Listed(list, mark)) => (Some(list), Some(mark)),
            };
            column.distinct = distinct;
            parts.push((Part::List(name), mark));
        }
        for (part, mark) in parts {
            entry.marks.remove(&part);
            entry.dropped.remove(&part);
            profile.observations.remove(&part);
            let Some(mark) = mark else { continue };
            // The probe raced with a write, and the confirmation that would have dropped it is over.
            if self.checked_writes.is_some_and(|writes| mark.ticket.writes < writes) {
                apply_validity(profile, &part, &mark, Validity::Dropped);
                entry.dropped.insert(part);
            } else {
                let validity = if admits(&mark) { Validity::Current } else { Validity::Outdated };
                apply_validity(profile, &part, &mark, validity);
                entry.marks.insert(part, mark);
            }
        }
        entry.settled.extend(findings.settled);
        if findings.finished {
            profile.profiled_at = now;
            entry.finished_at = Some(now);
            entry.settled.clear();
        }
    }
}

fn apply_validity(profile: &mut TableProfile, part: &Part, mark: &Mark, validity: Validity) {
    if validity == Validity::Dropped {
        profile.remove_part(part);
    } else {
        let observation = Observation { taken_at: mark.ticket.get_time(), is_current: validity == Validity::Current };
        profile.observations.insert(part.clone(), observation);
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::store::Ticket;

    fn create_list_finding(age_days: u64) -> ColumnFinding {
        let time = SystemTime::now() - Duration::from_hours(24 * age_days);
        let ticket = Ticket { login_time: None, at: time.try_into().unwrap(), writes: 0, doubts: 0 };
        let list = Distinct::All { values: vec!["open".into()], has_null: false };
        ColumnFinding { null_fraction: None, probed: Some(Probed::Listed(list, Mark { ticket, position: None })) }
    }

    #[test]
    fn a_list_is_dropped_after_seven_days() {
        let mut ledger = Ledger::default();
        let columns = [("recent".into(), create_list_finding(6)), ("expired".into(), create_list_finding(7))].into();
        ledger.record(1, 0, Findings { columns, ..Findings::default() }, |_| true);
        assert!(ledger.drop_expired(Duration::ZERO));
        let columns = &ledger.profiles[&1].columns;
        assert!(columns["recent"].distinct.is_some() && columns["expired"].distinct.is_none());
        assert_eq!(ledger.entries[&1].dropped, [Part::List("expired".into())].into());
        assert!(!ledger.drop_expired(Duration::ZERO));
    }
}
