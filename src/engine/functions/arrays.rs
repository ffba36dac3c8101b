//! Array functions and operators, and those that return sets (manual sections 9.19 and 9.25).

use std::sync::Arc;

use bigdecimal::{BigDecimal, Signed, Zero};
use foldhash::HashSet;

use super::arithmetic::{add, fit_numeric};
use super::compare::check_same_fields;
use super::{Call, Comparer, Function, codec, kind};
use crate::types::{Array, Eval, Value, decline, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("cardinality(anyarray)", |_, a| Ok(Value::Int(a[0].try_array()?.items.len() as i64))),
    Function::scalar("array_ndims(anyarray)", |_, a| measure(a, |_| Value::Int(1))),
    Function::scalar("array_length(anyarray,int4)", |_, a| measure(a, |array| Value::Int(array.items.len() as i64))),
    Function::scalar("array_lower(anyarray,int4)", |_, a| measure(a, |array| Value::Int(array.lower_bound.into()))),
    Function::scalar("array_upper(anyarray,int4)", |_, a| measure(a, |array| Value::Int(array.upper_bound()))),
    Function::scalar("array_dims(anyarray)", |_, a| {
        measure(a, |array| Value::text(format!("[{}:{}]", array.lower_bound, array.upper_bound())))
    }),
    Function::scalar("array_append(..)", |call, a| {
        let (lower_bound, items) = parts(&a[0])?;
        build(call, lower_bound, [items, &a[1..]].concat())
    }),
    Function::scalar("array_prepend(..)", |call, a| {
        let (lower_bound, items) = parts(&a[1])?;
        build(call, lower_bound, [&a[..1], items].concat())
    }),
    Function::scalar("array_cat(..)", concatenate),
    Function::scalar("array_position(..)", |call, a| {
        let start = a.get(2).map_or(Ok(i64::MIN), Value::try_int)?;
        Ok(positions(call, a)?.into_iter().flatten().find(|&place| place >= start).map_or(Value::Null, Value::Int))
    }),
    Function::scalar("array_positions(..)", |call, a| {
        Ok(positions(call, a)?.map_or(Value::Null, |places| Value::array(places.into_iter().map(Value::Int).collect())))
    }),
    Function::scalar("array_remove(..)", replace),
    Function::scalar("array_replace(..)", replace),
    Function::scalar("array_reverse(anyarray)", |call, a| {
        let (lower_bound, items) = parts(&a[0])?;
        build(call, lower_bound, items.iter().rev().cloned().collect())
    }),
    Function::scalar("trim_array(anyarray,int4)", |call, a| {
        let items = parts(&a[0])?.1;
        match usize::try_from(a[1].try_int()?).ok().and_then(|count| items.len().checked_sub(count)) {
            // A slice's binary form says that it has NULLs if the whole array had any.
            Some(kept) if items[..kept].contains(&Value::Null) == items.contains(&Value::Null) => {
                build(call, 1, items[..kept].to_vec())
            }
            _ => decline("trimming more items than an array has, or its only NULLs"),
        }
    }),
    Function::scalar("array_fill(anyelement,_int4)", |call, a| match a[1].as_items() {
        Some(&[Value::Int(count @ 0..)]) => {
            call.cx.budget.spend(count as usize)?;
            build(call, 1, vec![a[0].clone(); count as usize])
        }
        _ => decline("an array of these dimensions"),
    }),
    Function::scalar("array_to_string(..)", join),
    Function::scalar("arraycontains(anyarray,anyarray)", |call, a| {
        Ok(Value::Bool(!found_in(call, &a[0], &a[1])?.contains(&false)))
    }),
    Function::scalar("arraycontained(anyarray,anyarray)", |call, a| {
        Ok(Value::Bool(!found_in(call, &a[1], &a[0])?.contains(&false)))
    }),
    Function::scalar("arrayoverlap(anyarray,anyarray)", |call, a| {
        Ok(Value::Bool(found_in(call, &a[0], &a[1])?.contains(&true)))
    }),
    Function::set("unnest(anyarray)", |_, a| Ok(a[0].try_array()?.items.clone())),
    Function::set("pg_options_to_table(_text)", |_, a| {
        let option = |item: &Value| {
            let text = item.try_str()?;
            let (name, value) =
                text.split_once('=').map_or((text, Value::Null), |(name, value)| (name, Value::text(value)));
            Ok(Value::Record([Value::text(name), value].into()))
        };
        a[0].try_array()?.items.iter().map(option).collect()
    }),
    Function::set("generate_subscripts(..)", subscripts),
    Function::set("generate_series(int4,int4)", integer_series),
    Function::set("generate_series(int4,int4,int4)", integer_series),
    Function::set("generate_series(int8,int8)", integer_series),
    Function::set("generate_series(int8,int8,int8)", integer_series),
    Function::set("generate_series(numeric,numeric)", numeric_series),
    Function::set("generate_series(numeric,numeric,numeric)", numeric_series),
];

/// The array, if it has the dimension that the second argument asks for.
fn dimension(arguments: &[Value]) -> Eval<Option<&Array>> {
    let array = arguments[0].try_array()?;
    Ok((array.has_dimension() && arguments.get(1).is_none_or(|asked| *asked == Value::Int(1))).then_some(array))
}

fn measure(arguments: &[Value], of: fn(&Array) -> Value) -> Eval<Value> {
    Ok(dimension(arguments)?.map_or(Value::Null, of))
}

/// The lower bound and the items, taking NULL for an empty array.
fn parts(value: &Value) -> Eval<(i32, &[Value])> {
    if value.is_null() {
        return Ok((1, &[]));
    }
    match value.try_array()? {
        array if array.items.is_empty() && array.has_dimension() => decline("changing an empty vector"),
        array => Ok((array.lower_bound, &array.items)),
    }
}

fn build(call: &Call, lower_bound: i32, items: Vec<Value>) -> Eval<Value> {
    let array = Array { lower_bound: if items.is_empty() { 1 } else { lower_bound }, items };
    if oid::is_vector(call.resolved.returns.oid) || array.upper_bound() >= i32::MAX.into() {
        return decline("a changed vector, or a subscript out of range");
    }
    Ok(Value::Array(Arc::new(array)))
}

fn concatenate(call: &Call, arguments: &[Value]) -> Eval<Value> {
    if arguments.iter().all(Value::is_null) {
        return Ok(Value::Null);
    }
    let ((first_bound, first), (second_bound, second)) = (parts(&arguments[0])?, parts(&arguments[1])?);
    build(call, if first.is_empty() { second_bound } else { first_bound }, [first, second].concat())
}

fn item_comparer(call: &Call) -> Eval<Comparer> {
    check_same_fields(call.ty(0), call.ty(1))?;
    Comparer::for_equality(call.cx, &kind::element(call.cx, call.ty(0))?, call.collation)
}

/// The subscripts whose item is not distinct from the second argument. `None` for a NULL array.
fn positions(call: &Call, arguments: &[Value]) -> Eval<Option<Vec<i64>>> {
    if arguments[0].is_null() {
        return Ok(None);
    }
    let (array, comparer) = (arguments[0].try_array()?, item_comparer(call)?);
    let (wanted, mut places) = (comparer.key(call.cx, &arguments[1])?, Vec::new());
    for (place, item) in (i64::from(array.lower_bound)..).zip(&array.items) {
        places.extend((comparer.key(call.cx, item)? == wanted).then_some(place));
    }
    Ok(Some(places))
}

/// Without a third argument, removes.
fn replace(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let Some(places) = positions(call, arguments)? else { return Ok(Value::Null) };
    let (lower_bound, items) = parts(&arguments[0])?;
    let changed = |(place, item)| if places.binary_search(&place).is_ok() { arguments.get(2) } else { Some(item) };
    build(call, lower_bound, (i64::from(lower_bound)..).zip(items).filter_map(changed).cloned().collect())
}

/// For each item of `wanted`, whether it equals one of `among`. NULL equals nothing.
fn found_in(call: &Call, among: &Value, wanted: &Value) -> Eval<Vec<bool>> {
    let comparer = item_comparer(call)?;
    let among: HashSet<Value> =
        among.try_array()?.items.iter().map(|item| comparer.key(call.cx, item)).collect::<Eval<_>>()?;
    wanted
        .try_array()?
        .items
        .iter()
        .map(|item| Ok(!item.is_null() && among.contains(&comparer.key(call.cx, item)?)))
        .collect()
}

fn join(call: &Call, arguments: &[Value]) -> Eval<Value> {
    if arguments[..2].iter().any(Value::is_null) {
        return Ok(Value::Null);
    }
    let (element, separator) = (kind::element(call.cx, call.ty(0))?, arguments[1].try_str()?);
    let stand_in = arguments.get(2).unwrap_or(&Value::Null);
    let items = arguments[0].try_array()?.items.iter().map(|item| if item.is_null() { stand_in } else { item });
    let mut joined = String::new();
    for (place, item) in items.filter(|item| !item.is_null()).enumerate() {
        let text = codec::output(call.cx, &element, item)?;
        call.reserve(separator.len() + text.len())?;
        joined.extend([if place > 0 { separator } else { "" }, &text]);
    }
    Ok(Value::text(joined))
}

fn subscripts(_: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    let Some(array) = dimension(arguments)? else { return Ok(Vec::new()) };
    let places = (array.lower_bound.into()..=array.upper_bound()).map(Value::Int);
    Ok(if arguments.get(2) == Some(&Value::Bool(true)) { places.rev().collect() } else { places.collect() })
}

fn integer_series(call: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    let number = |place| arguments.get(place).map_or(Ok(1), Value::try_int).map(i128::from);
    let (start, stop, step) = (number(0)?, number(1)?, number(2)?);
    let Some(steps) = ((stop - start) * step.signum()).checked_div_euclid(step.abs()) else {
        return decline("a series with a step of zero");
    };
    call.cx.budget.spend(steps.clamp(0, u32::MAX.into()) as usize)?;
    Ok((0..=steps).map(|taken| Value::Int((start + taken * step) as i64)).collect())
}

fn numeric_series(call: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    let (mut next, stop) = (arguments[0].try_numeric()?.clone(), arguments[1].try_numeric()?);
    let step = arguments.get(2).map_or(Ok(BigDecimal::from(1)), |step| step.try_numeric().cloned())?;
    if step.is_zero() {
        return decline("a series with a step of zero");
    }
    let mut series = Vec::new();
    while if step.is_positive() { next <= *stop } else { next >= *stop } {
        call.cx.budget.spend(8 + next.digits() as usize / 16)?;
        let after = add(&next, &step);
        series.push(fit_numeric(std::mem::replace(&mut next, after))?);
    }
    Ok(series)
}
