//! The first rows of a relation.

use std::sync::Arc;

use crate::catalog::{Attribute, Relation};
use crate::types::{Cells, Column, Keeping, Table};

/// Rows of a relation. They live in memory only, so this is never made serialisable.
pub struct Sample {
    /// Some of the relation's readable columns, in order. All come from one statement.
    pub table: Arc<Table>,
    /// These are all the rows there are.
    pub whole: bool,
}

impl Sample {
    /// `cells` gives the rows of each of `attributes`, by its index among them.
    pub fn new(
        attributes: &[&Attribute],
        rows: usize,
        whole: bool,
        cells: impl Fn(usize, &Attribute) -> Cells,
    ) -> Self {
        let columns =
            attributes.iter().enumerate().map(|(index, attribute)| column(attribute, cells(index, attribute)));
        Self { table: Arc::new(Table { columns: columns.collect(), rows }), whole }
    }

    /// The attribute numbers of the columns that a sample of `relation` can have, ascending.
    pub fn list_readable_columns(relation: &Relation) -> Vec<i16> {
        let readable = relation.attributes.iter().filter(|attribute| attribute.readable);
        readable.map(|attribute| attribute.field.column).collect()
    }

    /// The readable attributes of `relation` whose numbers are in `columns`, which is ascending.
    pub fn select_attributes<'a>(relation: &'a Relation, columns: &[i16]) -> Vec<&'a Attribute> {
        let readable = relation.attributes.iter().filter(|attribute| attribute.readable);
        readable.filter(|attribute| columns.binary_search(&attribute.field.column).is_ok()).collect()
    }

    pub fn has_columns(&self, columns: impl IntoIterator<Item = i16>) -> bool {
        let stored = &self.table.columns;
        columns.into_iter().all(|number| stored.binary_search_by_key(&number, |column| column.field.column).is_ok())
    }

    /// Whether this sample answers every statement that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        let has_rows = self.whole || (!other.whole && self.table.rows >= other.table.rows);
        has_rows && self.has_columns(other.table.columns.iter().map(|column| column.field.column))
    }

    pub fn cells(&self, attribute: &Attribute) -> Option<&Cells> {
        let column = self.table.columns.iter().find(|column| column.field.column == attribute.field.column)?;
        Some(&column.cells)
    }
}

pub fn column(attribute: &Attribute, cells: Cells) -> Column {
    Column {
        field: attribute.field.clone(),
        declared_type: attribute.declared_type,
        collation: attribute.collation,
        keeping: Keeping::Exact,
        cells: Arc::new(cells),
    }
}
