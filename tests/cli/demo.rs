//! `pgscout demo`, from an empty folder.

use std::fs;
use std::net::TcpStream;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use tempfile::TempDir;

use crate::support::{Client, Served, eventually, pgscout};
use crate::{assert_holds, error_of};

/// A running demo, and its Postgres' port and folder.
fn start(temporary: &TempDir) -> (Served, u16, PathBuf) {
    let mut command = pgscout();
    command.args(["demo", "--listen", "0"]).current_dir(temporary).env("TMPDIR", temporary.path());
    // Settings meant for the user's own databases must not reach the demo's.
    let served = Served::spawn(command.env("PGSSLMODE", "require").env("PGOPTIONS", "-c nonsense=1"));
    served.wait_for("Ctrl-C");

    let port = Client::connect(served.port(), "agent", "warehouse", &[]).query("SELECT inet_server_port()").value();
    let port = port.parse().unwrap();
    let folder = Client::connect(port, "postgres", "postgres", &[]).query("SHOW unix_socket_directories").value();
    (served, port, folder.into())
}

#[test]
fn it_shows_each_route_and_cleans_up_on_ctrl_c() {
    let temporary = TempDir::new().unwrap();
    let (mut served, port, folder) = start(&temporary);
    let output = served.output();
    let routes: Vec<_> =
        output.lines().filter_map(|line| Some(line.strip_prefix("  -> ")?.split_once(':')?.0)).collect();
    assert_eq!(
        routes,
        ["catalog", "catalog", "catalog", "sample", "sample", "limited", "forwarded", "tool"],
        "{output}"
    );
    assert_holds(&output, &["ms direct", "psql postgresql://", "Dashboard: http://127.0.0.1:"]);

    served.signal(Signal::SIGINT);
    assert!(served.wait().success(), "{}", served.output());
    assert!(!folder.exists() && TcpStream::connect(("127.0.0.1", port)).is_err());
    assert_eq!(fs::read_dir(&temporary).unwrap().count(), 0);
}

#[test]
fn its_postgres_goes_even_if_it_is_killed() {
    let temporary = TempDir::new().unwrap();
    let (served, port, folder) = start(&temporary);
    drop(served);
    eventually("the folder is removed", || !folder.exists());
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
fn it_says_where_to_get_postgres() {
    let empty = TempDir::new().unwrap();
    assert_holds(&error_of(pgscout().arg("demo").env("PG_BIN", empty.path())), &["PG_BIN", "initdb"]);
}
