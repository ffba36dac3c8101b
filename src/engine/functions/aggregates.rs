//! Aggregate and window functions (manual sections 9.21 and 9.22). The JSON ones are with their kin.

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, Zero};
use bytes::BufMut;
use itertools::Itertools;

use super::arithmetic::{add, divide, fit_float, fit_int, fit_numeric, multiply, square_root};
use super::{Body, Call, Comparer, Function, Uses, codec, kind};
use crate::types::{Eval, Value, decline, oid};
use crate::wire::Format;

pub const TABLE: &[Function] = &[
    Function::aggregate("count()", |_, rows| Ok(Value::Int(rows.len() as i64))),
    Function::aggregate("count(any)", |_, rows| Ok(Value::Int(present(rows).count() as i64))),
    Function::aggregate("sum(..)", sum),
    Function::aggregate("avg(..)", average),
    Function::aggregate("variance(..)", spread::<true, false>),
    Function::aggregate("var_samp(..)", spread::<true, false>),
    Function::aggregate("var_pop(..)", spread::<false, false>),
    Function::aggregate("stddev(..)", spread::<true, true>),
    Function::aggregate("stddev_samp(..)", spread::<true, true>),
    Function::aggregate("stddev_pop(..)", spread::<false, true>),
    Function::aggregate("min(..)", |call, rows| extreme(call, rows, Ordering::Less)),
    Function::aggregate("max(..)", |call, rows| extreme(call, rows, Ordering::Greater)),
    Function::aggregate("bool_and(bool)", all_true),
    Function::aggregate("every(bool)", all_true),
    Function::aggregate("bool_or(bool)", |_, rows| fold(rows, |a, b| Ok(Value::Bool(a.try_bool()? | b.try_bool()?)))),
    Function::aggregate("bit_and(..)", |_, rows| bitwise(rows, |a, b| a & b)),
    Function::aggregate("bit_or(..)", |_, rows| bitwise(rows, |a, b| a | b)),
    Function::aggregate("bit_xor(..)", |_, rows| bitwise(rows, |a, b| a ^ b)),
    Function::aggregate("any_value(anyelement)", |_, rows| fold(rows, |first, _| Ok(first))),
    Function::aggregate("string_agg(text,text)", string_agg),
    Function::aggregate("array_agg(anynonarray)", |_, rows| {
        Ok(if rows.is_empty() { Value::Null } else { Value::array(rows.to_vec()) })
    }),
    Function::aggregate("array_agg(anyarray)", stack),
    window("row_number()"),
    window("rank()"),
    window("dense_rank()"),
    window("percent_rank()"),
    window("cume_dist()"),
    window("ntile(int4)"),
    window("lag(..)"),
    window("lead(..)"),
    window("first_value(anyelement)"),
    window("last_value(anyelement)"),
    window("nth_value(anyelement,int4)"),
];

const fn window(signature: &'static str) -> Function {
    Function { signature, uses: Uses::Nothing, body: Body::Window }
}

fn present(rows: &[Value]) -> impl Iterator<Item = &Value> {
    rows.iter().filter(|value| !value.is_null())
}

/// Skips NULLs, and gives NULL if nothing else is left.
fn fold(rows: &[Value], step: impl FnMut(Value, &Value) -> Eval<Value>) -> Eval<Value> {
    let mut values = present(rows);
    values.next().map_or(Ok(Value::Null), |first| values.try_fold(first.clone(), step))
}

fn all_true(_: &Call, rows: &[Value]) -> Eval<Value> {
    fold(rows, |a, b| Ok(Value::Bool(a.try_bool()? & b.try_bool()?)))
}

fn bitwise(rows: &[Value], combine: fn(i64, i64) -> i64) -> Eval<Value> {
    fold(rows, |a, b| Ok(Value::Int(combine(a.try_int()?, b.try_int()?))))
}

/// Among equals that print differently, Postgres keeps the last, but the first for arrays and `bpchar`.
fn extreme(call: &Call, rows: &[Value], wanted: Ordering) -> Eval<Value> {
    let comparer = Comparer::new(call.cx, call.ty(0), call.collation)?;
    fold(rows, |best, next| {
        let order = comparer.compare(call.cx, next, &best)?;
        let replaces = order == wanted || (order.is_eq() && matches!(next, Value::Numeric(_) | Value::Float(_)));
        Ok(if replaces { next.clone() } else { best })
    })
}

fn sum(call: &Call, rows: &[Value]) -> Eval<Value> {
    match call.resolved.returns.oid {
        _ if present(rows).next().is_none() => Ok(Value::Null),
        oid::INT8 => fold(rows, |a, b| fit_int(oid::INT8, a.try_int()?.checked_add(b.try_int()?))),
        oid::NUMERIC => fit_numeric(exact_sum(rows)?),
        float => fit_float(float, float_sum(call, rows)?, true),
    }
}

fn average(call: &Call, rows: &[Value]) -> Eval<Value> {
    match (present(rows).count() as i64, call.resolved.returns.oid) {
        (0, _) => Ok(Value::Null),
        (count, oid::NUMERIC) => fit_numeric(divide(&exact_sum(rows)?, &count.into())?),
        (count, float) => fit_float(float, (0.0 + float_sum(call, rows)?) / count as f64, true),
    }
}

/// The variance of exact numbers, or its root.
fn spread<const OF_SAMPLE: bool, const ROOT: bool>(call: &Call, rows: &[Value]) -> Eval<Value> {
    call.cx.budget.spend(8 * rows.len())?;
    let count = present(rows).count() as i64;
    if count <= i64::from(OF_SAMPLE) {
        return Ok(Value::Null);
    }
    let (sum, mut squares) = (exact_sum(rows)?, BigDecimal::zero());
    for value in present(rows) {
        let number = value.as_int().map_or_else(|| value.try_numeric().cloned(), |whole| Ok(whole.into()))?;
        squares = add(&squares, &multiply(&number, &number));
    }
    let excess = add(&multiply(&squares, &count.into()), &-multiply(&sum, &sum));
    if excess.is_zero() {
        return fit_numeric(BigDecimal::zero());
    }
    let variance = divide(&excess, &(count * (count - i64::from(OF_SAMPLE))).into())?;
    fit_numeric(if ROOT { square_root(&variance, variance.fractional_digit_count())? } else { variance })
}

fn exact_sum(rows: &[Value]) -> Eval<BigDecimal> {
    let integers: i128 = rows.iter().filter_map(Value::as_int).map(i128::from).sum();
    let mut others = present(rows).filter(|value| value.as_int().is_none());
    others.try_fold(integers.into(), |sum, value| Ok(add(&sum, value.try_numeric()?)))
}

/// Rounding makes a sum of floats depend on the order in which the warehouse meets the rows. It does
/// not for two of them, nor for whole numbers that add up exactly.
fn float_sum(call: &Call, rows: &[Value]) -> Eval<f64> {
    let numbers: Vec<f64> = present(rows).map(Value::try_float).collect::<Eval<_>>()?;
    let bits = if call.resolved.returns.oid == oid::FLOAT4 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
    let size: f64 = numbers.iter().map(|number| number.abs()).sum();
    if size < (1u64 << bits) as f64 && (numbers.len() <= 2 || numbers.iter().all(|number| number.fract() == 0.0)) {
        return Ok(numbers.iter().sum());
    }
    decline("a sum of floats that depends on the order of the rows")
}

fn string_agg(call: &Call, rows: &[Value]) -> Eval<Value> {
    call.reserve(rows.iter().filter_map(Value::as_str).map(str::len).sum())?;
    let mut joined: Option<String> = None;
    for row in rows.as_chunks::<2>().0.iter().filter(|row| !row[0].is_null()) {
        match &mut joined {
            Some(joined) => joined.extend([row[1].as_str().unwrap_or_default(), row[0].try_str()?]),
            None => joined = Some(row[0].try_str()?.to_owned()),
        }
    }
    Ok(joined.map_or(Value::Null, Value::text))
}

/// An array of two dimensions, which can be sent but not computed with.
fn stack(call: &Call, rows: &[Value]) -> Eval<Value> {
    /// The dimension count, NULL flag, element type, length and lower bound of a row's binary form.
    const HEADER: usize = 20;
    if rows.is_empty() {
        return Ok(Value::Null);
    }
    let arrays: Vec<_> = rows.iter().map(Value::try_array).try_collect()?;
    let Ok((1, width @ 1..)) = arrays.iter().map(|array| (array.lower_bound, array.items.len())).all_equal_value()
    else {
        return decline("stacking arrays that are empty, of different lengths, or not counted from 1");
    };
    let (mut text, mut binary) = (Vec::new(), Vec::new());
    binary.put_i32(2);
    binary.put_i32(arrays.iter().any(|array| array.items.contains(&Value::Null)).into());
    binary.put_u32(kind::element(call.cx, call.ty(0))?.oid);
    [rows.len(), 1, width, 1].into_iter().for_each(|number| binary.put_u32(number as u32));
    for row in rows {
        let start = binary.len();
        text.push(if text.is_empty() { b'{' } else { b',' });
        codec::encode(call.cx, call.ty(0), Format::Text, row, &mut text)?;
        codec::encode(call.cx, call.ty(0), Format::Binary, row, &mut binary)?;
        binary.drain(start..start + HEADER);
    }
    text.push(b'}');
    Ok(Value::opaque(&text, Some(&binary)))
}
