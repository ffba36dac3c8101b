//! The log on disk.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use pgscout::audit::{self, Cursor, Observed, Origin, Route, Search, Statement};
use serde_json::{Value, json};

use crate::state::{State, files, lines, record, records, send, statement, statements};
use crate::support::eventually;

#[test]
fn a_record_has_the_documented_fields_and_only_its_owner_can_read_it() {
    let state = State::new("");
    let origin = Origin::new("ann \"a\"", 7, Some("10.0.0.1:4000".parse().unwrap()), "line\nbreak");
    let observed = Some(Observed { route: Route::Sample, mismatch: Some("the rows differ") });
    let age = Some(Duration::from_millis(1500));
    state
        .open()
        .statement(&origin, &Statement { sqlstate: Some("22012"), age, observed, ..statement(b"SELECT '\xff\0'") });

    let path = files(&state.dir()).remove(0);
    let mut line: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    line["time"].take().as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let expected = json!({
        "version": 1, "time": null, "event": "statement", "agent": "ann \"a\"", "connection": 7,
        "client_address": "10.0.0.1:4000", "application": "line\nbreak", "sql": "SELECT '\u{fffd}\0'",
        "route": "forwarded", "reason": "a real query", "rows": 1, "bytes": 2, "duration_us": 3, "sqlstate": "22012",
        "age_ms": 1500, "observed": {"route": "sample", "mismatch": "the rows differ"},
    });
    assert_eq!(line, expected);
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn long_sql_is_cut_and_says_so() {
    let state = State::new("");
    let sql = format!("SELECT '{}'", "\u{1}é".repeat(100_000));
    send(&state.open(), &sql);
    let record = records(&state.dir()).remove(0);
    assert_eq!(record.sql_cut_from, Some(sql.len() as u64));
    assert!(record.sql.is_some_and(|kept| (65_000..=65_536).contains(&kept.len()) && sql.starts_with(&kept)));
}

#[test]
fn files_rotate_by_size_and_keep_every_threads_order() {
    let state = State::new("audit: {file_size: 64KiB}");
    let log = state.open();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let log = &log;
            scope.spawn(move || (0..2000).for_each(|number| send(log, &format!("{thread} {number}"))));
        }
    });
    log.flush();

    let sizes: Vec<_> = files(&state.dir()).iter().map(|path| path.metadata().unwrap().len()).collect();
    assert!(sizes.len() > 10 && sizes.iter().all(|size| *size <= 65_536), "{sizes:?}");
    let all = statements(&state.dir());
    for thread in 0..4 {
        let own = all.iter().filter_map(|sql| sql.strip_prefix(&format!("{thread} "))?.parse().ok());
        assert_eq!(own.collect::<Vec<i32>>(), Vec::from_iter(0..2000));
    }
    let backwards = log.recent("agent", usize::MAX).unwrap();
    assert_eq!(backwards.into_iter().filter_map(|record| record.sql).collect::<Vec<_>>(), all);
}

#[test]
fn a_search_goes_on_from_its_cursor() {
    let state = State::new("audit: {file_size: 1KiB}");
    let log = state.open();
    let search = |after, limit| {
        log.flush();
        let search = Search { after, limit, max_bytes: u64::MAX, needle: b"" };
        let found = search.latest(&audit::folder(&state.dir()), |_| true).unwrap();
        (found.records.into_iter().filter_map(|record| record.sql).collect::<String>(), found.more, found.cursor)
    };
    ["a", "b"].iter().for_each(|sql| send(&log, sql));
    let (found, more, cursor) = search(Cursor::default(), 1);
    assert_eq!((found.as_str(), more), ("b", true));
    ["c", "d", "e", "f", "g", "h"].iter().for_each(|sql| send(&log, sql));
    let (found, more, cursor) = search(cursor, 6);
    assert_eq!((found.as_str(), more), ("cdefgh", false));
    assert_eq!(search(cursor.clone(), 6), (String::new(), false, cursor));
}

#[test]
fn nothing_is_deleted_without_a_retention() {
    for (yaml, expected) in [("", [true, true, true]), ("audit: {retention: 7d}", [false, true, true])] {
        let state = State::new(yaml);
        let paths =
            [("2001-01-01T00-00-00.000000Z.jsonl", 8), ("2001-01-02T00-00-00.000000Z.jsonl", 6), ("0.jsonl", 8)];
        let paths = paths.map(|(name, days)| {
            let path = state.write(name, "");
            File::open(&path).unwrap().set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
            path
        });
        send(&state.open(), "SELECT 1");
        assert_eq!(paths.map(|path| path.exists()), expected);
    }
}

#[test]
fn a_line_torn_at_any_byte_spoils_nothing() {
    let text = lines(&["first", "second é"].map(|sql| record(0, "catalog", json!({"sql": sql}))));
    let first = text.find('\n').unwrap() + 1;
    let state = State::new("");
    for end in (first..text.len()).step_by(7).chain([text.len() - 2, text.len() - 1]) {
        let path = state.write("2001-01-01T00-00-00.000000Z.jsonl", "");
        fs::write(&path, &text.as_bytes()[..end]).unwrap();
        assert_eq!(statements(&state.dir()), ["first"]);
        drop(state.open());
        let lacks_only_newline = end == text.len() - 1;
        assert_eq!(fs::read_to_string(path).unwrap(), if lacks_only_newline { &text } else { &text[..first] });
    }
}

#[test]
fn connection_numbers_are_not_used_again_after_a_restart() {
    let state = State::new("");
    let log = state.open();
    let last = (0..1500).map(|_| log.next_connection()).max().unwrap();
    send(&log, "SELECT 1");
    drop(log);
    assert!(state.open().next_connection() > last);
}

#[test]
fn a_file_that_is_moved_away_gets_no_more_records() {
    let state = State::new("");
    let log = state.open();
    send(&log, "before");
    log.flush();
    fs::rename(&files(&state.dir())[0], state.dir().join("archived")).unwrap();
    send(&log, "after");
    eventually("the record is written unasked", || statements(&state.dir()) == ["after"]);
}

#[cfg(target_os = "linux")]
#[test]
fn records_wait_for_a_full_disk() {
    let state = State::new("");
    let log = state.open();
    send(&log, "before");
    log.flush();
    let full = crate::state::Disk::full(&state.dir());
    send(&log, "during");
    log.flush();
    assert!(log.failure().unwrap().contains("No space left"));
    assert!(!log.is_behind());

    drop(full);
    eventually("the log recovers unasked", || log.failure().is_none());
    assert_eq!(statements(&state.dir()), ["before", "during"]);
}

#[test]
fn a_log_that_is_off_only_counts() {
    let state = State::new("audit: {enabled: false}");
    let log = state.open();
    send(&log, "SELECT 1");
    log.flush();
    assert_eq!(log.counters().agents["agent"][Route::Forwarded as usize].statements, 1);
    assert!(!state.dir().exists());
}
