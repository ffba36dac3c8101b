//! What sort of values a type has.

use std::sync::Arc;

use super::Ty;
use crate::catalog::{Dialect, oid_value};
use crate::engine::Context;
use crate::types::{Eval, Oid, Value, decline, oid};

/// The types below this OID are fixed in Postgres' source, and none of them is a domain.
const FIRST_GENERATED_TYPE: Oid = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    /// With `oid`, `xid` and `cid`.
    Int,
    Reg,
    Float,
    Numeric,
    Text,
    Char,
    Json,
    Jsonb,
    Enum,
    /// `date`, `timestamp` and `timestamptz`.
    Moment,
    /// Or a vector, with the type of its elements.
    Array(Oid),
    Record,
    Other,
}

/// The base type and its kind.
pub fn classify(cx: &Context, type_oid: Oid) -> Eval<(Oid, Kind)> {
    let base = base_type(cx, type_oid)?;
    let kind = match base {
        oid::BOOL => Kind::Bool,
        oid::FLOAT4 | oid::FLOAT8 => Kind::Float,
        oid::NUMERIC => Kind::Numeric,
        oid::TEXT | oid::NAME | oid::VARCHAR | oid::BPCHAR | oid::UNKNOWN | oid::PG_NODE_TREE => Kind::Text,
        oid::CHAR => Kind::Char,
        oid::JSON => Kind::Json,
        oid::JSONB => Kind::Jsonb,
        oid::RECORD => Kind::Record,
        _ if oid::is_moment(base) => Kind::Moment,
        _ if oid::is_reg(base) => Kind::Reg,
        _ if oid::integer_range(base).is_some() => Kind::Int,
        _ => match oid::element_of(base) {
            Some(element) => Kind::Array(element),
            None if cx.catalog.dialect() != Dialect::Postgres => Kind::Other,
            None => match cx.catalog.type_of(base)? {
                ty if ty.kind == b'e' => Kind::Enum,
                ty if ty.kind == b'c' => Kind::Record,
                ty if ty.element != 0 && ty.len == -1 => Kind::Array(ty.element),
                _ => Kind::Other,
            },
        },
    };
    Ok((base, kind))
}

/// The type itself, unless it is a domain.
#[inline]
pub fn base_type(cx: &Context, mut type_oid: Oid) -> Eval<Oid> {
    while type_oid >= FIRST_GENERATED_TYPE && cx.catalog.dialect() == Dialect::Postgres {
        match cx.catalog.type_of(type_oid)? {
            domain if domain.kind == b'd' => type_oid = domain.base,
            _ => break,
        }
    }
    Ok(type_oid)
}

/// `None` unless it is an array, a vector or a domain over one.
pub fn element_type(cx: &Context, ty: &Ty) -> Eval<Option<Ty>> {
    Ok(match classify(cx, ty.oid)?.1 {
        Kind::Array(oid) => Some(Ty { oid, fields: ty.fields.clone() }),
        _ => None,
    })
}

/// The element type of what must be an array.
pub fn element(cx: &Context, ty: &Ty) -> Eval<Ty> {
    element_type(cx, ty)?.map_or_else(|| decline("not an array"), Ok)
}

/// Declines for an array, as the engine has no arrays of several dimensions.
pub fn array_type(cx: &Context, ty: &Ty) -> Eval<Ty> {
    match cx.catalog.type_of(ty.oid)?.array {
        0 => decline("a type that has no array type"),
        oid => Ok(Ty { oid, fields: ty.fields.clone() }),
    }
}

/// Of a record or a composite type, without dropped columns.
pub fn fields_of(cx: &Context, ty: &Ty) -> Eval<Arc<[(String, Ty)]>> {
    if let Some(fields) = &ty.fields {
        return Ok(fields.clone());
    }
    let relation = cx.catalog.type_of(base_type(cx, ty.oid)?)?.relation;
    let mut columns: Vec<_> = cx.catalog.rows_where("pg_attribute", "attrelid", &oid_value(relation)).collect();
    cx.budget.spend(columns.len())?;
    columns.retain(|column| column.oid("attnum") > 0 && !column.flag("attisdropped"));
    if columns.is_empty() {
        return decline("a record whose fields are not known");
    }
    columns.sort_by_cached_key(|column| column.oid("attnum"));
    Ok(columns.iter().map(|column| (column.text("attname").to_owned(), column.oid("atttypid").into())).collect())
}

/// The fields of a record value, checked against its length.
pub fn fields_for(cx: &Context, ty: &Ty, values: &[Value]) -> Eval<Arc<[(String, Ty)]>> {
    let fields = fields_of(cx, ty)?;
    if fields.len() == values.len() { Ok(fields) } else { decline("a record of another shape than its type") }
}
