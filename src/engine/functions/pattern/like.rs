//! LIKE, and the rewriting of patterns for ESCAPE and SIMILAR TO.

use itertools::Itertools;

use crate::engine::functions::locale::{Case, Letters};
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline};

pub const TABLE: &[Function] = &[
    Function::scalar("like(..)", like::<true>),
    Function::scalar("textlike(text,text)", like::<true>),
    Function::scalar("namelike(name,text)", like::<true>),
    Function::scalar("bpcharlike(bpchar,text)", like::<true>),
    Function::scalar("notlike(..)", like::<false>),
    Function::scalar("textnlike(text,text)", like::<false>),
    Function::scalar("namenlike(name,text)", like::<false>),
    Function::scalar("bpcharnlike(bpchar,text)", like::<false>),
    Function::scalar("texticlike(text,text)", ilike::<true>),
    Function::scalar("nameiclike(name,text)", ilike::<true>),
    Function::scalar("bpchariclike(bpchar,text)", ilike::<true>),
    Function::scalar("texticnlike(text,text)", ilike::<false>),
    Function::scalar("nameicnlike(name,text)", ilike::<false>),
    Function::scalar("bpcharicnlike(bpchar,text)", ilike::<false>),
    Function::scalar("like_escape(text,text)", like_escape),
    Function::scalar("similar_to_escape(..)", similar_to_escape),
];

/// A match can take `text.len() * pattern.len()` comparisons, so it is charged as it goes.
const COMPARISONS_PER_CHARGE: usize = 64;
const COMPARISONS_PER_STEP: usize = 8;

fn like<const WANTED: bool>(call: &Call, arguments: &[Value]) -> Eval<Value> {
    Ok(Value::Bool(matches(call, arguments[0].try_str()?, arguments[1].try_str()?, |byte| byte)? == WANTED))
}

fn ilike<const WANTED: bool>(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, pattern, letters) =
        (arguments[0].try_str()?, arguments[1].try_str()?, Letters::of(call.cx, call.collation)?);
    let found = if text.is_ascii() && pattern.is_ascii() {
        matches(call, text, pattern, |byte| byte.to_ascii_lowercase())?
    } else {
        matches(call, &letters.change(text, Case::Lower)?, &letters.change(pattern, Case::Lower)?, |byte| byte)?
    };
    Ok(Value::Bool(found == WANTED))
}

/// Only the latest `%` ever needs to take more, so there is one place to go back to.
fn matches(call: &Call, text: &str, pattern: &str, fold: impl Fn(u8) -> u8) -> Eval<bool> {
    if pattern.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1 {
        return decline("a LIKE pattern that ends with its escape character");
    }
    let (bytes, pattern) = (text.as_bytes(), pattern.as_bytes());
    let (mut at, mut next, mut retry) = (0, 0, None);
    let mut comparison_count = 0usize;
    loop {
        comparison_count += 1;
        if comparison_count.is_multiple_of(COMPARISONS_PER_CHARGE) {
            call.cx.budget.spend(COMPARISONS_PER_CHARGE / COMPARISONS_PER_STEP)?;
        }
        let escaped = usize::from(pattern.get(next) == Some(&b'\\'));
        match (pattern.get(next), bytes.get(at)) {
            (Some(b'%'), _) if next + 1 == pattern.len() => return Ok(true),
            (Some(b'%'), _) => (next, retry) = (next + 1, Some((at, next + 1))),
            (wanted, None) => return Ok(wanted.is_none()),
            (Some(b'_'), _) => (at, next) = (text.ceil_char_boundary(at + 1), next + 1),
            (Some(_), Some(&byte)) if fold(pattern[next + escaped]) == fold(byte) => {
                (at, next) = (at + 1, next + escaped + 1)
            }
            _ => {
                let Some((from, after_percent)) = retry else { return Ok(false) };
                (at, next) = (text.ceil_char_boundary(from + 1), after_percent);
                retry = Some((at, next));
            }
        }
    }
}

fn escape_character(escape: &str) -> Eval<Option<char>> {
    escape.chars().at_most_one().or_else(|_| decline("an escape of several characters"))
}

/// Rewrites a pattern to use the backslash as its escape.
fn like_escape(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let escape = escape_character(arguments[1].try_str()?)?;
    let (mut out, mut escaped) = (String::new(), false);
    for character in arguments[0].try_str()?.chars() {
        let escapes = !escaped && Some(character) == escape;
        if escapes || (character == '\\' && !escaped) {
            out.push('\\');
        }
        out.extend((!escapes).then_some(character));
        escaped = escapes;
    }
    Ok(Value::text(out))
}

/// Rewrites a SIMILAR TO pattern as a regular expression.
fn similar_to_escape(_: &Call, arguments: &[Value]) -> Eval<Value> {
    let escape = escape_character(arguments.get(1).map_or(Ok("\\"), Value::try_str)?)?;
    let (mut out, mut in_class) = (String::from("^(?:"), false);
    let mut characters = arguments[0].try_str()?.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match character {
            _ if Some(character) == escape => match characters.next() {
                Some(next) if next != '"' && !in_class => out.extend(['\\', next]),
                _ => return decline("this escape in SIMILAR TO"),
            },
            // Minor releases differ on where these classes end.
            '[' if in_class || rest.trim_start_matches('^').starts_with(']') => {
                return decline("this class in SIMILAR TO");
            }
            '[' | ']' => {
                in_class = character == '[';
                out.push(character);
            }
            '\\' => out.push_str(r"\\"),
            _ if in_class => out.push(character),
            '%' => out.push_str(".*"),
            '_' => out.push('.'),
            '(' => out.push_str("(?:"),
            '.' | '^' | '$' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    Ok(Value::text(out + ")$"))
}
