//! Turns SQL values into JSON. Each `json` function has white space of its own, and its `jsonb` twin
//! is the same document rewritten.

use super::document::{Layout, Writer, quote, to_jsonb};
use crate::catalog::oid_value;
use crate::engine::functions::kind::{self, Kind};
use crate::engine::functions::{Call, Function, Ty, codec, time};
use crate::types::{Eval, Value, decline, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("to_json(anyelement)", convert),
    Function::scalar("to_jsonb(anyelement)", convert),
    Function::scalar("row_to_json(..)", convert),
    Function::scalar("array_to_json(..)", convert),
    Function::scalar("json_build_array(..)", build_array),
    Function::scalar("jsonb_build_array(..)", build_array),
    Function::scalar("json_build_object(..)", |call, a| object(call, a, ["{", "}"])),
    Function::scalar("jsonb_build_object(..)", |call, a| object(call, a, ["{", "}"])),
    Function::scalar("json_object(..)", object_of_text),
    Function::scalar("jsonb_object(..)", object_of_text),
    Function::aggregate("json_agg(anyelement)", aggregate),
    Function::aggregate("jsonb_agg(anyelement)", aggregate),
    Function::aggregate("json_agg_strict(anyelement)", aggregate_present),
    Function::aggregate("jsonb_agg_strict(anyelement)", aggregate_present),
    Function::aggregate("json_object_agg(any,any)", aggregate_object),
    Function::aggregate("jsonb_object_agg(any,any)", aggregate_object),
    Function::scalar("json_strip_nulls(..)", |call, a| strip_nulls(call, a, Layout::Compact)),
    Function::scalar("jsonb_strip_nulls(..)", |call, a| strip_nulls(call, a, Layout::Jsonb)),
    Function::scalar("jsonb_pretty(jsonb)", |call, a| {
        Writer { cx: call.cx, layout: Layout::Pretty, strip_nulls: false }.rewrite(a[0].try_str()?)
    }),
];

/// As the type that the function returns.
fn finish(call: &Call, json: String) -> Eval<Value> {
    if call.resolved.returns.oid == oid::JSONB { to_jsonb(call.cx, &json) } else { Ok(Value::text(json)) }
}

/// `comma` parts the items of this value, but not those nested in it.
fn write(call: &Call, ty: &Ty, value: &Value, comma: &str, out: &mut String) -> Eval<()> {
    let (base, kind) = kind::classify(call.cx, ty.oid)?;
    match (kind, value) {
        (_, Value::Null) => out.push_str("null"),
        (_, Value::Bool(value)) => out.push_str(if *value { "true" } else { "false" }),
        (Kind::Array(_), array) => {
            let element = kind::element(call.cx, ty)?;
            let items = array.try_array()?.items.iter();
            write_list(items, ["[", comma, "]"], out, |item, out| write(call, &element, item, ",", out))?;
        }
        (Kind::Record, record) => {
            let fields = kind::fields_for(call.cx, ty, record.try_record()?)?;
            write_list(fields.iter().zip(record.try_record()?), ["{", comma, "}"], out, |((name, ty), value), out| {
                call.reserve(name.len())?;
                out.extend([&quote(name), ":"]);
                write(call, ty, value, ",", out)
            })?;
        }
        _ => {
            let text = scalar_text(call, ty, value)?;
            let is_number = oid::is_integer(base) || matches!(kind, Kind::Float | Kind::Numeric);
            if matches!(kind, Kind::Json | Kind::Jsonb) || (is_number && !text.contains(['N', 'I'])) {
                out.push_str(&text);
            } else {
                out.push_str(&quote(&text));
            }
        }
    }
    Ok(())
}

fn scalar_text(call: &Call, ty: &Ty, value: &Value) -> Eval<String> {
    let base = kind::base_type(call.cx, ty.oid)?;
    let has_cast = || {
        call.cx
            .catalog
            .rows_where("pg_cast", "castsource", &oid_value(base))
            .any(|cast| cast.oid("casttarget") == oid::JSON)
    };
    if oid::is_moment(base) {
        return time::json_text(call.cx, base, value);
    }
    if base == oid::ANYARRAY || (base >= oid::FIRST_USER_OBJECT && has_cast()) {
        return decline("a type with a JSON form of its own");
    }
    let text = codec::output(call.cx, ty, value)?;
    call.reserve(text.len())?;
    Ok(text.into_owned())
}

fn write_list<T>(
    items: impl Iterator<Item = T>,
    [open, comma, close]: [&str; 3],
    out: &mut String,
    mut write_item: impl FnMut(T, &mut String) -> Eval<()>,
) -> Eval<()> {
    out.push_str(open);
    for (place, item) in items.enumerate() {
        out.push_str(if place > 0 { comma } else { "" });
        write_item(item, out)?;
    }
    out.push_str(close);
    Ok(())
}

fn convert(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let pretty = arguments.get(1) == Some(&Value::Bool(true));
    let mut out = String::new();
    write(call, call.ty(0), &arguments[0], if pretty { ",\n " } else { "," }, &mut out)?;
    finish(call, out)
}

fn build_array(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let mut out = String::new();
    let items = call.resolved.arguments.iter().zip(arguments);
    write_list(items, ["[", ", ", "]"], &mut out, |(ty, item), out| write(call, ty, item, ",", out))?;
    finish(call, out)
}

/// `values` are keys and values in turn. For an aggregate, the types repeat.
fn object(call: &Call, values: &[Value], brackets: [&str; 2]) -> Eval<Value> {
    members(call, call.resolved.arguments.iter().cycle().zip(values).collect(), brackets)
}

fn members(call: &Call, typed: Vec<(&Ty, &Value)>, [open, close]: [&str; 2]) -> Eval<Value> {
    let (pairs, []) = typed.as_chunks() else { return decline("a JSON key without a value") };
    let mut out = String::new();
    write_list(pairs.iter(), [open, ", ", close], &mut out, |&[(key_type, key), (ty, value)], out| {
        let key = match (kind::classify(call.cx, key_type.oid)?.1, key) {
            (Kind::Array(_) | Kind::Record | Kind::Json | Kind::Jsonb, _) | (_, Value::Null) => {
                return decline("a JSON key that is NULL or not a scalar");
            }
            (_, Value::Bool(key)) => key.to_string(),
            _ => scalar_text(call, key_type, key)?,
        };
        out.extend([&quote(&key), " : "]);
        write(call, ty, value, ",", out)
    })?;
    finish(call, out)
}

/// From one array of keys and values in turn, or from one array of each.
fn object_of_text(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, first) = (Ty::from(oid::TEXT), &arguments[0].try_array()?.items);
    let values: Vec<&Value> = match arguments.get(1).map(Value::try_array).transpose()? {
        None => first.iter().collect(),
        Some(second) if second.items.len() == first.len() => itertools::interleave(first, &second.items).collect(),
        Some(_) => return decline("arrays of different lengths"),
    };
    members(call, values.into_iter().map(|value| (&text, value)).collect(), ["{", "}"])
}

fn aggregate(call: &Call, rows: &[Value]) -> Eval<Value> {
    if rows.is_empty() {
        return Ok(Value::Null);
    }
    let mut out = String::new();
    write_list(rows.iter().enumerate(), ["[", ", ", "]"], &mut out, |(place, value), out| {
        if place > 0 && matches!(value, Value::Array(_) | Value::Record(_)) {
            out.push_str("\n ");
        }
        write(call, call.ty(0), value, ",", out)
    })?;
    finish(call, out)
}

/// Where a NULL is skipped, `json` gets white space that depends on what came before it.
fn aggregate_present(call: &Call, rows: &[Value]) -> Eval<Value> {
    match rows.iter().filter(|value| !value.is_null()).cloned().collect::<Vec<_>>() {
        present if present.is_empty() && !rows.is_empty() => Ok(Value::text("[]")),
        present if present.len() == rows.len() || call.resolved.returns.oid == oid::JSONB => aggregate(call, &present),
        _ => decline("a NULL in json_agg_strict"),
    }
}

fn aggregate_object(call: &Call, rows: &[Value]) -> Eval<Value> {
    if rows.is_empty() { Ok(Value::Null) } else { object(call, rows, ["{ ", " }"]) }
}

fn strip_nulls(call: &Call, arguments: &[Value], layout: Layout) -> Eval<Value> {
    if arguments.get(1) == Some(&Value::Bool(true)) {
        return decline("stripping the nulls in arrays");
    }
    Writer { cx: call.cx, layout, strip_nulls: true }.rewrite(arguments[0].try_str()?)
}
