//! Conversations that must go as they would without the proxy, directly in front of Postgres and behind PgBouncer.

use crate::support::message::{bind, copy_data, copy_done, describe_statement, execute, flush, parse, query, sync};
use crate::support::{Message, Reply, Rig, eventually};
use crate::{COLUMNS, COLUMNS_OF, Pair, REAL, SAMPLE, run};

/// Declares each conversation as a test for every topology. Its settings file follows its name.
macro_rules! declare_tests {
    ($($name:ident: $yaml:literal),* $(,)?) => {
        $(mod $name {
            #[test]
            fn direct() {
                super::$name(&crate::rig($yaml));
            }

            #[test]
            fn session_pooling() {
                let (rig, _pooler) = crate::start_behind_pgbouncer("pool_mode = session", $yaml);
                super::$name(&rig);
            }

            #[test]
            fn transaction_pooling() {
                let (rig, _pooler) = crate::start_behind_pgbouncer("pool_mode = transaction", $yaml);
                super::$name(&rig);
            }
        })*
    };
}

declare_tests! {
    pipelines_portals_and_copy_behave_as_they_do_directly: "",
    a_flush_gets_its_replies_without_a_sync: "",
    a_change_through_the_proxy_shows_at_once_to_everyone: "",
    a_statement_whose_columns_changed_is_refused_as_postgres_refuses_it: "",
    a_session_that_is_not_the_roles_own_is_forwarded_until_it_is_again: "",
    large_and_malformed_messages_pass_through: "",
    a_cancel_request_stops_the_query_and_only_with_its_key: "",
    a_lone_flush_holds_nothing_up_while_observing: "observe: true",
    a_query_skipped_after_an_error_does_not_end_the_batch: "",
    an_error_arrives_without_a_sync_or_flush: "",
}

fn pipelines_portals_and_copy_behave_as_they_do_directly(rig: &Rig) {
    let mut pair = Pair::new(rig);
    assert!(pair.same(&[run(COLUMNS), run(SAMPLE), vec![sync(), query(COLUMNS)]].concat()));
    assert!(
        !pair.same(
            &[run(COLUMNS), run("SELECT 1 / 0"), run(SAMPLE), vec![sync(), query(SAMPLE), query(REAL), query(COLUMNS)]]
                .concat()
        )
    );
    assert!(pair.same(&[
        parse("", COLUMNS, &[]),
        bind("", "", &[]),
        execute("", 3),
        execute("", 1),
        execute("", 1),
        sync()
    ]));
    assert!(pair.same(&[parse("", "SELECT id FROM shop.orders", &[]), bind("", "", &[]), execute("", 5), sync()]));

    pair.say(&["BEGIN"]);
    pair.same(&[
        parse("", COLUMNS, &[]),
        bind("p", "", &[]),
        execute("p", 1),
        sync(),
        query("MOVE 1 IN p"),
        execute("p", 0),
        sync(),
    ]);
    pair.say(&["CREATE TEMP TABLE t (n int)", "COPY (SELECT * FROM shop.countries) TO STDOUT"]);
    for data in [&b"1\n2\n"[..], b"1\nnot a number\n"] {
        let [ours, theirs] = [&mut pair.proxied, &mut pair.direct].map(|client| {
            client.must("SAVEPOINT s");
            client.send(&[run("COPY t FROM STDIN"), vec![sync()]].concat());
            let mut reply = client.read_until(b"G");
            reply.messages.extend(client.exchange(&[copy_data(data), copy_done(), sync()]).messages);
            reply
        });
        ours.assert_same(&theirs);
        pair.say(&["SELECT sum(n) FROM t", "ROLLBACK TO s"]);
    }
}

fn a_flush_gets_its_replies_without_a_sync(rig: &Rig) {
    let mut client = rig.connect("agent");
    let (shapes, local) = rig.watch(|| {
        client.send(&[parse("s", COLUMNS_OF, &[]), describe_statement("s"), flush()]);
        let described = client.read_until(b"T").shape();
        client.send(&[bind("", "s", &["countries"]), flush()]);
        let bound = client.read_until(b"2").shape();
        [described, bound, client.exchange(&[execute("", 0), sync()]).shape()]
    });
    assert_eq!((shapes, local), (["1tT", "2", "DDDDCZ"].map(String::from), true));
}

fn a_change_through_the_proxy_shows_at_once_to_everyone(rig: &Rig) {
    let (mut writer, mut reader) = (rig.connect("agent"), rig.connect("agent"));
    rig.warm(&mut reader, SAMPLE);
    writer.must("BEGIN; UPDATE shop.countries SET currency = 'XXX'");
    assert!(writer.must(SAMPLE).lines().iter().all(|row| row.contains("XXX")));
    assert!(!reader.must(SAMPLE).lines().iter().any(|row| row.contains("XXX")));
    writer.must("COMMIT");
    assert!(reader.must(SAMPLE).lines().iter().all(|row| row.contains("XXX")));

    writer.must("DO $$ BEGIN ALTER TABLE shop.countries ADD flag text; END $$");
    assert_eq!(reader.must(COLUMNS).lines().last().unwrap(), "flag|text");
    assert_eq!(rig.warm(&mut writer, COLUMNS).lines().last().unwrap(), "flag|text");
}

fn a_statement_whose_columns_changed_is_refused_as_postgres_refuses_it(rig: &Rig) {
    let mut pair = Pair::new(rig);
    let again = |name| [bind("", name, &[]), execute("", 0), sync()];
    assert!(pair.same(&[parse("sample", SAMPLE, &[]), describe_statement("sample"), sync()]));
    pair.same(&[parse("peek", "TABLE shop.countries", &[]), describe_statement("peek"), sync()]);
    rig.connect("agent").must("ALTER TABLE shop.countries ADD flag text");
    rig.warm(&mut rig.connect("agent"), SAMPLE);
    for name in ["sample", "peek"] {
        let error = pair.proxied.exchange(&again(name)).messages.remove(0);
        assert!(error.strings().contains(&"RRevalidateCachedQuery".to_owned()), "{error:?}");
        pair.same(&again(name));
    }
}

fn a_session_that_is_not_the_roles_own_is_forwarded_until_it_is_again(rig: &Rig) {
    let tables = "SELECT count(*) FROM information_schema.tables";
    for (leave, come_back) in [
        ("SET ROLE intern", Some("RESET ROLE")),
        ("SET client_encoding = LATIN1", Some("RESET client_encoding")),
        ("SET standard_conforming_strings = off", Some("RESET ALL")),
        ("CREATE TEMP TABLE mine ()", None),
    ] {
        let mut pair = Pair::new(rig);
        pair.forwarded(&[leave, tables, tables]);
        if let Some(sql) = come_back {
            pair.say(&[sql, tables]);
            pair.local(&[tables]);
        }
    }
}

fn large_and_malformed_messages_pass_through(rig: &Rig) {
    let mut pair = Pair::new(rig);
    pair.forwarded(&[
        "SELECT repeat('x', 3000000) FROM generate_series(1, 3)",
        &format!("SELECT length('{}')", "y".repeat(2_000_000)),
    ]);
    pair.same(&[Message::new(b'B', &b"cut short"[..]), sync(), Message::new(b'Q', &b"no end"[..])]);
}

/// A transaction pooler does not support LISTEN.
#[test]
fn notifications_pass_through() {
    assert_notifications_arrive(&crate::rig(""));
    let (rig, _pooler) = crate::start_behind_pgbouncer("pool_mode = session", "");
    assert_notifications_arrive(&rig);
}

fn assert_notifications_arrive(rig: &Rig) {
    let mut pair = Pair::new(rig);
    pair.proxied.must("LISTEN news");
    rig.connect("agent").must("NOTIFY news, 'hello'");
    assert!(pair.proxied.read_until(b"A").messages[0].body.ends_with(b"news\0hello\0"));
    let body_of = |reply: &Reply, tag| reply.messages.iter().find(|message| message.tag == tag).unwrap().body.clone();
    let own = pair.proxied.must("NOTIFY news");
    assert_eq!(body_of(&own, b'A')[..4], body_of(&pair.proxied.greeting, b'K')[..4]);
}

fn a_cancel_request_stops_the_query_and_only_with_its_key(rig: &Rig) {
    let mut client = rig.connect("agent");
    client.send(&[query("SELECT pg_sleep(100)")]);
    let running = "SELECT count(*) FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(100)' AND state = 'active'";
    eventually("the query runs", || rig.database.run(running).trim() == "1");

    let key = client.greeting.messages.iter().position(|message| message.tag == b'K').unwrap();
    client.greeting.messages[key].body[7] ^= 1;
    client.cancel();
    assert_eq!(rig.database.run(running).trim(), "1");
    client.greeting.messages[key].body[7] ^= 1;
    client.cancel();
    assert_eq!(client.read_until(b"Z").sqlstate().unwrap(), "57014");
    assert!(client.must(REAL).error().is_none());
}

fn a_lone_flush_holds_nothing_up_while_observing(rig: &Rig) {
    Pair::new(rig).same(&[flush(), query("SELECT 1"), flush(), sync()]);
}

fn a_query_skipped_after_an_error_does_not_end_the_batch(rig: &Rig) {
    let mut pair = Pair::new(rig);
    for client in [&mut pair.proxied, &mut pair.direct] {
        client.send(&[parse("", "TABLE nowhere", &[]), query(REAL)]);
        assert_eq!(client.read_until(b"E").sqlstate().unwrap(), "42P01");
    }
    assert!(!pair.same(&[sync()]), "the warehouse needs the Sync");
    pair.forwarded(&[REAL]);
}

fn an_error_arrives_without_a_sync_or_flush(rig: &Rig) {
    for messages in [
        vec![parse("", "SELEC", &[])],
        vec![parse("", "SELECT missing FROM pg_class", &[])],
        vec![bind("", "missing", &[])],
        run("TABLE shop.missing"),
        [run(COLUMNS), run("SELECT 1 / 0")].concat(),
    ] {
        let [ours, theirs] = [rig.connect("agent"), rig.database.connect("agent")].map(|mut client| {
            client.send(&messages);
            let reply = client.read_until(b"E");
            (reply.shape(), reply.sqlstate(), client.exchange(&[sync()]).shape())
        });
        assert_eq!(ours, theirs, "{messages:?}");
    }
}
