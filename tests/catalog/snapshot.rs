//! What a snapshot holds, and when its hash changes.

use pgscout::catalog::{Load, RelationKind, SOURCES};
use pgscout::refresh::snapshot;
use pgscout::types::{Keeping, Need, Remedy, Settings};

use crate::support::Database;
use crate::{FOREIGN_TABLE, Taken, crowded};

#[test]
fn every_part_can_be_read() {
    let database = crowded(Database::isolated());
    let mut taken = Taken::of(&database, "postgres");
    for source in SOURCES.iter().filter(|source| !matches!(source.load, Load::Apart | Load::Essential)) {
        let catalog = match source.load {
            Load::FirstUse => taken.with_part(source.name, &Settings::default()).unwrap().unwrap(),
            _ => taken.catalog.clone(),
        };
        let exists =
            source.is_fact || database.run(&format!("SELECT to_regclass('{}') IS NOT NULL", source.name)).trim() == "t";
        assert_eq!(catalog.table(source.name).is_ok(), exists, "{}", source.name);
    }
}

#[test]
fn secrets_and_table_values_are_never_stored() {
    let database = crowded(Database::new());
    database.run(&format!(
        "{FOREIGN_TABLE};
         CREATE TABLE lab.diary AS SELECT 'common-value' AS entry FROM generate_series(1, 50); ANALYZE lab.diary;
         RESET ROLE;
         ALTER SERVER archive OPTIONS (ADD api_token 'server-secret');
         ALTER ROLE intern IN DATABASE {} SET app.password = 'setting-secret'",
        database.name
    ));
    let taken = Taken::of(&database, "postgres");
    let bytes = snapshot::encode(&taken.catalog, &taken.hash).unwrap();
    let holds = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
    assert!(holds("diary") && holds("aisle=7"));
    for secret in ["common-value", "mapping-secret", "server-secret", "setting-secret", "SCRAM-SHA-256$"] {
        assert!(!holds(secret), "{secret}");
    }
    let keeping = |part, name: &str| {
        taken.catalog.table(part).unwrap().columns.iter().find(|column| column.field.name == name).unwrap().keeping
    };
    assert_eq!(keeping("pg_foreign_server", "srvoptions"), Keeping::Withheld);
    assert_eq!(keeping("pg_stats", "most_common_vals"), Keeping::Withheld);
    assert_eq!(keeping("pg_class", "reltuples"), Keeping::Estimate);
}

#[test]
fn parts_behind_a_lock_are_fetched_later() {
    let database = Database::isolated();
    let mut holder = database.connect("agent");
    holder.must("BEGIN; LOCK shop.orders");
    let mut taken = Taken::of(&database, "agent");
    let declined = taken.catalog.table("view_definitions").unwrap_err();
    assert_eq!(*declined.remedy(), Remedy::Fetch(Need::CatalogPart("view_definitions")));
    assert!(taken.catalog.relations().iter().any(|relation| relation.name == "orders"));
    assert!(taken.with_part("view_definitions", &Settings::default()).is_err_and(|error| error.is_passing()));
    holder.must("ROLLBACK");
    let whole = taken.with_part("view_definitions", &Settings::default()).unwrap().unwrap();
    assert!(whole.table("view_definitions").unwrap().rows > 0);
}

#[test]
fn the_hash_follows_the_catalog_and_nothing_else() {
    let database = Database::isolated();
    let mut client = database.connect("postgres");
    // The first temporary object makes a schema, which stays.
    client.must("CREATE TEMP TABLE first ()");
    let mut taken = Taken::of(&database, "intern");
    assert!(taken.catalog.all_rows("pg_class").all(|row| row.text("relpersistence") != "t"));
    assert!(taken.catalog.all_rows("pg_tables").all(|row| row.text("tablename") != "first"));

    let mut reader = database.connect_with("intern", &[("TimeZone", "Asia/Tokyo"), ("search_path", "shop")]);
    let query = format!("SELECT {}", snapshot::hash_expression(taken.catalog.version()));
    let mut last = taken.hash.clone();
    let mut changes = |statement: &str| {
        client.must(statement);
        let hash = reader.must(&query).value();
        hash != std::mem::replace(&mut last, hash.clone())
    };
    for statement in [
        "CREATE TEMP TABLE scratch (id serial PRIMARY KEY, note text DEFAULT 'x' CHECK (note <> ''))",
        "CREATE TEMP VIEW glance AS SELECT * FROM shop.orders",
        "DROP TABLE scratch",
        "UPDATE shop.stores SET id = id",
        "ANALYZE shop.orders",
    ] {
        assert!(!changes(statement), "{statement}");
    }
    for statement in [
        "ALTER TABLE stock.depots ADD COLUMN note text",
        "ALTER TABLE stock.depots ALTER note SET DEFAULT 'x'",
        "COMMENT ON TABLE stock.depots IS 'new'",
        "COMMENT ON TABLE stock.depots IS NULL",
        "ALTER TYPE shop.order_status RENAME VALUE 'paid' TO 'settled'",
        "ALTER SEQUENCE finance.invoice_numbers INCREMENT 5",
        "GRANT SELECT (city) ON stock.depots TO intern",
        "ALTER POLICY own_notes ON hr.notes USING (true)",
        "ALTER TABLE shop.orders DISABLE TRIGGER touch",
        "ALTER FUNCTION shop.with_tax VOLATILE",
        "ALTER EXTENSION plpgsql ADD TABLE stock.depots",
        "ALTER ROLE intern NOINHERIT",
        "ALTER ROLE intern VALID UNTIL '2999-01-01'",
        "ALTER ROLE intern SET work_mem = '5MB'",
        "REVOKE intern FROM agent",
    ] {
        assert!(changes(statement), "{statement}");
    }
    assert!(taken.with_part("database_sizes", &Settings::default()).unwrap().is_none());
}

#[test]
fn estimates_are_renewed_within_a_generation() {
    let database = Database::isolated();
    let mut taken = Taken::of(&database, "agent");
    database.run("ANALYZE stock.incoming");
    let renewal = snapshot::renew_estimates(&mut taken.upkeep, &taken.catalog, &taken.hash);
    let renewed = taken.runtime.block_on(renewal).unwrap().unwrap();
    let rows = [&taken.catalog, &renewed]
        .map(|catalog| catalog.relations().iter().find(|relation| relation.name == "incoming").unwrap().estimated_rows);
    assert_eq!(rows, [None, Some(150)]);
    assert_eq!(renewed.generation(), taken.catalog.generation());
}

#[test]
fn relations_are_described_as_the_role_sees_them() {
    let database = crowded(Database::new());
    let catalog = Taken::of(&database, "intern").catalog;
    let named = |schema: &str, name: &str| {
        catalog.relations().iter().find(|relation| relation.schema == schema && relation.name == name).unwrap()
    };
    let readable = named("hr", "employees").attributes.iter().filter(|attribute| attribute.readable);
    assert_eq!(
        readable.map(|attribute| &attribute.field.name).collect::<Vec<_>>(),
        ["id", "full_name", "department_id"]
    );

    let payments = named("finance", "payments");
    assert_eq!((payments.kind, payments.children.len()), (RelationKind::Partitioned, 3));
    assert_eq!(
        payments.estimated_rows.unwrap().to_string(),
        database.run("SELECT count(*) FROM finance.payments").trim()
    );

    let keys = &named("lab", "mentions").foreign_keys;
    assert_eq!(keys.iter().map(|key| key.target).collect::<Vec<_>>(), [named("lab", "events").oid]);
    assert_eq!(named("lab", "events").primary_key, [1, 2]);

    let open_orders = named("shop", "open_orders");
    assert!(open_orders.deterministic && open_orders.reads.contains(&named("shop", "customers").oid));
    assert!(!named("finance", "overdue_invoices").deterministic && !named("lab", "both_orders").deterministic);

    let described = database.connect("agent").must("SELECT * FROM public.all_types LIMIT 0").columns();
    let fields = named("public", "all_types").attributes.iter().map(|attribute| &attribute.field);
    let fields: Vec<_> = fields.map(|field| (field.column, field.type_oid, field.type_len, field.type_mod)).collect();
    assert_eq!(fields, described.iter().map(|c| (c.number, c.type_oid, c.size, c.modifier)).collect::<Vec<_>>());
}
