//! The listener, and the loop that drives each connection.
//!
//! A connection passes through [`handshake`] and then lives in [`connection`], on one of the [`workers`].

mod connection;
mod credentials;
mod handshake;
mod link;
mod registry;
mod spares;
mod warehouse;
mod workers;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use arc_swap::ArcSwap;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Handle, Runtime};
use tokio::sync::{Semaphore, watch};

use credentials::Credentials;
use registry::{Order, Registry};
use spares::Spares;
use workers::Workers;

use crate::audit::Log;
use crate::config::Config;
use crate::explore::Explorer;
use crate::refresh::{PreparedRole, Progress, Refresher, Summary};
use crate::route::Router;
use crate::store::Stores;
use crate::upstream::{Dialer, find_host_at};

const BACKLOG: u32 = 4096;
const SERVER_MOVE_INTERVAL: Duration = Duration::from_secs(60);
/// How long connections get to say goodbye once the drain has timed out.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// A running proxy.
pub struct Proxy {
    pub config: Arc<Config>,
    pub stores: Arc<Stores>,
    pub explorer: Arc<Explorer>,
    pub log: Arc<Log>,
    shared: Arc<Shared>,
    address: SocketAddr,
    draining: watch::Sender<bool>,
}

/// What every connection uses.
struct Shared {
    router: Arc<Router>,
    refresher: Arc<Refresher>,
    dialer: Arc<Dialer>,
    credentials: ArcSwap<Credentials>,
    registry: Registry,
    spares: Spares,
    /// The roles and server ids that upkeep was moved to within [`SERVER_MOVE_INTERVAL`].
    followed_servers: moka::sync::Cache<(String, String), ()>,
    /// Runs upkeep, away from the threads that relay.
    upkeep: Handle,
    /// Bounds the long local queries that run at once, and so their memory.
    long_queries: Arc<Semaphore>,
}

/// For everything but clients' connections, which have threads of their own.
pub fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(2).thread_name("upkeep").enable_all().build()?)
}

impl Proxy {
    /// Loads every role's catalog, then listens. The caller has made and locked `state_dir`.
    /// An error is one line that names the cause and the fix. A port of 0 picks a free one.
    pub async fn start(config: Config, progress: Progress) -> Result<Arc<Self>> {
        let config = Arc::new(config);
        // Bound first, so that a busy port is not found only after a long sync.
        let socket = bind(config.listen).map_err(|error| cannot_listen(config.listen, &error))?;
        if let Some(host) = find_host_at(&config.warehouse.target, socket.local_addr()?).await {
            bail!(
                "the warehouse URL's host {host} is pgscout's own listen address {}; \
                 point the URL at the warehouse, or set another `listen` address",
                config.listen
            );
        }
        let credentials = Credentials::new(&config)?;
        let (log, explorer) = (Log::open(&config)?, Explorer::open(&config)?);
        let (stores, dialer) = (Stores::new(config.clone()), Dialer::new(&config.warehouse.target)?);
        let refresher = Refresher::new(config.clone(), stores.clone(), dialer.clone(), log.clone());
        start_roles(&refresher, &config, progress).await?;

        let cores = config.core_count;
        let shared = Arc::new(Shared {
            router: Arc::new(Router::new(config.clone(), stores.clone(), explorer.clone(), log.clone())),
            refresher,
            dialer,
            credentials: ArcSwap::from_pointee(credentials),
            registry: Registry::new(&config),
            spares: Spares::default(),
            followed_servers: moka::sync::Cache::builder().time_to_live(SERVER_MOVE_INTERVAL).build(),
            upkeep: Handle::current(),
            long_queries: Arc::new(Semaphore::new(cores.max(2))),
        });
        let listener = socket.listen(BACKLOG).map_err(|error| cannot_listen(config.listen, &error))?;
        let (address, (draining, drain)) = (listener.local_addr()?, watch::channel(false));
        tokio::spawn(accept(listener, shared.clone(), Workers::start(cores)?, drain));
        Ok(Arc::new(Self { config, stores, explorer, log, shared, address, draining }))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// How many clients are connected, and how many of them hold a warehouse connection.
    pub fn connections(&self) -> (usize, usize) {
        self.shared.registry.counts()
    }

    pub fn is_draining(&self) -> bool {
        *self.draining.borrow()
    }

    /// Takes over the agents and certificates of `config`, and ends the connections of removed agents.
    /// Nothing changes if this fails or is dropped. The caller drops an unfinished reload before the next.
    pub async fn reload(&self, config: Config) -> Result<()> {
        let credentials = Credentials::new(&config)?;
        self.shared.dialer.reset_backoff();
        start_roles(&self.shared.refresher, &config, Arc::new(|_, _, _| {})).await?;
        // No step below can fail or await, so the reload is applied whole.
        self.shared.registry.set_agents(&config);
        self.shared.credentials.store(Arc::new(credentials));
        self.shared.spares.close_all();
        Ok(())
    }

    /// Reads every role's catalog afresh, and profiles.
    pub async fn sync(&self, progress: Progress) -> Result<Vec<Summary>> {
        let mut summaries = Vec::new();
        for login in self.shared.credentials.load().logins() {
            summaries.push(self.shared.refresher.sync(&login, progress.clone()).await?);
        }
        Ok(summaries)
    }

    /// Stops listening, lets work in flight finish, and flushes the audit log.
    pub async fn shut_down(&self) {
        self.draining.send_replace(true);
        let registry = &self.shared.registry;
        registry.close();
        registry.order(|| Order::Drain);
        if tokio::time::timeout(self.config.limits.drain_timeout, registry.emptied()).await.is_err() {
            registry.order(|| Order::Stop);
            tokio::time::timeout(LAST_WORDS, registry.emptied()).await.ok();
        }
        self.shared.spares.close_all();
        let log = self.log.clone();
        tokio::task::spawn_blocking(move || log.flush()).await.ok();
        let stores = self.stores.clone();
        tokio::task::spawn_blocking(move || stores.save_for_restart()).await.ok();
    }
}

/// Starts every role of `config`, or none.
async fn start_roles(refresher: &Refresher, config: &Config, progress: Progress) -> Result<()> {
    let mut roles = Vec::new();
    for login in config.logins() {
        let prepared = refresher.prepare_role(login, progress.clone()).await;
        roles.push(prepared.with_context(|| format!("cannot read the warehouse's catalog as {}", login.user))?);
    }
    roles.into_iter().for_each(PreparedRole::commit);
    Ok(())
}

fn bind(address: SocketAddr) -> std::io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    Ok(socket)
}

fn cannot_listen(address: SocketAddr, error: &std::io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow::anyhow!("{address} is in use; stop what listens there, or set another `listen` address")
        }
        _ => anyhow::anyhow!("cannot listen on {address}: {error}; set another `listen` address"),
    }
}

/// The workers stop when the proxy is dropped.
async fn accept(listener: TcpListener, shared: Arc<Shared>, mut workers: Workers, mut drain: watch::Receiver<bool>) {
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted.and_then(|(socket, _)| socket.into_std()),
            _ = drain.changed() => break,
        };
        match accepted {
            Ok(socket) => workers.spawn(connection::serve(socket, shared.clone())),
            Err(error) => {
                tracing::warn!("cannot accept a client: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    while drain.changed().await.is_ok() {}
}
