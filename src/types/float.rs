//! The text form of `float4` and `float8` (manual section 8.1.3).

use bigdecimal::BigDecimal;

use super::{Oid, oid};

/// `None` where Postgres refuses, and for the spellings that depend on its C library.
pub fn parse(type_oid: Oid, text: &str) -> Option<f64> {
    let value = if type_oid == oid::FLOAT4 { text.parse::<f32>().ok()?.into() } else { text.parse::<f64>().ok()? };
    let mantissa = text.split(['e', 'E']).next()?;
    let out_of_range = (value == 0.0 || value.is_infinite()) && mantissa.contains(|c| matches!(c, '1'..='9'));
    (!out_of_range && (!value.is_nan() || text.eq_ignore_ascii_case("nan"))).then_some(value)
}

/// The digits that survive a round trip from decimal: C's `FLT_DIG` or `DBL_DIG`.
pub fn precision(type_oid: Oid) -> i32 {
    if type_oid == oid::FLOAT4 { 6 } else { 15 }
}

/// Prints under a value of `extra_float_digits`: above zero, with the fewest digits that read back.
pub fn print(type_oid: Oid, value: f64, extra_digits: i32) -> String {
    if !value.is_finite() {
        return if value.is_nan() { "NaN".into() } else { format!("{}Infinity", if value < 0.0 { "-" } else { "" }) };
    }
    let width = (precision(type_oid) + extra_digits.min(0)).max(1);
    let (digits, exponent) = match value.abs() {
        0.0 => ("0".to_owned(), 0),
        size if extra_digits > 0 => digits_of(&shortest(type_oid, size)),
        size => digits_of(&format!("{size:.*e}", width as usize - 1)),
    };
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let join =
        |(whole, fraction): (&str, &str)| format!("{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." });
    if exponent < -4 || exponent >= width {
        format!("{sign}{}e{exponent:+03}", join(digits.split_at(1)))
    } else if exponent < 0 {
        format!("{sign}0.{}{digits}", "0".repeat((-exponent - 1) as usize))
    } else {
        let whole = exponent as usize + 1;
        format!("{sign}{}", join(format!("{digits:0<whole$}").split_at(whole)))
    }
}

/// Unlike most printers, Postgres never picks a decimal that lies exactly between two floats.
fn shortest(type_oid: Oid, size: f64) -> String {
    let mut buffer = ryu::Buffer::new();
    let (usual, below, above) = if type_oid == oid::FLOAT4 {
        let size = size as f32;
        (buffer.format_finite(size), size.next_down().into(), size.next_up().into())
    } else {
        (buffer.format_finite(size), size.next_down(), size.next_up())
    };
    // Halfway points are only short where floats are more than 1 apart.
    let exact = |value: f64| BigDecimal::try_from(value).ok();
    let halfway = |neighbour| Some((exact(size)? + exact(neighbour)?).half());
    let Some((low, high)) = (above - size > 1.0).then(|| halfway(below).zip(halfway(above))).flatten() else {
        return usual.to_owned();
    };
    let longer = (0..17).map(|decimals| format!("{size:.decimals$e}"));
    let inside = |text: &String| text.parse::<BigDecimal>().is_ok_and(|decimal| low < decimal && decimal < high);
    std::iter::once(usual.to_owned()).chain(longer).find(inside).unwrap_or_else(|| usual.to_owned())
}

/// The significant digits of a positive decimal, and the power of ten of the first.
fn digits_of(text: &str) -> (String, i32) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = [whole, fraction].concat();
    let significant = all.trim_start_matches('0');
    let exponent = exponent.parse().unwrap_or(0) + significant.len() as i32 - fraction.len() as i32 - 1;
    (significant.trim_end_matches('0').to_owned(), exponent)
}
