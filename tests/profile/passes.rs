//! The order, bounds and timing of profiling passes.

use crate::bench::{Bench, shared};
use crate::support::eventually;

fn table(name: &str, rows: u32) -> String {
    format!("CREATE TABLE {name} AS SELECT n, 'old'::text AS state FROM generate_series(1, {rows}) n; ANALYZE {name};")
}

fn waiting_probes(bench: &Bench) -> String {
    bench.database.run(
        "SELECT count(*) FROM pg_stat_activity
         WHERE datname = current_database() AND application_name = 'pgscout profiler' AND wait_event_type = 'Lock'",
    )
}

#[test]
fn smallest_tables_go_first_and_each_probe_is_read_only() {
    let script = [table("a", 300), table("b", 100), table("c", 200)].concat();
    let bench = Bench::new(shared(&script), "profile: {workers: 1}");
    assert!(bench.sync().to_string().starts_with("agent: 3 relations in the catalog, 3 profiled in "));
    let statements = bench.relay.statements();
    let probe = |name: &str| statements.iter().position(|sql| sql.contains(&format!("\"public\".\"{name}\""))).unwrap();
    assert!(probe("b") < probe("c") && probe("c") < probe("a"));
    let opening = statements[..probe("a")].iter().rfind(|sql| sql.starts_with("BEGIN") || *sql == "ROLLBACK").unwrap();
    assert!(opening.ends_with("READ ONLY"), "{opening}");
}

#[test]
fn a_recent_profile_is_skipped_unless_its_table_was_altered() {
    let bench = Bench::new(shared(&[table("a", 50), table("b", 50)].concat()), "");
    bench.sync();
    bench.database.run("UPDATE a SET state = 'new'; ALTER TABLE b ADD COLUMN added text DEFAULT 'x'");
    let bench = bench.reopen("");
    let summary = bench.sync();
    assert_eq!((summary.profiled, summary.recent), (1, 1));
    assert_eq!([bench.distinct("a", "state"), bench.distinct("b", "added")], ["old", "x"]);
    assert_eq!(bench.list("a", 2).unwrap(), "new", "a query is never answered from the old list");
}

#[test]
fn a_probe_that_meets_a_lock_leaves_its_table_to_the_next_pass() {
    let bench = Bench::new(shared(&[table("locked", 50), table("free", 60)].concat()), "profile: {workers: 1}");
    let mut holder = bench.database.connect("agent");
    holder.must("BEGIN; LOCK locked");
    let summary = bench.sync();
    assert_eq!((summary.profiled, summary.failed), (1, 1), "{summary}");
    assert_eq!([bench.distinct("locked", "state"), bench.distinct("free", "state")], ["-", "old"]);

    holder.must("ROLLBACK");
    let summary = bench.sync();
    assert_eq!((summary.profiled, summary.recent, summary.failed), (1, 1, 0));
    assert_eq!(bench.distinct("locked", "state"), "old");
}

#[test]
fn a_deadline_in_mid_table_saves_only_the_finished_columns() {
    let bench = Bench::new(shared(&table("events", 100)), "");
    bench.sync();
    bench.database.run("UPDATE events SET n = NULL, state = NULL WHERE n > 50; ANALYZE events");
    let fractions =
        |bench: &Bench| ["n", "state"].map(|name| bench.profile("events").columns[name].null_fraction.unwrap());

    // Statistics finish `n`, and the probe of `state` waits behind the lock until the deadline.
    let bench = bench.reopen("profile: {budget: 4s, reprofile_after: 0s, lock_timeout: 1h, statement_timeout: 1h}");
    let mut holder = bench.database.connect("agent");
    holder.must("BEGIN; LOCK events");
    let summary = bench.sync();
    assert_eq!((summary.profiled, summary.failed, summary.left), (0, 0, 1));
    assert_eq!((fractions(&bench), bench.distinct("events", "state")), ([0.5, 0.0], "old".into()));
    eventually("the probe has left the warehouse", || waiting_probes(&bench) == "0");

    holder.must("ROLLBACK");
    let bench = bench.reopen("profile: {reprofile_after: 0s}");
    assert_eq!(bench.sync().profiled, 1);
    assert_eq!((fractions(&bench), bench.distinct("events", "state")), ([0.5, 0.5], "old,NULL".into()));
}

#[test]
fn a_probe_that_times_out_costs_only_its_column() {
    let bench = Bench::new(shared(&table("slow", 50)), "profile: {statement_timeout: 2s, lock_timeout: 1h}");
    let mut holder = bench.database.connect("agent");
    holder.must("BEGIN; LOCK slow");
    assert_eq!(bench.sync().profiled, 1);
    assert_eq!(Vec::from_iter(bench.profile("slow").columns.keys()), ["n"]);
}

#[test]
fn three_workers_probe_at_once_and_start_does_not_wait_for_them() {
    let script = ["a", "b", "c", "d", "e"].map(|name| table(name, 20)).concat();
    let bench = Bench::new(shared(&script), "profile: {budget: 1h, lock_timeout: 1h, statement_timeout: 1h}");
    let mut holder = bench.database.connect("agent");
    holder.must("BEGIN; LOCK a, b, c, d, e");
    bench.launch().unwrap();
    eventually("three probes wait", || waiting_probes(&bench) == "3");
    holder.must("ROLLBACK");
    bench.settle();
    assert_eq!((bench.store.profiles().len(), bench.relay.connections()), (5, 4));
}

#[test]
fn a_later_pass_waits_for_a_real_query() {
    let bench = Bench::started(shared(&table("a", 50)), "profile: {budget: 1s, reprofile_after: 0s}");
    bench.database.run("UPDATE a SET state = 'new'");
    let ((), silent) = bench.watch(|| std::thread::sleep(std::time::Duration::from_secs(6)));
    assert!(silent, "a pass that was due started by itself");
    eventually("a real query has set off a pass", || {
        bench.wake();
        !bench.store.profiles().is_empty() && bench.distinct("a", "state") == "new"
    });
}
