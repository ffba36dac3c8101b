//! The functions that print an object as SQL. The warehouse has printed it already.

use itertools::Itertools;

use super::{Call, Function, missing, oid_of, reader, relation};
use crate::catalog::Row;
use crate::types::{Eval, Value, decline};

pub const TABLE: &[Function] = &[
    reader("format_type(oid,int4)", format_type),
    reader("oidvectortypes(oidvector)", type_list),
    reader("pg_describe_object(oid,oid,int4)", describe_object),
    reader("pg_get_constraintdef(..)", |call, args| {
        or_null(call, "constraint_definitions", style(args.get(1)), &args[0])
    }),
    reader("pg_get_expr(..)", expression),
    reader("pg_get_function_arguments(oid)", |call, args| or_null(call, "function_signatures", "arguments", &args[0])),
    reader("pg_get_function_identity_arguments(oid)", |call, args| {
        or_null(call, "function_signatures", "identity_arguments", &args[0])
    }),
    reader("pg_get_function_result(oid)", |call, args| or_null(call, "function_signatures", "result", &args[0])),
    reader("pg_get_function_sqlbody(oid)", |call, args| or_null(call, "function_definitions", "body", &args[0])),
    reader("pg_get_functiondef(oid)", |call, args| {
        stored(call, "function_definitions", "plain", &args[0])?.ok_or_else(missing)
    }),
    reader("pg_get_indexdef(..)", index),
    reader("pg_get_partition_constraintdef(oid)", |call, args| {
        or_null(call, "partition_definitions", "bounds", &args[0])
    }),
    reader("pg_get_partkeydef(oid)", |call, args| or_null(call, "partition_definitions", "key", &args[0])),
    reader("pg_get_ruledef(..)", |call, args| {
        stored(call, "rule_definitions", style(args.get(1)), &args[0])?.ok_or_else(missing)
    }),
    reader("pg_get_statisticsobjdef(oid)", |call, args| or_null(call, "statistics_definitions", "plain", &args[0])),
    reader("pg_get_statisticsobjdef_columns(oid)", |call, args| {
        or_null(call, "statistics_definitions", "columns", &args[0])
    }),
    reader("pg_get_triggerdef(..)", |call, args| or_null(call, "trigger_definitions", style(args.get(1)), &args[0])),
    reader("pg_get_viewdef(..)", view),
];

fn style(pretty: Option<&Value>) -> &'static str {
    if pretty.and_then(Value::as_bool) == Some(true) { "pretty" } else { "plain" }
}

/// From the row that has these values. The first of them is looked up in an index.
fn find<const N: usize>(call: &Call, part: &str, column: &str, keys: [(&str, &Value); N]) -> Eval<Option<Value>> {
    call.cx.catalog.deparsed(call.cx.settings, part, column, |table| {
        let (&(indexed, value), rest) = keys.split_first()?;
        Row::matching(table, indexed, value).find(|row| rest.iter().all(|&(column, value)| row.get(column) == value))
    })
}

fn stored(call: &Call, part: &str, column: &str, object: &Value) -> Eval<Option<Value>> {
    find(call, part, column, [("oid", object)])
}

/// For a part that has a row for every object with a definition.
fn or_null(call: &Call, part: &str, column: &str, object: &Value) -> Eval<Value> {
    Ok(stored(call, part, column, object)?.unwrap_or(Value::Null))
}

fn format_type(call: &Call, args: &[Value]) -> Eval<Value> {
    let Some(type_oid) = args[0].as_oid() else { return Ok(Value::Null) };
    let modifier = args[1].as_int().map(|modifier| modifier as i32);
    call.cx.catalog.format_type(call.cx.settings, type_oid, modifier).map(Value::text)
}

fn type_list(call: &Call, args: &[Value]) -> Eval<Value> {
    let name = |ty| call.cx.catalog.format_type(call.cx.settings, oid_of(ty)?, None);
    args[0].try_array()?.items.iter().map(name).process_results(|mut names| Value::text(names.join(", ")))
}

fn describe_object(call: &Call, args: &[Value]) -> Eval<Value> {
    let keys = [("objid", &args[1]), ("classid", &args[0]), ("objsubid", &args[2])];
    find(call, "object_descriptions", "plain", keys)?.map_or_else(|| decline("an object that nothing depends on"), Ok)
}

fn expression(call: &Call, args: &[Value]) -> Eval<Value> {
    let (tree, owner, style) = (&args[0], &args[1], style(args.get(2)));
    if *owner != Value::Int(0) {
        relation(call, owner)?;
    }
    match find(call, "constant_expressions", style, [("tree", tree)])? {
        Some(text) => Ok(text),
        None => find(call, "expressions", style, [("relation", owner), ("tree", tree)])?.ok_or_else(missing),
    }
}

fn index(call: &Call, args: &[Value]) -> Eval<Value> {
    let style = style(args.get(2));
    match args.get(1) {
        None | Some(Value::Int(0)) => or_null(call, "index_definitions", style, &args[0]),
        Some(number) => {
            find(call, "index_columns", style, [("oid", &args[0]), ("number", number)])?.ok_or_else(missing)
        }
    }
}

fn view(call: &Call, args: &[Value]) -> Eval<Value> {
    let style = match args.get(1) {
        // The width that `pretty` wraps at.
        Some(Value::Int(0)) => "pretty",
        Some(Value::Int(_)) => return decline("a view definition wrapped at another width"),
        pretty => style(pretty),
    };
    let view = if args[0].as_str().is_some() { relation(call, &args[0])?.get("oid") } else { &args[0] };
    or_null(call, "view_definitions", style, view)
}
