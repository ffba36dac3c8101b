//! Runs a bound statement.
//!
//! Each range has a cursor on its current row, and expressions read through the cursors, so a join
//! copies no values. A subquery's rows are kept until a cursor that it depends on moves.

mod expression;
mod join;
mod query;
mod select;
mod sort;
mod tables;
mod window;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Context;
use super::bound::{Ranges, Slot, Statement};
use super::plan::{Block, Inputs};
use crate::types::{Eval, Table, Value};

/// A query's row can hold more values than it has columns.
pub type Row = Rc<[Value]>;
pub type Rows = Rc<[Row]>;

/// Whether more rows are wanted.
type Flow = Eval<ControlFlow<()>>;
const MORE: Flow = Ok(ControlFlow::Continue(()));
const ENOUGH: Flow = Ok(ControlFlow::Break(()));

/// Is called with the cursors on each row in turn.
type Emit<'e, 'a> = &'e mut dyn FnMut(&mut Run<'a>) -> Flow;

pub struct Outcome {
    pub rows: Rows,
    /// What the rows were computed from, in words.
    pub reason: Cow<'static, str>,
}

pub fn statement(
    statement: &Statement,
    parameters: Vec<Value>,
    row_limit: Option<usize>,
    cx: &Context,
) -> Eval<Outcome> {
    let loaded;
    let mut run = Run {
        cx,
        statement,
        inputs: Inputs { parameters, constants: Vec::with_capacity(statement.constants.len()) },
        tables: &[],
        cursors: vec![Cursor::Null; statement.ranges],
        moved: vec![0; statement.ranges],
        clock: 0,
        subject: Value::Null,
        results: vec![None; statement.queries.len()],
        produced: vec![None; statement.ranges],
        plans: vec![None; statement.queries.len()],
        members: HashMap::default(),
        lists: HashMap::default(),
        stack_base: stack_position(),
    };
    for constant in &statement.constants {
        let value = run.value(constant)?;
        run.inputs.constants.push(value);
    }
    loaded = run.load(row_limit)?;
    run.tables = &loaded.tables;
    for scalar in statement.scalars.iter().filter(|_| !statement.writes) {
        run.value(scalar)?;
    }
    let rows = run.rows(statement.root(), row_limit)?.rows;
    Ok(Outcome { reason: loaded.reason(statement, rows.len()), rows })
}

struct Run<'a> {
    cx: &'a Context<'a>,
    statement: &'a Statement,
    inputs: Inputs,
    tables: &'a [Arc<Table>],
    cursors: Vec<Cursor<'a>>,
    /// When each cursor last moved, by `clock`.
    moved: Vec<u64>,
    clock: u64,
    subject: Value,
    /// The latest rows of each query, and of each range that is a function or a working table.
    results: Vec<Option<Kept>>,
    produced: Vec<Option<Kept>>,
    plans: Vec<Option<Rc<Block<'a>>>>,
    /// For each `IN (query)`, by its range.
    members: HashMap<usize, Rc<expression::Members<'a>>>,
    /// The items of each constant array that `= ANY` searches, by its address.
    lists: HashMap<*const Value, HashSet<Value>>,
    stack_base: usize,
}

#[derive(Clone)]
enum Cursor<'a> {
    /// An outer join found no row.
    Null,
    Stored(&'a Table, u32),
    Computed(Row),
}

/// Rows, and the time at which they were computed.
#[derive(Clone)]
struct Kept {
    rows: Rows,
    version: u64,
}

impl<'a> Run<'a> {
    #[inline]
    fn point(&mut self, range: usize, cursor: Cursor<'a>) {
        self.cursors[range] = cursor;
        self.moved[range] = self.tick();
    }

    #[inline]
    fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    fn keep(&mut self, rows: impl Into<Rows>) -> Kept {
        Kept { rows: rows.into(), version: self.tick() }
    }

    /// The rows, unless one of the ranges that they depend on has moved since.
    fn current(&self, kept: &Option<Kept>, uses: Ranges) -> Option<Kept> {
        kept.as_ref().filter(|kept| uses.iter().all(|range| self.moved[range] < kept.version)).cloned()
    }

    #[inline]
    fn cell(&self, slot: Slot) -> &Value {
        match &self.cursors[slot.range] {
            Cursor::Null => &Value::Null,
            Cursor::Stored(table, row) => table.columns[slot.column].cells.get(*row as usize),
            Cursor::Computed(row) => &row[slot.column],
        }
    }
}

/// WITH queries can read each other in a chain far deeper than the statement's own nesting.
#[inline(never)]
fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
