//! What is known of the rows in a role's tables: profiles, value lists and samples.

mod list;
pub mod names;
mod policy;
mod rendering;
mod sample;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use policy::{Policies, Policy};
pub use rendering::{Rendering, has_binary_form};
pub use sample::{Sample, column};

use crate::types::Oid;

/// One role's profiles, by relation.
pub type Profiles = BTreeMap<Oid, Arc<TableProfile>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TableProfile {
    pub profiled_at: jiff::Timestamp,
    pub estimated_rows: Option<u64>,
    /// From the best `updated_at`-like column.
    pub newest: Option<jiff::civil::Date>,
    /// By column name.
    pub columns: BTreeMap<String, ColumnProfile>,
    /// One for each part that the profile holds.
    pub observations: BTreeMap<Part, Observation>,
}

/// A part of a profile that holds values from rows, unlike the estimates.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    Newest,
    /// The list of the column with this name.
    List(String),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub taken_at: jiff::Timestamp,
    /// It was true at the store's last confirmation, or since.
    pub is_current: bool,
}

impl TableProfile {
    pub fn is_current(&self, part: &Part) -> bool {
        self.observations.get(part).is_some_and(|observation| observation.is_current)
    }

    /// When `part` was read, if it may be outdated. Any part may be unless the store `is_confirmed` within `max_age`.
    pub fn get_time_if_outdated(&self, part: &Part, is_confirmed: bool) -> Option<jiff::Timestamp> {
        let observation = self.observations.get(part)?;
        (!(observation.is_current && is_confirmed)).then_some(observation.taken_at)
    }

    pub fn remove_part(&mut self, part: &Part) {
        self.observations.remove(part);
        match part {
            Part::Newest => self.newest = None,
            Part::List(name) => self.columns.get_mut(name).into_iter().for_each(|column| column.distinct = None),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnProfile {
    /// Always an estimate: from statistics, or from the first rows.
    pub null_fraction: Option<f32>,
    pub distinct: Option<Distinct>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Distinct {
    /// Every value there was when it was probed, in the warehouse's order.
    All { values: Vec<String>, has_null: bool },
    /// At least this many: `9+`.
    AtLeast(usize),
}
