//! What the next process may trust of the cache.

use crate::bench::{Bench, isolated};
use crate::freshness::TABLES;
use crate::support::eventually;

const METERED: &str = "warehouse: {billing: metered}";

#[test]
fn a_metered_restart_is_silent_unless_something_may_have_been_written() {
    let bench = Bench::started(isolated(TABLES), "").reopen(METERED);
    let (list, silent) = bench.watch(|| bench.launch().map(|()| bench.list("large", 2)));
    assert_eq!((list.unwrap().unwrap(), silent), ("old".into(), true));

    // The process is killed before it hears of the write.
    bench.runtime.block_on(bench.stores.withdraw_confirmations());
    bench.database.run("UPDATE large SET state = 'new'");
    let bench = bench.reopen(METERED).start();
    assert!(!bench.store.is_confirmed());
    assert_eq!(bench.distinct("large", "state"), "-");
    assert!(!bench.state_dir.path().join("cache/values").read_dir().unwrap().any(|entry| entry.is_ok()));
    assert!(bench.list("large", 2).is_err() && bench.store.is_confirmed());
}

#[test]
fn a_flat_restart_confirms_and_reads_only_the_samples_again() {
    let bench = Bench::new(isolated(TABLES), "");
    bench.sync();
    let bench = bench.reopen("");
    bench.sync();
    let probes = bench.count(&["SELECT DISTINCT t."]);
    let bench = bench.reopen("").start();
    let answers = bench.watch(|| [bench.whole("small").unwrap(), bench.list("large", 2).unwrap()]);
    assert_eq!((answers, bench.count(&["SELECT DISTINCT t."])), ((["one".into(), "old".into()], true), probes));

    bench.database.run("UPDATE large SET state = 'new'; ALTER TABLE small ADD COLUMN added int DEFAULT 2");
    let bench = bench.reopen("").start();
    assert_eq!([bench.whole("small").unwrap(), bench.list("large", 2).unwrap()], ["one|2", "new"]);
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let bench = Bench::started(isolated(TABLES), "");
    let entries = ["cache", "cache/values"].map(|name| bench.state_dir.path().join(name).read_dir().unwrap());
    for path in entries.into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if let Ok(mut bytes) = std::fs::read(&path) {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            std::fs::write(path, bytes).unwrap();
        }
    }
    let probes = bench.count(&["SELECT DISTINCT t."]);
    let bench = bench.reopen("").start();
    assert_eq!((bench.distinct("large", "state"), bench.count(&["SELECT DISTINCT t."])), ("old".into(), 2 * probes));
}

#[test]
fn an_unreachable_warehouse_is_synced_later_and_a_refused_password_is_an_error() {
    let bench = Bench::new(isolated(TABLES), "");
    bench.relay.sleep();
    bench.launch().unwrap();
    assert!(bench.store.catalog().is_none());
    bench.relay.wake();
    eventually("real queries have brought the catalog and a profile", || {
        bench.wake();
        !bench.store.profiles().is_empty()
    });

    bench.database.run("ALTER ROLE agent PASSWORD 'changed'");
    assert_eq!(bench.reopen("").launch().unwrap_err().sqlstate(), "28P01");
}
