//! `pgscout sync`. A running proxy holds `state_dir` and the samples, so it does the work if there
//! is one: connecting to its socket in `state_dir` is the request, and it replies with [`Event`]s.

use std::io;
use std::os::unix::{fs::symlink, net as unix};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;

use super::state::StateLock;
use super::terminal::{Meter, remark, say};
use crate::audit::Log;
use crate::config::Config;
use crate::refresh::{Progress, Refresher};
use crate::server::Proxy;
use crate::store::Stores;
use crate::upstream::Dialer;

/// One line of JSON.
#[derive(Serialize, Deserialize)]
enum Event {
    Progress(String, u64, u64),
    Done(Vec<String>),
    Failed(String),
}

pub async fn run(config: Config) -> Result<()> {
    let summaries = match StateLock::acquire(&config)? {
        Some(_lock) => sync_here(Arc::new(config)).await?,
        None => ask_proxy(&config).await?,
    };
    summaries.into_iter().for_each(say);
    Ok(())
}

async fn sync_here(config: Arc<Config>) -> Result<Vec<String>> {
    let log = Log::open(&config)?;
    let dialer = Dialer::new(&config.warehouse.target)?;
    let refresher = Refresher::new(config.clone(), Stores::new(config.clone()), dialer, log.clone());
    let meter = Meter::start();
    let mut summaries = Vec::new();
    for login in config.logins() {
        let summary = refresher.sync(login, meter.progress()).await;
        log.flush();
        summaries.push(summary?.to_string());
    }
    Ok(summaries)
}

/// A socket's path holds about 100 bytes, so a deeper folder is reached through a short link to it.
fn with_socket_path<T>(config: &Config, act: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    const SOCKET: &str = "sync.sock";
    let path = config.state_dir.join(SOCKET);
    if unix::SocketAddr::from_pathname(&path).is_ok() {
        return act(&path);
    }
    let folder = std::path::absolute(&config.state_dir)?;
    let link = tempfile::Builder::new().make(|link| symlink(&folder, link))?;
    act(&link.path().join(SOCKET))
}

async fn ask_proxy(config: &Config) -> Result<Vec<String>> {
    let stream = with_socket_path(config, |path| unix::UnixStream::connect(path)).ok().with_context(|| {
        format!(
            "another pgscout is using {} and takes no requests; wait for it, or stop it",
            config.state_dir.display()
        )
    })?;
    remark("A proxy is running on this warehouse, so it does the sync.");
    let meter = Meter::start();
    let progress = meter.progress();
    stream.set_nonblocking(true)?;
    let mut lines = BufReader::new(UnixStream::from_std(stream)?).lines();
    while let Some(line) = lines.next_line().await? {
        match serde_json::from_str(&line).context("the running proxy is another version; restart it")? {
            Event::Progress(task, done, total) => progress(&task, done, total),
            Event::Done(summaries) => return Ok(summaries),
            Event::Failed(cause) => bail!(cause),
        }
    }
    bail!("the proxy stopped before the sync was done; run this again")
}

/// Takes requests in the background, one at a time. The caller holds the lock, so an old socket is stale.
pub fn accept_requests(proxy: Arc<Proxy>) {
    let listen = |path: &Path| {
        std::fs::remove_file(path).ok();
        UnixListener::bind(path)
    };
    match with_socket_path(&proxy.config, listen) {
        Ok(listener) => drop(tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                answer(&proxy, stream).await;
            }
        })),
        Err(error) => tracing::warn!("pgscout sync cannot reach this proxy: {error}"),
    }
}

async fn answer(proxy: &Proxy, mut stream: UnixStream) {
    let (events, mut queue) = mpsc::unbounded_channel();
    // The writer ends on the last event, whoever may still hold a sender.
    tokio::spawn(async move {
        while let Some(event) = queue.recv().await
            && let Ok(line) = serde_json::to_string(&event)
            && stream.write_all((line + "\n").as_bytes()).await.is_ok()
            && matches!(event, Event::Progress(..))
        {}
    });
    let reporter = events.clone();
    let progress: Progress =
        Arc::new(move |task, done, total| drop(reporter.send(Event::Progress(task.into(), done, total))));
    let outcome = match proxy.sync(progress).await {
        Ok(summaries) => Event::Done(summaries.iter().map(ToString::to_string).collect()),
        Err(error) => Event::Failed(format!("{error:#}")),
    };
    events.send(outcome).ok();
}
