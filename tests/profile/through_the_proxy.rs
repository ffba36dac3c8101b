//! The same promises as a client sees them: the route of each statement, and its answer.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::bench::{isolated, shared};
use crate::freshness::TABLES;
use crate::other_warehouses::posing_as;
use crate::support::{Client, PgBouncer, Rig, eventually, message};

pub const AGENT: &str = "agents: {agent: {password: agent-pw}}";
const STATES: &str = "SELECT DISTINCT state FROM large ORDER BY 1";

#[test]
fn exploration_leaves_a_sleeping_warehouse_alone() {
    let rig = Rig::on(isolated(TABLES), AGENT);
    rig.relay.sleep();
    let mut direct = rig.database.connect("agent");
    let ((), local) = rig.watch(|| {
        let mut client = rig.connect("agent");
        for sql in
            ["SELECT * FROM large LIMIT 3", "SELECT state, n FROM large LIMIT 100", "SELECT * FROM small", STATES]
        {
            client.query(sql).assert_same(&direct.query(sql));
            client.extended(sql, &[], true).assert_same(&direct.extended(sql, &[], true));
        }
    });
    assert!(local);
}

#[test]
fn one_clients_write_shows_to_the_next_at_once() {
    let rig = Rig::on(isolated(TABLES), AGENT);
    let (mut writer, mut reader) = (rig.connect("agent"), rig.connect("agent"));
    for state in ["first", "second"] {
        rig.warm(&mut reader, STATES);
        writer.must(&format!("UPDATE large SET state = '{state}'"));
        assert_eq!(reader.must("SELECT state FROM large LIMIT 1").value(), state);
        assert_eq!(reader.must(STATES).value(), state);
    }
}

#[test]
fn crash_recovery_drops_the_sample_of_an_unlogged_table() {
    let script = "CREATE UNLOGGED TABLE staging AS SELECT 1 AS n; RESET ROLE; CHECKPOINT";
    let rig = Rig::on(isolated(script), AGENT);
    let mut client = rig.connect("agent");
    assert_eq!(rig.warm(&mut client, "TABLE staging").value(), "1");

    let mut crashing = rig.database.connect("agent");
    kill(Pid::from_raw(crashing.must("SELECT pg_backend_pid()").value().parse().unwrap()), Signal::SIGKILL).unwrap();
    let count_rows = || rig.database.server.psql(&rig.database.name, "SELECT count(*) FROM staging");
    eventually("recovery is over", || count_rows().is_ok_and(|count| count == "0"));
    rig.proxy.stores.doubt();
    assert_eq!(rig.warm(&mut client, "TABLE staging").tags(), ["SELECT 0"]);
}

#[test]
fn a_sample_reads_only_the_requested_columns_and_is_never_combined() {
    let script = "
        CREATE TABLE users AS SELECT n, 'user' || n AS name, n || '@example.com' AS email FROM generate_series(1, 500) n;
        CREATE VIEW ratios AS SELECT n, 1 / (n - n) AS ratio FROM users;
        ANALYZE users;";
    let rig = Rig::on(shared(script), AGENT);
    let mut client = rig.connect("agent");
    let mut direct = rig.database.connect("agent");
    let mut assert_sampled = |sql| rig.warm(&mut client, sql).assert_same(&direct.must(sql));
    assert_sampled("SELECT 1 FROM users LIMIT 2");
    assert_sampled("SELECT n FROM ratios LIMIT 2");
    assert_sampled("SELECT n FROM users LIMIT 2");
    rig.database.run("DELETE FROM users WHERE n <= 10");
    assert_sampled("SELECT name FROM users LIMIT 2");
    assert_sampled("SELECT name, n FROM users LIMIT 2");

    let wrapped = "SELECT n FROM (SELECT * FROM users LIMIT 2) AS first_rows";
    client.query(wrapped).assert_same(&direct.must(wrapped));
    assert!(rig.relay.saw(wrapped));
    let statements = rig.relay.statements();
    let mut sample_reads = statements.iter().filter(|sql| sql.contains("\"public\".") && !sql.contains("pg_catalog"));
    assert!(sample_reads.all(|sql| !sql.contains("email") && !sql.contains("\"ratio\"")));
}

#[test]
fn another_pooler_clients_settings_and_role_do_not_affect_a_probe() {
    let script = "
        CREATE TABLE users AS SELECT 'é' AS email;
        CREATE SCHEMA leaked;
        CREATE FUNCTION leaked.fail(bigint, int) RETURNS bool LANGUAGE sql AS 'SELECT 1 / (0 * $1) = 0';
        CREATE OPERATOR leaked.<= (LEFTARG = bigint, RIGHTARG = int, FUNCTION = leaked.fail);
        GRANT USAGE ON SCHEMA leaked TO PUBLIC;
        RESET ROLE; CREATE ROLE restricted ROLE agent;";
    let database = isolated(&format!("{TABLES} {script}"));
    let pooler = PgBouncer::start(&database, "pool_mode = transaction\ndefault_pool_size = 1");
    let mut other = Client::connect(pooler.port, "agent", &database.name, &[]);
    let rig = Rig::through(database, pooler.port, AGENT);
    let mut client = rig.connect("agent");
    rig.database.run("UPDATE large SET state = 'new'");
    rig.proxy.stores.doubt();
    rig.warm(&mut client, "TABLE small");

    other.must("SET ROLE restricted; SET search_path = leaked, pg_catalog");
    for (sql, expected) in [("TABLE users", "é"), (STATES, "new")] {
        assert_eq!(client.must(sql).value(), expected);
        assert!(!rig.relay.saw(sql), "{sql}");
    }
    assert_eq!(other.must("SELECT current_user, current_schema").lines(), ["restricted|leaked"]);
}

#[test]
fn a_change_on_the_primary_shows_through_a_standby() {
    let primary = isolated(TABLES);
    let rig = Rig::on(primary.standby(), &format!("{AGENT}\nmax_age: 2s"));
    let mut client = rig.connect("agent");
    assert_eq!(rig.warm(&mut client, STATES).value(), "old");
    primary.run("UPDATE large SET state = 'new'");
    eventually("the change shows", || client.must(STATES).value() == "new");
    assert_eq!(rig.warm(&mut client, STATES).value(), "new");
}

#[test]
fn another_engine_gets_replays_samples_and_limits_but_no_computed_catalog() {
    let rig = Rig::on(posing_as("CockroachDB CCL v24.3.0", "SELECT"), &format!("{AGENT}\nlimits: {{max_rows: 200}}"));
    let (mut client, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
    let columns = "SELECT column_name FROM information_schema.columns WHERE table_name = 'sales' ORDER BY 1";
    for (sql, is_local) in [(columns, false), (columns, true), ("SELECT * FROM sales LIMIT 3", true)] {
        let (reply, local) = rig.ask(&mut client, sql);
        reply.assert_same(&direct.query(sql));
        assert_eq!(local, is_local, "{sql}");
    }
    assert_eq!(client.query("SELECT * FROM sales").sqlstate().as_deref(), Some("54000"));

    client.must("ALTER TABLE sales ADD COLUMN added int");
    client.query(columns).assert_same(&direct.query(columns));
}

#[test]
fn another_engines_columns_are_described_only_as_it_describes_them() {
    let script = "CREATE DOMAIN amount AS numeric(8, 2); CREATE DOMAIN price AS amount;
                  CREATE TABLE simple AS SELECT 1::amount; CREATE TABLE nested AS SELECT 1::price";
    let rig = Rig::on(posing_as("CockroachDB CCL v24.3.0", script), AGENT);
    let (mut client, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
    for (sql, is_local) in [("SELECT * FROM simple LIMIT 1", true), ("SELECT * FROM nested LIMIT 1", false)] {
        let request = [message::parse("", sql, &[]), message::describe_statement(""), message::sync()];
        let (reply, local) = rig.watch(|| client.exchange(&request));
        reply.assert_same(&direct.exchange(&request));
        assert_eq!(local, is_local, "{sql}");
    }
}
