//! What the fuzz targets share: a store filled from the example warehouse, and ways to ask it things.
//!
//! libfuzzer-sys aborts in the panic hook, so a panic counts even where the proxy would catch it.

pub mod mock;
pub mod mutation;
pub mod script;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use pgscout::audit::Log;
use pgscout::catalog::{Catalog, SOURCES};
use pgscout::cli::demo::Postgres;
use pgscout::config::Config;
use pgscout::engine::{self, Arguments, Budget, Context};
use pgscout::explore::Explorer;
use pgscout::profile::Sample;
use pgscout::refresh::Refresher;
use pgscout::scout::Scout;
use pgscout::store::{Store, Stores};
use pgscout::types::{Eval, Need, Settings, decline};
use pgscout::upstream::Dialer;
use pgscout::wire::{backend, frames};

pub const ROLE: &str = Postgres::OWNER;

pub struct World {
    pub config: Arc<Config>,
    pub stores: Arc<Stores>,
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub explorer: Arc<Explorer>,
    pub log: Arc<Log>,
}

impl World {
    /// Reads everything that can be stored from a throwaway Postgres, which is gone when this returns.
    pub fn load(target: &str) -> Self {
        let postgres = Postgres::start().unwrap();
        postgres.load_warehouse().unwrap();
        // A fuzzer exits without running destructors, so a temporary folder would be left behind.
        let state_dir = in_crate("target/state").join(target);
        fs::remove_dir_all(&state_dir).ok();
        fs::create_dir_all(&state_dir).unwrap();
        let url = postgres.url(ROLE, Postgres::DATABASE);
        let yaml = format!(
            "{{warehouse: {{url: {url:?}}}, state_dir: {state_dir:?}, max_age: 24h, \
             audit: {{enabled: false}}, search: {{semantic: false}}}}"
        );
        let config = Arc::new(Config::from_yaml(&yaml).unwrap());
        let (log, explorer) = (Log::open(&config).unwrap(), Explorer::open(&config).unwrap());
        let stores = Stores::new(config.clone());
        let store = stores.of(ROLE);
        pgscout::server::runtime().unwrap().block_on(async {
            let dialer = Dialer::new(&config.warehouse.target).unwrap();
            let refresher = Refresher::new(config.clone(), stores.clone(), dialer, log.clone());
            refresher.sync(&config.agents[ROLE].warehouse, Arc::new(|_, _, _| {})).await.unwrap();
            let (catalog, rows) = (store.catalog().unwrap(), config.profile.sample_rows);
            let missing = SOURCES.iter().filter(|source| !catalog.parts().contains_key(source.name));
            let samples = catalog.relations().iter().map(|relation| Need::Sample {
                relation: relation.oid,
                rows,
                columns: Sample::list_readable_columns(relation),
            });
            for need in missing.map(|source| Need::CatalogPart(source.name)).chain(samples) {
                refresher.fulfil(&store, need, &Settings::default()).await;
            }
            refresher.settled().await;
        });
        assert!(stores.sample_usage().0 > 0, "no sample was kept");
        Self { catalog: store.catalog().unwrap(), config, stores, store, explorer, log }
    }

    pub fn with_context<T>(&self, store: &Store, budget: &Budget, work: impl FnOnce(&Context) -> T) -> T {
        let explain = |_: &str| decline("only a router can explain");
        let tools = Scout { explorer: &self.explorer, log: &self.log, agent: ROLE, explain: &explain };
        let (catalog, settings) = (&*store.catalog().unwrap(), &Settings::default());
        work(&Context { catalog, settings, store, tools: &tools, budget })
    }

    /// Binds and runs a query, and checks that its rows fit its description.
    pub fn ask(&self, store: &Store, sql: &str, arguments: &Arguments, budget: &Budget) -> Eval<()> {
        self.with_context(store, budget, |cx| {
            let plan = engine::prepare(sql, &[], cx)?;
            let rows = plan.execute(arguments, cx)?;
            assert!(is_framed(&rows.frames));
            assert_eq!(frames(&rows.frames).count() as u64, rows.count);
            for row in frames(&rows.frames) {
                assert_eq!(backend::read_data_row(row).unwrap().len(), plan.fields().len());
            }
            Ok(())
        })
    }
}

/// Whether `bytes` is whole frames and nothing else.
pub fn is_framed(bytes: &[u8]) -> bool {
    frames(bytes).map(|frame| frame.0.len()).sum::<usize>() == bytes.len()
}

pub fn in_crate(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Fills a target's corpus if it is empty. libFuzzer reads the corpus after a target's `init`.
pub fn seed(target: &str, seeds: impl IntoIterator<Item = Vec<u8>>) {
    let corpus = in_crate("corpus").join(target);
    fs::create_dir_all(&corpus).unwrap();
    if fs::read_dir(&corpus).unwrap().next().is_none() {
        for (number, seed) in seeds.into_iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
        }
    }
}
