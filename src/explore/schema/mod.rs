//! The whole schema as YAML for a prompt, given up a little at a time until it fits a budget.
//!
//! The text depends on nothing but the facts and the budget, so prompt caches hold.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::describe::{Detail, Facts};
use super::view::Schema;
use super::yaml;

/// Tables are cut no further than this many a schema before columns are cut instead.
const TABLES_BEFORE_COLUMNS: usize = 3;
const SHORT_ENUM: usize = 8;

#[derive(Clone, Copy)]
struct Rung {
    detail: Detail,
    max_enum_labels: usize,
    /// An enum is listed if at least this many columns use it.
    min_enum_uses: usize,
    deduplicate: bool,
}

pub fn render(facts: &Facts, budget: usize) -> String {
    if facts.view.tables.is_empty() {
        return within(budget, "# This role can read no tables.\n".to_owned()).unwrap_or_default();
    }
    let detail = Detail { standalone: false, ..Detail::ALL };
    let full = Rung { detail, max_enum_labels: usize::MAX, min_enum_uses: 1, deduplicate: false };
    let short_enums = Rung { max_enum_labels: SHORT_ENUM, ..full };
    let common_enums = Rung { min_enum_uses: 2, ..short_enums };
    let unprofiled = Rung { detail: Detail { profiles: false, ..detail }, ..common_enums };
    let deduplicated = Rung { deduplicate: true, ..unprofiled };
    let terse = Rung { detail: Detail { prose: false, ..deduplicated.detail }, ..deduplicated };
    let narrow = Rung { detail: Detail { max_columns: 8, ..terse.detail }, ..terse };
    let untyped = Rung { detail: Detail { types: false, ..narrow.detail }, ..narrow };

    let page = Page::new(facts, budget);
    let whole = [full, short_enums, common_enums, unprofiled, deduplicated, terse];
    (whole.into_iter().find_map(|rung| page.tables(rung, usize::MAX)))
        .or_else(|| page.most_tables(terse, page.essential))
        .or_else(|| page.most_tables(narrow, page.essential))
        .or_else(|| page.most_tables(untyped, 1))
        .or_else(|| page.names())
        .or_else(|| page.counts())
        .unwrap_or_default()
}

fn within(budget: usize, text: String) -> Option<String> {
    (text.chars().count() <= budget).then_some(text)
}

/// The text for the largest count from `least` to `most` that has one.
fn largest(least: usize, most: usize, text: impl Fn(usize) -> Option<String>) -> Option<String> {
    let (mut best, mut fits, mut too_many) = (text(least)?, least, most + 1);
    while fits + 1 < too_many {
        let count = fits.midpoint(too_many);
        match text(count) {
            Some(text) => (best, fits) = (text, count),
            None => too_many = count,
        }
    }
    Some(best)
}

struct Page<'a> {
    facts: &'a Facts<'a>,
    budget: usize,
    /// For each schema, the names of the later ones with the same structure.
    copies: Vec<Vec<&'a str>>,
    /// For each table outside those copies, how many are kept in preference to it.
    turn: Vec<usize>,
    /// How many turns give each schema its [`TABLES_BEFORE_COLUMNS`].
    essential: usize,
    enum_uses: HashMap<&'a str, usize>,
}

impl<'a> Page<'a> {
    fn new(facts: &'a Facts<'a>, budget: usize) -> Self {
        let (tables, schemas) = (&facts.view.tables, &facts.view.schemas);
        let importance = |at: usize| Reverse(2 * tables[at].referenced_by.len() + tables[at].references.len());
        let mut copies = vec![Vec::new(); schemas.len()];
        let mut queue = Vec::new();
        for (at, schema) in schemas.iter().enumerate() {
            if schema.original == at {
                queue.extend(schema.tables.clone().sorted_by_key(|&table| importance(table)).enumerate());
            } else {
                copies[schema.original].push(tables[schema.tables.start].sql_schema.as_str());
            }
        }
        queue.sort_by_key(|&(rank, table)| (rank, importance(table)));
        let mut turn = vec![0; tables.len()];
        for (place, &(_, table)) in queue.iter().enumerate() {
            turn[table] = place;
        }
        let essential = queue.partition_point(|(rank, _)| *rank < TABLES_BEFORE_COLUMNS);
        let mut enum_uses = HashMap::default();
        for column in tables.iter().flat_map(|table| &table.columns).filter(|column| column.enum_labels.is_some()) {
            *enum_uses.entry(column.type_name.as_str()).or_default() += 1;
        }
        Self { facts, budget, copies, turn, essential, enum_uses }
    }

    /// Each schema to show, with its key and the remark that names its copies.
    fn schemas(&self, deduplicate: bool) -> impl Iterator<Item = (&'a Schema, String, String)> {
        let view = self.facts.view;
        let shown = view.schemas.iter().enumerate().filter(move |(at, schema)| !deduplicate || schema.original == *at);
        shown.map(move |(at, schema)| {
            let remark = match deduplicate && !self.copies[at].is_empty() {
                true => format!("same structure also applies to: {}", self.copies[at].join(", ")),
                false => String::new(),
            };
            (schema, yaml::scalar(&view.tables[schema.tables.start].sql_schema).into_owned(), remark)
        })
    }

    fn most_tables(&self, rung: Rung, least: usize) -> Option<String> {
        largest(least, self.turn.len(), |kept| self.tables(rung, kept))
    }

    /// The `kept` most important tables in detail, and the names of the rest.
    fn tables(&self, rung: Rung, kept: usize) -> Option<String> {
        let tables = &self.facts.view.tables;
        let mut out = "schemas:\n".to_owned();
        let mut first_with = HashMap::default();
        let mut enums = BTreeMap::new();
        for (schema, key, remark) in self.schemas(rung.deduplicate) {
            out += &format!("  {key}:");
            yaml::end_line(&mut out, &remark);
            let (shown, omitted): (Vec<_>, Vec<_>) = schema.tables.clone().partition(|&at| self.turn[at] < kept);
            for at in shown {
                let table = &tables[at];
                let first = *first_with.entry(table.shape).or_insert(at);
                if rung.deduplicate && first != at {
                    out += &format!("    {}:", yaml::scalar(&table.sql_name));
                    yaml::end_line(&mut out, &format!("same structure as {}", tables[first].qualified()));
                    continue;
                }
                self.facts.write_table(&mut out, "    ", &table.sql_name, at, rung.detail);
                let columns = table.columns.iter().filter(|_| rung.detail.types);
                enums.extend(columns.filter_map(|column| Some((&*column.type_name, column.enum_labels.as_ref()?))));
                if out.len() / char::MAX_LEN_UTF8 > self.budget {
                    return None;
                }
            }
            if !omitted.is_empty() {
                let names = omitted.iter().map(|&at| &tables[at].sql_name).join(", ");
                out +=
                    &format!("    # other tables (details omitted, use describe_tables): {}\n", yaml::comment(&names));
            }
        }
        enums.retain(|name, _| self.enum_uses[name] >= rung.min_enum_uses);
        out += if enums.is_empty() { "" } else { "enums:\n" };
        for (name, labels) in enums {
            out += &format!("  {}: {}", yaml::scalar(name), yaml::list(labels.iter().take(rung.max_enum_labels)));
            let more = labels.len().saturating_sub(rung.max_enum_labels);
            yaml::end_line(&mut out, &if more > 0 { format!("and {more} more") } else { String::new() });
        }
        within(self.budget, out)
    }

    fn names(&self) -> Option<String> {
        let mut out = "# Table names only (details omitted, use describe_tables).\nschemas:\n".to_owned();
        for (schema, key, remark) in self.schemas(true) {
            let tables = &self.facts.view.tables[schema.tables.clone()];
            out += &format!("  {key}: {}", yaml::list(tables.iter().map(|table| &table.sql_name)));
            yaml::end_line(&mut out, &remark);
        }
        within(self.budget, out)
    }

    /// How many tables there are in as many schemas as fit.
    fn counts(&self) -> Option<String> {
        let (tables, schemas) = (self.facts.view.tables.len(), self.facts.view.schemas.len());
        let lines = self.schemas(false).map(|(schema, key, _)| format!("  {key}: {}\n", schema.tables.len()));
        let lines = lines.collect_vec();
        largest(0, schemas, |listed| {
            let mut out = format!("# {tables} tables in {schemas} schemas: find them with search_catalog.\n");
            if listed > 0 {
                out += "table_counts:\n";
                out += &lines[..listed].concat();
                out += &if listed < schemas { format!("  # and {} more\n", schemas - listed) } else { String::new() };
            }
            within(self.budget, out)
        })
    }
}
