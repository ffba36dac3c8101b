//! `pgscout demo`: an agent's exploration of the example warehouse, with and without the proxy.

mod postgres;

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use super::serve::{Running, Stop};
use super::terminal::{Meter, remark, say};
use crate::audit::Route;
use crate::config::{Admin, Config, parse_address};
pub use postgres::Postgres;

/// One statement a line.
const TOUR: &str = include_str!("tour.sql");
const RUNS: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where the proxy listens [default: 127.0.0.1:6543, or a free port]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Where the dashboard listens [default: a free port]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    admin: Option<SocketAddr>,
}

pub async fn run(arguments: Arguments) -> Result<()> {
    remark("Starting a throwaway Postgres and loading a bicycle retailer's warehouse...");
    let postgres = Postgres::start()?;
    postgres.load_warehouse()?;
    let warehouse = postgres.url(Postgres::OWNER, Postgres::DATABASE);

    let mut stop = Stop::listen()?;
    let state_dir = tempfile::Builder::new().prefix("pgscout-demo-").tempdir()?;
    let any_port = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    let mut config = Config::for_own_server(&warehouse, state_dir.path())?;
    config.listen = arguments.listen.unwrap_or(TcpListener::bind(config.listen).map_or(any_port, |_| config.listen));
    config.admin = Some(Admin { listen: arguments.admin.unwrap_or(any_port), token: None });
    // A demo should download nothing.
    config.search.semantic = false;

    let running = tokio::select! {
        running = show(config, &warehouse) => running?,
        () = stop.requested() => return Ok(()),
    };
    stop.requested().await;
    running.drain(&mut stop).await
}

async fn show(config: Config, warehouse: &str) -> Result<Running> {
    let running = Running::start(config).await?;
    running.proxy.sync(Meter::start().progress()).await?;
    let password = Postgres::password(Postgres::OWNER);
    let url = running.url(Postgres::OWNER).replacen('@', &format!(":{password}@"), 1);
    let (proxied, direct) = (connect(&url).await?, connect(warehouse).await?);

    say(format_args!("\nAn agent explores. Each time is the median of {RUNS} runs, with Postgres on this machine."));
    for sql in TOUR.lines() {
        let (outcome, through) = measure(&proxied, sql).await?;
        running.proxy.log.flush();
        let record = running.proxy.log.recent(Postgres::OWNER, 1)?.pop().context("the audit log is empty")?;
        let comparison = match record.route {
            Some(Route::Tool) => "only the proxy has this".to_owned(),
            _ => format!("{} direct", milliseconds(measure(&direct, sql).await?.1)),
        };
        let route = record.route.map_or("", Route::as_str);
        say(format_args!("\n{sql}\n  -> {route}: {}", record.reason));
        say(format_args!("     {outcome} in {}; {comparison}", milliseconds(through)));
    }

    say(format_args!(
        "\nThe proxy is still running. Try it from another terminal:\n\n  psql {url} -c '\\d+ shop.orders'\n"
    ));
    running.dashboard.iter().for_each(|link| say(format_args!("Dashboard: {link}")));
    say("Ctrl-C stops everything and removes its files.");
    Ok(running)
}

async fn connect(url: &str) -> Result<Client> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// What a statement gives, and its median time.
async fn measure(client: &Client, sql: &str) -> Result<(String, Duration)> {
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let started = Instant::now();
        let reply = client.simple_query(sql).await;
        let elapsed = started.elapsed();
        let outcome = match reply {
            Ok(reply) => {
                format!("{} rows", reply.iter().filter(|part| matches!(part, SimpleQueryMessage::Row(_))).count())
            }
            Err(error) if error.code() == Some(&tokio_postgres::error::SqlState::PROGRAM_LIMIT_EXCEEDED) => {
                "a preview and advice to add a LIMIT".to_owned()
            }
            Err(error) => return Err(error).with_context(|| sql.to_owned()),
        };
        runs.push((outcome, elapsed));
    }
    runs.sort_by_key(|(_, elapsed)| *elapsed);
    Ok(runs.swap_remove(RUNS / 2))
}

fn milliseconds(duration: Duration) -> String {
    format!("{:.2} ms", duration.as_secs_f64() * 1000.0)
}
