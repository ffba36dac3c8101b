//! The settings, read from a YAML file or made from a warehouse URL.

mod conninfo;
mod environment;
mod file;
mod resolve;
mod target;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use secrecy::{ExposeSecret, SecretString};

use environment::Environment;
pub use value::{duration as parse_duration, parse_address, price as parse_price};

pub const DEFAULT_SUSPEND_AFTER: Duration = Duration::from_secs(300);
pub const DEFAULT_MINIMUM_BILLED: Duration = Duration::from_secs(60);
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// The commit of [`DEFAULT_MODEL`]'s repository that is downloaded.
pub const DEFAULT_MODEL_REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";

/// The platform's folder that holds each warehouse's default `state_dir`.
pub fn states_folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("pgscout"))
}

/// One line that names the cause and the fix, and holds no secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub state_dir: PathBuf,
    /// Unset means the default for the billing in force: see [`Config::max_age`].
    pub max_age: Option<Duration>,
    pub warehouse: Warehouse,
    /// Never empty: without an `agents` section it holds the URL's user.
    pub agents: BTreeMap<String, Agent>,
    pub tls: Option<Tls>,
    pub limits: Limits,
    pub profile: Profile,
    pub cache: Cache,
    pub audit: Audit,
    pub search: Search,
    pub admin: Option<Admin>,
    pub hints: bool,
    /// Forward everything, and compare the local answer with the warehouse's.
    pub observe: bool,
    /// The number of cores that thread counts are derived from. The file cannot set it.
    pub core_count: usize,
}

impl Config {
    /// Relative paths in the file are taken from its folder.
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let in_file = |cause: String| Error(format!("{}: {cause}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            ErrorKind::InvalidData => in_file("the file is not UTF-8; save it as UTF-8".into()),
            _ => in_file(format!("{error}; check the path and its permissions")),
        })?;
        let environment = Environment::of_process(path.parent().unwrap_or(Path::new("")));
        file::parse(&text).and_then(|file| resolve::config(file, &environment)).map_err(|error| in_file(error.0))
    }

    pub fn from_yaml(text: &str) -> Result<Self, Error> {
        resolve::config(file::parse(text)?, &Environment::of_process(Path::new("")))
    }

    /// The default settings for a warehouse given in libpq's URL or key=value form.
    pub fn from_url(url: &str) -> Result<Self, Error> {
        resolve::defaults(url, &Environment::of_process(Path::new("")))
    }

    /// The same for a server that pgscout started itself, to which the user's `PG*` variables and files do not apply.
    pub fn for_own_server(url: &str, state_dir: &Path) -> Result<Self, Error> {
        let environment = Environment { state: Some(state_dir.to_owned()), ..Environment::default() };
        resolve::defaults(url, &environment)
    }

    /// Refuses to let an agent without a password in from another machine.
    pub fn check_exposure(&self) -> Result<(), Error> {
        match self.agents.iter().find(|(_, agent)| agent.password.is_none()) {
            Some((name, _)) if !self.listen.ip().to_canonical().is_loopback() => Err(Error(format!(
                "agent {name:?} has no password, and {} can be reached from other machines; \
                 set agents.{name}.password, or listen on 127.0.0.1",
                self.listen
            ))),
            _ => Ok(()),
        }
    }

    /// Each warehouse role that some agent uses, once.
    pub fn logins(&self) -> impl Iterator<Item = &Login> {
        self.agents.values().map(|agent| &agent.warehouse).unique_by(|login| &login.user)
    }

    pub fn max_age(&self, billing: Billing) -> Duration {
        self.max_age.unwrap_or(Duration::from_secs(match billing {
            Billing::Flat => 60,
            Billing::Metered => 3600,
        }))
    }
}

#[derive(Clone, Debug)]
pub struct Warehouse {
    pub target: Target,
    /// Unset means flat, or metered on Redshift.
    pub billing: Option<Billing>,
    /// How long an unused warehouse connection stays open (30 s).
    pub idle_timeout: Duration,
    pub suspend_after: Duration,
    pub minimum_billed: Duration,
    pub price_per_hour: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Billing {
    Flat,
    Metered,
}

/// Where the warehouse is, and how to reach it.
#[derive(Clone, Debug)]
pub struct Target {
    /// Tried in order.
    pub hosts: Vec<Host>,
    pub database: String,
    pub ssl_mode: SslMode,
    pub ssl_root_cert: Option<RootCert>,
    /// A client certificate and its key.
    pub ssl_identity: Option<Tls>,
    pub ssl_versions: RangeInclusive<TlsVersion>,
    /// Whether the TLS handshake sends the host's name (Server Name Indication).
    pub ssl_sni: bool,
    pub channel_binding: ChannelBinding,
    /// libpq's `options`, sent at every login.
    pub options: Option<String>,
    pub connect_timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Tcp {
        name: String,
        port: u16,
    },
    /// libpq's `host` with `hostaddr`: `address` is dialled, and `name` is used for TLS and the password file.
    TcpWithAddress {
        name: String,
        address: String,
        port: u16,
    },
    /// The socket file itself.
    Unix(PathBuf),
}

impl Host {
    /// The TCP port. A Unix socket has none.
    pub fn get_port(&self) -> Option<u16> {
        match self {
            Self::Tcp { port, .. } | Self::TcpWithAddress { port, .. } => Some(*port),
            Self::Unix(_) => None,
        }
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Tcp { name, port } => write!(formatter, "{name}:{port}"),
            Self::TcpWithAddress { name, address, port } => write!(formatter, "{name}:{port} (hostaddr {address})"),
            Self::Unix(path) => write!(formatter, "{}", path.display()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsVersion {
    Tls1_0,
    Tls1_1,
    Tls1_2,
    Tls1_3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelBinding {
    Disable,
    Prefer,
    Require,
}

/// Ordered from the weakest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RootCert {
    System,
    File(PathBuf),
}

/// A warehouse role and its password.
#[derive(Clone, Debug)]
pub struct Login {
    pub user: String,
    /// The password for each host that has no entry in `host_passwords`.
    password: Option<SecretString>,
    /// The password file's entries for this role.
    host_passwords: Vec<(Host, SecretString)>,
}

impl Login {
    /// A login with the same password on every host.
    pub fn new(user: String, password: Option<SecretString>) -> Self {
        Self { user, password, host_passwords: Vec::new() }
    }

    pub fn get_password(&self, host: &Host) -> Option<&str> {
        let entry = self.host_passwords.iter().find(|(entry_host, _)| entry_host == host);
        entry.map(|(_, password)| password).or(self.password.as_ref()).map(ExposeSecret::expose_secret)
    }
}

#[derive(Clone, Debug)]
pub struct Agent {
    /// Without one, the agent can log in from loopback only.
    pub password: Option<SecretString>,
    pub warehouse: Login,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub max_rows: u32,
    pub preview_rows: u32,
    pub overflow: Overflow,
    /// Clients at once (5,000).
    pub connections: usize,
    /// From connecting to logged in (15 s).
    pub handshake_timeout: Duration,
    /// One message from a client (256 MiB).
    pub message_bytes: usize,
    /// For each client (10,000).
    pub prepared_statements: usize,
    /// For each client (1,000).
    pub portals: usize,
    /// How long SIGTERM waits for work in flight (30 s).
    pub drain_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Error,
    Truncate,
    Off,
}

#[derive(Clone, Debug)]
pub struct Profile {
    /// One pass (60 s).
    pub budget: Duration,
    /// 3.
    pub workers: usize,
    /// `schema.table.column` patterns with `*`.
    pub never_sample: Vec<String>,
    /// The longest complete list (8).
    pub max_values: usize,
    /// 100.
    pub sample_rows: u32,
    /// 1,000.
    pub null_fraction_rows: u32,
    /// 30.
    pub null_fraction_columns: usize,
    /// 10 million.
    pub max_rows_to_sample: u64,
    /// 50 million.
    pub max_rows_for_newest: u64,
    /// 24 h.
    pub reprofile_after: Duration,
    /// One probe (10 s).
    pub statement_timeout: Duration,
    /// 500 ms.
    pub lock_timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct Cache {
    /// 64 MiB.
    pub replay_bytes: u64,
    /// 128 MiB, over all roles.
    pub sample_bytes: u64,
}

#[derive(Clone, Debug)]
pub struct Audit {
    pub enabled: bool,
    /// Whether logged SQL keeps its constants. `None` if `audit.literals` is not set.
    pub literals: Option<bool>,
    pub file_bytes: u64,
    pub retention: Option<Duration>,
}

#[derive(Clone, Debug)]
pub struct Search {
    /// Off means keyword ranking only, and no download.
    pub semantic: bool,
    /// A Hugging Face model name, or a folder.
    pub model: String,
}

#[derive(Clone, Debug)]
pub struct Admin {
    pub listen: SocketAddr,
    pub token: Option<SecretString>,
}

/// The known word that `word` is most likely a misspelling of.
fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distances = known.into_iter().map(|candidate| (strsim::osa_distance(&word, candidate), candidate));
    distances.filter(|(distance, candidate)| *distance <= candidate.len().div_ceil(4)).min().map(|(_, found)| found)
}
