//! The text and binary forms of values whose types take a catalog or a session to read and write.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::BufMut;

use super::kind::{self, Kind};
use super::text::binary;
use super::{BYTES_PER_STEP, Ty, charge, charge_for_building, enums, json, time};
use crate::catalog::Dialect;
use crate::engine::Context;
use crate::types::{
    Array, Declined, Eval, Oid, Opaque, Value, decline, float, is_space, numeric, oid, write_record_text, write_sized,
};
use crate::wire::Format;

/// The most bytes in a `name`.
const NAME_LENGTH: usize = 63;

/// Reads a Bind parameter.
pub fn decode(cx: &Context, ty: &Ty, format: Format, bytes: &[u8]) -> Eval<Value> {
    let as_text = |bytes| match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => input(cx, ty.oid, text),
        _ => decline("a parameter that is not valid text"),
    };
    if format == Format::Text {
        return as_text(bytes);
    }
    let value = match kind::classify(cx, ty.oid)? {
        (oid::NAME, _) if bytes.len() > NAME_LENGTH => None,
        (_, Kind::Text | Kind::Enum | Kind::Json) => return as_text(bytes),
        (_, Kind::Char) if bytes.len() == 1 => return as_text(bytes),
        (_, Kind::Jsonb) if bytes.first() == Some(&1) => return as_text(&bytes[1..]),
        (base, Kind::Array(element)) if !oid::is_vector(base) => {
            let item = |bytes: &[u8]| decode(cx, &element.into(), format, bytes).ok();
            check_element(cx, element)?;
            Array::read_binary(bytes, element, item).map(|array| Value::Array(Arc::new(array)))
        }
        (base, Kind::Moment) => Some(time::from_binary(cx, base, bytes)?),
        (oid::BYTEA, _) => Some(binary::make(cx, bytes)?),
        (oid::UUID, _) => uuid(bytes),
        (base, _) => Value::from_binary(base, bytes),
    };
    check_domain(cx, ty.oid, value.ok_or_else(|| unreadable(cx, ty.oid))?)
}

/// A type's input function.
pub fn input(cx: &Context, type_oid: Oid, text: &str) -> Eval<Value> {
    let (base, kind) = kind::classify(cx, type_oid)?;
    let word = text.trim_matches(is_space);
    let value = match kind {
        Kind::Text if base == oid::PG_NODE_TREE => None,
        Kind::Text if base == oid::NAME => Some(Value::text(truncate_name(text))),
        Kind::Text => Some(Value::text(text)),
        Kind::Char => first_char(text),
        Kind::Bool => read_bool(word).map(Value::Bool),
        Kind::Int => read_int(base, word),
        Kind::Reg if text.bytes().all(|byte| byte.is_ascii_digit()) => read_int(base, text),
        Kind::Reg if text == "-" && !matches!(base, oid::REGOPER | oid::REGOPERATOR) => Some(Value::Int(0)),
        Kind::Reg => cx.catalog.reg_oid(cx.settings, base, text)?.map(|oid| Value::Int(oid.into())),
        Kind::Float => float::parse(base, word).map(Value::Float),
        Kind::Numeric => numeric::parse(word).map(Value::numeric),
        Kind::Json => Some(json::to_jsonb(cx, text).map(|_| Value::text(text))?),
        Kind::Jsonb => Some(json::to_jsonb(cx, text)?),
        Kind::Enum => Some(enums::rank(cx, base, text).map(|_| Value::text(text))?),
        Kind::Array(element) if oid::is_vector(base) => {
            let items = text.split(' ').filter(|item| !item.is_empty()).map(|item| read_int(element, item));
            let items = items.collect::<Option<Vec<_>>>().filter(|items| items.len() <= 100);
            items.map(|items| Value::Array(Arc::new(Array { lower_bound: 0, items })))
        }
        Kind::Array(element) => {
            check_element(cx, element)?;
            let mut declined = None;
            // An item such as `1e999` is far larger than its text.
            let read_item = |text: &str| {
                let item = input(cx, element, text)?;
                cx.budget.spend(1)?;
                charge_for_building(cx, &item).and(Ok(item))
            };
            let array = Array::parse(text, |item| read_item(item).map_err(|why| declined = Some(why)).ok());
            declined.map_or(Ok(()), Err)?;
            array.map(|array| Value::Array(Arc::new(array)))
        }
        Kind::Moment => Some(time::input(cx, base, word)?),
        Kind::Other if base == oid::BYTEA => {
            binary::parse(text.as_bytes()).map(|read| binary::make(cx, &read)).transpose()?
        }
        Kind::Other
            if base == oid::UUID && (text.len() == 32 || text.split('-').map(str::len).eq([8, 4, 4, 4, 12])) =>
        {
            hex::decode(text.replace('-', "")).ok().and_then(|read| uuid(&read))
        }
        Kind::Record | Kind::Other => None,
    };
    check_domain(cx, type_oid, value.ok_or_else(|| unreadable(cx, type_oid))?)
}

fn unreadable(cx: &Context, type_oid: Oid) -> Declined {
    let name = cx.catalog.type_of(type_oid).map_or("its type", |ty| &ty.name);
    Declined::new(format!("a value that is not read here as {name}"))
}

pub fn truncate_name(text: &str) -> &str {
    &text[..text.floor_char_boundary(NAME_LENGTH)]
}

/// As a `"char"`. Versions differ on bytes outside ASCII and on the escapes for them.
pub fn first_char(text: &str) -> Option<Value> {
    text.get(..text.len().min(1)).filter(|first| *first != "\\" || text.len() != 4).map(Value::text)
}

fn read_bool(word: &str) -> Option<bool> {
    let word = word.to_ascii_lowercase();
    let abbreviates = |words: [&str; 4]| words.iter().any(|whole| whole.starts_with(&word));
    let (yes, no) = (abbreviates(["true", "yes", "on", "1"]), abbreviates(["false", "no", "off", "0"]));
    (yes != no).then_some(yes)
}

fn read_int(type_oid: Oid, word: &str) -> Option<Value> {
    let range = oid::integer_range(type_oid)?;
    // Some versions read an unsigned number with a leading zero as octal.
    let octal = *range.start() == 0 && word.len() > 1 && word.starts_with(['0', '+', '-']);
    word.parse().ok().filter(|number| range.contains(number) && !octal).map(Value::Int)
}

fn uuid(bytes: &[u8]) -> Option<Value> {
    let groups =
        (bytes.len() == 16).then(|| [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])))?;
    Some(Value::opaque(groups.join("-").as_bytes(), Some(bytes)))
}

/// Even the NULL items of an array go through their type's input function.
fn check_element(cx: &Context, element: Oid) -> Eval<()> {
    match element {
        oid::RECORD | oid::ACLITEM => decline("an array whose items cannot be read"),
        _ => check_domain(cx, element, Value::Null).map(drop),
    }
}

/// Applies the constraints of information_schema's domains, and declines for any other domain.
pub fn check_domain(cx: &Context, type_oid: Oid, value: Value) -> Eval<Value> {
    if kind::base_type(cx, type_oid)? == type_oid {
        return Ok(value);
    }
    let name = &*cx.catalog.type_of(type_oid)?.name;
    let holds = match (name, &value) {
        _ if type_oid >= oid::FIRST_USER_OBJECT => false,
        (_, Value::Null) | ("sql_identifier" | "character_data", _) => true,
        ("cardinal_number", Value::Int(number)) => *number >= 0,
        ("yes_or_no", Value::Text(text)) => matches!(&**text, "YES" | "NO"),
        _ => false,
    };
    if holds { Ok(value) } else { decline(format!("the constraints of domain {name}")) }
}

/// Appends a value that is not NULL, without its length. Declines where Postgres has no such format.
pub fn encode(cx: &Context, ty: &Ty, format: Format, value: &Value, out: &mut Vec<u8>) -> Eval<()> {
    if let (Value::Text(text), Format::Text) = (value, format) {
        out.put_slice(text.as_bytes());
        return Ok(());
    }
    let base = kind::base_type(cx, ty.oid)?;
    // Items can share their text, so a container can print far longer than it is.
    let write_item = |ty: &Ty, item: &Value, out: &mut Vec<u8>| {
        let start = out.len();
        encode(cx, ty, format, item, out)?;
        charge(cx, (out.len() - start) / BYTES_PER_STEP)
    };
    match (value, format) {
        (Value::Int(number), Format::Text) if oid::is_reg(base) => {
            out.put_slice(cx.catalog.reg_name(cx.settings, base, *number as Oid)?.as_bytes());
        }
        (Value::Float(number), Format::Text) => {
            out.put_slice(float::print(base, *number, extra_digits(cx)?).as_bytes())
        }
        (Value::Array(array), _) if !oid::is_vector(base) => {
            let element = kind::element(cx, ty)?;
            let write_item = |item: &Value, out: &mut Vec<u8>| write_item(&element, item, out);
            match (format, element.oid) {
                (Format::Text, oid::BOX) | (Format::Binary, oid::ACLITEM) => {
                    return decline("an array without this format");
                }
                (Format::Text, _) => array.write_text(out, write_item)?,
                (Format::Binary, _) => array.write_binary(element.oid, out, write_item)?,
            }
        }
        (Value::Record(values), Format::Text) => {
            let fields = kind::fields_for(cx, ty, values)?;
            write_record_text(values, out, |place, value, out| write_item(&fields[place].1, value, out))?;
        }
        (Value::Record(values), Format::Binary) => {
            out.put_u32(values.len() as u32);
            for ((_, ty), value) in kind::fields_for(cx, ty, values)?.iter().zip(values.iter()) {
                out.put_u32(ty.oid);
                write_sized(value, out, |value, out| write_item(ty, value, out))?;
            }
        }
        (Value::Opaque(opaque), Format::Text) if is_outdated(cx, base, opaque) => {
            return decline("a value that was read under other output settings");
        }
        _ => value.write(base, format, out)?,
    }
    Ok(())
}

/// A type's output function.
pub fn output<'a>(cx: &Context, ty: &Ty, value: &'a Value) -> Eval<Cow<'a, str>> {
    if let Value::Text(text) = value {
        return Ok(Cow::Borrowed(text));
    }
    let mut out = Vec::new();
    encode(cx, ty, Format::Text, value, &mut out)?;
    String::from_utf8(out).map(Cow::Owned).or_else(|_| decline("text that is not UTF-8"))
}

/// Another dialect's floats are only kept as numbers if they printed as Postgres' default does.
fn extra_digits(cx: &Context) -> Eval<i32> {
    if cx.catalog.dialect() != Dialect::Postgres {
        return Ok(1);
    }
    let setting = cx.catalog.show(cx.settings, "extra_float_digits").and_then(|digits| digits.parse().ok());
    setting.map_or_else(|| decline("unknown extra_float_digits"), Ok)
}

/// The snapshot's values, which have no binary form, were printed under the role's default settings.
/// A sample's were printed under the session's.
fn is_outdated(cx: &Context, type_oid: Oid, value: &Opaque) -> bool {
    let settings: &[&str] = match type_oid {
        _ if value.binary.is_some() || cx.catalog.dialect() != Dialect::Postgres => &[],
        oid::TIMESTAMPTZ | oid::TIMESTAMP | oid::DATE => &["timezone", "datestyle"],
        oid::BYTEA => &["bytea_output"],
        oid::ANYARRAY => {
            &["timezone", "datestyle", "intervalstyle", "bytea_output", "extra_float_digits", "search_path"]
        }
        _ => &[],
    };
    let default = |name| cx.catalog.setting(name).map(|setting| setting.value.as_str());
    settings.iter().any(|name| cx.catalog.show(cx.settings, name) != default(name))
}
