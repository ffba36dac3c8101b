//! Which operations cannot fail on one row and succeed on another.
//!
//! Postgres may test a condition on rows that this engine never looks at. For an operation that is
//! not known here to be total, the planner has the condition tried on those rows too.

use super::Binder;
use super::coerce::CAST;
use crate::engine::bound::{Expr, Op};
use crate::engine::functions;
use crate::types::{Eval, Oid, Value, oid};

#[rustfmt::skip]
const TOTAL: &[&str] = &[
    "=", "<>", "<", "<=", ">", ">=", "||", "@>", "<@", "&&", "->", "->>", "?", "&", "|", "^@", "lower", "upper",
    "length", "char_length", "left", "right", "btrim", "ltrim", "rtrim", "replace", "strpos", "position", "concat",
    "concat_ws", "starts_with", "quote_ident", "quote_literal", "array_length", "array_lower", "array_upper",
    "cardinality", "array_to_string", "format_type", "obj_description", "col_description", "shobj_description",
];

/// These fail only through the arguments after the first.
const TOTAL_GIVEN_CONSTANTS: &[&str] = &[
    "~~",
    "!~~",
    "~~*",
    "!~~*",
    "~",
    "!~",
    "~*",
    "!~*",
    "/",
    "%",
    "substr",
    "substring",
    "split_part",
    "regexp_replace",
];

/// With the place of the object among the arguments, counted from the end, and one that always exists.
const PRIVILEGE_INQUIRIES: &[(&str, usize, Oid)] = &[
    ("has_table_privilege", 2, PG_CLASS),
    ("has_any_column_privilege", 2, PG_CLASS),
    ("has_column_privilege", 3, PG_CLASS),
    ("has_schema_privilege", 2, oid::PG_CATALOG),
    ("pg_has_role", 2, BOOTSTRAP_SUPERUSER),
];
const PG_CLASS: Oid = 1259;
const BOOTSTRAP_SUPERUSER: Oid = 10;

impl Binder<'_> {
    pub(super) fn is_total(&mut self, expr: &Expr) -> Eval<bool> {
        let (Op::Call(routine) | Op::Quantified(routine, _)) = &expr.op else { return Ok(true) };
        let name = routine.name.as_str();
        if TOTAL.contains(&name) {
            return Ok(true);
        }
        let mut varying = expr.args.iter().filter(|arg| !arg.is_constant());
        if name.starts_with(CAST) {
            let (from, to) = (functions::base_type(self.cx, expr.args[0].ty.oid)?, expr.ty.oid);
            let small = oid::integer_range(from).is_some() && from != oid::INT8;
            let widens = small && (oid::is_reg(to) || matches!(to, oid::OID | oid::INT4 | oid::NUMERIC | oid::FLOAT8));
            return Ok(widens || oid::is_string(to) || (from, to) == (oid::FLOAT4, oid::FLOAT8));
        }
        if let Some(&(_, place, object)) = PRIVILEGE_INQUIRIES.iter().find(|(inquiry, ..)| *inquiry == name) {
            let subject = &expr.args[expr.args.len() - place];
            let of_object = varying.all(|arg| {
                (arg.ty.oid == oid::INT2 && !subject.is_constant())
                    || (std::ptr::eq(arg, subject) && arg.ty.oid == oid::OID)
            });
            return Ok(of_object && self.rehearse(expr, object)?);
        }
        if name.starts_with("pg_") {
            return Ok(varying.all(|arg| !oid::is_string(arg.ty.oid)));
        }
        Ok(TOTAL_GIVEN_CONSTANTS.contains(&name)
            && expr.args[1..].iter().all(Expr::is_constant)
            && self.rehearse(expr, 1)?)
    }

    /// Has the operation run once on stand-in values, which shows up a bad pattern, divisor or privilege.
    fn rehearse(&mut self, expr: &Expr, object: Oid) -> Eval<bool> {
        let mut args = Vec::with_capacity(expr.args.len());
        for arg in &expr.args {
            args.push(match arg.ty.oid {
                _ if arg.is_constant() => arg.clone(),
                oid::OID => self.constant(Value::Int(object.into()), oid::OID)?,
                ty if oid::is_string(ty) => self.constant(Value::text(""), ty)?,
                ty if oid::integer_range(ty).is_some() => self.constant(Value::Int(1), ty)?,
                _ => return Ok(false),
            });
        }
        self.node(expr.op.clone(), args, expr.ty.clone()).and(Ok(true))
    }
}
