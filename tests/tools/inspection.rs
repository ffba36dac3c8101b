//! The tools that tell of the proxy itself.

use crate::support::Rig;
use crate::{Agent, assert_has, assert_lacks};

#[test]
fn explain_gives_the_route_and_runs_nothing() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    for (sql, route) in [
        ("BEGIN", "session"),
        ("SELECT relname FROM pg_class", "catalog"),
        ("SELECT * FROM shop.orders LIMIT 5", "sample"),
        ("SELECT * FROM shop.orders", "limited"),
        ("SELECT count(*) FROM shop.orders", "forwarded"),
        ("DELETE FROM shop.reviews", "forwarded"),
        ("SELECT * FROM scout.save_learning($$Join orders to stores$$)", "tool"),
    ] {
        assert_eq!(
            agent.lines(&format!("SELECT route FROM scout.explain('{sql}') WHERE reason <> ''")),
            [route],
            "{sql}"
        );
    }
    assert_eq!(agent.text("learnings"), "");
}

#[test]
fn audit_holds_the_agents_own_statements() {
    let rig = Rig::start("");
    let (mut agent, mut intern) = (Agent::new(&rig, "agent"), Agent::new(&rig, "intern"));
    agent.lines("SELECT 1 AS by_agent");
    intern.client.must("SELECT count(*) AS by_intern FROM shop.orders");
    let sql = "SELECT agent, route, rows, sqlstate FROM scout.audit WHERE sql LIKE '%AS by%'";
    assert_eq!(intern.lines(sql), ["intern|forwarded|1|NULL"]);
    assert_lacks(&intern.text("audit"), &["by_agent", "upkeep"]);
    assert_has(&agent.text("audit"), &["by_agent"]);
}

#[test]
fn status_is_the_roles_own() {
    let rig = Rig::start("");
    let sql =
        "SELECT version, agent, role, billing, tables, profiled_tables > 0, catalog_age_ms >= 0 FROM scout.status";
    assert_eq!(
        Agent::new(&rig, "intern").lines(sql),
        [format!("{}|intern|intern|flat|12|t|t", env!("CARGO_PKG_VERSION"))]
    );
}
