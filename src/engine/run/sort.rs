//! Orders and matches rows by their keys.

use std::cmp::Ordering;

use crate::engine::Context;
use crate::engine::bound::Key;
use crate::types::{Eval, Value};

/// A value that is equal for two rows exactly when they are not distinct in these keys.
pub fn identity(cx: &Context, keys: &[Key], row: &[Value]) -> Eval<Vec<Value>> {
    keys.iter().map(|key| key.comparer.key(cx, &row[key.column])).collect()
}

pub fn compare(cx: &Context, keys: &[Key], a: &[Value], b: &[Value]) -> Eval<Ordering> {
    for Key { column, comparer, direction } in keys {
        let (order, reversed) = match (&a[*column], &b[*column]) {
            (Value::Int(a), Value::Int(b)) => (a.cmp(b), direction.descending),
            (a, b) if a.is_null() || b.is_null() => (a.is_null().cmp(&b.is_null()), direction.nulls_first),
            (a, b) => (comparer.compare(cx, a, b)?, direction.descending),
        };
        if order.is_ne() {
            return Ok(if reversed { order.reverse() } else { order });
        }
    }
    Ok(Ordering::Equal)
}

/// The places of `count` rows, in a stable order. The standard sort has no way to give up, and a
/// comparison of text may decline.
pub fn order<'v>(cx: &Context, keys: &[Key], count: usize, row: impl Fn(usize) -> &'v [Value]) -> Eval<Vec<usize>> {
    let mut places: Vec<usize> = (0..count).collect();
    let mut merged = Vec::new();
    let is_after = |a, b| compare(cx, keys, row(a), row(b)).map(Ordering::is_gt);
    let mut width = if keys.is_empty() { count } else { 1 };
    while width < count {
        cx.budget.spend(count)?;
        for pair in places.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            let overlaps = !right.is_empty() && is_after(left[width - 1], right[0])?;
            while let (true, &[a, ..], &[b, ..]) = (overlaps, left, right) {
                let side = if is_after(a, b)? { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut places, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(places)
}
