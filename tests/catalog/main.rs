//! The catalog snapshot and the information functions, against real Postgres.

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod cache_file;
mod collation;
mod dialects;
mod psql;
mod reach;
mod rendering;
mod snapshot;
mod staleness;

use std::sync::Arc;

use pgscout::audit::Log;
use pgscout::catalog::Catalog;
use pgscout::config::Login;
use pgscout::refresh::{Progress, snapshot as snapshots};
use pgscout::types::Settings;
use pgscout::upstream::{Dialer, Error, Upkeep};
use support::{Database, Postgres};
use tempfile::TempDir;
use tokio::runtime::Runtime;

/// The example warehouse, with one of every kind of object and some names that hide each other.
fn crowded(database: Database) -> Database {
    database.run(include_str!("objects.sql"));
    database
}

/// Apart from the other objects, since a wrapper without a handler makes `information_schema.tables` fail.
const FOREIGN_TABLE: &str = "CREATE FOREIGN TABLE lab.boxes (id integer) SERVER archive OPTIONS (aisle '7')";

fn settings(pairs: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::default();
    pairs.iter().for_each(|(name, value)| settings.set(name, Some(value)));
    settings
}

/// A snapshot and the connection that it was taken on, without a proxy.
struct Taken {
    catalog: Catalog,
    hash: String,
    upkeep: Upkeep,
    runtime: Runtime,
    _state: TempDir,
}

impl Taken {
    fn of(database: &Database, role: &str) -> Self {
        let (runtime, state) = (Runtime::new().unwrap(), TempDir::new().unwrap());
        let config = support::config(database.port(), &database.name, state.path(), "");
        let login = Login::new(role.to_owned(), Some(Postgres::password(role).into()));
        let unwatched: Progress = Arc::new(|_, _, _| {});
        let (upkeep, (catalog, hash)) = runtime.block_on(async {
            let dialer = Dialer::new(&config.warehouse.target).unwrap();
            let mut upkeep = Upkeep::open(&dialer, &login, "test", Log::open(&config).unwrap()).await.unwrap();
            let taken = snapshots::take(&mut upkeep, &unwatched).await.unwrap();
            (upkeep, taken)
        });
        assert!(upkeep.is_idle());
        Self { catalog, hash, upkeep, runtime, _state: state }
    }

    /// For a database on a server of its own: other tests' databases would change the hash.
    fn with_part(&mut self, part: &'static str, settings: &Settings) -> Result<Option<Catalog>, Error> {
        self.runtime.block_on(snapshots::add_part(&mut self.upkeep, &self.catalog, &self.hash, part, settings))
    }
}
