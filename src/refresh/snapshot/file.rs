//! A snapshot on disk: its parts, then a checksum.
//!
//! Values are kept in Postgres' text form. That has no nesting for a damaged file to deepen, and
//! reading it back gives each value the shape that its column's type promises.

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::request::FACTS;
use crate::catalog::{CONNECTION_FACTS_SQL, Catalog, Dialect, Parts, SOURCES, Source};
use crate::store::sealed;
use crate::types::{Cells, Column, Keeping, Oid, Table, Value, oid};
use crate::wire::{Field, Format};

const FORMAT_VERSION: u32 = 1;
/// As in Postgres.
const MOST_COLUMNS: usize = 1_664;
const KEEPINGS: [Keeping; 3] = [Keeping::Exact, Keeping::Estimate, Keeping::Withheld];

/// Followed by `parts` of [`Part`], each followed by its columns.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    dialect: Dialect,
    greeting: Cow<'a, [(String, String)]>,
    hash: &'a str,
    parts: usize,
}

#[derive(Serialize, Deserialize)]
struct Part<'a> {
    name: &'a str,
    /// `None` if the warehouse refused it.
    columns: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct SavedColumn<'a> {
    field: Cow<'a, Field>,
    declared_type: Oid,
    collation: Oid,
    keeping: usize,
    dictionary: Vec<Option<Cow<'a, str>>>,
    codes: Cow<'a, [u32]>,
}

/// Replaces the file in one step. Blocks.
pub fn save(catalog: &Catalog, hash: &str, path: &Path) -> io::Result<()> {
    sealed::write(path, &format(), &encode(catalog, hash).map_err(io::Error::other)?)
}

/// `None` if the file is missing, damaged or of another version. Blocks.
pub fn load(path: &Path) -> Option<(Catalog, String)> {
    decode(&sealed::read(path, &format())?)
}

/// All that decides what a snapshot holds.
fn format() -> String {
    format!("{FORMAT_VERSION} {SOURCES:?} {FACTS} {CONNECTION_FACTS_SQL}")
}

/// The file without its checksum.
pub fn encode(catalog: &Catalog, hash: &str) -> postcard::Result<Vec<u8>> {
    let parts = catalog.parts();
    let header = Header { dialect: catalog.dialect(), greeting: catalog.greeting().into(), hash, parts: parts.len() };
    let mut bytes = postcard::to_stdvec(&header)?;
    for (name, table) in parts {
        bytes = postcard::to_extend(&Part { name, columns: table.as_ref().map(|table| table.columns.len()) }, bytes)?;
        for column in table.iter().flat_map(|table| &table.columns) {
            bytes = postcard::to_extend(&SavedColumn::of(column).ok_or(postcard::Error::SerdeSerCustom)?, bytes)?;
        }
    }
    Ok(bytes)
}

/// Reads what [`encode`] wrote. Whatever the bytes, it takes memory only in proportion to them.
pub fn decode(mut bytes: &[u8]) -> Option<(Catalog, String)> {
    let header: Header = next(&mut bytes)?;
    let mut parts = Parts::default();
    for _ in 0..header.parts {
        let part: Part = next(&mut bytes)?;
        let table = match part.columns {
            Some(columns) => Some(Arc::new(table(&mut bytes, columns)?)),
            None => None,
        };
        parts.insert(Source::named(part.name)?.name, table);
    }
    let Header { dialect, greeting, hash, .. } = header;
    bytes.is_empty().then(|| (Catalog::new(dialect, greeting.into_owned(), parts), hash.to_owned()))
}

fn next<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).ok()?;
    *bytes = rest;
    Some(value)
}

fn table(bytes: &mut &[u8], columns: usize) -> Option<Table> {
    let places = (columns <= MOST_COLUMNS).then_some(0..columns)?;
    let columns: Vec<_> = places.map(|_| next::<SavedColumn>(bytes)?.restore()).collect::<Option<_>>()?;
    let rows = columns.first().map_or(0, |column| column.cells.codes().len());
    columns.iter().all(|column| column.cells.codes().len() == rows).then_some(Table { columns, rows })
}

impl<'a> SavedColumn<'a> {
    fn of(column: &'a Column) -> Option<Self> {
        let print = |value: &'a Value| match value {
            Value::Null => Some(None),
            Value::Text(text) => Some(Some(Cow::Borrowed(&**text))),
            _ => {
                let mut text = Vec::new();
                value.write(column.field.type_oid, Format::Text, &mut text).ok()?;
                Some(Some(String::from_utf8(text).ok()?.into()))
            }
        };
        Some(Self {
            field: Cow::Borrowed(&column.field),
            declared_type: column.declared_type,
            collation: column.collation,
            keeping: KEEPINGS.iter().position(|&keeping| keeping == column.keeping)?,
            dictionary: column.cells.dictionary().iter().map(print).collect::<Option<_>>()?,
            codes: column.cells.codes().into(),
        })
    }

    fn restore(self) -> Option<Column> {
        // No catalog has a numeric column, and a few digits of one can stand for very many.
        let type_oid = self.field.type_oid;
        if oid::element_of(type_oid).unwrap_or(type_oid) == oid::NUMERIC {
            return None;
        }
        let read = |text: &Option<Cow<str>>| match text {
            Some(text) => Value::from_text(type_oid, text.as_bytes()).ok(),
            None => Some(Value::Null),
        };
        let dictionary = self.dictionary.iter().map(read).collect::<Option<_>>()?;
        Some(Column {
            field: self.field.into_owned(),
            declared_type: self.declared_type,
            collation: self.collation,
            keeping: *KEEPINGS.get(self.keeping)?,
            cells: Arc::new(Cells::from_parts(dictionary, self.codes.into_owned())?),
        })
    }
}
