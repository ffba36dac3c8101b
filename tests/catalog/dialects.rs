//! Warehouses that are not a known Postgres, played by a Postgres that says it is something else.

use pgscout::catalog::{Catalog, Dialect, Reach, Relation, RelationKind};
use pgscout::sql::lexer;
use pgscout::types::Settings;

use crate::Taken;
use crate::support::{Database, Rig};

fn claiming(version: &str) -> Database {
    let database = Database::new();
    database.run(&format!(
        "RESET ROLE;
         ALTER FUNCTION pg_catalog.version RENAME TO true_version;
         CREATE FUNCTION pg_catalog.version() RETURNS text LANGUAGE sql AS $$SELECT '{version}'$$"
    ));
    database
}

fn named<'a>(catalog: &'a Catalog, name: &str) -> &'a Relation {
    catalog.relations().iter().find(|relation| relation.name == name).unwrap()
}

fn reach(catalog: &Catalog, sql: &str) -> Reach {
    catalog.reach(&Settings::default(), &lexer::tokens(sql).collect::<Vec<_>>())
}

#[test]
fn redshift_row_counts_come_from_svv_table_info() {
    let database = claiming("PostgreSQL 8.0.2 on i686-pc-linux-gnu, Redshift 1.0.77467");
    database.run(
        r#"CREATE VIEW svv_table_info AS SELECT 'shop' AS "schema", 'stores' AS "table", 12400.000000 AS tbl_rows"#,
    );
    let Taken { catalog, hash, .. } = Taken::of(&database, "agent");
    assert_eq!((catalog.dialect(), hash.as_str()), (Dialect::Redshift, ""));
    assert_eq!(named(&catalog, "stores").estimated_rows, Some(12_400));
    assert_eq!(reach(&catalog, "SELECT listagg(name, ',') FROM svv_tables"), Reach::Harmless);

    // Only some users may read it.
    let catalog = Taken::of(&database, "intern").catalog;
    assert_ne!(named(&catalog, "stores").estimated_rows, Some(12_400));
}

#[test]
fn another_engine_is_read_from_information_schema() {
    let database = claiming("CockroachDB CCL v25.1.0");
    let catalog = Taken::of(&database, "agent").catalog;
    assert_eq!(catalog.dialect(), Dialect::Other);
    assert!(catalog.table("pg_class").is_err());
    assert_eq!(named(&catalog, "open_orders").kind, RelationKind::View);
    assert!(named(&catalog, "notes").row_security && !named(&catalog, "depots").row_security);
    let described = database.connect("agent").must("SELECT * FROM shop.products LIMIT 0").columns();
    let types =
        named(&catalog, "products").attributes.iter().map(|column| (column.field.type_oid, column.field.type_mod));
    assert!(types.eq(described.iter().map(|column| (column.type_oid, column.modifier))));
    let columns = named(&catalog, "depots").attributes.iter().map(|column| (&*column.field.name, &*column.type_name));
    assert_eq!(columns.take(2).collect::<Vec<_>>(), [("id", "integer"), ("city", "text")]);
    assert_eq!(
        reach(&catalog, "SELECT lower(table_name) FROM information_schema.tables"),
        Reach::Catalog { estimates: true }
    );
    assert_eq!(reach(&catalog, "SELECT count(*) FROM shop.orders"), Reach::Harmless);
    assert_eq!(reach(&catalog, "SELECT * FROM shop.orders_of(1)"), Reach::Anything);
}

#[test]
fn a_closed_pg_catalog_falls_back_to_information_schema() {
    let database = Database::new();
    database.run("RESET ROLE; REVOKE SELECT ON pg_proc FROM PUBLIC");
    let catalog = Taken::of(&database, "agent").catalog;
    assert_eq!(catalog.dialect(), Dialect::Other);
    assert_eq!(named(&catalog, "stores").schema, "shop");
}

#[test]
fn redshift_tables_are_sampled_only_where_policies_are_ruled_out() {
    let database = claiming("PostgreSQL 8.0.2 on i686-pc-linux-gnu, Redshift 1.0.77467");
    database.run(
        "CREATE VIEW svv_user_grants AS SELECT 'agent' AS user_name, 'sys:secadmin' AS role_name;
         CREATE VIEW svv_rls_relation AS
             SELECT 'shop' AS relschema, 'orders' AS relname, true AS is_rls_on WHERE current_user = 'agent';
         CREATE VIEW svv_attached_masking_policy AS
             SELECT 'shop' AS schema_name, 'products' AS table_name WHERE current_user = 'agent';
         GRANT SELECT ON svv_user_grants, svv_rls_relation, svv_attached_masking_policy TO intern",
    );
    let rig = Rig::on(database, "");
    for (role, table, is_sampled) in [
        ("agent", "stores", true),
        ("agent", "orders", false),
        ("agent", "products", false),
        ("intern", "stores", false),
    ] {
        let mut client = rig.connect(role);
        let sql = format!("SELECT * FROM shop.{table} LIMIT 2");
        client.must(&sql);
        assert_eq!(rig.ask(&mut client, &sql).1, is_sampled, "{role}: {sql}");
    }

    let unknown_engine = Taken::of(&claiming("PostgreSQL 9.5 on x86_64 (Materialize 0.1)"), "agent").catalog;
    assert_eq!(named(&unknown_engine, "stores").no_sample_reason, Some("row security or masking cannot be ruled out"));
}

#[test]
fn cockroachdb_hidden_columns_and_system_schemas_are_left_out() {
    let database = claiming("CockroachDB CCL v25.1.0");
    database.run(
        "CREATE TABLE keyless AS SELECT 1 AS n, 2 AS rowid;
         CREATE SCHEMA crdb_internal CREATE TABLE jobs (id integer);
         RESET ROLE;
         ALTER VIEW information_schema.columns RENAME TO standard_columns;
         CREATE VIEW information_schema.columns AS
             SELECT *, CASE column_name WHEN 'rowid' THEN 'YES' ELSE 'NO' END AS is_hidden
             FROM information_schema.standard_columns;
         GRANT SELECT ON information_schema.columns TO PUBLIC",
    );
    let rig = Rig::on(database, "warehouse: {billing: metered}");
    let mut client = rig.connect("agent");
    assert_eq!(rig.warm(&mut client, "SELECT * FROM keyless LIMIT 1").lines(), ["1"]);
    let (reply, is_local) = rig.ask(&mut client, "SELECT rowid FROM keyless LIMIT 1");
    assert_eq!((reply.value().as_str(), is_local), ("2", false));

    let catalog = Taken::of(&rig.database, "agent").catalog;
    assert!(catalog.relations().iter().all(|relation| relation.schema != "crdb_internal"));
    assert_eq!(reach(&catalog, "SELECT * FROM crdb_internal.jobs"), Reach::Harmless);
}
