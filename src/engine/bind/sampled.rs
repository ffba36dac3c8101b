//! Works out how much of a user's relation a statement needs: any few rows, the distinct values of
//! one column, or all of it.

use std::collections::BTreeSet;

use super::Binder;
use super::from::stored;
use crate::catalog::{Dialect, Relation};
use crate::engine::bound::{Body, Distinct, Expr, From, Op, Output, Query, Select, Slot, Stored, UserRead};
use crate::types::{Eval, Keeping, decline};

pub struct UserScan<'a> {
    pub relation: &'a Relation,
    /// Its place in the statement's tables.
    table: usize,
    pub range: usize,
    pub columns_read: BTreeSet<usize>,
    /// The comparisons of IN, ANY and ALL with a subquery's rows, in whatever clause.
    pub subquery_conditions: Vec<Expr>,
}

impl UserScan<'_> {
    /// The attribute numbers of `columns_read`, ascending.
    pub fn list_columns(&self) -> Vec<i16> {
        self.columns_read.iter().map(|&index| self.relation.attributes[index].field.column).collect()
    }
}

impl<'a> Binder<'a> {
    /// The relation's columns. Its range must be the next one added.
    pub(super) fn user_relation(&mut self, relation: &'a Relation) -> Eval<Vec<Output>> {
        if self.user.is_some() {
            return decline("combines user data");
        }
        if !relation.attributes.iter().any(|attribute| attribute.readable) {
            return decline(format!("the role may not read {}.{}", relation.schema, relation.name));
        }
        let table = self.statement.tables.len();
        let range = self.ranges.len();
        self.user =
            Some(UserScan { relation, table, range, columns_read: BTreeSet::new(), subquery_conditions: Vec::new() });
        self.statement.reads.data = true;
        self.statement.tables.push(Stored::User(UserRead {
            relation: relation.oid,
            reader: None,
            streams: false,
            list: None,
            columns: Vec::new(),
            may_fetch: false,
        }));
        let columns = relation.attributes.iter().map(|attribute| {
            let keeping = if attribute.readable { Keeping::Exact } else { Keeping::Withheld };
            stored(&attribute.field, attribute.declared_type, attribute.collation, keeping)
        });
        Ok(columns.collect())
    }

    pub(super) fn settle_user_read(&mut self) -> Eval<()> {
        let Some(user) = self.user.take() else { return Ok(()) };
        if self.is_key_lookup(&user)? {
            return decline("lookup by a unique key");
        }
        let UserScan { relation, table, range, ref columns_read, .. } = user;
        let queries = &mut self.statement.queries;
        if queries
            .iter()
            .filter_map(select_of)
            .any(|select| !select.aggregates.calls.is_empty() || !select.windows.calls.is_empty())
        {
            return decline("aggregate over user data");
        }
        let Stored::User(read) = &mut self.statement.tables[table] else { return Ok(()) };
        read.columns = user.list_columns();
        let root_scans = queries.last().and_then(select_of).into_iter().flat_map(|root| &root.from);
        read.may_fetch = root_scans.flat_map(From::scans).any(|scan| scan.range == range);

        let reads_only_it = |select: &Select| matches!(&select.from[..], [From::Scan(scan)] if scan.range == range);
        let Some(reader) = queries.iter().position(|query| select_of(query).is_some_and(reads_only_it)) else {
            return Ok(());
        };
        let Query { body: Body::Select(select), distinct, order, .. } = &mut queries[reader] else { return Ok(()) };

        let one_to_one = select.group.is_none() && select.sets.calls.is_empty() && distinct.is_none();
        read.reader = Some(reader);
        read.streams = one_to_one && order.is_empty() && select.filter.iter().all(Expr::is_constant);
        let keys = match (&select.group, &*distinct) {
            (Some(keys), _) | (None, Some(Distinct::Rows(keys))) => &keys[..],
            _ => &[],
        };
        let slot = columns_read.first().map(|&column| Slot { range, column }).filter(|&slot| {
            let is_key = keys.iter().any(|key| select.targets[key.column].op == Op::Column(slot));
            is_key && columns_read.iter().all(|&column| column == slot.column)
        });
        // The warehouse sorted the list, so ordering by its column needs no collation.
        for key in order.iter_mut() {
            if let Some(slot) = slot.filter(|&slot| select.targets[key.column].op == Op::Column(slot)) {
                select.targets.push(Expr { op: Op::Rank(slot), ..select.targets[key.column].clone() });
                key.column = select.targets.len() - 1;
            }
        }
        read.list = slot.map(|slot| relation.attributes[slot.column].field.column);
        Ok(())
    }

    /// Another warehouse has its own types and rules, so there only plain columns are passed on.
    pub(super) fn check_dialect(&self) -> Eval<()> {
        if self.cx.catalog.dialect() == Dialect::Postgres || (self.statement.reads.tools && !self.statement.reads.data)
        {
            return Ok(());
        }
        let is_plain = match (&self.statement.queries[..], &self.statement.tables[..]) {
            ([query], [Stored::User(read)]) if read.streams && self.statement.parameters.is_empty() => {
                let keeps_name =
                    |column: &Output| column.name == column.name.to_lowercase() || self.is_stored_name(column);
                select_of(query).is_some_and(|select| {
                    let columns = !select.targets.is_empty()
                        && select.targets.iter().all(|target| matches!(target.op, Op::Column(_)));
                    let filter = select.filter.iter().all(|test| matches!(test.op, Op::Const(_)));
                    columns && filter
                }) && query.columns.iter().all(keeps_name)
            }
            _ => false,
        };
        if is_plain { Ok(()) } else { decline("the warehouse is not a known Postgres") }
    }

    /// Redshift folds even a quoted alias to lower case.
    fn is_stored_name(&self, column: &Output) -> bool {
        self.ranges[0].columns.iter().any(|stored| stored.origin == column.origin && stored.name == column.name)
    }
}

fn select_of(query: &Query) -> Option<&Select> {
    if let Body::Select(select) = &query.body { Some(select) } else { None }
}
