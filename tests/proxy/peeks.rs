//! A peek is limited, and a cut result is never taken for a whole one.

use crate::support::message::{bind, describe_statement, execute, parse, query, sync};
use crate::support::{Client, Reply, Rig, eventually};
use crate::{Pair, last_record, rig, run};

const PEEK: &str = "SELECT * FROM shop.orders";

/// The peek as a Query, in text, in binary, and prepared earlier.
fn each_way(rig: &Rig, startup: &[(&str, &str)]) -> Vec<Reply> {
    let mut client = rig.connect_with("agent", startup);
    client.must("BEGIN; SAVEPOINT a");
    client.exchange(&[parse("s", PEEK, &[]), describe_statement("s"), sync()]);
    let ways: [&dyn Fn(&mut Client) -> Reply; 4] = [
        &|client| client.query(PEEK),
        &|client| client.extended(PEEK, &[], false),
        &|client| client.extended(PEEK, &[], true),
        &|client| client.exchange(&[bind("", "s", &[]), execute("", 0), sync()]),
    ];
    let replies = Vec::from(ways.map(|send_peek| {
        let reply = send_peek(&mut client);
        assert_eq!(reply.status(), Some(if reply.error().is_some() { 'E' } else { 'T' }));
        client.must("ROLLBACK TO a");
        reply
    }));
    assert_eq!(client.exchange(&[bind("", "s", &[]), execute("", 200), sync()]).rows().len(), 200);
    replies
}

#[test]
fn an_overflow_is_an_error_that_holds_a_preview() {
    let rig = rig("limits: {max_rows: 150, preview_rows: 3}");
    let first = rig.database.connect("agent").must("SELECT * FROM shop.orders LIMIT 1").value().replace('|', " | ");
    for reply in each_way(&rig, &[]) {
        let error = reply.error().unwrap();
        assert_eq!((&*error.sqlstate, reply.rows().len(), reply.tags().len()), ("54000", 0, 0));
        for part in
            ["more than 150 rows (shop.orders has about", "LIMIT ALL", "first 3 rows:\nid | customer_id", &first]
        {
            assert!(error.message.contains(part), "{part} is not in {}", error.message);
        }
    }
    assert!(rig.relay.saw("SELECT * FROM shop.orders LIMIT 151"));

    for reply in each_way(&rig, &[("application_name", "psql")]) {
        assert!(reply.shape().ends_with("DDDCEZ") && reply.sqlstate().unwrap() == "54000", "{}", reply.shape());
    }
}

#[test]
fn an_operator_can_choose_a_notice_or_no_limit() {
    let rig = rig("limits: {max_rows: 150, preview_rows: 3, overflow: truncate}");
    for reply in each_way(&rig, &[]) {
        assert_eq!((reply.rows().len(), reply.tags(), reply.error()), (3, vec!["SELECT 3".into()], None));
        assert!(reply.notices()[0].message.contains("LIMIT ALL"));
    }
    let rig = rig.restart("limits: {max_rows: 150, overflow: off}");
    Pair::new(&rig).forwarded(&[PEEK]);
}

#[test]
fn only_the_extra_row_proves_an_overflow() {
    let rig = rig("limits: {max_rows: 150}");
    let mut pair = Pair::new(&rig);
    pair.forwarded(&["TABLE stock.incoming"]);
    pair.same(&[run("TABLE stock.incoming"), vec![sync()]].concat());
    assert_eq!(last_record(&rig).route.unwrap().as_str(), "limited");
    rig.database.run("INSERT INTO stock.incoming VALUES (151)");
    assert_eq!(pair.proxied.query("TABLE stock.incoming").sqlstate().unwrap(), "54000");
}

#[test]
fn anything_but_a_lone_peek_is_whole() {
    let rig = rig("limits: {max_rows: 150}");
    let mut pair = Pair::new(&rig);
    pair.forwarded(&[&format!("{PEEK} LIMIT ALL"), &format!("{PEEK}; SELECT 1"), &format!("COPY ({PEEK}) TO STDOUT")]);
    pair.same(&[run("SELECT 1"), run(PEEK), vec![sync()]].concat());
    pair.same(&[query("BEGIN"), query("DELETE FROM shop.returns WHERE false"), query(PEEK), query("ROLLBACK")]);
}

#[test]
fn rows_too_large_to_hold_back_still_end_in_an_error() {
    let rig = rig("limits: {max_rows: 20}");
    let mut client = rig.connect("agent");
    for (rows, overflows) in [(20, false), (21, true)] {
        client.must(&format!(
            "CREATE OR REPLACE VIEW shop.wide AS SELECT repeat('x', 1000000), random() FROM generate_series(1, {rows})"
        ));
        let reply = client.query("TABLE shop.wide");
        assert_eq!(
            (reply.raw_rows().len(), reply.error().is_some(), reply.tags().is_empty()),
            (20, overflows, overflows)
        );
    }
}

#[test]
fn a_peek_with_side_effects_runs_once_and_completely() {
    let rig = rig("limits: {max_rows: 150}\nmax_age: 500ms");
    let mut client = rig.connect("agent");
    rig.database.run(
        "CREATE TABLE shop.access_log (id int);
         CREATE TABLE shop.replaced AS SELECT 1;
         CREATE FUNCTION shop.log_access(id int) RETURNS int LANGUAGE sql AS 'INSERT INTO shop.access_log VALUES (id) RETURNING id'",
    );
    let definition = "AS SELECT shop.log_access(id) FROM generate_series(1, 400) id";
    let assert_complete = |client: &mut Client, name: &str| {
        let reply = client.extended(&format!("SELECT * FROM {name}"), &[], true);
        assert_eq!((reply.raw_rows().len(), reply.sqlstate()), (400, None), "{name}");
        let logged = "WITH deleted AS (DELETE FROM shop.access_log RETURNING 1) SELECT count(*) FROM deleted";
        assert_eq!(rig.database.run(logged).trim(), "400", "{name}");
    };
    // The first peek finds a view that is newer than the catalog, and the second a known one.
    rig.database.run(&format!("CREATE VIEW shop.logged {definition}"));
    assert_complete(&mut client, "shop.logged");
    assert_complete(&mut client, "shop.logged");

    rig.database.run("CREATE VIEW shop.redefined AS SELECT id AS log_access FROM generate_series(1, 400) id");
    assert_eq!(client.query("TABLE shop.redefined").sqlstate().unwrap(), "54000");
    rig.database.run(&format!("CREATE OR REPLACE VIEW shop.redefined {definition}"));
    assert_complete(&mut client, "shop.redefined");

    rig.warm(&mut client, "TABLE shop.replaced");
    rig.database.run(&format!("DROP TABLE shop.replaced; CREATE VIEW shop.replaced {definition}"));
    eventually("the catalog is overdue", || !rig.proxy.stores.of("agent").is_confirmed());
    assert_complete(&mut client, "shop.replaced");

    client.must("SET search_path = shop; CREATE TEMP TABLE copied AS TABLE orders");
    for name in ["copied", "orders"] {
        assert_eq!(client.query(&format!("TABLE {name}")).sqlstate().unwrap(), "54000", "{name}");
    }
    client.must(&format!("CREATE TEMP VIEW orders {definition}"));
    assert_complete(&mut client, "orders");
}

#[test]
fn a_preview_withholds_never_sample_columns() {
    let rig = rig("limits: {max_rows: 150}\nprofile: {never_sample: ['*.people.code']}");
    let mut client = rig.connect("agent");
    client.must(
        "CREATE TABLE shop.people AS SELECT 'visible' || id AS name, 'canary' || id AS code FROM generate_series(1, 400) id;
         CREATE VIEW shop.renamed AS SELECT upper(code) AS label FROM shop.people;
         CREATE TEMP TABLE copied AS TABLE shop.people",
    );
    assert!(client.query("TABLE shop.people").error().unwrap().message.contains("visible1 | (withheld)"));
    for sql in [
        "TABLE shop.people",
        "TABLE shop.renamed",
        "TABLE copied",
        "SELECT DISTINCT code AS name FROM shop.people",
        "SELECT DISTINCT p FROM shop.people p",
    ] {
        for is_binary in [false, true] {
            let error = client.extended(sql, &[], is_binary).error().unwrap();
            assert!(error.sqlstate == "54000" && !error.message.to_lowercase().contains("canary"), "{sql}: {error:?}");
        }
    }
}
