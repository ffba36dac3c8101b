//! `scout.explain` gives the route that the statement then takes, in any state of the session.

use crate::{COLUMNS, REAL, SAMPLE, last_record, rig};

#[test]
fn explain_agrees_with_the_real_route() {
    let rig = rig("limits: {max_rows: 150}");
    let declined_by_engine = "SELECT relkind, count(*) FROM pg_class GROUP BY ROLLUP (relkind)";
    let statements = [
        "SELECT 1",
        "SET search_path = shop",
        "SET TIME ZONE 'Moon/Tycho'",
        "SHOW no_such_setting",
        "SAVEPOINT a",
        "DISCARD ALL",
        "SELECT 1; SELECT relname FROM pg_class; SHOW jit",
        "TABLE shop.orders",
        "TABLE shop.orders; SELECT 1",
        declined_by_engine,
        COLUMNS,
        SAMPLE,
        REAL,
    ];
    for state in [
        &[][..],
        &["BEGIN"],
        &["BEGIN ISOLATION LEVEL REPEATABLE READ"],
        &["BEGIN", REAL],
        &["SET ROLE intern"],
        &["SET standard_conforming_strings = off"],
        &["BEGIN", "DELETE FROM shop.returns WHERE false"],
    ] {
        for sql in statements {
            let mut client = rig.connect("agent");
            state.iter().for_each(|sql| drop(client.must(sql)));
            let explained = client.extended("SELECT route FROM scout.explain($1)", &[sql], false).value();
            client.query(sql);
            assert_eq!(explained, last_record(&rig).route.unwrap().as_str(), "{sql} after {state:?}");
        }
    }
}
