//! The functions behind information_schema's views, which drivers also call.

use super::{Call, Function, kind};
use crate::types::{Eval, Oid, Value, decline, oid};

pub const TABLE: &[Function] = &[
    Function::set("_pg_expandarray(anyarray)", |_, a| {
        let numbered = |(item, place): (&Value, i64)| Value::Record([item.clone(), Value::Int(place)].into());
        Ok(a[0].try_array()?.items.iter().zip(1..).map(numbered).collect())
    }),
    Function::scalar("_pg_truetypid(..)", |call, a| under_domain(call, a, "atttypid", "typbasetype")),
    Function::scalar("_pg_truetypmod(..)", |call, a| under_domain(call, a, "atttypmod", "typtypmod")),
    Function::scalar("_pg_char_max_length(oid,int4)", |_, a| {
        measure(a, |type_oid, modifier| match type_oid {
            oid::BPCHAR | oid::VARCHAR => modifier.map(|modifier| modifier - HEADER),
            oid::BIT | oid::VARBIT => modifier,
            _ => None,
        })
    }),
    Function::scalar("_pg_numeric_precision(oid,int4)", |_, a| {
        measure(a, |type_oid, modifier| match type_oid {
            oid::INT2 => Some(16),
            oid::INT4 => Some(32),
            oid::INT8 => Some(64),
            oid::FLOAT4 => Some(24),
            oid::FLOAT8 => Some(53),
            oid::NUMERIC => modifier.map(|modifier| ((modifier - HEADER) >> 16) & LOW_HALF),
            _ => None,
        })
    }),
    Function::scalar("_pg_numeric_precision_radix(oid,int4)", |_, a| {
        measure(a, |type_oid, _| match type_oid {
            oid::INT2 | oid::INT4 | oid::INT8 | oid::FLOAT4 | oid::FLOAT8 => Some(2),
            oid::NUMERIC => Some(10),
            _ => None,
        })
    }),
    Function::scalar("_pg_numeric_scale(oid,int4)", |_, a| {
        measure(a, |type_oid, modifier| match type_oid {
            oid::INT2 | oid::INT4 | oid::INT8 => Some(0),
            oid::NUMERIC => modifier.map(|modifier| (modifier - HEADER) & LOW_HALF),
            _ => None,
        })
    }),
    Function::scalar("_pg_datetime_precision(oid,int4)", |_, a| {
        measure(a, |type_oid, modifier| match type_oid {
            oid::DATE => Some(0),
            oid::TIME | oid::TIMETZ | oid::TIMESTAMP | oid::TIMESTAMPTZ => modifier.or(Some(6)),
            oid::INTERVAL => modifier.map(|both| both & LOW_HALF).filter(|&digits| digits != LOW_HALF).or(Some(6)),
            _ => None,
        })
    }),
];

const HEADER: i64 = oid::MODIFIER_HEADER as i64;
const LOW_HALF: i64 = 0xffff;

/// From a type and its modifier.
fn measure(arguments: &[Value], of: fn(Oid, Option<i64>) -> Option<i64>) -> Eval<Value> {
    let modifier = match arguments[1].try_int()? {
        -1 => None,
        ..-1 => return decline("not a type modifier"),
        modifier => Some(modifier),
    };
    Ok(of(arguments[0].try_int()? as Oid, modifier).map_or(Value::Null, Value::Int))
}

/// From a row of `pg_attribute` and the row of its `pg_type`.
fn under_domain(call: &Call, arguments: &[Value], of_column: &str, of_domain: &str) -> Eval<Value> {
    let field = |place: usize, wanted: &str| {
        let values = arguments[place].try_record()?;
        let found = kind::fields_for(call.cx, call.ty(place), values)?.iter().position(|(name, _)| name == wanted);
        found.map_or_else(|| decline("a record of another shape than its type"), |at| Ok(values[at].clone()))
    };
    if field(1, "typtype")?.as_str() == Some("d") { field(1, of_domain) } else { field(0, of_column) }
}
