//! Postgres values, their text and binary forms, and tables of them.

mod array;
mod codec;
mod declined;
pub mod float;
pub mod numeric;
pub mod oid;
mod settings;
mod table;
mod value;

pub use crate::wire::Oid;
pub use array::{write_record_text, write_sized};
pub use declined::{Declined, Eval, Need, Remedy, decline};
pub use settings::{Settings, is_utc};
pub use table::{Cells, CellsBuilder, Column, Keeping, Table};
pub use value::{Array, Opaque, Value};

/// The white space that input functions skip: C's `isspace`.
pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}
