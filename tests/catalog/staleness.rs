//! Answers that depend on the clock, on objects outside the catalog hash, or on the EXECUTE privilege.

use pgscout::catalog::Reach;
use pgscout::sql::lexer;
use pgscout::types::Settings;

use crate::Taken;
use crate::support::{Database, Rig, eventually};

#[test]
fn a_clock_word_in_a_parameter_is_never_replayed() {
    let rig = Rig::on(Database::isolated(), "warehouse: {billing: metered}");
    let mut client = rig.connect("agent");
    // The engine does not compute `factorial`, so only the replay cache can answer.
    for (comparison, fixed_value, clock_values) in [
        ("$1", "2030-01-01", ["now", " ToDay 10:00"]),
        ("ANY ($1)", "{2030-01-01}", ["{2030-01-01,tomorrow}", r"{yester\day}"]),
    ] {
        let sql = format!("SELECT factorial(count(*)) FROM pg_roles WHERE rolvaliduntil < {comparison}");
        let mut is_replayed = |value| {
            assert_eq!(client.extended(&sql, &[value], false).value(), "1");
            rig.watch(|| client.extended(&sql, &[value], false)).1
        };
        assert!(is_replayed(fixed_value), "{sql}");
        assert_eq!(clock_values.map(is_replayed), [false; 2], "{sql}");
    }
}

#[test]
fn the_clock_and_large_objects_are_not_covered_by_the_catalog_hash() {
    let database = Database::new();
    database.run(
        "CREATE TABLE words (word text, day date);
         CREATE VIEW clock_array AS SELECT word::date[] FROM words;
         CREATE VIEW clock_range AS SELECT word::tstzrange FROM words;
         CREATE VIEW clock_input AS SELECT date_in(textout(word)) FROM words;
         CREATE VIEW clock_offset AS SELECT timezone(word, '10:00+00'::timetz) FROM words;
         CREATE VIEW fixed AS SELECT date_trunc('week', day), word::integer FROM words",
    );
    let catalog = Taken::of(&database, "agent").catalog;
    let views = catalog.relations().iter().filter(|view| view.name.starts_with("clock_") || view.name == "fixed");
    let deterministic: Vec<_> = views.filter(|view| view.deterministic).map(|view| &view.name).collect();
    assert_eq!(deterministic, ["fixed"]);

    let tokens: Vec<_> = lexer::tokens("SELECT has_largeobject_privilege(1, 'SELECT') FROM pg_am").collect();
    let expected = if database.version() >= 18 { Reach::Catalog { estimates: true } } else { Reach::Anything };
    assert_eq!(catalog.reach(&Settings::default(), &tokens), expected);
}

#[test]
fn a_revoked_function_operator_or_cast_is_not_evaluated() {
    let rig = Rig::on(Database::isolated(), "{max_age: 300ms, warehouse: {billing: metered}}");
    for (function, sql) in [
        ("version()", "SELECT version()"),
        ("pg_advisory_unlock_all()", "SELECT pg_advisory_unlock_all()"),
        ("lpad(text, integer, text)", "SELECT lpad('a', 3)"),
        // The snapshot's own queries use neither of these, so the catalog stays readable.
        ("float8(smallint)", "SELECT 1::smallint::float8"),
        ("float4eq(real, real)", "SELECT DISTINCT procost FROM pg_proc WHERE proname = 'version'"),
    ] {
        let mut client = rig.connect("agent");
        rig.warm(&mut client, sql);
        rig.database.run(&format!("RESET ROLE; REVOKE EXECUTE ON FUNCTION pg_catalog.{function} FROM PUBLIC"));
        eventually(&format!("{sql} is denied"), || client.query(sql).sqlstate().as_deref() == Some("42501"));
        rig.settle();
        assert_eq!(client.query(sql).sqlstate().as_deref(), Some("42501"), "{sql}");
        // A refresh may be running, so the route is read from the audit log.
        client.must("SELECT 1");
        let records = rig.proxy.log.recent("agent", 100).unwrap();
        let ping =
            records.iter().filter(|record| record.sql.as_deref() == Some("SELECT 1")).max_by_key(|record| record.time);
        assert!(ping.unwrap().route.unwrap().is_local(), "after {sql}: {ping:?}");
        rig.database.run(&format!("RESET ROLE; GRANT EXECUTE ON FUNCTION pg_catalog.{function} TO PUBLIC"));
    }
}
