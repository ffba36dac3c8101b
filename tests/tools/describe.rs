use serde_json::Value;

use crate::support::Rig;
use crate::{Agent, assert_has, assert_lacks};

#[test]
fn a_description_labels_what_is_known() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    assert_has(
        &agent.text("describe_tables('shop.orders', 'returns', 'finance.payments_2025')"),
        &[
            "shop.orders: # ~10k rows, newest 2025-11-",
            "description: \"One row for each checkout.",
            "- id # bigint, PRIMARY KEY",
            "- customer_id # integer, NOT NULL, FK → shop.customers.id",
            "enum: placed, paid, shipped, delivered, cancelled",
            "all values: app, phone, store, web",
            "distinct values: 9+ | null fraction: 0.8",
            "finance.invoices.order_id → id",
            "FK (order_id, line) → shop.order_items (order_id, line)",
            "finance.payments: # partitioned table, 3 partitions",
        ],
    );
    for list in ["'stores, customers'", "ARRAY['stores', 'customers']"] {
        assert_has(&agent.text(&format!("describe_tables({list})")), &["opened_on", "all values: false, true, NULL"]);
    }
    assert_lacks(&agent.text("describe_tables('web.api_keys', 'shop.customers')"), &["tok_", "@example.com"]);

    let resolutions = agent.lines(
        "SELECT table_name, resolution FROM scout.describe_tables('shop.stores', 'stores', 'shop.stoers', 'orders', 'zzz')",
    );
    let expected = [
        "stores|exact name",
        "stores|the only table of that name",
        "stores|near miss",
        "NULL|ambiguous",
        "NULL|not found",
    ];
    assert_eq!(resolutions, expected);
    assert_has(&agent.text("describe_tables('orders')"), &["\"Legacy Import\".orders", "shop.orders"]);
    assert_has(&agent.refusal(&format!("describe_tables({})", ["'a'"; 11].join(", "))), &["54000", "at most 10"]);
}

#[test]
fn the_schema_fits_its_budget_and_names_every_table() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    let names = rig.database.run(
        "SELECT relname FROM pg_class WHERE relowner = 'agent'::regrole AND relkind IN ('r', 'p', 'v', 'm') AND NOT relispartition",
    );
    for budget in [100_000, 9000, 4000, 2000, 900, 200, 60, 0] {
        let text = agent.text(&format!("schema({budget})"));
        assert!(text.chars().count() <= budget, "{budget}:\n{text}");
        serde_saphyr::from_str::<Value>(&text).unwrap();
        assert_eq!(text, Agent::new(&rig, "agent").text(&format!("schema({budget})")));
        match budget {
            900.. => assert_has(&text, &names.lines().collect::<Vec<_>>()),
            1.. => assert_has(&text, &["search_catalog"]),
            0 => assert_eq!(text, ""),
        }
    }
    assert_eq!(agent.text("schema()"), agent.text("schema(25000)"));
    assert_has(&agent.refusal("schema(-1)"), &["22023"]);
}

#[test]
fn a_change_made_through_the_proxy_shows_at_once() {
    let rig = Rig::start("");
    let mut client = rig.connect("agent");
    client.must("SELECT * FROM scout.search_catalog('coupons')");
    client.must("CREATE TABLE shop.coupons (face_value integer)");
    assert_has(&client.must("SELECT description FROM scout.describe_tables('coupons')").value(), &["face_value"]);
    assert_eq!(client.must("SELECT table_name FROM scout.search_catalog('coupons')").value(), "coupons");
}

#[test]
fn the_tools_work_while_the_warehouse_sleeps() {
    let rig = Rig::start("");
    rig.relay.sleep();
    let mut agent = Agent::new(&rig, "agent");
    agent.lines("BEGIN READ ONLY");
    for call in [
        "search_catalog('orders')",
        "describe_tables('shop.orders')",
        "schema()",
        "save_learning('Join orders to stores')",
    ] {
        assert_has(&agent.text(call), &["orders"]);
    }
    agent.lines("ROLLBACK");
}
