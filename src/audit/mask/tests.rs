use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Literals, mask};

/// In each of these, every capital Z is part of a secret.
const SECRETS: &[&str] = &[
    "ALTER ROLE a PASSWORD 'ZZ'",
    "create user a with encrypted password\n'Z''Z'\n'Z' valid until 'infinity'",
    r"ALTER USER a PASSWORD E'Z\'Z'",
    "ALTER USER a PASSWORD /* new */ U&'ZZ' UESCAPE '!'",
    "ALTER USER a PASSWORD $x$Z$$Z$x$",
    "ALTER USER a PASSWORD \"ZZ\"",
    "ALTER USER a PASSWORD ZZ",
    "CREATE USER a IDENTIFIED BY 'ZZ'",
    "ALTER ROLE a PASSWORD 'ZZ",
    "ALTER ROLE a PASSWORD $$ZZ",
    r"ALTER ROLE a PASSWORD 'Z\'Z'",
    r"SELECT 'it\'s'; ALTER ROLE a PASSWORD 'ZZ'; SELECT 'it\'s'",
    r"SELECT 'c:\'; ALTER ROLE a PASSWORD 'ZZ'; SELECT 'c:\'",
    "CREATE USER MAPPING FOR a SERVER s OPTIONS (user 'a', password 'ZZ', key 'ZZ')",
    "ALTER SERVER s OPTIONS (SET \"sslpassword\" 'ZZ', ADD secret_access_key 'ZZ')",
    "CREATE SUBSCRIPTION s CONNECTION 'host=h password = ''Z Z'' user=u' PUBLICATION p",
    "SELECT dblink_connect($$host=h password=Z;Z$$)",
    "SELECT dblink('postgresql://u:Z@Z/Z@h/db', 'SELECT 1')",
    "SELECT dblink('postgresql://h/db?password=ZZ', 'SELECT 1')",
    "SELECT dblink_connect('host=h password=' || 'ZZ')",
    "SELECT dblink_connect('postgres://u:' || 'ZZ' || '@h')",
    "COPY t FROM 's3://b/k' CREDENTIALS 'aws_access_key_id=ZZ;aws_secret_access_key=ZZ'",
    "COPY t FROM 's3://b/k' WITH CREDENTIALS AS 'ZZ' MASTER_SYMMETRIC_KEY 'ZZ'",
    "UNLOAD ('select 1') TO 's3://b' ACCESS_KEY_ID 'ZZ' SECRET_ACCESS_KEY 'ZZ' SESSION_TOKEN 'ZZ'",
    "COPY t FROM PROGRAM 'PGPASSWORD=ZZ psql'",
    "DO $$ BEGIN CREATE ROLE a PASSWORD 'ZZ'; END $$",
    "DO 'BEGIN EXECUTE ''ALTER ROLE a PASSWORD ''''ZZ''''''; END'",
    "DO $a$ BEGIN EXECUTE $b$ALTER ROLE a PASSWORD $c$ZZ$c$ $b$; END $a$",
    "DO $$ BEGIN EXECUTE format('ALTER ROLE %I PASSWORD %L', 'a', 'ZZ'); END $$",
    "DO $$ BEGIN EXECUTE 'ALTER ROLE a PASSWORD ' || quote_literal('ZZ'); END $$",
    "DO $$ DECLARE new_password text := 'ZZ'; BEGIN END $$",
    r"DO E'BEGIN ALTER ROLE a PASSWORD\n\'ZZ\'; END'",
    "CREATE FUNCTION f() RETURNS int AS $$ connect(password=\"ZZ\") $$ LANGUAGE plpython3u",
    "UPDATE users SET password = crypt('ZZ', gen_salt('bf')) WHERE id = 1",
    "INSERT INTO users (name, password) VALUES ('a', 'ZZ'), ('b', 'ZZ')",
    "SELECT pgp_sym_decrypt(card, 'ZZ') FROM t",
    "SELECT set_config('app.password', 'ZZ', false), '{\"password\": \"ZZ\"}'",
    "SELECT 1 -- ALTER ROLE a PASSWORD 'ZZ'",
    "SELECT 1 /* password: ZZ",
];

#[test]
fn secrets_are_hidden_wherever_the_statement_is_cut() {
    for literals in [Literals::Keep, Literals::MaskWritten, Literals::Mask] {
        for sql in SECRETS {
            for end in 0..=sql.len() {
                let masked = mask(&sql[..end], literals, end < sql.len());
                assert!(!masked.contains('Z'), "{} became {masked}", &sql[..end]);
            }
        }
    }
}

#[test]
fn a_stray_quote_hides_the_rest() {
    assert_eq!(mask("ALTER ROLE a PASSWORD 'Z'Z Z'", Literals::Keep, false), "ALTER ROLE a PASSWORD '***");
    assert_eq!(mask("ALTER ROLE 'a PASSWORD 'ZZ'", Literals::Keep, false), "ALTER ROLE 'a PASSWORD ***");
}

#[test]
fn what_is_no_secret_stays_readable() {
    for sql in [
        "SELECT password FROM users WHERE name = 'ann' LIMIT 5",
        "SELECT * FROM information_schema.columns WHERE column_name IN ('password', 'email') AND table_name = 'users'",
        r"SELECT 1 FROM t WHERE a LIKE '%password%' ESCAPE '\' AND b = 'password reset' AND customer_key = 7",
        "SELECT 'https://example.com:8443/a' -- look for a secret",
        "ALTER ROLE a PASSWORD NULL",
    ] {
        assert_eq!(mask(sql, Literals::Keep, false), sql);
    }
    for (sql, expected) in [
        ("ALTER ROLE a PASSWORD 'x' VALID UNTIL '2030'", "ALTER ROLE a PASSWORD '***' VALID UNTIL '2030'"),
        ("SELECT 'password=x'; DROP TABLE t", "SELECT 'password=***'; DROP TABLE t"),
        ("SELECT dblink('postgres://u:x@h/d', 'TABLE t')", "SELECT dblink('postgres://u:***@h/d', 'TABLE t')"),
        (
            "DO $$ BEGIN ALTER ROLE a PASSWORD 'x'; DROP TABLE t; END $$",
            "DO $$ BEGIN ALTER ROLE a PASSWORD '***'; DROP TABLE t; END $$",
        ),
    ] {
        assert_eq!(mask(sql, Literals::Keep, false), expected);
    }
}

#[test]
fn every_constant_and_comment_can_be_hidden() {
    let sql = "SELECT \"a1\", b2, $1, 1.5e3, 0x1F, E'x', $t$y$t$ /* z */ FROM t -- w\nWHERE d > date '2030-01-01'";
    let expected =
        "SELECT \"a1\", b2, $1, ***, ***, E'***', $t$***$t$ /* *** */ FROM t /* *** */\nWHERE d > date '***'";
    assert_eq!(mask(sql, Literals::Mask, false), expected);
}

/// In each of these, every capital Z and every 7 is part of a value that is written.
const WRITES: &[&str] = &[
    r"insert into t values (7, 'Z', E'Z\'Z', $$Z$$, U&'Z', 7.7e7, 0x7, '{Z}') -- Z",
    "/* Z */ UPDATE t SET a = 'Z' WHERE b = 7; -- Z",
    "MERGE INTO t USING (VALUES ('Z')) v (a) ON t.b = 7 WHEN MATCHED THEN DELETE",
    "UPSERT INTO t VALUES ('Z')",
    "WITH v AS (VALUES ('Z', 7)) INSERT INTO t TABLE v",
    "WITH v AS (SELECT 'Z'), u AS (UPDATE t SET a = 7 RETURNING a) TABLE u",
    "EXPLAIN (ANALYSE) UPDATE t SET a = 'Z'",
    "PREPARE p (int) AS UPDATE t SET a = 'Z', b = $1",
    "EXECUTE p ('Z', 7)",
    "EXPLAIN ANALYSE EXECUTE p ('Z')",
    "CALL p ('Z', b => 7)",
    "DO $$ DECLARE v text := 'Z'; BEGIN PERFORM f(v, 7, $a$Z$a$); END $$",
    "DO 'BEGIN PERFORM f(''Z''); END'",
    "DO $$ plpy.execute(plan, [\"Z\"]) # Z $$ LANGUAGE plpython3u",
    "BEGIN; SELECT 1; INSERT INTO t VALUES ('Z;Z'); CALL p (7); COMMIT",
    "CREATE GLOBAL TEMP TABLE t (a, b) AS VALUES ('Z', 7)",
    "EXPLAIN ANALYSE create materialized view v as SELECT 'Z'",
    "SELECT 'Z', 7 INTO t",
    "SELECT 'Z', 7into t",
    "COPY (INSERT INTO t VALUES ('Z') RETURNING a) TO STDOUT",
    "CREATE FUNCTION f() RETURNS void AS $$ INSERT INTO t VALUES ('Z') $$ LANGUAGE sql",
    "SELECT dblink_exec('c', 'UPDATE t SET a = ''Z''')",
    r"INSERT INTO t VALUES ('Z\'Z', 'Z\'Z')",
    "INSERT INTO t VALUES ('Z'Z; Z', 7)",
    "INSERT INTO t VALUES (7, 'Z",
    "SELECT 'a; INSERT INTO t VALUES ('Z')",
];

fn mask_by_default(sql: &str, end: usize, sqlstate: Option<&str>) -> String {
    mask(&sql[..end], Literals::MaskWritten.refine_for(sql.as_bytes(), sqlstate), end < sql.len()).into_owned()
}

#[test]
fn written_values_are_masked_wherever_the_statement_is_cut() {
    for sql in WRITES {
        // A stray quote shows only at the end of the text, or as a syntax error.
        let has_stray_quote = sql.matches('\'').count() % 2 == 1;
        for end in 0..=sql.len() {
            let sqlstate = (has_stray_quote && end < sql.len()).then_some("42601");
            let masked = mask_by_default(sql, end, sqlstate);
            assert!(!masked.contains(['Z', '7']), "{} became {masked}", &sql[..end]);
        }
    }
}

#[test]
fn only_statements_that_write_rows_lose_their_constants() {
    for sql in [
        "SELECT 'update', t.into, updated_at FROM t WHERE a = 7 FOR NO KEY UPDATE -- do it",
        "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'INSERT INTO %'",
        "DELETE FROM t WHERE a = 'x'",
        "PREPARE p AS SELECT 'x'",
        "CREATE TABLE t (a varchar(7) DEFAULT 'x' REFERENCES u ON UPDATE SET NULL, b int GENERATED ALWAYS AS (1) STORED)",
        "CREATE TRIGGER g AFTER INSERT OR UPDATE ON t EXECUTE FUNCTION f('x')",
        "CREATE VIEW v AS SELECT 'x'",
    ] {
        assert_eq!(mask_by_default(sql, sql.len(), None), sql);
    }
    for (sql, sqlstate, expected) in [
        ("SELECT 'a'; UPDATE t SET b = 'b'; SELECT 1", None, "SELECT 'a'; UPDATE t SET b = '***'; SELECT 1"),
        ("DO $$ BEGIN CALL p('a'); DROP TABLE t; END $$", None, "DO $$ BEGIN CALL p('***'); DROP TABLE t; END $$"),
        ("INSERT INTO t VALUES ('O'Hara; Jr', 'D'Arcy')", Some("42601"), "INSERT INTO t VALUES ***"),
        ("INSERT INTO t VALUES (Ann); SELECT 1", Some("42703"), "INSERT INTO t VALUES ***; SELECT 1"),
        ("UPDATE t SET a = \"Ann\"", Some("42703"), "UPDATE t SET ***"),
    ] {
        assert_eq!(mask_by_default(sql, sql.len(), sqlstate), expected);
    }
    assert_eq!(mask_by_default("SELECT 'a', 'b'", 10, None), "SELECT 'a'");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_text_panics(sql in r#"(password|DO | INTO | SET |ALTER ROLE |://|\$\$|\$a\$|U&|/\*|\*/|--|[ \n'"\\$;:=@(),%é1E.]){0,24}"#, is_cut: bool) {
        let kept = mask(&sql, Literals::Keep, is_cut);
        prop_assert!(kept == sql || kept.contains("***"));
        for literals in [Literals::MaskWritten, Literals::MaskMalformedWrites, Literals::Mask] {
            prop_assert!(mask(&sql, literals, is_cut).len() <= 5 * sql.len());
        }
    }

    #[test]
    fn a_quoted_password_leaves_no_trace(password in r#"[Z'"\\$;\n é/*-]{1,12}"#, form in 0..3) {
        let doubled = |text: &str| text.replace('\'', "''");
        let statement = format!("ALTER ROLE a PASSWORD '{}'", doubled(&password));
        let sql = match form {
            0 => statement,
            1 => format!("DO $do$ BEGIN EXECUTE '{}'; END $do$", doubled(&statement)),
            _ => format!("ALTER ROLE a PASSWORD '{}'", password.replace('\\', r"\\").replace('\'', r"\'")),
        };
        let masked = mask(&sql, Literals::Keep, false);
        prop_assert!(!masked.contains('Z'), "{sql} became {masked}");
    }
}
