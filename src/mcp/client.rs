//! Calls the `scout` functions, and turns their rows into text for a model or a person.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::future::BoxFuture;
use itertools::Itertools;
use parking_lot::Mutex;

use super::connection::{Answer, Exchange, Request, exchange};
use super::query;
use crate::upstream::Connection;

/// No result depends on these. With `client_encoding`, a database in another encoding gets local answers too.
const STARTUP: [(&str, &str); 2] = [("application_name", "pgscout"), ("client_encoding", "UTF8")];
const MAX_IDLE_CONNECTIONS: usize = 4;

/// Logs in to a proxy, wherever that is by now.
pub trait Dial: Send + Sync {
    fn dial<'a>(&'a self, startup: &'a [(String, String)]) -> BoxFuture<'a, Result<Connection>>;
}

/// Calls may overlap: each has a connection to itself.
pub struct Client {
    proxy: Arc<dyn Dial>,
    idle: Mutex<Vec<Connection>>,
}

impl Client {
    pub fn new(proxy: Arc<dyn Dial>) -> Self {
        Self { proxy, idle: Mutex::default() }
    }

    pub async fn search(&self, query: &str, max_results: Option<u32>) -> Result<String> {
        let max_results = max_results.map(|count| count.to_string());
        let arguments = [query].into_iter().chain(max_results.as_deref()).collect_vec();
        let hits = self.call("search_catalog", &arguments).await?;
        let texts = hits.rows.iter().map(|row| match &row[..] {
            [Some(schema), Some(name), Some(score), Some(matched), Some(detail)] => {
                Ok(format!("{schema}.{name} (score {score}; matched {matched})\n  {}", detail.lines().join("\n  ")))
            }
            other => last_cell(other).map(str::to_owned),
        });
        texts.process_results(|mut texts| texts.join("\n"))
    }

    pub async fn describe(&self, tables: &[String]) -> Result<String> {
        ensure!(!tables.is_empty(), "name at least one table");
        let descriptions = self.call("describe_tables", &tables.iter().map(String::as_str).collect_vec()).await?;
        descriptions.rows.iter().map(|row| last_cell(row)).process_results(|mut texts| texts.join("\n"))
    }

    pub async fn schema(&self, budget: Option<u32>) -> Result<String> {
        let budget = budget.map(|budget| budget.to_string());
        only_cell(self.call("schema", budget.as_deref().as_slice()).await?)
    }

    pub async fn save_learning(&self, insight: &str, context: &str) -> Result<String> {
        let saved = self.call("save_learning", &[insight, context]).await?;
        let Some([Some(id), Some(is_new), Some(tables)]) = saved.rows.first().map(Vec::as_slice) else {
            return Err(anyhow!(UNEXPECTED));
        };
        Ok(format!("{} as learning {id}, about {tables}.", if is_new == "t" { "Saved" } else { "Already known" }))
    }

    /// One column of `scout.status`.
    pub async fn status(&self, column: &'static str) -> Result<String> {
        only_cell(self.ask(&Request::new(&format!("SELECT {column} FROM scout.status"), &[])).await?)
    }

    pub async fn run_query(&self, sql: &str, max_rows: Option<u32>) -> Result<String> {
        let (request, max_rows) = query::request(sql, max_rows)?;
        Ok(query::render(&self.ask(&request).await?, max_rows))
    }

    async fn call(&self, function: &str, arguments: &[&str]) -> Result<Answer> {
        let placeholders = (1..=arguments.len()).map(|number| format!("${number}")).join(", ");
        self.ask(&Request::new(&format!("SELECT * FROM scout.{function}({placeholders})"), arguments)).await
    }

    /// Every request can be repeated, so one that meets a proxy that has gone is sent again.
    async fn ask(&self, request: &Request<'_>) -> Result<Answer> {
        loop {
            let idle = self.idle.lock().pop();
            let was_idle = idle.is_some();
            let mut connection = match idle {
                Some(connection) => connection,
                None => self.proxy.dial(&STARTUP.map(|(name, value)| (name.into(), value.into()))).await?,
            };
            let Exchange { answer, is_reusable } = match exchange(&mut connection, request).await {
                Ok(outcome) => outcome,
                Err(error) if was_idle && error.is_disconnection() => continue,
                Err(error) => return Err(error.into()),
            };
            if is_reusable {
                let mut idle = self.idle.lock();
                idle.push(connection);
                idle.truncate(MAX_IDLE_CONNECTIONS);
            }
            return answer.map_err(anyhow::Error::msg);
        }
    }
}

const UNEXPECTED: &str = "the proxy's answer has an unexpected form; use the same version of pgscout for both";

fn last_cell(row: &[Option<String>]) -> Result<&str> {
    row.last().and_then(Option::as_deref).context(UNEXPECTED)
}

fn only_cell(answer: Answer) -> Result<String> {
    last_cell(answer.rows.first().context(UNEXPECTED)?).map(str::to_owned)
}
