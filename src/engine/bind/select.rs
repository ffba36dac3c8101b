//! One SELECT, from its FROM to its ORDER BY.

use super::query::Role;
use super::scope::Allowed;
use super::{Binder, ensure, invalid, label};
use crate::engine::bound::{Body, Distinct, Expr, Key, Output, Query, Select};
use crate::engine::functions::{self, Comparer};
use crate::sql::gate::tree::{self, Direction, Expr as Tree};
use crate::types::{Eval, decline, oid};

/// A little under what Postgres allows in a row.
pub const MAX_COLUMNS: usize = 1600;

/// The select list. Values that are only sorted or grouped by come after the named ones.
#[derive(Default)]
struct Targets {
    names: Vec<String>,
    exprs: Vec<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn select(&mut self, tree: &'a tree::Select, sorts: &'a [tree::Sort], role: Role) -> Eval<Query> {
        self.level().definitions = tree.windows.iter().map(|(name, window)| (name.as_str(), window, false)).collect();
        let mut select = Box::new(Select { from: self.sources(&tree.from)?, ..Select::default() });
        // EXISTS ignores its columns, so `*` there must not count as reading the ones that are withheld.
        let is_bare = sorts.is_empty() && tree.distinct_on.is_none() && tree.group.is_empty() && tree.having.is_none();
        let ignored = matches!((role, &tree.targets[..]), (Role::Exists, [(Tree::Star(name), _)]) if name.is_empty());
        let mut targets = Targets::default();
        if !(ignored && is_bare && !select.from.is_empty() && self.user.is_none()) {
            self.allowing(Allowed::Sets, |binder| binder.targets(&tree.targets, &mut targets))?;
        }
        if let Some(filter) = &tree.filter {
            select.filter = self.boolean(filter)?.conjuncts();
        }
        if let Some(having) = &tree.having {
            select.having = Some(self.allowing(Allowed::Aggregates, |binder| binder.boolean(having))?);
        }
        let (mut order, mut group) = (Vec::new(), Vec::new());
        for sort in sorts {
            let column = self.target(&mut targets, &sort.expr, Allowed::Sets)?;
            order.push(self.sort_key(&mut targets.exprs, column, sort.direction)?);
        }
        for key in &tree.group {
            let column = self.target(&mut targets, key, Allowed::Scalars)?;
            group.push(self.sort_key(&mut targets.exprs, column, Direction::default())?);
        }
        let distinct =
            tree.distinct_on.as_ref().map(|keys| self.distinct(&mut targets, keys, &mut order)).transpose()?;

        let Targets { names, exprs } = targets;
        ensure(exprs.len() <= MAX_COLUMNS, "too many columns")?;
        select.targets = exprs;
        if role != Role::Operand {
            (0..names.len()).try_for_each(|column| self.settle(&mut select.targets, column))?;
        }
        self.finish_select(&mut select, group, matches!(distinct, Some(Distinct::On(_))))?;
        let column = |(name, expr)| {
            Ok(Output { origin: self.origin(expr), fold: self.column_fold(expr)?, ..Output::of(name, expr) })
        };
        let columns = names.into_iter().zip(&select.targets).map(column).collect::<Eval<_>>()?;
        Ok(Query { distinct, order, ..Query::new(Body::Select(select), columns) })
    }

    fn finish_select(&mut self, select: &mut Select, group: Vec<Key>, distinct_on: bool) -> Eval<()> {
        let level = self.level();
        if level.definitions.iter().any(|(.., used)| !used) {
            return decline("a window that is defined and not used");
        }
        if distinct_on && !level.sets.calls.is_empty() {
            return decline("DISTINCT ON with a set-returning function");
        }
        select.aggregates = std::mem::take(&mut level.aggregates);
        select.windows = std::mem::take(&mut level.windows);
        select.sets = std::mem::take(&mut level.sets);
        if !group.is_empty() || !select.aggregates.calls.is_empty() || select.having.is_some() {
            self.check_grouping(select, &group)?;
            select.group = Some(group);
        }
        Ok(())
    }

    fn targets(&mut self, written: &'a [(Tree, Option<String>)], targets: &mut Targets) -> Eval<()> {
        for (tree, alias) in written {
            let columns = match (tree, alias) {
                (Tree::Star(name), _) => self.star(name)?,
                (Tree::Fields(record), _) => self.all_fields(record)?,
                (_, Some(alias)) => vec![(alias.clone(), self.expr(tree)?)],
                (_, None) => vec![(label::of(tree, self.cx.catalog.version())?.to_owned(), self.expr(tree)?)],
            };
            for (name, expr) in columns {
                targets.names.push(name);
                targets.exprs.push(expr);
            }
        }
        Ok(())
    }

    fn all_fields(&mut self, tree: &'a Tree) -> Eval<Vec<(String, Expr)>> {
        let record = self.expr(tree)?;
        let fields = functions::fields_of(self.cx, &record.ty)?;
        let field = |(place, (name, _)): (usize, &(String, _))| {
            let record = self.expr(tree)?;
            Ok((name.clone(), self.field(record, place)?))
        };
        fields.iter().enumerate().map(field).collect()
    }

    /// The place of what ORDER BY, GROUP BY or DISTINCT ON names: by label, by number, or as an
    /// expression. In GROUP BY, which allows only scalars, a column of FROM hides a label.
    fn target(&mut self, targets: &mut Targets, tree: &'a Tree, allowed: Allowed) -> Eval<usize> {
        self.cx.budget.spend(targets.exprs.len() / 4)?;
        let hidden = match (tree, self.levels.last()) {
            (Tree::Column(name), Some(level)) if allowed == Allowed::Scalars && name.len() == 1 => {
                self.column_in(level, &name[0])?.is_some()
            }
            _ => false,
        };
        let Targets { names, exprs } = targets;
        if !hidden && let Some(column) = result_column(names.iter(), tree, |a, b| exprs[a] == exprs[b])? {
            return Ok(column);
        }
        let expr = self.allowing(allowed, |binder| binder.expr(tree))?;
        Ok(exprs.iter().position(|other| *other == expr).unwrap_or_else(|| {
            exprs.push(expr);
            exprs.len() - 1
        }))
    }

    fn distinct(&mut self, targets: &mut Targets, written: &'a [Tree], order: &mut Vec<Key>) -> Eval<Distinct> {
        if written.is_empty() {
            let width = targets.names.len();
            ensure(order.iter().all(|key| key.column < width), "DISTINCT is ordered by something it does not select")?;
            return (0..width)
                .map(|column| self.sort_key(&mut targets.exprs, column, Direction::default()))
                .collect::<Eval<_>>()
                .map(Distinct::Rows);
        }
        let mut keys = Vec::new();
        for key in written {
            let column = self.target(targets, key, Allowed::Sets)?;
            keys.push(self.sort_key(&mut targets.exprs, column, Direction::default())?);
        }
        let among = |keys: &[Key], key: &Key| keys.iter().any(|other| other.column == key.column);
        let leading = order.iter().take_while(|key| among(&keys, key)).count();
        let missing: Vec<Key> = keys.iter().filter(|key| !among(&order[..leading], key)).cloned().collect();
        let agrees =
            leading == order.len() || (missing.is_empty() && !order[leading..].iter().any(|key| among(&keys, key)));
        ensure(agrees, "DISTINCT ON does not match the start of ORDER BY")?;
        order.extend(missing);
        Ok(Distinct::On(keys))
    }

    /// Makes an untyped value text, in its place.
    fn settle(&mut self, exprs: &mut [Expr], column: usize) -> Eval<()> {
        if exprs[column].ty.oid == oid::UNKNOWN {
            exprs[column] = self.typed(exprs[column].clone())?;
        }
        Ok(())
    }

    pub(super) fn sort_key(&mut self, exprs: &mut [Expr], column: usize, direction: Direction) -> Eval<Key> {
        self.settle(exprs, column)?;
        Ok(Key {
            column,
            comparer: Comparer::new(self.cx, &exprs[column].ty, exprs[column].collation.oid())?,
            direction,
        })
    }
}

/// The result column that a bare name or a number stands for. `same` tells if two columns of one
/// name have the same value.
pub fn result_column<'n>(
    names: impl ExactSizeIterator<Item = &'n String>,
    tree: &Tree,
    same: impl Fn(usize, usize) -> bool,
) -> Eval<Option<usize>> {
    match tree {
        Tree::Column(name) if name.len() == 1 => {
            let mut named = names.enumerate().filter(|(_, label)| **label == name[0]).map(|(column, _)| column);
            let Some(first) = named.next() else { return Ok(None) };
            ensure(named.all(|other| same(first, other)), "a result column's name is ambiguous").and(Ok(Some(first)))
        }
        Tree::Number(digits) => match digits.parse::<usize>() {
            Ok(number) if (1..=names.len()).contains(&number) => Ok(Some(number - 1)),
            _ => invalid("no result column has that number"),
        },
        Tree::Null | Tree::Bool(_) | Tree::String(_) => invalid("sorting or grouping by a constant"),
        _ => Ok(None),
    }
}
