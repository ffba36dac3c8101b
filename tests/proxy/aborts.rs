//! An error from the proxy aborts a transaction block, as an error from Postgres does.

use crate::support::message::{query, sync};
use crate::support::{Message, Reply};
use crate::{REAL, last_record, reply_to, rig, run};

const TOOL_ERROR: &str = "SELECT * FROM scout.forget_learning(999)";

/// Everything but the text of errors.
fn summarize(reply: &Reply) -> (Option<String>, Vec<String>, Vec<String>, Option<char>) {
    (reply.sqlstate(), reply.tags(), reply.lines(), reply.status())
}

#[test]
fn proxy_errors_abort_the_block_like_postgres_errors() {
    let rig = rig("limits: {max_rows: 150}");
    let encoders: [fn(&str) -> Vec<Message>; 2] = [|sql| vec![query(sql)], |sql| [run(sql), vec![sync()]].concat()];
    let deferred = &["BEGIN", "SET TIME ZONE 'Asia/Tokyo'", "SAVEPOINT a", "SET TIME ZONE 'Europe/Oslo'"][..];
    let forwarded = &["BEGIN", "SET TIME ZONE 'Asia/Tokyo'", REAL, "SAVEPOINT a"][..];
    for (failing, sqlstate) in [("TABLE shop.orders", "54000"), (TOOL_ERROR, "42704"), ("TABLE scout.nothing", "0A000")]
    {
        for (prefix, encode) in [deferred, forwarded].into_iter().flat_map(|prefix| encoders.map(|each| (prefix, each)))
        {
            for ending in [
                &["DELETE FROM shop.returns", "SELECT 1", "COMMIT"][..],
                &["ROLLBACK TO a", "SHOW TimeZone", REAL, "COMMIT"],
                &["ROLLBACK TO missing", "COMMIT AND CHAIN", "SHOW TimeZone", "ROLLBACK"],
                &["ROLLBACK; SELECT count(*) FROM shop.returns"],
            ] {
                let (mut proxied, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
                for sql in prefix {
                    proxied.must(sql);
                    direct.must(sql);
                }
                let error = proxied.exchange(&encode(failing));
                assert_eq!((error.sqlstate().as_deref(), error.status()), (Some(sqlstate), Some('E')), "{failing}");
                direct.query("SELECT 1 / 0");
                for sql in ending.iter().chain(&["SHOW TimeZone"]) {
                    let [ours, theirs] = [&mut proxied, &mut direct].map(|client| reply_to(client, &[query(sql)]));
                    assert_eq!(summarize(&ours), summarize(&theirs), "{sql} after {prefix:?} and {failing}");
                }
            }
        }
    }
    assert_ne!(rig.database.run("SELECT count(*) FROM shop.returns").trim(), "0");
}

#[test]
fn pipelined_statements_after_an_overflow_do_not_commit() {
    let rig = rig("limits: {max_rows: 150}");
    let script = ["BEGIN", "TABLE shop.orders", "DELETE FROM shop.returns", "COMMIT"].map(query);
    for startup in [&[][..], &[("application_name", "psql")]] {
        let reply = rig.connect_with("agent", startup).exchange(&script);
        assert_eq!(reply.tags().last().unwrap(), "ROLLBACK");
    }
    assert_ne!(rig.database.run("SELECT count(*) FROM shop.returns").trim(), "0");

    let mut client = rig.connect("agent");
    let (status, is_local) = rig.watch(|| {
        let status = client.query(&format!("BEGIN; {TOOL_ERROR}")).status();
        assert_eq!(last_record(&rig).route.unwrap().as_str(), "tool");
        client.must("ROLLBACK");
        status
    });
    assert_eq!((status, is_local), (Some('E'), true));
}
