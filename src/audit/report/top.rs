//! The heaviest groups of a stream, in bounded memory.

use serde::Serialize;

use crate::audit::Record;

/// At most twice this many groups are held at a time.
const KEPT: usize = 1000;
const MAX_EXAMPLE_BYTES: usize = 2000;

/// Statements that have something in common.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Group {
    /// What they share: a table, a reason, a SQLSTATE.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    pub count: u64,
    /// How many were answered without the warehouse.
    pub local: u64,
    pub total_us: u64,
    pub max_us: u64,
    /// The first of them.
    pub sql: String,
    /// The most that an evicted group of the same key can have counted.
    #[serde(skip)]
    missed: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Rank {
    #[default]
    Count,
    Slowest,
}

/// Exact until it is full. Then the lighter half is dropped, and as in the Space-Saving algorithm a
/// newcomer is ranked as if it had been among them, so that a frequent latecomer still gets in.
#[derive(Default)]
pub(super) struct Top {
    rank: Rank,
    groups: foldhash::HashMap<String, Group>,
    /// The weight of the heaviest group dropped.
    floor: Option<u64>,
}

impl Top {
    pub fn ranked_by(rank: Rank) -> Self {
        Self { rank, ..Self::default() }
    }

    pub fn add(&mut self, key: &str, name: &str, record: &Record) {
        if !self.groups.contains_key(key) {
            if self.groups.len() == 2 * KEPT {
                self.evict();
            }
            let sql = record.sql.as_deref().unwrap_or_default();
            let mut example = sql[..sql.floor_char_boundary(MAX_EXAMPLE_BYTES)].to_owned();
            if example.len() < sql.len() {
                example.push('…');
            }
            let group = Group { name: name.into(), sql: example, missed: self.floor.unwrap_or(0), ..Group::default() };
            self.groups.insert(key.to_owned(), group);
        }
        if let Some(group) = self.groups.get_mut(key) {
            group.count += 1;
            group.local += u64::from(record.intended_route().is_some_and(|route| route.is_local()));
            group.total_us = group.total_us.saturating_add(record.duration_us);
            group.max_us = group.max_us.max(record.duration_us);
        }
    }

    fn evict(&mut self) {
        let weight = |group: &Group| match self.rank {
            Rank::Count => group.count + group.missed,
            Rank::Slowest => group.max_us,
        };
        let mut groups: Vec<_> = self.groups.drain().collect();
        let (_, (_, heaviest_dropped), _) = groups.select_nth_unstable_by_key(KEPT, |(_, group)| !weight(group));
        self.floor = self.floor.max(Some(weight(heaviest_dropped)));
        self.groups.extend(groups.into_iter().take(KEPT));
    }

    /// Whether no group was ever dropped. Otherwise counts are lower bounds.
    pub fn is_exact(&self) -> bool {
        self.floor.is_none()
    }

    pub fn heaviest(&self, limit: usize) -> Vec<Group> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_unstable_by_key(|&(key, group)| match self.rank {
            Rank::Count => (!group.count, key),
            Rank::Slowest => (!group.max_us, key),
        });
        groups.into_iter().take(limit).map(|(_, group)| group.clone()).collect()
    }
}
