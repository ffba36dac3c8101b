//! A client that has left passes its warehouse connection on, but nothing that it did there.

use crate::support::message::{bind, parse, sync};
use crate::support::{Client, Rig, eventually};
use crate::{Pair, REAL, rig};

fn backend(client: &mut Client) -> String {
    client.must("SELECT pg_backend_pid()").value()
}

/// The backend of a client that does this and leaves.
fn visit(rig: &Rig, agent: &str, startup: &[(&str, &str)], act: impl FnOnce(&mut Client)) -> String {
    let mut client = rig.connect_with(agent, startup);
    let backend = backend(&mut client);
    act(&mut client);
    drop(client);
    eventually("the client has left", || rig.proxy.connections().0 == 0);
    backend
}

#[test]
fn the_next_client_gets_the_connection_as_good_as_new() {
    let rig = rig("");
    let first = visit(&rig, "agent", &[], |client| {
        client.must("SET DateStyle = German; SET search_path = shop");
        client.exchange(&[parse("s", REAL, &[]), sync()]);
    });
    assert_ne!(visit(&rig, "intern", &[], |_| {}), first);
    assert_ne!(visit(&rig, "agent", &[("TimeZone", "Asia/Tokyo")], |_| {}), first);

    let mut pair = Pair::new(&rig);
    assert_eq!(backend(&mut pair.proxied), first);
    pair.forwarded(&["SELECT current_setting('search_path'), min(opened_on) FROM shop.stores"]);
    pair.same(&[bind("", "s", &[]), sync()]);
}

#[test]
fn one_that_may_differ_from_a_new_one_is_not_passed_on() {
    let rig = rig("");
    for sql in
        ["BEGIN; SELECT count(*) FROM shop.stores", "SET my.own = 1", "LISTEN news", "SELECT pg_advisory_lock(1)"]
    {
        let used = visit(&rig, "agent", &[], |client| drop(client.must(sql)));
        assert_ne!(visit(&rig, "agent", &[], |_| {}), used, "{sql}");
    }
    visit(&rig, "agent", &[], |_| {});
    visit(&rig, "agent", &[("application_name", "admin")], |client| {
        drop(client.must("ALTER ROLE agent SET lock_timeout = 1234"))
    });
    Pair::new(&rig).forwarded(&["SELECT current_setting('lock_timeout'), count(*) FROM shop.stores"]);
}

#[test]
fn a_dead_spare_is_no_error_and_an_unused_one_is_closed() {
    let rig = rig("warehouse: {idle_timeout: 3s}");
    let first = visit(&rig, "agent", &[], |_| {});
    rig.database.run(&format!("SELECT pg_terminate_backend({first})"));
    eventually("the backend has ended", || {
        rig.database.run(&format!("SELECT 1 FROM pg_stat_activity WHERE pid = {first}")).trim().is_empty()
    });
    assert_ne!(visit(&rig, "agent", &[], |_| {}), first);
    eventually("every connection is closed", || rig.relay.open_connections() == 0);
}
