//! Aggregate and window function calls (manual sections 4.2.7 and 4.2.8).

use super::scope::Allowed;
use super::{Binder, ensure, invalid};
use crate::engine::bound::{Aggregate, Expr, Key, Ranges, Routine, WindowCall};
use crate::engine::functions::Body;
use crate::sql::gate::tree::{self, Direction, Frame, FrameUnit, Over};
use crate::types::{Eval, decline};

const DEFAULT_FRAME: Frame = Frame { unit: FrameUnit::Range, start: None, end: Some(0) };

impl<'a> Binder<'a> {
    /// `written` holds the arguments before coercion, which is how ORDER BY repeats them.
    pub(super) fn aggregate_call(
        &mut self,
        call: &'a tree::Call,
        routine: Box<Routine>,
        mut inputs: Vec<Expr>,
        written: &[Expr],
    ) -> Eval<Expr> {
        let is_aggregate = matches!(routine.resolved.body, Body::Aggregate(_));
        ensure(call.star == (is_aggregate && inputs.is_empty()), "an aggregate without arguments needs *")?;
        let (result, arity) = (self.result_of(&routine, &inputs)?, inputs.len());
        let filter = call.filter.as_ref().map(|filter| self.boolean(filter)).transpose()?;
        let mut order = Vec::new();
        for sort in &call.order {
            let value = self.expr(&sort.expr)?;
            let column = written.iter().position(|arg| *arg == value).unwrap_or_else(|| {
                inputs.push(value);
                inputs.len() - 1
            });
            order.push(self.sort_key(&mut inputs, column, sort.direction)?);
        }
        if call.distinct {
            ensure(inputs.len() == arity, "a DISTINCT aggregate is ordered by something else")?;
            for column in 0..arity {
                order.push(self.sort_key(&mut inputs, column, Direction::default())?);
            }
        }
        let uses = Ranges::used_by(inputs.iter().chain(&filter));
        let level = self.level();
        ensure(!uses.meets(level.windows.ranges() | level.sets.ranges()), "calls of these kinds cannot be nested")?;
        let aggregate = Aggregate { routine, inputs, order, distinct: call.distinct, filter };

        let Some(over) = &call.over else {
            ensure(is_aggregate && level.allowed >= Allowed::Aggregates, "an aggregate is not allowed here")?;
            ensure(!uses.meets(level.aggregates.ranges()), "aggregates cannot be nested")?;
            if !uses.is_empty() && !self.is_local(uses) {
                return decline("an aggregate of an outer query");
            }
            return self.computed(|level| &mut level.aggregates, aggregate, &result);
        };
        ensure(level.allowed >= Allowed::Windows, "a window function is not allowed here")?;
        ensure(
            aggregate.order.is_empty() && (is_aggregate || call.filter.is_none()),
            "a window function with these clauses",
        )?;
        ensure(!Ranges::used_by(&aggregate.filter).meets(level.aggregates.ranges()), "an aggregate in FILTER")?;
        let window = self.allowing(Allowed::Aggregates, |binder| binder.window(aggregate, over))?;
        self.computed(|level| &mut level.windows, window, &result)
    }

    fn window(&mut self, call: Aggregate, over: &'a Over) -> Eval<WindowCall> {
        let own = match over {
            Over::Named(name) => self.definition(name)?,
            Over::Window(window) => window,
        };
        let base = own.base.as_ref().map(|name| self.definition(name)).transpose()?;
        if let Some(base) = base {
            let extends = own.partition.is_empty() && (own.order.is_empty() || base.order.is_empty());
            ensure(extends && base.frame.is_none(), "a window overrides the one it is based on")?;
        }
        let (mut inputs, mut partition, mut order) = (Vec::new(), Vec::new(), Vec::new());
        for sort in base.iter().flat_map(|base| &base.order).chain(&own.order) {
            order.push(self.window_key(&mut inputs, &sort.expr, sort.direction)?);
        }
        for value in &base.unwrap_or(own).partition {
            partition.push(self.window_key(&mut inputs, value, Direction::default())?);
        }
        let frame = own.frame.unwrap_or(DEFAULT_FRAME);
        ensure(frame.unit != FrameUnit::Groups || !order.is_empty(), "GROUPS without ORDER BY")?;
        Ok(WindowCall { call, inputs, partition, order, frame })
    }

    fn window_key(&mut self, inputs: &mut Vec<Expr>, value: &'a tree::Expr, direction: Direction) -> Eval<Key> {
        inputs.push(self.expr(value)?);
        let column = inputs.len() - 1;
        self.sort_key(inputs, column, direction)
    }

    fn definition(&mut self, name: &str) -> Eval<&'a tree::Window> {
        match self.level().definitions.iter_mut().find(|(defined, ..)| *defined == name) {
            None => invalid("no such window"),
            Some((_, window, _)) if window.base.is_some() => decline("a named window based on another"),
            Some((_, window, used)) => {
                *used = true;
                Ok(window)
            }
        }
    }
}
