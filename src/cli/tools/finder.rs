//! Finds a proxy to call the tools on: the URL itself, the one that holds the warehouse's
//! `state_dir`, or else one started in this process.

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::future::BoxFuture;
use itertools::Itertools;
use secrecy::SecretString;
use tokio::sync::OnceCell;

use crate::cli::serve::Running;
use crate::cli::state::{StateLock, reachable};
use crate::config::{ChannelBinding, Config, Host, Login, SslMode, Target, TlsVersion};
use crate::mcp::{self, Dial};
use crate::upstream::{Connection, Dialer};

/// For another process that holds `state_dir` to start listening, or to end.
const PATIENCE: Duration = Duration::from_secs(120);
const SECRET: &str = "client-password";

pub struct Finder {
    config: Config,
    agent: String,
    hosted: OnceCell<Running>,
}

impl Finder {
    pub fn new(config: Config, agent: Option<&str>) -> Result<Self> {
        let agent = match (agent, &config.agents.keys().collect_vec()[..]) {
            (Some(name), _) if config.agents.contains_key(name) => name.to_owned(),
            (None, [only]) => only.to_string(),
            (_, names) => bail!("pass --agent with one of the settings' agents: {}", names.iter().join(", ")),
        };
        Ok(Self { config, agent, hosted: OnceCell::new() })
    }

    pub fn is_hosting(&self) -> bool {
        self.hosted.initialized()
    }

    pub async fn close(&self) {
        if let Some(running) = self.hosted.get() {
            running.proxy.shut_down().await;
        }
    }

    async fn connect(&self, startup: &[(String, String)]) -> Result<Connection> {
        // Only a warehouse ever gets a `state_dir`, so a warehouse is asked this once at most.
        if !self.config.state_dir.exists() {
            let login = &self.config.agents[&self.agent].warehouse;
            let mut connection = Dialer::new(&self.config.warehouse.target)?.connect(login, startup).await?;
            if mcp::is_proxy(&mut connection).await? {
                return Ok(connection);
            }
        }
        let deadline = Instant::now() + PATIENCE;
        loop {
            let problem = match self.address().await? {
                Some(address) => match self.dialer(address)?.connect(&self.login()?, startup).await {
                    Err(error) if error.is_passing() && !self.is_hosting() => error.into(),
                    outcome => return outcome.with_context(|| format!("cannot log in to the proxy at {address}")),
                },
                None => anyhow!("another pgscout is using {}, and does not listen", self.config.state_dir.display()),
            };
            ensure!(Instant::now() < deadline, problem);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// `None` while another process is starting.
    async fn address(&self) -> Result<Option<SocketAddr>> {
        let is_taken = || anyhow::Ok(!self.is_hosting() && StateLock::acquire(&self.config)?.is_none());
        if !is_taken()? {
            match self.hosted.get_or_try_init(|| self.host()).await {
                Ok(running) => return Ok(Some(reachable(running.proxy.address()))),
                // Another process got there first.
                Err(_) if is_taken()? => {}
                Err(error) => return Err(error),
            }
        }
        Ok(StateLock::address(&self.config))
    }

    async fn host(&self) -> Result<Running> {
        let listen = (Ipv4Addr::LOCALHOST, 0).into();
        let mut config = Config { listen, tls: None, admin: None, observe: false, ..self.config.clone() };
        for agent in config.agents.values_mut().filter(|agent| agent.password.is_none()) {
            agent.password = Some(self.secret()?);
        }
        config.limits.connections = config.limits.connections.min(100);
        Running::start(config).await
    }

    fn login(&self) -> Result<Login> {
        let password = self.config.agents[&self.agent].password.clone().map_or_else(|| self.secret(), Ok)?;
        Ok(Login::new(self.agent.clone(), Some(password)))
    }

    /// For agents without a password. Nobody asked for a port to be opened, so it must not let the
    /// machine's other users in; only this user's other commands, which can read `state_dir`.
    fn secret(&self) -> Result<SecretString> {
        let path = self.config.state_dir.join(SECRET);
        if !path.exists() {
            let mut file = tempfile::NamedTempFile::new_in(&self.config.state_dir)?;
            file.write_all(hex::encode(rand::random::<[u8; 24]>()).as_bytes())?;
            file.as_file().sync_all()?;
            // If another process wrote one meanwhile, that one stands.
            file.persist_noclobber(&path).ok();
        }
        Ok(std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?.into())
    }

    fn dialer(&self, address: SocketAddr) -> Result<std::sync::Arc<Dialer>> {
        Ok(Dialer::new(&Target {
            hosts: vec![Host::Tcp { name: address.ip().to_string(), port: address.port() }],
            ssl_mode: SslMode::Prefer,
            ssl_root_cert: None,
            ssl_identity: None,
            ssl_versions: TlsVersion::Tls1_2..=TlsVersion::Tls1_3,
            channel_binding: ChannelBinding::Prefer,
            options: None,
            ..self.config.warehouse.target.clone()
        })?)
    }
}

impl Dial for Finder {
    fn dial<'a>(&'a self, startup: &'a [(String, String)]) -> BoxFuture<'a, Result<Connection>> {
        Box::pin(self.connect(startup))
    }
}
