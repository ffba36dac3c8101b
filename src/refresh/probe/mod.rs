//! The statements that read users' tables. Each is one round trip and one read-only transaction,
//! with timeouts that end with it.

mod measures;
mod rows;

use std::time::Duration;

use serde_json::{Map, Value};
use tokio::time::Instant;

pub use measures::Statistics;

use super::{RESET_SESSION, mark};
use crate::catalog::{Attribute, Catalog, Dialect, Relation};
use crate::config::Profile;
use crate::profile::Rendering;
use crate::store::{Mark, Store};
use crate::upstream::{Answer, Error, Query, Upkeep};

/// Under READ COMMITTED the rows are never older than the position read before them.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY";
/// `row_security = off` makes a policy that is newer than the catalog an error, not a filter.
const FIXED_SETTINGS: [(&str, &str); 3] = [("row_security", "off"), ("synchronize_seqscans", "off"), ("jit", "off")];
const ANSWER_BYTES: usize = 64 << 20;
/// The proxy notices a pass's deadline first. The server's timeout is for a cancel request that is lost.
const DEADLINE_GRACE: Duration = Duration::from_millis(500);

pub struct Prober<'a> {
    pub upkeep: &'a mut Upkeep,
    pub store: &'a Store,
    pub catalog: &'a Catalog,
    pub settings: &'a Profile,
    /// The end of the profiling pass. `None` when a client is waiting.
    pub deadline: Option<Instant>,
}

/// How a probe is run, beyond its text.
#[derive(Default)]
struct Conditions<'a> {
    rendering: Option<&'a Rendering>,
    /// Read the commit position first.
    marked: bool,
    max_bytes: Option<usize>,
}

struct Reading {
    answer: Answer,
    mark: Mark,
}

impl Prober<'_> {
    async fn ask(&mut self, query: Query<'_>) -> Result<Answer, Error> {
        Ok(self.run(query, Conditions::default()).await?.answer)
    }

    async fn run(&mut self, query: Query<'_>, conditions: Conditions<'_>) -> Result<Reading, Error> {
        let reason = query.reason;
        let settings = self.local_settings(conditions.rendering);
        let settings = [Some(settings.as_str())];
        let timeout = format!("SET LOCAL statement_timeout TO {}", milliseconds(self.statement_timeout()));
        let is_postgres = self.catalog.dialect() == Dialect::Postgres;
        let is_marked = is_postgres && conditions.marked;

        let mut queries = if is_postgres {
            let prelude = [BEGIN].into_iter().chain(RESET_SESSION).map(|sql| Query::new(sql, &[], reason));
            prelude.chain([Query::new(include_str!("settings.sql"), &settings, reason)]).collect()
        } else {
            vec![Query::new("BEGIN READ ONLY", &[], reason), Query::new(&timeout, &[], reason)]
        };
        queries.extend(is_marked.then(|| Query::new(mark::SQL, &[], reason)));
        queries.extend([query, Query::new("ROLLBACK", &[], reason)]);

        let ticket = self.store.ticket();
        let outcome = self.upkeep.batch(&queries, conditions.max_bytes.unwrap_or(ANSWER_BYTES)).await;
        if self.upkeep.is_in_transaction() {
            self.upkeep.simple("ROLLBACK", reason).await?;
        }
        let mut answers = outcome?.into_iter().rev().skip(1);
        let answer = answers.next().unwrap_or_default();
        let mark = mark::read(&answers.next().filter(|_| is_marked).unwrap_or_default(), ticket);
        Ok(Reading { answer, mark })
    }

    fn statement_timeout(&self) -> Duration {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()) + DEADLINE_GRACE);
        self.settings.statement_timeout.min(left.unwrap_or(Duration::MAX))
    }

    /// As a JSON object.
    fn local_settings(&self, rendering: Option<&Rendering>) -> String {
        let timeouts = [("statement_timeout", self.statement_timeout()), ("lock_timeout", self.settings.lock_timeout)];
        let timeouts = timeouts.map(|(name, limit)| (name, Value::from(milliseconds(limit))));
        // Work that no client waits for takes one of the warehouse's cores, not several.
        let background = self.deadline.map(|_| ("max_parallel_workers_per_gather", "0"));
        let others =
            FIXED_SETTINGS.into_iter().chain(background).chain(rendering.into_iter().flat_map(Rendering::iter));
        let all = others.map(|(name, value)| (name, Value::from(value))).chain(timeouts);
        Value::Object(all.map(|(name, value)| (name.to_owned(), value)).collect::<Map<_, _>>()).to_string()
    }
}

/// Never 0, which would turn the timeout off.
fn milliseconds(limit: Duration) -> i32 {
    i32::try_from(limit.as_millis()).unwrap_or(i32::MAX).max(1)
}

fn quoted(name: &str) -> String {
    postgres_protocol::escape::escape_identifier(name)
}

fn table_name(relation: &Relation) -> String {
    format!("{}.{}", quoted(&relation.schema), quoted(&relation.name))
}

fn column_name(attribute: &Attribute) -> String {
    quoted(&attribute.field.name)
}
