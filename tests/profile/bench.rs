//! A refresher and its store without the rest of the proxy: refresher -> relay -> Postgres.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use pgscout::audit::Log;
use pgscout::catalog::{Catalog, Relation};
use pgscout::config::Login;
use pgscout::profile::{Distinct, Sample, TableProfile};
use pgscout::refresh::{Refresher, Summary};
use pgscout::store::{Reads, Store, Stores, Wanted};
use pgscout::types::{Eval, Need, Remedy, Settings, Table};
use pgscout::upstream::{Dialer, Error};
use pgscout::wire::Format;
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::support::{Database, Postgres, Relay, config};

pub const DATA: Reads = Reads { catalog: true, estimates: false, data: true, tools: false };

fn server() -> Arc<Postgres> {
    let server = Postgres::start().unwrap();
    server.psql("postgres", "CREATE ROLE agent LOGIN PASSWORD 'agent-pw'").unwrap();
    Arc::new(server)
}

fn database_on(server: Arc<Postgres>, name: String, script: &str) -> Database {
    server.psql("postgres", &format!("CREATE DATABASE {name} OWNER agent")).unwrap();
    let database = Database { server, name };
    database.run(script);
    database
}

/// Holds only what `script` makes. Other tests commit on the same server.
pub fn shared(script: &str) -> Database {
    static SERVER: LazyLock<Arc<Postgres>> = LazyLock::new(server);
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    database_on(SERVER.clone(), format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed)), script)
}

/// On a server where nothing else commits.
pub fn isolated(script: &str) -> Database {
    database_on(server(), Postgres::DATABASE.into(), script)
}

pub struct Bench {
    pub runtime: Runtime,
    pub refresher: Arc<Refresher>,
    pub stores: Arc<Stores>,
    pub store: Arc<Store>,
    pub login: Login,
    pub relay: Relay,
    pub database: Database,
    pub state_dir: TempDir,
}

impl Bench {
    /// Has not contacted the warehouse yet.
    pub fn new(database: Database, yaml: &str) -> Self {
        Self::assemble(Relay::start(database.port()), database, TempDir::new().unwrap(), yaml)
    }

    /// With the first profiling pass over.
    pub fn started(database: Database, yaml: &str) -> Self {
        Self::new(database, yaml).start()
    }

    /// As a new process on the same `state_dir` would be, before it starts.
    pub fn reopen(self, yaml: &str) -> Self {
        let Self { runtime, relay, database, state_dir, .. } = self;
        drop(runtime);
        Self::assemble(relay, database, state_dir, yaml)
    }

    fn assemble(relay: Relay, database: Database, state_dir: TempDir, yaml: &str) -> Self {
        let config = Arc::new(config(relay.port(), &database.name, state_dir.path(), yaml));
        let (stores, dialer) = (Stores::new(config.clone()), Dialer::new(&config.warehouse.target).unwrap());
        let refresher = Refresher::new(config.clone(), stores.clone(), dialer, Log::open(&config).unwrap());
        let (store, login) = (stores.of("agent"), config.agents["agent"].warehouse.clone());
        Self { runtime: Runtime::new().unwrap(), refresher, stores, store, login, relay, database, state_dir }
    }

    pub fn launch(&self) -> Result<(), Error> {
        self.runtime.block_on(self.refresher.start(&self.login, Arc::new(|_, _, _| {})))
    }

    pub fn start(self) -> Self {
        self.launch().unwrap();
        self.settle();
        self
    }

    pub fn sync(&self) -> Summary {
        self.runtime.block_on(self.refresher.sync(&self.login, Arc::new(|_, _, _| {}))).unwrap()
    }

    pub fn settle(&self) {
        self.runtime.block_on(self.refresher.settled());
    }

    pub fn fulfil(&self, need: Need) {
        self.runtime.block_on(self.refresher.fulfil(&self.store, need, &Settings::default()));
    }

    /// An agent's own query has run, and what that set off is over.
    pub fn wake(&self) {
        self.runtime.block_on(async { self.refresher.warehouse_is_awake(&self.store) });
        self.settle();
    }

    /// What happens to an overdue store, without waiting for `max_age`.
    pub fn confirm(&self) {
        self.stores.doubt();
        self.fulfil(Need::Refresh);
        assert!(self.store.is_confirmed());
    }

    /// The result of `act`, and whether the warehouse heard nothing meanwhile.
    pub fn watch<T>(&self, act: impl FnOnce() -> T) -> (T, bool) {
        let before = self.relay.activity();
        (act(), self.relay.activity() == before)
    }

    /// How many statements so far held every one of `texts`.
    pub fn count(&self, texts: &[&str]) -> usize {
        self.relay.statements().iter().filter(|sql| texts.iter().all(|text| sql.contains(text))).count()
    }

    pub fn relation(&self, name: &str) -> Relation {
        relation(&self.store.catalog().unwrap(), name).clone()
    }

    pub fn profile(&self, table: &str) -> Arc<TableProfile> {
        self.store.profiles().get(&self.relation(table).oid).unwrap_or_else(|| panic!("{table} has no profile")).clone()
    }

    /// As in `a,b,NULL`, `9+` or `-`.
    pub fn distinct(&self, table: &str, column: &str) -> String {
        match self.profile(table).columns.get(column).and_then(|column| column.distinct.clone()) {
            Some(Distinct::All { values, has_null }) => values.join(",") + if has_null { ",NULL" } else { "" },
            Some(Distinct::AtLeast(count)) => format!("{count}+"),
            None => "-".into(),
        }
    }

    /// Asks as a session does: again after each need is met, until one comes back.
    pub fn ask<T>(&self, settings: &Settings, question: impl Fn(&Catalog) -> Eval<T>) -> Eval<T> {
        let mut met = Vec::new();
        loop {
            let catalog = self.store.catalog().unwrap();
            let answer = self.store.check(&catalog, DATA).and_then(|_| question(&catalog));
            match answer.as_ref().map_err(|declined| declined.remedy()) {
                Err(Remedy::Fetch(need)) if !met.contains(need) => {
                    met.push(need.clone());
                    self.runtime.block_on(self.refresher.fulfil(&self.store, need.clone(), settings));
                }
                _ => return answer,
            }
        }
    }

    pub fn sample(&self, table: &str, wanted: Wanted) -> Eval<Arc<Sample>> {
        self.sample_with(&Settings::default(), table, wanted)
    }

    pub fn sample_with(&self, settings: &Settings, table: &str, wanted: Wanted) -> Eval<Arc<Sample>> {
        self.ask(settings, |catalog| {
            let relation = relation(catalog, table);
            self.store.sample(catalog, settings, relation, wanted, &Sample::list_readable_columns(relation))
        })
    }

    /// The rows of a small table, as psql prints them.
    pub fn whole(&self, table: &str) -> Eval<String> {
        self.sample(table, Wanted::Whole).map(|sample| text(&sample.table))
    }

    pub fn list(&self, table: &str, column: i16) -> Eval<String> {
        let list = self.ask(&Settings::default(), |catalog| self.store.list(catalog, relation(catalog, table), column));
        list.map(|table| text(&table))
    }

    /// Whether a sample of the table is in memory now.
    pub fn holds(&self, table: &str) -> bool {
        let relation = self.relation(table);
        let columns = Sample::list_readable_columns(&relation);
        let catalog = self.store.catalog().unwrap();
        self.store.sample(&catalog, &Settings::default(), &relation, Wanted::Rows(1), &columns).is_ok()
    }

    pub fn is_on_disk(&self, text: &str) -> bool {
        is_stored_under(self.state_dir.path(), text)
    }
}

pub fn is_stored_under(directory: &Path, text: &str) -> bool {
    let mut pending = vec![directory.to_owned()];
    while let Some(path) = pending.pop() {
        if let Ok(entries) = path.read_dir() {
            pending.extend(entries.flatten().map(|entry| entry.path()));
        } else if memchr::memmem::find(&std::fs::read(path).unwrap_or_default(), text.as_bytes()).is_some() {
            return true;
        }
    }
    false
}

fn relation<'a>(catalog: &'a Catalog, name: &str) -> &'a Relation {
    catalog.relations().iter().find(|relation| relation.name == name).unwrap_or_else(|| panic!("no relation {name}"))
}

pub fn cells(table: &Table, format: Format) -> Vec<Vec<Option<Vec<u8>>>> {
    let row = |row| {
        let values = table.columns.iter().map(|column| (column.cells.get(row), column.field.type_oid));
        let encoded = values.map(|(value, type_oid)| {
            let mut bytes = Vec::new();
            (!value.is_null()).then(|| value.write(type_oid, format, &mut bytes).unwrap()).and(Some(bytes))
        });
        encoded.collect()
    };
    (0..table.rows).map(row).collect()
}

pub fn text(table: &Table) -> String {
    let line =
        |row: Vec<Option<Vec<u8>>>| row.into_iter().map(Option::unwrap_or_default).collect::<Vec<_>>().join(&b'|');
    String::from_utf8(cells(table, Format::Text).into_iter().map(line).collect::<Vec<_>>().join(&b'\n')).unwrap()
}
