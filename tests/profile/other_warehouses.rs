//! Postgres, made to introduce itself as another engine.

use pgscout::catalog::Dialect;
use pgscout::config::Billing;
use pgscout::store::Wanted;
use pgscout::types::Settings;

use crate::bench::{Bench, isolated, shared};
use crate::support::Database;

pub fn posing_as(banner: &str, script: &str) -> Database {
    shared(&format!(
        "CREATE TABLE sales AS SELECT n, 'open'::text AS state FROM generate_series(1, 300) n;
         CREATE TABLE secured AS SELECT 1 AS n;
         ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
         CREATE VIEW recent AS TABLE sales;
         ANALYZE sales;
         {script};
         RESET ROLE;
         ALTER FUNCTION pg_catalog.version() RENAME TO real_version;
         CREATE FUNCTION pg_catalog.version() RETURNS text LANGUAGE sql AS $$SELECT '{banner}'$$;"
    ))
}

#[test]
fn redshift_is_metered_and_counts_rows_in_its_own_view() {
    let script =
        r#"CREATE VIEW svv_table_info AS SELECT 'public' AS "schema", 'sales' AS "table", 12400.000000 AS tbl_rows"#;
    let bench = Bench::started(posing_as("PostgreSQL 8.0.2 on i686-pc-linux-gnu, Redshift 1.0.77467", script), "");
    assert_eq!(
        (bench.store.catalog().unwrap().dialect(), bench.store.billing()),
        (Dialect::Redshift, Billing::Metered)
    );
    assert_eq!(bench.profile("sales").estimated_rows, Some(12_400));
    assert_eq!(bench.count(&["\"sales\""]), 0);
    assert!(bench.sample("sales", Wanted::Rows(5)).err().unwrap().reason().contains("cannot be ruled out"));
}

#[test]
fn a_citus_node_cannot_vouch_for_its_rows() {
    let script = "CREATE TABLE sales AS SELECT n FROM generate_series(1, 300) n;
                  RESET ROLE; UPDATE pg_extension SET extname = 'citus'";
    let bench = Bench::started(isolated(script), "");
    let generation = bench.store.catalog().unwrap().generation();
    assert!(bench.holds("sales"));
    bench.confirm();
    assert_eq!((bench.holds("sales"), bench.store.catalog().unwrap().generation()), (false, generation));
}

#[test]
fn another_engine_has_samples_that_last_until_the_next_confirmation() {
    let bench = Bench::started(posing_as("CockroachDB CCL v24.3.0", "SELECT"), "");
    assert_eq!(bench.store.catalog().unwrap().dialect(), Dialect::Other);
    assert_eq!((bench.profile("sales").estimated_rows, bench.holds("sales")), (Some(300), true));
    assert!(bench.list("sales", 2).is_err());
    assert!(bench.sample("secured", Wanted::Rows(1)).is_err() && bench.sample("recent", Wanted::Rows(1)).is_err());
    let mut settings = Settings::default();
    settings.set("app.tenant", Some("a"));
    assert!(bench.sample_with(&settings, "sales", Wanted::Rows(1)).is_err());

    bench.confirm();
    assert!(!bench.holds("sales"));
    assert!(bench.sample("sales", Wanted::Rows(1)).is_ok());
}
