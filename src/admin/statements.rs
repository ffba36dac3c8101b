//! The latest records, for the dashboard's feed.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::StatusCode;
use serde::Deserialize;

use super::{Reply, blocking, internal};
use crate::audit::{self, Cursor, Filter, Record, Route, Search};
use crate::server::Proxy;

const MAX_RECORDS: usize = 300;
const MAX_SEARCHED_BYTES: u64 = 64 * 1024 * 1024;
const MAX_SEARCH_BYTES: usize = 1000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    search: String,
    agent: Option<String>,
    connection: Option<u64>,
    /// Upkeep is left out unless this or `connection` asks for it.
    route: Option<Route>,
    errors: bool,
    mismatches: bool,
    /// The cursor of an earlier reply, to get only what came after it.
    file: String,
    offset: u64,
}

pub async fn get(State(proxy): State<Arc<Proxy>>, Query(request): Query<Request>) -> Reply {
    let Request { search, agent, connection, route, errors, mismatches, file, offset } = request;
    if search.len() > MAX_SEARCH_BYTES {
        return Err((StatusCode::BAD_REQUEST, format!("a search is limited to {MAX_SEARCH_BYTES} bytes")));
    }
    blocking(move || {
        let search = Some(Filter::phrase(&search).map_err(internal)?);
        let routes = route.into_iter().collect();
        let filter = Filter { search, agent, connection, routes, errors, mismatches, ..Filter::default() };
        let shows_upkeep = route.is_some() || connection.is_some();
        let wanted = |record: &Record| (shows_upkeep || record.route != Some(Route::Upkeep)) && filter.accepts(record);
        let search =
            Search { after: Cursor { file, offset }, limit: MAX_RECORDS, max_bytes: MAX_SEARCHED_BYTES, needle: b"" };
        let latest = search.latest(&audit::folder(&proxy.config.state_dir), wanted).map_err(internal)?;
        serde_json::to_value(latest).map_err(internal)
    })
    .await
}
