//! Session commands open no connection, and still take effect when one is opened.

use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};

use crate::support::message::{bind, close_statement, describe_statement, execute, parse, query, sync};
use crate::support::{Rig, eventually};
use crate::{COLUMNS, COLUMNS_OF, Pair, REAL, SAMPLE, rig, run};

/// For tests that write nothing. They take turns, since each watches all of the warehouse's traffic.
fn shared() -> MutexGuard<'static, Rig> {
    static SHARED: LazyLock<Mutex<Rig>> = LazyLock::new(|| Mutex::new(rig("warehouse: {idle_timeout: 1h}")));
    let rig = SHARED.lock();
    rig.warm(&mut rig.connect("agent"), SAMPLE);
    rig.settle();
    rig
}

fn shown(name: &str) -> String {
    format!("SELECT current_setting('{name}'), count(*) FROM shop.orders")
}

#[test]
fn a_whole_exploration_opens_no_connection() {
    let rig = shared();
    let before = rig.relay.connections();
    let mut pair =
        Pair::with(&rig, &[("application_name", "bot"), ("options", "-c statement_timeout=90s"), ("DateStyle", "ISO")]);
    pair.local(&[
        "",
        "SELECT 1",
        "SHOW statement_timeout",
        "BEGIN",
        "BEGIN READ ONLY",
        "SAVEPOINT a",
        "SET LOCAL search_path = shop",
    ]);
    pair.local(&[
        "SELECT * FROM countries LIMIT 50",
        "ROLLBACK TO a",
        COLUMNS,
        "RELEASE a",
        "SHOW transaction_read_only",
        "COMMIT",
    ]);
    pair.local(&[
        "COMMIT",
        "SELECT pg_advisory_unlock_all(); CLOSE ALL; UNLISTEN *; RESET ALL",
        "DEALLOCATE ALL",
        "DISCARD ALL",
    ]);
    assert_eq!(rig.relay.connections(), before);
}

#[test]
fn each_known_value_is_shown_as_postgres_shows_it() {
    let rig = shared();
    for (name, values) in [
        ("search_path", &["shop, public", "'Legacy Import', \"$user\"", "''", "'a,b'", "DEFAULT"][..]),
        ("statement_timeout", &["0", "60000", "'90s'", "'120 min'", "'86400000ms'"]),
        ("work_mem", &["4096", "'1GB'", "'1500kB'"]),
        ("extra_float_digits", &["3", "-2"]),
        ("TimeZone", &["'asia/tokyo'", "utc", "'Europe/London'"]),
        ("DateStyle", &["ISO, DMY", "iso", "'ISO, YMD'"]),
        ("client_encoding", &["'utf-8'", "UNICODE", "sql_ascii", "UTF8"]),
        ("IntervalStyle", &["ISO_8601", "postgres"]),
        ("enable_seqscan", &["false", "1"]),
        ("application_name", &["'an agent'", "Bot"]),
        ("default_transaction_read_only", &["on", "off"]),
    ] {
        let mut pair = Pair::new(&rig);
        for value in values {
            pair.local(&[&format!("SET {name} = {value}"), &format!("SHOW {name}")]);
            pair.forwarded(&[&shown(name)]);
        }
    }
}

#[test]
fn a_value_that_may_be_refused_is_left_to_the_warehouse() {
    let rig = shared();
    for sql in [
        "SET statement_timeout = 'soon'",
        "SET statement_timeout = '010'",
        "SET extra_float_digits = 9",
        "SET TIME ZONE 'Moon/Tycho'",
        "SET log_statement = 'all'",
        "SET LOCAL search_path = shop",
        "SELECT set_config('search_path', 'a,,b', false)",
        "SAVEPOINT outside",
        "SHOW no_such_setting",
    ] {
        let mut pair = Pair::new(&rig);
        pair.forwarded(&[sql]);
        pair.say(&["SHOW statement_timeout", "SHOW search_path"]);
    }
}

#[test]
fn a_held_transaction_is_the_same_one_in_the_warehouse() {
    let rig = shared();
    let mut pair = Pair::new(&rig);
    pair.local(&[
        "SET lock_timeout = 700",
        "BEGIN READ ONLY",
        "SET LOCAL TIME ZONE 'Asia/Tokyo'",
        "SAVEPOINT a",
        "SET lock_timeout = 900",
    ]);
    pair.forwarded(&[&shown("lock_timeout"), &shown("TimeZone"), &shown("transaction_read_only")]);
    pair.local(&[COLUMNS, "SHOW lock_timeout"]);
    pair.forwarded(&["SELECT 1 / 0", COLUMNS, "ROLLBACK TO a", &shown("lock_timeout"), "ROLLBACK"]);
    pair.say(&["SHOW TimeZone"]);
    pair.local(&["SHOW lock_timeout", SAMPLE]);
}

#[test]
fn a_committed_setting_outlasts_the_failure_of_the_batch_that_carried_it() {
    let rig = shared();
    let mut pair = Pair::new(&rig);
    pair.local(&["SET search_path = shop"]);
    pair.same(&[run("SELECT 1 / 0"), vec![sync()]].concat());
    pair.forwarded(&["SELECT count(*) FROM countries"]);
}

#[test]
fn a_transaction_with_one_snapshot_gets_no_local_answer() {
    let rig = shared();
    let mut pair = Pair::new(&rig);
    pair.local(&["BEGIN ISOLATION LEVEL REPEATABLE READ"]);
    pair.forwarded(&[COLUMNS, SAMPLE, "COMMIT"]);
    pair.local(&["BEGIN", COLUMNS]);
    pair.forwarded(&["SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "ROLLBACK"]);
}

#[test]
fn a_held_statement_is_prepared_when_the_warehouse_needs_it() {
    let rig = shared();
    let mut pair = Pair::new(&rig);
    let again = [bind("", "s", &["countries"]), execute("", 0), sync()];
    assert!(pair.same(&[parse("s", COLUMNS_OF, &[]), describe_statement("s"), sync()]));
    assert!(pair.same(&again));
    assert!(pair.same(&[parse("t", "SELECT 1", &[]), sync()]));
    pair.same(&[parse("", "EXECUTE t", &[]), describe_statement(""), sync(), close_statement("t"), sync()]);
    assert!(!pair.same(&[&run(REAL), &again[..]].concat()));
    pair.forwarded(&["SELECT name FROM pg_prepared_statements", "EXECUTE s('stores')"]);
    pair.same(&[close_statement("s"), sync()]);
    pair.same(&again);
}

#[test]
fn an_idle_connection_is_closed_and_its_state_comes_back() {
    let rig = rig("warehouse: {idle_timeout: 50ms}");
    let mut pair = Pair::new(&rig);
    pair.same(&[parse("s", REAL, &[]), sync()]);
    pair.say(&["SET search_path = shop; SELECT count(*) FROM shop.orders", "SET lock_timeout = 800"]);
    eventually("the connection is closed", || rig.proxy.connections() == (1, 0));
    pair.local(&["SHOW search_path"]);
    pair.same(&[bind("", "s", &[]), execute("", 0), sync()]);
    pair.forwarded(&[&shown("search_path"), &shown("lock_timeout")]);

    pair.say(&["SET my.own = 'kept'"]);
    let mut other = rig.connect("agent");
    other.must(REAL);
    eventually("only the other connection is closed", || rig.proxy.connections() == (2, 1));
    pair.same(&[query("SHOW my.own")]);
}

#[test]
fn a_function_can_deallocate_or_execute_a_held_statement() {
    let rig = rig("");
    let bind_statement = [bind("", "s", &[]), execute("", 0), sync()];
    rig.connect("agent")
        .must("CREATE FUNCTION shop.reset() RETURNS void LANGUAGE plpgsql AS 'BEGIN DEALLOCATE ALL; END'");
    for sql in [
        "DO $$BEGIN DEALLOCATE s; END$$",
        "DO $$BEGIN EXECUTE 'DEALLOCATE ' || chr(115); END$$",
        "DO $$DECLARE n int; BEGIN EXECUTE 'EXECUTE s' INTO STRICT n; END$$",
        "SELECT shop.reset()",
        "DO $$BEGIN END$$",
    ] {
        for prefix in ["SELECT 1", "BEGIN"] {
            rig.warm(&mut rig.connect("agent"), COLUMNS);
            let mut pair = Pair::new(&rig);
            assert!(pair.same(&[parse("s", "SELECT 1", &[]), sync(), query(prefix)]));
            pair.forwarded(&[sql]);
            for _ in 0..2 {
                let [ours, theirs] =
                    [&mut pair.proxied, &mut pair.direct].map(|client| client.exchange(&bind_statement));
                assert_eq!((ours.sqlstate(), ours.lines()), (theirs.sqlstate(), theirs.lines()), "{prefix}; {sql}");
            }
        }
    }
}
