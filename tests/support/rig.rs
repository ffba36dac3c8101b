//! A proxy in this process: client -> proxy -> relay -> Postgres.

use std::path::Path;
use std::sync::Arc;

use pgscout::config::Config;
use pgscout::server::Proxy;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{Client, Database, Postgres, Relay, Reply, eventually};

/// The text of a settings file: `yaml` laid over a free port, a `max_age` of an hour, keyword search,
/// and the agents `agent` and `intern`. An `agents` section in `yaml` replaces those two.
pub fn settings(warehouse_port: u16, database: &str, state_dir: &Path, yaml: &str) -> String {
    let agent = |name| {
        let password = Postgres::password(name);
        json!({"password": password, "warehouse_user": name, "warehouse_password": password})
    };
    let mut settings = json!({
        "listen": "127.0.0.1:0",
        "state_dir": state_dir,
        "max_age": "1h",
        "warehouse": {"url": Postgres::url_at(warehouse_port, "agent", database)},
        "agents": {"agent": agent("agent"), "intern": agent("intern")},
        "search": {"semantic": false},
    });
    let overrides = serde_saphyr::from_str_with_options(yaml, serde_saphyr::options! { strict_booleans: true });
    let overrides: Option<serde_json::Map<String, Value>> = overrides.unwrap();
    for (key, value) in overrides.into_iter().flatten() {
        match (&mut settings[&key], value) {
            (Value::Object(section), Value::Object(more)) if key != "agents" => section.extend(more),
            (setting, value) => *setting = value,
        }
    }
    format!("{settings:#}")
}

/// [`settings`], loaded. The core count is fixed, so every machine tests several connection threads.
pub fn config(warehouse_port: u16, database: &str, state_dir: &Path, yaml: &str) -> Config {
    Config { core_count: 6, ..Config::from_yaml(&settings(warehouse_port, database, state_dir, yaml)).unwrap() }
}

/// Owns a runtime, so it belongs in a plain `#[test]`; use `rig.runtime.block_on` for async clients.
pub struct Rig {
    pub proxy: Arc<Proxy>,
    pub runtime: Runtime,
    pub relay: Relay,
    pub database: Database,
    pub state_dir: TempDir,
}

impl Rig {
    /// On a private database, with start-up profiling over. See [`settings`] for `yaml`.
    pub fn start(yaml: &str) -> Self {
        Self::on(Database::new(), yaml)
    }

    /// The same, on a database that the test has prepared.
    pub fn on(database: Database, yaml: &str) -> Self {
        let port = database.port();
        Self::through(database, port, yaml)
    }

    /// The same, with the relay connected to `upstream_port`, such as a pooler's.
    pub fn through(database: Database, upstream_port: u16, yaml: &str) -> Self {
        Self::launch(database, Relay::start(upstream_port), TempDir::new().unwrap(), yaml)
    }

    /// Stops the proxy, and starts another on the same `state_dir`.
    pub fn restart(self, yaml: &str) -> Self {
        self.shut_down();
        let Self { proxy, runtime, relay, database, state_dir } = self;
        drop((proxy, runtime));
        Self::launch(database, relay, state_dir, yaml)
    }

    fn launch(database: Database, relay: Relay, state_dir: TempDir, yaml: &str) -> Self {
        let runtime = Runtime::new().unwrap();
        let config = config(relay.port(), &database.name, state_dir.path(), yaml);
        let proxy = runtime.block_on(Proxy::start(config, Arc::new(|_, _, _| {}))).unwrap();
        relay.settle();
        Self { proxy, runtime, relay, database, state_dir }
    }

    /// Drains, and flushes the audit log. Dropping a rig does neither.
    pub fn shut_down(&self) {
        self.runtime.block_on(self.proxy.shut_down());
    }

    pub fn port(&self) -> u16 {
        self.proxy.address().port()
    }

    pub fn url(&self, agent: &str) -> String {
        Postgres::url_at(self.port(), agent, &self.database.name)
    }

    #[track_caller]
    pub fn connect(&self, agent: &str) -> Client {
        self.connect_with(agent, &[])
    }

    #[track_caller]
    pub fn connect_with(&self, agent: &str, startup: &[(&str, &str)]) -> Client {
        Client::connect(self.port(), agent, &self.database.name, startup)
    }

    /// Waits until background syncing and profiling are over.
    pub fn settle(&self) {
        self.relay.settle();
    }

    /// The result of `act`, and whether the warehouse heard nothing at all meanwhile.
    pub fn watch<T>(&self, act: impl FnOnce() -> T) -> (T, bool) {
        let before = self.relay.activity();
        (act(), self.relay.activity() == before)
    }

    /// The reply, and whether it was local.
    pub fn ask(&self, client: &mut Client, sql: &str) -> (Reply, bool) {
        self.watch(|| client.query(sql))
    }

    /// Asks until the answer is local, and returns that answer.
    #[track_caller]
    pub fn warm(&self, client: &mut Client, sql: &str) -> Reply {
        let mut answer = (Reply::default(), false);
        eventually(&format!("{sql} is answered locally"), || {
            answer = self.ask(client, sql);
            answer.1
        });
        answer.0
    }
}
