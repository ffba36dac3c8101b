//! Whole queries: WITH, VALUES, set operations and LIMIT (manual sections 7.4 to 7.8).

use itertools::Itertools;

use super::coerce::common_type_mod;
use super::scope::{Level, Range};
use super::select::{MAX_COLUMNS, result_column};
use super::{Binder, ensure};
use crate::engine::bound::{
    Body, Collation, Distinct, Expr, Fold, From, Key, Operand, Output, Query, QueryId, Ranges, Set, Slot, Source,
};
use crate::engine::functions::{self, Coercion, Comparer, Resolved, Ty};
use crate::sql::gate::tree::{self, Direction, JoinKind, SetOperator};
use crate::types::{Eval, Value, decline, oid};

/// What a query's result is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Plain,
    Exists,
    /// One side of a set operation, whose untyped literals take their type from the other side.
    Operand,
    /// The entry of WITH RECURSIVE at this place in `Binder::ctes`.
    Recursive(usize),
}

pub struct Cte<'a> {
    alias: &'a tree::Alias,
    state: State,
}

enum State {
    /// In WITH RECURSIVE, a name is taken before its query is read.
    Pending,
    /// Inside its own recursive term.
    Working {
        range: usize,
        readers: usize,
    },
    Ready(QueryId),
}

impl Query {
    /// For a query that Postgres may merge into a join, and so compute any column of early.
    pub(super) fn expose(&mut self) {
        self.tested = (0..self.columns.len()).collect();
    }

    pub(super) fn new(body: Body, columns: Vec<Output>) -> Self {
        let (order, outer) = (Vec::new(), Vec::new());
        Self {
            body,
            columns,
            distinct: None,
            order,
            offset: None,
            limit: None,
            outer,
            uses: Ranges::NONE,
            partial: false,
            tested: Vec::new(),
        }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn query(&mut self, tree: &'a tree::Query, role: Role) -> Eval<QueryId> {
        let (first_range, ctes, referenced, partials) =
            (self.ranges.len(), self.ctes.len(), self.referenced.len(), self.partials);
        self.levels.push(Level { first_range, ..Level::default() });
        self.with(tree)?;
        let mut query = match &tree.body {
            tree::Body::Select(select) => self.select(select, &tree.order, role),
            tree::Body::Values(rows) => self.values(rows),
            tree::Body::Set { operator, all, left, right } => {
                let may_recur = *operator == SetOperator::Union && tree.with.is_empty() && !tree.has_tail();
                self.set_operation(*operator, *all, [left, right], if may_recur { role } else { Role::Plain })
            }
        }?;
        self.tail(tree, &mut query)?;
        self.levels.pop();
        self.ctes.truncate(ctes);

        query.outer =
            self.referenced.drain(referenced..).filter(|slot| slot.range < first_range).sorted().dedup().collect();
        query.uses = query.outer.iter().fold(Ranges::NONE, |uses, slot| uses | Ranges::only(slot.range));
        query.partial = self.partials > partials;
        self.referenced.extend(&query.outer);
        self.statement.queries.push(query);
        Ok(self.statement.root())
    }

    fn tail(&mut self, tree: &'a tree::Query, query: &mut Query) -> Eval<()> {
        for sort in tree.order.iter().filter(|_| !matches!(query.body, Body::Select(_))) {
            let names = query.columns.iter().map(|column| &column.name);
            let Some(column) = result_column(names, &sort.expr, |_, _| false)? else {
                return decline("a set operation or VALUES ordered by an expression");
            };
            query.order.push(self.output_key(&query.columns, column, sort.direction)?);
        }
        query.offset = tree.offset.as_deref().map(|count| self.row_count(count)).transpose()?;
        query.limit = tree.limit.as_deref().map(|count| self.row_count(count)).transpose()?;
        Ok(())
    }

    fn row_count(&mut self, count: &'a tree::Expr) -> Eval<Expr> {
        let count = self.coerced(count, oid::INT8)?;
        // Names that only a set operation's result has would be taken for an outer query's.
        if !count.uses.is_empty() {
            return decline("a LIMIT or OFFSET that reads a column");
        }
        Ok(count)
    }

    fn output_key(&self, columns: &[Output], column: usize, direction: Direction) -> Eval<Key> {
        Ok(Key {
            column,
            comparer: Comparer::new(self.cx, &columns[column].ty, columns[column].collation.oid())?,
            direction,
        })
    }

    fn with(&mut self, tree: &'a tree::Query) -> Eval<()> {
        ensure(tree.with.iter().map(|cte| &cte.alias.name).all_unique(), "two WITH queries have one name")?;
        let first = self.ctes.len();
        if tree.recursive {
            self.ctes.extend(tree.with.iter().map(|cte| Cte { alias: &cte.alias, state: State::Pending }));
        }
        for (place, cte) in (first..).zip(&tree.with) {
            let query = self.query(&cte.query, if tree.recursive { Role::Recursive(place) } else { Role::Plain })?;
            rename(&mut self.statement.queries[query].columns, &cte.alias.columns)?;
            let ready = Cte { alias: &cte.alias, state: State::Ready(query) };
            if tree.recursive { self.ctes[place] = ready } else { self.ctes.push(ready) }
        }
        Ok(())
    }

    /// The WITH query of that name: its rows, its columns and the ranges that it reads.
    pub(super) fn cte(&mut self, name: &str) -> Eval<Option<(Source, Vec<Output>, Ranges)>> {
        let Some(cte) = self.ctes.iter_mut().rfind(|cte| cte.alias.name == name) else { return Ok(None) };
        match &mut cte.state {
            State::Pending => decline("a WITH query is read before it is defined"),
            State::Working { range, readers } => {
                *readers += 1;
                self.referenced.push(Slot { range: *range, column: 0 });
                Ok(Some((Source::Working(*range), self.ranges[*range].columns.clone(), Ranges::only(*range))))
            }
            State::Ready(id) => {
                let query = &self.statement.queries[*id];
                self.referenced.extend(&query.outer);
                Ok(Some((Source::Query(*id), query.columns.clone(), query.uses)))
            }
        }
    }

    fn values(&mut self, written: &'a [Vec<tree::Expr>]) -> Eval<Query> {
        let width = written.first().map_or(0, Vec::len);
        let is_even = written.iter().all(|row| row.len() == width);
        ensure(is_even && (1..=MAX_COLUMNS).contains(&width), "VALUES lists of different lengths")?;
        let mut by_column = vec![Vec::new(); width];
        for row in written {
            by_column.iter_mut().zip(self.exprs(row)?).for_each(|(column, value)| column.push(value));
        }
        let (mut rows, mut columns) = (vec![Vec::new(); written.len()], Vec::new());
        for (number, values) in (1..).zip(by_column) {
            let (values, _, type_mod) = self.unify(values)?;
            let collation = Collation::of_all(&values)?.inherited();
            let fold = if let [only] = &values[..] { self.column_fold(only)? } else { Fold::No };
            columns.push(Output { type_mod, collation, fold, ..Output::of(format!("column{number}"), &values[0]) });
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
        }
        Ok(Query::new(Body::Values(rows), columns))
    }

    fn set_operation(
        &mut self,
        operator: SetOperator,
        all: bool,
        sides: [&'a tree::Query; 2],
        role: Role,
    ) -> Eval<Query> {
        let left = self.query(sides[0], Role::Operand)?;
        if let Role::Recursive(place) = role {
            self.open_recursion(place, left)?;
        }
        let right = self.query(sides[1], Role::Operand)?;
        let width = self.statement.queries[left].columns.len();
        ensure(
            width > 0 && width == self.statement.queries[right].columns.len(),
            "a set operation's sides differ in width",
        )?;

        let mut operands = [left, right].map(|query| Operand { query, casts: Vec::new() });
        let columns = (0..width).map(|column| self.common_column(&mut operands, column)).collect::<Eval<Vec<_>>>()?;
        let compared = if operator == SetOperator::Union && all { 0 } else { width };
        let keys = (0..compared)
            .map(|column| self.output_key(&columns, column, Direction::default()))
            .collect::<Eval<Vec<_>>>()?;
        let working =
            if let Role::Recursive(place) = role { self.close_recursion(place, right, &columns)? } else { None };
        let distinct = (!all).then(|| Distinct::Rows(keys.clone()));
        let [left, right] = operands;
        Ok(Query {
            distinct,
            ..Query::new(Body::Set(Box::new(Set { operator, left, right, keys, all, working })), columns)
        })
    }

    fn common_column(&mut self, operands: &mut [Operand; 2], column: usize) -> Eval<Output> {
        let [left, right] = operands.each_ref().map(|side| self.statement.queries[side.query].columns[column].clone());
        let ty = functions::common_type(self.cx, &[left.ty.clone(), right.ty.clone()])?;
        let type_mod =
            common_type_mod([&left, &right].into_iter().map(|side| if side.ty == ty { side.type_mod } else { -1 }));
        let mut collation = Collation::None;
        for side in operands {
            side.casts.push(self.convert_column(side.query, column, &ty)?);
            let own = self.statement.queries[side.query].columns[column].collation;
            collation = collation.merge(self.result_collation(ty.oid, own)?)?;
        }
        Ok(Output { ty, type_mod, collation: collation.inherited(), origin: (0, 0), fold: Fold::No, ..left })
    }

    /// An untyped literal or parameter takes the type where it stands. Anything else needs a cast.
    fn convert_column(&mut self, query: QueryId, column: usize, ty: &Ty) -> Eval<Option<Resolved>> {
        let Query { body, columns, .. } = &self.statement.queries[query];
        let (Body::Select(select), oid::UNKNOWN) = (body, columns[column].ty.oid) else {
            let cast = functions::cast(self.cx, &columns[column].ty, ty, -1, Coercion::Implicit)?;
            cast.iter().for_each(|cast| self.add_reads(cast.reads));
            return Ok(cast);
        };
        let typed = self.coerce(select.targets[column].clone(), ty, Coercion::Implicit)?;
        if let Body::Select(select) = &mut self.statement.queries[query].body {
            select.targets[column] = typed;
        }
        Ok(None)
    }

    fn open_recursion(&mut self, place: usize, first_term: QueryId) -> Eval<()> {
        let mut columns = self.statement.queries[first_term].columns.clone();
        for column in &mut columns {
            if column.ty.oid == oid::UNKNOWN {
                *column = Output::of(column.name.clone(), &self.constant(Value::Null, oid::TEXT)?);
            }
            (column.origin, column.fold) = ((0, 0), Fold::No);
        }
        rename(&mut columns, &self.ctes[place].alias.columns)?;
        let range = self.add_range(Range { columns, relation: None })?;
        self.ctes[place].state = State::Working { range, readers: 0 };
        Ok(())
    }

    /// `None` if the query turned out not to read itself.
    fn close_recursion(&self, place: usize, second_term: QueryId, columns: &[Output]) -> Eval<Option<usize>> {
        let State::Working { range, readers: readers @ 1.. } = self.ctes[place].state else { return Ok(None) };
        let is_linear = match &self.statement.queries[second_term].body {
            Body::Select(select) => {
                select.aggregates.calls.is_empty() && select.from.iter().any(|item| preserves(item, range))
            }
            _ => false,
        };
        if readers > 1 || !is_linear {
            return decline("a recursive query of this shape");
        }
        let agrees = |(first, all): (&Output, &Output)| {
            first.ty == all.ty && first.type_mod == all.type_mod && first.collation.oid() == all.collation.oid()
        };
        ensure(
            self.ranges[range].columns.iter().zip(columns).all(agrees),
            "a recursive query changes a column's type",
        )?;
        Ok(Some(range))
    }
}

/// Whether the item reads the working table, and not on the nullable side of a join.
fn preserves(item: &From, working: usize) -> bool {
    match item {
        From::Scan(scan) => matches!(scan.source, Source::Working(range) if range == working),
        From::Join(join) => {
            (matches!(join.kind, JoinKind::Inner | JoinKind::Left) && preserves(&join.left, working))
                || (matches!(join.kind, JoinKind::Inner | JoinKind::Right) && preserves(&join.right, working))
        }
    }
}

pub fn rename(columns: &mut [Output], names: &[String]) -> Eval<()> {
    ensure(names.len() <= columns.len(), "more column aliases than columns")?;
    columns.iter_mut().zip(names).for_each(|(column, name)| column.name.clone_from(name));
    Ok(())
}
