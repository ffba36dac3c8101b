//! Measuring, cutting and changing strings. Positions count characters from 1.

use foldhash::{HashMap, HashSet};
use md5::{Digest, Md5};

use crate::engine::functions::locale::{Case, Letters};
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("length(text)", length),
    Function::scalar("length(bpchar)", length),
    Function::scalar("char_length(..)", length),
    Function::scalar("character_length(..)", length),
    Function::scalar("octet_length(..)", |_, a| Ok(Value::Int(a[0].try_str()?.len() as i64))),
    Function::scalar("bit_length(text)", |_, a| Ok(Value::Int(8 * a[0].try_str()?.len() as i64))),
    Function::scalar("textcat(text,text)", |_, a| Ok(Value::text([a[0].try_str()?, a[1].try_str()?].concat()))),
    Function::scalar("lower(text)", |call, a| change_case(call, &a[0], Case::Lower)),
    Function::scalar("upper(text)", |call, a| change_case(call, &a[0], Case::Upper)),
    Function::scalar("initcap(text)", initcap),
    Function::scalar("substr(text,int4)", substring),
    Function::scalar("substr(text,int4,int4)", substring),
    Function::scalar("substring(text,int4)", substring),
    Function::scalar("substring(text,int4,int4)", substring),
    Function::scalar("overlay(text,text,int4)", overlay),
    Function::scalar("overlay(text,text,int4,int4)", overlay),
    Function::scalar("left(text,int4)", |_, a| {
        let (text, count) = (a[0].try_str()?, a[1].try_int()?);
        Ok(Value::text(split_at(text, if count < 0 { characters(text) + count } else { count }).0))
    }),
    Function::scalar("right(text,int4)", |_, a| match (a[0].try_str()?, a[1].try_int()?) {
        (_, count) if count == i64::from(i32::MIN) => decline("a count out of range"),
        (text, count) => Ok(Value::text(split_at(text, if count < 0 { -count } else { characters(text) - count }).1)),
    }),
    Function::scalar("strpos(text,text)", position),
    Function::scalar("position(text,text)", position),
    Function::scalar("starts_with(text,text)", |_, a| Ok(Value::Bool(a[0].try_str()?.starts_with(a[1].try_str()?)))),
    Function::scalar("btrim(..)", |call, a| trim(call, a, |text, cut| text.trim_matches(cut))),
    Function::scalar("ltrim(..)", |call, a| trim(call, a, |text, cut| text.trim_start_matches(cut))),
    Function::scalar("rtrim(..)", |call, a| trim(call, a, |text, cut| text.trim_end_matches(cut))),
    Function::scalar("lpad(..)", |call, a| pad(call, a).map(|(text, padding)| Value::text(padding + text))),
    Function::scalar("rpad(..)", |call, a| pad(call, a).map(|(text, padding)| Value::text([text, &padding].concat()))),
    Function::scalar("repeat(text,int4)", |call, a| {
        let (text, count) = (a[0].try_str()?, a[1].try_int()?.max(0) as usize);
        call.reserve(text.len().saturating_mul(count))?;
        Ok(Value::text(text.repeat(count)))
    }),
    Function::scalar("replace(text,text,text)", |call, a| match (a[0].try_str()?, a[1].try_str()?, a[2].try_str()?) {
        (_, "", _) => Ok(a[0].clone()),
        (text, old, new) => {
            call.reserve(text.matches(old).count().saturating_mul(new.len()))?;
            Ok(Value::text(text.replace(old, new)))
        }
    }),
    Function::scalar("translate(text,text,text)", translate),
    Function::scalar("reverse(text)", |_, a| Ok(Value::text(a[0].try_str()?.chars().rev().collect::<String>()))),
    Function::scalar("split_part(text,text,int4)", split_part),
    Function::scalar("string_to_array(..)", |call, a| Ok(split(call, a)?.map_or(Value::Null, Value::array))),
    Function::set("string_to_table(..)", |call, a| Ok(split(call, a)?.unwrap_or_default())),
    Function::scalar("ascii(text)", |_, a| {
        Ok(Value::Int(a[0].try_str()?.chars().next().map_or(0, |first| first as i64)))
    }),
    Function::scalar("chr(int4)", |call, a| match a[0].as_oid().and_then(char::from_u32) {
        Some(character @ '\x01'..) if character.is_ascii() || !call.resolved.ascii_only => {
            Ok(Value::text(character.to_string()))
        }
        _ => decline("not a character"),
    }),
    Function::scalar("md5(text)", |_, a| Ok(Value::text(hex::encode(Md5::digest(a[0].try_str()?))))),
];

fn characters(text: &str) -> i64 {
    text.chars().count() as i64
}

/// After `count` characters, or at the nearer end.
fn split_at(text: &str, count: i64) -> (&str, &str) {
    text.split_at(text.char_indices().nth(count.max(0) as usize).map_or(text.len(), |(at, _)| at))
}

fn length(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let text = arguments[0].try_str()?;
    Ok(Value::Int(characters(if call.ty(0).oid == oid::BPCHAR { text.trim_end_matches(' ') } else { text })))
}

fn change_case(call: &Call, value: &Value, case: Case) -> Eval<Value> {
    let text = value.try_str()?;
    let changed = Letters::of(call.cx, call.collation)?.change(text, case)?;
    Ok(if changed == text { value.clone() } else { Value::text(changed) })
}

fn initcap(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let text = arguments[0].try_str()?;
    // ICU and the C library disagree on whether digits and most punctuation end a word.
    let plain = text.bytes().all(|byte| byte.is_ascii_alphabetic() || b" -,()/".contains(&byte));
    if !Letters::of(call.cx, call.collation)?.only_ascii && !plain {
        return decline("word breaks that depend on the warehouse's libraries");
    }
    let mut in_word = false;
    let change = |character: char| match std::mem::replace(&mut in_word, character.is_ascii_alphanumeric()) {
        true => character.to_ascii_lowercase(),
        false => character.to_ascii_uppercase(),
    };
    Ok(Value::text(text.chars().map(change).collect::<String>()))
}

fn substring(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, skipped) = (arguments[0].try_str()?, arguments[1].try_int()? - 1);
    let head = match arguments.get(2).map(Value::try_int).transpose()? {
        Some(..0) => return decline("a negative length"),
        Some(count) => split_at(text, skipped + count).0,
        None => text,
    };
    Ok(Value::text(split_at(head, skipped).1))
}

fn overlay(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, new, start) = (arguments[0].try_str()?, arguments[1].try_str()?, arguments[2].try_int()?);
    let end = start + arguments.get(3).map_or(Ok(characters(new)), Value::try_int)?;
    if start < 1 || i32::try_from(end).is_err() {
        return decline("a position out of range");
    }
    Ok(Value::text([split_at(text, start - 1).0, new, split_at(text, end - 1).1].concat()))
}

fn position(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let text = arguments[0].try_str()?;
    Ok(Value::Int(text.find(arguments[1].try_str()?).map_or(0, |at| characters(&text[..at]) + 1)))
}

fn trim(call: &Call, arguments: &[Value], ends: for<'a> fn(&'a str, &dyn Fn(char) -> bool) -> &'a str) -> Eval<Value> {
    let text = arguments[0].try_str()?;
    let Some(set) = arguments.get(1) else { return Ok(Value::text(ends(text, &|character| character == ' '))) };
    call.charge_for_parsing(text)?;
    call.charge_for_parsing(set.try_str()?)?;
    let set: HashSet<char> = set.try_str()?.chars().collect();
    Ok(Value::text(ends(text, &|character| set.contains(&character))))
}

/// What is kept of the text, and the filling that brings it to the length.
fn pad<'a>(call: &Call, arguments: &'a [Value]) -> Eval<(&'a str, String)> {
    let (length, filling) = (arguments[1].try_int()?.max(0), arguments.get(2).map_or(Ok(" "), Value::try_str)?);
    let text = split_at(arguments[0].try_str()?, length).0;
    call.reserve(length as usize * char::MAX_LEN_UTF8)?;
    Ok((text, filling.chars().cycle().take((length - characters(text)) as usize).collect()))
}

fn translate(call: &Call, arguments: &[Value]) -> Eval<Value> {
    call.charge_for_parsing(arguments[0].try_str()?)?;
    call.charge_for_parsing(arguments[1].try_str()?)?;
    let (mut new, mut changes) = (arguments[2].try_str()?.chars(), HashMap::default());
    for old in arguments[1].try_str()?.chars() {
        changes.entry(old).or_insert(new.next());
    }
    let change = |character| changes.get(&character).copied().unwrap_or(Some(character));
    Ok(Value::text(arguments[0].try_str()?.chars().filter_map(change).collect::<String>()))
}

fn split_part(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, separator) = (arguments[0].try_str()?, arguments[1].try_str()?);
    let part = match arguments[2].try_int()? {
        field if field == 0 || (field < 0 && call.cx.catalog.version() < 140_000) => {
            return decline("no such field position");
        }
        field if separator.is_empty() => (field.abs() == 1).then_some(text),
        field @ 1.. => text.split(separator).nth(field as usize - 1),
        field => usize::try_from(text.split(separator).count() as i64 + field)
            .ok()
            .and_then(|at| text.split(separator).nth(at)),
    };
    Ok(Value::text(part.unwrap_or_default()))
}

/// A NULL separator splits into characters. `None` for NULL text.
fn split(call: &Call, arguments: &[Value]) -> Eval<Option<Vec<Value>>> {
    if arguments[0].is_null() {
        return Ok(None);
    }
    let (text, null) = (arguments[0].try_str()?, arguments.get(2).and_then(Value::as_str));
    let item =
        |part: &str| call.cx.budget.spend(2).map(|()| if Some(part) == null { Value::Null } else { Value::text(part) });
    match arguments[1].as_str() {
        _ if text.is_empty() => Ok(Vec::new()),
        None => text.split_inclusive(|_| true).map(item).collect(),
        Some("") => [text].into_iter().map(item).collect(),
        Some(separator) => text.split(separator).map(item).collect(),
    }
    .map(Some)
}
