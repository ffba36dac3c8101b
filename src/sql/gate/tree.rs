//! A query as written, in the few shapes that Postgres' own grammar has. Names are case-folded.

/// The parts of a dotted name.
pub type Name = Vec<String>;

#[derive(Debug, PartialEq)]
pub struct Query {
    pub with: Vec<Cte>,
    pub recursive: bool,
    pub body: Body,
    pub order: Vec<Sort>,
    pub limit: Option<Box<Expr>>,
    pub offset: Option<Box<Expr>>,
}

impl Query {
    /// Whether ORDER BY, LIMIT or OFFSET follows the body.
    pub fn has_tail(&self) -> bool {
        !self.order.is_empty() || self.limit.is_some() || self.offset.is_some()
    }
}

#[derive(Debug, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    pub query: Query,
}

#[derive(Debug, PartialEq)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    Set { operator: SetOperator, all: bool, left: Box<Query>, right: Box<Query> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Default, PartialEq)]
pub struct Select {
    /// Empty for a plain DISTINCT.
    pub distinct_on: Option<Vec<Expr>>,
    pub targets: Vec<(Expr, Option<String>)>,
    pub from: Vec<From>,
    pub filter: Option<Expr>,
    pub group: Vec<Expr>,
    pub having: Option<Expr>,
    pub windows: Vec<(String, Window)>,
}

#[derive(Debug, PartialEq)]
pub struct Sort {
    pub expr: Expr,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Debug, PartialEq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum From {
    Relation { name: Name, alias: Option<Alias> },
    Query { query: Box<Query>, lateral: bool, alias: Option<Alias> },
    Function { call: Box<Call>, ordinality: bool, alias: Option<Alias> },
    Join(Box<Join>),
}

#[derive(Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: From,
    pub right: From,
    pub condition: Condition,
    pub alias: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Debug, PartialEq)]
pub enum Condition {
    On(Expr),
    /// Empty for CROSS JOIN.
    Using(Vec<String>),
    Natural,
}

#[derive(Debug, PartialEq)]
pub enum Expr {
    Null,
    Bool(bool),
    /// With its sign.
    Number(String),
    String(String),
    /// Counted from 0.
    Parameter(usize),
    /// `current_user` and its kin: the keyword, and the function that it stands for.
    Session(&'static str, &'static str),
    Column(Name),
    /// `*`, or `name.*`.
    Star(Name),
    Field(Box<Expr>, String),
    /// `(value).*`.
    Fields(Box<Expr>),
    Element(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Option<Box<Expr>>, Option<Box<Expr>>),
    Cast(Box<Expr>, Box<TypeName>),
    Collate(Box<Expr>, Name),
    Prefix(Operator, Box<Expr>),
    Infix(Box<Expr>, Operator, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    IsNull {
        value: Box<Expr>,
        negated: bool,
    },
    /// IS TRUE, IS FALSE or IS UNKNOWN.
    Is(Box<Expr>, Option<bool>),
    IsDistinct(Box<Expr>, Box<Expr>),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        negated: bool,
    },
    In {
        value: Box<Expr>,
        list: Vec<Expr>,
        negated: bool,
    },
    /// ANY or ALL, over an array or the rows of an [`Expr::Scalar`].
    Quantified {
        value: Box<Expr>,
        operator: Operator,
        all: bool,
        among: Box<Expr>,
    },
    Call(Box<Call>),
    Case {
        subject: Option<Box<Expr>>,
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Coalesce(Vec<Expr>),
    NullIf(Box<Expr>, Box<Expr>),
    Greatest(Vec<Expr>),
    Least(Vec<Expr>),
    Row(Vec<Expr>),
    Array(Vec<Expr>),
    Scalar(Box<Query>),
    Exists(Box<Query>),
    ArrayOf(Box<Query>),
}

#[derive(Debug, PartialEq)]
pub struct Operator {
    /// Written as `OPERATOR(pg_catalog.name)`.
    pub qualified: bool,
    pub name: std::borrow::Cow<'static, str>,
}

impl Operator {
    pub const fn plain(name: &'static str) -> Self {
        Self { qualified: false, name: std::borrow::Cow::Borrowed(name) }
    }
}

#[derive(Debug, PartialEq)]
pub struct TypeName {
    /// SQL's own spellings are already translated: `integer` is `pg_catalog.int4`.
    pub name: Name,
    pub modifiers: Vec<i32>,
    pub array: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    pub named: Vec<(String, Expr)>,
    /// `count(*)`.
    pub star: bool,
    pub distinct: bool,
    pub order: Vec<Sort>,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
}

impl Call {
    /// Whether it has none of the clauses that only aggregates and window functions take.
    pub fn is_plain(&self) -> bool {
        !self.star && !self.distinct && self.order.is_empty() && self.filter.is_none() && self.over.is_none()
    }
}

#[derive(Debug, PartialEq)]
pub enum Over {
    Named(String),
    Window(Box<Window>),
}

#[derive(Debug, PartialEq)]
pub struct Window {
    pub base: Option<String>,
    pub partition: Vec<Expr>,
    pub order: Vec<Sort>,
    pub frame: Option<Frame>,
}

/// The bounds count rows or peer groups from the current one, and `None` is unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: Option<i32>,
    pub end: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}
