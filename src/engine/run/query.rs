//! The rows of a whole query: set operations, DISTINCT, ORDER BY and LIMIT.

use foldhash::{HashMap, HashSet};

use super::{ENOUGH, Flow, Kept, MORE, Row, Run, sort, stack_position};
use crate::engine::Context;
use crate::engine::bound::{Body, Distinct, Expr, Key, Operand, Query, QueryId, Set};
use crate::sql::gate::tree::SetOperator;
use crate::types::{Eval, Value, decline, oid};

/// How much of the stack nested queries may take, leaving room for the deepest expression.
const MAX_STACK_BYTES: usize = 768 << 10;

/// Collects a query's rows.
pub struct Sink<'a> {
    rows: Vec<Row>,
    /// Rows that repeat these keys are dropped.
    unique: Option<(&'a [Key], HashSet<Vec<Value>>)>,
    enough: usize,
}

impl<'a> Sink<'a> {
    fn new(keys: Option<&'a [Key]>, enough: usize) -> Self {
        Self { rows: Vec::new(), unique: keys.map(|keys| (keys, HashSet::default())), enough }
    }

    pub fn push(&mut self, cx: &Context, row: Row) -> Flow {
        cx.budget.spend(2 + row.len() * 3 / 2)?;
        let is_new = match &mut self.unique {
            Some((keys, seen)) => seen.insert(sort::identity(cx, keys, &row)?),
            None => true,
        };
        if is_new {
            self.rows.push(row);
        }
        if self.rows.len() < self.enough { MORE } else { ENOUGH }
    }
}

impl<'a> Run<'a> {
    /// No more than `most` rows are wanted, and it is the same each time a query is asked.
    pub(super) fn rows(&mut self, id: QueryId, most: Option<usize>) -> Eval<Kept> {
        let query = &self.statement.queries[id];
        if let Some(kept) = self.current(&self.results[id], query.uses) {
            return Ok(kept);
        }
        if self.stack_base.abs_diff(stack_position()) > MAX_STACK_BYTES {
            return decline("the statement is nested too deeply to run");
        }
        self.cx.budget.spend(4)?;
        let rows = self.compute(id, query, most)?;
        let kept = self.keep(rows);
        self.results[id] = Some(kept.clone());
        Ok(kept)
    }

    /// OFFSET, and LIMIT if there is one.
    pub(super) fn bounds(&mut self, query: &'a Query, most: Option<usize>) -> Eval<(usize, Option<usize>)> {
        let mut count = |count: &'a Option<Expr>| match count.as_ref().map(|count| self.value(count)).transpose()? {
            None | Some(Value::Null) => Ok(None),
            Some(count) => {
                usize::try_from(count.try_int()?).map(Some).or_else(|_| decline("a negative LIMIT or OFFSET"))
            }
        };
        Ok((count(&query.offset)?.unwrap_or(0), count(&query.limit)?.into_iter().chain(most).min()))
    }

    fn compute(&mut self, id: QueryId, query: &'a Query, most: Option<usize>) -> Eval<Vec<Row>> {
        let (offset, limit) = self.bounds(query, most)?;
        if limit == Some(0) {
            return Ok(Vec::new());
        }
        let end = limit.map_or(usize::MAX, |limit| limit.saturating_add(offset));
        // Postgres may come upon other rows first, so all of them are computed if any could fail.
        let may_fail =
            matches!(&query.body, Body::Select(select) if select.targets.iter().any(|target| target.partial));
        let enough = if query.order.is_empty() && !may_fail { end } else { usize::MAX };
        let mut sink =
            Sink::new(if let Some(Distinct::Rows(keys)) = &query.distinct { Some(keys) } else { None }, enough);
        match &query.body {
            Body::Select(select) => self.select(id, select, &mut sink),
            Body::Values(rows) => rows.iter().try_for_each(|row| sink.push(self.cx, self.row(row)?).map(drop)),
            Body::Set(set) if set.operator == SetOperator::Union => self.union(set, &mut sink),
            Body::Set(set) => self.intersect_or_except(set, &mut sink),
        }?;

        let mut rows = sink.rows;
        if !query.order.is_empty() {
            let order = sort::order(self.cx, &query.order, rows.len(), |place| &rows[place])?;
            rows = order.into_iter().map(|place| rows[place].clone()).collect();
        }
        if let Some(Distinct::On(keys)) = &query.distinct {
            let mut sink = Sink::new(Some(keys), usize::MAX);
            rows.into_iter().try_for_each(|row| sink.push(self.cx, row).map(drop))?;
            rows = sink.rows;
        }
        rows.truncate(end);
        rows.drain(..offset.min(rows.len()));
        Ok(rows)
    }

    fn operand(&mut self, operand: &'a Operand) -> Eval<Vec<Row>> {
        let rows = self.rows(operand.query, None)?.rows;
        if operand.casts.iter().all(Option::is_none) {
            return Ok(rows.to_vec());
        }
        let convert = |row: &Row| {
            let values = operand.casts.iter().zip(row.iter()).map(|(cast, value)| match cast {
                Some(cast) => cast.call(self.cx, oid::NO_COLLATION, std::slice::from_ref(value)),
                None => Ok(value.clone()),
            });
            values.collect()
        };
        rows.iter().map(convert).collect()
    }

    fn union(&mut self, set: &'a Set, sink: &mut Sink) -> Eval<()> {
        let (mut side, mut seen) = (&set.left, 0);
        loop {
            for row in self.operand(side)? {
                _ = sink.push(self.cx, row)?;
            }
            match set.working {
                None if std::ptr::eq(side, &set.right) => return Ok(()),
                None => {}
                Some(_) if sink.rows.len() == seen || sink.rows.len() >= sink.enough => return Ok(()),
                Some(range) => {
                    self.moved[range] = self.tick();
                    self.produced[range] = Some(self.keep(&sink.rows[seen..]));
                    seen = sink.rows.len();
                }
            }
            side = &set.right;
        }
    }

    fn intersect_or_except(&mut self, set: &'a Set, sink: &mut Sink) -> Eval<()> {
        let mut counts = HashMap::<_, usize>::default();
        for row in self.operand(&set.right)? {
            self.cx.budget.spend(row.len())?;
            *counts.entry(sort::identity(self.cx, &set.keys, &row)?).or_default() += 1;
        }
        for row in self.operand(&set.left)? {
            self.cx.budget.spend(row.len())?;
            let partner = counts.get_mut(&sort::identity(self.cx, &set.keys, &row)?).filter(|count| **count > 0);
            let matched = partner.map(|count| *count -= usize::from(set.all)).is_some();
            if matched == (set.operator == SetOperator::Intersect) {
                _ = sink.push(self.cx, row)?;
            }
        }
        Ok(())
    }
}
