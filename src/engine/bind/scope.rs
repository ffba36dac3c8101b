//! Which relations and columns a name can refer to (manual section 7.2.1).

use itertools::Itertools;

use super::{Binder, ensure, invalid, split_name};
use crate::catalog::Found;
use crate::engine::bound::{Aggregate, Computed, Expr, FIRST_VIEW, Op, Output, Producer, Ranges, Slot, WindowCall};
use crate::engine::functions::Ty;
use crate::sql::gate::tree;
use crate::types::{Eval, Keeping, Oid, Value, decline, oid};

/// Every table has these, and no snapshot does.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
const TABLE_OID_COLUMN: i16 = -6;

/// One query that is being bound.
#[derive(Default)]
pub struct Level<'a> {
    /// Its ranges are numbered from here.
    pub first_range: usize,
    pub items: Vec<Item<'a>>,
    pub allowed: Allowed,
    pub aggregates: Computed<Aggregate>,
    pub windows: Computed<WindowCall>,
    pub sets: Computed<Producer>,
    /// The WINDOW clause, and whether each entry has been used.
    pub definitions: Vec<(&'a str, &'a tree::Window, bool)>,
}

/// The kinds of call that a clause may hold. Each allows those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allowed {
    #[default]
    Scalars,
    Aggregates,
    Windows,
    Sets,
}

#[derive(Default)]
pub struct Range {
    pub columns: Vec<Output>,
    pub relation: Option<Oid>,
}

/// An entry of FROM, as names see it.
pub struct Item<'a> {
    pub name: Option<&'a str>,
    /// For a relation without an alias, which can also be named with its schema.
    pub relation: Option<Oid>,
    /// The range, if the item's name can stand for its whole row.
    pub row: Option<usize>,
    pub columns: Vec<Handle>,
    /// False once a join has taken over its columns, which then need its name.
    pub exposed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handle {
    Slot(Slot),
    /// A place in `Binder::merged`.
    Merged(usize),
}

impl<'a> Binder<'a> {
    pub(super) fn add_range(&mut self, range: Range) -> Eval<usize> {
        if self.ranges.len() == Ranges::CAPACITY {
            return decline("too many relations and subqueries to analyse");
        }
        self.cx.budget.spend(range.columns.len() * 4)?;
        self.ranges.push(range);
        Ok(self.ranges.len() - 1)
    }

    /// Binds with other kinds of call allowed.
    pub(super) fn allowing<T>(&mut self, allowed: Allowed, bind: impl FnOnce(&mut Self) -> Eval<T>) -> Eval<T> {
        let before = std::mem::replace(&mut self.level().allowed, allowed);
        let bound = bind(self)?;
        self.level().allowed = before;
        Ok(bound)
    }

    /// Whether the expression reads a range of the innermost query.
    pub(super) fn is_local(&mut self, uses: Ranges) -> bool {
        !(uses - Ranges::before(self.level().first_range)).is_empty()
    }

    pub(super) fn name_of(&self, handle: Handle) -> &str {
        match handle {
            Handle::Slot(slot) => &self.ranges[slot.range].columns[slot.column].name,
            Handle::Merged(place) => &self.merged[place].0,
        }
    }

    pub(super) fn read(&mut self, handle: Handle) -> Eval<Expr> {
        let slot = match handle {
            Handle::Slot(slot) => slot,
            Handle::Merged(place) => {
                let expr = self.merged[place].1.clone();
                self.cx.budget.spend(expr.size() * Expr::STEPS)?;
                self.referenced.extend(expr.slots(&self.statement.queries));
                return Ok(expr);
            }
        };
        let column = &self.ranges[slot.range].columns[slot.column];
        match column.keeping {
            Keeping::Exact => {}
            Keeping::Estimate => self.statement.reads.estimates = true,
            Keeping::Withheld => {
                return decline(format!("column {} is live, secret or closed to the role", column.name));
            }
        }
        if let Some(user) = self.user.as_mut().filter(|user| user.range == slot.range) {
            user.columns_read.insert(slot.column);
        }
        self.referenced.push(slot);
        Ok(column.at(slot))
    }

    pub(super) fn only_named(&self, handles: impl Iterator<Item = Handle>, name: &str) -> Eval<Option<Handle>> {
        let mut named = handles.filter(|&handle| self.name_of(handle) == name);
        let found = named.next();
        ensure(named.next().is_none(), "a column name is ambiguous").and(Ok(found))
    }

    pub(super) fn column_in(&self, level: &Level, name: &str) -> Eval<Option<Handle>> {
        if SYSTEM_COLUMNS.contains(&name) {
            return decline("a system column");
        }
        self.cx.budget.spend(level.items.iter().map(|item| item.columns.len()).sum::<usize>() / 16)?;
        self.only_named(exposed(&level.items), name)
    }

    pub(super) fn column(&mut self, name: &[String]) -> Eval<Expr> {
        let Some((column, qualifier)) = name.split_last() else { return invalid("an empty name") };
        let found = match qualifier {
            [] => self.levels.iter().rev().find_map(|level| self.column_in(level, column).transpose()).transpose()?,
            _ if column == "tableoid"
                && let Some(table) = self.table_oid(qualifier)? =>
            {
                return Ok(table);
            }
            _ => self.only_named(self.item(qualifier)?.columns.iter().copied(), column)?,
        };
        match found {
            Some(handle) => self.read(handle),
            None if qualifier.is_empty() && self.item(name).is_ok() => self.whole_row(name),
            None => decline(format!("no column is named {column}")),
        }
    }

    /// `None` unless the name is a catalog table's, whose rows are all its own.
    fn table_oid(&mut self, name: &[String]) -> Eval<Option<Expr>> {
        let Some(range) = self.item(name)?.row else { return Ok(None) };
        let Some(table) = self.ranges[range].relation.filter(|&table| table < FIRST_VIEW) else { return Ok(None) };
        // It counts as a column after the stored ones.
        self.referenced.push(Slot { range, column: self.ranges[range].columns.len() });
        let value = self.constant(Value::Int(table.into()), oid::OID)?;
        Ok(Some(Expr { op: Op::TableOid(range), args: vec![value.clone()], uses: Ranges::only(range), ..value }))
    }

    fn item(&self, name: &[String]) -> Eval<&Item<'a>> {
        let (schema, name) = split_name(self.cx, name)?;
        let relation = match schema.map(|_| self.cx.catalog.find(self.cx.settings, schema, name)).transpose()? {
            None => None,
            Some(Found::System(relation)) => Some(relation),
            Some(Found::User(relation)) => Some(relation.oid),
        };
        let is_it = |item: &&Item| item.name == Some(name) && (relation.is_none() || item.relation == relation);
        match self
            .levels
            .iter()
            .rev()
            .map(|level| level.items.iter().filter(is_it).at_most_one())
            .find_map(Result::transpose)
        {
            Some(Ok(item)) => Ok(item),
            _ => decline(format!("no single entry of FROM is named {name}")),
        }
    }

    /// The columns that `*` or `name.*` stands for.
    pub(super) fn star(&mut self, name: &[String]) -> Eval<Vec<(String, Expr)>> {
        let handles = match name {
            [] if self.level().items.is_empty() => return invalid("* without FROM"),
            [] => exposed(&self.level().items).collect(),
            _ => self.item(name)?.columns.clone(),
        };
        self.cx.budget.spend(handles.len() * Expr::STEPS)?;
        handles.into_iter().map(|handle| Ok((self.name_of(handle).to_owned(), self.read(handle)?))).collect()
    }

    pub(super) fn whole_row(&mut self, name: &[String]) -> Eval<Expr> {
        let Some(range) = self.item(name)?.row else { return decline("the whole row of a join or a function") };
        let (names, args): (Vec<_>, Vec<_>) = self.star(name)?.into_iter().unzip();
        let row_type = match self.ranges[range].relation {
            Some(relation) => self.cx.catalog.by_oid("pg_class", relation).map_or(0, |row| row.oid("reltype")),
            None => oid::RECORD,
        };
        if args.is_empty() {
            return decline("a row without columns");
        }
        let fields = names.into_iter().zip(&args).map(|(name, arg)| (name, arg.ty.clone())).collect();
        let row = self.leaf(Op::WholeRow(range), Ty::record(row_type, fields)?)?;
        Ok(Expr { args, uses: Ranges::only(range), ..row })
    }

    /// What a RowDescription says that a result column comes from.
    pub(super) fn origin(&self, expr: &Expr) -> (Oid, i16) {
        match expr.op {
            Op::Column(slot) => self.ranges[slot.range].columns.get(slot.column).map_or((0, 0), |column| column.origin),
            Op::WholeRow(range) => (self.ranges[range].relation.unwrap_or(0), 0),
            Op::TableOid(range) => (self.ranges[range].relation.unwrap_or(0), TABLE_OID_COLUMN),
            _ => (0, 0),
        }
    }
}

/// The columns that need no qualifier, in the order of `*`.
pub fn exposed<'i>(items: &'i [Item]) -> impl Iterator<Item = Handle> + 'i {
    let columns = items.iter().filter(|item| item.exposed).map(|item| &item.columns[..]).collect_vec();
    columns.into_iter().flatten().copied()
}
