//! The exploration tools for people, and the MCP server.

mod finder;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::serve::Stop;
use super::source::{BareSource, Source};
use super::terminal::{Meter, remark, say};
use crate::mcp::{self, Client};
use finder::Finder;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the exploration tools to an MCP host, on standard input and output
    Mcp {
        #[command(flatten)]
        source: BareSource,
        #[command(flatten)]
        agent: Agent,
    },
    /// Find the tables for a word or a question
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// How many tables to show [default: 5]
        #[arg(long, short = 'n', value_name = "COUNT")]
        max_results: Option<u32>,
        /// Rank by keyword if the model is not loaded yet, instead of waiting for it
        #[arg(long)]
        no_wait: bool,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        agent: Agent,
    },
    /// Show the columns, keys, profile and learnings of up to 10 tables
    Describe {
        #[arg(required = true)]
        tables: Vec<String>,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        agent: Agent,
    },
    /// Print the schema as YAML for a prompt
    Schema {
        /// The most characters to print [default: 25000]
        #[arg(long, value_name = "CHARACTERS")]
        budget: Option<u32>,
        #[command(flatten)]
        source: BareSource,
        #[command(flatten)]
        agent: Agent,
    },
}

#[derive(clap::Args)]
pub struct Agent {
    /// The agent to act as, if the settings name several
    #[arg(long, env = "PGSCOUT_AGENT", value_name = "NAME")]
    agent: Option<String>,
}

pub async fn run(command: Command) -> Result<()> {
    let (config, agent) = match &command {
        Command::Mcp { source, agent } | Command::Schema { source, agent, .. } => (source.load()?, agent),
        Command::Search { source, agent, .. } | Command::Describe { source, agent, .. } => (source.load()?, agent),
    };
    let finder = Arc::new(Finder::new(config, agent.agent.as_deref())?);
    let mut stop = Stop::listen()?;
    let outcome = tokio::select! {
        outcome = carry_out(&command, Arc::new(Client::new(finder.clone())), &finder) => outcome,
        () = stop.requested() => match command {
            Command::Mcp { .. } => Ok(()),
            _ => Err(anyhow::anyhow!("interrupted")),
        },
    };
    finder.close().await;
    outcome
}

async fn carry_out(command: &Command, client: Arc<Client>, finder: &Finder) -> Result<()> {
    let text = match command {
        Command::Mcp { .. } => return serve(client).await,
        Command::Search { query, max_results, no_wait, .. } => {
            search(&client, &query.join(" "), *max_results, !no_wait).await?
        }
        Command::Describe { tables, .. } => client.describe(tables).await?,
        Command::Schema { budget, .. } => client.schema(*budget).await?,
    };
    say(text.trim_end());
    if finder.is_hosting() && client.status("profiled_tables").await? == "0" {
        remark("No table has been profiled yet. For values and null fractions, run pgscout sync first.");
    }
    Ok(())
}

/// Answers the host at once, and meanwhile finds or starts the proxy, which can take a while.
async fn serve(client: Arc<Client>) -> Result<()> {
    let prepare = async {
        if let Err(error) = client.status("version").await {
            tracing::warn!("the tools will fail until this is put right: {error:#}");
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = mcp::serve(client.clone()) => outcome,
        never = prepare => never,
    }
}

/// The first search sets the model loading. A person would rather wait than get the poorer ranking.
async fn search(client: &Client, query: &str, max_results: Option<u32>, wait: bool) -> Result<String> {
    let first = client.search(query, max_results).await?;
    if !wait || client.status("search").await? != "indexing" {
        return Ok(first);
    }
    let meter = Meter::start();
    meter.progress()("Loading the search model", 0, 0);
    while client.status("search").await? == "indexing" {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    client.search(query, max_results).await
}
