//! `serve --observe`, and its report.

use serde_json::json;

use crate::state::State;
use crate::support::{Client, Database, Relay, Served, pgscout};

#[test]
fn everything_is_forwarded_and_the_report_says_what_would_have_been() {
    const TABLES: &str = "SELECT count(*) FROM information_schema.tables WHERE table_schema = 'stock'";
    let database = Database::isolated();
    let relay = Relay::start(database.port());
    let state = State::of_warehouse(relay.port(), &database.name, "limits: {max_rows: 50}");
    let mut served = Served::spawn(pgscout().args(["serve", "--observe", "--config"]).arg(state.settings()));
    relay.settle();
    let (mut proxied, mut direct) =
        (Client::connect(served.port(), "agent", &database.name, &[]), database.connect("agent"));
    let mut compare = |sql: &str| {
        let before = relay.activity();
        proxied.query(sql).assert_same(&direct.query(sql));
        assert!(relay.activity() != before, "{sql} was not forwarded");
    };
    compare(TABLES);
    compare("SELECT * FROM shop.stores LIMIT 3");
    compare("SELECT * FROM shop.orders");
    compare("SELECT sum(total) FROM shop.orders");
    // Within `max_age`, the local answer does not know of a change made elsewhere.
    database.run("CREATE TABLE stock.extra ()");
    compare(TABLES);
    drop(proxied);
    assert!(served.stop().success());

    let report = state.report(&[]);
    assert_eq!(report["routes"]["forwarded"], 5);
    let routes = &report["observed"]["routes"];
    assert_eq!([&routes["catalog"], &routes["sample"], &routes["limited"]], [2, 1, 1], "{routes}");
    assert_eq!(report["observed"]["mismatches"], 1);
    assert_eq!(report["mismatches"][0]["sql"], TABLES);
    let upkeep = report["routes"]["upkeep"].as_i64().unwrap();
    assert_eq!(report["savings"]["saved"]["statements"], json!(2 - upkeep));
    let text = state.must(&["report"]);
    assert!(text.contains("Would-be savings") && text.contains(TABLES), "{text}");
    assert!(state.must(&["audit", "--mismatches"]).contains("-> mismatch: "));
}
