//! The text and binary forms of `numeric`. A value's scale is its display scale, never negative.

use bigdecimal::num_bigint::{BigInt, Sign};
use bigdecimal::{BigDecimal, Zero};
use bytes::{Buf, BufMut};

/// Longer numbers are left to the warehouse, which keeps every operation here quick.
pub const MAX_DIGITS: i64 = 1000;

const NEGATIVE: u16 = 0x4000;

/// `None` for NaN and the infinities too.
pub fn parse(text: &str) -> Option<BigDecimal> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent = i64::from(exponent.parse::<i16>().ok()?);
    let unsigned = mantissa.trim_prefix(['+', '-']);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [whole, fraction].concat();
    if digits.len() as i64 + exponent.abs() > MAX_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let size: BigInt = digits.parse().ok()?;
    let scale = fraction.len() as i64 - exponent;
    Some(BigDecimal::new(if mantissa.starts_with('-') { -size } else { size }, scale).with_scale(scale.max(0)))
}

pub fn print(value: &BigDecimal) -> String {
    value.to_plain_string()
}

/// The digits in base 10,000 without zeros at either end, and the power of the first.
pub fn groups(value: &BigDecimal) -> (Vec<u16>, i64) {
    if value.is_zero() {
        return (Vec::new(), 0);
    }
    let fraction_groups = (value.fractional_digit_count() + 3) / 4;
    let (_, decimal) = value.with_scale(fraction_groups * 4).into_bigint_and_scale().0.to_radix_be(10);
    let group = |digits: &[u8]| digits.iter().fold(0, |sum, &digit| sum * 10 + u16::from(digit));
    let groups: Vec<u16> = decimal.rchunks(4).map(group).skip_while(|&group| group == 0).collect();
    (groups.into_iter().rev().collect(), decimal.len().div_ceil(4) as i64 - fraction_groups - 1)
}

pub fn write_binary(value: &BigDecimal, out: &mut Vec<u8>) {
    let (groups, weight) = groups(value);
    out.put_u16(groups.len() as u16);
    out.put_i16(weight as i16);
    out.put_u16(if value.sign() == Sign::Minus { NEGATIVE } else { 0 });
    out.put_u16(value.fractional_digit_count() as u16);
    groups.into_iter().for_each(|group| out.put_u16(group));
}

pub fn read_binary(mut bytes: &[u8]) -> Option<BigDecimal> {
    let (count, weight) = (i64::from(bytes.try_get_u16().ok()?), i64::from(bytes.try_get_i16().ok()?));
    let (sign, scale) = (bytes.try_get_u16().ok()?, i64::from(bytes.try_get_u16().ok()?));
    if (count + weight.abs()) * 4 + scale > MAX_DIGITS || bytes.len() as i64 != count * 2 || sign & !NEGATIVE != 0 {
        return None;
    }
    let mut size = BigInt::zero();
    while let Ok(group) = bytes.try_get_u16() {
        size = size * 10_000 + (group < 10_000).then_some(group)?;
    }
    Some(BigDecimal::new(if sign == NEGATIVE { -size } else { size }, (count - weight - 1) * 4).with_scale(scale))
}
