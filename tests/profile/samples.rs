//! Which relations have samples, when they are read, and what they hold.

use pgscout::catalog::Attribute;
use pgscout::store::Wanted;
use pgscout::types::{Settings, oid};
use pgscout::wire::Format;

use crate::bench::{Bench, cells, shared, text};
use crate::support::Database;

#[test]
fn every_sample_has_the_warehouses_bytes_in_both_formats() {
    let bench = Bench::started(Database::new(), "");
    let mut direct = bench.database.connect("agent");
    let (catalog, mut compared) = (bench.store.catalog().unwrap(), 0);
    for relation in catalog.relations().iter().filter(|relation| relation.name != "orders") {
        let Ok(sample) = bench.sample(&relation.name, Wanted::Rows(100)) else { continue };
        // A name is printed by the engine, from the OID that the sample holds.
        let selected = relation.attributes.iter().map(|Attribute { field, .. }| {
            format!("\"{}\"{}", field.name.replace('"', "\"\""), if oid::is_reg(field.type_oid) { "::oid" } else { "" })
        });
        let selected = selected.collect::<Vec<_>>().join(", ");
        let sql = format!("SELECT {selected} FROM \"{}\".\"{}\" LIMIT 100", relation.schema, relation.name);
        for format in [Format::Text, Format::Binary] {
            let expected = direct.extended(&sql, &[], format == Format::Binary);
            assert_eq!(cells(&sample.table, format), expected.raw_rows(), "{sql} in {format:?}");
        }
        compared += 1;
    }
    assert!(compared > 25, "only {compared} relations have a sample");
}

#[test]
fn secrets_and_views_wait_to_be_asked_for_and_no_row_reaches_the_disk() {
    let script = "
        CREATE TABLE plain AS SELECT n AS customer_id, 'canary' || n AS note FROM generate_series(1, 101) n;
        CREATE TABLE exact AS SELECT n FROM generate_series(1, 100) n;
        CREATE TABLE users AS SELECT 'canary' || n AS email FROM generate_series(1, 500) n;
        CREATE VIEW notes AS SELECT note FROM plain;";
    let bench = Bench::started(shared(script), "");
    assert_eq!(["plain", "users", "notes"].map(|name| bench.holds(name)), [true, false, false]);
    let shape = |name, rows| bench.sample(name, Wanted::Rows(rows)).map(|sample| (sample.table.rows, sample.whole));
    assert_eq!(bench.watch(|| [shape("plain", 5), shape("exact", 900)]), ([Ok((100, false)), Ok((100, true))], true));
    assert_eq!([shape("users", 5), shape("notes", 5)], [Ok((100, false)), Ok((5, false))]);
    assert_eq!(bench.watch(|| [shape("users", 99), shape("notes", 3)]), ([Ok((100, false)), Ok((5, false))], true));
    assert_eq!(shape("notes", 7), Ok((7, false)));
    assert!(shape("plain", 101).is_err());

    bench.sync();
    assert!(!bench.is_on_disk("canary"));
}

#[test]
fn rows_that_can_change_without_a_commit_are_never_kept() {
    let script = "
        CREATE TABLE plain AS SELECT 1 AS n;
        CREATE TABLE secured AS SELECT 1 AS n;
        ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
        CREATE TABLE pay AS SELECT 1 AS salary;
        CREATE SEQUENCE counter;
        CREATE FUNCTION mine() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1';
        CREATE VIEW over_secured AS TABLE secured;
        CREATE VIEW over_pay AS SELECT salary + 1 AS raised FROM pay;
        CREATE VIEW by_clock AS SELECT n, CURRENT_DATE FROM plain;
        CREATE VIEW over_clock AS SELECT n FROM by_clock;
        CREATE VIEW by_setting AS SELECT current_setting('work_mem');
        CREATE VIEW by_function AS SELECT mine();
        CREATE VIEW over_system AS SELECT pid FROM pg_stat_activity;
        CREATE MATERIALIZED VIEW unfilled AS TABLE plain WITH NO DATA;
        RESET ROLE;
        CREATE TABLE closed AS SELECT 1 AS n;
        CREATE FOREIGN DATA WRAPPER wrapper;
        CREATE SERVER remote FOREIGN DATA WRAPPER wrapper;
        CREATE FOREIGN TABLE abroad (n int) SERVER remote;
        CREATE ACCESS METHOD lake TYPE TABLE HANDLER heap_tableam_handler;
        CREATE TABLE in_lake (n int) USING lake;
        GRANT SELECT ON abroad, in_lake TO agent;";
    let bench = Bench::started(shared(script), "profile: {never_sample: [public.pay.salary]}");
    for relation in bench.store.catalog().unwrap().relations() {
        let kept = bench.watch(|| bench.sample(&relation.name, Wanted::Rows(1)).is_ok());
        assert_eq!(kept, (relation.name == "plain", true), "{}", relation.name);
    }
}

#[test]
fn a_sample_follows_the_roles_columns_and_the_sessions_settings() {
    let script = "
        CREATE TABLE moments AS SELECT timestamptz '2024-01-01 00:00+00' AS at;
        CREATE TYPE stay AS (since timestamptz[]);
        CREATE TABLE stays AS SELECT ROW(ARRAY[at])::stay FROM moments;
        CREATE TYPE place AS (city text);
        CREATE TABLE places AS SELECT ROW('Oslo')::place;
        CREATE TABLE grants AS SELECT 1 AS n, 'agent=r/agent'::aclitem AS item;
        RESET ROLE;
        CREATE TABLE staff AS SELECT 'Ada' AS name, 9 AS pay;
        GRANT SELECT (name) ON staff TO agent;";
    let bench = Bench::started(shared(script), "");
    assert_eq!(bench.whole("staff").unwrap(), "Ada");
    assert_eq!(bench.whole("grants").unwrap(), "1|agent=r/agent", "a type without a binary form");
    let in_zone = |table, zone| {
        let mut settings = Settings::default();
        settings.set("timezone", Some(zone));
        bench.watch(|| text(&bench.sample_with(&settings, table, Wanted::Whole).unwrap().table))
    };
    assert_eq!(in_zone("moments", "Etc/UTC"), ("2024-01-01 00:00:00+00".into(), true));
    assert_eq!(in_zone("moments", "Asia/Tokyo"), ("2024-01-01 09:00:00+09".into(), false));
    assert!(in_zone("stays", "Asia/Tokyo").0.contains("09:00:00+09"));
    assert_eq!(in_zone("places", "Asia/Tokyo"), ("(Oslo)".into(), true));
    assert_eq!(in_zone("staff", "Asia/Tokyo"), ("Ada".into(), true));
    assert_eq!(bench.watch(|| bench.whole("moments").unwrap()), ("2024-01-01 00:00:00+00".into(), true));
}

#[test]
fn memory_stays_within_its_bound() {
    let table = |name: &str, bytes| {
        format!("CREATE TABLE {name} AS SELECT n || repeat('x', {bytes}) AS body FROM generate_series(1, 100) n;")
    };
    let names: Vec<_> = (0..30).map(|place| format!("t{place}")).collect();
    let script: String = names.iter().map(|name| table(name, 1000)).chain([table("heavy", 50_000)]).collect();
    let bench = Bench::started(shared(&script), "cache: {sample_size: 1MiB}");
    for name in &names {
        assert!(bench.whole(name).is_ok() && bench.whole("t0").is_ok(), "{name}");
        assert!(bench.stores.sample_usage().1 <= 1 << 20);
    }
    assert_eq!(["t0", "t1", "t29"].map(|name| bench.holds(name)), [true, false, true]);

    assert!(bench.whole("heavy").is_err());
    // The fetch that was given up is cancelled in the background, over a connection of its own.
    bench.relay.settle();
    assert_eq!(bench.watch(|| bench.whole("heavy").is_err()), (true, true), "a hopeless fetch is not repeated at once");
}

#[test]
fn a_table_altered_since_the_snapshot_gives_no_sample() {
    let bench = Bench::started(shared("CREATE TABLE users AS SELECT 1 AS email"), "");
    bench.database.run("ALTER TABLE users ALTER email TYPE bigint");
    assert!(bench.whole("users").is_err());
    bench.confirm();
    assert_eq!(bench.whole("users").unwrap(), "1");
}
