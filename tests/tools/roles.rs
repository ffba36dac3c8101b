use itertools::Itertools;

use crate::support::Rig;
use crate::{Agent, assert_has, assert_lacks};

#[test]
fn the_schema_holds_exactly_the_columns_that_postgres_lets_the_role_read() {
    let rig = Rig::start("");
    let schema: serde_json::Value =
        serde_saphyr::from_str(&Agent::new(&rig, "intern").text("schema(1000000)")).unwrap();
    let mut shown = Vec::new();
    for (schema, tables) in schema["schemas"].as_object().unwrap() {
        for (table, details) in tables.as_object().unwrap() {
            let columns = details["columns"].as_array().unwrap().iter();
            shown.extend(columns.map(|column| format!("{schema}|{table}|{}", column.as_str().unwrap())));
        }
    }
    let readable = rig.database.connect("intern").must(
        "SELECT quote_ident(table_schema), quote_ident(table_name), quote_ident(column_name) FROM information_schema.columns
         WHERE table_schema NOT IN ('pg_catalog', 'information_schema')",
    );
    assert_eq!(shown.into_iter().sorted().collect_vec(), readable.lines().into_iter().sorted().collect_vec());
}

#[test]
fn no_tool_names_what_the_role_may_not_read() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    for insight in [
        "hr.employees.salary leaves out bonuses",
        "Join shop.orders to finance.invoices to find arrears",
        "In hr.notes, topic rota means grievances",
        "shop.stores includes franchises",
    ] {
        agent.text(&format!("save_learning('{insight}')"));
    }
    let mut intern = Agent::new(&rig, "intern");
    let calls = [
        "schema(1000000)",
        "learnings",
        "search_catalog('employees pay', 50)",
        "search_catalog('invoice')",
        "search_catalog('api_kes')",
        "describe_tables('hr.employees', 'shop.customers', 'shop.orders', 'hr.notes', 'invoice', 'api_kes')",
    ];
    let seen = calls.map(|call| intern.text(call)).join("\n");
    assert_has(&seen, &["franchises", "department_id", "row security applies"]);
    assert_lacks(
        &seen,
        &["salary", "bonuses", "arrears", "grievances", "finance.", "api_keys", "email", "part time", "rota"],
    );
    assert_has(&intern.refusal("forget_learning(1)"), &["42704"]);

    for sql in ["SELECT salry FROM hr.employees", "SELECT * FROM shop.invoice"] {
        assert_lacks(&intern.client.query(sql).error().unwrap().message, &["salary", "finance"]);
    }
}

#[test]
fn a_revoked_table_goes_with_its_learnings() {
    let rig = Rig::start("");
    let (mut agent, mut intern) = (rig.connect("agent"), rig.connect("intern"));
    agent.must("SELECT * FROM scout.save_learning('shop.stores includes franchises')");
    let mut seen = || intern.must("SELECT * FROM scout.search_catalog('opened_on')").lines().concat();
    assert_has(&seen(), &["franchises"]);
    agent.must("REVOKE SELECT ON shop.stores FROM intern");
    assert_lacks(&seen(), &["franchises", "stores"]);
}
