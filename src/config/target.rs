//! From libpq's parameters to a [`Target`] and its logins, with libpq's defaults.

use std::ops::RangeInclusive;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::unistd::{Uid, User};
use secrecy::SecretString;

use super::conninfo::Parameters;
use super::environment::Environment;
use super::value::{Parsed, choice};
use super::{ChannelBinding, Host, Login, RootCert, SslMode, Target, Tls, TlsVersion};

const SSL_MODES: &[(&str, SslMode)] = &[
    ("disable", SslMode::Disable),
    ("allow", SslMode::Allow),
    ("prefer", SslMode::Prefer),
    ("require", SslMode::Require),
    ("verify-ca", SslMode::VerifyCa),
    ("verify-full", SslMode::VerifyFull),
];
const TLS_VERSIONS: &[(&str, TlsVersion)] = &[
    ("TLSv1", TlsVersion::Tls1_0),
    ("TLSv1.1", TlsVersion::Tls1_1),
    ("TLSv1.2", TlsVersion::Tls1_2),
    ("TLSv1.3", TlsVersion::Tls1_3),
];
const CHANNEL_BINDINGS: &[(&str, ChannelBinding)] =
    &[("disable", ChannelBinding::Disable), ("prefer", ChannelBinding::Prefer), ("require", ChannelBinding::Require)];

/// libpq has no default `connect_timeout`. A minute lets a paused warehouse resume.
const SINGLE_HOST_CONNECT_TIMEOUT: Duration = Duration::from_secs(60);
/// With several hosts, the timeout is how long an unresponsive host delays the next one.
const MULTI_HOST_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Everything that the warehouse's URL says.
pub struct Destination {
    pub target: Target,
    user: String,
    password: Option<SecretString>,
    password_file: PasswordFile,
}

impl Destination {
    pub fn parse(url: &str, environment: &Environment) -> Parsed<Self> {
        let parameters = Parameters::parse(url, environment)?;
        let file =
            |key, default| parameters.get(key).map(|path| environment.path(path)).or(environment.home_file(default));
        let user =
            parameters.get("user").map(str::to_owned).or_else(|| Some(User::from_uid(Uid::effective()).ok()??.name));
        let user = user.ok_or("names no user; add one, as in postgresql://user@host/db")?;

        let ssl_root_cert = match parameters.get("sslrootcert") {
            Some("system") => Some(RootCert::System),
            _ => file("sslrootcert", ".postgresql/root.crt").map(RootCert::File),
        };
        let ssl_mode = ssl_mode(&parameters, ssl_root_cert.as_ref())?;
        if ssl_mode < SslMode::Require && parameters.get("sslnegotiation") == Some("direct") {
            return Err("has sslnegotiation=direct, which needs sslmode=require or stricter".into());
        }
        let hosts = hosts(&parameters)?;
        let may_use_tls = ssl_mode != SslMode::Disable && hosts.iter().any(|host| host.get_port().is_some());
        // libpq reads the default revocation list whenever it has a root certificate to verify against.
        if let Some(path) = environment.home_file(".postgresql/root.crl")
            && may_use_tls
            && ssl_root_cert.is_some()
        {
            let path = path.display();
            return Err(format!(
                "is subject to the revocation list {path}, which pgscout cannot check; move that file"
            ));
        }
        let identity = (file("sslcert", ".postgresql/postgresql.crt"), file("sslkey", ".postgresql/postgresql.key"));
        let ssl_identity = match identity {
            _ if parameters.get("sslcertmode") == Some("disable") => None,
            (Some(cert), Some(key)) => Some(Tls { cert, key }),
            (Some(_), None) => return Err("has a client certificate but no key; add sslkey".into()),
            (None, _) => None,
        };
        let seconds = parameters.get("connect_timeout").unwrap_or("0").trim().parse::<i32>();
        let target = Target {
            database: parameters.get("dbname").unwrap_or(&user).to_owned(),
            ssl_mode,
            ssl_root_cert,
            ssl_identity,
            ssl_versions: parse_tls_versions(&parameters)?,
            ssl_sni: parameters.get("sslsni").is_none_or(|value| value.starts_with('1')),
            channel_binding: parse_choice(&parameters, "channel_binding", CHANNEL_BINDINGS)?
                .unwrap_or(ChannelBinding::Prefer),
            options: parameters.get("options").map(str::to_owned),
            connect_timeout: match seconds.map_err(|_| "has a connect_timeout that must be whole seconds")? {
                seconds @ 1.. => Duration::from_secs(seconds.unsigned_abs().into()),
                _ if hosts.len() > 1 => MULTI_HOST_CONNECT_TIMEOUT,
                _ => SINGLE_HOST_CONNECT_TIMEOUT,
            },
            hosts,
        };
        let password_file = file("passfile", ".pgpass").map_or_default(|path| PasswordFile::read(&path));
        Ok(Self { target, user, password: parameters.get("password").map(SecretString::from), password_file })
    }

    /// The URL's login, or another role's. That role's line in the password file comes before the URL's password.
    pub fn login(&self, user: Option<String>) -> Login {
        let user = user.unwrap_or_else(|| self.user.clone());
        if user == self.user && self.password.is_some() {
            return Login::new(user, self.password.clone());
        }
        let find_entry =
            |host: &Host| Some((host.clone(), self.password_file.find(host, &self.target.database, &user)?));
        let host_passwords = self.target.hosts.iter().filter_map(find_entry).collect();
        Login { user, password: self.password.clone(), host_passwords }
    }
}

fn parse_choice<T: Copy>(parameters: &Parameters, key: &str, choices: &[(&str, T)]) -> Parsed<Option<T>> {
    let value = parameters.get(key).map(|text| choice(text, choices));
    value.transpose().map_err(|problem| format!("has an invalid {key}, which {problem}"))
}

/// rustls implements TLS 1.2 and 1.3 only, so the range must include one of them.
fn parse_tls_versions(parameters: &Parameters) -> Parsed<RangeInclusive<TlsVersion>> {
    let minimum = parse_choice(parameters, "ssl_min_protocol_version", TLS_VERSIONS)?.unwrap_or(TlsVersion::Tls1_2);
    let maximum = parse_choice(parameters, "ssl_max_protocol_version", TLS_VERSIONS)?.unwrap_or(TlsVersion::Tls1_3);
    if maximum < minimum.max(TlsVersion::Tls1_2) {
        return Err("has an ssl_max_protocol_version below TLSv1.2 or below ssl_min_protocol_version; raise it".into());
    }
    Ok(minimum..=maximum)
}

/// Postgres manual, "SSL Support": a root certificate makes `require` verify, and `system` needs `verify-full`.
fn ssl_mode(parameters: &Parameters, root: Option<&RootCert>) -> Parsed<SslMode> {
    match (parse_choice(parameters, "sslmode", SSL_MODES)?, root) {
        (None | Some(SslMode::VerifyFull), Some(RootCert::System)) => Ok(SslMode::VerifyFull),
        (Some(_), Some(RootCert::System)) => Err("has sslrootcert=system, which needs sslmode=verify-full".into()),
        (Some(SslMode::Require), Some(RootCert::File(path))) if path.exists() => Ok(SslMode::VerifyCa),
        (mode, _) => Ok(mode.unwrap_or(SslMode::Prefer)),
    }
}

fn hosts(parameters: &Parameters) -> Parsed<Vec<Host>> {
    let split_list =
        |key| parameters.get(key).map_or_default(|list| list.split(',').map(str::trim).collect::<Vec<_>>());
    let names = split_list("host");
    let addresses = split_list("hostaddr");
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err("has a different number of host and hostaddr values; give one hostaddr for each host".into());
    }
    let host_count = names.len().max(addresses.len()).max(1);
    let ports = parameters.get("port").unwrap_or_default().split(',').map(|port| match port.trim() {
        "" => Ok(5432),
        port => port.parse().ok().filter(|port| *port > 0).ok_or("has a port that must be a number from 1 to 65535"),
    });
    let ports: Vec<u16> = ports.collect::<Result<_, _>>()?;
    if ports.len() != 1 && ports.len() != host_count {
        return Err("has a different number of hosts and ports; give one port, or one for each host".into());
    }
    let get_host = |index: usize| {
        let name = names.get(index).copied().unwrap_or_default();
        let address = addresses.get(index).copied().unwrap_or_default();
        build_host(name, address, ports[index % ports.len()])
    };
    Ok((0..host_count).map(get_host).collect())
}

/// `name` and `address` are one entry of `host` and of `hostaddr`. Either can be empty.
fn build_host(name: &str, address: &str, port: u16) -> Host {
    let is_host_name = !name.is_empty() && !name.starts_with('/');
    match (name, address) {
        ("", "") => Host::Unix(socket(default_socket_folder(), port)),
        (_, "") if is_host_name => Host::Tcp { name: name.to_owned(), port },
        (directory, "") => Host::Unix(socket(directory, port)),
        _ if is_host_name => Host::TcpWithAddress { name: name.to_owned(), address: address.to_owned(), port },
        _ => Host::Tcp { name: address.to_owned(), port },
    }
}

/// libpq's is fixed when it is built: Linux distributions choose the first, and everyone else the second.
fn default_socket_folder() -> &'static str {
    if Path::new("/var/run/postgresql").is_dir() { "/var/run/postgresql" } else { "/tmp" }
}

fn socket(folder: &str, port: u16) -> PathBuf {
    Path::new(folder).join(format!(".s.PGSQL.{port}"))
}

/// Postgres manual, "The Password File". A field of `None` is the wildcard.
#[derive(Default)]
struct PasswordFile(Vec<([Option<String>; 4], SecretString)>);

impl PasswordFile {
    fn read(path: &Path) -> Self {
        if path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o077 != 0) {
            tracing::warn!("ignoring {}, which other users can read; chmod 600 it", path.display());
            return Self::default();
        }
        let text = std::fs::read_to_string(path).unwrap_or_default();
        Self(text.lines().filter(|line| !line.starts_with('#')).filter_map(Self::entry).collect())
    }

    fn entry(line: &str) -> Option<([Option<String>; 4], SecretString)> {
        let mut characters = line.chars();
        let mut field = || {
            let is_wildcard = characters.as_str().starts_with("*:");
            let mut text = String::new();
            while let Some(c) = characters.next().filter(|c| *c != ':') {
                text.push(if c == '\\' { characters.next().unwrap_or(c) } else { c });
            }
            (!is_wildcard).then_some(text)
        };
        let keys = [field(), field(), field(), field()];
        Some((keys, field().filter(|password| !password.is_empty())?.into()))
    }

    fn find(&self, host: &Host, database: &str, user: &str) -> Option<SecretString> {
        let (name, port) = match host {
            Host::Tcp { name, port } | Host::TcpWithAddress { name, port, .. } => (name.as_str(), port.to_string()),
            Host::Unix(socket) => {
                let folder = socket.parent()?.to_str()?;
                let name = if folder == default_socket_folder() { "localhost" } else { folder };
                (name, socket.extension()?.to_str()?.to_owned())
            }
        };
        let wanted = [name, &port, database, user];
        let fits = |keys: &[Option<String>; 4]| keys.iter().zip(wanted).all(|(k, w)| k.as_ref().is_none_or(|k| k == w));
        self.0.iter().find(|(keys, _)| fits(keys)).map(|(_, password)| password.clone())
    }
}
