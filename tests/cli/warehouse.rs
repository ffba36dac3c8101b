//! The throwaway Postgres and the example warehouse, which every other test relies on.

use std::net::TcpStream;

use crate::support::{Client, Database, Relay, eventually};

#[test]
fn copies_are_private_and_the_intern_is_restricted() {
    let (first, second) = (Database::new(), Database::new());
    first.run("DELETE FROM web.page_views");
    assert_eq!(second.run("SELECT count(*) FROM web.page_views"), "100000");

    let mut intern = second.connect("intern");
    assert_eq!(intern.query("SELECT email FROM shop.customers").sqlstate().unwrap(), "42501");
    assert_eq!(intern.extended("SELECT count(*) FROM hr.notes WHERE id > $1", &["0"], false).value(), "4");
    let refusal = Client::login(second.port(), "intern", "wrong", &second.name, &[]).err().unwrap();
    assert_eq!(refusal.sqlstate().unwrap(), "28P01");
}

#[test]
fn the_relay_records_statements_and_can_sleep() {
    let database = Database::new();
    let relay = Relay::start(database.port());
    let mut client = Client::connect(relay.port(), "agent", &database.name, &[]);
    client.must("SELECT 1");
    client.extended("SELECT 2", &[], true);
    assert_eq!(relay.statements(), ["SELECT 1", "SELECT 2"]);
    assert!(!relay.is_busy());

    relay.sleep();
    assert_eq!(client.query("SELECT 3").shape(), "");
    assert!(Client::login(relay.port(), "agent", "agent-pw", &database.name, &[]).is_err());
    assert_eq!(relay.connections(), 2);
}

#[test]
fn a_server_restarts_feeds_a_standby_and_leaves_nothing_behind() {
    let primary = Database::isolated();
    primary.server.configure("work_mem = 7MB").unwrap();
    primary.server.restart().unwrap();
    assert_eq!(primary.run("SHOW work_mem"), "7MB");

    let standby = primary.standby();
    primary.run("INSERT INTO hr.departments VALUES (5, 'Design')");
    eventually("the standby has the row", || standby.run("SELECT count(*) FROM hr.departments") == "5");

    let (folder, port) = (standby.server.folder().to_owned(), standby.port());
    drop(standby);
    assert!(!folder.exists());
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
}
