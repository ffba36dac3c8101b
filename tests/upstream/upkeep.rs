use std::assert_matches;

use pgscout::audit::{Cursor, Reader, Route};
use pgscout::upstream::{Error, Query};
use pgscout::wire::{Format, Formats};

use crate::server::{Opened, SERVER, open, url};

async fn opened() -> Opened {
    open(&url(&SERVER, "agent", "sslmode=require")).await.unwrap()
}

async fn until(watcher: &mut Opened, condition: &str) {
    let polling = async {
        while watcher.value(&format!("SELECT {condition}")).await != "t" {
            tokio::time::sleep(std::time::Duration::from_millis(25)).await;
        }
    };
    tokio::time::timeout(crate::support::PATIENCE, polling).await.expect(condition);
}

#[tokio::test]
async fn a_batch_answers_each_query_in_its_format() {
    let queries = [
        Query::new("SELECT $1::text AS given, $2::int", &[Some("it's"), None], "a test"),
        Query::new("SELECT 1 WHERE false", &[], "a test"),
        Query { result_formats: Formats::all(Format::Binary), ..Query::new("SELECT 258", &[], "a test") },
    ];
    let answers = opened().await.upkeep.batch(&queries, 1 << 20).await.unwrap();
    assert_eq!(
        (&*answers[0].fields[0].name, answers[0].text(0, 0), answers[0].text(0, 1)),
        ("given", Some("it's"), None)
    );
    assert_eq!((answers[1].fields.len(), answers[1].rows.len()), (1, 0));
    assert_eq!(answers[2].rows[0][0].as_deref(), Some(&[0, 0, 1, 2][..]));
}

#[tokio::test]
async fn a_pipeline_larger_than_the_socket_buffers_does_not_stall() {
    let value = "x".repeat(100_000);
    let parameters = [Some(value.as_str())];
    let queries: Vec<_> = (0..200).map(|_| Query::new("SELECT $1::text", &parameters, "a test")).collect();
    let mut seen = Vec::new();
    opened().await.upkeep.pipeline(&queries, |index, _, _| seen.push(index)).await.unwrap();
    assert_eq!(seen, Vec::from_iter(0..200));
}

#[tokio::test]
async fn a_refused_statement_leaves_the_connection_usable_and_both_are_audited() {
    let mut opened = opened().await;
    let error = opened.upkeep.simple("SELECT * FROM absent", "look for a table").await.err().unwrap();
    assert_eq!(error.sqlstate(), "42P01");
    assert!(opened.upkeep.is_ready());
    assert_eq!(opened.value("SELECT current_user").await, "agent");

    opened.log.flush();
    let mut reader = Reader::new(&opened.audit_folder(), Cursor::default());
    let records = std::iter::from_fn(|| reader.next_record().unwrap());
    let records: Vec<_> = records.map(|record| (record.route, record.reason, record.rows, record.sqlstate)).collect();
    let upkeep = Some(Route::Upkeep);
    assert_eq!(
        records,
        [(upkeep, "look for a table".into(), 0, Some("42P01".into())), (upkeep, "a test".into(), 1, None)]
    );
}

#[tokio::test]
async fn an_answer_over_the_limit_is_abandoned() {
    let mut upkeep = opened().await.upkeep;
    let query = Query::new("SELECT repeat('x', 1000) FROM generate_series(1, 100)", &[], "a test");
    assert_matches!(upkeep.batch(&[query], 10_000).await.err(), Some(Error::TooLarge(10_000)));
    assert!(!upkeep.is_ready());
    assert!(upkeep.simple("SELECT 1", "a test").await.is_err());
}

#[tokio::test]
async fn dropping_a_connection_cancels_its_statement() {
    let (mut sleeper, mut watcher) = (opened().await, opened().await);
    let pid = sleeper.value("SELECT pg_backend_pid()").await;
    let asleep = format!("EXISTS (SELECT FROM pg_stat_activity WHERE pid = {pid} AND wait_event = 'PgSleep')");
    tokio::select! {
        _ = sleeper.upkeep.simple("SELECT pg_sleep(3600)", "a test") => panic!("it woke by itself"),
        () = until(&mut watcher, &asleep) => {}
    }
    drop(sleeper);
    until(&mut watcher, &format!("NOT {asleep}")).await;
}

#[tokio::test]
async fn a_connection_that_the_server_closed_is_not_ready() {
    let (mut victim, mut other) = (opened().await, opened().await);
    let pid = victim.value("SELECT pg_backend_pid()").await;
    assert!(victim.upkeep.is_ready());
    other.value(&format!("SELECT pg_terminate_backend({pid})")).await;
    until(&mut other, &format!("NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = {pid})")).await;
    assert!(!victim.upkeep.is_ready());
}

#[tokio::test]
async fn the_read_timeout_limits_inactivity_and_not_duration() {
    let mut upkeep = opened().await.upkeep;
    upkeep.set_read_timeout(std::time::Duration::from_secs(2));
    // Each row exceeds the server's output buffer, so it is sent at once.
    let slow_rows = "SELECT repeat('x', 20000), pg_sleep(0.1) FROM generate_series(1, 25)";
    assert_eq!(upkeep.simple(slow_rows, "a test").await.unwrap()[0].rows.len(), 25);
    let error = upkeep.simple("SELECT pg_sleep(3600)", "a test").await.err().unwrap();
    assert!(error.is_network_timeout() && upkeep.has_timed_out(), "{error}");
}
