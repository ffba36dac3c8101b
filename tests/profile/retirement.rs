//! A connection that was retired no longer confirms the catalog.

use std::time::Duration;

use pgscout::types::{Need, Settings};

use crate::bench::{Bench, shared};
use crate::support::eventually;

#[test]
fn a_confirmation_in_flight_on_a_retired_connection_is_repeated_on_a_new_one() {
    let bench = Bench::started(shared("CREATE TABLE items (id int)"), "warehouse: {idle_timeout: 1h}");
    let statement_count = bench.relay.statements().len();
    let connection_count = bench.relay.connections();
    bench.stores.unconfirm();
    bench.relay.set_delay(Duration::from_secs(2));
    let refresher = bench.refresher.clone();
    let store = bench.store.clone();
    let waiter =
        bench.runtime.spawn(async move { refresher.fulfil(&store, Need::Confirmation, &Settings::default()).await });
    eventually("the confirmation is in flight", || bench.relay.statements().len() > statement_count);
    bench.refresher.retire_connections();
    eventually("a new connection is opened", || bench.relay.connections() > connection_count);
    assert!(!bench.store.is_within_max_age());

    bench.relay.set_delay(Duration::ZERO);
    bench.runtime.block_on(waiter).unwrap();
    bench.fulfil(Need::Refresh);
    assert!(bench.store.is_confirmed());
}
