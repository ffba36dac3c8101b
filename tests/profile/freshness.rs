//! What a confirmation costs, keeps and drops.

use futures_util::future::join_all;
use pgscout::profile::Rendering;
use pgscout::store::{Fetched, Mark, Reads, Wanted};
use pgscout::types::{Need, Remedy, Settings};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::bench::{Bench, DATA, isolated, text};
use crate::support::eventually;

pub const TABLES: &str = "
    CREATE TABLE small AS SELECT 'one'::text AS name;
    CREATE TABLE large AS SELECT n, 'old'::text AS state FROM generate_series(1, 500) n;
    CREATE TABLE other (n int);
    ANALYZE small, large;";

fn remedy(bench: &Bench, reads: Reads) -> Option<Remedy> {
    bench.store.check(&bench.store.catalog().unwrap(), reads).err().map(|declined| declined.remedy().clone())
}

#[test]
fn many_clients_share_one_statement_that_keeps_everything() {
    let bench = Bench::started(isolated(TABLES), "");
    bench.stores.unconfirm();
    assert_eq!(remedy(&bench, DATA), Some(Remedy::Fetch(Need::Confirmation)));
    let (before, settings) = (bench.relay.statements().len(), Settings::default());
    bench
        .runtime
        .block_on(join_all((0..50).map(|_| bench.refresher.fulfil(&bench.store, Need::Confirmation, &settings))));
    assert_eq!([bench.whole("small").unwrap(), bench.list("large", 2).unwrap()], ["one", "old"]);
    assert!(bench.holds("large"));
    assert_eq!(bench.relay.statements().len() - before, 1);
}

#[test]
fn an_overdue_store_answers_nothing_until_the_warehouse_does() {
    let bench = Bench::started(isolated(TABLES), "max_age: 2s\nwarehouse: {idle_timeout: 200ms}");
    let ((), silent) = bench.watch(|| {
        eventually("idle connections are closed", || bench.relay.open_connections() == 0);
        eventually("the store is overdue", || !bench.store.is_confirmed());
    });
    assert!(silent);
    bench.relay.sleep();
    assert!(bench.whole("small").is_err());
    bench.relay.wake();
    eventually("it is confirmed again", || bench.whole("small").is_ok());
}

#[test]
fn a_commit_elsewhere_drops_partial_samples_while_its_backend_is_busy() {
    let bench = Bench::started(isolated(TABLES), "");
    assert!(bench.holds("large"));
    // A backend reports no statistics while it is in a transaction, even those of earlier commits.
    let mut writer = bench.database.connect("agent");
    writer.must("BEGIN; DELETE FROM large WHERE n <= 200; UPDATE large SET state = 'new'; COMMIT AND CHAIN");
    bench.confirm();
    assert!(!bench.holds("small") && !bench.holds("large"));
    assert_eq!(bench.list("large", 2).unwrap(), "new");
    let sample = text(&bench.sample("large", Wanted::Rows(1)).unwrap().table);
    assert_eq!(sample, bench.database.run("SELECT * FROM large LIMIT 100"));
}

#[test]
fn a_write_through_the_proxy_drops_every_sample_and_any_that_raced_with_it() {
    let bench = Bench::started(isolated(TABLES), "");
    let (catalog, relation) = (bench.store.catalog().unwrap(), bench.relation("small"));
    let in_flight = || Fetched {
        sample: bench.sample("small", Wanted::Whole).unwrap(),
        rendering: Rendering::default(),
        mark: Mark { ticket: bench.store.ticket(), position: None },
    };
    let mut writer = bench.database.connect("agent");
    for (name, through_proxy) in [("two", true), ("three", false)] {
        let stale = in_flight();
        writer.must(&format!("UPDATE small SET name = '{name}'"));
        if through_proxy {
            bench.stores.unconfirm();
        }
        bench.confirm();
        bench.store.keep_sample(&catalog, &relation, stale, true);
        assert!(!bench.holds("small") && !bench.holds("large"));
        assert_eq!(bench.whole("small").unwrap(), name);
    }
}

#[test]
fn a_schema_change_is_forwarded_until_one_shared_refresh_is_over() {
    let bench = Bench::started(isolated(TABLES), "");
    let (old, connections) = (bench.store.catalog().unwrap(), bench.relay.connections());
    bench.database.run("ALTER TABLE small ADD COLUMN added int DEFAULT 2");
    // A snapshot starts by reading this view, which a confirmation does not need.
    let mut holder = bench.database.connect("postgres");
    holder.must("BEGIN; LOCK pg_catalog.pg_settings");
    bench.stores.unconfirm();
    for _ in 0..5 {
        bench.fulfil(Need::Confirmation);
    }
    assert_eq!(remedy(&bench, DATA), Some(Remedy::Forward));
    holder.must("ROLLBACK");

    bench.fulfil(Need::Refresh);
    assert!(bench.store.check(&old, DATA).is_err());
    assert_eq!(bench.whole("small").unwrap(), "one|2");
    assert_eq!(bench.relay.connections() - connections, 1);
}

#[test]
fn a_reload_of_the_servers_settings_costs_one_refresh() {
    let bench = Bench::started(isolated(TABLES), "");
    bench.database.run("RESET ROLE; SELECT pg_sleep(1.1); ALTER SYSTEM SET work_mem = '9MB'; SELECT pg_reload_conf()");
    eventually("the new setting shows", || {
        bench.confirm();
        bench.store.catalog().unwrap().show(&Settings::default(), "work_mem") == Some("9MB")
    });
    let generation = bench.store.catalog().unwrap().generation();
    bench.confirm();
    assert_eq!(bench.store.catalog().unwrap().generation(), generation);
}

#[test]
fn estimates_are_read_again_by_themselves() {
    let bench = Bench::started(isolated(TABLES), "");
    let estimates = Reads { estimates: true, ..DATA };
    bench.database.run("DELETE FROM large WHERE n > 300; ANALYZE large");
    bench.stores.unconfirm();
    bench.fulfil(Need::Confirmation);
    assert_eq!((remedy(&bench, DATA), remedy(&bench, estimates)), (None, Some(Remedy::Fetch(Need::Estimates))));
    bench.fulfil(Need::Estimates);
    assert_eq!((remedy(&bench, estimates), bench.relation("large").estimated_rows), (None, Some(300)));
}

#[test]
fn a_hot_standby_is_confirmed_by_what_it_has_replayed() {
    let primary = isolated(&format!("{TABLES} CREATE UNLOGGED TABLE unlogged (n int);"));
    let bench = Bench::started(primary.standby(), "");
    assert_eq!([bench.whole("small").unwrap(), bench.distinct("large", "state")], ["one", "old"]);
    assert!(bench.sample("unlogged", Wanted::Rows(0)).is_err(), "a standby refuses to read it");
    eventually("a confirmation keeps the samples", || {
        bench.whole("small").unwrap();
        bench.confirm();
        bench.holds("small")
    });

    // A later transaction commits first, so the standby's snapshot hardly shows the earlier one's commit.
    let mut earlier = primary.connect("agent");
    let replayed = |sql: &str, expected| eventually(sql, || bench.database.run(sql) == expected);
    earlier.must("BEGIN; UPDATE large SET state = 'new'");
    primary.run("INSERT INTO other VALUES (1)");
    replayed("SELECT count(*) FROM other", "1");
    bench.confirm();
    assert!(bench.list("large", 2).unwrap() == "old" && bench.sample("large", Wanted::Rows(1)).is_ok());
    earlier.must("COMMIT");
    replayed("SELECT DISTINCT state FROM large", "new");
    bench.confirm();
    assert_eq!(bench.list("large", 2).unwrap(), "new");
    let sample = text(&bench.sample("large", Wanted::Rows(1)).unwrap().table);
    assert_eq!(sample, bench.database.run("SELECT * FROM large LIMIT 100"));
}

#[test]
fn complete_answers_are_true_after_any_history() {
    let bench = Bench::started(isolated(TABLES), "");
    let (mut random, mut writer) = (StdRng::seed_from_u64(4), bench.database.connect("agent"));
    let mut reader = bench.database.connect("agent");
    for step in 0..150 {
        let value = random.random_range(0..5);
        writer.must(&match random.random_range(0..6) {
            0 => format!("UPDATE small SET name = 'v{value}'"),
            1 => format!("UPDATE large SET state = 'v{value}' WHERE n % 3 = {value} % 3"),
            2 => "BEGIN".into(),
            3 => "COMMIT".into(),
            4 => "ROLLBACK".into(),
            _ => "SELECT".into(),
        });
        if random.random() {
            bench.stores.unconfirm()
        } else {
            bench.stores.doubt()
        }
        if random.random() {
            assert_eq!(bench.whole("small").unwrap(), reader.must("TABLE small").value(), "step {step}");
        }
        if random.random() {
            let expected = reader.must("SELECT DISTINCT state FROM large ORDER BY 1").lines().join("\n");
            assert_eq!(bench.list("large", 2).unwrap(), expected, "step {step}");
        }
    }
}
