//! The system information functions (manual sections 9.26 and 9.27).

mod definitions;
mod objects;
mod partitions;
mod privileges;
mod session;
mod sizes;

use super::{Call, Function, Uses};
use crate::catalog::Row;
use crate::types::{Declined, Eval, Oid, Value, oid};

pub const TABLES: &[&[Function]] =
    &[definitions::TABLE, objects::TABLE, partitions::TABLE, privileges::TABLE, session::TABLE, sizes::TABLE];

/// A scalar function that reads the catalog.
const fn reader(signature: &'static str, body: fn(&Call, &[Value]) -> Eval<Value>) -> Function {
    Function::scalar(signature, body).uses(Uses::Catalog)
}

/// Postgres raises an error, or its versions disagree on what to give.
fn missing() -> Declined {
    Declined::new("an object that the snapshot does not have")
}

fn oid_of(value: &Value) -> Eval<Oid> {
    value.as_oid().ok_or_else(missing)
}

/// The first row of a part that has this value in that column.
fn row_with<'a>(call: &Call<'a>, part: &str, column: &str, value: &Value) -> Eval<Option<Row<'a>>> {
    Ok(Row::matching(call.cx.catalog.table(part)?, column, value).next())
}

/// The row of `pg_class` for an OID, or for a name in SQL syntax.
fn relation<'a>(call: &Call<'a>, relation: &Value) -> Eval<Row<'a>> {
    let catalog = call.cx.catalog;
    let oid = match relation.as_str() {
        Some(name) => catalog.object_named(call.cx.settings, oid::REGCLASS, name)?,
        None => relation.as_oid(),
    };
    oid.and_then(|oid| catalog.by_oid("pg_class", oid)).ok_or_else(missing)
}

/// The row of `pg_attribute` for a column's number or exact name.
fn attribute<'a>(call: &Call<'a>, relation: Row, column: &Value) -> Eval<Row<'a>> {
    let key = if column.as_str().is_some() { "attname" } else { "attnum" };
    let mut columns = call.cx.catalog.rows_where("pg_attribute", "attrelid", relation.get("oid"));
    columns.find(|row| row.get(key) == column && !row.flag("attisdropped")).ok_or_else(missing)
}

fn cell(row: Option<Row>, column: &str) -> Value {
    row.map_or(Value::Null, |row| row.get(column).clone())
}
