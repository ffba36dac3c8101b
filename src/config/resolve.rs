//! From the file's text values to a checked [`Config`]. Every default and range is here.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::{GIB, KIB, MIB, TIB};
use secrecy::SecretString;

use super::environment::Environment;
use super::file::{self, File, Text};
use super::target::Destination;
use super::value::{self, Parsed, choice, count, duration, flag, parse_address, size, timeout};
use super::{Admin, Agent, Audit, Billing, Cache, Config, Error, Host, Limits, Login, Overflow, Profile, Search};
use super::{DEFAULT_MINIMUM_BILLED, DEFAULT_MODEL, DEFAULT_SUSPEND_AFTER, Target, Tls, Warehouse};

const MINUTE: Duration = Duration::from_secs(60);

/// Reads the values of one section, and names them in errors.
struct Reader<'a> {
    section: &'a str,
    environment: &'a Environment,
}

/// `read!(reader, section.key, parser)` is the key's value, if it is set.
macro_rules! read {
    ($reader:expr, $section:ident.$key:ident, $parse:expr) => {
        $reader.value(stringify!($key), &$section.$key, $parse)?
    };
}

impl Reader<'_> {
    fn section<'a>(&'a self, section: &'a str) -> Reader<'a> {
        Reader { section, environment: self.environment }
    }

    fn error(&self, key: &str, problem: &str) -> Error {
        let dot = if self.section.is_empty() { "" } else { "." };
        Error(format!("{}{dot}{key} {problem}", self.section.escape_debug()))
    }

    fn value<T>(&self, key: &str, text: &Text, parse: impl Fn(&str) -> Parsed<T>) -> Result<Option<T>, Error> {
        let parsed = text.as_ref().map(|text| parse(&self.environment.expand(text)?));
        parsed.transpose().map_err(|problem| self.error(key, &problem))
    }

    fn path(&self) -> impl Fn(&str) -> Parsed<PathBuf> {
        |text| Ok(self.environment.path(&value::text(text)?))
    }
}

fn secret(text: &str) -> Parsed<SecretString> {
    value::text(text).map(SecretString::from)
}

pub fn config(file: File, environment: &Environment) -> Result<Config, Error> {
    let reader = Reader { section: "warehouse", environment };
    let url = reader.value("url", &file.warehouse.as_ref().and_then(|section| section.url.clone()), value::text)?;
    let url = url.ok_or_else(|| reader.error("url", "is missing; set it to postgresql://user:password@host/db"))?;
    let destination = Destination::parse(&url, environment).map_err(|problem| reader.error("url", &problem))?;
    assemble(file, destination, environment)
}

pub fn defaults(url: &str, environment: &Environment) -> Result<Config, Error> {
    let destination = Destination::parse(url, environment);
    assemble(
        File::default(),
        destination.map_err(|problem| Error(format!("the warehouse URL {problem}")))?,
        environment,
    )
}

fn assemble(file: File, destination: Destination, environment: &Environment) -> Result<Config, Error> {
    let top = Reader { section: "", environment };
    let state_dir = read!(top, file.state_dir, top.path())
        .or_else(|| Some(environment.state.as_ref()?.join(folder_name(&destination.target))))
        .ok_or_else(|| top.error("state_dir", "has no default for a user without a home folder; set it"))?;
    let config = Config {
        listen: read!(top, file.listen, parse_address).unwrap_or((Ipv4Addr::LOCALHOST, 6543).into()),
        state_dir,
        max_age: read!(top, file.max_age, duration),
        hints: read!(top, file.hints, flag).unwrap_or(true),
        observe: read!(top, file.observe, flag).unwrap_or(false),
        core_count: std::thread::available_parallelism().map_or(1, usize::from),
        agents: agents(&top, file.agents, &destination)?,
        warehouse: warehouse(&top.section("warehouse"), file.warehouse.unwrap_or_default(), destination.target)?,
        tls: tls(&top.section("tls"), file.tls.unwrap_or_default())?,
        limits: limits(&top.section("limits"), file.limits.unwrap_or_default())?,
        profile: profile(&top.section("profile"), file.profile.unwrap_or_default())?,
        cache: cache(&top.section("cache"), file.cache.unwrap_or_default())?,
        audit: audit(&top.section("audit"), file.audit.unwrap_or_default())?,
        search: search(&top.section("search"), file.search.unwrap_or_default())?,
        admin: admin(&top.section("admin"), file.admin.unwrap_or_default())?,
    };
    config.check_exposure()?;
    Ok(config)
}

/// Readable, and different for each warehouse even where the readable part had to be simplified.
fn folder_name(target: &Target) -> String {
    let place = match &target.hosts[0] {
        Host::Tcp { name, port } | Host::TcpWithAddress { address: name, port, .. } => {
            format!("{}-{port}", name.to_lowercase())
        }
        Host::Unix(socket) => socket.display().to_string(),
    };
    let hash = xxhash_rust::xxh3::xxh3_64(format!("{}\0{place}", target.database).as_bytes()) as u32;
    let plain = |c: char| if c.is_ascii_alphanumeric() || "-._".contains(c) { c } else { '_' };
    let readable: String = format!("{}-{place}", target.database).chars().map(plain).take(32).collect();
    format!("{readable}-{hash:08x}")
}

fn agents(
    top: &Reader,
    section: Option<BTreeMap<String, Option<file::Agent>>>,
    destination: &Destination,
) -> Result<BTreeMap<String, Agent>, Error> {
    let hosts = &destination.target.hosts;
    let Some(section) = section else {
        let login = destination.login(None);
        let password = hosts.iter().find_map(|host| login.get_password(host)).map(SecretString::from);
        return Ok([(login.user.clone(), Agent { password, warehouse: login })].into());
    };
    if section.is_empty() {
        return Err(top.error("agents", "is empty; name an agent, or remove it to log in with the URL's user"));
    }
    let mut agents = BTreeMap::<String, Agent>::new();
    for (name, agent) in section {
        value::text(&name).map_err(|problem| top.error("an agent's name", &problem))?;
        let (path, agent) = (format!("agents.{name}"), agent.unwrap_or_default());
        let reader = top.section(&path);
        let mut warehouse = destination.login(read!(reader, agent.warehouse_user, value::text));
        if let Some(password) = read!(reader, agent.warehouse_password, secret) {
            warehouse = Login::new(warehouse.user, Some(password));
        }
        let has_other_password =
            |login: &Login| hosts.iter().any(|host| login.get_password(host) != warehouse.get_password(host));
        let mut sharing = agents.iter().filter(|(_, other)| other.warehouse.user == warehouse.user);
        if let Some((other, _)) = sharing.find(|(_, other)| has_other_password(&other.warehouse)) {
            let problem = format!("differs from that of {other:?}, which has the same role; give both the same");
            return Err(reader.error("warehouse_password", &problem));
        }
        agents.insert(name, Agent { password: read!(reader, agent.password, secret), warehouse });
    }
    Ok(agents)
}

fn warehouse(reader: &Reader, section: file::Warehouse, target: Target) -> Result<Warehouse, Error> {
    let billing = |text: &str| choice(text, &[("flat", Billing::Flat), ("metered", Billing::Metered)]);
    Ok(Warehouse {
        target,
        billing: read!(reader, section.billing, billing),
        idle_timeout: read!(reader, section.idle_timeout, timeout).unwrap_or(MINUTE / 2),
        suspend_after: read!(reader, section.suspend_after, duration).unwrap_or(DEFAULT_SUSPEND_AFTER),
        minimum_billed: read!(reader, section.minimum_billed, duration).unwrap_or(DEFAULT_MINIMUM_BILLED),
        price_per_hour: read!(reader, section.price_per_hour, value::price),
    })
}

fn tls(reader: &Reader, section: file::Tls) -> Result<Option<Tls>, Error> {
    match (read!(reader, section.cert, reader.path()), read!(reader, section.key, reader.path())) {
        (Some(cert), Some(key)) => Ok(Some(Tls { cert, key })),
        (Some(_), None) => Err(reader.error("key", "is missing; set it to the certificate's private key, in PEM")),
        (None, Some(_)) => Err(reader.error("cert", "is missing; set it to the key's certificate, in PEM")),
        (None, None) => Ok(None),
    }
}

fn limits(reader: &Reader, section: file::Limits) -> Result<Limits, Error> {
    let modes = [("error", Overflow::Error), ("truncate", Overflow::Truncate), ("off", Overflow::Off)];
    let max_rows = read!(reader, section.max_rows, count(1..=1_000_000)).unwrap_or(1000);
    Ok(Limits {
        max_rows,
        preview_rows: read!(reader, section.preview_rows, count(0..=max_rows)).unwrap_or(max_rows.min(20)),
        overflow: read!(reader, section.overflow, |text| choice(text, &modes)).unwrap_or(Overflow::Error),
        connections: read!(reader, section.connections, count(1..=1_000_000)).unwrap_or(5000),
        handshake_timeout: read!(reader, section.handshake_timeout, timeout).unwrap_or(MINUTE / 4),
        message_bytes: read!(reader, section.message_size, size(KIB..=GIB)).unwrap_or(256 * MIB) as usize,
        prepared_statements: read!(reader, section.prepared_statements, count(1..=1_000_000)).unwrap_or(10_000),
        portals: read!(reader, section.portals, count(1..=1_000_000)).unwrap_or(1000),
        drain_timeout: read!(reader, section.drain_timeout, duration).unwrap_or(MINUTE / 2),
    })
}

fn profile(reader: &Reader, section: file::Profile) -> Result<Profile, Error> {
    // A pattern that could never match would leave its column unprotected without a word.
    let pattern = |text: &str| match text.trim() {
        pattern if pattern.split('.').count() >= 3 && pattern.split('.').all(|part| !part.is_empty()) => {
            Ok(pattern.to_owned())
        }
        _ => Err("takes patterns of the form schema.table.column, such as \"hr.*.salary\" or \"hr.*.*\"".to_owned()),
    };
    let patterns = section.never_sample.into_iter().flatten();
    let patterns = patterns.filter_map(|text| reader.value("never_sample", &Some(text), pattern).transpose());
    let any_rows = || count(0..=i64::MAX as u64);
    Ok(Profile {
        budget: read!(reader, section.budget, duration).unwrap_or(MINUTE),
        workers: read!(reader, section.workers, count(1..=64)).unwrap_or(3),
        never_sample: patterns.collect::<Result<_, _>>()?,
        max_values: read!(reader, section.max_values, count(1..=1000)).unwrap_or(8),
        sample_rows: read!(reader, section.sample_rows, count(1..=10_000)).unwrap_or(100),
        null_fraction_rows: read!(reader, section.null_fraction_rows, count(1..=1_000_000)).unwrap_or(1000),
        null_fraction_columns: read!(reader, section.null_fraction_columns, count(1..=1600)).unwrap_or(30),
        max_rows_to_sample: read!(reader, section.max_rows_to_sample, any_rows()).unwrap_or(10_000_000),
        max_rows_for_newest: read!(reader, section.max_rows_for_newest, any_rows()).unwrap_or(50_000_000),
        reprofile_after: read!(reader, section.reprofile_after, duration).unwrap_or(24 * 60 * MINUTE),
        statement_timeout: read!(reader, section.statement_timeout, timeout).unwrap_or(Duration::from_secs(10)),
        lock_timeout: read!(reader, section.lock_timeout, timeout).unwrap_or(Duration::from_millis(500)),
    })
}

fn cache(reader: &Reader, section: file::Cache) -> Result<Cache, Error> {
    Ok(Cache {
        replay_bytes: read!(reader, section.replay_size, size(0..=TIB)).unwrap_or(64 * MIB),
        sample_bytes: read!(reader, section.sample_size, size(0..=TIB)).unwrap_or(128 * MIB),
    })
}

fn audit(reader: &Reader, section: file::Audit) -> Result<Audit, Error> {
    // Zero could be meant as "for ever", and would delete the whole log.
    let retention = |text: &str| match duration(text)? {
        Duration::ZERO => Err("must be longer than zero; remove it to keep every record".to_owned()),
        retention => Ok(retention),
    };
    Ok(Audit {
        enabled: read!(reader, section.enabled, flag).unwrap_or(true),
        literals: read!(reader, section.literals, flag),
        file_bytes: read!(reader, section.file_size, size(KIB..=TIB)).unwrap_or(128 * MIB),
        retention: read!(reader, section.retention, retention),
    })
}

fn search(reader: &Reader, section: file::Search) -> Result<Search, Error> {
    let model = |text: &str| match reader.path()(text)? {
        folder if folder.is_dir() => Ok(folder.display().to_string()),
        _ => Ok(text.to_owned()),
    };
    Ok(Search {
        semantic: read!(reader, section.semantic, flag).unwrap_or(true),
        model: read!(reader, section.model, model).unwrap_or_else(|| DEFAULT_MODEL.into()),
    })
}

fn admin(reader: &Reader, section: file::Admin) -> Result<Option<Admin>, Error> {
    let token = read!(reader, section.token, secret);
    Ok(read!(reader, section.listen, parse_address).map(|listen| Admin { listen, token }))
}
