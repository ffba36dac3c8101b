//! Equality and order, and the comparison operators (manual section 9.2).

use std::cmp::Ordering;
use std::slice::from_ref;
use std::sync::Arc;

use super::kind::{self, Kind};
use super::{Body, Call, Function, Ty, charge, charge_for_reading, enums, json, locale};
use crate::engine::Context;
use crate::types::{Array, Eval, Oid, Value, decline, oid};

pub const TABLE: &[Function] = &[
    Function::scalar("num_nulls(any)", |_, a| Ok(Value::Int(a.iter().filter(|value| value.is_null()).count() as i64))),
    Function::scalar("num_nonnulls(any)", |_, a| {
        Ok(Value::Int(a.iter().filter(|value| !value.is_null()).count() as i64))
    }),
];

/// The body of a built-in comparison operator between these declared types.
pub fn operator(symbol: &str, left: Oid, right: Oid) -> Option<Body> {
    let families: [&[Oid]; 3] =
        [&[oid::INT2, oid::INT4, oid::INT8], &[oid::FLOAT4, oid::FLOAT8], &[oid::TEXT, oid::NAME]];
    if left != right && !families.iter().any(|family| family.contains(&left) && family.contains(&right)) {
        return None;
    }
    Some(Body::Scalar(match symbol {
        "=" => |call, a| equal(call, a).map(Value::Bool),
        "<>" => |call, a| equal(call, a).map(|equal| Value::Bool(!equal)),
        "<" => |call, a| order(call, a).map(|order| Value::Bool(order.is_lt())),
        "<=" => |call, a| order(call, a).map(|order| Value::Bool(order.is_le())),
        ">" => |call, a| order(call, a).map(|order| Value::Bool(order.is_gt())),
        ">=" => |call, a| order(call, a).map(|order| Value::Bool(order.is_ge())),
        _ => return None,
    }))
}

fn equal(call: &Call, arguments: &[Value]) -> Eval<bool> {
    match (&arguments[0], &arguments[1], call.ty(0).oid) {
        (Value::Int(a), Value::Int(b), _) => Ok(a == b),
        (Value::Text(a), Value::Text(b), oid::CHAR) => Ok(a == b),
        (Value::Text(a), Value::Text(b), oid::TEXT | oid::NAME) if call.collation != oid::NO_COLLATION => Ok(a == b),
        (a, b, _) => {
            let comparer = operands(call)?;
            Ok(comparer.key(call.cx, a)? == comparer.key(call.cx, b)?)
        }
    }
}

fn order(call: &Call, arguments: &[Value]) -> Eval<Ordering> {
    match (&arguments[0], &arguments[1]) {
        (Value::Int(a), Value::Int(b)) => Ok(a.cmp(b)),
        (a, b) => operands(call)?.compare(call.cx, a, b),
    }
}

fn operands(call: &Call) -> Eval<Comparer> {
    check_same_fields(call.ty(0), call.ty(1))?;
    Comparer::for_equality(call.cx, call.ty(0), call.collation)
}

/// Records can only be compared or mixed if their fields have the same types.
pub fn check_same_fields(a: &Ty, b: &Ty) -> Eval<()> {
    match (&a.fields, &b.fields) {
        (None, None) => Ok(()),
        (Some(a), Some(b)) if a.iter().map(|field| &field.1).eq(b.iter().map(|field| &field.1)) => Ok(()),
        _ => decline("records of different shapes"),
    }
}

/// A type's default equality and order, for GROUP BY, DISTINCT, ORDER BY and joins.
#[derive(Clone, Debug)]
pub struct Comparer(Rule);

#[derive(Clone, Debug)]
enum Rule {
    /// Booleans, integers and `"char"`.
    Plain,
    /// `xid`, `cid` and `aclitem`.
    Unordered,
    Float,
    Numeric,
    /// A record's fields do not carry their collations, so there it is `None`.
    Text(Option<Oid>),
    /// `bpchar`, whose trailing spaces do not count.
    Padded(Option<Oid>),
    Enum(Oid),
    Jsonb,
    /// Ordered by the binary form, which for dates and times is a signed integer.
    Binary {
        signed: bool,
    },
    OidVector,
    Array(Box<Rule>),
    Record(Box<[Rule]>),
}

impl Comparer {
    /// Declines for a type without them, such as `json`.
    pub fn new(cx: &Context, ty: &Ty, collation: Oid) -> Eval<Self> {
        let comparer = Self::for_equality(cx, ty, collation)?;
        if comparer.0.is_ordered() { Ok(comparer) } else { decline("a type without an order") }
    }

    /// Also for the types that have only equality.
    pub fn for_equality(cx: &Context, ty: &Ty, collation: Oid) -> Eval<Self> {
        locale::check_deterministic(cx, collation)?;
        Rule::of(cx, ty, Some(collation)).map(Self)
    }

    /// A value that is `==` to another's key exactly when SQL takes the two as not distinct.
    pub fn key(&self, cx: &Context, value: &Value) -> Eval<Value> {
        charge_for_reading(cx, from_ref(value))?;
        self.0.key(cx, value)
    }

    /// Whether `key` returns every value unchanged, so that a stored column's index can be used.
    pub fn key_is_identity(&self) -> bool {
        matches!(self.0, Rule::Plain | Rule::Unordered | Rule::Text(_) | Rule::OidVector)
    }

    /// Of two values that are not NULL.
    pub fn compare(&self, cx: &Context, a: &Value, b: &Value) -> Eval<Ordering> {
        self.0.compare(cx, a, b)
    }
}

impl Rule {
    fn of(cx: &Context, ty: &Ty, collation: Option<Oid>) -> Eval<Self> {
        Ok(match kind::classify(cx, ty.oid)? {
            (oid::XID | oid::CID | oid::ACLITEM, _) => Self::Unordered,
            (_, Kind::Bool | Kind::Int | Kind::Reg | Kind::Char) => Self::Plain,
            (_, Kind::Float) => Self::Float,
            (_, Kind::Numeric) => Self::Numeric,
            (oid::UNKNOWN, _) if collation.is_none() => return decline("an untyped literal in a record"),
            (_, Kind::Text) if collation == Some(oid::NO_COLLATION) => return decline("text without one collation"),
            (oid::BPCHAR, _) => Self::Padded(collation),
            (_, Kind::Text) => Self::Text(collation),
            (base, Kind::Enum) => Self::Enum(base),
            (_, Kind::Jsonb) => Self::Jsonb,
            (oid::DATE | oid::TIME | oid::TIMESTAMP | oid::TIMESTAMPTZ, _) => Self::Binary { signed: true },
            (oid::UUID | oid::BYTEA, _) => Self::Binary { signed: false },
            (oid::OIDVECTOR, _) => Self::OidVector,
            (_, Kind::Array(_)) => Self::Array(Box::new(Self::of(cx, &kind::element(cx, ty)?, collation)?)),
            (base, Kind::Record) if base < oid::FIRST_USER_OBJECT => Self::Record(
                kind::fields_of(cx, ty)?.iter().map(|(_, ty)| Self::of(cx, ty, None)).collect::<Eval<_>>()?,
            ),
            (base, _) => return decline(format!("comparing values of type {}", cx.catalog.type_of(base)?.name)),
        })
    }

    fn is_ordered(&self) -> bool {
        match self {
            Self::Unordered => false,
            Self::Array(item) => item.is_ordered(),
            Self::Record(fields) => fields.iter().all(Self::is_ordered),
            _ => true,
        }
    }

    fn key(&self, cx: &Context, value: &Value) -> Eval<Value> {
        Ok(match self {
            _ if value.is_null() => Value::Null,
            Self::Plain | Self::Unordered | Self::Text(_) | Self::OidVector => match value {
                Value::Opaque(_) => return decline("a value that cannot be computed with"),
                _ => value.clone(),
            },
            Self::Float => Value::Float(canonical(value.try_float()?)),
            Self::Numeric => Value::numeric(value.try_numeric()?.normalized()),
            Self::Padded(_) => Value::text(value.try_str()?.trim_end_matches(' ')),
            Self::Enum(_) => value.try_str().map(|_| value.clone())?,
            Self::Jsonb => json::key(cx, value.try_str()?)?,
            Self::Binary { .. } => Value::opaque(binary(value)?, None),
            Self::Array(rule) => {
                let Array { lower_bound, items } = value.try_array()?;
                let items = items.iter().map(|item| rule.key(cx, item)).collect::<Eval<_>>()?;
                Value::Array(Arc::new(Array { lower_bound: *lower_bound, items }))
            }
            Self::Record(rules) => Value::Record(
                rules.iter().zip(value.try_record()?).map(|(rule, field)| rule.key(cx, field)).collect::<Eval<_>>()?,
            ),
        })
    }

    fn compare(&self, cx: &Context, a: &Value, b: &Value) -> Eval<Ordering> {
        // A container is charged item by item, as far as the comparison goes.
        if !matches!(self, Self::OidVector | Self::Array(_) | Self::Record(_)) {
            charge_for_reading(cx, from_ref(a))?;
            charge_for_reading(cx, from_ref(b))?;
        }
        Ok(match self {
            Self::Plain => match (a, b) {
                (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
                (Value::Text(a), Value::Text(b)) if a.len() <= 1 && b.len() <= 1 => a.cmp(b),
                _ => a.try_int()?.cmp(&b.try_int()?),
            },
            Self::Unordered => return decline("a type without an order"),
            Self::Float => canonical(a.try_float()?).total_cmp(&canonical(b.try_float()?)),
            Self::Numeric => a.try_numeric()?.cmp(b.try_numeric()?),
            Self::Text(collation) => compare_text(cx, *collation, a.try_str()?, b.try_str()?)?,
            Self::Padded(collation) => {
                compare_text(cx, *collation, a.try_str()?.trim_end_matches(' '), b.try_str()?.trim_end_matches(' '))?
            }
            Self::Enum(type_oid) => {
                let rank = |label: &Value| enums::rank(cx, *type_oid, label.try_str()?);
                rank(a)?.cmp(&rank(b)?)
            }
            Self::Jsonb => json::compare(cx, a.try_str()?, b.try_str()?)?,
            Self::Binary { signed } => {
                let sortable = |value| binary(value).map(|bytes| (!signed || bytes.first() < Some(&0x80), bytes));
                sortable(a)?.cmp(&sortable(b)?)
            }
            Self::OidVector => {
                let (a, b) = (&a.try_array()?.items, &b.try_array()?.items);
                a.len().cmp(&b.len()).then(compare_items(cx, std::iter::repeat(&Self::Plain), a, b)?)
            }
            Self::Array(rule) => {
                let (a, b) = (a.try_array()?, b.try_array()?);
                let shape = |array: &Array| (array.items.len(), array.has_dimension(), array.lower_bound);
                compare_items(cx, std::iter::repeat(&**rule), &a.items, &b.items)?.then(shape(a).cmp(&shape(b)))
            }
            Self::Record(rules) => compare_items(cx, rules.iter(), a.try_record()?, b.try_record()?)?,
        })
    }
}

/// Inside an array or a record, NULL equals NULL and comes after every other value.
fn compare_items<'a>(cx: &Context, rules: impl Iterator<Item = &'a Rule>, a: &[Value], b: &[Value]) -> Eval<Ordering> {
    for (rule, (a, b)) in rules.zip(a.iter().zip(b)) {
        charge(cx, 1)?;
        let order = if a.is_null() || b.is_null() { a.is_null().cmp(&b.is_null()) } else { rule.compare(cx, a, b)? };
        if order.is_ne() {
            return Ok(order);
        }
    }
    Ok(Ordering::Equal)
}

/// The catalog's text has the C collation or the default one, so without knowing which, both must agree.
pub fn compare_text(cx: &Context, collation: Option<Oid>, a: &str, b: &str) -> Eval<Ordering> {
    match collation {
        _ if a == b => Ok(Ordering::Equal),
        Some(collation) => cx.catalog.compare_text(collation, a, b),
        None if cx.catalog.compare_text(oid::DEFAULT_COLLATION, a, b)? == a.cmp(b) => Ok(a.cmp(b)),
        None => decline("the order of text inside a record"),
    }
}

/// There is one zero, and one NaN, which is above every number.
fn canonical(number: f64) -> f64 {
    if number.is_nan() { f64::NAN.abs() } else { number + 0.0 }
}

fn binary(value: &Value) -> Eval<&[u8]> {
    match value {
        Value::Opaque(opaque) if let Some(binary) = &opaque.binary => Ok(binary),
        _ => decline("comparing a value that is stored only as text"),
    }
}
