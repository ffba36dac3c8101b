//! Builds a part's table as its rows arrive.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use regex::Regex;

use super::request::Request;
use crate::types::{Cells, Column, Keeping, Table, Value, oid};
use crate::wire::{Field, Format};

#[derive(Default)]
pub struct TableBuilder {
    fields: Vec<Field>,
    columns: Vec<RawCells>,
    rows: usize,
}

/// Catalog columns repeat a few values, so each is decoded only once, at the end.
#[derive(Default)]
struct RawCells {
    code_of: HashMap<Box<[u8]>, u32>,
    null: Option<u32>,
    codes: Vec<u32>,
}

impl RawCells {
    fn distinct(&self) -> usize {
        self.code_of.len() + usize::from(self.null.is_some())
    }

    fn push(&mut self, cell: Option<&[u8]>) {
        let next = self.distinct() as u32;
        let code = match cell {
            None => *self.null.get_or_insert(next),
            Some(bytes) => self.code_of.get(bytes).copied().unwrap_or_else(|| {
                self.code_of.insert(bytes.into(), next);
                next
            }),
        };
        self.codes.push(code);
    }

    fn finish(mut self, field: &Field, format: Format) -> Option<Cells> {
        let mut dictionary = vec![Value::Null; self.distinct()];
        for (bytes, code) in self.code_of {
            dictionary[code as usize] = match format {
                Format::Text => Value::from_text(field.type_oid, &bytes).ok()?,
                Format::Binary => Value::from_binary(field.type_oid, &bytes)?,
            };
        }
        self.codes.shrink_to_fit();
        Cells::from_parts(dictionary, self.codes)
    }
}

impl TableBuilder {
    pub fn push(&mut self, fields: &[Field], cells: &[Option<&[u8]>]) {
        if self.rows == 0 {
            self.fields = fields.to_vec();
            self.columns.resize_with(fields.len(), RawCells::default);
        }
        self.columns.iter_mut().zip(cells).for_each(|(column, &cell)| column.push(cell));
        self.rows += 1;
    }

    /// `None` if a value cannot be read.
    pub fn finish(self, request: &Request) -> Option<Table> {
        let (source, rows, formats) = (request.source, self.rows, request.formats());
        let computed = |field: &Field| Column {
            field: field.clone(),
            declared_type: field.type_oid,
            collation: oid::NO_COLLATION,
            keeping: source.keeping(&field.name),
            cells: nulls(0),
        };
        let mut columns = request.layout.clone().unwrap_or_else(|| self.fields.iter().map(computed).collect());
        let mut received = self.columns.into_iter().enumerate();
        let withheld = nulls(rows);
        for column in &mut columns {
            if column.keeping != Keeping::Withheld {
                let (place, cells) = received.next().unwrap_or_default();
                column.cells = Arc::new(cells.finish(&column.field, formats.get(place))?);
            }
            let is_guarded = source.guarded.contains(&column.field.name.as_str());
            if column.keeping == Keeping::Withheld || is_guarded && column.cells.dictionary().iter().any(holds_secret) {
                (column.keeping, column.cells) = (Keeping::Withheld, withheld.clone());
            }
        }
        columns.iter().all(|column| column.cells.codes().len() == rows).then_some(Table { columns, rows })
    }
}

pub fn nulls(rows: usize) -> Arc<Cells> {
    Arc::new(std::iter::repeat_n(Value::Null, rows).collect())
}

/// For a list of `name=value` options or settings.
fn holds_secret(options: &Value) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i)pass|pwd|secret|token|key|credential|auth|conn[a-z_]*(info|str)|://.*@")
            .expect("a valid pattern")
    });
    options.as_items().unwrap_or_default().iter().filter_map(Value::as_str).any(|option| SECRET.is_match(option))
}
