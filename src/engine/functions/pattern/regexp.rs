//! The regular expression operators and functions.

use std::sync::Arc;

use super::expression::{Expression, Match};
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("textregexeq(text,text)", test::<true, false>),
    Function::scalar("nameregexeq(name,text)", test::<true, false>),
    Function::scalar("bpcharregexeq(bpchar,text)", test::<true, false>),
    Function::scalar("textregexne(text,text)", test::<false, false>),
    Function::scalar("nameregexne(name,text)", test::<false, false>),
    Function::scalar("bpcharregexne(bpchar,text)", test::<false, false>),
    Function::scalar("texticregexeq(text,text)", test::<true, true>),
    Function::scalar("nameicregexeq(name,text)", test::<true, true>),
    Function::scalar("bpcharicregexeq(bpchar,text)", test::<true, true>),
    Function::scalar("texticregexne(text,text)", test::<false, true>),
    Function::scalar("nameicregexne(name,text)", test::<false, true>),
    Function::scalar("bpcharicregexne(bpchar,text)", test::<false, true>),
    Function::scalar("regexp_like(..)", |call, a| Ok(Value::Bool(single(call, a)?.is_match(call, a[0].try_str()?)?))),
    Function::scalar("regexp_count(text,text)", |call, a| {
        Ok(Value::Int(single(call, a)?.find(call, a[0].try_str()?, usize::MAX, false)?.len() as i64))
    }),
    Function::scalar("regexp_instr(text,text)", |call, a| {
        let (text, found) = (a[0].try_str()?, single(call, a)?.find(call, a[0].try_str()?, 1, false)?);
        Ok(Value::Int(found.first().map_or(0, |found| text[..found.whole.start].chars().count() as i64 + 1)))
    }),
    Function::scalar("regexp_substr(text,text)", |call, a| {
        Ok(captured(call, &*single(call, a)?, a, 1, false)?.concat().pop().unwrap_or(Value::Null))
    }),
    Function::scalar("substring(text,text)", |call, a| {
        Ok(captured(call, &*single(call, a)?, a, 1, true)?.concat().into_iter().next().unwrap_or(Value::Null))
    }),
    Function::scalar("regexp_match(..)", |call, a| {
        Ok(captured(call, &*single(call, a)?, a, 1, true)?.pop().map_or(Value::Null, Value::array))
    }),
    Function::set("regexp_matches(..)", |call, a| {
        let (expression, limit) = with_flags(call, &a[1], a.get(2))?;
        Ok(captured(call, &expression, a, limit, true)?.into_iter().map(Value::array).collect())
    }),
    Function::scalar("regexp_replace(text,text,text)", replace),
    Function::scalar("regexp_replace(text,text,text,text)", replace),
    Function::scalar("regexp_split_to_array(..)", |call, a| split(call, a).map(Value::array)),
    Function::set("regexp_split_to_table(..)", split),
];

fn test<const WANTED: bool, const IGNORE_CASE: bool>(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, pattern) = (arguments[0].try_str()?, arguments[1].try_str()?);
    if call.collation == oid::NO_COLLATION {
        return decline("text without one collation");
    }
    let found = match (!IGNORE_CASE).then(|| test_literal(text, pattern)).flatten() {
        Some(found) => found,
        None if let Some((wanted, ahead, rest)) = leading_lookahead(pattern) => {
            let starts = |part| Expression::new(call, &format!("^{part}"), IGNORE_CASE)?.is_match(call, text);
            (starts(format!("(?:{ahead})"))? == wanted) & starts(rest.to_owned())?
        }
        None => Expression::new(call, pattern, IGNORE_CASE)?.is_match(call, text)?,
    };
    Ok(Value::Bool(found == WANTED))
}

/// Most patterns are one name or prefix, such as `^(orders)$`, and are not worth compiling.
fn test_literal(text: &str, pattern: &str) -> Option<bool> {
    let (at_start, rest) = pattern.strip_prefix('^').map_or((false, pattern), |rest| (true, rest));
    let (at_end, rest) = rest.strip_suffix('$').map_or((false, rest), |rest| (true, rest));
    let word = rest.strip_circumfix('(', ')').unwrap_or(rest);
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b' ')).then(|| {
        match (at_start, at_end) {
            (true, true) => text == word,
            (true, false) => text.starts_with(word),
            (false, true) => text.ends_with(word),
            (false, false) => text.contains(word),
        }
    })
}

/// Splits `^(?!pg_|sql_)rest`, or the same with `?=`, into two tests of the start of the text.
fn leading_lookahead(pattern: &str) -> Option<(bool, &str, &str)> {
    let (sign, rest) = pattern.strip_prefix("^(?")?.split_at_checked(1)?;
    let (ahead, rest) = rest.split_once(')')?;
    let stands_alone = !ahead.contains(['(', '[']) && !ahead.ends_with('\\') && !rest.contains('|');
    (matches!(sign, "!" | "=") && stands_alone).then_some((sign == "=", ahead, rest))
}

/// The expression, and how many matches the flags ask for.
fn with_flags(call: &Call, pattern: &Value, flags: Option<&Value>) -> Eval<(Arc<Expression>, usize)> {
    let (mut ignore_case, mut limit) = (false, 1);
    for flag in flags.map_or(Ok(""), Value::try_str)?.chars() {
        match flag {
            'g' => limit = usize::MAX,
            'i' | 'c' => ignore_case = flag == 'i',
            _ => return decline("this regular expression flag"),
        }
    }
    Ok((Expression::new(call, pattern.try_str()?, ignore_case)?, limit))
}

/// For the functions that refuse the `g` flag.
fn single(call: &Call, arguments: &[Value]) -> Eval<Arc<Expression>> {
    match with_flags(call, &arguments[1], arguments.get(2))? {
        (expression, 1) => Ok(expression),
        _ => decline("the global flag on this function"),
    }
}

/// For each match, its groups, or the whole of it if there are none.
fn captured(
    call: &Call,
    expression: &Expression,
    arguments: &[Value],
    limit: usize,
    with_groups: bool,
) -> Eval<Vec<Vec<Value>>> {
    let text = arguments[0].try_str()?;
    let values = |Match { whole, groups }| {
        call.reserve(groups.len() * whole.len())?;
        let ranges = if groups.is_empty() { vec![Some(whole)] } else { groups };
        Ok(ranges.into_iter().map(|range| range.map_or(Value::Null, |range| Value::text(&text[range]))).collect())
    };
    expression.find(call, text, limit, with_groups)?.into_iter().map(values).collect()
}

fn replace(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (text, replacement) = (arguments[0].try_str()?, arguments[2].try_str()?);
    let (expression, limit) = with_flags(call, &arguments[1], arguments.get(3))?;
    let with_groups = replacement.as_bytes().windows(2).any(|pair| matches!(pair, [b'\\', b'1'..=b'9']));
    let (mut out, mut copied) = (String::new(), 0);
    for Match { whole, groups } in expression.find(call, text, limit, with_groups)? {
        call.reserve(replacement.len())?;
        out.push_str(&text[copied..whole.start]);
        let mut rest = replacement;
        while let Some((before, after)) = rest.split_once('\\') {
            let (inserted, skipped) = match after.bytes().next() {
                Some(digit @ b'1'..=b'9') => {
                    (groups.get(usize::from(digit - b'1')).cloned().flatten().map_or("", |group| &text[group]), 1)
                }
                Some(b'&') => (&text[whole.clone()], 1),
                next => ("\\", usize::from(next == Some(b'\\'))),
            };
            call.reserve(inserted.len())?;
            out.extend([before, inserted]);
            rest = &after[skipped..];
        }
        out.push_str(rest);
        copied = whole.end;
    }
    Ok(Value::text(out + &text[copied..]))
}

/// An empty match at either end of the text, or right after another match, does not split.
fn split(call: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    let text = arguments[0].try_str()?;
    let (mut parts, mut start, mut previous_end) = (Vec::new(), 0, 0);
    for Match { whole, .. } in single(call, arguments)?.find(call, text, usize::MAX, false)? {
        if whole.start < text.len() && whole.end > previous_end {
            parts.push(Value::text(&text[start..whole.start]));
            start = whole.end;
        }
        previous_end = whole.end;
    }
    parts.push(Value::text(&text[start..]));
    Ok(parts)
}
