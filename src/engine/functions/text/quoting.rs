//! Building strings from values of any type, and quoting them for SQL (manual section 9.4.1).

use std::borrow::Cow;

use crate::engine::functions::{Call, Coercion, Function, cast, codec};
use crate::types::{Eval, Value, decline, is_space, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("anytextcat(anynonarray,text)", |call, a| {
        Ok(Value::text(cast_to_text(call, a, 0)? + a[1].try_str()?))
    }),
    Function::scalar("textanycat(text,anynonarray)", |call, a| {
        Ok(Value::text([a[0].try_str()?, &cast_to_text(call, a, 1)?].concat()))
    }),
    Function::scalar("concat(any)", |call, a| concatenate(call, a, 0, "")),
    Function::scalar("concat_ws(text,any)", |call, a| {
        if a[0].is_null() { Ok(Value::Null) } else { concatenate(call, a, 1, a[0].try_str()?) }
    }),
    Function::scalar("format(..)", format),
    Function::scalar("quote_ident(text)", |call, a| Ok(Value::text(identifier(call, a[0].try_str()?)?))),
    Function::scalar("quote_literal(..)", |call, a| Ok(Value::text(literal(&cast_to_text(call, a, 0)?)))),
    Function::scalar("quote_nullable(..)", |call, a| {
        Ok(Value::text(if a[0].is_null() { "NULL".into() } else { literal(&cast_to_text(call, a, 0)?) }))
    }),
    Function::scalar("parse_ident(text,bool)", parse_ident),
    Function::scalar("pg_typeof(any)", |call, _| Ok(Value::Int(call.ty(0).oid.into()))),
];

/// Not the output function: a boolean is spelt out, and `bpchar` loses its padding.
fn cast_to_text(call: &Call, arguments: &[Value], place: usize) -> Eval<String> {
    let value = match cast(call.cx, call.ty(place), &oid::TEXT.into(), -1, Coercion::Explicit)? {
        Some(cast) => cast.call(call.cx, call.collation, &arguments[place..=place])?,
        None => arguments[place].clone(),
    };
    Ok(value.try_str()?.to_owned())
}

fn concatenate(call: &Call, arguments: &[Value], first: usize, separator: &str) -> Eval<Value> {
    call.reserve(separator.len() * arguments.len())?;
    let present = arguments.iter().enumerate().skip(first).filter(|(_, value)| !value.is_null());
    let parts: Vec<_> =
        present.map(|(place, value)| codec::output(call.cx, call.ty(place), value)).collect::<Eval<_>>()?;
    Ok(Value::text(parts.join(separator)))
}

fn identifier<'a>(call: &Call, name: &'a str) -> Eval<Cow<'a, str>> {
    match call.cx.catalog.show(call.cx.settings, "quote_all_identifiers") {
        Some("on") => decline("quote_all_identifiers is on"),
        _ => Ok(call.cx.catalog.quote_ident(name)),
    }
}

fn literal(text: &str) -> String {
    format!("{}'{}'", if text.contains('\\') { "E" } else { "" }, text.replace('\\', r"\\").replace('\'', "''"))
}

/// Each specifier is `%[position$][-][width]type`.
fn format(call: &Call, arguments: &[Value]) -> Eval<Value> {
    if arguments[0].is_null() {
        return Ok(Value::Null);
    }
    let (mut rest, mut out, mut place) = (arguments[0].try_str()?, String::new(), 0);
    while let Some((before, specifier)) = rest.split_once('%') {
        out.push_str(before);
        if let Some(after) = specifier.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let (options, after) = specifier.split_at(specifier.find(|c| !matches!(c, '0'..='9' | '$' | '-')).unwrap_or(0));
        let (position, width) =
            options.split_once('$').map_or((Ok(place + 1), options), |(at, width)| (at.parse(), width));
        let size = width.trim_start_matches('-');
        let (Ok(position @ 1..), Ok(size)) = (position, if size.is_empty() { Ok(0) } else { size.parse::<u16>() })
        else {
            return decline("a format specifier that is not understood");
        };
        place = position;
        let Some(value) = arguments.get(place) else { return decline("too few arguments for format") };
        let text = (!value.is_null()).then(|| codec::output(call.cx, call.ty(place), value)).transpose()?;
        let text = match (after.bytes().next(), &text) {
            (Some(b's'), text) => text.as_deref().unwrap_or_default().into(),
            (Some(b'I'), Some(name)) => identifier(call, name)?,
            (Some(b'L'), text) => text.as_deref().map_or(Cow::from("NULL"), |text| literal(text).into()),
            _ => return decline("a format specifier that is not understood"),
        };
        let padding = " ".repeat(usize::from(size).saturating_sub(text.chars().count()));
        call.reserve(text.len() + padding.len())?;
        out.extend::<[&str; 2]>(if width.starts_with('-') { [&text, &padding] } else { [&padding, &text] });
        rest = &after[1..];
    }
    Ok(Value::text(out + rest))
}

/// Declines anything after the last name, which is an error unless the second argument is false.
fn parse_ident(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let (mut rest, mut names) = (Some(arguments[0].try_str()?), Vec::new());
    while let Some(text) = rest.map(|text| text.trim_start_matches(is_space)) {
        let Some((name, after)) = leading_name(text) else { return decline("not a qualified name") };
        names.push(Value::text(name));
        rest = match after.trim_start_matches(is_space) {
            "" => None,
            after => Some(after.strip_prefix('.').unwrap_or_default()),
        };
    }
    Ok(Value::array(names))
}

fn leading_name(text: &str) -> Option<(String, &str)> {
    let Some(mut rest) = text.strip_prefix('"') else {
        let is_part =
            |character: char| character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '\u{80}'..);
        let (name, after) = text.split_at(text.find(|character| !is_part(character)).unwrap_or(text.len()));
        return name.starts_with(|first| !matches!(first, '0'..='9' | '$')).then(|| (name.to_ascii_lowercase(), after));
    };
    let mut name = String::new();
    loop {
        let (part, after) = rest.split_once('"')?;
        name.push_str(part);
        let Some(more) = after.strip_prefix('"') else { return (!name.is_empty()).then_some((name, after)) };
        name.push('"');
        rest = more;
    }
}
