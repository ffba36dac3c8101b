//! What a running proxy writes, and what it does when it cannot.

use std::fs;
use std::io::{BufRead, BufReader};

use nix::sys::signal::Signal;
use pgscout::audit::{Event, Record, Route};

use crate::state::{Disk, State, files, records, statements};
use crate::support::{Client, Database, Rig, Served, eventually, message};

const CATALOG: &str = "SELECT count(*) FROM information_schema.tables";

/// Each fails over its parameter, which the reason for forwarding it must not quote.
const FROM_A_PARAMETER: &[&str] = &[
    "SELECT 1 FROM pg_class WHERE oid = $1::regclass",
    "SELECT 1 FROM pg_class WHERE oid = $1::text::regclass",
    "SELECT 1 FROM pg_type WHERE oid = $1::regtype",
    "SELECT 1 FROM pg_proc WHERE oid = $1::regprocedure",
    "SELECT to_regtype($1), to_regclass($1) FROM pg_am",
    "SELECT has_table_privilege($1, 'SELECT') FROM pg_am",
    "SELECT has_schema_privilege('public', $1) FROM pg_am",
    "SELECT pg_get_serial_sequence($1, 'id') FROM pg_am",
    "SELECT current_setting($1)",
    "SELECT set_config('TimeZone', $1, false)",
    "SELECT set_config($1, 'on', false)",
    "SELECT 1 FROM pg_am WHERE amname ~ $1",
    "SELECT * FROM scout.describe_tables($1)",
    "SELECT * FROM scout.forget_learning($1)",
];

fn logged(rig: &Rig) -> Vec<Record> {
    rig.shut_down();
    records(rig.state_dir.path())
}

#[test]
fn each_statement_gets_one_record_in_either_protocol() {
    let expected = [
        ("SHOW server_version", Route::Session, Some(1), None),
        (CATALOG, Route::Catalog, Some(1), None),
        ("SELECT * FROM shop.stores LIMIT 3", Route::Sample, Some(3), None),
        ("SELECT * FROM scout.learnings", Route::Tool, Some(0), None),
        ("SELECT * FROM shop.orders", Route::Limited, None, Some("54000")),
        ("SELECT id FROM shop.orders WHERE id <= 7", Route::Forwarded, Some(7), None),
        ("SELECT 1/0 FROM shop.orders", Route::Forwarded, Some(0), Some("22012")),
        ("SELECT id FROM nowhere", Route::Forwarded, Some(0), Some("42P01")),
    ];
    let rig = Rig::start("limits: {max_rows: 50}");
    let mut client = rig.connect_with("agent", &[("application_name", "notebook")]);
    for (sql, ..) in expected {
        client.query(sql);
        client.extended(sql, &[], false);
    }
    drop(client);

    let records: Vec<_> = logged(&rig).into_iter().filter(|record| record.application == "notebook").collect();
    let (login, records) = records.split_first().unwrap();
    assert_eq!((login.event, login.agent.as_str()), (Event::Login, "agent"));
    assert!(login.client_address.as_ref().unwrap().starts_with("127.0.0.1:"));
    let (upkeep, records): (Vec<_>, Vec<_>) = records.iter().partition(|record| record.route == Some(Route::Upkeep));
    assert_eq!(upkeep.iter().map(|record| &record.reason).collect::<Vec<_>>(), ["reads a new connection's settings"]);
    assert_eq!(records.len(), 2 * expected.len(), "{records:#?}");
    for (record, (sql, route, rows, sqlstate)) in records.iter().zip(expected.iter().flat_map(|case| [*case; 2])) {
        let found = (record.sql.as_deref(), record.route, record.sqlstate.as_deref(), record.connection);
        assert_eq!(found, (Some(sql), Some(route), sqlstate, login.connection));
        assert!(rows.is_none_or(|rows| rows == record.rows) && !record.reason.is_empty(), "{record:?}");
        assert!(record.rows == 0 || record.bytes > 0, "{record:?}");
        assert!(record.age_ms.is_some() || !matches!(route, Route::Catalog | Route::Sample), "{record:?}");
    }
}

#[test]
fn a_statement_whose_client_vanishes_is_recorded() {
    const SLEEP: &str = "SELECT pg_sleep(600)";
    let rig = Rig::start("");
    let mut client = rig.connect("agent");
    client.send(&[message::query(SLEEP)]);
    let running = format!("SELECT count(*) FROM pg_stat_activity WHERE query = '{SLEEP}'");
    eventually("it runs", || rig.database.run(&running).trim() == "1");
    drop(client);
    eventually("it is recorded", || statements(rig.state_dir.path()) == [SLEEP]);
}

#[test]
fn refused_logins_and_upkeep_are_recorded() {
    let rig = Rig::start("");
    assert!(Client::login(rig.port(), "intern", "wrong", &rig.database.name, &[]).is_err());
    let records = logged(&rig);
    let refused = records.iter().find(|record| record.event == Event::LoginRefused).unwrap();
    assert_eq!((refused.agent.as_str(), refused.sqlstate.as_deref()), ("intern", Some("28P01")));
    assert!(records.iter().any(|record| record.route == Some(Route::Upkeep) && record.agent == "intern"));
}

#[test]
fn passwords_parameters_and_results_stay_out() {
    for (yaml, keeps_literals) in [("", true), ("audit: {literals: false}", false)] {
        let rig = Rig::start(yaml);
        let mut client = rig.connect("agent");
        client.must("BEGIN; ALTER ROLE agent PASSWORD 'hidden password'; ROLLBACK");
        client.extended("SELECT $1::text FROM shop.stores", &["hidden parameter"], false);
        client.extended("SELECT $1::integer", &["hidden in an error"], false);
        for sql in FROM_A_PARAMETER {
            for value in ["hidden", "hidden.hidden", "hidden(("] {
                client.extended(sql, &[value], false);
            }
        }
        client.must("SELECT reverse('neddih'), 'a literal'");
        client.query("SELECT * FROM pg_class WHERE oid = 'a literal'::regclass");
        client.query("SELECT * FROM pg_class WHERE relpages = 'a literal'");
        client.query("SET TimeZone = 'a literal'");
        client.query("SELECT 1 FROM pg_class 'a literal' 'a literal'");
        client.query("SELECT 'a literal'::regtype FROM pg_class");
        drop(client);
        rig.shut_down();
        let text: String = files(rig.state_dir.path()).iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        assert!(text.contains("ALTER ROLE agent PASSWORD '***'; ROLLBACK"));
        let is_leak = |line: &&str| {
            line.contains("hidden") || line.contains("agent-pw") || !keeps_literals && line.contains("a literal")
        };
        assert_eq!(text.lines().filter(is_leak).collect::<Vec<_>>(), [""; 0]);
        assert_eq!(text.contains("a literal"), keeps_literals);
    }
}

#[test]
fn written_values_are_logged_only_with_literals_true() {
    let mut rig = Rig::start("");
    rig.database.run("CREATE TABLE written (value text)");
    for (next_yaml, keeps_values) in [("audit: {literals: true}", false), ("", true)] {
        let mut client = rig.connect("agent");
        client.must("SELECT 'a literal'; INSERT INTO written VALUES ('row value')");
        client.must("PREPARE p AS UPDATE written SET value = $1; EXECUTE p ('row value')");
        client.must(&format!("WITH v AS (VALUES {}('')) INSERT INTO written TABLE v", "('row value'), ".repeat(5000)));
        assert_eq!(
            client.extended("INSERT INTO written VALUES (\"row value\")", &[], false).sqlstate().unwrap(),
            "42703"
        );
        assert_eq!(client.query("UPDATE written SET value = 'a'row value'b'").sqlstate().unwrap(), "42601");
        drop(client);
        rig = rig.restart(next_yaml);
        let text: String = files(rig.state_dir.path()).iter().map(|path| fs::read_to_string(path).unwrap()).collect();
        assert!(text.contains("SELECT 'a literal'; INSERT INTO written VALUES"));
        assert_eq!(text.lines().filter(|line| line.contains("row value")).count(), if keeps_values { 5 } else { 0 });
    }
}

#[test]
fn a_killed_proxy_keeps_what_it_wrote_and_starts_again() {
    let database = Database::new();
    let state = State::of_warehouse(database.port(), &database.name, "");
    let mut served = Served::start(&state.settings());
    let mut client = Client::connect(served.port(), "agent", &database.name, &[]);
    let queries: Vec<_> = (0..400).map(|number| format!("{CATALOG} /* {number} */")).collect();
    let messages: Vec<_> = queries.iter().map(|sql| message::query(sql)).collect();
    client.exchange(&messages[..200]);
    eventually("the records are written", || statements(&state.dir()).len() == 200);
    client.send(&messages[200..]);
    served.signal(Signal::SIGKILL);
    served.wait();

    let mut served = Served::start(&state.settings());
    Client::connect(served.port(), "agent", &database.name, &[]).must("SELECT 'again'");
    assert!(served.stop().success());
    let mut logged = statements(&state.dir());
    assert_eq!(logged.pop().unwrap(), "SELECT 'again'");
    assert!(logged.len() >= 200 && queries.starts_with(&logged));
}

#[test]
fn a_slow_disk_holds_clients_up_and_drops_nothing() {
    let rig = Rig::start("");
    let mut client = rig.connect("agent");
    rig.proxy.log.flush();
    let disk = Disk::slow(rig.state_dir.path());
    let pipe = fs::File::options().read(true).write(true).open(&disk.file).unwrap();
    // Twice as much as may wait in memory.
    let queries: Vec<_> = (0..200).map(|number| format!("SELECT {number} /* {} */", "x".repeat(40_000))).collect();
    std::thread::scope(|scope| {
        let sender = scope.spawn(|| queries.iter().for_each(|sql| drop(client.must(sql))));
        eventually("the log is behind", || rig.proxy.log.is_behind());
        rig.settle();
        let was_held_up = !sender.is_finished();
        let records = BufReader::new(&pipe).lines().map(|line| serde_json::from_str::<Record>(&line.unwrap()).unwrap());
        let written: Vec<_> = records.filter_map(|record| record.sql).take(queries.len()).collect();
        assert!(was_held_up && written == queries);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn statements_are_refused_while_the_disk_is_full() {
    let rig = Rig::start("");
    let mut client = rig.connect("agent");
    rig.proxy.log.flush();
    let full = Disk::full(rig.state_dir.path());
    client.must("SELECT 'first'");
    eventually("the log fails", || rig.proxy.log.failure().is_some());

    let (replies, is_quiet) = rig.watch(|| {
        [
            client.query(CATALOG),
            client.query("DELETE FROM shop.reviews"),
            client.extended("TABLE shop.orders", &[], false),
        ]
    });
    assert!(is_quiet);
    let login = Client::login(rig.port(), "agent", "agent-pw", &rig.database.name, &[]).err().unwrap();
    for reply in replies.iter().chain([&login]) {
        assert!(reply.error().is_some_and(|error| error.message.contains("audit log")), "{reply:?}");
    }

    drop(full);
    eventually("the log recovers", || rig.proxy.log.failure().is_none());
    client.must("SELECT 'second'");
    drop(client);
    rig.shut_down();
    assert_eq!(statements(rig.state_dir.path()), ["SELECT 'first'", "SELECT 'second'"]);
}

/// A limit on the size of files stops a write in the middle of a line, as a disk that fills up does.
#[cfg(target_os = "linux")]
#[test]
fn a_write_that_stops_halfway_loses_and_repeats_nothing() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let database = Database::new();
    let state = State::of_warehouse(database.port(), &database.name, "warehouse: {billing: metered}");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", r#"trap "" XFSZ; exec "$@""#, "sh"]).arg(crate::support::pgscout().get_program());
    let mut served = Served::spawn(shell.args(["serve", "--config"]).arg(state.settings()));
    let mut client = Client::connect(served.port(), "agent", &database.name, &[]);
    client.must("SELECT 'start'");
    eventually("the record is written", || statements(&state.dir()).len() == 1);

    let (pid, unlimited) = (Pid::from_raw(served.pid() as i32), getrlimit(Resource::Fsize));
    let size = files(&state.dir()).pop().unwrap().metadata().unwrap().len();
    prlimit(pid, Resource::Fsize, Rlimit { current: Some(size + 1000), ..unlimited }).unwrap();
    let mut answered = vec!["SELECT 'start'".to_owned()];
    let mut is_answered = || {
        let sql = format!("SELECT {}", answered.len());
        client.query(&sql).error().is_none().then(|| answered.push(sql)).is_some()
    };
    eventually("statements are refused", || !is_answered());
    prlimit(pid, Resource::Fsize, unlimited).unwrap();
    eventually("statements are answered", is_answered);

    drop(client);
    assert!(served.stop().success());
    assert_eq!(statements(&state.dir()), answered);
}
