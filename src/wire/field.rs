//! What a RowDescription says of one column, and the formats that values travel in.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub type Oid = u32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// The relation that the column comes straight from, or 0.
    pub table: Oid,
    pub column: i16,
    /// For a domain, its base type.
    pub type_oid: Oid,
    pub type_len: i16,
    pub type_mod: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Text,
    Binary,
}

/// A Bind message's list of formats: none means text, and one stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Formats(pub SmallVec<Format, 8>);

impl Formats {
    pub fn all(format: Format) -> Self {
        Self(SmallVec::from([format]))
    }

    /// Whether the list can describe `count` values.
    pub fn fits(&self, count: usize) -> bool {
        self.0.len() <= 1 || self.0.len() == count
    }

    pub fn get(&self, index: usize) -> Format {
        let format = self.0.get(index).or(self.0.first());
        format.copied().unwrap_or(Format::Text)
    }
}
