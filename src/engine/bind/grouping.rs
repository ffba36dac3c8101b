//! Checks that a grouped query reads only what is the same throughout a group (manual section 7.2.3).

use super::{Binder, ensure};
use crate::engine::bound::{Expr, Key, Op, Ranges, Select, Slot};
use crate::types::{Eval, Value};

struct Grouping<'s> {
    keys: Vec<&'s Expr>,
    /// The ranges of FROM whose primary key is not among the keys.
    varying: Ranges,
}

impl Binder<'_> {
    pub(super) fn check_grouping(&self, select: &Select, keys: &[Key]) -> Eval<()> {
        let keys: Vec<&Expr> = keys.iter().map(|key| &select.targets[key.column]).collect();
        let computed = select.aggregates.ranges() | select.windows.ranges() | select.sets.ranges();
        ensure(!Ranges::used_by(keys.iter().copied()).meets(computed), "grouping by an aggregate, window or set")?;

        let mut grouping = Grouping { keys, varying: Ranges::NONE };
        for range in select.from.iter().flat_map(|item| item.ranges().iter()) {
            if !self.has_primary_key(&grouping, range) {
                grouping.varying |= Ranges::only(range);
            }
        }
        let windows = select.windows.calls.iter();
        let in_windows =
            windows.flat_map(|window| window.inputs.iter().chain(&window.call.inputs).chain(&window.call.filter));
        let in_sets = select.sets.calls.iter().flat_map(|call| &call.args);
        let mut outputs = select.targets.iter().chain(&select.having).chain(in_windows).chain(in_sets);
        outputs.try_for_each(|output| self.check_grouped(&grouping, output))
    }

    fn check_grouped(&self, grouping: &Grouping, expr: &Expr) -> Eval<()> {
        self.cx.budget.spend(grouping.keys.len() / 4)?;
        if !expr.uses.meets(grouping.varying) || grouping.keys.contains(&expr) {
            return Ok(());
        }
        let mut outer = expr.subquery().into_iter().flat_map(|query| &self.statement.queries[query].outer);
        let steady = outer.all(|&slot| !grouping.varying.has(slot.range) || grouping.has(slot));
        ensure(
            steady && !matches!(expr.op, Op::Column(_) | Op::WholeRow(_) | Op::TableOid(_)),
            "a column is neither grouped nor aggregated",
        )?;
        expr.args.iter().try_for_each(|arg| self.check_grouped(grouping, arg))
    }

    fn has_primary_key(&self, grouping: &Grouping, range: usize) -> bool {
        let Some(relation) = self.ranges[range].relation else { return false };
        let is_grouped = |number: &Value| {
            let column =
                self.ranges[range].columns.iter().position(|column| Some(column.origin.1.into()) == number.as_int());
            column.is_some_and(|column| grouping.has(Slot { range, column }))
        };
        self.cx.catalog.rows_where("pg_constraint", "conrelid", &Value::Int(relation.into())).any(|constraint| {
            let is_key = constraint.text("contype") == "p" && !constraint.flag("condeferrable");
            is_key && constraint.get("conkey").as_items().is_some_and(|numbers| numbers.iter().all(is_grouped))
        })
    }
}

impl Grouping<'_> {
    fn has(&self, slot: Slot) -> bool {
        self.keys.iter().any(|key| key.op == Op::Column(slot))
    }
}
