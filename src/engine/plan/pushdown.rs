//! Carries a query's conditions into the subqueries of its FROM.
//!
//! A condition on plain columns is copied into the subquery, so that it can use an index there. And a
//! computed column that any condition reads is marked, since Postgres may move that condition too.

use super::is_null_without;
use crate::engine::Budget;
use crate::engine::bound::{Body, Distinct, Expr, From, Op, Query, QueryId, Ranges, Select, Source, Statement};
use crate::types::{Eval, decline};

pub fn push_down(statement: &mut Statement, budget: &Budget) -> Eval<()> {
    let mut readers = vec![0; statement.queries.len()];
    for query in &statement.queries {
        if let Body::Select(select) = &query.body {
            subqueries(select).for_each(|(_, id)| readers[id] += 1);
        }
    }
    // A query comes after those it reads, so what it is given can be passed on.
    for id in (1..statement.queries.len()).rev() {
        let (inner, rest) = statement.queries.split_at_mut(id);
        let Query { body, tested, .. } = &rest[0];
        let select = match body {
            Body::Select(select) => select,
            Body::Values(_) => continue,
            Body::Set(set) => {
                [&set.left, &set.right].iter().for_each(|side| inner[side.query].tested.clone_from(tested));
                continue;
            }
        };
        let mut conditions: Vec<&Expr> = select
            .filter
            .iter()
            .chain(&select.exposed)
            .chain(tested.iter().map(|&place| &select.targets[place]))
            .collect();
        select.from.iter().for_each(|item| join_conditions(item, &mut conditions));
        for (range, subquery) in subqueries(select) {
            budget.spend(conditions.len())?;
            let reading = conditions.iter().filter(|test| test.uses.has(range));
            let slots: Vec<_> = reading.flat_map(|test| test.slots(inner)).filter(|slot| slot.range == range).collect();
            let tested = &mut inner[subquery].tested;
            tested.extend(slots.iter().map(|slot| slot.column));
            tested.sort_unstable();
            tested.dedup();

            let can_fail = |test: &&Expr| test.partial && test.uses.has(range);
            let mut pending: Vec<&Expr> = conditions.iter().copied().filter(can_fail).collect();
            let (is_tried, reach) = (!pending.is_empty(), inner[subquery].uses | Ranges::only(range));
            while let Some(test) = pending.pop() {
                if (test.uses - reach).is_empty() && !test.has_subquery() {
                    copy_into(inner, subquery, range, test, budget)?;
                } else if matches!(test.op, Op::Scalar(_) | Op::Exists(_) | Op::ArrayOf(_))
                    && !inner[subquery].uses.is_empty()
                {
                    return decline("a subquery that can fail reads a lateral one");
                } else if !matches!(test.op, Op::Case | Op::Coalesce) {
                    pending.extend(test.args.iter().filter(can_fail));
                }
            }
            // A trial needs all of the subquery's rows, and what a sample must hold is already settled.
            if readers[subquery] == 1 && !is_tried && !statement.reads.data {
                for test in select.filter.iter().filter(|test| is_movable(test, range)) {
                    copy_into(inner, subquery, range, test, budget)?;
                }
            }
        }
    }
    Ok(())
}

/// Each with its range.
fn subqueries(select: &Select) -> impl Iterator<Item = (usize, QueryId)> {
    let scans = select.from.iter().flat_map(From::scans);
    scans.filter_map(|scan| if let Source::Query(id) = scan.source { Some((scan.range, id)) } else { None })
}

fn join_conditions<'a>(item: &'a From, conditions: &mut Vec<&'a Expr>) {
    if let From::Join(join) = item {
        conditions.extend(&join.on);
        join_conditions(&join.left, conditions);
        join_conditions(&join.right, conditions);
    }
}

/// It must also drop the row of NULLs that an outer join puts in place of a row dropped early.
fn is_movable(test: &Expr, range: usize) -> bool {
    test.uses == Ranges::only(range) && !test.partial && !test.has_subquery() && is_null_without(test, test.uses)
}

/// A condition that can fail is only tried there, and filters nothing.
fn copy_into(queries: &mut [Query], id: QueryId, range: usize, test: &Expr, budget: &Budget) -> Eval<()> {
    let query = &mut queries[id];
    if (query.partial && !test.partial)
        || query.limit.is_some()
        || query.offset.is_some()
        || matches!(query.distinct, Some(Distinct::On(_)))
    {
        return Ok(());
    }
    let largest =
        if let Body::Select(select) = &query.body { select.targets.iter().map(Expr::size).max() } else { None };
    budget.spend(test.size() * largest.unwrap_or(1) * Expr::STEPS)?;
    match &mut query.body {
        Body::Select(select) if test.partial => {
            let own = select.from.iter().fold(query.uses, |all, item| all | item.ranges());
            select
                .exposed
                .extend(substituted(test, range, &select.targets).filter(|copy| (copy.uses - own).is_empty()));
            query.partial = true;
        }
        Body::Select(select) if select.windows.calls.is_empty() && reads_plain_columns(test, &select.targets) => {
            let own = select.from.iter().fold(Ranges::NONE, |all, item| all | item.ranges());
            select.filter.extend(substituted(test, range, &select.targets).filter(|copy| (copy.uses - own).is_empty()));
        }
        Body::Set(set) if set.all && set.keys.is_empty() && set.working.is_none() => {
            let sides =
                [&set.left, &set.right].map(|side| side.casts.iter().all(Option::is_none).then_some(side.query));
            sides.into_iter().flatten().try_for_each(|side| copy_into(queries, side, range, test, budget))?;
        }
        _ => {}
    }
    Ok(())
}

fn reads_plain_columns(test: &Expr, targets: &[Expr]) -> bool {
    test.slots(&[]).iter().all(|slot| targets[slot.column].slot().is_some())
}

/// The expression in terms of what the subquery reads. `None` if it reads the whole row.
fn substituted(expr: &Expr, range: usize, targets: &[Expr]) -> Option<Expr> {
    match expr.op {
        _ if !expr.uses.has(range) => Some(expr.clone()),
        Op::Column(slot) => Some(targets[slot.column].clone()),
        Op::WholeRow(_) => None,
        _ => {
            let args = expr.args.iter().map(|arg| substituted(arg, range, targets)).collect::<Option<Vec<_>>>()?;
            Some(Expr { op: expr.op.clone(), uses: Ranges::used_by(&args), args, ty: expr.ty.clone(), ..*expr })
        }
    }
}
