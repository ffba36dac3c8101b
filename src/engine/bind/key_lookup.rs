//! Recognises a lookup by a unique key, such as `SELECT state FROM jobs WHERE id = 1`. That is a real
//! query: its client wants the row as it is now, so no sample answers it.
//!
//! A column is *constrained* if a condition may hold it to given values. Every condition that reads
//! the column counts, except the few kinds that plainly do not, such as `id > 5`. A statement that
//! constrains every column of a unique index is a lookup. A false positive only forwards it.

use foldhash::HashSet;

use super::Binder;
use super::sampled::UserScan;
use crate::catalog::{Catalog, Relation, RelationKind, Row, closure, oid_value};
use crate::engine::bound::{Body, Expr, From, Op};
use crate::types::{Eval, oid};

/// The columns of the user's relation that the conditions read, by attribute number.
#[derive(Default)]
struct Constraints {
    constrained: HashSet<i16>,
    /// Compared once with `<`, `<=`, `>` or `>=`. A second bound constrains the column.
    bounded: HashSet<i16>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ConditionKind {
    /// It excludes values, or searches text.
    Unselective,
    Bound,
    Constraint,
}

impl Binder<'_> {
    pub(super) fn is_key_lookup(&self, scan: &UserScan) -> Eval<bool> {
        let mut conditions: Vec<&Expr> = scan.subquery_conditions.iter().collect();
        for query in &self.statement.queries {
            if let Body::Select(select) = &query.body {
                conditions.extend(select.filter.iter().chain(&select.having));
                select.from.iter().for_each(|item| collect_join_conditions(item, &mut conditions));
            }
        }
        let mut constraints = Constraints::default();
        conditions.iter().try_for_each(|condition| self.add_condition(scan, condition, false, &mut constraints))?;
        if constraints.constrained.is_empty() {
            return Ok(false);
        }
        self.has_unique_index(scan.relation, &constraints.constrained)
    }

    fn add_condition(&self, scan: &UserScan, condition: &Expr, negated: bool, found: &mut Constraints) -> Eval<()> {
        if matches!(condition.op, Op::And | Op::Or | Op::Not) {
            let negated = negated != (condition.op == Op::Not);
            return condition.args.iter().try_for_each(|term| self.add_condition(scan, term, negated, found));
        }
        let kind = classify_condition(condition, negated);
        if kind == ConditionKind::Unselective {
            return Ok(());
        }
        for slot in condition.slots(&self.statement.queries) {
            let columns = match self.ranges[slot.range].columns.get(slot.column).map(|output| output.origin) {
                Some((table, column)) if table == scan.relation.oid && column > 0 => vec![column],
                // A subquery's computed column can derive from any column that the statement reads.
                _ => scan.list_columns(),
            };
            self.cx.budget.spend(columns.len())?;
            for column in columns {
                if kind == ConditionKind::Constraint || !found.bounded.insert(column) {
                    found.constrained.insert(column);
                }
            }
        }
        Ok(())
    }

    /// Whether `columns` cover a unique index of `relation` or of a descendant. The snapshot does not
    /// map a view's columns to its tables', so any unique index under a view counts.
    fn has_unique_index(&self, relation: &Relation, columns: &HashSet<i16>) -> Eval<bool> {
        let catalog = self.cx.catalog;
        let is_view = relation.kind == RelationKind::View;
        let roots = if is_view { &relation.reads[..] } else { &[relation.oid] };
        let fields = relation.attributes.iter().map(|attribute| &attribute.field);
        let names: HashSet<&str> =
            fields.filter(|field| columns.contains(&field.column)).map(|field| field.name.as_str()).collect();

        let tables = roots.iter().flat_map(|&root| closure(root, |parent| catalog.children(parent)));
        for table in tables.filter_map(|oid| catalog.relation(oid)) {
            self.cx.budget.spend(table.attributes.len())?;
            // A child has its parent's column names, but not always its column numbers.
            let is_constrained = |number: i64| {
                let mut fields = table.attributes.iter().map(|attribute| &attribute.field);
                is_view || fields.any(|field| i64::from(field.column) == number && names.contains(field.name.as_str()))
            };
            let indexes = catalog.rows_where("pg_index", "indrelid", &oid_value(table.oid));
            let mut unique_indexes = indexes.filter(|index| index.flag("indisunique"));
            if unique_indexes.any(|index| is_key_constrained(catalog, index, is_constrained)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn collect_join_conditions<'a>(item: &'a From, conditions: &mut Vec<&'a Expr>) {
    if let From::Join(join) = item {
        conditions.extend(&join.on);
        collect_join_conditions(&join.left, conditions);
        collect_join_conditions(&join.right, conditions);
    }
}

fn classify_condition(condition: &Expr, negated: bool) -> ConditionKind {
    // An operand can be a condition itself, as in `(id = 1) <> false`.
    if condition.has_subquery() || condition.args.iter().any(|arg| arg.ty.oid == oid::BOOL) {
        return ConditionKind::Constraint;
    }
    match &condition.op {
        Op::IsNull { negated: is_not_null, .. } if *is_not_null != negated => ConditionKind::Unselective,
        Op::IsDistinct(_) if !negated => ConditionKind::Unselective,
        Op::Call(routine) | Op::Quantified(routine, _) => match (routine.name.as_str(), negated) {
            ("<>" | "!~~" | "!~~*", false) | ("=" | "~~" | "~~*", true) => ConditionKind::Unselective,
            ("~~" | "~~*", false) if condition.args.last().is_some_and(has_wildcard) => ConditionKind::Unselective,
            ("<" | "<=" | ">" | ">=", _) => ConditionKind::Bound,
            _ => ConditionKind::Constraint,
        },
        _ => ConditionKind::Constraint,
    }
}

fn has_wildcard(pattern: &Expr) -> bool {
    let Op::Const(value) = &pattern.op else { return false };
    value.as_str().is_some_and(|text| text.contains('%') && !text.contains('\\'))
}

/// `index` is a row of `pg_index`. In `indkey`, 0 stands for an expression, whose columns are among
/// the index's dependencies.
fn is_key_constrained(catalog: &Catalog, index: Row, is_constrained: impl Fn(i64) -> bool) -> bool {
    let table = index.oid("indrelid");
    let is_expression_constrained = || {
        let dependencies = catalog.rows_where("pg_depend", "objid", index.get("indexrelid"));
        dependencies.filter(|row| row.oid("refobjid") == table).any(|row| is_constrained(row.int("refobjsubid")))
    };
    let mut key = index.items("indkey").iter().take(index.int("indnkeyatts") as usize);
    key.all(|number| match number.as_int() {
        Some(number @ 1..) => is_constrained(number),
        _ => is_expression_constrained(),
    })
}
