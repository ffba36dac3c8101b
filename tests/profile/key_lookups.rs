//! A lookup by a unique key goes to the warehouse, however it is written. Other filters on a small table do not.

use crate::bench::shared;
use crate::support::Rig;
use crate::through_the_proxy::AGENT;

const TABLES: &str = "
    CREATE TABLE jobs (id int PRIMARY KEY, code text UNIQUE, queue text, rank int, label text, slot int, state text);
    CREATE UNIQUE INDEX ON jobs (queue, rank) INCLUDE (state);
    CREATE UNIQUE INDEX ON jobs (lower(label));
    CREATE UNIQUE INDEX ON jobs (slot) WHERE slot > 0;
    INSERT INTO jobs VALUES (1, 'a', 'fast', 1, 'One', 1, 'queued'), (2, 'b', 'fast', 2, 'Two', 2, 'queued');
    CREATE VIEW job_states AS SELECT state, id AS job FROM jobs;
    CREATE TABLE runs (id int, state text) PARTITION BY LIST (state);
    CREATE TABLE queued_runs (state text, id int PRIMARY KEY);
    ALTER TABLE runs ATTACH PARTITION queued_runs DEFAULT;
    INSERT INTO runs VALUES (1, 'queued');
    CREATE TABLE unkeyed AS SELECT 1 AS id;
    ANALYZE jobs, runs, unkeyed;";

const KEY_CONDITIONS: &[&str] = &[
    "id = 1",
    "1 = j.id",
    "id = '1' AND state = 'queued' LIMIT 1",
    "id::text = '1'",
    "id = 1::bigint",
    "id IN (1, 2)",
    "id = ANY ('{1,2}')",
    "id = 1 OR id = 2",
    "id IS NOT DISTINCT FROM 1",
    "NOT id <> 1",
    "(id = 1) IS TRUE",
    "id BETWEEN 1 AND 1",
    "id IN (SELECT 1)",
    "id = (SELECT 1)",
    "EXISTS (SELECT WHERE id = 1)",
    "code = 'a'",
    "code LIKE 'a'",
    "queue = 'fast' AND rank = 1",
    "(queue, rank) IN (('fast', 1), ('fast', 2))",
    "lower(label) = 'one'",
    "slot = 1",
];

const KEY_LOOKUPS: &[&str] = &[
    "SELECT DISTINCT state FROM jobs WHERE id = 1",
    "SELECT state FROM jobs GROUP BY id, state HAVING id = 1",
    "SELECT state FROM jobs AS j (number) WHERE number = 1",
    "SELECT state FROM (SELECT id + 0 AS number, state FROM jobs) AS j WHERE number = 1",
    "WITH j AS (TABLE jobs) SELECT state FROM j WHERE id = 1",
    "SELECT state FROM jobs JOIN (VALUES (1)) AS v (id) USING (id)",
    "SELECT (SELECT state FROM jobs WHERE id = 1)",
    "SELECT 1 IN (SELECT id FROM jobs)",
    "SELECT state FROM job_states WHERE job = 1",
    "SELECT state FROM runs WHERE id = 1",
];

const PROBES: &[&str] = &[
    "SELECT * FROM jobs WHERE state = 'queued'",
    "SELECT * FROM jobs WHERE queue = 'fast'",
    "SELECT * FROM jobs WHERE id > 1",
    "SELECT * FROM jobs WHERE id NOT IN (2, 3) AND code IS NOT NULL",
    "SELECT * FROM jobs WHERE label ILIKE '%o%'",
    "SELECT * FROM (TABLE jobs) AS j WHERE state = 'queued'",
    "SELECT * FROM jobs ORDER BY id",
    "SELECT * FROM runs WHERE state = 'queued'",
    "SELECT * FROM unkeyed WHERE id = 1",
];

#[test]
fn key_lookups_are_forwarded_and_other_filters_are_local() {
    let rig = Rig::on(shared(TABLES), AGENT);
    let mut client = rig.connect("agent");
    let mut direct = rig.database.connect("agent");
    rig.warm(&mut client, "SELECT * FROM job_states LIMIT 10");
    for sql in PROBES {
        let (reply, is_local) = rig.ask(&mut client, sql);
        reply.assert_same(&direct.must(sql));
        assert!(is_local, "{sql}");
    }
    let filtered = KEY_CONDITIONS.iter().map(|condition| format!("SELECT state FROM jobs AS j WHERE {condition}"));
    for sql in filtered.chain(KEY_LOOKUPS.iter().map(|&sql| sql.to_owned())) {
        client.query(&sql).assert_same(&direct.must(&sql));
        assert!(rig.relay.saw(&sql), "{sql}");
    }

    rig.database.run("UPDATE jobs SET state = 'done'");
    for (condition, parameter) in [("id = $1", "1"), ("id = ANY ($1)", "{1}"), ("code LIKE $1", "a")] {
        let sql = format!("SELECT state FROM jobs WHERE {condition}");
        assert_eq!(client.extended(&sql, &[parameter], false).value(), "done", "{sql}");
    }
}
