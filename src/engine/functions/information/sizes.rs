//! Sizes on disk and in rows. They change without a commit, so they expire by age.

use super::{Call, Function, Uses, missing, row_with};
use crate::types::{Eval, Value, decline};

pub const TABLE: &[Function] = &[
    estimate("pg_database_size(..)", database),
    estimate("pg_indexes_size(regclass)", |call, args| total(call, &args[0], &["indexes"])),
    estimate("pg_relation_size(..)", |call, args| match args.get(1).and_then(Value::as_str) {
        None => total(call, &args[0], &["main"]),
        Some(fork @ ("main" | "fsm" | "vm")) => total(call, &args[0], &[fork]),
        Some(_) => decline("the size of this fork"),
    }),
    estimate("pg_stat_get_live_tuples(oid)", |call, args| {
        Ok(row_with(call, "pg_stat_all_tables", "relid", &args[0])?.ok_or_else(missing)?.get("n_live_tup").clone())
    }),
    estimate("pg_table_size(regclass)", |call, args| total(call, &args[0], &["table"])),
    estimate("pg_tablespace_size(..)", |call, args| {
        size(call, "tablespace_sizes", "spcname", &args[0])?.ok_or_else(missing)
    }),
    estimate("pg_total_relation_size(regclass)", |call, args| total(call, &args[0], &["table", "indexes"])),
];

const fn estimate(signature: &'static str, body: fn(&Call, &[Value]) -> Eval<Value>) -> Function {
    Function::scalar(signature, body).uses(Uses::Estimates)
}

/// NULL if there is no such relation.
fn total(call: &Call, relation: &Value, columns: &[&str]) -> Eval<Value> {
    let row = row_with(call, "sizes", "oid", relation)?;
    let bytes = row.and_then(|row| columns.iter().map(|column| row.get(column).as_int()).sum());
    Ok(bytes.map_or(Value::Null, Value::Int))
}

/// By OID or by name.
fn size(call: &Call, part: &str, name_column: &str, object: &Value) -> Eval<Option<Value>> {
    let key = if object.as_str().is_some() { name_column } else { "oid" };
    Ok(row_with(call, part, key, object)?.map(|row| row.get("size").clone()))
}

fn database(call: &Call, args: &[Value]) -> Eval<Value> {
    match size(call, "database_size", "datname", &args[0])? {
        Some(own) => Ok(own),
        None => size(call, "database_sizes", "datname", &args[0])?.ok_or_else(missing),
    }
}
