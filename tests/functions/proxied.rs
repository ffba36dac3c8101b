//! Values that reach functions through the proxy: sampled cells and parameters.

use pgscout::types::oid;

use crate::support::{Database, Rig, message};

const TABLE: &str = r#"
    CREATE TABLE public.moments (day date, clock timestamp, instant timestamptz, id uuid, raw bytea, ratio float8);
    INSERT INTO public.moments VALUES
        ('2024-02-29', '2026-03-29 01:30:00.25', '2026-12-31 20:00Z', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '\x00ff', 0.1);
    ANALYZE public.moments"#;

fn rig() -> Rig {
    let database = Database::new();
    database.run(TABLE);
    Rig::on(database, "")
}

#[test]
fn sampled_values_are_computed_with_in_the_sessions_zone() {
    let rig = rig();
    for zone in ["UTC", "Asia/Kolkata", "America/Los_Angeles"] {
        let startup = [("TimeZone", zone)];
        let (mut proxied, mut direct) =
            (rig.connect_with("agent", &startup), rig.database.connect_with("agent", &startup));
        rig.warm(&mut proxied, "SELECT * FROM moments LIMIT 1");
        for expressions in [
            "row_to_json(moments), moments::text",
            "instant::date, instant::timestamp, date_part('hour', instant), date_part('epoch', instant)",
            "to_char(instant, 'Dy DD Mon YYYY HH24:MI'), instant AT TIME ZONE 'UTC', date_trunc('week', clock)",
            "day < clock, day + 1, id::text, encode(raw, 'base64'), ratio * 3",
        ] {
            let sql = format!("SELECT {expressions} FROM moments LIMIT 1");
            for binary in [false, true] {
                let (reply, local) = rig.watch(|| proxied.extended(&sql, &[], binary));
                reply.assert_same(&direct.extended(&sql, &[], binary));
                assert!(local, "{sql} in {zone}");
            }
        }
    }
}

#[test]
fn binary_parameters_are_read_as_postgres_reads_them() {
    let rig = rig();
    let (mut proxied, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
    let cases = [
        (oid::BOOL, "true"),
        (oid::CHAR, "'r'::\"char\""),
        (oid::NAME, "'Größe'::name"),
        (oid::INT2, "(-2)::int2"),
        (oid::OID, "4294967295::oid"),
        (oid::REGCLASS, "'pg_class'::regclass"),
        (oid::FLOAT4, "0.1::float4"),
        (oid::NUMERIC, "-12345.06780"),
        (oid::JSONB, "'{\"b\": 1, \"a\": []}'::jsonb"),
        (oid::TEXT_ARRAY, "'[0:1]={a,NULL}'::text[]"),
        (oid::DATE, "'1999-12-31'::date"),
        (oid::TIMESTAMPTZ, "'1969-07-20 20:17:40.5Z'::timestamptz"),
        (oid::UUID, "id FROM moments"),
        (oid::BYTEA, "raw FROM moments"),
    ];
    for (type_oid, source) in cases {
        let whole = direct.extended(&format!("SELECT {source}"), &[], true).raw_rows().remove(0).remove(0).unwrap();
        // A value that is cut short is either another value or an error.
        for (bytes, is_whole) in [(&whole[..], true), (&whole[..whole.len() - 1], false)] {
            let messages = [
                message::parse("", "SELECT $1, $1::text", &[type_oid]),
                message::bind_with("", "", &[1], &[Some(bytes)], &[1, 0]),
                message::execute("", 0),
                message::sync(),
            ];
            let (reply, local) = rig.watch(|| proxied.exchange(&messages));
            reply.assert_same(&direct.exchange(&messages));
            assert!(local || !is_whole, "{source}");
        }
    }
}
