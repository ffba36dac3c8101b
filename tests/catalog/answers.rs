//! Stored relations and information functions, through the proxy and beside Postgres.

use itertools::Itertools;
use pgscout::catalog::{Load, SOURCES};
use pgscout::types::Keeping;

use crate::support::{Client, Database, Rig};
use crate::{Taken, crowded};

const METERED: &str = "warehouse: {billing: metered}";

/// What is wrong with the proxy's answer, if anything. With `may_fetch` it gets a second try at being local.
fn fault(rig: &Rig, [proxied, direct]: &mut [Client; 2], sql: &str, may_fetch: bool) -> Option<String> {
    let expected = direct.must(sql).unordered();
    let (mut reply, mut local) = rig.ask(proxied, sql);
    if may_fetch && !local && !rig.relay.saw(sql) {
        (reply, local) = rig.ask(proxied, sql);
    }
    let problem = reply.unordered().difference(&expected).or((!local).then(|| "not local".to_owned()));
    problem.map(|problem| format!("{sql}\n    {problem:.600}"))
}

/// On a server of its own, since other tests' databases and roles would show in the shared catalogs.
#[test]
fn stored_relations_are_exact_at_first_sight() {
    let database = crowded(Database::isolated());
    let rig = Rig::on(database, METERED);
    let mut faults = Vec::new();
    for role in ["agent", "intern"] {
        let catalog = Taken::of(&rig.database, role).catalog;
        let mut clients = [rig.connect(role), rig.database.connect(role)];
        for source in SOURCES.iter().filter(|source| !source.is_fact && source.load != Load::FirstUse) {
            let Ok(table) = catalog.table(source.name) else { continue };
            let is_settled =
                |keeping| keeping == Keeping::Exact || keeping == Keeping::Estimate && source.is_unhashed();
            let columns = table.columns.iter().filter(|column| is_settled(column.keeping));
            let sql = format!(
                "SELECT {} FROM {}",
                columns.map(|column| format!("\"{}\"", column.field.name)).join(", "),
                source.name
            );
            faults.extend(fault(&rig, &mut clients, &sql, false));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn information_functions_are_exact() {
    let rig = Rig::on(crowded(Database::isolated()), METERED);
    let version = rig.database.version();
    let lines = include_str!("functions.sql").lines().filter(|line| line.starts_with("SELECT"));
    let queries = lines.filter_map(|line| match line.split_once(" -- since ") {
        Some((sql, since)) => (version >= since.parse().unwrap()).then_some(sql),
        None => Some(line),
    });
    let mut faults = Vec::new();
    for (role, path) in [("agent", None), ("intern", None), ("agent", Some("lab, shop, public"))] {
        let startup = path.map(|path| ("search_path", path));
        let mut clients =
            [rig.connect_with(role, startup.as_slice()), rig.database.connect_with(role, startup.as_slice())];
        for sql in queries.clone() {
            faults.extend(fault(&rig, &mut clients, sql, path.is_some()).map(|fault| format!("{role}: {fault}")));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn errors_and_live_data_come_from_the_warehouse() {
    let rig = Rig::on(crowded(Database::new()), METERED);
    let (mut proxied, mut direct) = (rig.connect("intern"), rig.database.connect("intern"));
    for sql in [
        "SELECT 'finance.invoices'::regclass",
        "SELECT to_regclass('finance.invoices')",
        "SELECT 'none'::regtype",
        "SELECT has_table_privilege('none', 'SELECT')",
        "SELECT has_table_privilege('shop.orders', 'USAGE')",
        "SELECT has_table_privilege('nobody', 'shop.orders', 'SELECT')",
        "SELECT has_sequence_privilege('shop.orders', 'USAGE')",
        "SELECT has_column_privilege('shop.orders', 'none', 'SELECT')",
        "SELECT pg_has_role('public', 'agent', 'MEMBER')",
        "SELECT pg_get_serial_sequence('shop.orders', 'none')",
        "SELECT pg_get_functiondef('lab.total'::regproc)",
        "SELECT current_setting('app.none')",
        "SELECT rolpassword FROM pg_authid",
        "SELECT subconninfo FROM pg_subscription",
        "SELECT most_common_vals::text FROM pg_stats WHERE tablename = 'stores'",
        "SELECT last_value FROM pg_sequences",
    ] {
        let (reply, local) = rig.ask(&mut proxied, sql);
        assert_eq!((reply.difference(&direct.query(sql)), local), (None, false), "{sql}");
    }
}
