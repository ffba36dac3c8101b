//! The most that a statement can touch.

use pgscout::catalog::Reach;
use pgscout::sql::lexer;
use pgscout::types::Settings;

use crate::support::Database;
use crate::{FOREIGN_TABLE, Taken, crowded};

const CATALOG: &[&str] = &[
    "SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = 'shop'",
    "WITH t (name) AS (SELECT table_name FROM information_schema.tables) SELECT upper(name) FROM t;",
    "SELECT format_type(atttypid, atttypmod) FROM (SELECT * FROM pg_attribute) a, unnest(ARRAY[1]) AS u (n)",
    r"SELECT nspname AS date, E'unknown\n', oid::text FROM pg_namespace",
];

const ESTIMATES: &[&str] = &[
    "SELECT reltuples FROM pg_class",
    "SELECT pg_total_relation_size(oid) FROM pg_class",
    "SELECT attname FROM pg_stats",
    "SELECT (oid).pg_relation_size FROM pg_class",
    "SELECT pg_describe_object(2613, 4242, 0) FROM pg_am",
];

const HARMLESS: &[&str] = &[
    "SELECT count(*), now(), random() FROM shop.orders",
    "SELECT * FROM finance.overdue_invoices",
    "SELECT * FROM pg_stat_activity",
    "SELECT * FROM pg_stat_user_tables",
    "SELECT s FROM pg_sequences s",
    "SELECT xmin FROM pg_namespace",
    "SELECT most_common_vals FROM pg_stats",
    "SELECT last_value FROM pg_sequences",
    "SELECT relname FROM pg_class WHERE oid IN (SELECT id FROM shop.stores)",
    "SELECT nspname, 'now'::timestamp FROM pg_namespace",
    r"SELECT 1 FROM pg_roles WHERE rolvaliduntil < E'\x6eow'",
    r"SELECT 1 FROM pg_roles WHERE rolvaliduntil < E'\tto\day'",
    r"SELECT 1 FROM pg_roles WHERE rolvaliduntil < U&'\006eow'",
    "SELECT 1 FROM pg_roles WHERE rolvaliduntil < 'no'\n'w'",
    r"SELECT 1 FROM pg_roles WHERE rolvaliduntil < ANY ('{N\OW}')",
    "SELECT description::pg_catalog.date FROM pg_description",
    "SELECT CAST(description AS timestamp with time zone) FROM pg_description",
    "SELECT description::_date FROM pg_description",
    "SELECT description::information_schema.time_stamp FROM pg_description",
    "SELECT description::shop.orders FROM pg_description",
    "SELECT daterange(description) FROM pg_description",
    "SELECT time with time zone '10:00' FROM pg_am",
    "SELECT json_populate_record(r, description::json) FROM pg_description, pg_roles r",
    "SELECT (oid).pg_stat_get_numscans FROM pg_class",
    "EXPLAIN (FORMAT json) SELECT * FROM shop.orders",
    "SHOW work_mem",
];

const ANYTHING: &[&str] = &[
    "UPDATE shop.orders SET total = 0",
    "WITH gone AS (DELETE FROM shop.orders RETURNING id) SELECT * FROM gone",
    "SELECT * INTO copied FROM shop.orders",
    "SELECT * FROM shop.orders FOR UPDATE",
    "SELECT * FROM shop.orders FOR SHARE",
    "SELECT 1; DROP TABLE shop.orders",
    "SELECT nextval('finance.invoice_numbers')",
    "SELECT set_config('role', 'intern', false)",
    "SELECT * FROM shop.orders_of(1)",
    "SELECT \"twice\"(1)",
    "SELECT (1).twice",
    "SELECT 1 OPERATOR(lab.=~=) 2",
    "SELECT * FROM lab.both_orders",
    "SELECT * FROM shop.stores, lab.boxes",
    "SELECT * FROM not_in_the_snapshot",
    "SELECT not_in_the_snapshot()",
    "SELECT query_to_xml('SELECT 1', true, true, '')",
    "SELECT txid_current() FROM pg_am",
    "EXPLAIN ANALYZE SELECT 1",
];

#[test]
fn statements_are_judged_by_their_tokens() {
    let database = crowded(Database::new());
    database.run(FOREIGN_TABLE);
    let catalog = Taken::of(&database, "agent").catalog;
    let groups = [
        (Reach::Catalog { estimates: false }, CATALOG),
        (Reach::Catalog { estimates: true }, ESTIMATES),
        (Reach::Harmless, HARMLESS),
        (Reach::Anything, ANYTHING),
    ];
    for (expected, statements) in groups {
        for sql in statements {
            let tokens: Vec<_> = lexer::tokens(sql).collect();
            assert_eq!(catalog.reach(&Settings::default(), &tokens), expected, "{sql}");
            for end in 0..tokens.len() {
                // A statement that stops short must not panic either.
                catalog.reach(&Settings::default(), &tokens[..end]);
            }
        }
    }
}
