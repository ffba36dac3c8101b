//! Fetches a statement's tables: the catalog's, and as much of a user's relation as it needs.

use std::borrow::Cow;
use std::sync::Arc;

use super::Run;
use crate::catalog::Relation;
use crate::engine::bound::{Body, Statement, Stored, UserRead};
use crate::profile;
use crate::store::Wanted;
use crate::types::{Cells, Eval, Need, Remedy, Table, Value, decline};

#[derive(Default)]
pub struct Loaded {
    pub tables: Vec<Arc<Table>>,
    /// How many rows the sample has, if one is read.
    sampled: Option<usize>,
}

impl Loaded {
    pub fn reason(&self, statement: &Statement, count: usize) -> Cow<'static, str> {
        match self.sampled {
            Some(stored) => format!("{count} of {stored} stored rows").into(),
            None if statement.reads.tools => "a scout tool".into(),
            None if statement.reads.data => "the column's complete list of values".into(),
            None if statement.reads.catalog || statement.reads.estimates => "computed from the catalog snapshot".into(),
            None => "reads no table".into(),
        }
    }
}

impl Run<'_> {
    pub(super) fn load(&mut self, row_limit: Option<usize>) -> Eval<Loaded> {
        let mut loaded = Loaded::default();
        for stored in &self.statement.tables {
            let table = match stored {
                Stored::System(relation) => self.cx.catalog.rows(self.cx.settings, *relation)?,
                Stored::User(read) => self.user_table(read, row_limit, &mut loaded.sampled)?,
            };
            loaded.tables.push(table);
        }
        Ok(loaded)
    }

    fn user_table(
        &mut self,
        read: &UserRead,
        row_limit: Option<usize>,
        sampled: &mut Option<usize>,
    ) -> Eval<Arc<Table>> {
        let (catalog, store) = (self.cx.catalog, self.cx.store);
        let Some(relation) = catalog.relation(read.relation) else { return decline("the relation is gone") };
        let wanted = self.wanted(read, row_limit)?;
        if let Some(column) = read.list.filter(|_| wanted == Wanted::Whole) {
            match store.list(catalog, relation, column) {
                Err(declined) if *declined.remedy() == Remedy::Forward && store.may_hold_whole(relation) => {}
                list => return Ok(aligned(relation, list?)),
            }
        }
        let sample = match store.sample(catalog, self.cx.settings, relation, wanted, &read.columns) {
            Err(declined) if !read.may_fetch && matches!(declined.remedy(), Remedy::Fetch(Need::Sample { .. })) => {
                return decline("no sample is held, and none is fetched for a subquery");
            }
            sample => sample?,
        };
        *sampled = Some(sample.table.rows);
        Ok(aligned(relation, sample.table.clone()))
    }

    fn wanted(&mut self, read: &UserRead, row_limit: Option<usize>) -> Eval<Wanted> {
        let Some(reader) = read.reader else { return Ok(Wanted::Whole) };
        let query = &self.statement.queries[reader];
        let Body::Select(select) = &query.body else { return Ok(Wanted::Whole) };
        if select.filter.iter().any(|test| self.inputs.get(test).is_some_and(|value| *value != Value::Bool(true))) {
            return Ok(Wanted::Rows(0));
        }
        if !query.limit.iter().chain(&query.offset).all(|count| count.is_constant()) {
            return Ok(Wanted::Whole);
        }
        Ok(match self.bounds(query, row_limit.filter(|_| reader == self.statement.root()))? {
            (_, Some(0)) => Wanted::Rows(0),
            (offset, Some(limit)) if read.streams => {
                u32::try_from(offset.saturating_add(limit)).map_or(Wanted::Whole, Wanted::Rows)
            }
            _ => Wanted::Whole,
        })
    }
}

/// Puts each column where the relation has it. The others get no cells, since the statement reads none.
fn aligned(relation: &Relation, table: Arc<Table>) -> Arc<Table> {
    if table.columns.len() == relation.attributes.len() {
        return table;
    }
    let columns = relation.attributes.iter().map(|attribute| {
        match table.columns.binary_search_by_key(&attribute.field.column, |column| column.field.column) {
            Ok(index) => table.columns[index].clone(),
            Err(_) => profile::column(attribute, Cells::from_iter([])),
        }
    });
    Arc::new(Table { columns: columns.collect(), rows: table.rows })
}
