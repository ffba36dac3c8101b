//! Moves the cursors over the rows of a planned FROM.

use std::borrow::Cow;
use std::rc::Rc;

use foldhash::HashMap;

use super::{Cursor, ENOUGH, Emit, Flow, Kept, MORE, Row, Run};
use crate::engine::bound::{Callee, Expr, Producer, Ranges, Scan, Source};
use crate::engine::functions::charge_for_reading;
use crate::engine::plan::{Access, Block, Equality, Full, Hashed, Member, Step};
use crate::types::{Eval, Table, Value, decline};

/// A row that a sieve turns away costs a fraction of a step.
const ROWS_PER_STEP: usize = 8;

enum Input<'a> {
    Stored(&'a Table),
    Computed(Kept),
}

impl<'a> Input<'a> {
    fn len(&self) -> usize {
        match self {
            Self::Stored(table) => table.rows,
            Self::Computed(kept) => kept.rows.len(),
        }
    }

    fn version(&self) -> u64 {
        if let Self::Computed(kept) = self { kept.version } else { 0 }
    }

    #[inline]
    fn cursor(&self, row: u32) -> Cursor<'a> {
        match self {
            Self::Stored(table) => Cursor::Stored(table, row),
            Self::Computed(kept) => Cursor::Computed(kept.rows[row as usize].clone()),
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn block(&mut self, block: &Block<'a>, emit: Emit<'_, 'a>) -> Flow {
        block.tried.iter().try_for_each(|expr| self.value(expr).map(drop))?;
        if self.all_hold(&block.before)? { self.steps(&block.steps, emit) } else { MORE }
    }

    fn steps(&mut self, steps: &[Step<'a>], emit: Emit<'_, 'a>) -> Flow {
        let Some((step, later)) = steps.split_first() else { return emit(self) };
        let next: Emit = &mut |run| if run.all_hold(&step.filters)? { run.steps(later, emit) } else { MORE };
        match &step.member {
            Member::Scan(access) => self.scan(access, next),
            Member::Optional(block) => self.optional(block, next),
            Member::Full(full) => self.full(full, next),
        }
    }

    fn all_hold(&mut self, tests: &[&'a Expr]) -> Eval<bool> {
        for test in tests {
            if !self.holds(test)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn optional(&mut self, block: &Block<'a>, emit: Emit<'_, 'a>) -> Flow {
        let mut matched = false;
        let flow = self.block(block, &mut |run| {
            matched = true;
            emit(run)
        })?;
        if matched { Ok(flow) } else { self.with_nulls(block.ranges, emit) }
    }

    fn with_nulls(&mut self, ranges: Ranges, emit: Emit<'_, 'a>) -> Flow {
        ranges.iter().for_each(|range| self.point(range, Cursor::Null));
        emit(self)
    }

    fn full(&mut self, full: &Full<'a>, emit: Emit<'_, 'a>) -> Flow {
        if self.block(&full.left_join, emit)?.is_break() {
            return ENOUGH;
        }
        self.block(&full.right, &mut |run| {
            let matched = run.block(&full.partner, &mut |_| ENOUGH)?.is_break();
            if matched { MORE } else { run.with_nulls(full.partner.ranges, emit) }
        })
    }

    fn scan(&mut self, access: &Access<'a>, emit: Emit<'_, 'a>) -> Flow {
        let input = self.input(access.scan)?;
        let Some((keys, hashed)) = self.hashed(access, &input)? else {
            return self.visit(access, &input, true, &mut |run, _| emit(run));
        };
        let key = self.key(keys, |equality| equality.outer)?;
        for &row in key.and_then(|key| hashed.rows.get(&key)).into_iter().flatten() {
            self.cx.budget.spend(1)?;
            self.point(access.scan.range, input.cursor(row));
            if emit(self)?.is_break() {
                return ENOUGH;
            }
        }
        MORE
    }

    /// The hash table, once the same rows have been scanned often enough to pay for one.
    fn hashed<'k>(
        &mut self,
        access: &'k Access<'a>,
        input: &Input<'a>,
    ) -> Eval<Option<(&'k [Equality<'a>], Rc<Hashed>)>> {
        let Some(keys) = &access.keys else { return Ok(None) };
        if let Some(hashed) = access.hashed.borrow().as_ref().filter(|hashed| hashed.version == input.version()) {
            return Ok(Some((keys, hashed.clone())));
        }
        if access.visited.get() <= input.len() {
            return Ok(None);
        }
        let mut rows = HashMap::<_, Vec<u32>>::default();
        _ = self.visit(access, input, false, &mut |run, row| {
            run.cx.budget.spend(4 + keys.len())?;
            if let Some(key) = run.key(keys, |equality| equality.inner)? {
                rows.entry(key).or_default().push(row);
            }
            MORE
        })?;
        let hashed = Rc::new(Hashed { version: input.version(), rows });
        access.visited.set(0);
        access.hashed.replace(Some(hashed.clone()));
        Ok(Some((keys, hashed)))
    }

    /// One side of each equality, ready for hashing. `None` if any is NULL.
    pub(super) fn key(
        &mut self,
        keys: &[Equality<'a>],
        side: fn(&Equality<'a>) -> &'a Expr,
    ) -> Eval<Option<Vec<Value>>> {
        let mut values = Vec::with_capacity(keys.len());
        for equality in keys {
            match self.value(side(equality))? {
                Value::Null => return Ok(None),
                value @ Value::Opaque(_) if equality.comparer.key_is_identity() => {
                    return value.try_str().and(Ok(None));
                }
                value => values.push(equality.comparer.key(self.cx, &value)?),
            }
        }
        Ok(Some(values))
    }

    /// The rows that pass the range's own conditions, narrowed by the other cursors if `joined`.
    fn visit(
        &mut self,
        access: &Access<'a>,
        input: &Input<'a>,
        joined: bool,
        emit: &mut dyn FnMut(&mut Self, u32) -> Flow,
    ) -> Flow {
        let found = self.look_up(access, joined)?;
        let count = found.as_ref().map_or(input.len(), |rows| rows.len());
        access.visited.set(access.visited.get() + count);
        self.cx.budget.spend(1 + count / ROWS_PER_STEP)?;
        'rows: for place in 0..count {
            let row = found.as_ref().map_or(place as u32, |rows| rows[place]);
            for sieve in &access.sieves {
                let passes = sieve.passes(row, |test| {
                    self.point(access.scan.range, input.cursor(row));
                    self.holds(test)
                });
                if !passes? {
                    continue 'rows;
                }
            }
            self.cx.budget.spend(1)?;
            self.point(access.scan.range, input.cursor(row));
            if self.all_hold(&access.filters)? && emit(self, row)?.is_break() {
                return ENOUGH;
            }
        }
        MORE
    }

    /// The fewest rows that any index leaves, in their stored order.
    fn look_up(&mut self, access: &Access<'a>, joined: bool) -> Eval<Option<Cow<'a, [u32]>>> {
        let mut best: Option<Cow<[u32]>> = None;
        for lookup in access.lookups.iter().filter(|lookup| joined || !lookup.varies()) {
            let fewest = best.as_ref().map_or(usize::MAX, |rows| rows.len());
            let value = self.value(lookup.value)?;
            let wanted = if lookup.any && !value.is_null() {
                &value.try_array()?.items[..]
            } else {
                std::slice::from_ref(&value)
            };
            if wanted.iter().any(|value| matches!(value, Value::Opaque(_))) {
                return decline("a value that cannot be computed with");
            }
            self.cx.budget.spend(wanted.len())?;
            charge_for_reading(self.cx, wanted)?;
            let runs = || wanted.iter().filter(|value| !value.is_null()).map(|value| lookup.cells.rows_with(value));
            match wanted {
                [_] => {
                    best = runs().next().or(Some(&[])).filter(|rows| rows.len() < fewest).map(Cow::Borrowed).or(best)
                }
                _ if let count = runs().map(<[u32]>::len).sum::<usize>()
                    && count < fewest =>
                {
                    self.cx.budget.spend(count / 4)?;
                    let mut rows: Vec<u32> = runs().flatten().copied().collect();
                    rows.sort();
                    rows.dedup();
                    best = Some(rows.into());
                }
                _ => {}
            }
        }
        Ok(best)
    }

    fn input(&mut self, scan: &'a Scan) -> Eval<Input<'a>> {
        Ok(Input::Computed(match &scan.source {
            Source::Stored(table) => return Ok(Input::Stored(&self.tables[*table])),
            Source::Query(query) => self.rows(*query, None)?,
            Source::Working(range) => self.produced[*range].clone().map_or_else(|| decline("no working table"), Ok)?,
            Source::Functions { .. } if let Some(kept) = self.current(&self.produced[scan.range], scan.uses) => kept,
            Source::Functions { calls, ordinality } => {
                let rows = self.produce(calls, *ordinality)?;
                let kept = self.keep(rows);
                self.produced[scan.range] = Some(kept.clone());
                kept
            }
        }))
    }

    /// The results of the calls side by side, the shorter ones padded with NULLs.
    pub(super) fn produce(&mut self, calls: &'a [Producer], ordinality: bool) -> Eval<Vec<Row>> {
        let results = calls.iter().map(|call| self.results_of(call)).collect::<Eval<Vec<_>>>()?;
        let count = results.iter().map(Vec::len).max().unwrap_or(0);
        self.cx.budget.spend(count * (2 + calls.len()))?;
        let row = |place: usize| {
            let mut row = Vec::new();
            for (call, values) in calls.iter().zip(&results) {
                match (call.spread, values.get(place).unwrap_or(&Value::Null)) {
                    (None, value) => row.push(value.clone()),
                    (Some(width), Value::Null) => row.resize(row.len() + width, Value::Null),
                    (Some(width), Value::Record(fields)) if fields.len() == width => row.extend_from_slice(fields),
                    _ => return decline("a record of another shape than its type"),
                }
            }
            row.extend(ordinality.then(|| Value::Int(place as i64 + 1)));
            Ok(row.into())
        };
        (0..count).map(row).collect()
    }

    fn results_of(&mut self, call: &'a Producer) -> Eval<Vec<Value>> {
        let args = self.row(&call.args)?;
        match &call.callee {
            Callee::Function(routine) => routine.resolved.call_set(self.cx, routine.collation, &args),
            Callee::Tool(name) => {
                let value = |row: Vec<Value>| {
                    <[Value; 1]>::try_from(row).map_or_else(|row| Value::Record(row.into()), |[only]| only)
                };
                Ok(self.cx.tools.call(name, &args, self.cx)?.into_iter().map(value).collect())
            }
        }
    }
}
