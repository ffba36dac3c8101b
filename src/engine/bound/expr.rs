//! A bound expression.

use std::cmp::Ordering;

use super::{Collation, Key, Query, QueryId, Ranges, Slot};
use crate::engine::functions::{Comparer, Resolved, Ty};
use crate::types::{Oid, Value};

/// A function, operator or cast at one call site.
#[derive(Clone)]
pub struct Routine {
    pub name: String,
    pub resolved: Resolved,
    pub collation: Oid,
    /// For an `=` that an index or a hash table can serve.
    pub equality: Option<Comparer>,
}

/// The rest follows from the arguments, which [`Expr`] compares.
impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.resolved.returns == other.resolved.returns
    }
}

#[derive(Clone, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Ty,
    pub type_mod: i32,
    pub collation: Collation,
    pub uses: Ranges,
    /// Postgres could raise an error for it on some rows and not on others.
    pub partial: bool,
    pub fold: Fold,
}

/// Whether Postgres reduces an expression that reads a column to a constant while it plans, having
/// merged the subqueries of FROM into their readers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fold {
    No,
    /// To the one at this place in [`Statement::constants`].
    To(usize),
    /// It depends on the values of its constants, as in `false AND x`.
    Perhaps,
}

#[derive(Clone, PartialEq)]
pub enum Op {
    Const(Value),
    Parameter(usize),
    /// A parameter whose type is not inferred yet, and which mention of one this is. None is left
    /// in a finished statement.
    Untyped(usize, usize),
    /// A place in [`Statement::constants`].
    Hoisted(usize),
    Column(Slot),
    /// The place of the column's value in the warehouse's own order if that is known, else the value.
    Rank(Slot),
    /// The arguments as a record, or NULL where an outer join found no row for the range.
    WholeRow(usize),
    /// The argument, or NULL in the same case.
    TableOid(usize),
    /// The value after the enclosing CASE.
    Subject,
    Relabel,
    Call(Box<Routine>),
    /// ANY over an array, or ALL if the flag is set.
    Quantified(Box<Routine>, bool),
    IsDistinct(Box<Routine>),
    NullIf(Box<Routine>),
    And,
    Or,
    Not,
    IsNull {
        negated: bool,
        of_fields: bool,
    },
    Is(Option<bool>),
    /// Conditions and results in turn, then the ELSE; before them the subject, if that makes an even count.
    Case,
    Coalesce,
    /// GREATEST or LEAST.
    Extreme(Key, Ordering),
    Row,
    Array,
    Field(usize),
    Element,
    Slice,
    Scalar(QueryId),
    Exists(QueryId),
    ArrayOf(QueryId),
    /// ANY or ALL over a query. The first argument is the test, which reads the query's rows as `range`.
    /// The second runs the query alone, for a [trial](crate::engine::plan::Trial).
    Among {
        query: QueryId,
        range: usize,
        all: bool,
    },
}

impl Expr {
    /// What building one node costs, in steps of the budget.
    pub const STEPS: usize = 12;

    pub fn is_constant(&self) -> bool {
        matches!(self.op, Op::Const(_) | Op::Parameter(_) | Op::Hoisted(_))
    }

    /// The column whose value this is, under whatever type.
    pub fn slot(&self) -> Option<Slot> {
        match self.op {
            Op::Column(slot) => Some(slot),
            Op::Relabel => self.args[0].slot(),
            _ => None,
        }
    }

    pub fn subquery(&self) -> Option<QueryId> {
        match self.op {
            Op::Scalar(query) | Op::Exists(query) | Op::ArrayOf(query) | Op::Among { query, .. } => Some(query),
            _ => None,
        }
    }

    /// In nodes.
    pub fn size(&self) -> usize {
        1 + self.args.iter().map(Self::size).sum::<usize>()
    }

    pub fn has_subquery(&self) -> bool {
        self.subquery().is_some() || self.args.iter().any(Self::has_subquery)
    }

    /// The columns that it reads, its subqueries included, each once.
    pub fn slots(&self, queries: &[Query]) -> Vec<Slot> {
        fn gather(expr: &Expr, queries: &[Query], slots: &mut Vec<Slot>) {
            if let Op::Column(slot) = expr.op {
                slots.push(slot);
            }
            slots.extend(expr.subquery().into_iter().flat_map(|query| &queries[query].outer));
            expr.args.iter().for_each(|arg| gather(arg, queries, slots));
        }
        let mut slots = Vec::new();
        gather(self, queries, &mut slots);
        slots.retain(|slot| self.uses.has(slot.range));
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// The terms of a condition that must all hold.
    pub fn conjuncts(self) -> Vec<Self> {
        if self.op == Op::And { self.args.into_iter().flat_map(Self::conjuncts).collect() } else { vec![self] }
    }
}
