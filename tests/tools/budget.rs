//! Tool calls are charged to the statement's work budget.

use crate::support::Rig;
use crate::{Agent, assert_has};

#[test]
fn a_lateral_join_cannot_call_a_tool_without_bound() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    for call in [
        "search_catalog('orders ' || n)",
        "describe_tables('ordrs' || n)",
        "describe_tables(left('orders', 6 + n))",
        "schema(1000 + n)",
        "explain(repeat('SHOW a;', 200 + n))",
    ] {
        let join = |call_count| {
            format!("SELECT count(DISTINCT n) FROM generate_series(1, {call_count}) n, LATERAL scout.{call}")
        };
        assert_eq!(agent.lines(&join(10)), ["10"], "{call}");
        assert_has(&agent.ask(&join(20_000)).error().expect(call).message, &["over the work budget"]);
    }
}
