//! The complete list of a column's values.

use super::{Distinct, sample};
use crate::catalog::Attribute;
use crate::types::{CellsBuilder, Table, Value, oid};

impl Distinct {
    /// Longer text is content, not a category.
    pub const MAX_VALUE_BYTES: usize = 200;

    /// How many rows that are not NULL show that this many values repeat.
    pub fn rows_to_repeat(values: usize) -> usize {
        2 * values
    }

    /// Judges the distinct values that a probe found in at least `filled_rows` rows that are not
    /// NULL. `None` if they may not be stored, because they would amount to the table's rows.
    pub fn of(values: Vec<String>, has_null: bool, filled_rows: usize) -> Option<Self> {
        let repeat = filled_rows >= Self::rows_to_repeat(values.len());
        (repeat && values.iter().all(|value| is_category(value))).then_some(Self::All { values, has_null })
    }

    /// A complete list as a one-column table, with NULL last.
    pub fn table(&self, attribute: &Attribute) -> Option<Table> {
        let Self::All { values, has_null } = self else { return None };
        let type_oid = attribute.field.type_oid;
        let mut cells = CellsBuilder::default();
        for text in values {
            // Strings and enum labels are the same bytes in both formats.
            cells.push(if type_oid == oid::BOOL { Value::Bool(text == "t") } else { Value::text(text.as_str()) });
        }
        if *has_null {
            cells.push(Value::Null);
        }
        let rows = values.len() + usize::from(*has_null);
        Some(Table { columns: vec![sample::column(attribute, cells.finish(true))], rows })
    }
}

/// Emails and URLs turn up under innocent names such as `owner` and `source`.
fn is_category(value: &str) -> bool {
    let is_email = value.split_once('@').is_some_and(|(_, domain)| domain.contains('.'));
    value.len() <= Distinct::MAX_VALUE_BYTES && !is_email && !value.contains("://")
}
