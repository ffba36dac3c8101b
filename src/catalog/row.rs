//! Reads stored tables by column name. A column that this server version lacks reads as NULL.

use crate::types::{Cells, Oid, Table, Value};

#[derive(Clone, Copy)]
pub struct Row<'a> {
    table: &'a Table,
    index: usize,
}

fn cells<'a>(table: &'a Table, column: &str) -> Option<&'a Cells> {
    table.columns.iter().find(|candidate| candidate.field.name == column).map(|column| &*column.cells)
}

impl<'a> Row<'a> {
    pub fn all(table: &'a Table) -> impl Iterator<Item = Self> {
        (0..table.rows).map(move |index| Self { table, index })
    }

    /// Uses the column's index.
    pub fn matching(table: &'a Table, column: &str, value: &Value) -> impl Iterator<Item = Self> + use<'a> {
        let rows = cells(table, column).map_or(&[][..], |cells| cells.rows_with(value));
        rows.iter().map(move |&index| Self { table, index: index as usize })
    }

    pub fn index(self) -> usize {
        self.index
    }

    pub fn get(self, column: &str) -> &'a Value {
        cells(self.table, column).map_or(&Value::Null, |cells| cells.get(self.index))
    }

    pub fn optional_text(self, column: &str) -> Option<String> {
        self.get(column).as_str().map(str::to_owned)
    }

    /// Empty for NULL.
    pub fn text(self, column: &str) -> &'a str {
        self.get(column).as_str().unwrap_or_default()
    }

    /// 0 for NULL.
    pub fn int(self, column: &str) -> i64 {
        self.get(column).as_int().unwrap_or_default()
    }

    /// 0 for NULL.
    pub fn oid(self, column: &str) -> Oid {
        self.get(column).as_oid().unwrap_or_default()
    }

    /// False for NULL.
    pub fn flag(self, column: &str) -> bool {
        self.get(column).as_bool().unwrap_or_default()
    }

    /// Empty for NULL.
    pub fn items(self, column: &str) -> &'a [Value] {
        self.get(column).as_items().unwrap_or_default()
    }
}

pub fn oid_value(oid: Oid) -> Value {
    Value::Int(oid.into())
}
