//! How the rows of one item of FROM are found.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;

use super::{Planner, Sieve};
use crate::engine::bound::{Expr, Op, Ranges, Scan, Source, Stored};
use crate::engine::functions::Comparer;
use crate::types::{Cells, Table, Value};

/// The share of rows that a condition is taken to keep, when it cannot be counted.
const SELECTIVITY: f64 = 0.3;
const SUBQUERY_ROWS: f64 = 50.0;
const FUNCTION_ROWS: f64 = 3.0;

pub struct Access<'a> {
    pub scan: &'a Scan,
    /// Each narrows the rows by a column's index. The narrowest is taken, each time.
    pub lookups: Vec<Lookup<'a>>,
    pub sieves: Vec<Sieve<'a>>,
    /// The other conditions that read this range alone.
    pub filters: Vec<&'a Expr>,
    /// What to hash the rows by, once scanning them has cost as much. `None` if it would not help.
    pub keys: Option<Vec<Equality<'a>>>,
    /// How many rows have been looked at without a hash table.
    pub visited: Cell<usize>,
    pub hashed: RefCell<Option<Rc<Hashed>>>,
}

pub struct Hashed {
    /// Which rows of the source it was built from.
    pub version: u64,
    pub rows: HashMap<Vec<Value>, Vec<u32>>,
}

pub struct Lookup<'a> {
    pub cells: &'a Cells,
    pub value: &'a Expr,
    /// The value is an array, and any of its items will do.
    pub any: bool,
}

/// `inner = outer`, where only `inner` reads a given range, and reads no other.
#[derive(Clone, Copy)]
pub struct Equality<'a> {
    pub inner: &'a Expr,
    pub outer: &'a Expr,
    pub comparer: &'a Comparer,
}

impl<'a> Equality<'a> {
    pub fn of(test: &'a Expr, range: usize) -> Option<Self> {
        let (Op::Call(routine), [left, right]) = (&test.op, &test.args[..]) else { return None };
        let comparer = routine.equality.as_ref()?;
        let sides = [(left, right), (right, left)];
        let (inner, outer) =
            sides.into_iter().find(|(inner, outer)| inner.uses == Ranges::only(range) && !outer.uses.has(range))?;
        Some(Self { inner, outer, comparer })
    }
}

impl Lookup<'_> {
    pub fn varies(&self) -> bool {
        !self.value.uses.is_empty()
    }
}

impl<'a> Planner<'a, '_> {
    /// The table, if it is the catalog's. A sample is small, and may hold values that no index can match.
    pub(super) fn indexed(&self, scan: &Scan) -> Option<&'a Table> {
        match scan.source {
            Source::Stored(table) if matches!(self.statement.tables[table], Stored::System(_)) => {
                Some(&self.tables[table])
            }
            _ => None,
        }
    }

    fn lookup(&self, scan: &Scan, test: &'a Expr) -> Option<Lookup<'a>> {
        let (Equality { inner, outer, comparer }, any) = match (&test.op, &test.args[..]) {
            (Op::Quantified(routine, false), [inner, outer]) if !outer.uses.has(scan.range) => {
                (Equality { inner, outer, comparer: routine.equality.as_ref()? }, true)
            }
            _ => (Equality::of(test, scan.range)?, false),
        };
        let slot = inner.slot().filter(|slot| slot.range == scan.range && comparer.key_is_identity())?;
        Some(Lookup { cells: &self.indexed(scan)?.columns[slot.column].cells, value: outer, any })
    }

    /// How many rows the item should give each time it is reached.
    pub(super) fn estimate(&self, scan: &Scan, conditions: impl Iterator<Item = &'a Expr>) -> f64 {
        let mut rows = match scan.source {
            Source::Stored(table) => self.tables[table].rows as f64,
            Source::Query(_) if scan.uses.is_empty() => SUBQUERY_ROWS,
            Source::Query(_) | Source::Functions { .. } => FUNCTION_ROWS,
            Source::Working(_) => 0.0,
        };
        let mut share = 1.0;
        for test in conditions {
            match self.lookup(scan, test) {
                Some(lookup) => rows = rows.min(self.matches(&lookup)),
                None if Equality::of(test, scan.range).is_some() => rows = rows.min(FUNCTION_ROWS),
                None => share *= SELECTIVITY,
            }
        }
        rows * f64::max(share, SELECTIVITY.powi(2))
    }

    fn matches(&self, &Lookup { cells, value, any }: &Lookup) -> f64 {
        let typical = cells.codes().len() as f64 / cells.dictionary().len().max(1) as f64;
        match (self.inputs.get(value), any) {
            (Some(value), false) => cells.rows_with(value).len() as f64,
            (Some(array), true) => {
                array.as_items().into_iter().flatten().map(|item| cells.rows_with(item).len() as f64).sum()
            }
            (None, false) => typical,
            (None, true) => typical * FUNCTION_ROWS,
        }
    }

    /// Takes over those of the conditions that read only this range.
    pub(super) fn access(&self, scan: &'a Scan, conditions: &mut Vec<&'a Expr>) -> Access<'a> {
        let lookups: Vec<_> = conditions.iter().filter_map(|test| self.lookup(scan, test)).collect();
        let mut filters: Vec<_> = conditions.extract_if(.., |test| test.uses == Ranges::only(scan.range)).collect();
        let mut sieves = Vec::new();
        filters.retain(|test| self.sieve(scan, test).map(|sieve| sieves.push(sieve)).is_none());

        let keys: Vec<_> = conditions.iter().filter_map(|test| Equality::of(test, scan.range)).collect();
        let helps = keys.len() > 1 || !lookups.iter().any(|lookup| lookup.varies() && (keys.is_empty() || !lookup.any));
        Access {
            scan,
            lookups,
            sieves,
            filters,
            keys: helps.then_some(keys),
            visited: Cell::new(0),
            hashed: RefCell::new(None),
        }
    }
}
