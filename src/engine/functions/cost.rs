//! What values cost in steps of the budget, so that no work on them is free however they are shared.

use crate::engine::Context;
use crate::types::{Eval, Value};

pub const BYTES_PER_STEP: usize = 16;
/// Reading a value costs this fraction of building it.
const READS_PER_BUILD: usize = 4;
/// One call cannot be cancelled, so longer text costs more for each byte, which bounds the time of a call.
const LONG_TEXT_BYTES: usize = 64 << 10;
const LONG_TEXT_BYTES_PER_STEP: usize = 2;

#[inline]
pub fn charge(cx: &Context, steps: usize) -> Eval<()> {
    if steps == 0 { Ok(()) } else { cx.budget.spend(steps) }
}

/// Call before hashing, comparing or scanning `values`.
#[inline]
pub fn charge_for_reading(cx: &Context, values: &[Value]) -> Eval<()> {
    let limit = cx.budget.get_remaining_steps().saturating_add(1).saturating_mul(READS_PER_BUILD);
    charge(cx, sum_weights(values, 0, limit) / READS_PER_BUILD)
}

/// Call after building `value`.
#[inline]
pub fn charge_for_building(cx: &Context, value: &Value) -> Eval<()> {
    charge(cx, compute_weight(value, cx.budget.get_remaining_steps()))
}

/// A value's size in steps. Containers can share their items, which each comparison or hash still
/// reads in full, so counting stops once the result is above `limit`.
#[inline]
fn compute_weight(value: &Value, limit: usize) -> usize {
    match value {
        Value::Null | Value::Bool(_) | Value::Int(_) | Value::Float(_) => 0,
        Value::Text(text) if text.len() > LONG_TEXT_BYTES => text.len() / LONG_TEXT_BYTES_PER_STEP,
        Value::Text(text) => text.len() / BYTES_PER_STEP,
        Value::Array(array) => sum_weights(&array.items, 1, limit),
        Value::Record(fields) => sum_weights(fields, 1, limit),
        Value::Opaque(_) => value.heap_bytes() / BYTES_PER_STEP,
        // Multiplying, dividing and printing take quadratic time. A decimal digit needs about 4 bits.
        Value::Numeric(number) => {
            let (digits, scale) = number.as_bigint_and_scale();
            let word_count = ((digits.bits() + 4 * scale.unsigned_abs()) / 64) as usize;
            value.heap_bytes() / BYTES_PER_STEP + word_count * word_count
        }
    }
}

fn sum_weights(values: &[Value], steps_per_value: usize, limit: usize) -> usize {
    let mut total = 0;
    for value in values {
        if total > limit {
            break;
        }
        total += steps_per_value + compute_weight(value, limit - total);
    }
    total
}
