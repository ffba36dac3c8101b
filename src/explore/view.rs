//! The part of the catalog that one role may read.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3Default;

use crate::catalog::{Catalog, Relation, RelationKind};
use crate::types::Oid;

pub struct View {
    pub role: String,
    /// Sorted by schema and name. A table's place here identifies it throughout this module.
    pub tables: Vec<Table>,
    pub(super) schemas: Vec<Schema>,
    /// Every relation, readable or not, by lower-case name.
    entries: HashMap<String, Vec<Entry>>,
}

/// A table or view of which the role may read at least one column.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub oid: Oid,
    pub schema: String,
    pub name: String,
    /// Quoted where SQL needs it.
    pub sql_schema: String,
    pub sql_name: String,
    /// `None` for an ordinary table.
    pub kind: Option<&'static str>,
    pub comment: Option<String>,
    pub estimated_rows: Option<u64>,
    pub row_security: bool,
    pub partitions: usize,
    pub columns: Vec<Column>,
    /// Places in `columns`. A key with a column that the role may not read is left out.
    pub primary_key: Vec<usize>,
    pub unique_keys: Vec<Vec<usize>>,
    pub references: Vec<Link>,
    pub referenced_by: Vec<Link>,
    /// Equal for tables with the same columns and keys.
    pub shape: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    pub sql_name: String,
    pub type_name: String,
    pub not_null: bool,
    pub comment: Option<String>,
    pub enum_labels: Option<Arc<[String]>>,
}

/// A foreign key, seen from either end.
#[derive(Clone, Debug)]
pub struct Link {
    pub columns: Vec<usize>,
    pub other: usize,
    pub other_columns: Vec<usize>,
}

pub(super) struct Schema {
    pub tables: Range<usize>,
    /// The first schema with the same tables, which may be this one.
    pub original: usize,
}

pub(super) struct Entry {
    pub schema: String,
    pub name: String,
    /// The table, or the one that this partition folds into. `None` if the role may not read it.
    pub table: Option<usize>,
    pub is_partition: bool,
    pub unreadable_columns: Vec<String>,
}

impl Table {
    pub fn qualified(&self) -> String {
        format!("{}.{}", self.sql_schema, self.sql_name)
    }

    pub(super) fn column_list(&self, columns: &[usize]) -> String {
        columns.iter().map(|&column| &self.columns[column].sql_name).join(", ")
    }

    fn of(catalog: &Catalog, relation: &Relation) -> Self {
        let columns = relation.attributes.iter().filter(|attribute| attribute.readable).map(|attribute| Column {
            name: attribute.field.name.clone(),
            sql_name: catalog.quote_ident(&attribute.field.name).into_owned(),
            type_name: attribute.type_name.clone(),
            not_null: attribute.not_null,
            comment: attribute.comment.clone(),
            enum_labels: attribute.enum_labels.clone(),
        });
        Self {
            oid: relation.oid,
            schema: relation.schema.clone(),
            name: relation.name.clone(),
            sql_schema: catalog.quote_ident(&relation.schema).into_owned(),
            sql_name: catalog.quote_ident(&relation.name).into_owned(),
            kind: match relation.kind {
                RelationKind::Table | RelationKind::Sequence => None,
                RelationKind::Partitioned => Some("partitioned table"),
                RelationKind::View => Some("view"),
                RelationKind::MaterializedView if relation.populated => Some("materialized view"),
                RelationKind::MaterializedView => Some("materialized view without data"),
                RelationKind::Foreign => Some("foreign table"),
            },
            comment: relation.comment.clone(),
            // The estimate counts rows that a policy hides.
            estimated_rows: relation.estimated_rows.filter(|_| !relation.row_security),
            row_security: relation.row_security,
            columns: columns.collect(),
            primary_key: places(relation, &relation.primary_key).unwrap_or_default(),
            unique_keys: relation.unique_keys.iter().filter_map(|key| places(relation, key)).collect(),
            ..Self::default()
        }
    }
}

/// Where these columns are among the readable ones, if all of them are.
fn places(relation: &Relation, numbers: &[i16]) -> Option<Vec<usize>> {
    let readable = || relation.attributes.iter().filter(|attribute| attribute.readable);
    numbers.iter().map(|&number| readable().position(|attribute| attribute.field.column == number)).collect()
}

fn is_readable(relation: &Relation) -> bool {
    relation.kind != RelationKind::Sequence && relation.attributes.iter().any(|attribute| attribute.readable)
}

/// The topmost readable table of which this is a partition, or else itself.
fn folded<'a>(catalog: &'a Catalog, relation: &'a Relation) -> &'a Relation {
    let ancestors = std::iter::successors(Some(relation), |child| catalog.relation(child.partition_of?));
    // A damaged catalog can make a table its own ancestor.
    ancestors.take(catalog.relations().len()).filter(|ancestor| is_readable(ancestor)).last().unwrap_or(relation)
}

pub(super) fn is_shown(catalog: &Catalog, relation: &Relation) -> bool {
    is_readable(relation) && folded(catalog, relation).oid == relation.oid
}

impl View {
    pub(super) fn of(catalog: &Catalog) -> Self {
        let shown = catalog.relations().iter().filter(|relation| is_shown(catalog, relation)).collect_vec();
        let place_of: HashMap<Oid, usize> = shown.iter().map(|relation| relation.oid).zip(0..).collect();
        let mut tables = shown.iter().map(|relation| Table::of(catalog, relation)).collect_vec();
        for (table, relation) in tables.iter_mut().zip(&shown) {
            let links = relation.foreign_keys.iter().filter_map(|key| {
                let other = *place_of.get(&key.target)?;
                let other_columns = places(shown[other], &key.target_columns)?;
                Some(Link { columns: places(relation, &key.columns)?, other, other_columns })
            });
            table.references = links.collect();
        }
        let mut entries = Vec::new();
        for relation in catalog.relations() {
            let top = folded(catalog, relation);
            let table = place_of.get(&top.oid).copied();
            let is_partition = top.oid != relation.oid;
            if let Some(table) = table.filter(|_| is_partition) {
                tables[table].partitions += 1;
            }
            let unreadable = top.attributes.iter().filter(|attribute| table.is_some() && !attribute.readable);
            let unreadable_columns = unreadable.map(|attribute| attribute.field.name.clone()).collect();
            let (schema, name) = (relation.schema.clone(), relation.name.clone());
            entries.push(Entry { schema, name, table, is_partition, unreadable_columns });
        }
        Self::new(catalog.role(), tables, entries)
    }

    fn new(role: &str, mut tables: Vec<Table>, all: Vec<Entry>) -> Self {
        for at in 0..tables.len() {
            for Link { columns, other, other_columns } in tables[at].references.clone() {
                tables[other].referenced_by.push(Link { columns: other_columns, other: at, other_columns: columns });
            }
            tables[at].shape = shape(&tables, &tables[at]);
        }
        let mut schemas: Vec<Schema> = Vec::new();
        let mut first_with = HashMap::default();
        for run in tables.chunk_by(|a, b| a.schema == b.schema) {
            let start = schemas.last().map_or(0, |schema| schema.tables.end);
            let structure = run.iter().map(|table| (&table.name, table.shape)).collect_vec();
            let original = *first_with.entry(structure).or_insert(schemas.len());
            schemas.push(Schema { tables: start..start + run.len(), original });
        }
        let mut entries = HashMap::<_, Vec<_>>::default();
        for entry in all {
            entries.entry(entry.name.to_lowercase()).or_default().push(entry);
        }
        Self { role: role.to_owned(), tables, schemas, entries }
    }

    /// Whatever the case of its letters, and whether or not the role may read it.
    pub(super) fn named(&self, name: &str) -> &[Entry] {
        self.entries.get(&name.to_lowercase()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn entry(&self, schema: &str, name: &str) -> Option<&Entry> {
        self.named(name).iter().find(|entry| entry.schema == schema && entry.name == name)
    }
}

fn shape(tables: &[Table], table: &Table) -> u64 {
    let mut hasher = Xxh3Default::new();
    for column in &table.columns {
        let type_name = column.type_name.strip_prefix(&table.sql_schema).and_then(|rest| rest.strip_prefix('.'));
        (&column.name, type_name.unwrap_or(&column.type_name), column.not_null, &column.enum_labels).hash(&mut hasher);
    }
    (table.kind, &table.primary_key, &table.unique_keys).hash(&mut hasher);
    for link in &table.references {
        let other = &tables[link.other];
        let elsewhere = (other.schema != table.schema).then_some(&other.schema);
        (&link.columns, elsewhere, &other.name, &link.other_columns).hash(&mut hasher);
    }
    hasher.finish()
}

#[cfg(test)]
impl View {
    /// From sorted tables, and the `schema.table` names of those that the role may not read.
    pub(super) fn with(role: &str, tables: Vec<Table>, unreadable: &[&str]) -> Self {
        let entry = |schema: &str, name: &str, table| Entry {
            schema: schema.to_owned(),
            name: name.to_owned(),
            table,
            is_partition: false,
            unreadable_columns: Vec::new(),
        };
        let shown = tables.iter().enumerate().map(|(at, table)| entry(&table.schema, &table.name, Some(at)));
        let hidden = unreadable.iter().filter_map(|name| name.split_once('.'));
        let entries = shown.chain(hidden.map(|(schema, name)| entry(schema, name, None))).collect();
        Self::new(role, tables, entries)
    }

    /// From lines such as `sales.orders: id total`.
    pub(super) fn sketch(role: &str, lines: &[&str], unreadable: &[&str]) -> Self {
        let tables = lines.iter().sorted().zip(1..).map(|(line, oid)| {
            let (name, columns) = line.split_once(':').unwrap();
            let (schema, name) = name.split_once('.').unwrap();
            Table::sketch(oid, schema, name, columns.split_whitespace())
        });
        Self::with(role, tables.collect(), unreadable)
    }
}

#[cfg(test)]
impl Table {
    pub(super) fn sketch<'a>(oid: Oid, schema: &str, name: &str, columns: impl Iterator<Item = &'a str>) -> Self {
        let quoted = |name: &str| match name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            true => name.to_owned(),
            false => format!("\"{}\"", name.replace('"', "\"\"")),
        };
        let column = |name: &str| Column {
            name: name.to_owned(),
            sql_name: quoted(name),
            type_name: "text".to_owned(),
            ..Column::default()
        };
        Self {
            oid,
            schema: schema.to_owned(),
            name: name.to_owned(),
            sql_schema: quoted(schema),
            sql_name: quoted(name),
            columns: columns.map(column).collect(),
            ..Self::default()
        }
    }
}
