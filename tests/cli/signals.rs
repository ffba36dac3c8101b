//! SIGTERM drains and flushes; SIGHUP reloads.

use std::fs;
use std::net::TcpStream;
use std::time::Duration;

use nix::sys::signal::Signal;

use crate::assert_holds;
use crate::support::{Client, Served, Site, eventually, message};

const BLOCKED: &str = "SELECT 'finished' FROM pg_advisory_lock(7)";

/// A proxy with a client whose query waits for the second client, which is direct, to go.
fn with_work_in_flight(site: &Site) -> (Served, Client, Client) {
    let mut holder = site.database.connect("agent");
    holder.must(BLOCKED);
    let served = site.serve();
    let mut client = site.connect(&served);
    client.send(&[message::query(BLOCKED)]);
    eventually("the query reaches the warehouse", || site.relay.saw(BLOCKED));
    (served, client, holder)
}

#[test]
fn sigterm_lets_a_query_finish_and_logs_it() {
    let site = Site::new("limits: {drain_timeout: 1h}");
    let (mut served, mut client, holder) = with_work_in_flight(&site);
    let mut idle = site.connect(&served);

    served.signal(Signal::SIGTERM);
    assert_eq!(idle.read_until(b"Z").sqlstate().unwrap(), "57P01");
    eventually("the port is closed", || TcpStream::connect(("127.0.0.1", served.port())).is_err());
    assert!(served.is_running());

    drop(holder);
    assert_eq!(client.read_until(b"Z").value(), "finished");
    assert!(served.wait().success(), "{}", served.output());
    let files = fs::read_dir(site.state_dir().join("audit")).unwrap();
    let log: String = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    assert_holds(&log, &[BLOCKED]);
}

#[test]
fn draining_ends_at_its_timeout() {
    let site = Site::new("limits: {drain_timeout: 200ms}");
    let (mut served, mut client, _holder) = with_work_in_flight(&site);
    assert!(served.stop().success(), "{}", served.output());
    assert_eq!(client.read_until(b"Z").status(), None);
}

#[test]
fn a_second_signal_stops_at_once() {
    let site = Site::new("limits: {drain_timeout: 1h}");
    let (mut served, _client, _holder) = with_work_in_flight(&site);
    served.signal(Signal::SIGINT);
    served.wait_for("signal again");
    assert_eq!(served.stop().code(), Some(1));
    assert_holds(&served.output(), &["stopped with work in flight"]);
}

#[test]
fn sighup_reloads_agents_and_survives_a_bad_file() {
    let site = Site::new("agents: {agent: {password: agent-pw}, leaver: {password: leaver-pw}}");
    let served = site.serve();
    let login = |name, password| Client::login(served.port(), name, password, &site.database.name, &[]);
    let mut connected = site.connect(&served);

    let joiner = "joiner: {password: joiner-pw, warehouse_user: intern, warehouse_password: intern-pw}";
    site.configure(&format!("agents: {{agent: {{password: agent-pw}}, {joiner}}}"));
    served.signal(Signal::SIGHUP);
    served.wait_for("reloaded");
    assert_eq!(login("joiner", "joiner-pw").unwrap().query("SELECT current_user").value(), "intern");
    assert_eq!(login("leaver", "leaver-pw").err().unwrap().sqlstate().unwrap(), "28P01");
    assert_eq!(connected.query("SELECT count(*) FROM shop.stores").value(), "3");

    site.configure("agent: {}");
    served.signal(Signal::SIGHUP);
    served.wait_for("kept the old settings");
    assert!(login("joiner", "joiner-pw").is_ok());
}

#[test]
fn the_last_sighup_wins_over_a_slower_reload() {
    let original = "agents: {agent: {}}\nwarehouse: {billing: metered}";
    let site = Site::new(original);
    let served = site.serve();
    site.relay.settle();

    let connection_count = site.relay.connections();
    site.relay.set_delay(Duration::from_secs(1));
    site.configure("agents: {agent: {}, late: {warehouse_user: intern, warehouse_password: intern-pw}}");
    served.signal(Signal::SIGHUP);
    eventually("the first reload connects", || site.relay.connections() > connection_count);
    site.configure(original);
    served.signal(Signal::SIGHUP);
    served.wait_for("reloaded");
    site.relay.set_delay(Duration::ZERO);
    site.relay.settle();
    let refusal = Client::login(served.port(), "late", "", &site.database.name, &[]).err().unwrap();
    assert_eq!(refusal.sqlstate().unwrap(), "28P01");
}
