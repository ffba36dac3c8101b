//! One SELECT: its joined rows, then groups, windows and set-returning functions, then the select list.

use std::rc::Rc;

use foldhash::HashMap;

use super::query::Sink;
use super::{Cursor, ENOUGH, Emit, Flow, MORE, Run, sort};
use crate::engine::bound::{Aggregate, Key, QueryId, Ranges, Select};
use crate::engine::plan::{Block, Planner};
use crate::types::{Eval, Value};

/// The cursors of some ranges at several moments, to come back to.
pub struct Tuples<'a> {
    ranges: Vec<usize>,
    cursors: Vec<Cursor<'a>>,
    pub count: usize,
}

impl<'a> Tuples<'a> {
    fn new(ranges: Ranges) -> Self {
        Self { ranges: ranges.iter().collect(), cursors: Vec::new(), count: 0 }
    }

    fn save(&mut self, run: &Run<'a>) -> Eval<()> {
        self.cursors.extend(self.ranges.iter().map(|&range| run.cursors[range].clone()));
        self.count += 1;
        run.cx.budget.spend(2 * self.ranges.len())
    }

    pub fn restore(&self, run: &mut Run<'a>, place: usize) {
        for (&range, cursor) in self.ranges.iter().zip(&self.cursors[place * self.ranges.len()..]) {
            run.point(range, cursor.clone());
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn select(&mut self, id: QueryId, select: &'a Select, sink: &mut Sink) -> Eval<()> {
        let block = self.plan(id, select)?;
        let project: Emit = &mut |run| run.project(select, sink);
        if select.windows.calls.is_empty() {
            return self.grouped(select, &block, project).map(drop);
        }
        let aggregates =
            if select.aggregates.calls.is_empty() { Ranges::NONE } else { Ranges::only(select.aggregates.range) };
        let mut tuples = Tuples::new(block.ranges | aggregates);
        _ = self.grouped(select, &block, &mut |run| tuples.save(run).and(MORE))?;
        self.windows(&select.windows, &tuples, project).map(drop)
    }

    fn plan(&mut self, id: QueryId, select: &'a Select) -> Eval<Rc<Block<'a>>> {
        if let Some(block) = &self.plans[id] {
            return Ok(block.clone());
        }
        let (statement, tables, budget) = (self.statement, self.tables, self.cx.budget);
        let mut planner = Planner { statement, tables, budget, inputs: &self.inputs, trials: Vec::new() };
        let block = Rc::new(planner.select(select, &statement.queries[id].tested)?);
        for trial in planner.trials {
            _ = self.block(&trial.rows, &mut |run| trial.expr.map(|expr| run.value(expr)).transpose().and(MORE))?;
        }
        self.plans[id] = Some(block.clone());
        Ok(block)
    }

    fn project(&mut self, select: &'a Select, sink: &mut Sink) -> Flow {
        if select.sets.calls.is_empty() {
            return sink.push(self.cx, self.row(&select.targets)?);
        }
        let rows = self.produce(&select.sets.calls, false)?;
        // Postgres computes the other columns first, even if the sets turn out to be empty.
        if rows.is_empty() {
            self.point(select.sets.range, Cursor::Null);
            select
                .targets
                .iter()
                .filter(|target| target.partial)
                .try_for_each(|target| self.value(target).map(drop))?;
        }
        for row in rows {
            self.point(select.sets.range, Cursor::Computed(row));
            if sink.push(self.cx, self.row(&select.targets)?)?.is_break() {
                return ENOUGH;
            }
        }
        MORE
    }

    /// A group is shown as its first row, whose grouped columns are those of all its rows.
    fn grouped(&mut self, select: &'a Select, block: &Block<'a>, emit: Emit<'_, 'a>) -> Flow {
        let Some(keys) = &select.group else { return self.block(block, emit) };
        let calls = &select.aggregates.calls;
        let mut firsts = Tuples::new(if keys.is_empty() { Ranges::NONE } else { block.ranges });
        // For each group, for each aggregate, its inputs row after row.
        let mut inputs: Vec<Vec<Value>> = Vec::new();
        let mut places = HashMap::<Vec<Value>, usize>::default();
        let mut group_of = |run: &mut Self, inputs: &mut Vec<Vec<Value>>| {
            let key = run.group_key(select, keys)?;
            let place = *places.entry(key).or_insert(firsts.count);
            if place == firsts.count {
                run.cx.budget.spend(4 + 2 * (keys.len() + calls.len()))?;
                firsts.save(run)?;
                inputs.resize_with(inputs.len() + calls.len(), Vec::new);
            }
            Ok(place)
        };
        if keys.is_empty() {
            group_of(self, &mut inputs)?;
        }
        _ = self.block(block, &mut |run| {
            let group = if keys.is_empty() { 0 } else { group_of(run, &mut inputs)? };
            for (call, inputs) in calls.iter().zip(&mut inputs[group * calls.len()..]) {
                run.feed(call, inputs)?;
            }
            MORE
        })?;

        for group in 0..firsts.count {
            firsts.restore(self, group);
            if !calls.is_empty() {
                let results =
                    calls.iter().zip(&inputs[group * calls.len()..]).map(|(call, inputs)| self.aggregate(call, inputs));
                let results = results.collect::<Eval<_>>()?;
                self.point(select.aggregates.range, Cursor::Computed(results));
            }
            if select.having.as_ref().map_or(Ok(true), |having| self.holds(having))? && emit(self)?.is_break() {
                return ENOUGH;
            }
        }
        MORE
    }

    fn group_key(&mut self, select: &'a Select, keys: &[Key]) -> Eval<Vec<Value>> {
        self.cx.budget.spend(2 * keys.len())?;
        keys.iter().map(|key| key.comparer.key(self.cx, &self.value(&select.targets[key.column])?)).collect()
    }

    /// Adds the current row to an aggregate's inputs, unless its FILTER says otherwise.
    pub(super) fn feed(&mut self, call: &'a Aggregate, inputs: &mut Vec<Value>) -> Eval<()> {
        if !call.filter.as_ref().map_or(Ok(true), |filter| self.holds(filter))? {
            return Ok(());
        }
        inputs.extend(call.inputs.is_empty().then_some(Value::Null));
        for input in &call.inputs {
            inputs.push(self.value(input)?);
        }
        self.cx.budget.spend(1 + call.inputs.len())
    }

    pub(super) fn aggregate(&self, call: &Aggregate, inputs: &[Value]) -> Eval<Value> {
        let Aggregate { routine, order: keys, distinct, .. } = call;
        if keys.is_empty() {
            return routine.resolved.call(self.cx, routine.collation, inputs);
        }
        let (width, arity) = (call.inputs.len(), routine.resolved.arguments.len());
        let row = |place: usize| &inputs[place * width..][..width];
        let mut places: Vec<usize> = (0..inputs.len() / width).collect();
        if *distinct {
            let mut firsts = HashMap::default();
            for &place in &places {
                firsts.entry(sort::identity(self.cx, keys, row(place))?).or_insert(place);
            }
            places = firsts.into_values().collect();
        }
        // A count is the same in any order, which the collation may not even give.
        let keys = if routine.name == "count" { &[] } else { &keys[..] };
        let order = sort::order(self.cx, keys, places.len(), |at| row(places[at]))?;
        let arguments: Vec<Value> = order.into_iter().flat_map(|at| &row(places[at])[..arity]).cloned().collect();
        routine.resolved.call(self.cx, routine.collation, &arguments)
    }
}
