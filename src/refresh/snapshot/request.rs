//! The query that reads each part of a snapshot.

use itertools::Itertools;

use crate::catalog::{CONNECTION_FACTS_SQL, Row, Source};
use crate::refresh::RESET_SESSION;
use crate::types::{Column, Keeping, Table, Value, oid};
use crate::wire::{Field, Format, Formats};

pub const FACTS: &str = include_str!("facts.sql");

/// A row is temporary if one of these columns names a temporary object.
const OWNERS: &[&str] = &[
    "adrelid",
    "attrelid",
    "connamespace",
    "enumtypid",
    "ev_class",
    "indrelid",
    "inhrelid",
    "objid",
    "objoid",
    "partrelid",
    "polrelid",
    "pronamespace",
    "relnamespace",
    "seqrelid",
    "tgrelid",
    "typnamespace",
];

/// The text under that name in `facts.sql`, for that server version.
pub fn sql(name: &str, version: u32) -> String {
    let heading = format!("-- name: {name}");
    let section = FACTS.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.is_empty());
    let lines = section.filter_map(|line| match line.split_once("-- ") {
        None => Some(line),
        Some((line, comment)) => {
            let since: u32 = comment.strip_prefix("since ")?.parse().ok()?;
            (version / 10_000 >= since).then_some(line)
        }
    });
    let text = lines.map(str::trim).join("\n").replace("{connection_facts}", CONNECTION_FACTS_SQL);
    let mut text = text.replace("{reset}", &RESET_SESSION.join(";\n"));
    for included in ["temporary", "public_setting"] {
        let placeholder = format!("{{{included}}}");
        if text.contains(&placeholder) {
            text = text.replace(&placeholder, &sql(included, version));
        }
    }
    text
}

pub struct Request {
    pub source: &'static Source,
    pub sql: String,
    pub parameter: Option<String>,
    /// For a system relation: all its columns, without cells. Those that are not withheld are selected.
    pub layout: Option<Vec<Column>>,
}

impl Request {
    pub fn fact(source: &'static Source, version: u32) -> Self {
        Self { source, sql: sql(source.name, version), parameter: None, layout: None }
    }

    /// `None` for a relation that this server lacks, or that the role may not read at all.
    pub fn new(source: &'static Source, version: u32, system_columns: Option<&Table>) -> Option<Self> {
        if source.is_fact {
            return Some(Self::fact(source, version));
        }
        let (schema, name) = source.name.split_once('.').unwrap_or(("pg_catalog", source.name));
        let rows = Row::matching(system_columns?, "table_name", &Value::text(name));
        let layout = rows.filter(|row| row.text("schema_name") == schema).map(|row| column(source, row)).collect_vec();
        let list = selected(&layout).map(|field| match field.type_oid {
            reg_type if oid::is_reg(reg_type) => format!("\"{}\"::pg_catalog.oid", field.name),
            _ => format!("\"{}\"", field.name),
        });
        let list = Some(list.format(", ").to_string()).filter(|list| !list.is_empty())?;
        let permanent = selected(&layout).find_map(|field| match field.name.as_str() {
            home @ ("schemaname" | "table_schema" | "constraint_schema") => {
                Some(format!("{home} !~ '^pg_(toast_)?temp_'"))
            }
            owner if OWNERS.contains(&owner) => Some(format!("{owner} NOT IN ({})", sql("temporary", version))),
            _ => None,
        });
        let all = format!("SELECT {list} FROM {schema}.{name}");
        // OFFSET keeps the test out of the relation's own plan, so the rows come in their usual order.
        let sql = permanent.map_or(all.clone(), |test| format!("SELECT * FROM ({all} OFFSET 0) AS part WHERE {test}"));
        Some(Self { source, sql, parameter: None, layout: Some(layout) })
    }

    /// Floats travel in binary, since the role's `extra_float_digits` could round their text.
    pub fn formats(&self) -> Formats {
        let format = |field: &Field| if oid::is_float(field.type_oid) { Format::Binary } else { Format::Text };
        Formats(selected(self.layout.as_deref().unwrap_or_default()).map(format).collect())
    }
}

fn selected(layout: &[Column]) -> impl Iterator<Item = &Field> {
    layout.iter().filter(|column| column.keeping != Keeping::Withheld).map(|column| &column.field)
}

fn column(source: &Source, row: Row) -> Column {
    let name = row.text("name");
    Column {
        field: Field {
            name: name.to_owned(),
            table: row.oid("relation"),
            column: row.int("number") as i16,
            type_oid: row.oid("type"),
            type_len: row.int("length") as i16,
            type_mod: row.int("modifier") as i32,
        },
        declared_type: row.oid("declared_type"),
        collation: row.oid("collation"),
        keeping: if row.flag("readable") { source.keeping(name) } else { Keeping::Withheld },
        cells: super::table::nulls(0),
    }
}
