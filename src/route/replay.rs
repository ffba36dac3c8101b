//! Answers that were already given, kept as encoded frames.

use std::sync::Arc;

use super::{Answer, Asker, Question};
use crate::store::{Reads, Stamp};
use crate::types::{Oid, Settings};
use crate::wire::frontend::Bound;

/// One answer may take this share of the cache.
const LARGEST_SHARE: u64 = 8;
/// What an entry costs besides its text and rows, and what each of its columns does.
const ENTRY_BYTES: usize = 400;
const FIELD_BYTES: usize = 64;

pub struct Replay {
    entries: moka::sync::Cache<Key, Arc<Entry>, foldhash::fast::RandomState>,
    pub largest: usize,
}

/// Everything that an answer depends on, but for the stored data that the stamp stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    role: Arc<str>,
    sql: Box<str>,
    declared: Box<[Oid]>,
    /// Absent for a description.
    bound: Option<Bound>,
    row_limit: Option<u32>,
    settings: Settings,
}

pub struct Entry {
    pub answer: Answer,
    pub reads: Reads,
    pub stamp: Stamp,
    pub generation: u64,
}

impl Key {
    pub fn new(asker: &Asker, question: &Question) -> Self {
        Self {
            role: asker.role.clone(),
            sql: question.sql.into(),
            declared: question.declared.into(),
            bound: question.bound.cloned(),
            row_limit: question.row_limit,
            settings: question.settings.clone(),
        }
    }

    pub fn is_for_description(&self) -> bool {
        self.bound.is_none()
    }
}

impl Replay {
    pub fn new(bytes: u64) -> Self {
        let weigh = |key: &Key, entry: &Arc<Entry>| {
            let values: usize =
                key.bound.iter().flat_map(|bound| &bound.values).flatten().map(|value| value.len()).sum();
            let fields = entry.answer.description.fields.len() * FIELD_BYTES;
            let bytes = ENTRY_BYTES + key.sql.len() + values + fields + entry.answer.rows.len();
            bytes.try_into().unwrap_or(u32::MAX)
        };
        let entries = moka::sync::Cache::builder().max_capacity(bytes).weigher(weigh);
        Self { entries: entries.build_with_hasher(Default::default()), largest: (bytes / LARGEST_SHARE) as usize }
    }

    pub fn get(&self, key: &Key) -> Option<Arc<Entry>> {
        self.entries.get(key)
    }

    pub fn insert(&self, key: Key, mut entry: Entry) {
        if entry.answer.rows.len() <= self.largest {
            // The rows may be a slice of a larger buffer, which the weight would not show.
            entry.answer.rows = bytes::Bytes::copy_from_slice(&entry.answer.rows);
            self.entries.insert(key, Arc::new(entry));
        }
    }
}
