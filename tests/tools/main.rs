//! The exploration tools, over SQL, MCP and the command line.

#[path = "../support/mod.rs"]
mod support;

mod budget;
mod cli;
mod describe;
mod hints;
mod inspection;
mod learnings;
mod mcp;
mod roles;
mod search;

use std::path::PathBuf;

use support::{Client, Database, Reply, Rig};
use tempfile::TempDir;

/// A client whose every statement must be answered without the warehouse.
struct Agent<'a> {
    rig: &'a Rig,
    client: Client,
}

impl<'a> Agent<'a> {
    fn new(rig: &'a Rig, name: &str) -> Self {
        Self { rig, client: rig.connect(name) }
    }

    #[track_caller]
    fn ask(&mut self, sql: &str) -> Reply {
        let (reply, local) = self.rig.ask(&mut self.client, sql);
        assert!(local, "{sql} reached the warehouse");
        reply
    }

    #[track_caller]
    fn lines(&mut self, sql: &str) -> Vec<String> {
        let reply = self.ask(sql);
        assert_eq!(reply.error(), None, "{sql}");
        reply.lines()
    }

    /// Every cell that a tool returns.
    #[track_caller]
    fn text(&mut self, call: &str) -> String {
        self.lines(&format!("SELECT * FROM scout.{call}")).join("\n")
    }

    #[track_caller]
    fn search(&mut self, query: &str) -> Vec<String> {
        self.lines(&format!("SELECT table_schema || '.' || table_name FROM scout.search_catalog('{query}')"))
    }

    /// The SQLSTATE and message.
    #[track_caller]
    fn refusal(&mut self, call: &str) -> String {
        let error = self.ask(&format!("SELECT * FROM scout.{call}")).error().expect(call);
        format!("{}: {}", error.sqlstate, error.message)
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// A settings file for the real binary, with a warehouse and a `state_dir` of its own.
struct Site {
    database: Database,
    folder: TempDir,
}

impl Site {
    fn new(yaml: &str) -> Self {
        let site = Self { database: Database::new(), folder: TempDir::new().unwrap() };
        let state_dir = site.folder.path().join("state");
        std::fs::write(site.config(), support::settings(site.database.port(), &site.database.name, &state_dir, yaml))
            .unwrap();
        site
    }

    fn config(&self) -> PathBuf {
        self.folder.path().join("pgscout.yaml")
    }

    fn command(&self, arguments: &[&str]) -> std::process::Command {
        let mut command = support::pgscout();
        command.args(arguments).arg("--config").arg(self.config());
        command
    }
}
