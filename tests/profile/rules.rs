//! What the profiler reads of a table, and what it keeps.

use jiff::civil::date;

use crate::bench::{Bench, shared};

const LIST: &str = "SELECT DISTINCT";
const NULLS: &str = "SELECT pg_catalog.count(1),";
const NEWEST: &str = "isfinite";

#[test]
fn row_counts_come_from_the_catalog() {
    let script = "
        CREATE TABLE counted AS SELECT n FROM generate_series(1, 5000) n;
        CREATE TABLE parted (n int, kind text) PARTITION BY RANGE (n);
        CREATE TABLE part_one PARTITION OF parted FOR VALUES FROM (0) TO (1000);
        CREATE TABLE part_two PARTITION OF parted DEFAULT;
        INSERT INTO parted SELECT n, CASE WHEN n < 1000 THEN 'low' ELSE 'high' END FROM generate_series(1, 3000) n;
        ANALYZE counted, part_one, part_two;
        DELETE FROM counted WHERE n > 4000;
        CREATE TABLE unanalysed AS SELECT n FROM generate_series(1, 20000) n;
        CREATE TABLE few AS SELECT n FROM generate_series(1, 7) n;
        CREATE TABLE vacant (n int);";
    let bench = Bench::started(shared(script), "");
    let rows = |table| bench.profile(table).estimated_rows.unwrap();
    assert_eq!([rows("counted"), rows("parted"), rows("few"), rows("vacant")], [5000, 3000, 7, 0]);
    assert!((15_000..30_000).contains(&rows("unanalysed")), "{}", rows("unanalysed"));
    assert_eq!(bench.distinct("parted", "kind"), "high,low");
    assert_eq!(bench.count(&["part_one"]) + bench.count(&["part_two"]), 0);

    bench.database.run("RESET ROLE; SELECT pg_stat_reset()");
    let bench = bench.reopen("profile: {reprofile_after: 0s}");
    bench.sync();
    assert!((15_000..30_000).contains(&bench.profile("unanalysed").estimated_rows.unwrap()));
}

#[test]
fn lists_are_complete_or_say_nine_plus() {
    let script = r#"
        CREATE TYPE size AS ENUM ('small', 'medium', 'large');
        CREATE TABLE "odd ""name" AS
        SELECT CASE WHEN n % 9 > 0 THEN 'v' || n % 9 END AS eight, 'v' || n % 9 AS nine, 'v' || n AS many,
               CASE WHEN n < 2990 THEN 'usual' ELSE 'v' || n END AS late, (enum_range(NULL::size))[1 + n % 3] AS size,
               n % 2 = 0 AS even, ('{EU,US}'::char(3)[])[1 + n % 2]::char(3) AS region_code, n % 2 AS number,
               repeat('x', 300) AS essay, 'boss@corp.test' AS owner, 'it''s {x}' AS "value"
        FROM generate_series(1, 3000) n;
        CREATE TABLE people AS SELECT 'person ' || n AS name FROM generate_series(1, 5) n;"#;
    let bench = Bench::started(shared(script), "");
    for (column, expected) in [
        ("eight", "v1,v2,v3,v4,v5,v6,v7,v8,NULL"),
        ("nine", "9+"),
        ("many", "9+"),
        ("late", "9+"),
        ("size", "small,medium,large"),
        ("even", "f,t"),
        ("region_code", "EU ,US "),
        ("value", "it's {x}"),
        ("number", "-"),
        ("essay", "-"),
        ("owner", "-"),
    ] {
        assert_eq!(bench.distinct("odd \"name", column), expected, "{column}");
    }
    assert_eq!(bench.distinct("people", "name"), "-", "values that do not repeat are the table's rows");
    assert!(bench.is_on_disk("it's {x}") && !bench.is_on_disk("person 1") && !bench.is_on_disk("boss@"));

    let bench = bench.reopen("profile: {max_values: 2}").start();
    assert_eq!([bench.distinct("odd \"name", "size"), bench.distinct("odd \"name", "even")], ["3+", "f,t"]);
}

#[test]
fn statistics_spare_probes_but_never_make_a_list() {
    let script = "
        CREATE TABLE events AS
        SELECT 'v' || n AS many, CASE WHEN n % 4 > 0 THEN 'usual' END AS state FROM generate_series(1, 2000) n;
        ANALYZE events;
        INSERT INTO events VALUES ('v0', 'rare');";
    let bench = Bench::started(shared(script), "");
    assert_eq!([bench.distinct("events", "many"), bench.distinct("events", "state")], ["9+", "rare,usual,NULL"]);
    assert_eq!(bench.profile("events").columns["state"].null_fraction, Some(0.25));
    assert_eq!(bench.count(&[LIST, "\"many\""]) + bench.count(&[NULLS]), 0);
}

#[test]
fn null_fractions_come_from_the_first_rows_in_groups_of_columns() {
    let columns: Vec<_> = (0..61).map(|place| format!("CASE WHEN n <= 250 THEN n END AS c{place}")).collect();
    let script = format!("CREATE TABLE wide AS SELECT {} FROM generate_series(1, 2000) n", columns.join(", "));
    let bench = Bench::started(shared(&script), "");
    let fractions: Vec<_> = bench.profile("wide").columns.values().map(|column| column.null_fraction).collect();
    assert_eq!(fractions, [Some(0.75); 61]);
    assert_eq!(bench.count(&[NULLS, "LIMIT 1000"]), 3);
}

#[test]
fn the_newest_row_is_dated_by_the_best_column() {
    let script = "
        CREATE TABLE both_times (created_at date, updated_at timestamptz, expires_at date);
        INSERT INTO both_times VALUES ('2020-01-01', '2024-03-01 23:30-02', '2099-01-01'), (NULL, 'infinity', NULL);
        CREATE TABLE birthdays AS SELECT date '1990-01-01' AS birth_date;
        ALTER DATABASE :DBNAME SET datestyle = 'German';";
    let bench = Bench::started(shared(script), "");
    assert_eq!(bench.profile("both_times").newest, Some(date(2024, 3, 2)));
    assert_eq!(bench.profile("birthdays").newest, None);
}

#[test]
fn large_tables_skip_sampling_and_larger_ones_the_newest_row() {
    let table = |name, rows| {
        format!(
            "CREATE TABLE {name} AS SELECT 'a'::text AS kind, date '2024-01-01' AS updated_on FROM generate_series(1, {rows});"
        )
    };
    let script = [table("small", 200), table("large", 201), table("huge", 501), "ANALYZE small, large, huge".into()];
    let bench =
        Bench::started(shared(&script.concat()), "profile: {max_rows_to_sample: 200, max_rows_for_newest: 500}");
    let found = |table| (bench.holds(table), bench.distinct(table, "kind"), bench.profile(table).newest.is_some());
    assert_eq!(found("small"), (true, "a".into(), true));
    assert_eq!(found("large"), (false, "-".into(), true));
    assert_eq!((bench.count(&["\"large\""]), bench.count(&["\"large\"", NEWEST])), (1, 1));
    assert_eq!((bench.count(&["\"huge\""]), bench.profile("huge").estimated_rows), (0, Some(501)));
    assert!(bench.list("large", 1).is_err());
}

#[test]
fn secrets_and_identifiers_are_never_read() {
    let script = "
        CREATE TABLE staff AS
        SELECT 'grade_' || n % 2 AS grade, 'pay_' || n % 2 AS salary FROM generate_series(1, 50) n;
        CREATE TABLE accounts AS
        SELECT 'x'::text AS team_id, 'x'::text AS email, 'x'::text AS avatar_url, 'x'::text AS api_token,
               'x'::text AS pw_hash, 'free'::text AS plan FROM generate_series(1, 50);
        CREATE TABLE tenants AS SELECT 'hidden'::text AS kind FROM generate_series(1, 50);
        ALTER TABLE tenants ENABLE ROW LEVEL SECURITY;
        ANALYZE staff, accounts, tenants;";
    let bench = Bench::started(shared(script), "");
    assert!(bench.is_on_disk("pay_1"));
    let before = bench.count(&["\"salary\""]);

    let bench = bench.reopen("profile: {never_sample: ['public.*.SALARY']}").start();
    assert_eq!([bench.distinct("staff", "grade"), bench.distinct("accounts", "plan")], ["grade_0,grade_1", "free"]);
    assert!(bench.list("staff", 2).is_err() && bench.whole("staff").is_err());
    assert_eq!(bench.count(&["\"salary\""]), before);
    assert!(!bench.is_on_disk("pay_1"), "a list from before the setting is still stored");
    for name in ["team_id", "email", "avatar_url", "api_token", "pw_hash", "tenants"] {
        assert_eq!(bench.count(&[&format!("\"{name}\"")]), 0, "{name}");
    }
}

#[test]
fn a_metered_warehouse_gives_its_statistics_only() {
    let script = "
        CREATE TABLE events AS
        SELECT 'v' || n AS many, nullif('s' || n % 2, 's0') AS state, now() AS updated_at FROM generate_series(1, 500) n;
        ANALYZE events;";
    let bench = Bench::started(shared(script), "warehouse: {billing: metered}");
    let profile = bench.profile("events");
    assert_eq!((profile.estimated_rows, profile.columns["state"].null_fraction), (Some(500), Some(0.5)));
    assert_eq!([bench.distinct("events", "many"), bench.distinct("events", "state")], ["9+", "-"]);
    assert!(bench.list("events", 2).is_err());
    assert_eq!(bench.count(&["\"events\""]), 0);
}
