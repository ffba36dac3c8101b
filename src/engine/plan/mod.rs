//! Chooses the order in which a SELECT's items are joined, and where each condition is tested.
//!
//! Planning happens when the SELECT first runs, with its tables and constants at hand, so the
//! number of rows that match a constant is counted and not guessed. Every join is a loop over the
//! rows found through an index or a hash table, which keeps rows in their stored order.

mod access;
mod pushdown;
mod sieve;
mod trial;

use std::sync::Arc;

pub use access::{Access, Equality, Hashed};
pub use pushdown::push_down;
pub use sieve::Sieve;
pub use trial::Trial;

use super::Budget;
use super::bound::{Expr, From, Join, Op, Ranges, Scan, Select, Source, Statement};
use crate::sql::gate::tree::JoinKind;
use crate::types::{Eval, Table, Value, decline};

/// An outer join removes no rows, so it waits for the joins that may, unless they multiply rows.
const OUTER_JOIN_ROWS: f64 = 500.0;
/// How much worse it is to pair rows with nothing to connect them.
const CROSS_PENALTY: f64 = 1000.0;

/// Items that are joined one after another.
pub struct Block<'a> {
    /// The conditions that read none of its ranges.
    pub before: Vec<&'a Expr>,
    /// Parts of the other conditions that can fail and read none of its ranges. See [`Trial`].
    pub tried: Vec<&'a Expr>,
    pub steps: Vec<Step<'a>>,
    pub ranges: Ranges,
}

pub struct Step<'a> {
    pub member: Member<'a>,
    pub filters: Vec<&'a Expr>,
}

pub enum Member<'a> {
    Scan(Access<'a>),
    /// The nullable side of an outer join: its rows, or one row of NULLs.
    Optional(Block<'a>),
    Full(Box<Full<'a>>),
}

/// A FULL JOIN: the LEFT JOIN, and then the rows of `right` for which `partner` has none.
pub struct Full<'a> {
    pub left_join: Block<'a>,
    pub right: Block<'a>,
    pub partner: Block<'a>,
}

/// A member before it has its place.
#[derive(Clone, Copy)]
enum Part<'a> {
    Scan(&'a Scan),
    Optional(&'a From, &'a [Expr]),
    Full(&'a Join),
}

impl<'a> Part<'a> {
    fn scans(self) -> Vec<&'a Scan> {
        match self {
            Self::Scan(scan) => vec![scan],
            Self::Optional(item, _) => item.scans(),
            Self::Full(join) => [join.left.scans(), join.right.scans()].concat(),
        }
    }

    fn ranges(self) -> Ranges {
        match self {
            Self::Scan(scan) => Ranges::only(scan.range),
            Self::Optional(item, _) => item.ranges(),
            Self::Full(join) => join.ranges,
        }
    }

    fn uses(self) -> Ranges {
        match self {
            Self::Scan(scan) => scan.uses,
            Self::Optional(item, on) => (item.uses() | Ranges::used_by(on)) - item.ranges(),
            Self::Full(join) => join.uses,
        }
    }
}

/// The values that are the same for every row.
#[derive(Default)]
pub struct Inputs {
    pub parameters: Vec<Value>,
    pub constants: Vec<Value>,
}

impl Inputs {
    #[inline]
    pub fn get<'v>(&'v self, expr: &'v Expr) -> Option<&'v Value> {
        match &expr.op {
            Op::Const(value) => Some(value),
            Op::Parameter(place) => self.parameters.get(*place),
            Op::Hoisted(place) => self.constants.get(*place),
            _ => None,
        }
    }
}

pub struct Planner<'a, 'i> {
    pub statement: &'a Statement,
    pub tables: &'a [Arc<Table>],
    pub budget: &'a Budget,
    pub inputs: &'i Inputs,
    /// To be run once, before the plan.
    pub trials: Vec<Trial<'a>>,
}

impl<'a> Planner<'a, '_> {
    /// `tested` are the places of the targets that Postgres may compute for rows that the filter drops.
    pub fn select(&mut self, select: &'a Select, tested: &[usize]) -> Eval<Block<'a>> {
        let (mut parts, mut conditions) = (Vec::new(), select.filter.iter().collect());
        select.from.iter().for_each(|item| flatten(item, &mut parts, &mut conditions));
        let targets = tested.iter().map(|&place| &select.targets[place]).filter(|_| select.group.is_none());
        self.join(parts, conditions, &targets.chain(&select.exposed).collect::<Vec<_>>())
    }

    fn block(&mut self, item: &'a From, last: Option<Part<'a>>, mut conditions: Vec<&'a Expr>) -> Eval<Block<'a>> {
        let mut parts = Vec::new();
        flatten(item, &mut parts, &mut conditions);
        parts.extend(last);
        self.join(parts, conditions, &[])
    }

    fn join(&mut self, parts: Vec<Part<'a>>, conditions: Vec<&'a Expr>, exposed: &[&'a Expr]) -> Eval<Block<'a>> {
        let is_risky = |scan: &Scan| match scan.source {
            Source::Query(query) if self.statement.queries[query].partial => true,
            _ => !scan.uses.is_empty() && conditions.iter().any(|test| test.partial),
        };
        let may_fail = parts.iter().any(|part| matches!(part, Part::Scan(scan) if is_risky(scan)));
        let tried = self.add_trials(&parts, &conditions, exposed)?;
        let mut block = Block { tried, ..self.arrange(parts, conditions)? };
        // Postgres runs a lateral item before it tests what does not depend on it.
        if let Some(last) = block.steps.last_mut().filter(|_| may_fail) {
            last.filters.append(&mut block.before);
        }
        Ok(block)
    }

    /// Takes next, each time, the part that should give the fewest rows.
    fn arrange(&mut self, mut parts: Vec<Part<'a>>, mut conditions: Vec<&'a Expr>) -> Eval<Block<'a>> {
        conditions.sort_by_key(|condition| (condition.has_subquery(), condition.partial));
        let ranges = parts.iter().fold(Ranges::NONE, |all, part| all | part.ranges());
        let ready = |unplaced: Ranges, conditions: &mut Vec<&'a Expr>| -> Vec<&'a Expr> {
            conditions.extract_if(.., |condition| !condition.uses.meets(unplaced)).collect()
        };
        let mut block = Block { before: ready(ranges, &mut conditions), tried: Vec::new(), steps: Vec::new(), ranges };
        let mut unplaced = ranges;
        while !parts.is_empty() {
            self.budget.spend(parts.len() * (4 + conditions.len()))?;
            let candidates = parts.iter().enumerate().filter(|(_, part)| !part.uses().meets(unplaced));
            let rows =
                |part| if parts.len() == 1 { 0.0 } else { self.rows(part, &conditions, ranges - unplaced, unplaced) };
            let Some((place, _)) =
                candidates.map(|(place, &part)| (place, rows(part))).min_by(|a, b| a.1.total_cmp(&b.1))
            else {
                return decline("items of FROM that depend on each other");
            };
            let part = parts.remove(place);
            unplaced = unplaced - part.ranges();
            block.steps.push(self.step(part, ready(unplaced, &mut conditions))?);
        }
        Ok(block)
    }

    fn rows(&self, part: Part<'a>, conditions: &[&'a Expr], placed: Ranges, unplaced: Ranges) -> f64 {
        let Part::Scan(scan) = part else { return OUTER_JOIN_ROWS };
        let later = unplaced - part.ranges();
        let usable = || conditions.iter().copied().filter(|test| test.uses.has(scan.range) && !test.uses.meets(later));
        let rows = self.estimate(scan, usable());
        let connected = placed.is_empty() || scan.uses.meets(placed) || usable().any(|test| test.uses.meets(placed));
        if connected || rows <= 1.0 { rows } else { rows * CROSS_PENALTY }
    }

    fn step(&mut self, part: Part<'a>, mut filters: Vec<&'a Expr>) -> Eval<Step<'a>> {
        let member = match part {
            Part::Scan(scan) => Member::Scan(self.access(scan, &mut filters)),
            Part::Optional(item, on) => Member::Optional(self.block(item, None, on.iter().collect())?),
            Part::Full(Join { left, right, on, .. }) => Member::Full(Box::new(Full {
                left_join: self.block(left, Some(Part::Optional(right, on)), Vec::new())?,
                right: self.block(right, None, Vec::new())?,
                partner: self.block(left, None, on.iter().collect())?,
            })),
        };
        Ok(Step { member, filters })
    }
}

/// Inner joins, and the preserved sides of outer ones, can be taken in any order.
fn flatten<'a>(item: &'a From, parts: &mut Vec<Part<'a>>, conditions: &mut Vec<&'a Expr>) {
    let join = match item {
        From::Scan(scan) => return parts.push(Part::Scan(scan)),
        From::Join(join) => &**join,
    };
    let (preserved, nullable) = match join.kind {
        JoinKind::Full => return parts.push(Part::Full(join)),
        JoinKind::Inner | JoinKind::Left => (&join.left, &join.right),
        JoinKind::Right => (&join.right, &join.left),
    };
    let is_inner =
        join.kind == JoinKind::Inner || conditions.iter().any(|test| is_null_without(test, nullable.ranges()));
    if is_inner {
        conditions.extend(&join.on);
    }
    flatten(preserved, parts, conditions);
    if is_inner { flatten(nullable, parts, conditions) } else { parts.push(Part::Optional(nullable, &join.on)) }
}

/// Whether a condition cannot hold once these ranges are all NULL.
fn is_null_without(test: &Expr, ranges: Ranges) -> bool {
    fn is_null(expr: &Expr, ranges: Ranges) -> bool {
        match &expr.op {
            Op::Column(slot) => ranges.has(slot.range),
            Op::Relabel => is_null(&expr.args[0], ranges),
            Op::Call(routine) => routine.resolved.strict && expr.args.iter().any(|arg| is_null(arg, ranges)),
            _ => false,
        }
    }
    match &test.op {
        Op::Quantified(routine, false) => routine.resolved.strict && is_null(&test.args[0], ranges),
        _ => is_null(test, ranges),
    }
}
