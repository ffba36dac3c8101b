//! The session, its settings and the server.

use super::{Call, Function, Uses, cell, missing, oid_of, reader, row_with};
use crate::catalog::Row;
use crate::types::{Eval, Oid, Value, decline};

pub const TABLE: &[Function] = &[
    Function::scalar("current_database()", |call, _| only(call, "session", "database")),
    Function::scalar("current_user()", |call, _| only(call, "session", "role")),
    Function::scalar("getpgusername()", |call, _| only(call, "session", "role")),
    Function::scalar("session_user()", |call, _| only(call, "session", "login")),
    Function::scalar("version()", |call, _| only(call, "session", "version")),
    Function::scalar("current_setting(..)", |call, args| setting(call, &args[0].try_str()?.to_ascii_lowercase())),
    Function::scalar("getdatabaseencoding()", |call, _| setting(call, "server_encoding")),
    Function::scalar("pg_client_encoding()", |call, _| setting(call, "client_encoding")),
    Function::scalar("pg_char_to_encoding(name)", |call, args| encoding(call, "name", &args[0], "number")),
    Function::scalar("pg_encoding_max_length(int4)", |call, args| encoding(call, "number", &args[0], "longest")),
    Function::scalar("pg_encoding_to_char(int4)", |call, args| encoding(call, "number", &args[0], "name")),
    Function::set("pg_get_keywords()", |call, _| records(call, "keywords", &[])),
    Function::set("pg_available_extensions()", |call, _| {
        records(call, "pg_available_extensions", &["installed_version"])
    })
    .uses(Uses::Estimates),
    reader("pg_is_in_recovery()", |call, _| only(call, "recovery", "is_standby")),
    reader("current_schema()", |call, _| {
        let schemas = call.cx.catalog.listed_schemas(call.cx.settings)?;
        Ok(schemas.first().map_or(Value::Null, |&schema| schema_name(call, schema)))
    }),
    reader("current_schemas(bool)", |call, args| {
        let (catalog, settings) = (call.cx.catalog, call.cx.settings);
        let schemas = if args[0].try_bool()? {
            catalog.search_path(settings)?.to_vec()
        } else {
            catalog.listed_schemas(settings)?
        };
        Ok(Value::array(schemas.into_iter().map(|schema| schema_name(call, schema)).collect()))
    }),
    // A session that has made a temporary schema gets no local answers.
    reader("pg_my_temp_schema()", |_, _| Ok(Value::Int(0))),
    reader("pg_is_other_temp_schema(oid)", |call, args| {
        let name = call.cx.catalog.schema_name(oid_of(&args[0])?).unwrap_or_default();
        Ok(Value::Bool(name.starts_with("pg_temp_") || name.starts_with("pg_toast_temp_")))
    }),
];

/// From a part that has one row.
fn only(call: &Call, part: &str, column: &str) -> Eval<Value> {
    Ok(Row::all(call.cx.catalog.table(part)?).next().ok_or_else(missing)?.get(column).clone())
}

fn schema_name(call: &Call, schema: Oid) -> Value {
    cell(call.cx.catalog.by_oid("pg_namespace", schema), "nspname")
}

fn setting(call: &Call, name: &str) -> Eval<Value> {
    // `pg_settings` does not list custom parameters, so one that is not known may still be set.
    let value = call.cx.catalog.show(call.cx.settings, name);
    value.map_or_else(|| decline("a setting that is not stored"), |value| Ok(Value::text(value)))
}

fn encoding(call: &Call, key: &str, value: &Value, column: &str) -> Eval<Value> {
    let row = row_with(call, "encodings", key, value)?.filter(|_| value.as_str() != Some(""));
    Ok(row.ok_or_else(missing)?.get(column).clone())
}

/// Every row of a part, without some of its columns.
fn records(call: &Call, part: &str, without: &[&str]) -> Eval<Vec<Value>> {
    let table = call.cx.catalog.table(part)?;
    let columns = table.columns.iter().filter(|column| !without.contains(&column.field.name.as_str()));
    let record = |row| Value::Record(columns.clone().map(|column| column.cells.get(row).clone()).collect());
    Ok((0..table.rows).map(record).collect())
}
