//! Finds what a call, an operator or a cast means (manual chapter 10), once for each catalog.

mod candidates;
mod choice;
mod coercion;
mod polymorphic;

use std::sync::LazyLock;

use foldhash::HashMap;
use itertools::Itertools;
use parking_lot::RwLock;
use smallvec::SmallVec;

pub use coercion::{Coercion, common_type};

use self::candidates::Candidate;
use super::casts::{self, Conversion, Method};
use super::kind::{self, Kind};

use super::{Body, Function, Resolved, Ty, Uses, arithmetic, codec, compare};
use crate::catalog::{Dialect, Row};
use crate::engine::Context;
use crate::store::Reads;
use crate::types::{Declined, Eval, Oid, Value, decline, oid};

/// The most arguments that a function can be passed.
const MAX_ARGUMENTS: usize = 100;

/// Untyped literals and parameters are passed as `unknown`. Declines whatever Postgres would
/// refuse, or would resolve to something that has no implementation here. A cast written as a
/// call, such as `text(x)`, resolves too.
pub fn function(cx: &Context, schema: Option<&str>, name: &str, arguments: &[Ty]) -> Eval<Resolved> {
    if arguments.len() > MAX_ARGUMENTS {
        return decline("too many arguments");
    }
    call_site(cx, b'f', schema, name, arguments, |types| {
        let candidates = candidates::functions(cx, schema, name, types.len())?;
        let exact = candidates.iter().find(|candidate| *candidate.parameters == *types);
        if let (None, &[source]) = (exact, types)
            && let Some(resolved) = cast_as_call(cx, schema, name, source)?
        {
            return Ok(resolved);
        }
        let chosen = exact.map_or_else(|| choice::best(cx, name, &candidates, types), Ok)?;
        let returns = chosen.row.oid("prorettype");
        match (implementation(cx, chosen.row)?, &*chosen.parameters) {
            (Some(row), _) => instantiate(cx, chosen, types, row.body, row.uses),
            // The functions behind the built-in casts are named after their result.
            (None, &[source]) if *cx.catalog.type_of(returns)?.name == *name => explicit_cast(cx, source, returns),
            (None, _) => decline(format!("function {name} is not computed here")),
        }
    })
}

/// One argument for a prefix operator, else two. LIKE is `~~`, as in Postgres.
pub fn operator(cx: &Context, schema: Option<&str>, name: &str, arguments: &[Ty]) -> Eval<Resolved> {
    let name = if name == "!=" { "<>" } else { name };
    call_site(cx, b'o', schema, name, arguments, |types| {
        if cx.catalog.dialect() != Dialect::Postgres {
            return integer_comparison(cx, schema, name, types);
        }
        let candidates = candidates::operators(cx, schema, name, types.len())?;
        let taking = |types: &[Oid]| candidates.iter().find(|candidate| *candidate.parameters == *types);
        let exact = match *types {
            [oid::UNKNOWN, known] | [known, oid::UNKNOWN] => {
                taking(&[known; 2]).or(taking(&[kind::base_type(cx, known)?; 2]))
            }
            _ => taking(types),
        };
        let chosen = exact.map_or_else(|| choice::best(cx, name, &candidates, types), Ok)?;
        // A date is compared with a timestamp by making it one. The wider type has the higher OID.
        let chosen = match *chosen.parameters {
            [left, right] if oid::is_moment(left) && oid::is_moment(right) => {
                taking(&[left.max(right); 2]).unwrap_or(chosen)
            }
            _ => chosen,
        };
        let (body, uses) = match (implementation(cx, chosen.procedure(cx)?)?, &*chosen.parameters) {
            _ if chosen.row.oid("oid") >= oid::FIRST_USER_OBJECT => (None, Uses::Nothing),
            (Some(row), _) => (Some(row.body), row.uses),
            (None, &[left, right]) if let Some(body) = compare::operator(name, left, right) => {
                (Some(body), Uses::Nothing)
            }
            (None, parameters) => (arithmetic::operator(name, parameters), Uses::Nothing),
        };
        let body = body.ok_or_else(|| Declined::new(format!("operator {name} on these types")))?;
        Ok(Resolved { is_equality: name == "=", ..instantiate(cx, chosen, types, body, uses)? })
    })
}

/// All that is certain without `pg_operator`, and enough for `WHERE 1 = 0`.
fn integer_comparison(cx: &Context, schema: Option<&str>, name: &str, types: &[Oid]) -> Eval<Resolved> {
    match (schema, types) {
        (None, &[left, right])
            if oid::is_integer(left)
                && let Some(body) = compare::operator(name, left, right) =>
        {
            let resolved = site(cx, vec![left.into(), right.into()], oid::BOOL.into(), body, Uses::Nothing);
            Ok(Resolved { is_equality: name == "=", ..resolved })
        }
        _ => decline(format!("operator {name} on a warehouse that is not Postgres")),
    }
}

/// `None` when the value stays as it is. From `unknown` it reads a `Value::Text` literal.
pub fn cast(cx: &Context, from: &Ty, to: &Ty, type_mod: i32, how: Coercion) -> Eval<Option<Resolved>> {
    if from.oid == to.oid && type_mod < 0 {
        return Ok(None);
    }
    let numbers = [from.oid, to.oid, type_mod as u32, how as u32];
    let mut resolved =
        remembered(cx, b'c', &[], numbers.into_iter(), || conversion(cx, from.oid, to.oid, type_mod, how))?;
    if let Some(resolved) = &mut resolved {
        resolved.arguments[0].fields = from.fields.clone();
        resolved.returns.fields = to.fields.clone();
        resolved.reads.catalog |= from.reads_catalog();
    }
    Ok(resolved)
}

fn conversion(cx: &Context, from: Oid, to: Oid, type_mod: i32, how: Coercion) -> Eval<Option<Resolved>> {
    let Some(path) = coercion::path(cx, from, to, how)?.filter(|path| path.built_in) else {
        return decline(format!(
            "no built-in cast from {} to {}",
            cx.catalog.type_of(from)?.name,
            cx.catalog.type_of(to)?.name
        ));
    };
    let ((source, source_kind), (target, target_kind)) = (kind::classify(cx, from)?, kind::classify(cx, to)?);
    // The same bytes can print differently under another type, as a `cidr` does as an `inet`.
    if path.method == Method::Relabel && source != target && [source_kind, target_kind].contains(&Kind::Other) {
        return decline("a cast of a value that cannot be computed with");
    }
    codec::check_domain(cx, to, Value::Null)?;
    if let Kind::Array(element) = target_kind {
        codec::check_domain(cx, element, Value::Null)?;
    }
    let (narrow, wide) = (oid::integer_range(source), oid::integer_range(target));
    let keeps_value = match narrow.zip(wide) {
        Some((narrow, wide)) => wide.contains(narrow.start()) && wide.contains(narrow.end()),
        None => (path.method == Method::Relabel && !path.of_items) || (source, target) == (oid::NAME, oid::TEXT),
    };
    if keeps_value && type_mod < 0 && target == to {
        return Ok(None);
    }
    let conversion =
        Conversion { method: path.method, of_items: path.of_items, type_mod, explicit: how == Coercion::Explicit };
    let resolved = site(cx, vec![from.into()], to.into(), Body::Scalar(casts::run), Uses::Nothing);
    Ok(Some(Resolved { conversion: Some(conversion), ..resolved }))
}

/// Step 3 of section 10.3: a type's name used as a function of one argument.
fn cast_as_call(cx: &Context, schema: Option<&str>, name: &str, source: Oid) -> Eval<Option<Resolved>> {
    let Some(target) = cx.catalog.find_type(cx.settings, schema, name).ok().filter(|ty| ty.relation == 0) else {
        return Ok(None);
    };
    let path = coercion::path(cx, source, target.oid, Coercion::Explicit)?;
    let is_record = kind::classify(cx, source)?.1 == Kind::Record;
    if is_record || !path.is_some_and(|path| path.method != Method::Function && !path.of_items) {
        return Ok(None);
    }
    // The binder coerces a literal itself, and reads it at once, as Postgres does.
    explicit_cast(cx, if source == oid::UNKNOWN { target.oid } else { source }, target.oid).map(Some)
}

fn explicit_cast(cx: &Context, from: Oid, to: Oid) -> Eval<Resolved> {
    let unchanged = || site(cx, vec![from.into()], to.into(), Body::Scalar(casts::run), Uses::Nothing);
    Ok(conversion(cx, from, to, -1, Coercion::Explicit)?.unwrap_or_else(unchanged))
}

/// The row that implements a built-in function which the role may execute.
fn implementation(cx: &Context, procedure: Row) -> Eval<Option<&'static Function>> {
    static ROWS: LazyLock<HashMap<&str, &Function>> =
        LazyLock::new(|| super::all().map(|row| (row.signature, row)).collect());
    let name = procedure.text("proname");
    if procedure.oid("oid") >= oid::FIRST_USER_OBJECT || !cx.catalog.may_execute(procedure) {
        return decline(format!("function {name} is user-defined or restricted"));
    }
    let type_name = |oid: &Value| Ok(&cx.catalog.type_of(oid.try_int()? as Oid)?.name);
    let types = procedure.items("proargtypes").iter().map(type_name).collect::<Eval<Vec<_>>>()?;
    let signatures = [format!("{name}({})", types.iter().join(",")), format!("{name}(..)")];
    Ok(signatures.iter().find_map(|signature| ROWS.get(signature.as_str()).copied()))
}

fn instantiate(cx: &Context, chosen: &Candidate, types: &[Oid], body: Body, uses: Uses) -> Eval<Resolved> {
    if chosen.ambiguous {
        return decline("an ambiguous function call");
    }
    let procedure = chosen.procedure(cx)?;
    let Some(binding) = polymorphic::Binding::of(cx, &chosen.parameters, types)? else {
        return decline("arguments of inconsistent types");
    };
    let argument = |(&declared, &actual)| binding.parameter(cx, declared, actual).map(Ty::from);
    let arguments = chosen.parameters.iter().zip(types).map(argument).collect::<Eval<_>>()?;
    let mut outputs = Vec::new();
    for (place, mode) in procedure.items("proargmodes").iter().enumerate() {
        if matches!(mode.as_str(), Some("o" | "b" | "t")) {
            let name = procedure.items("proargnames").get(place).and_then(Value::as_str).unwrap_or_default();
            let declared = procedure.items("proallargtypes").get(place).and_then(Value::as_oid).unwrap_or_default();
            outputs.push((name.to_owned(), Ty::from(binding.concrete(cx, declared)?)));
        }
    }
    let mut returns = Ty::from(binding.concrete(cx, procedure.oid("prorettype"))?);
    let output_name = outputs.iter().exactly_one().ok().map(|(name, _)| name.clone()).filter(|name| !name.is_empty());
    returns.fields = (outputs.len() > 1).then(|| outputs.into());
    // A NULL among variadic arguments is only an item of the array that Postgres passes.
    let strict = procedure.flag("proisstrict") && !chosen.is_variadic();
    Ok(Resolved { output_name, strict, ..site(cx, arguments, returns, body, uses) })
}

fn site(cx: &Context, arguments: Vec<Ty>, returns: Ty, body: Body, uses: Uses) -> Resolved {
    let catalog = uses != Uses::Nothing || arguments.iter().chain([&returns]).any(Ty::reads_catalog);
    Resolved {
        arguments,
        returns,
        output_name: None,
        strict: true,
        reads: Reads { catalog, estimates: uses == Uses::Estimates, ..Reads::default() },
        body,
        is_equality: false,
        conversion: None,
        ascii_only: cx.catalog.setting("server_encoding").is_some_and(|encoding| encoding.value != "UTF8"),
    }
}

/// Resolves by OIDs alone, so that the answer can be remembered, and then adds the fields of records.
fn call_site(
    cx: &Context,
    tag: u8,
    schema: Option<&str>,
    name: &str,
    arguments: &[Ty],
    resolve: impl FnOnce(&[Oid]) -> Eval<Resolved>,
) -> Eval<Resolved> {
    let types = || arguments.iter().map(|ty| ty.oid);
    let path = cx.settings.get("search_path");
    let words = [schema, Some(name), path];
    let found = remembered(cx, tag, &words, types(), || resolve(&types().collect_vec()).map(Some))?;
    let mut resolved = found.ok_or_else(|| Declined::new(format!("function {name}")))?;
    if arguments.iter().any(|ty| ty.fields.is_some()) {
        polymorphic::carry_fields(cx, arguments, &mut resolved)?;
    }
    Ok(resolved)
}

#[derive(Default)]
struct Memo(RwLock<HashMap<Box<[u8]>, Option<Resolved>>>);

fn remembered(
    cx: &Context,
    tag: u8,
    words: &[Option<&str>],
    numbers: impl Iterator<Item = u32>,
    resolve: impl FnOnce() -> Eval<Option<Resolved>>,
) -> Eval<Option<Resolved>> {
    const CAPACITY: usize = 4096;
    let mut key = SmallVec::<u8, 128>::from([tag]);
    for word in words {
        key.extend(word.unwrap_or_default().as_bytes());
        // Neither byte occurs in UTF-8.
        key.push(0xfe + u8::from(word.is_some()));
    }
    numbers.for_each(|number| key.extend(number.to_le_bytes()));
    let memo = cx.catalog.derived(|_| Memo::default());
    if let Some(resolved) = memo.0.read().get(&key[..]) {
        return Ok(resolved.clone());
    }
    let resolved = resolve()?;
    let mut entries = memo.0.write();
    if entries.len() >= CAPACITY {
        entries.clear();
    }
    entries.insert(key[..].into(), resolved.clone());
    Ok(resolved)
}
