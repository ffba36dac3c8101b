//! The report, kept up to date for the dashboard by reading only what was added to the log.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Reply, blocking, internal, obstacle};
use crate::audit::report::{Builder, Model};
use crate::audit::{self, Cursor, ReadError, Reader};
use crate::server::Proxy;

/// One request reads for this long at most. The page asks again for the rest.
const BUDGET: Duration = Duration::from_secs(1);
const LIST_LENGTH: usize = 8;
/// Records cannot be taken out of a report, so its period moves on in this many steps, each a fresh start.
const STEPS: i64 = 12;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Period {
    Hour,
    #[default]
    Day,
    Week,
    All,
}

impl Period {
    fn start(self) -> Option<Timestamp> {
        let seconds = match self {
            Self::Hour => 3600,
            Self::Day => 24 * 3600,
            Self::Week => 7 * 24 * 3600,
            Self::All => return None,
        };
        let start = Timestamp::now().as_second() - seconds;
        Timestamp::from_second(start - start.rem_euclid(seconds / STEPS)).ok()
    }
}

#[derive(Deserialize)]
pub struct Request {
    #[serde(default)]
    period: Period,
}

pub struct Overview {
    proxy: Arc<Proxy>,
    /// By period.
    tallies: [Mutex<Option<Tally>>; 4],
}

struct Tally {
    since: Option<Timestamp>,
    reader: Reader,
    builder: Builder,
}

pub async fn get(State(overview): State<Arc<Overview>>, Query(request): Query<Request>) -> Reply {
    blocking(move || overview.read(request.period).map_err(internal)).await
}

impl Overview {
    pub fn new(proxy: Arc<Proxy>) -> Self {
        Self { proxy, tallies: Default::default() }
    }

    fn read(&self, period: Period) -> Result<Value, ReadError> {
        let (config, since) = (&self.proxy.config, period.start());
        let mut slot = self.tallies[period as usize].lock();
        let tally = match slot.take().filter(|tally| tally.since == since) {
            Some(tally) => slot.insert(tally),
            None => {
                let folder = audit::folder(&config.state_dir);
                let reader = Reader::new(&folder, Cursor::since(&folder, since)?);
                slot.insert(Tally { since, reader, builder: Builder::new(Model::from(&config.warehouse)) })
            }
        };
        let complete = tally.catch_up()?;
        let report = tally.builder.report(LIST_LENGTH, tally.reader.damaged());
        Ok(json!({"complete": complete, "summary": report.summary(), "html": report.html_body()}))
    }
}

impl Tally {
    /// Whether it reached the end of the log.
    fn catch_up(&mut self) -> Result<bool, ReadError> {
        let started = Instant::now();
        while started.elapsed() < BUDGET {
            let Some(record) = self.reader.next_record()? else { return Ok(true) };
            if self.since.is_none_or(|since| record.time >= since) {
                self.builder.add(&record);
            }
        }
        Ok(false)
    }
}

/// What the page shows above every view.
pub async fn status(State(proxy): State<Arc<Proxy>>) -> axum::Json<Value> {
    let (clients, warehouse_connections) = proxy.connections();
    let mut roles: Vec<_> = proxy.stores.all().iter().map(|store| store.role().to_owned()).collect();
    roles.sort();
    axum::Json(json!({
        "database": proxy.config.warehouse.target.database,
        "roles": roles,
        "clients": clients,
        "warehouse_connections": warehouse_connections,
        "observing": proxy.config.observe,
        "auditing": proxy.config.audit.enabled,
        "problem": obstacle(&proxy),
    }))
}
