//! `pgscout audit` and `pgscout report`.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::state::{State, lines, login, record, send};
use crate::support::eventually;

/// Each record's `rows` is its place.
fn traffic() -> State {
    let mismatch = json!({"route": "sample", "mismatch": "the rows differ"});
    let mut records = [
        login(0, "login"),
        record(10, "upkeep", json!({})),
        record(20, "catalog", json!({"sql": "SELECT * FROM pg_tables"})),
        record(30, "sample", json!({"sql": "SELECT * FROM shop.orders LIMIT 5"})),
        record(40, "limited", json!({"sql": "TABLE shop.orders", "sqlstate": "54000"})),
        record(50, "forwarded", json!({"sql": "SELECT a FROM orders WHERE b = 1", "duration_us": 10})),
        record(60, "forwarded", json!({"sql": "select a from orders where b = 2", "duration_us": 20})),
        record(70, "forwarded", json!({"sql": "TABLE hr.orders LIMIT 1", "duration_us": 900, "observed": mismatch})),
        record(80, "forwarded", json!({"sql": "TABLE pg_locks", "reason": "live", "agent": "intern", "connection": 2})),
        login(90, "login_refused"),
    ];
    records.iter_mut().enumerate().for_each(|(place, record)| record["rows"] = place.into());
    State::holding(&records)
}

#[test]
fn audit_filters_records() {
    let state = traffic();
    for (arguments, expected) in [
        ("", "0123456789"),
        ("--agent agent", "02345679"),
        ("--agent agent --route upkeep", "1"),
        ("--connection 2", "8"),
        ("--route catalog,sample", "23"),
        ("--table orders", "34567"),
        ("--table shop.orders", "3456"),
        ("--errors", "49"),
        ("--mismatches", "7"),
        ("--search LIVE", "8"),
        ("--since 2030-01-01T00:00:30 --until 2030-01-01T01:01:00+01:00", "345"),
        ("--since 2030-01-02", ""),
        ("--route forwarded --limit 2", "78"),
    ] {
        let arguments: Vec<_> = ["audit", "--format", "json"].into_iter().chain(arguments.split_whitespace()).collect();
        let place = |line: &str| serde_json::from_str::<Value>(line).unwrap()["rows"].to_string();
        assert_eq!(state.must(&arguments).lines().map(place).collect::<String>(), expected, "{arguments:?}");
    }
}

#[test]
fn audit_follows_the_log_from_file_to_file() {
    let state = State::new("audit: {file_size: 1KiB}");
    let log = state.open();
    send(&log, "step 0");
    log.flush();
    let output = state.dir().join("output");
    let mut follower = state.command(&["audit", "--follow"]).stdout(File::create(&output).unwrap()).spawn().unwrap();
    let steps = || {
        let printed = fs::read_to_string(&output).unwrap();
        printed.lines().filter_map(|line| line.split_once("step ")?.1.parse().ok()).collect::<Vec<i32>>()
    };
    eventually("the old record is printed", || steps() == [0]);
    (1..30).for_each(|step| send(&log, &format!("step {step}")));
    eventually("the new records are printed", || steps().len() >= 30);
    follower.kill().and_then(|()| follower.wait()).unwrap();
    assert_eq!(steps(), Vec::from_iter(0..30));
}

#[test]
fn the_report_sums_up_the_log() {
    let report = traffic().report(&[]);
    let routes = json!({"session": 0, "catalog": 1, "sample": 1, "tool": 0, "limited": 1, "forwarded": 4, "upkeep": 1});
    assert_eq!(report["routes"], routes);
    assert_eq!([&report["statements"], &report["logins"], &report["refused_logins"]], [7, 1, 1]);
    assert_eq!(report["agents"]["intern"]["routes"], json!({"forwarded": 1}));

    let list = |name: &str, key: &str| {
        let entry = |group: &Value| format!("{} {}", group["count"], group[key].as_str().unwrap());
        report[name].as_array().unwrap().iter().map(entry).collect::<Vec<_>>()
    };
    assert_eq!(list("tables", "name"), ["2 orders", "2 shop.orders", "1 hr.orders"]);
    assert_eq!(list("slowest_forwarded", "sql")[0], "1 TABLE hr.orders LIMIT 1");
    assert_eq!(list("most_repeated_forwarded", "sql")[0], "2 SELECT a FROM orders WHERE b = 1");
    assert_eq!(list("forwarded_catalog_queries", "name"), ["1 live"]);
    assert_eq!(list("limited_peeks", "name"), ["1 shop.orders"]);
    assert_eq!(list("errors", "name"), ["1 54000"]);
    assert_eq!(list("mismatches", "name"), ["1 the rows differ"]);
}

#[test]
fn the_report_takes_a_period_and_another_billing_model() {
    let arguments = ["--until", "2030-01-01T00:00:35", "--suspend-after", "5s", "--minimum-billed", "6s"];
    let savings = &traffic().report(&[&arguments[..], &["--price-per-hour", "600"]].concat())["savings"];
    // A login and two local answers against one upkeep statement, each a wake-up of 6 s.
    assert_eq!(savings["saved"], json!({"statements": 1, "wake_ups": 2, "awake_seconds": 12.0, "cost": 2.0}));
}

#[test]
fn a_frequent_query_is_found_among_more_shapes_than_are_held() {
    let sql =
        |number| if number > 3000 && number % 10 == 0 { "TABLE often".into() } else { format!("TABLE t{number}") };
    let records: Vec<_> = (0..6000).map(|number| record(0, "forwarded", json!({"sql": sql(number)}))).collect();
    let report = State::holding(&records).report(&[]);
    assert_eq!(report["most_repeated_forwarded"][0]["sql"], "TABLE often");
    assert_eq!(report["most_repeated_forwarded"][0]["count"], 299);
    assert_eq!(report["lists_are_exact"], false);
}

#[test]
fn what_a_client_wrote_stays_text() {
    let text = "<b>x</b>\u{1b}[2J\u{202e}\nforged";
    let changes = json!({"sql": format!("TABLE \"{text}\""), "agent": text, "reason": text, "sqlstate": text});
    let state = State::holding(&[record(0, "forwarded", changes)]);
    for command in [&["audit"][..], &["audit", "--format", "wide"], &["report"]] {
        let output = state.must(command);
        assert!(output.contains(r"<b>x</b>\u{1b}[2J\u{202e} forged"), "{output}");
        assert!(!output.contains(['\u{1b}', '\u{202e}']) && !output.contains("\nforged"), "{output}");
    }
    let page = state.must(&["report", "--format", "html"]);
    assert!(page.contains("&lt;b&gt;x") && !page.contains("<b>") && !page.contains("http:"), "{page}");
}

#[test]
fn damaged_lines_are_skipped_and_counted() {
    let state = State::new("");
    let good = lines(&[record(0, "catalog", json!({}))]);
    state.write("a.jsonl", &format!("{good}{{\"version\": 1\n\0\0\n{good}"));
    let report = state.report(&[]);
    assert_eq!([&report["statements"], &report["damaged_lines"]], [2, 2]);
    for arguments in [&["audit"][..], &["audit", "-n", "5"]] {
        assert!(String::from_utf8_lossy(&state.run(arguments).stderr).contains("damaged lines skipped: 2"));
    }
}

#[test]
fn what_cannot_be_answered_is_an_error() {
    let newer = State::holding(&[json!({"version": 2})]);
    for (state, arguments, expected) in [
        (&State::new(""), &["report"][..], "there is no audit log in"),
        (&newer, &["report"], "format version 2"),
        (&newer, &["audit", "--since", "soon"], "must be a duration"),
        (&newer, &["audit", "--since", "1h", "--until", "2h"], "--since must be before --until"),
    ] {
        let output = state.run(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(expected), "{message}");
    }
}
