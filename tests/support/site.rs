//! A settings file for the real binary, and the warehouse that it names.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Client, Database, Relay, Served, pgscout, settings};

pub struct Site {
    pub relay: Relay,
    pub database: Database,
    pub folder: TempDir,
}

impl Site {
    /// On a private database, behind the relay. See [`settings`] for `yaml`.
    pub fn new(yaml: &str) -> Self {
        Self::on(Database::new(), yaml)
    }

    /// The same, on a database that the caller has prepared.
    pub fn on(database: Database, yaml: &str) -> Self {
        let site = Self { relay: Relay::start(database.port()), database, folder: TempDir::new().unwrap() };
        site.configure(yaml);
        site
    }

    /// Writes the file anew.
    pub fn configure(&self, yaml: &str) {
        self.configure_for(self.relay.port(), yaml);
    }

    /// The same, with the warehouse on another port than the relay's.
    pub fn configure_for(&self, port: u16, yaml: &str) {
        fs::write(self.file(), settings(port, &self.database.name, &self.state_dir(), yaml)).unwrap();
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("pgscout.yaml")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    /// `pgscout NAME --config FILE`.
    pub fn command(&self, name: &str) -> Command {
        let mut command = pgscout();
        command.arg(name).arg("--config").arg(self.file());
        command
    }

    pub fn serve(&self) -> Served {
        Served::start(&self.file())
    }

    /// Logs in as `agent`.
    #[track_caller]
    pub fn connect(&self, served: &Served) -> Client {
        Client::connect(served.port(), "agent", &self.database.name, &[])
    }
}
