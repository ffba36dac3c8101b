//! A statement with its names resolved and its types known.
//!
//! Everything that has a current row is a *range*: an item of FROM, and also the results of a
//! query's aggregates, window functions and set-returning functions. Ranges are numbered across the
//! whole statement, so a correlated subquery reads an outer column like any other.

mod expr;
mod ranges;

pub use expr::{Expr, Fold, Op, Routine};
pub use ranges::Ranges;

use super::functions::{Comparer, Resolved, Ty};
use crate::sql::gate::tree::{Direction, Frame, JoinKind, SetOperator};
use crate::store::Reads;
use crate::types::{Keeping, Oid};

/// A place in [`Statement::queries`].
pub type QueryId = usize;

#[derive(Default)]
pub struct Statement {
    /// Each comes after those it contains, so the last is the statement itself.
    pub queries: Vec<Query>,
    pub tables: Vec<Stored>,
    /// What depends on no row. All of it is computed first, in order, so that whatever would fail
    /// while Postgres plans is noticed even if no row reaches it.
    pub constants: Vec<Expr>,
    /// Scalar subqueries that read no outer row and can fail. They are run first, for the same reason.
    pub scalars: Vec<Expr>,
    pub parameters: Vec<Oid>,
    pub ranges: usize,
    pub reads: Reads,
    /// It names a function, operator or cast, for which Postgres checks the EXECUTE privilege.
    pub calls_functions: bool,
    /// It calls a tool that stores something.
    pub writes: bool,
}

impl Statement {
    pub fn root(&self) -> QueryId {
        self.queries.len() - 1
    }
}

pub enum Stored {
    System(Oid),
    User(UserRead),
}

/// Catalog tables have OIDs below this, and system views do not.
pub const FIRST_VIEW: Oid = 10_000;

/// What a statement needs of a user's relation.
pub struct UserRead {
    pub relation: Oid,
    /// The query that reads it and nothing else.
    pub reader: Option<QueryId>,
    /// That query makes one row of each row it reads, so any rows will do.
    pub streams: bool,
    /// The distinct values of this column are enough.
    pub list: Option<i16>,
    /// The attribute numbers of the columns that the statement names, ascending.
    pub columns: Vec<i16>,
    /// Whether a missing sample may be fetched. Postgres skips a subquery's unused columns, so
    /// for a relation read in a subquery, `columns` can cost more than the statement itself.
    pub may_fetch: bool,
}

/// A column of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub range: usize,
    pub column: usize,
}

/// How an expression came by its collation (manual section 24.2.2.1), weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collation {
    #[default]
    None,
    Implicit(Oid),
    Conflict,
    Explicit(Oid),
}

/// A column of a query's result, or of a range.
#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub ty: Ty,
    pub type_mod: i32,
    pub collation: Collation,
    /// The relation and column that it comes straight from, or zeros.
    pub origin: (Oid, i16),
    pub keeping: Keeping,
    pub fold: Fold,
}

pub struct Query {
    pub body: Body,
    /// The body's rows can have more values after these, to sort or group by.
    pub columns: Vec<Output>,
    pub distinct: Option<Distinct>,
    pub order: Vec<Key>,
    pub offset: Option<Expr>,
    pub limit: Option<Expr>,
    /// The columns of enclosing queries that it reads, and their ranges.
    pub outer: Vec<Slot>,
    pub uses: Ranges,
    /// See [`Expr::partial`].
    pub partial: bool,
    /// The columns that a reader's conditions test, which Postgres may compute before this query's own.
    pub tested: Vec<usize>,
}

pub enum Distinct {
    Rows(Vec<Key>),
    /// Applies after sorting.
    On(Vec<Key>),
}

/// A value of a row to sort, group or deduplicate by.
#[derive(Clone)]
pub struct Key {
    pub column: usize,
    pub comparer: Comparer,
    pub direction: Direction,
}

/// The comparer follows from the column.
impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        (self.column, self.direction) == (other.column, other.direction)
    }
}

pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    Set(Box<Set>),
}

pub struct Set {
    pub operator: SetOperator,
    pub left: Operand,
    pub right: Operand,
    /// For all but UNION ALL.
    pub keys: Vec<Key>,
    pub all: bool,
    /// For a recursive union, the range through which `right` reads the rows added last.
    pub working: Option<usize>,
}

pub struct Operand {
    pub query: QueryId,
    /// One for each column.
    pub casts: Vec<Option<Resolved>>,
}

#[derive(Default)]
pub struct Select {
    pub from: Vec<From>,
    /// All must hold.
    pub filter: Vec<Expr>,
    /// Conditions of its readers that can fail, which Postgres may test before `filter`.
    pub exposed: Vec<Expr>,
    pub targets: Vec<Expr>,
    /// Places in `targets`. Empty for one group of all rows.
    pub group: Option<Vec<Key>>,
    pub aggregates: Computed<Aggregate>,
    pub having: Option<Expr>,
    pub windows: Computed<WindowCall>,
    pub sets: Computed<Producer>,
}

/// Calls whose results are the columns of a range, which exists once there is a call.
pub struct Computed<T> {
    pub range: usize,
    pub calls: Vec<T>,
}

impl<T> Default for Computed<T> {
    fn default() -> Self {
        Self { range: 0, calls: Vec::new() }
    }
}

pub enum From {
    Scan(Scan),
    Join(Box<Join>),
}

impl From {
    pub fn ranges(&self) -> Ranges {
        match self {
            Self::Scan(scan) => Ranges::only(scan.range),
            Self::Join(join) => join.ranges,
        }
    }

    pub fn scans(&self) -> Vec<&Scan> {
        match self {
            Self::Scan(scan) => vec![scan],
            Self::Join(join) => [join.left.scans(), join.right.scans()].concat(),
        }
    }

    /// The ranges outside it that it reads.
    pub fn uses(&self) -> Ranges {
        match self {
            Self::Scan(scan) => scan.uses,
            Self::Join(join) => join.uses,
        }
    }
}

pub struct Scan {
    pub range: usize,
    pub source: Source,
    pub uses: Ranges,
}

pub enum Source {
    /// A place in [`Statement::tables`].
    Stored(usize),
    Query(QueryId),
    /// See [`Set::working`].
    Working(usize),
    Functions {
        calls: Vec<Producer>,
        ordinality: bool,
    },
}

pub struct Join {
    pub kind: JoinKind,
    pub left: From,
    pub right: From,
    pub on: Vec<Expr>,
    pub ranges: Ranges,
    pub uses: Ranges,
}

/// A call that gives rows.
#[derive(PartialEq)]
pub struct Producer {
    pub callee: Callee,
    pub args: Vec<Expr>,
    /// Each row is a record, to be spread over this many columns.
    pub spread: Option<usize>,
}

#[derive(PartialEq)]
pub enum Callee {
    Function(Box<Routine>),
    Tool(String),
}

#[derive(PartialEq)]
pub struct Aggregate {
    pub routine: Box<Routine>,
    /// The arguments, then whatever else `order` refers to.
    pub inputs: Vec<Expr>,
    pub order: Vec<Key>,
    /// If so, `order` covers every argument.
    pub distinct: bool,
    pub filter: Option<Expr>,
}

#[derive(PartialEq)]
pub struct WindowCall {
    pub call: Aggregate,
    /// What `partition` and `order` refer to.
    pub inputs: Vec<Expr>,
    pub partition: Vec<Key>,
    pub order: Vec<Key>,
    pub frame: Frame,
}
