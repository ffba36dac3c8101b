//! A fault is a clear error for the client concerned, and then it is over.

use std::time::{Duration, Instant};

use crate::support::message::{bind, close_statement, parse, query, sync, terminate};
use crate::support::{Client, Database, PgBouncer, Relay, Rig, config, eventually};
use crate::{COLUMNS, REAL, SAMPLE, last_record, rig, run};

const DESCRIBE: &str = "SELECT * FROM scout.describe_tables('shop.countries')";

#[test]
fn an_outage_fails_the_transaction_that_meets_it() {
    let rig = rig("");
    let (mut idle, mut held, mut writing) = (rig.connect("agent"), rig.connect("agent"), rig.connect("agent"));
    idle.must(REAL);
    held.must("BEGIN");
    rig.warm(&mut idle, COLUMNS);
    rig.relay.sleep();
    eventually("the proxy has noticed", || rig.proxy.connections().1 == 0);
    assert!(idle.must(COLUMNS).error().is_none());
    let reply = held.query("DELETE FROM shop.returns");
    assert!(reply.sqlstate().unwrap().starts_with("08") && reply.status() == Some('E'), "{reply:?}");

    rig.relay.wake();
    assert_eq!(held.query("DELETE FROM shop.reviews").sqlstate().unwrap(), "25P02");
    assert_eq!(held.query("COMMIT").tags(), ["ROLLBACK"]);
    held.must(REAL);
    idle.must(REAL);

    writing.must("BEGIN; DELETE FROM shop.returns");
    rig.database.server.restart().unwrap();
    let reply = writing.query("COMMIT");
    assert_eq!((&*reply.error().unwrap().severity, reply.status()), ("FATAL", None));
    eventually("the proxy has noticed", || rig.proxy.connections().1 == 0);
    assert_ne!(idle.must("SELECT count(*) FROM shop.returns").value(), "0");
}

#[test]
fn a_locked_role_loses_local_answers_within_max_age_and_its_login_backs_off() {
    let max_age = Duration::from_secs(2);
    let rig = rig("max_age: 2s");
    let run_as_superuser = |sql: &str| rig.database.run(&format!("RESET ROLE; {sql}"));
    let revoke_connect = "REVOKE CONNECT ON DATABASE warehouse FROM PUBLIC, agent";
    for (lock, unlock, sqlstate) in [
        ("ALTER ROLE agent PASSWORD 'rotated'", "ALTER ROLE agent PASSWORD 'agent-pw'", "28P01"),
        ("ALTER ROLE agent VALID UNTIL '2000-01-01'", "ALTER ROLE agent VALID UNTIL 'infinity'", "28P01"),
        ("ALTER ROLE agent NOLOGIN", "ALTER ROLE agent LOGIN", "28000"),
        (revoke_connect, "GRANT CONNECT ON DATABASE warehouse TO agent", "42501"),
    ] {
        let mut client = rig.connect("agent");
        client.must(DESCRIBE);
        rig.warm(&mut client, COLUMNS);
        let idle_client = rig.connect("agent");
        run_as_superuser(lock);
        // Each iteration forces a confirmation, which keeps the upkeep connection in use.
        let deadline = Instant::now() + max_age;
        while Instant::now() < deadline {
            rig.proxy.stores.doubt();
            client.query(DESCRIBE);
            std::thread::sleep(max_age / 10);
        }
        let login = Client::login(rig.port(), "agent", "agent-pw", &rig.database.name, &[]);
        assert_eq!(login.err().and_then(|reply| reply.sqlstate()).as_deref(), Some(sqlstate), "{lock}");
        let mut client = idle_client;
        let connection_count = rig.relay.connections();
        for _ in 0..10 {
            for sql in [COLUMNS, SAMPLE, REAL] {
                assert_eq!(client.query(sql).sqlstate().as_deref(), Some(sqlstate), "{lock}: {sql}");
            }
            assert!(client.query(DESCRIBE).error().is_some(), "{lock}");
        }
        assert!(rig.relay.connections() - connection_count < 10, "{lock}: each statement retried the login");

        // A reload ends the backoff, so the next iteration's first statement succeeds.
        run_as_superuser(unlock);
        let settings = config(rig.relay.port(), &rig.database.name, rig.state_dir.path(), "");
        rig.runtime.block_on(rig.proxy.reload(settings)).unwrap();
    }

    let pooler = PgBouncer::start(&rig.database, "");
    let yaml = "agents: {agent: {warehouse_password: wrong}}";
    let settings = config(pooler.port, &rig.database.name, rig.state_dir.path(), yaml);
    let dialer = pgscout::upstream::Dialer::new(&settings.warehouse.target).unwrap();
    let error = rig.runtime.block_on(dialer.connect(&settings.agents["agent"].warehouse, &[])).err().unwrap();
    assert!(!error.is_passing(), "{error:?}");
}

#[test]
fn an_unresponsive_host_times_out_and_the_next_host_takes_over() {
    let database = Database::isolated();
    let first = Relay::start(database.port());
    let second = Relay::start(database.port());
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", first.port(), second.port());
    let url = format!("postgresql://agent:agent-pw@{hosts}/warehouse?sslmode=disable&connect_timeout=2");
    let yaml = format!(
        "warehouse: {{url: '{url}', billing: metered, idle_timeout: 1h}}\n\
         profile: {{statement_timeout: 1s}}\n\
         agents: {{agent: {{}}}}"
    );
    let rig = Rig::on(database, &yaml);
    let mut client = rig.connect("agent");
    assert_eq!((first.open_connections() > 0, second.connections()), (true, 0));

    // The open upkeep connection stops responding, and so does a new login to the same host.
    first.blackhole();
    rig.proxy.stores.doubt();
    client.must(COLUMNS).assert_same(&rig.database.connect("agent").must(COLUMNS));
    assert!(!second.statements().is_empty() && !second.saw(COLUMNS));
    client.must(REAL);
    assert!(second.saw(REAL));

    first.wake();
    let mut client_index = 0;
    eventually("new connections go to the first host again", || {
        client_index += 1;
        rig.connect_with("agent", &[("application_name", &client_index.to_string())]).must("SELECT pg_backend_pid()");
        first.saw("SELECT pg_backend_pid()")
    });

    // The connection stops responding in the middle of a refresh.
    rig.database.run("ALTER TABLE shop.countries ADD added_column int");
    first.blackhole_at("REPEATABLE READ");
    rig.proxy.stores.doubt();
    assert_eq!(client.query(DESCRIBE).sqlstate().unwrap(), "55000");
    eventually("the second host provides the catalog", || client.query(DESCRIBE).error().is_none());
    client.must(COLUMNS).assert_same(&rig.database.connect("agent").must(COLUMNS));
    assert!(!second.saw(COLUMNS));
}

#[test]
fn a_vanished_client_has_its_query_cancelled_but_a_goodbye_is_honoured() {
    let rig = rig("");
    let running = "SELECT count(*) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(100)' AND state = 'active'";
    let mut client = rig.connect("agent");
    client.send(&[query("SELECT pg_sleep(100)")]);
    eventually("the query runs", || rig.database.run(running).trim() == "1");
    drop(client);
    eventually("the client is gone", || rig.proxy.connections() == (0, 0));
    assert_eq!((rig.database.run(running).trim(), last_record(&rig).sqlstate.as_deref()), ("0", Some("57014")));

    rig.connect("agent").send(&[query("SELECT pg_sleep(0.2)"), query("DELETE FROM shop.returns"), terminate()]);
    eventually("the rows are deleted", || rig.database.run("SELECT count(*) FROM shop.returns").trim() == "0");
}

#[test]
fn a_vanished_clients_query_is_cancelled_even_if_the_first_request_overtakes_it() {
    let rig = rig("");
    let mut client = rig.connect("agent");
    client.must(REAL);
    rig.relay.set_delay(Duration::from_millis(900));
    client.send(&[query("SELECT pg_sleep(600)")]);
    eventually("the query is on its way", || rig.relay.statements().iter().any(|sql| sql.contains("pg_sleep")));
    std::thread::sleep(Duration::from_millis(50));
    rig.relay.set_delay(Duration::ZERO);
    drop(client);
    eventually("the client is gone", || rig.proxy.connections() == (0, 0));
    let running = "SELECT count(*) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'";
    eventually("the query has ended", || rig.database.run(running).trim() == "0");
}

#[test]
fn each_limit_is_enforced_with_a_message() {
    let rig =
        rig("limits: {connections: 2, prepared_statements: 2, portals: 1, message_size: 64KiB, handshake_timeout: 2s}");
    let (mut client, mut other) = (rig.connect("agent"), rig.connect("agent"));
    let refusal = Client::login(rig.port(), "agent", "agent-pw", &rig.database.name, &[]).err().unwrap();
    assert_eq!(refusal.sqlstate().unwrap(), "53300");

    for (name, sql, is_refused) in [("a", COLUMNS, false), ("b", REAL, false), ("c", COLUMNS, true), ("c", REAL, true)]
    {
        let error = client.exchange(&[parse(name, sql, &[]), sync()]).error();
        assert_eq!(error.is_some_and(|error| error.message.contains("limits.prepared_statements")), is_refused);
    }
    assert_eq!(client.exchange(&[close_statement("a"), sync(), parse("c", REAL, &[]), sync()]).shape(), "3Z1Z");
    client.must("BEGIN");
    assert_eq!(client.exchange(&[bind("p", "b", &[]), sync()]).shape(), "2Z");
    let reply = client.exchange(&[bind("q", "b", &[]), sync()]);
    assert_eq!((reply.sqlstate().as_deref(), reply.status()), (Some("54000"), Some('E')));

    other.send_bytes(b"Q\0\x10\0\0");
    assert_eq!(other.read_until(b"Z").error().unwrap().severity, "FATAL");
    assert_eq!(Client::open(rig.port()).unwrap().receive(), None);
}

#[test]
fn a_broken_frame_ends_only_its_own_connection() {
    let rig = rig("");
    let mut bystander = rig.connect("agent");
    for bytes in [&b"?\0\0\0\x04"[..], b"Q\0\0\0\x03", b"Q\xff\xff\xff\xff", b"S\0\0\0\x05x"] {
        let mut client = rig.connect("agent");
        client.send(&run(COLUMNS));
        client.send_bytes(bytes);
        assert_eq!(client.read_until(b"Z").sqlstate().unwrap(), "08P01");
    }
    bystander.must(REAL);
}

#[test]
fn a_tool_works_wherever_its_batch_is() {
    let rig = rig("");
    let (mut client, tool) = (rig.connect("agent"), "SELECT * FROM scout.describe_tables('shop.orders')");
    let write = "DELETE FROM shop.returns";
    let reply = client.exchange(&[run("BEGIN"), run(write), run(tool), run(REAL), vec![sync()]].concat());
    assert_eq!((reply.tags().len(), reply.status()), (4, Some('T')), "{reply:?}");
    assert_eq!(client.query("SELECT * FROM scout.no_such_tool()").status(), Some('E'));
    client.must("ROLLBACK");

    let reply = client.exchange(&[run(write), run("SELECT * FROM scout.no_such_tool()"), vec![sync()]].concat());
    assert!(reply.error().unwrap().message.contains("no_such_tool"), "{reply:?}");
    assert_ne!(client.must("SELECT count(*) FROM shop.returns").value(), "0", "the error did not undo its batch");
    assert_eq!(client.query(&format!("{tool}; {write}")).sqlstate().unwrap(), "0A000");
}

#[test]
fn a_tool_call_in_the_middle_of_a_copy_ends_the_connection() {
    let rig = rig("");
    let mut client = rig.connect("agent");
    client.send(&[query("COPY shop.countries FROM STDIN"), query("SELECT * FROM scout.status")]);
    assert_eq!(client.read_until(b"E").sqlstate().unwrap(), "08P01");
}
