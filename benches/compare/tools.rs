//! Each tool through SQL, MCP and the command line, against the plain query that an agent would send instead.

use std::thread::sleep;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::model::CallToolRequestParams;
use rmcp::transport::TokioChildProcess;
use serde_json::{Value, json};

use crate::figures::{Table, against, seconds, time, typical};
use crate::support::{Served, Site, output_of};

struct Tool {
    name: &'static str,
    /// The plain query.
    instead: &'static str,
    /// Each way of calling it is given the run's number, so that no two calls need be alike.
    sql: Option<fn(usize) -> String>,
    mcp: (&'static str, fn(usize) -> Value),
    command: Option<fn(usize) -> Vec<String>>,
}

fn question(run: usize) -> String {
    format!("which customers asked for the largest refunds in week {run}")
}

fn table(run: usize) -> String {
    format!("{}_details", ["customer", "order", "invoice", "payment", "refund"][run % 5])
}

fn insight(way: &str, run: usize) -> String {
    format!("Orders from {way} desk {run} are kept in order_details, where status is held")
}

const RANKING: &str = "SELECT search FROM scout.status";
const QUERY: &str = "SELECT device, count(*) FROM visits WHERE id < 1000 GROUP BY device";

const TOOLS: [Tool; 5] = [
    Tool {
        name: "Search",
        instead: "SELECT table_name, column_name FROM information_schema.columns \
            WHERE table_name ILIKE '%refund%' OR column_name ILIKE '%refund%'",
        sql: Some(|run| format!("SELECT * FROM scout.search_catalog('{}')", question(run))),
        mcp: ("search_catalog", |run| json!({"query": question(run + 1000)})),
        command: Some(|run| vec!["search".into(), question(run + 2000)]),
    },
    Tool {
        name: "Describe",
        instead: "SELECT column_name, data_type, is_nullable FROM information_schema.columns \
            WHERE table_name = 'order_details'",
        sql: Some(|run| format!("SELECT * FROM scout.describe_tables('{}') -- {run}", table(run))),
        mcp: ("describe_tables", |run| json!({"tables": [table(run)]})),
        command: Some(|run| vec!["describe".into(), table(run)]),
    },
    Tool {
        name: "Schema",
        instead: "SELECT table_name, string_agg(column_name || ' ' || data_type, ', ') \
            FROM information_schema.columns WHERE table_schema = 'public' GROUP BY table_name",
        sql: Some(|run| format!("SELECT * FROM scout.schema({})", 25_000 + run)),
        mcp: ("get_schema", |run| json!({"budget": 24_000 + run})),
        command: Some(|run| vec!["schema".into(), format!("--budget={}", 23_000 + run)]),
    },
    Tool {
        name: "Run a query",
        instead: QUERY,
        sql: None,
        mcp: ("run_query", |_| json!({"sql": QUERY})),
        command: None,
    },
    Tool {
        name: "Save a learning",
        instead: "UPDATE order_details SET remark = 'Held orders wait for stock' WHERE id = 1",
        sql: Some(|run| format!("SELECT * FROM scout.save_learning('{}', '')", insight("the shop", run))),
        mcp: ("save_learning", |run| json!({"insight": insight("the phone", run)})),
        command: None,
    },
];

pub fn measure(site: &Site, served: &Served, table: &mut Table) {
    let (mut proxied, mut direct) = (site.connect(served), site.database.connect("agent"));
    let indexing = seconds(|| {
        proxied.must("SELECT * FROM scout.search_catalog('refunds')");
        while proxied.must(RANKING).value() == "indexing" {
            sleep(Duration::from_millis(50));
        }
    });
    let ranking = proxied.must(RANKING).value();
    table.add([&format!("First search, until ranking is {ranking}"), ""], [time(indexing)]);

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let server =
        async { ().serve(TokioChildProcess::new(tokio::process::Command::from(site.command("mcp"))).unwrap()).await };
    let host = runtime.block_on(server).unwrap();
    let call = |name: &'static str, arguments| {
        let request = CallToolRequestParams::new(name).with_arguments(serde_json::from_value(arguments).unwrap());
        let result = runtime.block_on(host.call_tool(request)).unwrap();
        assert_ne!(result.is_error, Some(true), "{result:?}");
    };

    // A learning is on disk before its call returns, so the write that it is set against has to be too.
    let set_fsync = |value| {
        site.database.run(&format!("RESET ROLE; ALTER SYSTEM SET fsync = {value}; SELECT pg_reload_conf()"));
    };
    set_fsync("on");
    for Tool { name, instead, sql, mcp, command } in TOOLS {
        let plain = typical(|_| direct.must(instead));
        if let Some(sql) = sql {
            let ours = typical(|run| proxied.must(&sql(run)));
            table.add([&format!("{name}, SQL"), "A plain query"], [against(ours, plain)]);
        }
        let ours = typical(|run| call(mcp.0, mcp.1(run)));
        table.add([&format!("{name}, MCP"), "A plain query"], [against(ours, plain)]);
        if let Some(command) = command {
            let ours = typical(|run| {
                let words = command(run);
                output_of(site.command(&words[0]).args(&words[1..]))
            });
            let psql = typical(|_| site.database.run(instead));
            table.add([&format!("{name}, command line"), "The same in psql"], [against(ours, psql)]);
        }
    }
    set_fsync("off");
    runtime.block_on(host.cancel()).unwrap();
}
