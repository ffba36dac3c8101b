//! Takes JSON apart, tests it and edits it.

use foldhash::HashSet;
use itertools::Itertools;

use super::document::{Node, key, quote, to_jsonb};
use crate::engine::functions::{Call, Function};
use crate::types::{Eval, Value, decline, is_space, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("json_object_field(json,text)", field),
    Function::scalar("jsonb_object_field(jsonb,text)", field),
    Function::scalar("json_object_field_text(json,text)", field),
    Function::scalar("jsonb_object_field_text(jsonb,text)", field),
    Function::scalar("json_array_element(json,int4)", element),
    Function::scalar("jsonb_array_element(jsonb,int4)", element),
    Function::scalar("json_array_element_text(json,int4)", element),
    Function::scalar("jsonb_array_element_text(jsonb,int4)", element),
    Function::scalar("json_extract_path(json,_text)", extract_path),
    Function::scalar("jsonb_extract_path(jsonb,_text)", extract_path),
    Function::scalar("json_extract_path_text(json,_text)", extract_path),
    Function::scalar("jsonb_extract_path_text(jsonb,_text)", extract_path),
    Function::scalar("json_typeof(json)", type_name),
    Function::scalar("jsonb_typeof(jsonb)", type_name),
    Function::scalar("json_array_length(json)", array_length),
    Function::scalar("jsonb_array_length(jsonb)", array_length),
    Function::set("json_array_elements(json)", elements),
    Function::set("jsonb_array_elements(jsonb)", elements),
    Function::set("json_array_elements_text(json)", elements),
    Function::set("jsonb_array_elements_text(jsonb)", elements),
    Function::set("json_object_keys(json)", keys),
    Function::set("jsonb_object_keys(jsonb)", keys),
    Function::set("json_each(json)", each::<false>),
    Function::set("jsonb_each(jsonb)", each::<false>),
    Function::set("json_each_text(json)", each::<true>),
    Function::set("jsonb_each_text(jsonb)", each::<true>),
    Function::scalar("jsonb_exists(jsonb,text)", |call, a| Ok(Value::Bool(has_keys(call, a)?.contains(&true)))),
    Function::scalar("jsonb_exists_any(jsonb,_text)", |call, a| Ok(Value::Bool(has_keys(call, a)?.contains(&true)))),
    Function::scalar("jsonb_exists_all(jsonb,_text)", |call, a| Ok(Value::Bool(!has_keys(call, a)?.contains(&false)))),
    Function::scalar("jsonb_contains(jsonb,jsonb)", |call, a| {
        contains(call, a[0].try_str()?, a[1].try_str()?, 0).map(Value::Bool)
    }),
    Function::scalar("jsonb_contained(jsonb,jsonb)", |call, a| {
        contains(call, a[1].try_str()?, a[0].try_str()?, 0).map(Value::Bool)
    }),
    Function::scalar("jsonb_concat(jsonb,jsonb)", concatenate),
    Function::scalar("jsonb_delete(..)", delete),
    Function::scalar("jsonb_delete_path(jsonb,_text)", |call, a| edit(call, a, None, false)),
    Function::scalar("jsonb_set(jsonb,_text,jsonb,bool)", |call, a| {
        edit(call, a, Some(a[2].try_str()?), a.get(3) != Some(&Value::Bool(false)))
    }),
];

fn root<'a>(call: &Call, arguments: &'a [Value]) -> Eval<Node<'a>> {
    call.charge_for_parsing(arguments[0].try_str()?)?;
    Node::parse(arguments[0].try_str()?)
}

/// A part of a document, as JSON or as text.
fn part(json: Option<&str>, as_text: bool) -> Eval<Value> {
    Ok(match json {
        None => Value::Null,
        Some("null") if as_text => Value::Null,
        Some(json)
            if as_text
                && json.starts_with('"')
                && let Node::String(text) = Node::parse(json)? =>
        {
            Value::text(text)
        }
        Some(json) => Value::text(json),
    })
}

fn returned(call: &Call, json: Option<&str>) -> Eval<Value> {
    part(json, call.resolved.returns.oid == oid::TEXT)
}

fn member<'a>(members: &[(String, &'a str)], wanted: &str) -> Option<&'a str> {
    members.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| *value)
}

/// A negative index counts from the end.
fn place_of(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok().filter(|&place| place < length)
}

fn field(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let Node::Object(members) = root(call, arguments)? else { return Ok(Value::Null) };
    returned(call, member(&members, arguments[1].try_str()?))
}

fn element(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let items = match root(call, arguments)? {
        Node::Array(items) => items,
        // A jsonb scalar is stored as an array of one item.
        scalar if scalar.is_scalar() && call.ty(0).oid == oid::JSONB => vec![arguments[0].try_str()?],
        _ => Vec::new(),
    };
    returned(call, place_of(arguments[1].try_int()?, items.len()).map(|place| items[place]))
}

/// An operator passes its list as one array, and a function as variadic arguments.
fn listed(arguments: &[Value]) -> Eval<&[Value]> {
    Ok(if matches!(arguments[1], Value::Text(_)) { &arguments[1..] } else { &arguments[1].try_array()?.items })
}

fn read_index(step: &str) -> Option<i64> {
    step.trim_start_matches(is_space).parse::<i32>().ok().map(i64::from)
}

fn extract_path(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let mut json = arguments[0].try_str()?.trim();
    root(call, arguments)?;
    for step in listed(arguments)? {
        call.charge_for_parsing(json)?;
        let inner = match (Node::parse(json)?, step.as_str()) {
            // With a repeated key, `json` follows the path into each of its values.
            (Node::Object(members), Some(step)) if members.iter().filter(|(key, _)| key == step).count() > 1 => {
                return decline("a path through a repeated JSON key");
            }
            (Node::Object(members), Some(step)) => member(&members, step),
            (Node::Array(items), Some(step)) => {
                read_index(step).and_then(|index| place_of(index, items.len())).map(|place| items[place])
            }
            _ => None,
        };
        let Some(inner) = inner else { return Ok(Value::Null) };
        json = inner;
    }
    returned(call, Some(json))
}

fn type_name(call: &Call, arguments: &[Value]) -> Eval<Value> {
    Ok(Value::text(match root(call, arguments)? {
        Node::Null => "null",
        Node::String(_) => "string",
        Node::Number(_) => "number",
        Node::Bool(_) => "boolean",
        Node::Array(_) => "array",
        Node::Object(_) => "object",
    }))
}

fn items<'a>(call: &Call, arguments: &'a [Value]) -> Eval<Vec<&'a str>> {
    if let Node::Array(items) = root(call, arguments)? { Ok(items) } else { decline("JSON that is not an array") }
}

fn members<'a>(call: &Call, arguments: &'a [Value]) -> Eval<Vec<(String, &'a str)>> {
    if let Node::Object(members) = root(call, arguments)? { Ok(members) } else { decline("JSON that is not an object") }
}

fn array_length(call: &Call, arguments: &[Value]) -> Eval<Value> {
    Ok(Value::Int(items(call, arguments)?.len() as i64))
}

fn elements(call: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    items(call, arguments)?.into_iter().map(|item| returned(call, Some(item))).collect()
}

fn keys(call: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    Ok(members(call, arguments)?.into_iter().map(|(key, _)| Value::text(key)).collect())
}

fn each<const AS_TEXT: bool>(call: &Call, arguments: &[Value]) -> Eval<Vec<Value>> {
    let row = |(key, value)| Ok(Value::Record([Value::text(key), part(Some(value), AS_TEXT)?].into()));
    members(call, arguments)?.into_iter().map(row).collect()
}

/// For each string that is asked for, whether it is a key or an item.
fn has_keys(call: &Call, arguments: &[Value]) -> Eval<Vec<bool>> {
    let present: HashSet<String> = match root(call, arguments)? {
        Node::Object(members) => members.iter().map(|(key, _)| quote(key)).collect(),
        Node::Array(items) => items.into_iter().map(str::to_owned).collect(),
        _ => HashSet::from_iter([arguments[0].try_str()?.to_owned()]),
    };
    Ok(listed(arguments)?.iter().filter_map(Value::as_str).map(|key| present.contains(&quote(key))).collect())
}

/// Manual section 8.14.3.
fn contains(call: &Call, outer: &str, inner: &str, depth: usize) -> Eval<bool> {
    call.reserve(32 + outer.len() + inner.len())?;
    let in_any = |candidates: &[&str], wanted| {
        candidates
            .iter()
            .map(|candidate| contains(call, candidate, wanted, depth + 1))
            .process_results(|mut found| found.contains(&true))
    };
    match (Node::parse_at(outer, depth)?, Node::parse(inner)?) {
        (Node::Object(have), Node::Object(wanted)) => {
            call.reserve(outer.len() * wanted.len() / 4)?;
            let found = wanted.iter().map(|(key, value)| in_any(member(&have, key).as_slice(), value));
            found.process_results(|mut found| !found.contains(&false))
        }
        (Node::Array(have), Node::Array(wanted)) => {
            wanted.iter().map(|item| in_any(&have, item)).process_results(|mut found| !found.contains(&false))
        }
        (Node::Array(have), wanted) if depth == 0 && wanted.is_scalar() => in_any(&have, inner),
        (have, wanted) => Ok(have.is_scalar() && wanted.is_scalar() && key(call.cx, outer)? == key(call.cx, inner)?),
    }
}

fn array_text<'a>(mut items: impl Iterator<Item = &'a str>) -> String {
    format!("[{}]", items.join(","))
}

fn object_text<'a>(members: impl Iterator<Item = (String, &'a str)>) -> String {
    format!("{{{}}}", members.map(|(key, value)| format!("{}:{value}", quote(&key))).join(","))
}

/// Anything but two objects is joined as arrays.
fn concatenate(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let (left, right) = (arguments[0].try_str()?, arguments[1].try_str()?);
    let as_items = |node, whole| if let Node::Array(items) = node { items } else { vec![whole] };
    let joined = match (Node::parse(left)?, Node::parse(right)?) {
        (Node::Object(a), Node::Object(b)) => object_text(a.into_iter().chain(b)),
        (a, b) => array_text(as_items(a, left).into_iter().chain(as_items(b, right))),
    };
    to_jsonb(call.cx, &joined)
}

fn delete(call: &Call, arguments: &[Value]) -> Eval<Value> {
    let unwanted = || {
        let keys = listed(arguments)?.iter().filter_map(Value::as_str);
        Eval::Ok(keys.map(quote).collect::<HashSet<_>>())
    };
    let left = match (root(call, arguments)?, &arguments[1]) {
        (Node::Array(items), Value::Int(index)) => {
            let unwanted = place_of(*index, items.len());
            array_text(
                items.into_iter().enumerate().filter(|(place, _)| Some(*place) != unwanted).map(|(_, item)| item),
            )
        }
        (Node::Array(items), _) => {
            unwanted().map(|keys| array_text(items.into_iter().filter(|item| !keys.contains(*item))))?
        }
        (Node::Object(members), _) => {
            unwanted().map(|keys| object_text(members.into_iter().filter(|(key, _)| !keys.contains(&quote(key)))))?
        }
        _ => return decline("deleting from a JSON scalar"),
    };
    to_jsonb(call.cx, &left)
}

/// Sets the value at a path, or without `new` deletes it.
fn edit(call: &Call, arguments: &[Value], new: Option<&str>, create: bool) -> Eval<Value> {
    let path: Vec<&str> = arguments[1].try_array()?.items.iter().map(Value::try_str).collect::<Eval<_>>()?;
    if root(call, arguments)?.is_scalar() {
        return decline("a path into a JSON scalar");
    }
    to_jsonb(call.cx, &edit_at(call, arguments[0].try_str()?, &path, 0, new, create)?)
}

fn edit_at(call: &Call, json: &str, path: &[&str], depth: usize, new: Option<&str>, create: bool) -> Eval<String> {
    let Some(&step) = path.get(depth) else { return Ok(json.to_owned()) };
    call.charge_for_parsing(json)?;
    let replacement = |old: Option<&str>| match old {
        _ if depth + 1 == path.len() => Ok(new.filter(|_| create || old.is_some()).map(str::to_owned)),
        old => old.map(|old| edit_at(call, old, path, depth + 1, new, create)).transpose(),
    };
    Ok(match Node::parse_at(json, depth)? {
        Node::Object(members) => {
            let changed = replacement(member(&members, step))?;
            let others = members.into_iter().filter(|(key, _)| key != step);
            object_text(others.chain(changed.as_deref().map(|value| (step.to_owned(), value))))
        }
        Node::Array(items) => {
            let Some(index) = read_index(step) else { return decline("a path into a JSON array that is not a number") };
            let place = place_of(index, items.len());
            let changed = replacement(place.map(|place| items[place]))?;
            let (before, after) = items.split_at(place.unwrap_or(if index < 0 { 0 } else { items.len() }));
            array_text(
                before
                    .iter()
                    .copied()
                    .chain(changed.as_deref())
                    .chain(after[usize::from(place.is_some())..].iter().copied()),
            )
        }
        _ => json.to_owned(),
    })
}
