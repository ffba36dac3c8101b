//! The users' tables and views, in a form that does not depend on the dialect.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Catalog, Dialect, Found, Privileges, Row, Securable, oid_value, other};
use crate::types::oid::PG_CLASS;
use crate::types::{Oid, Settings, Value};
use crate::wire::Field;

/// A table, view or the like outside the system schemas.
#[derive(Clone, Debug)]
pub struct Relation {
    pub oid: Oid,
    pub schema: String,
    pub name: String,
    pub kind: RelationKind,
    pub comment: Option<String>,
    /// Summed over partitions. `None` if never analysed.
    pub estimated_rows: Option<u64>,
    pub pages: u64,
    pub partition_of: Option<Oid>,
    /// Partitions and inheritance children.
    pub children: Vec<Oid>,
    /// Without the dropped ones, in order.
    pub attributes: Vec<Attribute>,
    pub primary_key: Vec<i16>,
    pub unique_keys: Vec<Vec<i16>>,
    pub foreign_keys: Vec<ForeignKey>,
    pub row_security: bool,
    /// On an engine other than Postgres: why the rows must not be sampled, besides `row_security`.
    pub no_sample_reason: Option<&'static str>,
    /// False for a materialised view WITH NO DATA.
    pub populated: bool,
    /// For a view or materialised view: every relation it reads, directly or through other views.
    pub reads: Vec<Oid>,
    /// False for a view that reaches a system relation, a function that is not built in, or one that
    /// is neither IMMUTABLE nor a date and time conversion.
    pub deterministic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelationKind {
    Table,
    Partitioned,
    View,
    MaterializedView,
    Foreign,
    Sequence,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// As `SELECT *` describes it, so it has the name and number.
    pub field: Field,
    pub declared_type: Oid,
    /// As `format_type` prints it.
    pub type_name: String,
    pub collation: Oid,
    pub not_null: bool,
    pub default: Option<String>,
    pub comment: Option<String>,
    /// In their order, if the type is an enum.
    pub enum_labels: Option<Arc<[String]>>,
    /// The role has USAGE on the schema, and SELECT on the relation or this column.
    pub readable: bool,
}

#[derive(Clone, Debug)]
pub struct ForeignKey {
    pub columns: Vec<i16>,
    pub target: Oid,
    pub target_columns: Vec<i16>,
}

#[derive(Default)]
pub(super) struct Relations {
    sorted: Vec<Relation>,
    by_oid: HashMap<Oid, usize>,
}

impl Relations {
    pub fn of(catalog: &Catalog) -> Self {
        let mut sorted = match catalog.dialect() {
            Dialect::Postgres => catalog.all_rows("pg_class").filter_map(|row| relation(catalog, row)).collect(),
            Dialect::Redshift | Dialect::Other => other::relations(catalog),
        };
        sorted.sort_by(|a, b| (&a.schema, &a.name).cmp(&(&b.schema, &b.name)));
        let by_oid = sorted.iter().enumerate().map(|(place, relation)| (relation.oid, place)).collect();
        Self { sorted, by_oid }
    }

    pub fn named(&self, schema: &str, name: &str) -> Option<Found<'_>> {
        let place = self.sorted.binary_search_by(|relation| (&*relation.schema, &*relation.name).cmp(&(schema, name)));
        Some(Found::User(&self.sorted[place.ok()?]))
    }
}

impl Catalog {
    /// Sorted by schema and name.
    pub fn relations(&self) -> &[Relation] {
        &self.relations.sorted
    }

    pub fn relation(&self, oid: Oid) -> Option<&Relation> {
        self.relations.by_oid.get(&oid).map(|&place| &self.relations.sorted[place])
    }

    /// Its partitions or inheritance children.
    pub fn children(&self, relation: Oid) -> impl Iterator<Item = Oid> {
        self.rows_where("pg_inherits", "inhparent", &oid_value(relation)).map(|row| row.oid("inhrelid"))
    }

    /// The table or index that this one is a partition of.
    pub fn partition_parent(&self, relation: Oid) -> Option<Oid> {
        let mut parents = self.rows_where("pg_inherits", "inhrelid", &oid_value(relation));
        parents
            .next()
            .filter(|_| self.by_oid("pg_class", relation).is_some_and(|row| row.flag("relispartition")))
            .map(|row| row.oid("inhparent"))
    }

    /// Its rows of `pg_attribute`, without dropped and system columns.
    pub fn columns_of(&self, relation: Oid) -> impl Iterator<Item = Row<'_>> {
        let rows = self.rows_where("pg_attribute", "attrelid", &oid_value(relation));
        rows.filter(|row| row.int("attnum") > 0 && !row.flag("attisdropped")).sorted_by_key(|row| row.int("attnum"))
    }
}

/// `start` and everything that `next` leads to from it, breadth first, each once.
pub fn closure<I: IntoIterator<Item = Oid>>(start: Oid, next: impl Fn(Oid) -> I) -> Vec<Oid> {
    let (mut found, mut seen, mut at) = (vec![start], HashSet::from_iter([start]), 0);
    while let Some(&oid) = found.get(at) {
        found.extend(next(oid).into_iter().filter(|&oid| seen.insert(oid)));
        at += 1;
    }
    found
}

fn relation(catalog: &Catalog, row: Row) -> Option<Relation> {
    let kind = match row.text("relkind") {
        "r" => RelationKind::Table,
        "p" => RelationKind::Partitioned,
        "v" => RelationKind::View,
        "m" => RelationKind::MaterializedView,
        "f" => RelationKind::Foreign,
        "S" => RelationKind::Sequence,
        _ => return None,
    };
    let schema = catalog.schema_name(row.oid("relnamespace")).filter(|name| !catalog.is_system_schema(name))?;
    let (oid, key) = (row.oid("oid"), row.get("oid"));
    let (estimated_rows, pages) = size(catalog, row);
    let is_view = matches!(kind, RelationKind::View | RelationKind::MaterializedView);
    let reads = if is_view { catalog.relations_read_by(oid) } else { Vec::new() };
    let unique = catalog.rows_where("pg_index", "indrelid", key).filter(|index| {
        index.flag("indisunique")
            && index.flag("indisvalid")
            && index.get("indpred").is_null()
            && index.get("indexprs").is_null()
    });
    let key_columns =
        |index: Row| numbers(index.items("indkey")).into_iter().take(index.int("indnkeyatts") as usize).collect();
    let (primary, unique): (Vec<_>, Vec<_>) = unique.partition(|index| index.flag("indisprimary"));
    // A key that points at a partitioned table has a copy for each partition.
    let is_copy = |key: &Row| {
        catalog.by_oid("pg_constraint", key.oid("conparentid")).is_some_and(|parent| parent.oid("conrelid") == oid)
    };
    let foreign_keys =
        catalog.rows_where("pg_constraint", "conrelid", key).filter(|key| key.text("contype") == "f" && !is_copy(key));
    Some(Relation {
        oid,
        schema: schema.to_owned(),
        name: row.text("relname").to_owned(),
        kind,
        comment: comment(catalog, oid, 0),
        estimated_rows,
        pages,
        partition_of: catalog.partition_parent(oid),
        children: catalog.children(oid).collect(),
        attributes: attributes(catalog, row),
        primary_key: primary.into_iter().next().map_or_default(key_columns),
        unique_keys: unique.into_iter().map(key_columns).collect(),
        foreign_keys: foreign_keys
            .map(|key| ForeignKey {
                columns: numbers(key.items("conkey")),
                target: key.oid("confrelid"),
                target_columns: numbers(key.items("confkey")),
            })
            .collect(),
        row_security: row.flag("relrowsecurity"),
        no_sample_reason: None,
        populated: row.flag("relispopulated"),
        deterministic: kind != RelationKind::View
            || reads.iter().chain([&oid]).all(|&read| catalog.is_repeatable(read)),
        reads,
    })
}

fn numbers(values: &[Value]) -> Vec<i16> {
    values.iter().filter_map(|value| value.as_int()?.try_into().ok()).collect()
}

fn comment(catalog: &Catalog, relation: Oid, column: i64) -> Option<String> {
    catalog.description(PG_CLASS, relation, column)?.as_str().map(str::to_owned)
}

/// Rows and pages.
fn size(catalog: &Catalog, row: Row) -> (Option<u64>, u64) {
    let own = |row: Row| {
        let (rows, pages) = (row.get("reltuples").as_float().unwrap_or(-1.0), row.int("relpages").max(0) as u64);
        // Postgres 13 has no -1: there, a table that was never analysed looks like an empty one.
        let is_known = rows > 0.0 || rows == 0.0 && (pages > 0 || catalog.version() >= 140_000);
        (is_known.then_some(rows as u64), pages)
    };
    match row.text("relkind") {
        "v" => (None, 0),
        "p" => {
            let family = closure(row.oid("oid"), |parent| catalog.children(parent));
            let members = family.into_iter().filter_map(|oid| catalog.by_oid("pg_class", oid));
            let (rows, pages): (Vec<_>, Vec<_>) = members.filter(|row| row.text("relkind") != "p").map(own).unzip();
            (rows.into_iter().flatten().reduce(u64::saturating_add), pages.into_iter().fold(0, u64::saturating_add))
        }
        _ => own(row),
    }
}

fn attributes(catalog: &Catalog, relation: Row) -> Vec<Attribute> {
    let (table, role) = (relation.oid("oid"), catalog.role_oid());
    let path = catalog.search_path(&Settings::default()).unwrap_or_default();
    let in_reach = catalog.may_use_schema(relation.oid("relnamespace"));
    let all_readable = catalog.holds(role, Securable::TABLE, table, Privileges::SELECT) == Ok(true);
    let default = |number| {
        let stored =
            catalog.rows_where("pg_attrdef", "adrelid", relation.get("oid")).find(|row| row.int("adnum") == number)?;
        catalog.rows_where("constant_expressions", "tree", stored.get("adbin")).next()?.optional_text("plain")
    };
    let attribute = |row: Row| {
        let (declared_type, modifier, number) = (row.oid("atttypid"), row.int("atttypmod") as i32, row.int("attnum"));
        let (base, type_mod) = catalog.base_type(declared_type, modifier).ok()?;
        let name = row.text("attname").to_owned();
        Some(Attribute {
            field: Field { name, table, column: number as i16, type_oid: base.oid, type_len: base.len, type_mod },
            declared_type,
            type_name: catalog
                .format_type_in(&path, declared_type, Some(modifier))
                .unwrap_or_else(|_| base.name.to_string()),
            collation: row.oid("attcollation"),
            not_null: row.flag("attnotnull"),
            default: if row.flag("atthasdef") { default(number) } else { None },
            comment: comment(catalog, table, number),
            enum_labels: catalog.enum_labels(base.oid).cloned(),
            readable: in_reach && (all_readable || catalog.holds_on_column(role, row, Privileges::SELECT) == Ok(true)),
        })
    };
    catalog.columns_of(table).filter_map(attribute).collect()
}
