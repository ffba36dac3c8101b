//! Which casts exist (the manual's CREATE CAST page), and the type that several values have in common.

use crate::catalog::{Row, oid_value};
use crate::engine::Context;
use crate::engine::functions::Ty;
use crate::engine::functions::casts::Method;
use crate::engine::functions::kind::{self, Kind};
use crate::types::{Eval, Oid, decline, oid};

/// Each allows the casts of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Coercion {
    Implicit,
    Assignment,
    Explicit,
}

#[derive(Clone, Copy)]
pub struct Path {
    pub method: Method,
    pub of_items: bool,
    pub built_in: bool,
}

pub fn path(cx: &Context, from: Oid, to: Oid, how: Coercion) -> Eval<Option<Path>> {
    let by = |method, least| Ok((how >= least).then_some(Path { method, of_items: false, built_in: true }));
    let ((source, source_kind), (target, target_kind)) = (kind::classify(cx, from)?, kind::classify(cx, to)?);
    let width = |type_oid| [oid::INT2, oid::INT4, oid::INT8].iter().position(|&integer| integer == type_oid);
    if source == target || (source_kind == Kind::Record && target == oid::RECORD) {
        return by(Method::Relabel, Coercion::Implicit);
    }
    // These two need no pg_cast, which a warehouse that is not Postgres may lack.
    if source == oid::UNKNOWN {
        return by(Method::ThroughText, Coercion::Implicit);
    }
    if let Some((from, to)) = width(source).zip(width(target)) {
        return by(Method::Function, if from < to { Coercion::Implicit } else { Coercion::Assignment });
    }
    let mut casts = Row::matching(cx.catalog.table("pg_cast")?, "castsource", &oid_value(source));
    if let Some(cast) = casts.find(|cast| cast.oid("casttarget") == target) {
        let least = match cast.text("castcontext") {
            "i" => Coercion::Implicit,
            "a" => Coercion::Assignment,
            _ => Coercion::Explicit,
        };
        let method = match cast.text("castmethod") {
            "b" => Method::Relabel,
            "i" => Method::ThroughText,
            _ => Method::Function,
        };
        return Ok((how >= least).then_some(Path {
            method,
            of_items: false,
            built_in: cast.oid("oid") < oid::FIRST_USER_OBJECT,
        }));
    }
    if let (Kind::Array(from), Kind::Array(to), false) = (source_kind, target_kind, oid::is_vector(target))
        && let Some(item) = path(cx, from, to, how)?
    {
        return Ok(Some(Path { of_items: true, built_in: item.built_in && !item.of_items, ..item }));
    }
    match (cx.catalog.type_of(source)?.category, cx.catalog.type_of(target)?.category) {
        (_, b'S') => by(Method::ThroughText, Coercion::Assignment),
        (b'S', _) => by(Method::ThroughText, Coercion::Explicit),
        _ => Ok(None),
    }
}

pub fn is_implicit(cx: &Context, from: Oid, to: Oid) -> Eval<bool> {
    let may_fit = from == oid::RECORD && kind::classify(cx, to)?.1 == Kind::Record;
    Ok(may_fit || path(cx, from, to, Coercion::Implicit)?.is_some())
}

/// The type of a UNION column, CASE, ARRAY, VALUES, COALESCE or IN list (manual section 10.5).
pub fn common_type(cx: &Context, types: &[Ty]) -> Eval<Ty> {
    let Some(oid) = common_oid(cx, types.iter().map(|ty| ty.oid))? else {
        return decline("types that cannot be matched");
    };
    let mut known = types.iter().filter(|ty| ty.oid != oid::UNKNOWN);
    let fields = known.next().and_then(|first| first.fields.clone());
    let common = Ty { oid, fields };
    // The names matter too: each record keeps its own, and they show in JSON.
    if known.all(|ty| ty.fields == common.fields) {
        return Ok(common);
    }
    decline("records of different shapes")
}

pub fn common_oid(cx: &Context, types: impl Iterator<Item = Oid> + Clone) -> Eval<Option<Oid>> {
    let first = types.clone().next().filter(|&first| first != oid::UNKNOWN);
    if first.is_some() && types.clone().all(|other| Some(other) == first) {
        return Ok(first);
    }
    let known = types.filter(|&type_oid| type_oid != oid::UNKNOWN);
    let mut common = None;
    for next in known.clone() {
        let next = kind::base_type(cx, next)?;
        let Some(best) = common.replace(next).filter(|&best| best != next) else { continue };
        let (old, new) = (cx.catalog.type_of(best)?, cx.catalog.type_of(next)?);
        if old.category != new.category {
            return Ok(None);
        }
        if old.preferred || !is_implicit(cx, best, next)? || is_implicit(cx, next, best)? {
            common = Some(best);
        }
    }
    let common = common.unwrap_or(oid::TEXT);
    for each in known {
        if each != common && !is_implicit(cx, each, common)? {
            return Ok(None);
        }
    }
    Ok(Some(common))
}
