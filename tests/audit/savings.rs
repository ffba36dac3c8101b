//! Timelines worked out by hand. The warehouse suspends after 300 s and costs 3,600 an hour, so a second costs 1.

use std::time::Duration;

use pgscout::audit::report::{Builder, Model, Report, Usage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::state::{login, record};

fn replay(suspend_after: u64, records: &[Value]) -> Report {
    let mut builder = Builder::new(Model {
        suspend_after: Duration::from_secs(suspend_after),
        minimum_billed: Duration::from_secs(60),
        price_per_hour: Some(3600.0),
    });
    records.iter().for_each(|record| builder.add(&serde_json::from_value(record.clone()).unwrap()));
    builder.report(10, 0)
}

fn at(second: i64, route: &str, seconds: u64) -> Value {
    record(second, route, json!({"duration_us": seconds * 1_000_000}))
}

fn usage(statements: i64, wake_ups: i64, seconds: i32) -> Usage {
    Usage { statements, wake_ups, awake_seconds: seconds.into(), cost: Some(seconds.into()) }
}

#[test]
fn exploration_alone_wakes_nothing() {
    let savings = replay(300, &[login(0, "login"), at(10, "catalog", 0), at(1000, "sample", 0)]).savings;
    // Awake from 0 to 310, and from 1,000 to 1,300.
    assert_eq!(savings.without_proxy, usage(2, 2, 610));
    assert_eq!(savings.with_proxy, usage(0, 0, 0));
    assert_eq!(savings.saved, usage(2, 2, 610));
}

#[test]
fn exploration_before_a_real_query_only_delays_the_wake_up() {
    let savings = replay(300, &[at(0, "catalog", 0), at(100, "forwarded", 20), at(200, "limited", 5)]).savings;
    // Both suspend at 505.
    assert_eq!(savings.without_proxy, usage(3, 1, 505));
    assert_eq!(savings.with_proxy, usage(2, 1, 405));
    assert_eq!(savings.saved, usage(1, 0, 100));
}

#[test]
fn a_warehouse_that_real_queries_keep_awake_saves_no_time() {
    let report = replay(300, &[at(0, "forwarded", 0), at(100, "catalog", 0), at(200, "forwarded", 0)]);
    assert_eq!(report.savings.saved, usage(1, 0, 0));
    assert_eq!(report.figures()[3].value, "nothing");
}

#[test]
fn upkeep_counts_against_the_saving() {
    let report = replay(300, &[at(0, "upkeep", 30), at(1000, "upkeep", 2), at(1002, "catalog", 0)]);
    // With the proxy from 0 to 330 and from 1,000 to 1,302; without it from 1,002 to 1,302.
    assert_eq!(report.savings.with_proxy, usage(2, 2, 632));
    assert_eq!(report.savings.saved, usage(-1, -1, -332));
    assert_eq!(report.figures()[3].value, "nothing (5m 32s more)");
}

#[test]
fn each_wake_up_is_billed_the_minimum() {
    let savings = replay(10, &[at(0, "catalog", 0), at(100, "forwarded", 5), at(200, "forwarded", 70)]).savings;
    // 10 s and 15 s are billed as 60 s each, and 80 s as it is.
    assert_eq!(savings.without_proxy, usage(3, 3, 200));
    assert_eq!(savings.with_proxy, usage(2, 2, 140));
}

#[test]
fn a_long_query_covers_the_records_written_while_it_ran() {
    let savings = replay(300, &[at(500, "catalog", 0), at(1500, "catalog", 0), at(0, "forwarded", 2000)]).savings;
    assert_eq!(savings.without_proxy, usage(3, 1, 2300));
    assert_eq!(savings.saved, usage(2, 0, 0));
}

#[test]
fn tools_and_refusals_save_nothing() {
    let refused = record(2000, "session", json!({"sqlstate": "08006"}));
    assert_eq!(replay(300, &[login(0, "login_refused"), at(1000, "tool", 0), refused]).savings.saved, usage(0, 0, 0));
}

#[test]
fn an_observed_answer_would_be_a_saving_unless_it_differed() {
    let observed = |second, mismatch: Option<&str>| {
        record(second, "forwarded", json!({"observed": {"route": "catalog", "mismatch": mismatch}}))
    };
    let savings = replay(300, &[observed(0, None), observed(1000, Some("the rows differ"))]).savings;
    assert!(savings.would_be);
    assert_eq!(savings.saved, usage(1, 1, 300));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn records_in_any_order_agree_with_a_clock_that_ticks(queries in prop::collection::vec((0..3000u64, 0..100u64), 0..30)) {
        let is_awake = |second: u64| queries.iter().any(|&(start, length)| (start..start + length + 20).contains(&second));
        let seconds: Vec<bool> = (0..3200).map(is_awake).collect();
        let periods: Vec<_> = seconds.split(|awake| !awake).map(<[_]>::len).filter(|length| *length > 0).collect();
        let billed: usize = periods.iter().map(|&length| length.max(60)).sum();

        let records: Vec<_> = queries.iter().map(|&(start, length)| at(start as i64, "forwarded", length)).collect();
        let expected = usage(queries.len() as i64, periods.len() as i64, billed as i32);
        prop_assert_eq!(replay(20, &records).savings.with_proxy, expected);
    }
}
