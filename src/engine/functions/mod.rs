//! Functions, operators and casts. Which one a call means is worked out from the snapshot's own
//! `pg_proc`, `pg_operator` and `pg_cast` by the rules of manual chapter 10; what it does is a row
//! of a table here.

mod aggregates;
mod arithmetic;
mod arrays;
mod casts;
mod codec;
mod compare;
mod cost;
mod enums;
mod information;
mod json;
mod kind;
mod locale;
mod pattern;
mod resolve;
mod standard;

mod text;
mod time;

use std::sync::Arc;

pub use codec::{decode, encode};
pub use compare::Comparer;
pub use cost::{BYTES_PER_STEP, charge_for_reading};
use cost::{charge, charge_for_building};
pub use kind::{array_type, base_type, element_type, fields_of};
pub use resolve::{Coercion, cast, common_type, function, operator};

use super::Context;
use crate::store::Reads;
use crate::types::{Eval, Oid, Value, decline, oid};

/// Every implementation.
pub fn all() -> impl Iterator<Item = &'static Function> {
    let tables: [&[&[Function]]; 6] = [
        &[aggregates::TABLE, arithmetic::TABLE, arrays::TABLE, compare::TABLE, enums::TABLE, standard::TABLE],
        information::TABLES,
        json::TABLES,
        pattern::TABLES,
        text::TABLES,
        time::TABLES,
    ];
    tables.into_iter().flatten().copied().flatten()
}

/// One implementation.
pub struct Function {
    /// `proname` and the `typname`s of `proargtypes`, such as `left(text,int4)`; or `name(..)` for
    /// every built-in overload.
    pub signature: &'static str,
    pub uses: Uses,
    pub body: Body,
}

impl Function {
    pub const fn scalar(signature: &'static str, body: fn(&Call, &[Value]) -> Eval<Value>) -> Self {
        Self { signature, uses: Uses::Nothing, body: Body::Scalar(body) }
    }

    pub const fn set(signature: &'static str, body: fn(&Call, &[Value]) -> Eval<Vec<Value>>) -> Self {
        Self { signature, uses: Uses::Nothing, body: Body::Set(body) }
    }

    pub const fn aggregate(signature: &'static str, body: fn(&Call, &[Value]) -> Eval<Value>) -> Self {
        Self { signature, uses: Uses::Nothing, body: Body::Aggregate(body) }
    }

    pub const fn uses(self, uses: Uses) -> Self {
        Self { uses, ..self }
    }
}

/// What a function reads besides its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uses {
    /// At most the session's own settings, role and server version.
    Nothing,
    Catalog,
    Estimates,
}

/// It gets the arguments as written: defaults are not filled in, and variadic ones are not packed.
#[derive(Clone, Copy)]
pub enum Body {
    /// Not called on a NULL argument if the function is strict.
    Scalar(fn(&Call, &[Value]) -> Eval<Value>),
    /// One value a row: a `Value::Record` if the function has several OUT parameters.
    Set(fn(&Call, &[Value]) -> Eval<Vec<Value>>),
    /// Gets the arguments of every row of a group, row after row, already filtered, made distinct
    /// and ordered; NULLs are left in. `count(*)` gets one NULL for each row.
    Aggregate(fn(&Call, &[Value]) -> Eval<Value>),
    /// `row_number`, `lag` and their kin, which the executor computes.
    Window,
}

pub struct Call<'a> {
    pub cx: &'a Context<'a>,
    pub resolved: &'a Resolved,
    /// The input collation that the binder derived.
    pub collation: Oid,
}

/// A type, with the fields that an anonymous `record` (or an array of them) has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ty {
    pub oid: Oid,
    pub fields: Option<Arc<[(String, Ty)]>>,
}

impl From<Oid> for Ty {
    fn from(oid: Oid) -> Self {
        Self { oid, fields: None }
    }
}

impl Ty {
    /// A record can hold the same record many times over, so its size is limited here for every walk of one.
    pub fn record(oid: Oid, fields: Arc<[(String, Ty)]>) -> Eval<Self> {
        const MAX_FIELDS: usize = 2000;
        let (mut pending, mut count) = (vec![&fields], 0);
        while let Some(inner) = pending.pop() {
            count += inner.len();
            if count > MAX_FIELDS {
                return decline("a record with too many nested fields");
            }
            pending.extend(inner.iter().filter_map(|(_, ty)| ty.fields.as_ref()));
        }
        Ok(Self { oid, fields: Some(fields) })
    }

    /// Whether its values are printed, read or ordered by looking in the catalog.
    pub fn reads_catalog(&self) -> bool {
        self.oid >= oid::FIRST_USER_OBJECT
            || oid::is_reg(oid::element_of(self.oid).unwrap_or(self.oid))
            || self.fields.as_ref().is_some_and(|fields| fields.iter().any(|(_, ty)| ty.reads_catalog()))
    }
}

/// One call site.
#[derive(Clone)]
pub struct Resolved {
    /// What the binder must coerce each written argument to, polymorphic types made concrete.
    pub arguments: Vec<Ty>,
    /// With `fields` for several OUT parameters.
    pub returns: Ty,
    /// The name of a single OUT parameter, which names the column in FROM.
    pub output_name: Option<String>,
    pub strict: bool,
    pub reads: Reads,
    pub body: Body,
    /// For `=`: it holds exactly when both sides are non-NULL and their [`Comparer::key`]s are
    /// equal, so it can drive an index lookup or a hash join.
    pub is_equality: bool,
    conversion: Option<casts::Conversion>,
    /// The database's encoding is not UTF-8, so lengths and codes are only known for ASCII.
    ascii_only: bool,
}

impl Resolved {
    /// Runs a scalar or aggregate body, strictness included.
    pub fn call(&self, cx: &Context, collation: Oid, arguments: &[Value]) -> Eval<Value> {
        let (Body::Scalar(body) | Body::Aggregate(body)) = self.body else {
            return decline("a set-returning or window function where one value is needed");
        };
        let Some(call) = self.admit(cx, collation, arguments)? else { return Ok(Value::Null) };
        let result = body(&call, arguments)?;
        charge_for_building(cx, &result)?;
        Ok(result)
    }

    pub fn call_set(&self, cx: &Context, collation: Oid, arguments: &[Value]) -> Eval<Vec<Value>> {
        let Body::Set(body) = self.body else { return Ok(vec![self.call(cx, collation, arguments)?]) };
        let Some(call) = self.admit(cx, collation, arguments)? else { return Ok(Vec::new()) };
        let rows = body(&call, arguments)?;
        charge(cx, rows.len())?;
        rows.iter().try_for_each(|row| charge_for_building(cx, row))?;
        Ok(rows)
    }

    /// `None` if a strict function meets a NULL. Charges for reading the arguments, so a body only
    /// has to charge for work that outgrows them.
    #[inline]
    fn admit<'a>(&'a self, cx: &'a Context<'a>, collation: Oid, arguments: &[Value]) -> Eval<Option<Call<'a>>> {
        if self.strict && arguments.iter().any(Value::is_null) {
            return Ok(None);
        }
        charge_for_reading(cx, arguments)?;
        if self.ascii_only && !arguments.iter().all(is_ascii) {
            return decline("text outside ASCII in a database that is not UTF-8");
        }
        locale::check_deterministic(cx, collation)?;
        Ok(Some(Call { cx, resolved: self, collation }))
    }
}

impl Call<'_> {
    /// The type of an argument, after coercion.
    fn ty(&self, place: usize) -> &Ty {
        &self.resolved.arguments[place]
    }

    /// Call before building this much text.
    fn reserve(&self, bytes: usize) -> Eval<()> {
        charge(self.cx, bytes / BYTES_PER_STEP)
    }

    /// Call before parsing `text` or looking up each of its characters, which is slower than reading it.
    fn charge_for_parsing(&self, text: &str) -> Eval<()> {
        self.reserve(4 * text.len())
    }
}

fn is_ascii(value: &Value) -> bool {
    match value {
        Value::Text(text) => text.is_ascii(),
        Value::Array(array) => array.items.iter().all(is_ascii),
        Value::Record(fields) => fields.iter().all(is_ascii),
        _ => true,
    }
}
