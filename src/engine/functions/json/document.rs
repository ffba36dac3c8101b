//! Reads JSON text one level at a time, and writes it in Postgres' layouts.

use std::cmp::Ordering;
use std::fmt;

use bigdecimal::BigDecimal;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::engine::Context;
use crate::engine::functions::compare::compare_text;
use crate::engine::functions::{BYTES_PER_STEP, charge};
use crate::types::{Declined, Eval, Value, decline, numeric, oid};

const MAX_DEPTH: usize = 50;

/// The outermost level of a document. What is inside stays text.
pub enum Node<'a> {
    Null,
    String(String),
    Number(&'a str),
    Bool(bool),
    Array(Vec<&'a str>),
    /// In order, with any repeated keys.
    Object(Vec<(String, &'a str)>),
}

impl<'a> Node<'a> {
    pub fn parse(text: &'a str) -> Eval<Self> {
        // Postgres cannot decode these, and so refuses most work on a document that has one.
        if text.contains("\\u") && ["\\u0000", "\\ud", "\\uD"].iter().any(|escape| text.contains(escape)) {
            return decline("JSON with an escaped NUL or surrogate");
        }
        let node = match text.trim_start().bytes().next() {
            Some(b'"') => serde_json::from_str(text).map(Self::String),
            Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(text)
                .map(|items| Self::Array(items.into_iter().map(RawValue::get).collect())),
            Some(b'{') => {
                let mut reader = serde_json::Deserializer::from_str(text);
                reader.deserialize_map(Members).and_then(|node| reader.end().map(|()| node))
            }
            _ => serde_json::from_str::<&RawValue>(text).map(|raw| match raw.get() {
                "null" => Self::Null,
                word @ ("true" | "false") => Self::Bool(word == "true"),
                number => Self::Number(number),
            }),
        };
        node.map_err(|_| invalid())
    }

    /// For a walk of the whole document, which reads each level again.
    pub fn parse_at(text: &'a str, depth: usize) -> Eval<Self> {
        if depth > MAX_DEPTH { decline("deeply nested JSON") } else { Self::parse(text) }
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Node<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Node<'a>, M::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            members.push((key, value.get()));
        }
        Ok(Node::Object(members))
    }
}

fn invalid() -> Declined {
    Declined::new("text that is not read here as JSON")
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// No white space, with keys and numbers as they are.
    Compact,
    Jsonb,
    Pretty,
    /// Like `Jsonb`, with equal numbers written alike.
    Key,
}

pub struct Writer<'a> {
    pub cx: &'a Context<'a>,
    pub layout: Layout,
    /// Leave out the members whose value is null.
    pub strip_nulls: bool,
}

impl Writer<'_> {
    pub fn rewrite(&self, text: &str) -> Eval<Value> {
        let mut out = String::with_capacity(text.len());
        self.write(text, 0, &mut out)?;
        Ok(Value::text(out))
    }

    fn write(&self, text: &str, depth: usize, out: &mut String) -> Eval<()> {
        let spend = |bytes: usize| charge(self.cx, 2 + bytes / BYTES_PER_STEP);
        spend(text.len() + 4 * depth)?;
        match Node::parse_at(text, depth)? {
            Node::String(string) => out.push_str(&quote(&string)),
            Node::Number(digits) if self.layout != Layout::Compact => {
                let number = read_number(digits)?;
                let digits = numeric::print(&if self.layout == Layout::Key { number.normalized() } else { number });
                // Printing a number takes quadratic time.
                spend(digits.len() * (1 + digits.len() / 64))?;
                out.push_str(&digits);
            }
            Node::Null | Node::Bool(_) | Node::Number(_) => out.push_str(text.trim()),
            Node::Array(items) => {
                self.write_container(['[', ']'], items.iter().map(|item| (None, *item)), depth, out)?
            }
            Node::Object(mut members) => {
                if self.layout != Layout::Compact {
                    // A repeated key keeps its last value, but the others must be valid too.
                    members.reverse();
                    members.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
                    let mut dropped = members.windows(2).filter(|pair| pair[0].0 == pair[1].0);
                    dropped.try_for_each(|pair| self.write(pair[1].1, depth + 1, &mut String::new()))?;
                    members.dedup_by(|a, b| a.0 == b.0);
                }
                let kept = members.iter().filter(|(_, value)| !self.strip_nulls || *value != "null");
                self.write_container(['{', '}'], kept.map(|(key, value)| (Some(key.as_str()), *value)), depth, out)?;
            }
        }
        Ok(())
    }

    fn write_container<'t>(
        &self,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'t str>, &'t str)>,
        depth: usize,
        out: &mut String,
    ) -> Eval<()> {
        let (comma, colon) = match self.layout {
            Layout::Compact => (",", ":"),
            Layout::Pretty => (",", ": "),
            Layout::Jsonb | Layout::Key => (", ", ": "),
        };
        let new_line = |depth, out: &mut String| {
            if self.layout == Layout::Pretty {
                out.extend(["\n"].into_iter().chain(std::iter::repeat_n("    ", depth)));
            }
        };
        out.push(open);
        for (place, (key, value)) in members.enumerate() {
            out.push_str(if place > 0 { comma } else { "" });
            new_line(depth + 1, out);
            out.extend(key.map(|key| quote(key) + colon));
            self.write(value, depth + 1, out)?;
        }
        new_line(depth, out);
        out.push(close);
        Ok(())
    }
}

fn read_number(digits: &str) -> Eval<BigDecimal> {
    numeric::parse(digits).ok_or_else(invalid)
}

pub fn to_jsonb(cx: &Context, text: &str) -> Eval<Value> {
    Writer { cx, layout: Layout::Jsonb, strip_nulls: false }.rewrite(text)
}

/// Equal for equal `jsonb` values.
pub fn key(cx: &Context, jsonb: &str) -> Eval<Value> {
    Writer { cx, layout: Layout::Key, strip_nulls: false }.rewrite(jsonb)
}

/// The `numeric` that a `jsonb` number holds.
pub fn number(jsonb: &Value) -> Eval<Value> {
    read_number(jsonb.try_str()?).map(Value::numeric)
}

/// The order of `jsonb` values (manual section 8.14.4).
pub fn compare(cx: &Context, a: &str, b: &str) -> Eval<Ordering> {
    // At the top level, and only there, an empty array comes before every scalar.
    match (a == "[]", b == "[]") {
        (false, false) => compare_at(cx, a, b, 0),
        (a_is_empty, b_is_empty) => Ok(b_is_empty.cmp(&a_is_empty)),
    }
}

fn compare_at(cx: &Context, a: &str, b: &str, depth: usize) -> Eval<Ordering> {
    charge(cx, 2 + (a.len() + b.len()) / BYTES_PER_STEP)?;
    let strings = |a: &str, b: &str| compare_text(cx, Some(oid::DEFAULT_COLLATION), a, b);
    let rank = |node: &Node| match node {
        Node::Null => (0, 0),
        Node::String(_) => (1, 0),
        Node::Number(_) => (2, 0),
        Node::Bool(value) => (3, usize::from(*value)),
        Node::Array(items) => (4, items.len()),
        Node::Object(members) => (5, members.len()),
    };
    let undecided = |order: &Eval<Ordering>| *order == Ok(Ordering::Equal);
    let decided = match (Node::parse_at(a, depth)?, Node::parse(b)?) {
        (a, b) if rank(&a) != rank(&b) => return Ok(rank(&a).cmp(&rank(&b))),
        (Node::String(a), Node::String(b)) => return strings(&a, &b),
        (Node::Number(a), Node::Number(b)) => return Ok(read_number(a)?.cmp(&read_number(b)?)),
        (Node::Array(a), Node::Array(b)) => {
            a.iter().zip(b).map(|(a, b)| compare_at(cx, a, b, depth + 1)).find(|order| !undecided(order))
        }
        (Node::Object(a), Node::Object(b)) => {
            let member = |((a_key, a), (b_key, b)): (&(String, &str), &(String, &str))| {
                if a_key == b_key { compare_at(cx, a, b, depth + 1) } else { strings(a_key, b_key) }
            };
            a.iter().zip(&b).map(member).find(|order| !undecided(order))
        }
        _ => None,
    };
    decided.unwrap_or(Ok(Ordering::Equal))
}
