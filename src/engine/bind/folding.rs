//! Finds what Postgres computes while it plans, where an error needs no row to show.

use super::Binder;
use crate::engine::bound::{Expr, Fold, Op, Ranges};
use crate::types::{Eval, Value, oid};

/// How far back an equal constant is looked for.
const SHARED_CONSTANTS: usize = 200;

impl Binder<'_> {
    /// Has the constant computed once, before any row is read.
    pub(super) fn hoist(&mut self, constant: Expr) -> Eval<Expr> {
        let hoisted = constant.hoisted_at(0);
        Ok(Expr { op: Op::Hoisted(self.place_of(constant)?), ..hoisted })
    }

    /// Equal constants share a place, so that GROUP BY can still tell equal expressions.
    fn place_of(&mut self, constant: Expr) -> Eval<usize> {
        let constants = &mut self.statement.constants;
        let mut recent = constants.len().saturating_sub(SHARED_CONSTANTS)..constants.len();
        self.cx.budget.spend(recent.len() / 4)?;
        Ok(recent.find(|&place| constants[place] == constant).unwrap_or_else(|| {
            constants.push(constant);
            constants.len() - 1
        }))
    }

    /// For a query's result column.
    pub(super) fn column_fold(&mut self, expr: &Expr) -> Eval<Fold> {
        let is_read_later = self.levels.len() > 1 && expr.is_constant() && expr.ty.oid != oid::UNKNOWN;
        if is_read_later { self.place_of(expr.clone()).map(Fold::To) } else { Ok(expr.fold) }
    }

    /// For an operation that is not a constant as it is written.
    pub(super) fn fold(&mut self, expr: &Expr) -> Eval<Fold> {
        if expr.args.iter().all(|arg| arg.is_constant() || matches!(arg.fold, Fold::To(_))) {
            let constant =
                |arg: &Expr| if let Fold::To(place) = arg.fold { arg.hoisted_at(place) } else { arg.clone() };
            let twin =
                Expr { op: expr.op.clone(), args: expr.args.iter().map(constant).collect(), ..expr.hoisted_at(0) };
            return self.place_of(twin).map(Fold::To);
        }
        let is_decided = match expr.op {
            Op::And | Op::Or => expr.args.iter().any(Expr::may_fold),
            Op::Case | Op::Coalesce => expr.args[0].may_fold(),
            Op::Call(_) => expr.args.iter().any(|arg| arg.op == Op::Const(Value::Null)),
            _ => false,
        };
        Ok(if is_decided || expr.args.iter().all(Expr::may_fold) { Fold::Perhaps } else { Fold::No })
    }
}

impl Expr {
    pub(super) fn may_fold(&self) -> bool {
        self.is_constant() || self.fold != Fold::No
    }

    /// Reads a constant of the same type as this.
    fn hoisted_at(&self, place: usize) -> Self {
        let (op, ty) = (Op::Hoisted(place), self.ty.clone());
        Self { op, args: Vec::new(), ty, uses: Ranges::NONE, partial: false, fold: Fold::No, ..*self }
    }
}
