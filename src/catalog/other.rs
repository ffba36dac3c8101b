//! The relations of a warehouse that is not a known Postgres, from its information_schema.

use foldhash::HashMap;
use itertools::Itertools;

use super::{Attribute, Catalog, Dialect, Relation, RelationKind, Row};
use crate::types::Oid;
use crate::types::oid::PG_CATALOG;
use crate::wire::Field;

/// Stands in where the warehouse gives no OID. It is the same in every snapshot.
pub(super) fn stand_in_oid(names: &[&str]) -> Oid {
    xxhash_rust::xxh3::xxh3_64(names.join("\0").as_bytes()) as Oid | 1 << 31
}

pub(super) fn schemas(catalog: &Catalog) -> Vec<(String, Oid)> {
    if catalog.dialect() == Dialect::Postgres {
        return Vec::new();
    }
    let listed = catalog.all_rows("other_tables").map(|row| row.text("schema_name"));
    let oid = |name| if name == "pg_catalog" { PG_CATALOG } else { stand_in_oid(&[name]) };
    listed.chain(["pg_catalog", "information_schema"]).unique().map(|name| (name.to_owned(), oid(name))).collect()
}

fn key(row: Row<'_>) -> (&str, &str) {
    (row.text("schema_name"), row.text("table_name"))
}

pub(super) fn relations(catalog: &Catalog) -> Vec<Relation> {
    let by_table =
        |part| -> HashMap<_, _> { catalog.all_rows(part).into_group_map_by(|&row| key(row)).into_iter().collect() };
    let [columns, details] = ["other_columns", "other_attributes"].map(by_table);
    let hidden_columns = by_table("other_hidden_columns");
    let masked = by_table("redshift_masking");
    let no_sample_reason = find_no_sample_reason(catalog);
    let counts = ["redshift_row_counts", "other_row_counts"].map(by_table);
    let secured = ["redshift_row_security", "other_row_security"].map(by_table);
    let any_may_be_secured = catalog.dialect() != Dialect::Redshift && catalog.loaded("other_row_security").is_none();
    let tables = catalog.all_rows("other_tables").filter(|row| !catalog.is_system_schema(row.text("schema_name")));
    let relation = |row| {
        let table @ (schema, name) = key(row);
        let details = details.get(&table).map_or(&[][..], Vec::as_slice);
        let oid = details.first().map_or_else(|| stand_in_oid(&[schema, name]), |row| row.oid("relation"));
        let kind = match row.text("table_type") {
            "BASE TABLE" => RelationKind::Table,
            "VIEW" => RelationKind::View,
            "MATERIALIZED VIEW" => RelationKind::MaterializedView,
            _ => RelationKind::Foreign,
        };
        let is_hidden = |column: &Row| {
            hidden_columns
                .get(&table)
                .into_iter()
                .flatten()
                .any(|row| row.get("column_name") == column.get("column_name"))
        };
        let columns = columns
            .get(&table)
            .into_iter()
            .flatten()
            .filter(|column| !is_hidden(column))
            .sorted_by_key(|row| row.int("position"));
        // Redshift prints its counts as decimals.
        let count = counts.iter().find_map(|counts| counts.get(&table)?.first()?.text("row_count").parse::<f64>().ok());
        Relation {
            oid,
            schema: schema.to_owned(),
            name: name.to_owned(),
            kind,
            comment: None,
            estimated_rows: count.filter(|&count| count >= 0.0).map(|count| count as u64),
            pages: 0,
            partition_of: None,
            children: Vec::new(),
            attributes: columns.map(|&column| attribute(oid, column, details)).collect(),
            primary_key: Vec::new(),
            unique_keys: Vec::new(),
            foreign_keys: Vec::new(),
            row_security: any_may_be_secured || secured.iter().any(|secured| secured.contains_key(&table)),
            no_sample_reason: masked.contains_key(&table).then_some("a masking policy applies").or(no_sample_reason),
            populated: true,
            reads: Vec::new(),
            deterministic: kind != RelationKind::View,
        }
    };
    tables.map(relation).collect()
}

/// Why no table of this warehouse may be sampled, if that is so.
fn find_no_sample_reason(catalog: &Catalog) -> Option<&'static str> {
    let has_rows = |part| catalog.all_rows(part).next().is_some();
    let are_policies_known = if catalog.dialect() == Dialect::Redshift {
        // Any other user sees no policies, whether or not there are some.
        (has_rows("redshift_superuser") || has_rows("redshift_security_admin"))
            && ["redshift_row_security", "redshift_masking"].iter().all(|part| catalog.loaded(part).is_some())
    } else {
        // These engines have no masking, and show row security in `pg_class`. Postgres' `version()` ends in `64-bit`.
        let banner = catalog.all_rows("session").next().map_or("", |row| row.text("version"));
        banner.starts_with("CockroachDB") || banner.starts_with("PostgreSQL ") && banner.ends_with("-bit")
    };
    if !are_policies_known {
        return Some("row security or masking cannot be ruled out");
    }
    // An engine without `is_hidden` refuses the query. A part is absent only after a transient error.
    (!catalog.parts().contains_key("other_hidden_columns")).then_some("its hidden columns are not known")
}

fn attribute(table: Oid, column: Row, details: &[Row]) -> Attribute {
    let name = column.text("column_name");
    let detail = details.iter().find(|row| row.text("column_name") == name);
    let number = |column, otherwise| detail.map_or(otherwise, |row| row.int(column));
    let type_oid = number("type", 0) as Oid;
    Attribute {
        field: Field {
            name: name.to_owned(),
            table,
            column: number("number", column.int("position")) as i16,
            type_oid,
            type_len: number("length", -1) as i16,
            type_mod: number("modifier", -1) as i32,
        },
        declared_type: type_oid,
        type_name: column.text("data_type").to_owned(),
        collation: 0,
        not_null: column.text("is_nullable") == "NO",
        default: column.optional_text("column_default"),
        comment: None,
        enum_labels: None,
        // information_schema lists a column for any privilege on it. Reading it settles the rest.
        readable: true,
    }
}
