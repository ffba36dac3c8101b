//! Tables, profiles and learnings, as one role's agents are shown them.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, Reply, blocking};
use crate::explore::{Guide, Table};
use crate::profile::Distinct;
use crate::server::Proxy;
use crate::store::Store;
use crate::types::Oid;

const MAX_LISTED: usize = 500;

#[derive(Deserialize)]
pub struct Listing {
    role: String,
    #[serde(default)]
    search: String,
}

impl Listing {
    fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let search = self.search.to_lowercase();
        move |text| search.is_empty() || text.to_lowercase().contains(&search)
    }
}

#[derive(Deserialize)]
pub struct Choice {
    role: String,
    oid: Oid,
}

async fn with_guide(
    proxy: Arc<Proxy>,
    role: String,
    answer: impl FnOnce(&Guide, &Store) -> Result<Value, Failure> + Send + 'static,
) -> Reply {
    blocking(move || {
        // Not `Stores::of`, which would make a store for any name.
        let store = proxy.stores.all().into_iter().find(|store| store.role() == role);
        let store = store.ok_or((StatusCode::NOT_FOUND, "no agent uses this warehouse role".into()))?;
        let catalog = store.catalog().ok_or((StatusCode::NOT_FOUND, "this role's catalog is not loaded yet".into()))?;
        answer(&proxy.explorer.guide(&catalog, &store), &store)
    })
    .await
}

pub async fn tables(State(proxy): State<Arc<Proxy>>, Query(listing): Query<Listing>) -> Reply {
    let matches = listing.matcher();
    with_guide(proxy, listing.role, move |guide, store| {
        let all = &guide.view().tables;
        let is_described =
            |name: &str, comment: &Option<String>| matches(name) || comment.as_deref().is_some_and(&matches);
        let found = all.iter().filter(|table| {
            is_described(&table.qualified(), &table.comment)
                || table.columns.iter().any(|column| is_described(&column.name, &column.comment))
        });
        let found: Vec<_> = found.collect();
        let listed = found.iter().take(MAX_LISTED).map(|table| heading(guide, table));
        Ok(json!({
            "tables": listed.collect::<Vec<_>>(),
            "matching": found.len(),
            "total": all.len(),
            "profiled": guide.profiled_tables(),
            "age_seconds": store.age().map(|age| age.as_secs()),
        }))
    })
    .await
}

fn heading(guide: &Guide, table: &Table) -> Value {
    json!({
        "oid": table.oid,
        "schema": table.schema,
        "name": table.name,
        "kind": table.kind.unwrap_or("table"),
        "rows": guide.rows(table),
    })
}

pub async fn table(State(proxy): State<Arc<Proxy>>, Query(Choice { role, oid }): Query<Choice>) -> Reply {
    with_guide(proxy, role, move |guide, _| {
        let all = &guide.view().tables;
        let index = all.iter().position(|table| table.oid == oid);
        let index = index.ok_or((StatusCode::NOT_FOUND, "this role can read no such table".into()))?;
        let table = &all[index];
        let profile = guide.profile(table);
        let columns = table.columns.iter().enumerate().map(|(at, column)| {
            let found = profile.and_then(|profile| profile.columns.get(&column.name));
            let (values, at_least) = match found.and_then(|found| found.distinct.as_ref()) {
                Some(Distinct::All { values, has_null }) => {
                    (Some(values.iter().map(Some).chain(has_null.then_some(None)).collect::<Vec<_>>()), None)
                }
                Some(Distinct::AtLeast(count)) => (None, Some(count)),
                None => (None, None),
            };
            let links = table.references.iter().filter(|link| link.columns.contains(&at));
            let links = links.map(|link| json!({"oid": all[link.other].oid, "name": all[link.other].qualified()}));
            json!({
                "name": column.name,
                "type": column.type_name,
                "not_null": column.not_null,
                "primary_key": table.primary_key.contains(&at),
                "references": links.collect::<Vec<_>>(),
                "comment": column.comment,
                "null_fraction": found.and_then(|found| found.null_fraction),
                "values": values,
                "values_as_of": guide.get_list_time_if_outdated(table, column),
                "distinct_at_least": at_least,
            })
        });
        Ok(json!({
            "table": heading(guide, table),
            "comment": table.comment,
            "row_security": table.row_security,
            "profiled_at": profile.map(|profile| profile.profiled_at),
            "newest": profile.and_then(|profile| profile.newest),
            "columns": columns.collect::<Vec<_>>(),
            "description": guide.format_table(index),
        }))
    })
    .await
}

/// Newest first.
pub async fn learnings(State(proxy): State<Arc<Proxy>>, Query(listing): Query<Listing>) -> Reply {
    let matches = listing.matcher();
    with_guide(proxy, listing.role, move |guide, _| {
        let notes = guide.learnings().iter().rev().filter(|note| {
            let learning = &note.learning;
            [&learning.insight, &learning.context, &learning.author, &learning.tables()]
                .iter()
                .any(|text| matches(text))
        });
        let notes: Vec<_> = notes.collect();
        let listed = notes.iter().take(MAX_LISTED).map(|note| {
            json!({
                "id": note.learning.id,
                "insight": note.learning.insight,
                "context": note.learning.context,
                "author": note.learning.author,
                "saved_at": note.learning.saved_at,
                "tables": note.learning.tables(),
                "gone": note.gone,
            })
        });
        Ok(json!({"learnings": listed.collect::<Vec<_>>(), "matching": notes.len()}))
    })
    .await
}
