//! Resolves the names and types of a query by Postgres' rules, and declines whatever it would refuse.
//!
//! Clauses are read in the order in which Postgres reads them, because the first use of a parameter
//! settles its type.

mod aggregate;
mod call;
mod coerce;
mod collation;
mod expression;
mod folding;
mod from;
mod grouping;
mod join;
mod key_lookup;
mod label;
mod operator;
mod query;
mod sampled;
mod scope;
mod select;
mod totality;

use self::query::{Cte, Role};
use self::sampled::UserScan;
use self::scope::{Level, Range};
use super::Context;
use super::bound::{Collation, Expr, Fold, Op, Output, Ranges, Slot, Statement};
use super::functions::Ty;
use crate::sql::gate::tree;
use crate::store::Reads;
use crate::types::{Eval, Keeping, Oid, Value, decline, oid};

pub fn statement(tree: &tree::Query, declared: &[Oid], cx: &Context) -> Eval<Statement> {
    let parameters = declared.iter().map(|&declared| if declared == 0 { oid::UNKNOWN } else { declared }).collect();
    let mut binder = Binder {
        cx,
        statement: Statement { parameters, ..Statement::default() },
        levels: Vec::new(),
        ranges: Vec::new(),
        merged: Vec::new(),
        ctes: Vec::new(),
        referenced: Vec::new(),
        untyped: Vec::new(),
        partials: 0,
        user: None,
    };
    binder.query(tree, Role::Plain)?;
    if binder.untyped.contains(&true) || binder.statement.parameters.contains(&oid::UNKNOWN) {
        return decline("the type of a parameter cannot be inferred");
    }
    binder.settle_user_read()?;
    binder.check_dialect()?;
    Ok(Statement { ranges: binder.ranges.len(), ..binder.statement })
}

struct Binder<'a> {
    cx: &'a Context<'a>,
    statement: Statement,
    /// The queries being bound, outermost first.
    levels: Vec<Level<'a>>,
    ranges: Vec<Range>,
    /// The columns that JOIN ... USING made.
    merged: Vec<(String, Expr)>,
    ctes: Vec<Cte<'a>>,
    /// The columns read so far by the queries in `levels`.
    referenced: Vec<Slot>,
    /// For each mention of a parameter that had no type then, whether it still has none.
    untyped: Vec<bool>,
    /// How many [partial](Expr::partial) expressions there have been.
    partials: usize,
    user: Option<UserScan<'a>>,
}

impl<'a> Binder<'a> {
    fn level(&mut self) -> &mut Level<'a> {
        self.levels.last_mut().expect("clauses are bound inside a query")
    }

    fn add_reads(&mut self, more: Reads) {
        let reads = &mut self.statement.reads;
        reads.catalog |= more.catalog;
        reads.estimates |= more.estimates;
        reads.data |= more.data;
        reads.tools |= more.tools;
    }

    /// An expression that has only its type to take a collation from.
    fn leaf(&self, op: Op, ty: Ty) -> Eval<Expr> {
        let collation = self.result_collation(ty.oid, Collation::None)?;
        Ok(Expr {
            op,
            args: Vec::new(),
            ty,
            type_mod: -1,
            collation,
            uses: Ranges::NONE,
            partial: false,
            fold: Fold::No,
        })
    }

    fn constant(&self, value: Value, type_oid: Oid) -> Eval<Expr> {
        self.leaf(Op::Const(value), type_oid.into())
    }

    /// An operation whose result depends on its arguments alone.
    fn node(&mut self, op: Op, args: Vec<Expr>, ty: Ty) -> Eval<Expr> {
        let inputs = if op == Op::Row { Collation::None } else { Collation::of_all(&args)? };
        let collation = self.result_collation(ty.oid, inputs)?;
        let (uses, partial) = (Ranges::used_by(&args), args.iter().any(|arg| arg.partial));
        let mut expr = Expr { op, args, ty, type_mod: -1, collation, uses, partial, fold: Fold::No };
        if expr.args.iter().all(Expr::is_constant) {
            return self.hoist(expr);
        }
        expr.fold = self.fold(&expr)?;
        if !self.is_total(&expr)? {
            if expr.fold == Fold::Perhaps && expr.args.iter().all(Expr::may_fold) {
                return decline("an operation that could fail while Postgres plans");
            }
            expr.partial = true;
            self.partials += 1;
        }
        Ok(expr)
    }

    fn condition(&mut self, op: Op, args: Vec<Expr>) -> Eval<Expr> {
        self.node(op, args, oid::BOOL.into())
    }
}

impl Output {
    fn of(name: String, expr: &Expr) -> Self {
        let Expr { ty, type_mod, collation, .. } = expr;
        Self {
            name,
            ty: ty.clone(),
            type_mod: *type_mod,
            collation: *collation,
            origin: (0, 0),
            keeping: Keeping::Exact,
            fold: Fold::No,
        }
    }

    /// Reads this column at `slot`.
    fn at(&self, slot: Slot) -> Expr {
        Expr {
            op: Op::Column(slot),
            args: Vec::new(),
            ty: self.ty.clone(),
            type_mod: self.type_mod,
            collation: self.collation.inherited(),
            uses: Ranges::only(slot.range),
            partial: false,
            fold: self.fold,
        }
    }
}

/// Postgres would refuse the statement, and only it can say so in its own words.
fn invalid<T>(why: &str) -> Eval<T> {
    decline(format!("invalid: {why}"))
}

fn ensure(holds: bool, otherwise: &str) -> Eval<()> {
    if holds { Ok(()) } else { invalid(otherwise) }
}

/// The schema, if any, and the name proper.
fn split_name<'a>(cx: &Context, name: &'a [String]) -> Eval<(Option<&'a str>, &'a str)> {
    match name {
        [name] => Ok((None, name)),
        [schema, name] => Ok((Some(schema), name)),
        [database, schema, name] if database == cx.catalog.database() => Ok((Some(schema), name)),
        _ => decline("a name in another database"),
    }
}
