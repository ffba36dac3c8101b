//! Mathematical functions and operators (manual section 9.3). Overflow and division by zero decline.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, Signed, ToPrimitive, Zero};

use super::casts::round;
use super::{Body, Call, Function};
use crate::types::{Declined, Eval, Oid, Value, decline, numeric, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("abs(..)", absolute),
    Function::scalar("ceil(..)", |_, a| to_scale(a, f64::ceil, RoundingMode::Ceiling)),
    Function::scalar("ceiling(..)", |_, a| to_scale(a, f64::ceil, RoundingMode::Ceiling)),
    Function::scalar("floor(..)", |_, a| to_scale(a, f64::floor, RoundingMode::Floor)),
    Function::scalar("round(..)", |_, a| to_scale(a, f64::round_ties_even, RoundingMode::HalfUp)),
    Function::scalar("trunc(..)", |_, a| to_scale(a, f64::trunc, RoundingMode::Down)),
    Function::scalar("mod(..)", remainder),
    Function::scalar("div(numeric,numeric)", |_, a| {
        fit_numeric(quotient(a[0].try_numeric()?, a[1].try_numeric()?, 0)?)
    }),
    Function::scalar("sign(numeric)", |_, a| Ok(Value::numeric(a[0].try_numeric()?.signum()))),
    Function::scalar("sign(float8)", |_, a| {
        let number = a[0].try_float()?;
        fit_float(oid::FLOAT8, if number == 0.0 { 0.0 } else { number.signum() }, true)
    }),
    Function::scalar("scale(numeric)", |_, a| Ok(Value::Int(a[0].try_numeric()?.fractional_digit_count()))),
    Function::scalar("min_scale(numeric)", |_, a| Ok(Value::Int(least_scale(a[0].try_numeric()?)))),
    Function::scalar("trim_scale(numeric)", |_, a| {
        fit_numeric(a[0].try_numeric()?.with_scale(least_scale(a[0].try_numeric()?)))
    }),
    Function::scalar("sqrt(float8)", |_, a| fit_float(oid::FLOAT8, a[0].try_float()?.sqrt(), true)),
    Function::scalar("sqrt(numeric)", |_, a| {
        let number = a[0].try_numeric()?;
        let scale = SIGNIFICANT_DIGITS - (2 * numeric::groups(number).1 + 1);
        fit_numeric(square_root(number, scale.max(number.fractional_digit_count()))?)
    }),
    Function::scalar("gcd(int4,int4)", common_divisor),
    Function::scalar("gcd(int8,int8)", common_divisor),
    Function::scalar("lcm(int4,int4)", common_multiple),
    Function::scalar("lcm(int8,int8)", common_multiple),
    Function::scalar("width_bucket(float8,float8,float8,int4)", bucket),
    Function::scalar("numeric_power(numeric,numeric)", numeric_power),
    Function::scalar("pow(numeric,numeric)", numeric_power),
    Function::scalar("power(numeric,numeric)", numeric_power),
    Function::scalar("pi()", |_, _| Ok(Value::Float(std::f64::consts::PI))),
    Function::scalar("dpow(float8,float8)", power),
    Function::scalar("pow(float8,float8)", power),
    Function::scalar("power(float8,float8)", power),
];

/// The least that Postgres keeps of a `numeric` result that may not be exact.
const SIGNIFICANT_DIGITS: i64 = 16;

/// The body of a built-in operator on numbers.
pub fn operator(symbol: &str, parameters: &[Oid]) -> Option<Body> {
    let is_number = |&type_oid: &Oid| oid::is_integer(type_oid) || type_oid == oid::NUMERIC || oid::is_float(type_oid);
    if !parameters.iter().all(is_number) {
        return None;
    }
    Some(Body::Scalar(match (symbol, parameters.len()) {
        ("+", 1) => |_, a| Ok(a[0].clone()),
        ("-", 1) => |call, a| unary(call, a, i64::checked_neg, |x| -x, |x| -x),
        ("@", 1) => absolute,
        ("~", 1) => |_, a| Ok(Value::Int(!a[0].try_int()?)),
        ("+", 2) => |call, a| binary(call, a, i64::checked_add, |x, y| (x + y, true), |x, y| Ok(add(x, y))),
        ("-", 2) => |call, a| binary(call, a, i64::checked_sub, |x, y| (x - y, true), |x, y| Ok(add(x, &-y))),
        ("*", 2) => {
            |call, a| binary(call, a, i64::checked_mul, |x, y| (x * y, x == 0.0 || y == 0.0), |x, y| Ok(multiply(x, y)))
        }
        ("/", 2) => |call, a| binary(call, a, i64::checked_div, |x, y| (x / y, x == 0.0), divide),
        ("%", 2) => remainder,
        ("&", 2) => |_, a| Ok(Value::Int(a[0].try_int()? & a[1].try_int()?)),
        ("|", 2) => |_, a| Ok(Value::Int(a[0].try_int()? | a[1].try_int()?)),
        ("#", 2) => |_, a| Ok(Value::Int(a[0].try_int()? ^ a[1].try_int()?)),
        ("<<", 2) => |call, a| shift(call, a, |number, by| number << by),
        (">>", 2) => |call, a| shift(call, a, |number, by| number >> by),
        _ => return None,
    }))
}

fn out_of_range() -> Declined {
    Declined::new("a number out of range, or a division by zero")
}

pub fn fit_int(type_oid: Oid, number: Option<i64>) -> Eval<Value> {
    let fitting = number.filter(|number| oid::integer_range(type_oid).is_some_and(|range| range.contains(number)));
    fitting.map(Value::Int).ok_or_else(out_of_range)
}

/// A zero that `may_be_zero` does not explain is an underflow.
pub fn fit_float(type_oid: Oid, number: f64, may_be_zero: bool) -> Eval<Value> {
    let number = if type_oid == oid::FLOAT4 { (number as f32).into() } else { number };
    (number.is_finite() && (number != 0.0 || may_be_zero)).then_some(Value::Float(number)).ok_or_else(out_of_range)
}

pub fn fit_numeric(number: BigDecimal) -> Eval<Value> {
    let length = number.fractional_digit_count().max(number.digits() as i64);
    (length < numeric::MAX_DIGITS).then(|| Value::numeric(number)).ok_or_else(out_of_range)
}

fn unary(
    call: &Call,
    arguments: &[Value],
    int: fn(i64) -> Option<i64>,
    float: fn(f64) -> f64,
    exact: fn(&BigDecimal) -> BigDecimal,
) -> Eval<Value> {
    match &arguments[0] {
        Value::Int(number) => fit_int(call.resolved.returns.oid, int(*number)),
        Value::Float(number) => Ok(Value::Float(float(*number))),
        number => fit_numeric(exact(number.try_numeric()?)),
    }
}

/// `float` also says whether its result may be zero.
#[inline]
fn binary(
    call: &Call,
    arguments: &[Value],
    int: fn(i64, i64) -> Option<i64>,
    float: fn(f64, f64) -> (f64, bool),
    exact: fn(&BigDecimal, &BigDecimal) -> Eval<BigDecimal>,
) -> Eval<Value> {
    match (&arguments[0], &arguments[1]) {
        (Value::Int(a), Value::Int(b)) => fit_int(call.resolved.returns.oid, int(*a, *b)),
        (Value::Float(a), Value::Float(b)) => {
            let (result, may_be_zero) = float(*a, *b);
            fit_float(call.resolved.returns.oid, result, may_be_zero)
        }
        (a, b) => fit_numeric(exact(a.try_numeric()?, b.try_numeric()?)?),
    }
}

fn absolute(call: &Call, arguments: &[Value]) -> Eval<Value> {
    unary(call, arguments, i64::checked_abs, f64::abs, BigDecimal::abs)
}

fn remainder(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let exact = |a: &BigDecimal, b: &BigDecimal| Ok(add(a, &-multiply(&quotient(a, b, 0)?, b)));
    binary(call, arguments, i64::checked_rem, |a, b| (a % b, true), exact)
}

/// Bits that leave the type are lost. A longer shift than its width depends on the processor.
fn shift(call: &Call, arguments: &[Value], by: fn(i64, i64) -> i64) -> Eval<Value> {
    let unused = 64 - 8 * i64::from(call.cx.catalog.type_of(call.resolved.returns.oid)?.len);
    match arguments[1].try_int()? {
        count if (0..64 - unused).contains(&count) => {
            Ok(Value::Int(by(arguments[0].try_int()?, count) << unused >> unused))
        }
        _ => Err(out_of_range()),
    }
}

/// Only where the result is exact, since C libraries round the rest in their own ways.
fn power(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let (base, exponent) = (arguments[0].try_float()?, arguments[1].try_float()?);
    let whole = base != 0.0 && base == f64::from(base as i32) && exponent == f64::from(exponent as u8);
    match i64::from(base as i32).checked_pow(exponent as u32) {
        Some(result) if whole && result as f64 as i128 == i128::from(result) => Ok(Value::Float(result as f64)),
        _ => decline("a power that is not a whole number"),
    }
}

/// For small whole numbers, as in `1024.0 ^ 3`. Since version 16, a longer result has fewer decimals.
fn numeric_power(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (base, exponent) = (arguments[0].try_numeric()?, arguments[1].try_numeric()?);
    let small =
        |number: &BigDecimal, most| number.to_u32().filter(|whole| number.is_integer() && (1..most).contains(whole));
    let Some((whole, times)) = small(base, 10_000).zip(small(exponent, 20)) else {
        return decline("a power that is not a small whole number");
    };
    let result = BigDecimal::from(BigInt::from(whole).pow(times));
    let scale = match call.cx.catalog.version() {
        ..160_000 => SIGNIFICANT_DIGITS,
        _ => (SIGNIFICANT_DIGITS + 1 - result.digits() as i64).max(exponent.fractional_digit_count()),
    };
    fit_numeric(result.with_scale(scale.max(base.fractional_digit_count())))
}

/// Rounded to `scale` decimals, which must be at least half as many as the number has.
pub fn square_root(number: &BigDecimal, scale: i64) -> Eval<BigDecimal> {
    if number.is_negative() {
        return Err(out_of_range());
    }
    let root = number.with_scale(2 * (scale + 1)).into_bigint_and_scale().0.sqrt();
    Ok(round(&BigDecimal::new(root, scale + 1), scale))
}

fn common_divisor(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (mut a, mut b) = (arguments[0].try_int()?.unsigned_abs(), arguments[1].try_int()?.unsigned_abs());
    while b != 0 {
        (a, b) = (b, a % b);
    }
    fit_int(call.resolved.returns.oid, a.try_into().ok())
}

fn common_multiple(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let share = arguments[0].try_int()?.checked_div(common_divisor(call, arguments)?.try_int()?).unwrap_or(0);
    fit_int(call.resolved.returns.oid, share.checked_mul(arguments[1].try_int()?).and_then(i64::checked_abs))
}

/// For ascending bounds. Versions multiply and divide in different orders, which must agree.
fn bucket(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let (number, low, high) = (arguments[0].try_float()?, arguments[1].try_float()?, arguments[2].try_float()?);
    let (count, range) = (arguments[3].try_int()?, high - low);
    if count < 1 || range <= 0.0 || !(range + number).is_finite() {
        return Err(out_of_range());
    }
    let (older, newer) = (count as f64 * (number - low) / range + 1.0, count as f64 * ((number - low) / range));
    let place = match newer as i64 {
        _ if number < low => Some(0),
        _ if number >= high => Some(count + 1),
        before => (before < count && older as i64 == before + 1).then_some(before + 1),
    };
    fit_int(oid::INT4, place)
}

fn to_scale(arguments: &[Value], float: fn(f64) -> f64, mode: RoundingMode) -> Eval<Value> {
    if let Value::Float(number) = arguments[0] {
        return Ok(Value::Float(float(number)));
    }
    match arguments.get(1).map_or(Ok(0), Value::try_int)? {
        scale if scale.abs() >= numeric::MAX_DIGITS => Err(out_of_range()),
        scale => fit_numeric(arguments[0].try_numeric()?.with_scale_round(scale, mode).with_scale(scale.max(0))),
    }
}

fn least_scale(number: &BigDecimal) -> i64 {
    number.normalized().fractional_digit_count().max(0)
}

pub fn add(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    (a + b).with_scale(a.fractional_digit_count().max(b.fractional_digit_count()))
}

pub fn multiply(a: &BigDecimal, b: &BigDecimal) -> BigDecimal {
    (a * b).with_scale(a.fractional_digit_count() + b.fractional_digit_count())
}

/// Cut off at `scale` decimals.
fn quotient(a: &BigDecimal, b: &BigDecimal, scale: i64) -> Eval<BigDecimal> {
    let common = a.fractional_digit_count().max(b.fractional_digit_count());
    let digits = |number: &BigDecimal, scale| -> BigInt { number.with_scale(scale).into_bigint_and_scale().0 };
    if b.is_zero() {
        Err(out_of_range())
    } else {
        Ok(BigDecimal::new(digits(a, common + scale) / digits(b, common), scale))
    }
}

/// Postgres keeps at least 16 significant digits, which it estimates from the leading digits in base
/// 10,000, and at least as many decimals as either operand has.
pub fn divide(a: &BigDecimal, b: &BigDecimal) -> Eval<BigDecimal> {
    let ((a_groups, a_weight), (b_groups, b_weight)) = (numeric::groups(a), numeric::groups(b));
    let weight = a_weight - b_weight - i64::from(a_groups.first() <= b_groups.first());
    let scale = (SIGNIFICANT_DIGITS - 4 * weight).max(a.fractional_digit_count()).max(b.fractional_digit_count());
    Ok(round(&quotient(a, b, scale + 1)?, scale))
}
