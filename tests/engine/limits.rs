//! Statements that are too large, too deep or too costly are declined, on a thread with a small stack.

use pgscout::engine::Budget;
use pgscout::types::Remedy;

use crate::oracle::{Oracle, Question};

/// Tokio's worker threads have this much.
const STACK_BYTES: usize = 2 << 20;

/// What comes before, is repeated, stands in the middle, and is repeated after that.
const SHAPES: &[[&str; 4]] = &[
    ["SELECT ", "(", "1", ")"],
    ["SELECT ", "", "relpages", " + 1"],
    ["SELECT ", "1 + (", "1", ")"],
    ["SELECT ", "NOT ", "true", ""],
    ["SELECT ", "- ", "1", ""],
    ["SELECT ", "", "1", "::int"],
    ["SELECT ", "", "true", " IS TRUE"],
    ["SELECT ", "", "true", " AND true"],
    ["SELECT ", "", "'a'", " COLLATE \"C\""],
    ["SELECT ", "abs(", "1", ")"],
    ["SELECT ", "coalesce(", "1", ")"],
    ["SELECT ", "trim(", "'a'", ")"],
    ["SELECT ", "ROW(", "1", ")"],
    ["SELECT ", "ARRAY[", "1", "]"],
    ["SELECT ", "CAST(", "1", " AS int)"],
    ["SELECT ", "CASE WHEN true THEN ", "1", " END"],
    ["SELECT ", "(", "true", " BETWEEN false AND true)"],
    ["SELECT ", "(SELECT ", "1", ")"],
    ["SELECT ", "EXISTS (SELECT ", "1", ")"],
    ["SELECT ", "true IN (SELECT ", "true", ")"],
    ["SELECT ", "", "'{1}'::int", "[]"],
    ["SELECT ", "", "(ARRAY[1])", "[1:1]"],
    ["SELECT ", "", "pg_class", ".oid"],
    ["", "(", "SELECT 1", ")"],
    ["", "", "SELECT 1", " UNION SELECT 1"],
    ["", "SELECT * FROM (", "SELECT 1", ") t"],
    ["", "WITH t AS (", "SELECT 1", ") TABLE t"],
    ["SELECT 1 FROM ", "(", "pg_am a CROSS JOIN pg_am b", ")"],
    ["SELECT 1 FROM ", "", "pg_am", " JOIN pg_am"],
    ["SELECT 1 FROM ", "(", "pg_am", " FULL JOIN pg_am b USING (oid)) a"],
];

fn on_a_small_stack(test: impl FnOnce(Oracle) + Send + 'static) {
    let oracle = Oracle::new("agent");
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || test(oracle)).unwrap().join().unwrap();
}

#[test]
fn nesting_of_any_depth_is_exact_or_declined() {
    on_a_small_stack(|mut oracle| {
        oracle.budget = Budget::inline;
        for [start, before, middle, after] in SHAPES {
            for depth in [2, 8, 12, 18, 30, 38, 48, 63, 95, 300, 1900, 3900, 7900, 40_000] {
                let from = if *middle == "relpages" { " FROM pg_class WHERE oid = 1259" } else { "" };
                let sql = [start, before.repeat(depth).as_str(), middle, &after.repeat(depth), from].concat();
                let fault = oracle.fault(Question::plain(&sql));
                assert!(fault.is_err() || (fault == Ok(None) && depth < 40_000), "{sql:.200}: {fault:?}");
            }
        }
    });
}

#[test]
fn a_chain_of_with_queries_cannot_overflow_the_stack() {
    on_a_small_stack(|mut oracle| {
        for (links, terms) in [(120, 0), (100, 25), (40, 85)] {
            let link = |n| format!(", t{n} AS (SELECT (SELECT x FROM t{}){} AS x)", n - 1, " + 1".repeat(terms));
            let sql = format!("WITH t0 AS (SELECT 1 AS x){} TABLE t{links}", (1..=links).map(link).collect::<String>());
            assert_eq!(oracle.fault(Question::plain(&sql)).ok().flatten(), None);
        }
    });
}

#[test]
fn long_lists_of_constants_are_answered() {
    let mut oracle = Oracle::new("agent");
    let numbers: Vec<String> = (12_000..18_000).map(|number| number.to_string()).collect();
    let placeholders = (1..=numbers.len()).map(|number| format!("${number}::int4")).collect::<Vec<_>>().join(", ");
    let values: Vec<&str> = numbers.iter().map(String::as_str).collect();
    for (list, parameters) in [(numbers.join(", "), &[][..]), (placeholders, &values)] {
        let sql = format!("SELECT attname, atttypid IN ({list}, NULL) FROM pg_attribute WHERE attrelid IN ({list})");
        assert_eq!(oracle.fault(Question { parameters, ..Question::plain(&sql) }), Ok(None));
    }
}

#[test]
fn costly_queries_run_out_of_budget() {
    let mut oracle = Oracle::new("agent");
    oracle.budget = Budget::inline;
    for sql in [
        "SELECT count(*) FROM pg_attribute a, pg_attribute b, pg_attribute c",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n",
        "WITH RECURSIVE n(t) AS (SELECT 'a' UNION ALL SELECT t || t FROM n) SELECT count(*) FROM n",
        "SELECT (SELECT count(*) FROM pg_proc q WHERE q.oid < p.oid) FROM pg_proc p",
        "SELECT repeat('x', 10000) FROM pg_attribute",
        "SELECT sum(attnum) OVER (ORDER BY attrelid, attnum) FROM pg_attribute",
        // Each of these builds little, and then does work that grows faster than what it built.
        "SELECT repeat('a', 4000) LIKE '%' || repeat('_', 2000) || 'b'",
        "SELECT repeat('a', 4000) ILIKE '%' || repeat('A', 2000) || 'b'",
        "SELECT repeat('ab', 20000) ~ 'a[ab]{200}c'",
        "SELECT count(*) FROM generate_series(1, 100) n WHERE sqrt(1e900 + n) > 0",
        "SELECT cardinality(('{' || repeat('1e900,', 500) || '1}')::numeric[])",
        "SELECT count(DISTINCT t) FROM repeat('a', 60000) t, generate_series(1, 500)",
        "SELECT count(DISTINCT r) FROM (SELECT repeat('a', 60000) t) r, generate_series(1, 500)",
        "SELECT max(t COLLATE \"C\") FROM repeat('a', 60000) t, generate_series(1, 500)",
        "SELECT count(*) FROM repeat('a', 60000) t, generate_series(1, 500) n WHERE CASE WHEN n > 0 THEN t END <> t",
        "SELECT count(a[n:] IS NULL) FROM array_fill(1, ARRAY[2000]) a, generate_series(1, 500) n",
        "SELECT count(j -> n) FROM to_json(repeat('a', 4000)) j, generate_series(1, 200) n",
        "SELECT count(translate(t, 'a' || n, '')) FROM repeat('a', 4000) t, generate_series(1, 200) n",
    ] {
        let remedy = oracle.answer(Question::plain(sql)).err().map(|declined| declined.remedy().clone());
        assert_eq!(remedy, Some(Remedy::Background), "{sql}");
    }
}

/// The inline budget is less than the product of any two of these tables.
#[test]
fn joins_and_subqueries_use_indexes_in_any_written_order() {
    let mut oracle = Oracle::new("agent");
    oracle.budget = Budget::inline;
    for sql in [
        "SELECT a.attname, t.typname, d.description FROM pg_type t, pg_description d, pg_attribute a, pg_namespace n, pg_class c
         WHERE t.oid = a.atttypid AND d.objoid = c.oid AND a.attrelid = c.oid AND c.relnamespace = n.oid AND n.nspname = 'shop'",
        "SELECT relname, (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid) FROM pg_class c",
        "SELECT count(*) FROM pg_class c JOIN pg_type t ON upper(t.typname) = upper(c.relname)",
        "SELECT count(*) FROM pg_class c JOIN (SELECT typrelid FROM pg_type) t ON t.typrelid = c.oid",
        "SELECT count(*) FROM pg_class WHERE oid NOT IN (SELECT typrelid FROM pg_type)",
        "WITH everything AS (SELECT * FROM information_schema.columns) SELECT * FROM everything WHERE table_name = 'stores'",
        "SELECT * FROM (SELECT * FROM pg_attribute UNION ALL SELECT * FROM pg_attribute) a WHERE attrelid = 1259",
        "SELECT count(*) FROM pg_class c FULL JOIN pg_type t ON t.typrelid = c.oid",
        "SELECT p.proname FROM pg_proc p LEFT JOIN pg_namespace n ON n.oid = p.pronamespace, pg_type t
         WHERE n.nspname = 'shop' AND t.oid = ANY (p.proargtypes)",
    ] {
        assert_eq!(oracle.fault(Question::plain(sql)), Ok(None), "{sql}");
    }
}
