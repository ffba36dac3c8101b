//! A copy of the example warehouse for each test.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use super::{Client, Postgres};

static SHARED: LazyLock<Arc<Postgres>> = LazyLock::new(loaded);

fn loaded() -> Arc<Postgres> {
    let server = Postgres::start().unwrap();
    server.load_warehouse().unwrap();
    Arc::new(server)
}

pub struct Database {
    pub server: Arc<Postgres>,
    pub name: String,
}

impl Database {
    /// A private copy on the shared server.
    pub fn new() -> Self {
        static COPIES: AtomicUsize = AtomicUsize::new(0);
        let server = SHARED.clone();
        let name = format!("warehouse_{}", COPIES.fetch_add(1, Ordering::Relaxed));
        let strategy = if server.version().unwrap() >= 15 { "STRATEGY file_copy" } else { "" };
        server.psql("postgres", &format!("CREATE DATABASE {name} TEMPLATE warehouse OWNER agent {strategy}")).unwrap();
        Self { server, name }
    }

    /// The warehouse on a server of its own, which takes a few seconds.
    pub fn isolated() -> Self {
        Self { server: loaded(), name: Postgres::DATABASE.into() }
    }

    /// The same database on a new hot standby.
    pub fn standby(&self) -> Self {
        Self { server: Arc::new(self.server.standby().unwrap()), name: self.name.clone() }
    }

    pub fn port(&self) -> u16 {
        self.server.port()
    }

    /// The server's major version.
    pub fn version(&self) -> u32 {
        self.server.version().unwrap()
    }

    pub fn url(&self, user: &str) -> String {
        self.server.url(user, &self.name)
    }

    pub fn connect(&self, user: &str) -> Client {
        self.connect_with(user, &[])
    }

    pub fn connect_with(&self, user: &str, startup: &[(&str, &str)]) -> Client {
        Client::connect(self.port(), user, &self.name, startup)
    }

    /// Runs a script as the owner, and returns its rows with `|` between the columns.
    /// After `RESET ROLE` it runs as the superuser.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.server.psql(&self.name, &format!("SET ROLE agent;\n{script}")).unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.name != Postgres::DATABASE {
            // Only to save space: the server's whole folder goes when the tests end.
            self.server.psql("postgres", &format!("DROP DATABASE {} WITH (FORCE)", self.name)).ok();
        }
    }
}
