//! Numbers written for people: `to_char`, sizes and other bases.

use bigdecimal::{BigDecimal, Signed, ToPrimitive};

use crate::engine::functions::arithmetic::fit_int;
use crate::engine::functions::casts::round;
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline, float, is_space, numeric, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("pg_size_pretty(..)", size_pretty),
    Function::scalar("pg_size_bytes(text)", size_bytes),
    Function::scalar("to_char(int4,text)", to_char),
    Function::scalar("to_char(int8,text)", to_char),
    Function::scalar("to_char(numeric,text)", to_char),
    Function::scalar("to_char(float4,text)", to_char),
    Function::scalar("to_char(float8,text)", to_char),
    Function::scalar("to_bin(int4)", |_, a| Ok(Value::text(format!("{:b}", a[0].try_int()? as u32)))),
    Function::scalar("to_oct(int4)", |_, a| Ok(Value::text(format!("{:o}", a[0].try_int()? as u32)))),
    Function::scalar("to_bin(int8)", |_, a| Ok(Value::text(format!("{:b}", a[0].try_int()?)))),
    Function::scalar("to_oct(int8)", |_, a| Ok(Value::text(format!("{:o}", a[0].try_int()?)))),
    Function::scalar("to_hex(int4)", |_, a| Ok(Value::text(format!("{:x}", a[0].try_int()? as u32)))),
    Function::scalar("to_hex(int8)", |_, a| Ok(Value::text(format!("{:x}", a[0].try_int()?)))),
];

/// Each is 1,024 of the one before.
fn units(call: &Call) -> &'static [&'static str] {
    let units = &["bytes", "kB", "MB", "GB", "TB", "PB"];
    if call.cx.catalog.version() < 150_000 { &units[..5] } else { units }
}

/// Uses the first unit in which the rounded size is below 10,240.
fn size_pretty(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (size, written) = match &arguments[0] {
        Value::Int(size) => (Some(*size), None),
        size => (size.try_numeric()?.to_i64(), Some(numeric::print(size.try_numeric()?))),
    };
    let Some(size) = size.map(i128::from) else { return decline("a size out of range") };
    let (mut rounded, mut unit) = (size, 0);
    while rounded.abs() >= 10_240 && unit + 1 < units(call).len() {
        unit += 1;
        rounded = (size / (1 << (10 * unit - 1)) + size.signum()) / 2;
    }
    let number = written.filter(|_| unit == 0).unwrap_or_else(|| rounded.to_string());
    Ok(Value::text(format!("{number} {}", units(call)[unit])))
}

fn size_bytes(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let text = arguments[0].try_str()?.trim_matches(is_space);
    let (number, unit) = text.split_at(text.find(|c| !matches!(c, '0'..='9' | '.' | '+' | '-')).unwrap_or(text.len()));
    let unit = unit.trim_start_matches(is_space);
    let power = units(call).iter().position(|known| unit.is_empty() || known.eq_ignore_ascii_case(unit));
    let Some((number, power)) = numeric::parse(number).zip(power) else { return decline("not a size") };
    fit_int(oid::INT8, round(&(number * BigDecimal::from(1u64 << (10 * power))), 0).to_i64())
}

/// A pattern such as `FM9,990.00%`: digits, grouping, one decimal point, and perhaps a percent sign or a
/// unit in quotes.
struct Picture {
    /// `FM`: no padding.
    compact: bool,
    whole: String,
    fraction: Option<String>,
    suffix: String,
}

impl Picture {
    fn parse(call: &Call, pattern: &str) -> Option<Self> {
        let locale = call.cx.catalog.show(call.cx.settings, "lc_numeric")?;
        let english = matches!(locale.split('.').next(), Some("C" | "POSIX" | "en_US"));
        let body = pattern.strip_prefix("FM").or(pattern.strip_prefix("fm"));
        let (compact, body) = (body.is_some(), body.unwrap_or(pattern));
        let (body, suffix) = body.split_at(body.find([' ', '%', '"']).unwrap_or(body.len()));
        let suffix = match suffix.split('"').collect::<Vec<_>>()[..] {
            [plain @ ("" | "%" | " %")] => plain.to_owned(),
            [gap @ ("" | " "), unit, ""] if !unit.contains('\\') => [gap, unit].concat(),
            _ => return None,
        };
        let body = if english { body.replace('G', ",").replace('D', ".") } else { body.to_owned() };
        let (whole, fraction) =
            body.split_once('.').map_or((&*body, None), |(whole, fraction)| (whole, Some(fraction)));
        let digits = |part: &str| (1..40).contains(&part.len()) && part.bytes().all(|byte| matches!(byte, b'0' | b'9'));
        let understood = whole.split(',').all(digits) && fraction.is_none_or(digits);
        understood.then(|| Self { compact, whole: whole.to_owned(), fraction: fraction.map(str::to_owned), suffix })
    }

    /// `None` if the number is too wide. `digits` has as many decimals as the pattern.
    fn fill(&self, negative: bool, digits: &str) -> Option<String> {
        let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
        let places = self.whole.replace(',', "");
        let forced = places.find('0').map_or(0, |first| places.len() - first);
        let mut kept = decimals;
        if let (Some(fraction), true) = (&self.fraction, self.compact) {
            kept =
                &decimals[..decimals.trim_end_matches('0').len().max(fraction.rfind('0').map_or(0, |last| last + 1))];
        }
        let whole = if whole == "0" && !kept.is_empty() { "" } else { whole };
        let mut pending: Vec<char> = format!("{whole:0>forced$}").chars().collect();
        let mut shown = Vec::new();
        for place in self.whole.chars().rev() {
            shown.extend(if place == ',' { pending.first().and(Some(',')) } else { pending.pop() });
        }
        let number: String = negative.then_some('-').into_iter().chain(shown.into_iter().rev()).collect();
        let (width, point) =
            (if self.compact { 0 } else { self.whole.len() + 1 }, self.fraction.as_ref().map_or("", |_| "."));
        pending.is_empty().then(|| format!("{number:>width$}{point}{kept}{}", self.suffix))
    }
}

fn to_char(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let Some(picture) = Picture::parse(call, arguments[1].try_str()?) else {
        return decline("this pattern in to_char");
    };
    let scale = picture.fraction.as_ref().map_or(0, String::len);
    let exact = |number: BigDecimal| Some((number.is_negative(), numeric::print(&number.abs())));
    let written = match &arguments[0] {
        Value::Int(number) => exact(round(&(*number).into(), scale as i64)),
        // Postgres drops the decimals that are beyond a float's precision.
        Value::Float(number) => {
            let precise =
                scale == 0 || format!("{:.0}", number.abs()).len() + scale <= float::precision(call.ty(0).oid) as usize;
            (number.is_finite() && precise).then(|| (number.is_sign_negative(), format!("{:.scale$}", number.abs())))
        }
        number => exact(round(number.try_numeric()?, scale as i64)),
    };
    let filled = written.and_then(|(negative, digits)| picture.fill(negative, &digits));
    filled.map_or_else(|| decline("a number that does not fit its pattern"), |text| Ok(Value::text(text)))
}
