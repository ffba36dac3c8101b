//! Local answers are bounded in size, and by `statement_timeout`.

use crate::support::message::{query, sync};
use crate::{COLUMNS, Pair, last_record, rig, run};

#[test]
fn long_or_large_batches_are_forwarded() {
    let rig = rig("");
    let mut pair = Pair::new(&rig);
    let list_distinct_queries = |count| (0..count).map(|index| format!("{COLUMNS} LIMIT {}", index + 1));
    let join = |count| list_distinct_queries(count).collect::<Vec<_>>().join(";");
    pair.local(&[&join(200)]);
    assert!(pair.same(&list_distinct_queries(60).flat_map(|sql| run(&sql)).chain([sync()]).collect::<Vec<_>>()));
    pair.forwarded(&[&join(300)]);
    assert_eq!(last_record(&rig).reason, "more than 256 statements in one Query");

    let large = "SELECT repeat(relname, 200) FROM pg_class WHERE relkind = 'v';";
    pair.local(&[large]);
    assert!(!pair.same(&[query(&large.repeat(30))]));
    assert_eq!(last_record(&rig).reason, "the batch's local answers exceed 4 MB");
}

#[test]
fn statement_timeout_applies_to_local_answers_and_to_upkeep() {
    let rig = rig("profile: {lock_timeout: 10min, statement_timeout: 10min}");
    let mut client = rig.connect("agent");
    client.must("SET statement_timeout = 1");
    let slow = "SELECT count(*) FROM pg_class a, pg_class b, pg_namespace c WHERE a.relname || b.relname > c.nspname";
    let (reply, is_local) = rig.ask(&mut client, slow);
    assert_eq!((reply.sqlstate().as_deref(), is_local), (Some("57014"), true));

    // The sample's fetch waits behind the lock for as long as the test holds it.
    let mut locker = rig.database.connect("agent");
    locker.must("BEGIN; LOCK shop.orders");
    client.must("SET statement_timeout = 400");
    assert_eq!(client.query("SELECT * FROM shop.open_orders LIMIT 3").sqlstate().unwrap(), "57014");
    assert_eq!(last_record(&rig).route.unwrap().as_str(), "forwarded");
}
