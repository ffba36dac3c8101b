//! Finds the errors that this plan would hide and Postgres' might not.
//!
//! `WHERE nspname = 'sales' AND relname::regclass = ...` fails in Postgres if it reads `pg_class`
//! first, though no row of the result would. So each part of a condition that can fail is tried on
//! every row of its relations that Postgres' cheaper conditions leave.

use super::{Block, Part, Planner};
use crate::engine::bound::{Body, Expr, FIRST_VIEW, Op, Ranges, Scan, Source, Stored};
use crate::types::{Eval, decline, oid};

/// Rows to run through, and an expression to compute for each.
pub struct Trial<'a> {
    pub rows: Block<'a>,
    pub expr: Option<&'a Expr>,
}

impl<'a> Planner<'a, '_> {
    /// Adds the trials of a block, whose conditions and `exposed` expressions Postgres may compute
    /// for rows that this plan drops. Returns the pieces that read only ranges outside the block.
    pub(super) fn add_trials(
        &mut self,
        parts: &[Part<'a>],
        conditions: &[&'a Expr],
        exposed: &[&'a Expr],
    ) -> Eval<Vec<&'a Expr>> {
        let scans: Vec<&Scan> = parts.iter().flat_map(|part| part.scans()).collect();
        let mut pending = [conditions, exposed].concat();
        for &scan in &scans {
            match &scan.source {
                Source::Functions { calls, .. } => pending.extend(calls.iter().flat_map(|call| &call.args)),
                Source::Query(query) if self.statement.queries[*query].partial => {
                    self.try_on_join(parts, conditions, Ranges::only(scan.range), None)?;
                    if let Body::Select(select) = &self.statement.queries[*query].body {
                        let tests = select.filter.iter().chain(&select.exposed);
                        pending.extend(tests.filter(|test| (test.uses - scan.uses).is_empty()));
                    }
                }
                _ => {}
            }
        }
        let mut ranges = parts.iter().fold(Ranges::NONE, |all, part| all | part.ranges());
        let mut outside = Vec::new();
        while let Some(expr) = pending.pop() {
            if !expr.partial {
                continue;
            }
            if let Op::Among { range, .. } = expr.op {
                ranges |= Ranges::only(range);
            }
            // These compute an argument only when they need it, in Postgres too.
            let is_lazy = matches!(expr.op, Op::Case | Op::Coalesce);
            // Postgres drops a false arm, and then has the other to take apart.
            let is_folded = expr.op == Op::Or && expr.args.iter().any(Expr::is_constant);
            if is_folded && scans.iter().any(|scan| expr.uses.has(scan.range) && !scan.uses.is_empty()) {
                return decline("a condition that can fail reads a lateral item, beside a constant");
            }
            // Postgres takes these apart, and moves the pieces separately.
            let mut is_whole = !is_folded && !matches!(expr.op, Op::And | Op::Not | Op::Among { .. });
            match scans.iter().find(|scan| expr.uses == Ranges::only(scan.range) && scan.uses.is_empty()) {
                _ if !is_whole => {}
                _ if !expr.uses.meets(ranges) => outside.push(expr),
                Some(scan) => {
                    let guards = conditions.iter().copied().filter(|test| self.guards(test, expr, scan)).collect();
                    let rows = self.arrange(vec![Part::Scan(scan)], guards)?;
                    self.trials.push(Trial { rows, expr: Some(expr) });
                }
                None => {
                    // A comparison may be what joins the ranges, so only its sides are tried.
                    if is_lazy || expr.ty.oid != oid::BOOL || !expr.args.iter().any(|arg| arg.partial) {
                        self.try_on_join(parts, conditions, expr.uses, Some(expr))?;
                    }
                    is_whole = false;
                }
            }
            if is_lazy {
                uncorrelated(expr, &mut pending);
            } else if !is_whole || expr.has_subquery() {
                pending.extend(&expr.args);
            }
        }
        Ok(outside)
    }

    /// Runs the smallest join that has these ranges, unless it depends on an outer row.
    fn try_on_join(
        &mut self,
        parts: &[Part<'a>],
        conditions: &[&'a Expr],
        mut needed: Ranges,
        expr: Option<&'a Expr>,
    ) -> Eval<()> {
        let (mut joined, mut held) = (Vec::new(), Ranges::NONE);
        while !(needed - held).is_empty() {
            self.budget.spend(parts.len())?;
            let Some(&part) = parts.iter().find(|part| part.ranges().meets(needed - held)) else { return Ok(()) };
            joined.push(part);
            held |= part.ranges();
            needed |= part.uses();
        }
        // Of the conditions between two ranges, only those that Postgres can join by come first.
        let is_early = |test: &Expr| match &test.op {
            _ if test.uses.iter().count() == 1 => is_cheap(test),
            Op::Call(routine) | Op::Quantified(routine, false) => routine.equality.is_some() && !test.uses.is_empty(),
            _ => false,
        };
        let guards =
            conditions.iter().copied().filter(|test| !test.partial && (test.uses - held).is_empty() && is_early(test));
        let rows = self.arrange(joined, guards.collect())?;
        self.trials.push(Trial { rows, expr });
        Ok(())
    }

    /// Whether Postgres would apply `test` before it computes `expr`.
    fn guards(&self, test: &Expr, expr: &Expr, scan: &Scan) -> bool {
        if test.partial || test.uses != expr.uses {
            return false;
        }
        if expr.has_subquery() {
            return !test.has_subquery();
        }
        let is_table = match scan.source {
            Source::Stored(table) => !matches!(self.statement.tables[table], Stored::System(FIRST_VIEW..)),
            _ => false,
        };
        // A view's columns come from different tables, whose conditions are applied separately.
        let needed = expr.slots(&self.statement.queries);
        is_cheap(test) && (is_table || test.slots(&self.statement.queries).iter().all(|slot| needed.contains(slot)))
    }
}

/// At most one operator on a column and constants, which Postgres tests before anything costlier.
fn is_cheap(test: &Expr) -> bool {
    let is_function = matches!(&test.op, Op::Call(routine) if routine.name.starts_with(char::is_alphabetic));
    let mut varying = test.args.iter().filter(|arg| !arg.is_constant());
    let is_plain = varying.next().is_none_or(|arg| arg.slot().is_some()) && varying.next().is_none();
    is_plain && !is_function && test.subquery().is_none()
}

/// Adds the largest pieces inside the expression that read no row.
fn uncorrelated<'a>(expr: &'a Expr, pieces: &mut Vec<&'a Expr>) {
    for arg in &expr.args {
        if arg.uses.is_empty() { pieces.push(arg) } else { uncorrelated(arg, pieces) }
    }
}
