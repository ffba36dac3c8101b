//! A `state_dir` with a log in it, for tests that need no warehouse.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use pgscout::audit::{self, Cursor, Log, Origin, Reader, Record, Route, Statement};
use pgscout::config::Config;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{pgscout, settings};

pub struct State {
    dir: TempDir,
}

impl State {
    /// Its settings name a warehouse that nothing connects to.
    pub fn new(yaml: &str) -> Self {
        Self::of_warehouse(5432, "unused", yaml)
    }

    pub fn of_warehouse(port: u16, database: &str, yaml: &str) -> Self {
        let state = Self { dir: TempDir::new().unwrap() };
        fs::write(state.settings(), settings(port, database, &state.dir(), yaml)).unwrap();
        state
    }

    /// With these records in its log.
    pub fn holding(records: &[Value]) -> Self {
        let state = Self::new("");
        state.write("2030-01-01T00-00-00.000000Z.jsonl", &lines(records));
        state
    }

    pub fn dir(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    pub fn settings(&self) -> PathBuf {
        self.dir.path().join("pgscout.yaml")
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let folder = audit::folder(&self.dir());
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(name), text).unwrap();
        folder.join(name)
    }

    pub fn open(&self) -> Arc<Log> {
        Log::open(&Config::from_file(&self.settings()).unwrap()).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = pgscout();
        command.args(arguments).arg("--config").arg(self.settings());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub fn must(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn report(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.must(&[&["report", "--format", "json"], arguments].concat())).unwrap()
    }
}

/// The log's files, oldest first.
pub fn files(state_dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(audit::folder(state_dir)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "jsonl")).collect();
    paths.sort();
    paths
}

/// Every record of a log that has no damaged line.
#[track_caller]
pub fn records(state_dir: &Path) -> Vec<Record> {
    let mut reader = Reader::new(&audit::folder(state_dir), Cursor::default());
    let records = std::iter::from_fn(|| reader.next_record().unwrap()).collect();
    assert_eq!(reader.damaged(), 0);
    records
}

/// The SQL of the agents' statements.
pub fn statements(state_dir: &Path) -> Vec<String> {
    let records = records(state_dir).into_iter().filter(|record| record.route != Some(Route::Upkeep));
    records.filter_map(|record| record.sql).collect()
}

pub fn statement(sql: &[u8]) -> Statement<'_> {
    Statement {
        sql,
        route: Route::Forwarded,
        reason: "a real query",
        rows: 1,
        bytes: 2,
        duration: Duration::from_micros(3),
        sqlstate: None,
        age: None,
        observed: None,
    }
}

pub fn send(log: &Log, sql: &str) {
    log.statement(&Origin::new("agent", 1, None, ""), &statement(sql.as_bytes()));
}

/// A record, `second` seconds into 2030, with `changes` laid over it.
pub fn record(second: i64, route: &str, changes: Value) -> Value {
    let time = "2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(second);
    let mut record = json!({
        "version": 1, "time": time, "event": "statement", "agent": "agent", "connection": 1, "client_address": null,
        "application": "", "sql": "SELECT 1", "route": route, "reason": "why", "rows": 0, "bytes": 0,
        "duration_us": 0, "sqlstate": null,
    });
    record.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    record
}

pub fn login(second: i64, event: &str) -> Value {
    let sqlstate = (event == "login_refused").then_some("28P01");
    record(second, "", json!({"event": event, "route": null, "sql": null, "sqlstate": sqlstate}))
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Until it is dropped, a device stands in for the log's current file.
pub struct Disk {
    pub file: PathBuf,
}

impl Disk {
    fn replace(state_dir: &Path, make: impl FnOnce(&Path)) -> Self {
        let file = files(state_dir).pop().unwrap();
        fs::rename(&file, file.with_extension("aside")).unwrap();
        make(&file);
        Self { file }
    }

    #[cfg(target_os = "linux")]
    pub fn full(state_dir: &Path) -> Self {
        Self::replace(state_dir, |file| std::os::unix::fs::symlink("/dev/full", file).unwrap())
    }

    /// It takes bytes only as fast as the test reads them from `file`.
    pub fn slow(state_dir: &Path) -> Self {
        Self::replace(state_dir, |file| nix::unistd::mkfifo(file, nix::sys::stat::Mode::S_IRWXU).unwrap())
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        fs::rename(self.file.with_extension("aside"), &self.file).ok();
    }
}
