//! What a cast does to a value.

use std::sync::Arc;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};

use super::arithmetic::{fit_float, fit_int};
use super::kind::{self, Kind};
use super::{Call, Ty, charge_for_building, codec, json, time};
use crate::engine::Context;
use crate::types::{Array, Declined, Eval, Oid, Value, decline, float, numeric, oid};

#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub method: Method,
    /// The method applies to each item of an array.
    pub of_items: bool,
    pub type_mod: i32,
    /// An explicit cast cuts a string that is too long; any other fails.
    pub explicit: bool,
}

/// `pg_cast.castmethod`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Relabel,
    Function,
    ThroughText,
}

pub fn run(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (cx, from, to) = (call.cx, call.ty(0), &call.resolved.returns);
    let Some(conversion) = call.resolved.conversion else { return Ok(arguments[0].clone()) };
    let value = if conversion.of_items {
        let (from, to) = (kind::element(cx, from)?, kind::element(cx, to)?);
        // An empty vector keeps its dimension only if nothing has to be done to its items.
        let is_relabelled =
            conversion.method == Method::Relabel && conversion.type_mod < 0 && kind::base_type(cx, to.oid)? == to.oid;
        if !is_relabelled && arguments[0].try_array()?.items.is_empty() {
            return Ok(Value::array(Vec::new()));
        }
        map_items(cx, &arguments[0], |item| convert(cx, conversion.method, &from, to.oid, item))?
    } else {
        convert(cx, conversion.method, from, to.oid, &arguments[0])?
    };
    if conversion.type_mod < 0 || value.is_null() { Ok(value) } else { modify(call, conversion, to.oid, &value) }
}

fn map_items(cx: &Context, array: &Value, mut change: impl FnMut(&Value) -> Eval<Value>) -> Eval<Value> {
    let array = array.try_array()?;
    let items = array.items.iter().map(|item| {
        let changed = if item.is_null() { Value::Null } else { change(item)? };
        cx.budget.spend(1)?;
        charge_for_building(cx, &changed).and(Ok(changed))
    });
    Ok(Value::Array(Arc::new(Array { lower_bound: array.lower_bound, items: items.collect::<Eval<_>>()? })))
}

fn convert(cx: &Context, method: Method, from: &Ty, to: Oid, value: &Value) -> Eval<Value> {
    if method == Method::ThroughText {
        return codec::input(cx, to, &codec::output(cx, from, value)?);
    }
    let ((source, source_kind), (target, target_kind)) = (kind::classify(cx, from.oid)?, kind::classify(cx, to)?);
    let converted = match (source_kind, target_kind) {
        (Kind::Int | Kind::Reg, Kind::Int | Kind::Reg) => between_integers(source, target, value.try_int()?)?,
        _ if method == Method::Relabel && (source_kind != Kind::Other || source == target) => value.clone(),
        (Kind::Int, Kind::Float) if target == oid::FLOAT4 => Value::Float((value.try_int()? as f32).into()),
        (Kind::Int, Kind::Float) => Value::Float(value.try_int()? as f64),
        (Kind::Int, Kind::Numeric) => Value::numeric(value.try_int()?.into()),
        (Kind::Int, Kind::Bool) => Value::Bool(value.try_int()? != 0),
        (Kind::Bool, Kind::Int) => Value::Int(value.try_bool()?.into()),
        (Kind::Bool, Kind::Text) => Value::text(value.try_bool()?.to_string()),
        (Kind::Float, Kind::Float) => fit_float(target, value.try_float()?, value.try_float()? == 0.0)?,
        (Kind::Float, Kind::Int) => fit_int(target, value.try_float()?.round_ties_even().to_i64())?,
        (Kind::Float, Kind::Numeric) => codec::input(cx, target, &float::print(source, value.try_float()?, 0))?,
        (Kind::Numeric, Kind::Int) => fit_int(target, round(value.try_numeric()?, 0).to_i64())?,
        (Kind::Numeric, Kind::Float) => codec::input(cx, target, &numeric::print(value.try_numeric()?))?,
        (Kind::Moment, Kind::Moment) => time::recast(cx, source, target, value)?,
        (Kind::Text, Kind::Text) => {
            let whole = value.try_str()?;
            let text = if target == oid::NAME { codec::truncate_name(whole) } else { whole };
            let text = if source == oid::BPCHAR { text.trim_end_matches(' ') } else { text };
            if text.len() == whole.len() { value.clone() } else { Value::text(text) }
        }
        (Kind::Text, Kind::Char) => codec::first_char(value.try_str()?).ok_or_else(outside_ascii)?,
        (Kind::Char, _) if value.try_str()?.len() > 1 => return Err(outside_ascii()),
        (Kind::Char, Kind::Text) if target != oid::BPCHAR || !value.try_str()?.is_empty() => value.clone(),
        (Kind::Char, Kind::Int) => Value::Int(value.try_str()?.bytes().next().unwrap_or(0).into()),
        (Kind::Int, Kind::Char) => match value.try_int()? {
            code @ 1..128 => Value::text(char::from(code as u8).to_string()),
            _ => return Err(outside_ascii()),
        },
        // Unlike the input function, this cast takes a number or a dash for a name.
        (Kind::Text, Kind::Reg) if value.try_str()?.bytes().any(|byte| byte.is_ascii_alphabetic()) => {
            codec::input(cx, target, value.try_str()?)?
        }
        (Kind::Jsonb, Kind::Bool) if matches!(value.try_str()?, "true" | "false") => {
            Value::Bool(value.try_str()? == "true")
        }
        (Kind::Jsonb, Kind::Numeric) => json::number(value)?,
        (Kind::Jsonb, Kind::Int | Kind::Float) => {
            convert(cx, method, &oid::NUMERIC.into(), target, &json::number(value)?)?
        }
        _ => {
            let (source, target) = (cx.catalog.type_of(source)?, cx.catalog.type_of(target)?);
            return decline(format!("this cast from {} to {}", source.name, target.name));
        }
    };
    codec::check_domain(cx, to, converted)
}

fn outside_ascii() -> Declined {
    Declined::new("a \"char\" outside ASCII")
}

/// `int4` and `oid` share their 32 bits; every other change of width is checked.
fn between_integers(source: Oid, target: Oid, number: i64) -> Eval<Value> {
    let unsigned = |type_oid| !oid::is_integer(type_oid);
    match (source, target) {
        (oid::INT2 | oid::INT4, _) if unsigned(target) => Ok(Value::Int((number as u32).into())),
        (_, oid::INT4) if unsigned(source) => Ok(Value::Int((number as i32).into())),
        _ => fit_int(target, Some(number)),
    }
}

/// Ties go away from zero.
pub fn round(number: &BigDecimal, scale: i64) -> BigDecimal {
    number.with_scale_round(scale, RoundingMode::HalfUp).with_scale(scale.max(0))
}

/// Applies a type modifier.
fn modify(call: &Call, conversion: Conversion, type_oid: Oid, value: &Value) -> Eval<Value> {
    let declared = (conversion.type_mod - oid::MODIFIER_HEADER).max(0);
    match kind::classify(call.cx, type_oid)? {
        (_, Kind::Array(element)) => map_items(call.cx, value, |item| modify(call, conversion, element, item)),
        (base @ (oid::VARCHAR | oid::BPCHAR), _) => {
            let (text, length) = (value.try_str()?, declared as usize);
            let (kept, cut) = text.split_at(text.char_indices().nth(length).map_or(text.len(), |(at, _)| at));
            if !conversion.explicit && cut.contains(|character| character != ' ') {
                return decline("a string too long for its type");
            }
            let padding = if base == oid::BPCHAR { length - kept.chars().count() } else { 0 };
            call.reserve(padding)?;
            Ok(Value::text(kept.to_owned() + &" ".repeat(padding)))
        }
        (oid::NUMERIC, _) => {
            let (precision, scale) = (i64::from(declared >> 16), i64::from(declared & 0xffff));
            let rounded = (scale <= precision).then_some(value.try_numeric()?).map(|number| round(number, scale));
            let fitting = rounded.filter(|rounded| rounded.is_zero() || rounded.digits() as i64 <= precision);
            fitting.map_or_else(|| decline("a number that does not fit its type"), |number| Ok(Value::numeric(number)))
        }
        _ => decline("a type modifier on this type"),
    }
}
