//! Joined tables (manual section 7.2.1.1).

use itertools::Itertools;

use super::scope::{Handle, Item, exposed};
use super::{Binder, ensure, invalid};
use crate::engine::bound::{Expr, From, Join, Op, Ranges};
use crate::sql::gate::tree::{self, Condition, JoinKind, Operator};
use crate::types::{Eval, decline};

impl<'a> Binder<'a> {
    pub(super) fn join(&mut self, join: &'a tree::Join) -> Eval<From> {
        let first = self.level().items.len();
        let left = self.source(&join.left)?;
        let middle = self.level().items.len();
        let right = self.source(&join.right)?;
        self.check_names(first)?;
        let preserves_right = matches!(join.kind, JoinKind::Right | JoinKind::Full);
        ensure(
            !(preserves_right && right.uses().meets(left.ranges())),
            "a lateral reference across a RIGHT or FULL join",
        )?;

        let on = self.join_condition(join, first, middle)?;
        if join.kind == JoinKind::Full && !on.iter().any(|test| is_hashable(test, left.ranges(), right.ranges())) {
            return decline("a FULL JOIN without a plain equality");
        }
        if let Some(name) = &join.alias {
            let joined = self.level().items.split_off(first);
            let columns = exposed(&joined).collect();
            self.level().items.push(Item { name: Some(name), relation: None, row: None, columns, exposed: true });
        }
        let ranges = left.ranges() | right.ranges();
        let uses = (left.uses() | right.uses() | Ranges::used_by(&on)) - ranges;
        Ok(From::Join(Box::new(Join { kind: join.kind, left, right, on, ranges, uses })))
    }

    /// The left side's items start at `first`, and the right side's at `middle`.
    fn join_condition(&mut self, join: &'a tree::Join, first: usize, middle: usize) -> Eval<Vec<Expr>> {
        let names = match &join.condition {
            Condition::On(condition) => {
                let earlier: Vec<Item> = self.level().items.drain(..first).collect();
                let condition = self.boolean(condition)?;
                self.level().items.splice(..0, earlier);
                return Ok(condition.conjuncts());
            }
            Condition::Using(names) if names.is_empty() => return Ok(Vec::new()),
            Condition::Using(names) => Some(names),
            Condition::Natural => None,
        };
        let items = &mut self.level().items;
        let mut sides = [&items[first..middle], &items[middle..]].map(|side| exposed(side).collect_vec());
        items[first..].iter_mut().for_each(|item| item.exposed = false);
        self.cx.budget.spend(sides[0].len() * sides[1].len() / 64)?;
        let names = names.cloned().unwrap_or_else(|| {
            let left = sides[0].iter().map(|&handle| self.name_of(handle));
            left.filter(|&name| sides[1].iter().any(|&handle| self.name_of(handle) == name))
                .map(str::to_owned)
                .collect()
        });

        let (mut on, mut columns) = (Vec::new(), Vec::new());
        for name in names {
            let mut pair = Vec::new();
            for side in &mut sides {
                let Some(handle) = self.only_named(side.iter().copied(), &name)? else {
                    return invalid("a USING column is missing");
                };
                side.retain(|&other| other != handle);
                pair.push(self.read(handle)?);
            }
            on.push(self.comparison(&Operator::plain("="), pair[0].clone(), pair[1].clone())?);
            let merged = self.merge(join.kind, pair)?;
            columns.push(Handle::Merged(self.merged.len()));
            self.merged.push((name, merged));
        }
        columns.extend(sides.into_iter().flatten());
        self.level().items.push(Item { name: None, relation: None, row: None, columns, exposed: true });
        Ok(on)
    }

    /// The one column that USING makes of two.
    fn merge(&mut self, kind: JoinKind, pair: Vec<Expr>) -> Eval<Expr> {
        let (mut pair, ty, type_mod) = self.unify(pair)?;
        let is_unchanged = |side: &Expr| matches!(side.op, Op::Column(_) | Op::Coalesce) && side.type_mod == type_mod;
        let side = match kind {
            JoinKind::Full => return Ok(Expr { type_mod, ..self.node(Op::Coalesce, pair, ty)? }),
            JoinKind::Inner => usize::from(!is_unchanged(&pair[0]) && is_unchanged(&pair[1])),
            JoinKind::Left => 0,
            JoinKind::Right => 1,
        };
        match pair.swap_remove(side) {
            side if side.type_mod == type_mod => Ok(side),
            side => self.node(Op::Relabel, vec![side], ty),
        }
    }
}

/// Postgres refuses a FULL JOIN that it can neither hash nor merge.
fn is_hashable(test: &Expr, left: Ranges, right: Ranges) -> bool {
    let Op::Call(routine) = &test.op else { return false };
    let within = |side: &Expr, ranges| !side.uses.is_empty() && (side.uses - ranges).is_empty();
    let joins = |a, b| within(&test.args[0], a) && within(&test.args[1], b);
    routine.equality.as_ref().is_some_and(|equality| equality.key_is_identity())
        && (joins(left, right) || joins(right, left))
}
