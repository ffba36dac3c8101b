//! `pgscout serve`: starting the proxy, and its signals.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::FutureExt;
use futures_util::future::Fuse;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::source::BareSource;
use super::state::{StateLock, reachable};
use super::sync;
use super::terminal::{Meter, say};
use crate::config::{Admin, Config, parse_address};
use crate::server::Proxy;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: BareSource,
    /// Where agents connect [default: 127.0.0.1:6543]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Serve the dashboard, metrics and health checks here, such as 127.0.0.1:6544
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    admin: Option<SocketAddr>,
    /// Forward everything, and only record what would have been answered locally
    #[arg(long)]
    observe: bool,
}

impl Arguments {
    fn config(&self) -> Result<Config> {
        let mut config = self.source.load()?;
        config.listen = self.listen.unwrap_or(config.listen);
        config.observe |= self.observe;
        if let Some(listen) = self.admin {
            config.admin = Some(Admin { listen, token: config.admin.and_then(|admin| admin.token) });
        }
        config.check_exposure()?;
        Ok(config)
    }
}

pub async fn run(arguments: Arguments) -> Result<()> {
    let mut stop = Stop::listen()?;
    let mut hang_up = signal(SignalKind::hangup())?;
    let running = tokio::select! {
        running = Running::start(arguments.config()?) => running?,
        () = stop.requested() => return Ok(()),
    };
    running.introduce();
    let mut pending_reload = Box::pin(Fuse::terminated());
    loop {
        tokio::select! {
            biased;
            () = stop.requested() => break,
            // Replacing an unfinished reload cancels it, so it cannot overwrite the newer settings.
            Some(()) = hang_up.recv() => pending_reload.set(reload(running.proxy.clone(), arguments.config()).fuse()),
            () = &mut pending_reload => {}
        }
    }
    drop(pending_reload);
    running.drain(&mut stop).await
}

async fn reload(proxy: Arc<Proxy>, config: Result<Config>) {
    match async { proxy.reload(config?).await }.await {
        Ok(()) => tracing::info!("reloaded agents and certificates; other settings need a restart"),
        Err(error) => tracing::error!("kept the old settings: {error:#}"),
    }
}

/// Ctrl-C and SIGTERM.
pub struct Stop([Signal; 2]);

impl Stop {
    pub fn listen() -> Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn requested(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

/// A proxy, with its `state_dir` and its other listeners.
pub struct Running {
    pub proxy: Arc<Proxy>,
    pub dashboard: Option<String>,
    _lock: StateLock,
}

impl Running {
    pub async fn start(config: Config) -> Result<Self> {
        let lock = StateLock::acquire(&config)?.with_context(|| {
            let place = StateLock::address(&config).map_or_default(|address| format!(" on {address}"));
            format!("another pgscout{place} is using {}; stop it, or set another state_dir", config.state_dir.display())
        })?;
        raise_descriptor_limit(config.limits.connections)?;
        let meter = Meter::start();
        let proxy = Proxy::start(config, meter.progress()).await?;
        let dashboard = match &proxy.config.admin {
            Some(settings) => Some(crate::admin::start(settings, proxy.clone()).await?),
            None => None,
        };
        sync::accept_requests(proxy.clone());
        lock.publish(proxy.address())?;
        Ok(Self { proxy, dashboard, _lock: lock })
    }

    /// The URL for an agent, without its password.
    pub fn url(&self, agent: &str) -> String {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let database = utf8_percent_encode(&self.proxy.config.warehouse.target.database, RESERVED);
        format!("postgresql://{}@{}/{database}", utf8_percent_encode(agent, RESERVED), reachable(self.proxy.address()))
    }

    fn introduce(&self) {
        let config = &self.proxy.config;
        if config.tls.is_none() && !config.listen.ip().to_canonical().is_loopback() {
            tracing::warn!("queries and results cross the network unencrypted; set tls.cert and tls.key");
        }
        let mut lines = vec![format!("Listening on {}. Point each agent at its URL:", self.proxy.address())];
        for (name, agent) in &config.agents {
            let password = if agent.password.is_some() { "with its password" } else { "no password needed" };
            lines.push(format!("  {}  ({password})", self.url(name)));
        }
        lines.extend(config.observe.then(|| "Observing: every statement is forwarded unchanged.".to_owned()));
        lines.extend(self.dashboard.iter().map(|link| format!("Dashboard: {link}")));
        lines.push(format!("State: {}", config.state_dir.display()));
        say(lines.join("\n"));
    }

    /// Lets work in flight finish, unless asked to stop once more.
    pub async fn drain(self, stop: &mut Stop) -> Result<()> {
        tracing::info!("stopping once work in flight is done; signal again to stop at once");
        tokio::select! {
            () = self.proxy.shut_down() => Ok(()),
            () = stop.requested() => {
                self.proxy.log.flush();
                bail!("stopped with work in flight")
            }
        }
    }
}

/// The usual limit of 1,024 is too few: each client can need two descriptors.
fn raise_descriptor_limit(connections: usize) -> Result<()> {
    let (current, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let needed = 2 * connections as u64 + 100;
    if current < needed && (setrlimit(Resource::RLIMIT_NOFILE, needed.min(most), most).is_err() || most < needed) {
        tracing::warn!(
            "too few files can be open for {connections} clients; lower limits.connections, or raise ulimit -Hn to {needed}"
        );
    }
    Ok(())
}
