//! The real binary, driven by the official SDK's client.

use std::process::Command;

use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::{Database, PgBouncer, Rig, eventually, pgscout};
use crate::{Site, assert_has, assert_lacks};

struct Host<'a> {
    runtime: &'a Runtime,
    session: RunningService<RoleClient, ()>,
}

impl<'a> Host<'a> {
    fn start(runtime: &'a Runtime, command: Command) -> Self {
        let connect = async { ().serve(TokioChildProcess::new(tokio::process::Command::from(command)).unwrap()).await };
        Self { runtime, session: runtime.block_on(connect).unwrap() }
    }

    /// The text that a model would read.
    fn call(&self, tool: &'static str, arguments: Value) -> Result<String, String> {
        let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
        let result = self.runtime.block_on(self.session.call_tool(request)).map_err(|error| error.to_string())?;
        let text = result.content[0].as_text().unwrap().text.clone();
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }

    fn query(&self, sql: &str) -> Result<String, String> {
        self.call("run_query", json!({"sql": sql}))
    }

    fn close(self) {
        self.runtime.block_on(self.session.cancel()).unwrap();
    }
}

fn host_on(rig: &Rig) -> Host<'_> {
    let mut command = pgscout();
    command.args(["mcp", &rig.url("agent")]).env("HOME", rig.state_dir.path()).env_remove("XDG_STATE_HOME");
    Host::start(&rig.runtime, command)
}

#[test]
fn exploring_through_a_running_proxy_leaves_the_warehouse_alone() {
    let rig = Rig::start("");
    rig.relay.sleep();
    let ((), local) = rig.watch(|| {
        let host = host_on(&rig);
        let tools = rig.runtime.block_on(host.session.list_all_tools()).unwrap();
        let names: Vec<_> = tools.iter().map(|tool| &*tool.name).collect();
        assert_eq!(names, ["describe_tables", "get_schema", "run_query", "save_learning", "search_catalog"]);
        assert_has(host.session.peer_info().unwrap().instructions.as_ref().unwrap(), &["Search", "Inspect", "Sample"]);

        assert_has(
            &host.call("search_catalog", json!({"query": "clickstream"})).unwrap(),
            &["web.page_views", "load_ms"],
        );
        assert_has(&host.call("search_catalog", json!({"query": "O'Brien"})).unwrap(), &["live in rows"]);
        let insight = "shop.stores includes franchises";
        assert_eq!(
            host.call("save_learning", json!({"insight": insight})).unwrap(),
            "Saved as learning 1, about shop.stores."
        );
        assert_has(&host.call("save_learning", json!({"insight": "Sales were $5M"})).unwrap_err(), &["for example"]);
        let described = host.call("describe_tables", json!({"tables": ["stores", "shop.ordrs"]})).unwrap();
        assert_has(&described, &[insight, "all values: app, phone, store, web"]);
        assert_has(&host.call("describe_tables", json!({"tables": []})).unwrap_err(), &["at least one"]);
        assert!((1000..=3000).contains(&host.call("get_schema", json!({"budget": 3000})).unwrap().chars().count()));
        assert_has(&host.query("SELECT * FROM shop.orders").unwrap(), &["Only the first 20 rows: there are more"]);
        host.close();
    });
    assert!(local);
}

#[test]
fn run_query_says_when_there_are_more_rows() {
    let rig = Rig::start("");
    let host = host_on(&rig);
    assert_eq!(
        host.query("SELECT 1 AS a, NULL AS b, 'NULL' AS c;").unwrap(),
        "[\"a\",\"b\",\"c\"]\n[\"1\",null,\"NULL\"]\n(1 row)"
    );
    assert!(
        host.query("SELECT id FROM shop.orders WHERE id <= 20 ORDER BY 1").unwrap().ends_with("[\"20\"]\n(20 rows)")
    );
    let sql = "SELECT id FROM shop.orders WHERE id <= 21 ORDER BY 1";
    assert_has(&host.query(sql).unwrap(), &["[\"20\"]\n(Only the first 20 rows: there are more"]);
    assert!(host.call("run_query", json!({"sql": sql, "max_rows": 21})).unwrap().ends_with("(21 rows)"));
    assert_has(&host.call("run_query", json!({"sql": sql, "max_rows": 0})).unwrap_err(), &["from 1 to 1000"]);
    assert_has(&host.query("SELECT chanel FROM shop.orders").unwrap_err(), &["Did you mean channel?"]);
    assert_has(&host.query("SELECT id FROM shop.orders WHERE channel = 'online'").unwrap(), &["(0 rows)", "'phone'"]);

    host.close();
}

const WRITABLE_OBJECTS: &str = "
    SELECT lo_create(4242);
    CREATE SEQUENCE counter;
    CREATE FUNCTION lock_session() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_lock(1)';
    CREATE FUNCTION delete_reviews() RETURNS void LANGUAGE sql AS 'DELETE FROM shop.reviews'";

#[test]
fn run_query_changes_nothing_with_or_without_a_pooler() {
    for pool_mode in [None, Some("session"), Some("transaction")] {
        let database = Database::new();
        database.run(WRITABLE_OBJECTS);
        let pooler = pool_mode.map(|mode| PgBouncer::start(&database, &format!("pool_mode = {mode}")));
        let port = pooler.as_ref().map_or(database.port(), |pooler| pooler.port);
        let rig = Rig::through(database, port, "");
        let host = host_on(&rig);

        // Read-only mode allows these, so only the rollback undoes them.
        for sql in [
            "EXPLAIN ANALYZE CREATE TABLE copied AS TABLE shop.stores",
            "SELECT lo_unlink(4242)",
            "SELECT pg_notify('channel', 'payload')",
            "SELECT set_config('default_transaction_read_only', 'off', false)",
        ] {
            // Newer versions of Postgres reject the first two.
            if let Err(message) = host.query(sql) {
                assert_has(&message, &["read-only transaction"]);
            }
        }
        for (sql, expected) in [
            ("WITH gone AS (DELETE FROM shop.reviews RETURNING 1) SELECT * FROM gone", "read-only transaction"),
            ("SELECT delete_reviews()", "read-only transaction"),
            ("EXPLAIN ANALYZE DELETE FROM shop.reviews", "read-only transaction"),
            ("DELETE FROM shop.reviews", "read-only"),
            ("SELECT 1; DELETE FROM shop.reviews", "one statement"),
            ("SELECT set_config('transaction_read_only', NULL, false), delete_reviews()", "set_config()"),
            ("SELECT nextval('counter')", "nextval() changes a sequence"),
            ("SELECT * FROM scout.search_catalog(NULL)", "must not be NULL"),
        ] {
            assert_has(&host.query(sql).unwrap_err(), &[expected]);
            let mode = host.query("SELECT current_setting('transaction_read_only'), count(*) FROM shop.reviews");
            assert_has(&mode.unwrap(), &["[\"on\",\"800\"]"]);
        }
        let state =
            "SELECT to_regclass('copied'), is_called, (SELECT count(*) FROM pg_largeobject_metadata) FROM counter";
        assert_eq!(rig.database.run(state).trim(), "|f|1", "{pool_mode:?}");

        host.query("SELECT lock_session()").unwrap();
        assert_eq!(rig.database.run("SELECT pg_try_advisory_lock(1)").trim(), "t", "{pool_mode:?}");

        for sql in [
            "SELECT table_name FROM information_schema.tables",
            "SELECT * FROM shop.orders",
            "SELECT * FROM scout.describe_tables('shop.orders')",
        ] {
            eventually(&format!("{sql} is answered locally"), || rig.watch(|| host.query(sql).unwrap()).1);
        }
        assert_cancellation_stops_the_query(&rig, &host);
        host.close();
    }
}

#[test]
fn text_is_utf8_whatever_the_default_client_encoding() {
    let database = Database::new();
    database.run("COMMENT ON TABLE shop.stores IS 'Größe'");
    database.run(&format!("ALTER DATABASE {} SET client_encoding = 'LATIN1'", database.name));
    let pooler = PgBouncer::start(&database, "pool_mode = transaction");
    let rig = Rig::through(database, pooler.port, "");
    let host = host_on(&rig);
    // The second round follows a DISCARD ALL.
    for _ in 0..2 {
        assert_has(&host.query("SELECT chr(246), length('ö'), count(*) FROM shop.reviews").unwrap(), &["[\"ö\",\"1\""]);
        assert_has(&host.call("describe_tables", json!({"tables": ["stores"]})).unwrap(), &["Größe"]);
    }
    host.close();
}

#[test]
fn a_second_server_shares_the_first_ones_proxy_and_outlives_it() {
    let (site, runtime) = (Site::new(""), Runtime::new().unwrap());
    let first = Host::start(&runtime, site.command(&["mcp", "--agent", "agent"]));
    first.call("save_learning", json!({"insight": "shop.stores includes franchises"})).unwrap();
    let second = Host::start(&runtime, site.command(&["mcp", "--agent", "intern"]));
    let describe = || second.call("describe_tables", json!({"tables": ["stores", "employees"]})).unwrap();
    assert_has(&describe(), &["franchises"]);

    first.close();
    assert_has(&describe(), &["franchises"]);
    assert_lacks(&describe(), &["salary"]);
    assert_has(&second.query("SELECT current_user, count(*) FROM shop.orders").unwrap(), &["[\"intern\",\"10000\"]"]);
    second.close();
}

fn assert_cancellation_stops_the_query(rig: &Rig, host: &Host) {
    use rmcp::model::{CallToolRequest, ClientRequest};
    use rmcp::service::PeerRequestOptions;

    let arguments = json!({"sql": "SELECT pg_sleep(600)"}).as_object().unwrap().clone();
    let request = CallToolRequest::new(CallToolRequestParams::new("run_query").with_arguments(arguments));
    let sent = host
        .session
        .send_cancellable_request(ClientRequest::CallToolRequest(request), PeerRequestOptions::no_options());
    let call = rig.runtime.block_on(sent).unwrap();
    let sleepers =
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
    eventually("the query runs", || rig.database.run(sleepers).trim() == "1");
    assert_has(&host.query("SELECT 1").unwrap(), &["(1 row)"]);
    rig.runtime.block_on(call.cancel(None)).unwrap();
    eventually("the query stops", || rig.database.run(sleepers).trim() == "0");
    assert_has(&host.query("SELECT count(*) FROM shop.reviews").unwrap(), &["800"]);
}
