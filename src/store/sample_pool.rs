//! The samples of all roles, within one bound on memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::Mutex;

use super::Mark;
use crate::profile::{Rendering, Sample};
use crate::types::Oid;

pub struct Held {
    pub sample: Arc<Sample>,
    pub rendering: Rendering,
    pub mark: Mark,
    pub bytes: u64,
    /// When it was last asked for, on the pool's clock. Zero if it never was.
    pub used: u64,
}

pub struct SamplePool {
    capacity: u64,
    evictions: AtomicU64,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    by_role: HashMap<Arc<str>, HashMap<Oid, Vec<Held>>>,
    bytes: u64,
    clock: u64,
}

/// Bounds the search among renderings and column sets, which a client could otherwise lengthen at will.
const MAX_SAMPLES_PER_RELATION: usize = 16;

impl SamplePool {
    pub fn new(capacity: u64) -> Self {
        Self { capacity, evictions: AtomicU64::new(0), contents: Mutex::default() }
    }

    /// Moves whenever a sample leaves to make room.
    pub fn evictions(&self) -> u64 {
        self.evictions.load(Ordering::SeqCst)
    }

    pub fn usage(&self) -> (usize, u64) {
        let contents = self.contents.lock();
        (contents.all().count(), contents.bytes)
    }

    pub fn room(&self) -> u64 {
        self.capacity.saturating_sub(self.contents.lock().bytes)
    }

    /// A sample in `rendering` for which `is_sufficient` holds.
    pub fn get(
        &self,
        role: &str,
        relation: Oid,
        rendering: &Rendering,
        is_sufficient: impl Fn(&Sample) -> bool,
    ) -> Option<Arc<Sample>> {
        let Contents { by_role, clock, .. } = &mut *self.contents.lock();
        let all = by_role.get_mut(role)?.get_mut(&relation)?;
        let held = all.iter_mut().find(|held| held.rendering == *rendering && is_sufficient(&held.sample))?;
        *clock += 1;
        held.used = *clock;
        Some(held.sample.clone())
    }

    /// Does not count as a use.
    pub fn has(&self, role: &str, relation: Oid, rendering: &Rendering, columns: &[i16]) -> bool {
        let contents = self.contents.lock();
        let all = contents.by_role.get(role).and_then(|relations| relations.get(&relation));
        let matches = |held: &Held| held.rendering == *rendering && held.sample.has_columns(columns.iter().copied());
        all.is_some_and(|all| all.iter().any(matches))
    }

    /// Whether any sample of the relation has all of its rows. `None` if it has no sample.
    pub fn is_whole(&self, role: &str, relation: Oid) -> Option<bool> {
        Some(self.contents.lock().by_role.get(role)?.get(&relation)?.iter().any(|held| held.sample.whole))
    }

    /// A sample that an agent asked for pushes out those unused the longest; any other only takes free room.
    pub fn insert(&self, role: &Arc<str>, relation: Oid, mut held: Held, asked: bool) -> bool {
        let mut contents = self.contents.lock();
        let excess = (contents.bytes + held.bytes).saturating_sub(self.capacity);
        if held.bytes > self.capacity || (excess > 0 && !asked) {
            return false;
        }
        if excess > 0 {
            self.evictions.fetch_add(1, Ordering::SeqCst);
            // Freeing a sixteenth more than is needed keeps this search rare.
            contents.evict(excess + self.capacity / 16);
        }
        let Contents { by_role, bytes, clock } = &mut *contents;
        if asked {
            *clock += 1;
            held.used = *clock;
        }
        let all = by_role.entry(role.clone()).or_default().entry(relation).or_default();
        let is_covered = |other: &mut Held| other.rendering == held.rendering && held.sample.covers(&other.sample);
        *bytes -= all.extract_if(.., is_covered).map(|other| other.bytes).sum::<u64>();
        if all.len() >= MAX_SAMPLES_PER_RELATION
            && let Some(index) = all.iter().position_min_by_key(|other| other.used)
        {
            *bytes -= all.remove(index).bytes;
        }
        *bytes += held.bytes;
        all.push(held);
        true
    }

    /// Returns whether any sample went.
    pub fn retain(&self, role: &str, keep: impl Fn(&Held) -> bool) -> bool {
        let Contents { by_role, bytes, .. } = &mut *self.contents.lock();
        let gone = by_role.get_mut(role).map(|relations| remove(relations, |held| !keep(held)));
        let gone = gone.unwrap_or_default();
        *bytes -= gone.iter().map(|held| held.bytes).sum::<u64>();
        !gone.is_empty()
    }
}

impl Contents {
    fn all(&self) -> impl Iterator<Item = &Held> {
        self.by_role.values().flat_map(HashMap::values).flatten()
    }

    fn evict(&mut self, wanted: u64) {
        let mut freed = 0;
        let by_age = self.all().sorted_by_key(|held| held.used);
        let victims = by_age.take_while_inclusive(|held| {
            freed += held.bytes;
            freed < wanted
        });
        let victims: foldhash::HashSet<_> = victims.map(|held| Arc::as_ptr(&held.sample)).collect();
        for relations in self.by_role.values_mut() {
            remove(relations, |held| victims.contains(&Arc::as_ptr(&held.sample)));
        }
        self.bytes -= freed;
    }
}

fn remove(relations: &mut HashMap<Oid, Vec<Held>>, goes: impl Fn(&Held) -> bool) -> Vec<Held> {
    let mut gone = Vec::new();
    relations.retain(|_, all| {
        gone.extend(all.extract_if(.., |held| goes(held)));
        !all.is_empty()
    });
    gone
}
