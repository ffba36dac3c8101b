//! Deparsed SQL under a session's own settings.
//!
//! It is stored as the role's defaults print it. For other settings it is translated where the result
//! is certain, and otherwise fetched once as a variant.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::requalify::Requalifier;
use super::{Catalog, Row, Source, not_loaded};
use crate::sql::lexer::{self, Kind, Token};
use crate::types::{Column, Declined, Eval, Keeping, Oid, Settings, Table, Value, is_utc};

/// Beyond this many fetched variants, or translated tables, the oldest goes.
const MAX_TABLES: usize = 32;

/// The settings that deparsed text depends on, with equivalent values made equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendering {
    path: Arc<[Oid]>,
    /// The values of [`Rendering::SETTINGS`], after `search_path`.
    output: [String; 8],
}

impl Rendering {
    pub const SETTINGS: [&str; 9] = [
        "search_path",
        "timezone",
        "datestyle",
        "intervalstyle",
        "extra_float_digits",
        "bytea_output",
        "lc_monetary",
        "standard_conforming_strings",
        "quote_all_identifiers",
    ];

    fn of(catalog: &Catalog, settings: &Settings) -> Eval<Self> {
        let is_iso = catalog.show(settings, "datestyle").is_some_and(|style| style.starts_with("ISO"));
        let output = std::array::from_fn(|place| {
            let name = Self::SETTINGS[place + 1];
            let value = catalog.show(settings, name).unwrap_or_default();
            let value = match (name, value) {
                ("timezone", zone) if is_iso && is_utc(zone) => "UTC",
                ("datestyle", _) if is_iso => "ISO",
                ("extra_float_digits", "1" | "2" | "3") => "1",
                _ => value,
            };
            value.to_owned()
        });
        Ok(Self { path: catalog.search_path(settings)?, output })
    }

    /// Whether the text's quoting and constants come out the same under both.
    fn prints_alike(&self, other: &Self, text: &str) -> bool {
        let names = Self::SETTINGS[1..].iter().zip(self.output.iter().zip(&other.output));
        names.filter(|(_, (own, other))| own != other).all(|(&name, _)| {
            let tokens: Vec<Token> = lexer::tokens(text).collect();
            let is_textual = |at: usize| match &tokens[at + 1..] {
                [cast, ty, ..] => {
                    cast.is("::") && ty.is_any(&["text", "bpchar", "character", "name", "regclass", "jsonb"])
                }
                _ => false,
            };
            let strings = tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::String);
            // A function's body is dollar-quoted, and printed as it was written.
            let mut constants = strings.filter(|(at, token)| !is_textual(*at) && !token.text.starts_with('$'));
            match name {
                "quote_all_identifiers" => false,
                "standard_conforming_strings" => !text.contains('\\'),
                "bytea_output" => constants.next().is_none(),
                "timezone" => !constants.any(|(_, token)| token.text.contains(':')),
                _ => !constants.any(|(_, token)| token.text.contains(|c: char| c.is_ascii_digit())),
            }
        })
    }
}

/// Tables for renderings other than the default, oldest first. `None` is one that cannot be had.
#[derive(Clone, Default)]
pub(super) struct Variants(VecDeque<(Rendering, &'static str, Option<Arc<Table>>)>);

impl Variants {
    fn get(&self, rendering: &Rendering, part: &str) -> Option<&Option<Arc<Table>>> {
        self.0.iter().find(|(key, name, _)| *name == part && key == rendering).map(|(_, _, table)| table)
    }

    fn add(&mut self, rendering: Rendering, part: &'static str, table: Option<Arc<Table>>) {
        if self.0.len() == MAX_TABLES {
            self.0.pop_front();
        }
        self.0.push_back((rendering, part, table));
    }
}

pub(super) type Translations = Mutex<Variants>;

/// From the role's default rendering to a session's.
struct Change {
    from: Rendering,
    to: Rendering,
}

impl Catalog {
    /// `None` if the session prints as the role's defaults do.
    fn change(&self, settings: &Settings) -> Eval<Option<Change>> {
        if !settings.iter().any(|(name, _)| Rendering::SETTINGS.contains(&name)) {
            return Ok(None);
        }
        let change = Change { from: Rendering::of(self, &Settings::default())?, to: Rendering::of(self, settings)? };
        Ok((change.from != change.to).then_some(change))
    }

    /// The same generation, with a part that was read under these settings.
    pub fn with_part(&self, settings: &Settings, source: &'static Source, table: Option<Arc<Table>>) -> Self {
        match self.change(settings) {
            Ok(None) => {}
            _ if source.deparsed.is_empty() => {}
            change => {
                let mut next = self.clone();
                if let Ok(Some(change)) = change {
                    next.variants.add(change.to, source.name, table);
                }
                return next;
            }
        }
        self.with_parts(&[], [(source.name, table)].into_iter().collect())
    }

    fn variant(&self, change: &Change, source: &Source) -> Option<Eval<&Arc<Table>>> {
        let variant = self.variants.get(&change.to, source.name)?.as_ref();
        Some(variant.ok_or_else(|| Declined::new(format!("the warehouse refused to give {}", source.name))))
    }

    /// A whole part, as this session would see it.
    pub(super) fn rendered(&self, settings: &Settings, source: &'static Source) -> Eval<Arc<Table>> {
        let Some(change) = self.change(settings)? else { return self.part(source.name).cloned() };
        if let Some(variant) = self.variant(&change, source) {
            return variant.cloned();
        }
        let stored = self.part(source.name)?;
        if source.deparsed.is_empty() {
            return Ok(if change.from.output == change.to.output { stored.clone() } else { without_opaque(stored) });
        }
        let known = self.shared.translations.lock().get(&change.to, source.name).cloned();
        let translated = known.unwrap_or_else(|| {
            let columns = stored.columns.iter().map(|column| self.translate_column(&change, source, column));
            let table = columns.collect::<Option<_>>().map(|columns| Arc::new(Table { columns, rows: stored.rows }));
            self.shared.translations.lock().add(change.to.clone(), source.name, table.clone());
            table
        });
        translated.ok_or_else(|| not_loaded(source))
    }

    /// One deparsed value of a part, as this session would see it. `None` if `pick` finds no row.
    pub fn deparsed(
        &self,
        settings: &Settings,
        part: &str,
        column: &str,
        pick: impl for<'a> Fn(&'a Table) -> Option<Row<'a>>,
    ) -> Eval<Option<Value>> {
        let cell = |table: &Table| pick(table).map(|row| row.get(column).clone());
        let (Some(change), Some(source)) = (self.change(settings)?, Source::named(part)) else {
            return self.table(part).map(cell);
        };
        if let Some(variant) = self.variant(&change, source) {
            return variant.map(|table| cell(table));
        }
        let translate = |value| self.translate(&change, source, column, &value).ok_or_else(|| not_loaded(source));
        cell(self.table(part)?).map(translate).transpose()
    }

    fn translate_column(&self, change: &Change, source: &Source, column: &Column) -> Option<Column> {
        let name = column.field.name.as_str();
        if !source.deparsed.contains(&name) {
            return Some(column.clone());
        }
        let values = column.cells.dictionary().iter().map(|value| self.translate(change, source, name, value));
        let values = values.collect::<Option<Vec<_>>>()?;
        let cells = column.cells.codes().iter().map(|&code| values[code as usize].clone()).collect();
        Some(Column { cells: Arc::new(cells), ..column.clone() })
    }

    fn translate(&self, Change { from, to }: &Change, source: &Source, column: &str, value: &Value) -> Option<Value> {
        match value.as_str() {
            Some(text) if source.is_prose || !from.prints_alike(to, text) => None,
            Some(text) if from.path != to.path => Requalifier { catalog: self, from: &from.path, to: &to.path }
                .translate(text, source.headed.contains(&column))
                .map(Value::text),
            _ => Some(value.clone()),
        }
    }
}

/// Withholds the values, such as timestamps, that are stored as the default output settings print them.
fn without_opaque(stored: &Arc<Table>) -> Arc<Table> {
    // Every value of a column but NULL is of one kind, so its first two tell.
    let is_opaque =
        |column: &Column| column.cells.dictionary().iter().take(2).any(|value| matches!(value, Value::Opaque(_)));
    if !stored.columns.iter().any(is_opaque) {
        return stored.clone();
    }
    let mut table = Table::clone(stored);
    table.columns.iter_mut().filter(|column| is_opaque(column)).for_each(|column| column.keeping = Keeping::Withheld);
    Arc::new(table)
}
