//! The labels of enum types (manual section 9.10).

use std::sync::Arc;

use super::{Call, Function};
use crate::engine::Context;
use crate::types::{Declined, Eval, Oid, Value};

pub const TABLE: &[Function] = &[
    Function::scalar("enum_first(anyenum)", |call, _| end(labels(call.cx, call.ty(0).oid)?.first())),
    Function::scalar("enum_last(anyenum)", |call, _| end(labels(call.cx, call.ty(0).oid)?.last())),
    Function::scalar("enum_range(..)", range),
];

fn labels<'a>(cx: &Context<'a>, type_oid: Oid) -> Eval<&'a Arc<[String]>> {
    cx.catalog.enum_labels(type_oid).ok_or_else(no_such_label)
}

fn no_such_label() -> Declined {
    Declined::new("no such enum label")
}

/// A label's place in its type's order.
pub fn rank(cx: &Context, type_oid: Oid, label: &str) -> Eval<usize> {
    let labels = labels(cx, type_oid)?;
    super::charge(cx, labels.len() / 32)?;
    labels.iter().position(|known| known == label).ok_or_else(no_such_label)
}

fn end(label: Option<&String>) -> Eval<Value> {
    label.map(|label| Value::text(label.as_str())).ok_or_else(no_such_label)
}

/// One argument only names the type. Of two, a NULL leaves that end open.
fn range(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (type_oid, bounds) = (call.ty(0).oid, if arguments.len() == 2 { arguments } else { &[] });
    let bound = |place: usize| {
        let label = bounds.get(place).filter(|label| !label.is_null());
        label.map(|label| rank(call.cx, type_oid, label.try_str()?)).transpose()
    };
    let (first, past) = (bound(0)?.unwrap_or(0), bound(1)?.map_or(usize::MAX, |last| last + 1));
    let within = labels(call.cx, type_oid)?.iter().take(past).skip(first);
    Ok(Value::array(within.map(|label| Value::text(label.as_str())).collect()))
}
