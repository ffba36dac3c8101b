//! `to_char` for dates and times (manual section 9.8), with the patterns that no locale affects.

use super::fields::{argument, quarter};
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline};

pub const TABLE: &[Function] =
    &[Function::scalar("to_char(timestamp,text)", to_char), Function::scalar("to_char(timestamptz,text)", to_char)];

/// Each with its `strftime` form and the width it is padded to. The first that fits is taken.
const PATTERNS: &[(&str, &str, usize)] = &[
    ("YYYY", "%Y", 0),
    ("yyyy", "%Y", 0),
    ("IYYY", "%G", 0),
    ("IW", "%V", 0),
    ("MM", "%m", 0),
    ("mm", "%m", 0),
    ("Month", "%B", 9),
    ("Mon", "%b", 0),
    ("DD", "%d", 0),
    ("dd", "%d", 0),
    ("Day", "%A", 9),
    ("Dy", "%a", 0),
    ("HH24", "%H", 0),
    ("hh24", "%H", 0),
    ("HH12", "%I", 0),
    ("HH", "%I", 0),
    ("MI", "%M", 0),
    ("mi", "%M", 0),
    ("SS", "%S", 0),
    ("ss", "%S", 0),
    ("MS", "%3f", 0),
    ("US", "%6f", 0),
    ("AM", "%p", 0),
    ("PM", "%p", 0),
];

fn to_char(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (clock, mut rest) = (argument(call, arguments, 0)?.clock, arguments[1].try_str()?);
    // The first two begin longer patterns, and the backslash escapes.
    if rest.is_empty() || ["DDD", "SSS", "\\"].iter().any(|other| rest.to_ascii_uppercase().contains(other)) {
        return decline("this pattern in to_char");
    }
    let mut out = String::new();
    while let Some(next) = rest.chars().next() {
        let (written, length) = match (next, PATTERNS.iter().find(|(name, ..)| rest.starts_with(name))) {
            (_, Some(&(name, form, width))) => (format!("{:width$}", clock.strftime(form).to_string()), name.len()),
            ('Q', _) => (quarter(clock).to_string(), 1),
            (' ' | '-' | '/' | ':' | '.' | ',' | '_', _) => (next.to_string(), 1),
            ('"', _) if let Some((quoted, _)) = rest[1..].split_once('"') => (quoted.to_owned(), quoted.len() + 2),
            _ => return decline("this pattern in to_char"),
        };
        out.push_str(&written);
        rest = &rest[length..];
    }
    Ok(Value::text(out))
}
