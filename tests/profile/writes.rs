//! What becomes of a profile's row values when the rows change.

use std::time::{Duration, SystemTime};

use nix::sys::signal::Signal;

use crate::bench::{Bench, is_stored_under, isolated};
use crate::support::{Client, Rig, Site, eventually};
use crate::through_the_proxy::AGENT;

const ORDERS: &str = "
    CREATE TABLE orders AS
    SELECT n, (ARRAY['open', 'canary'])[1 + n % 2] AS state, date '2020-01-01' + n % 2 AS updated_at
    FROM generate_series(1, 500) n;
    CREATE TABLE other (n int);
    ANALYZE orders;";
const DELETE_CANARIES: &str = "DELETE FROM orders WHERE n % 2 = 1";
const DESCRIBE: &str = "SELECT description FROM scout.describe_tables('orders')";

/// The output of every way in which a client can see the list of `orders.state`.
fn read_lists(client: &mut Client) -> [String; 4] {
    let hint = client.must("SELECT n FROM orders WHERE state = 'missing'").notices().pop();
    [
        hint.map_or_default(|notice| notice.message),
        client.must("SELECT matched, detail FROM scout.search_catalog('orders open')").lines().concat(),
        client.must("SELECT * FROM scout.schema()").value(),
        client.must(DESCRIBE).value(),
    ]
}

#[test]
fn a_write_through_the_proxy_drops_values_at_once_and_a_description_restores_them() {
    let rig = Rig::on(isolated(ORDERS), AGENT);
    let mut client = rig.connect("agent");
    let is_stored = |value| is_stored_under(&rig.state_dir.path().join("cache"), value);
    eventually("the list is saved", || is_stored("canary"));
    assert!(read_lists(&mut client).iter().all(|text| text.contains("all values") && text.contains("canary")));

    client.must(&format!("BEGIN; {DELETE_CANARIES}; ROLLBACK; SELECT 1"));
    eventually("the list is back", || client.must(DESCRIBE).value().contains("all values: canary, open"));
    eventually("the list is saved again", || is_stored("canary"));

    client.must(DELETE_CANARIES);
    // The dashboard reads these without a confirmation.
    let profiles = rig.proxy.stores.of("agent").profiles();
    assert!(!format!("{profiles:?}").contains("canary"));
    eventually("the list has left the disk", || !is_stored("canary"));
    for text in read_lists(&mut client) {
        assert!(!text.contains("canary") && !text.contains("2020-01-02"), "{text}");
    }
    eventually("the list is back", || client.must(DESCRIBE).value().contains("all values: open"));
    assert!(client.must(DESCRIBE).value().contains("newest 2020-01-01\n"));
    assert!(!is_stored("canary"));
}

#[test]
fn values_that_may_be_outdated_have_a_date() {
    let rig = Rig::on(isolated(ORDERS), AGENT);
    let mut client = rig.connect("agent");
    rig.database.run("INSERT INTO other VALUES (1)");
    rig.proxy.stores.doubt();
    assert!(client.must(DESCRIBE).value().contains("newest 2020-01-02 as of 20"));
    for text in read_lists(&mut client) {
        assert!(text.contains("values as of 20") && text.contains("canary") && !text.contains("all values"), "{text}");
    }
    rig.warm(&mut client, "SELECT DISTINCT state FROM orders");
    assert!(client.must(DESCRIBE).value().contains("all values: canary, open"));
}

#[test]
fn a_sync_restores_dropped_lists_and_an_abandoned_file_expires() {
    let bench = Bench::started(isolated(ORDERS), "");
    bench.database.run(DELETE_CANARIES);
    bench.stores.unconfirm();
    bench.confirm();
    assert_eq!(bench.distinct("orders", "state"), "-");
    bench.sync();
    assert_eq!(bench.distinct("orders", "state"), "open");

    let bench = bench.reopen("");
    let path = bench.state_dir.path().join("cache/values/removed_role");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::File::create(&path).unwrap().set_modified(SystemTime::now() - Duration::from_hours(7 * 24)).unwrap();
    let _bench = bench.start();
    eventually("the expired file is removed", || !path.exists());
}

#[test]
fn a_restart_trusts_a_confirmation_after_a_clean_stop_but_not_after_a_kill() {
    const COLUMNS: &str = "SELECT count(*) FROM pg_attribute WHERE attrelid = 'other'::regclass AND attnum > 0";
    let site = Site::on(isolated(ORDERS), &format!("{AGENT}\nwarehouse: {{billing: metered}}"));
    let mut served = site.serve();
    assert_eq!(site.connect(&served).must("SELECT sum(n) FROM orders").value(), "125250");
    site.relay.settle();
    served.stop();

    let connection_count = site.relay.connections();
    let mut served = site.serve();
    let mut client = site.connect(&served);
    assert_eq!(client.must(COLUMNS).value(), "1");
    assert_eq!(site.relay.connections(), connection_count);

    client.must("ALTER TABLE other ADD COLUMN added int");
    served.signal(Signal::SIGKILL);
    served.wait();
    let served = site.serve();
    assert_eq!(site.connect(&served).must(COLUMNS).value(), "2");
}
