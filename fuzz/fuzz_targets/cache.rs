//! The cache's files, past their checksums. The first byte says which: even for a catalog, odd for profiles.

#![no_main]

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use pgscout::catalog::{Catalog, Load, Relation, Row, Source};
use pgscout::engine::{Arguments, Budget};
use pgscout::refresh::snapshot;
use pgscout::route::{Names, Triage};
use pgscout::store::{Store, Stores, sealed};
use pgscout::types::{Column, Oid, Settings, Table, oid};
use pgscout_fuzz::mutation::{or_bytes, replace_string};
use pgscout_fuzz::{ROLE, World, seed};

/// The store's own name for its files' format. Seeding fails if that changes.
const PROFILES_FORMAT: &str = "store 2";
const TOOL_CALLS: [&str; 3] = [
    "SELECT * FROM scout.schema(2000)",
    "SELECT * FROM scout.describe_tables('shop.*')",
    "SELECT * FROM scout.search_catalog('phone orders')",
];

static WORLD: LazyLock<World> = LazyLock::new(|| World::load("cache"));

fuzz_target!(init: seed("cache", seeds()), |input: &[u8]| {
    let Some((kind, body)) = input.split_first() else { return };
    let store = Stores::new(WORLD.config.clone()).of(ROLE);
    if kind.is_multiple_of(2) {
        let Some((catalog, hash)) = snapshot::decode(body) else { return };
        snapshot::encode(&catalog, &hash).ok();
        std::fs::remove_file(profiles_path()).ok();
        store.restore(Some((catalog, hash)));
        look_up_catalog(&store);
    } else {
        sealed::write(&profiles_path(), PROFILES_FORMAT, body).unwrap();
        store.restore(Some(((*WORLD.catalog).clone(), String::new())));
        if store.profiles().is_empty() {
            return;
        }
        look_up_profiles(&store);
    }
    let call = TOOL_CALLS[usize::from(kind / 2) % TOOL_CALLS.len()];
    WORLD.ask(&store, call, &Arguments::default(), &Budget::background(Arc::default())).ok();
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutated = if seed.is_multiple_of(6) { None } else { replace_string(&data[..size], seed) };
    or_bytes(mutated, data, size, max_size)
});

fn profiles_path() -> PathBuf {
    WORLD.store.catalog_path().with_extension("profiles")
}

fn look_up_catalog(store: &Store) {
    let (catalog, settings) = (&*store.catalog().unwrap(), &Settings::default());
    for ty in catalog.all_rows("pg_type") {
        catalog.base_type(ty.oid("oid"), -1).ok();
        catalog.format_type(settings, ty.oid("oid"), Some(ty.int("typtypmod") as i32)).ok();
    }
    for collation in catalog.all_rows("pg_collation") {
        catalog.compare_text(collation.oid("oid"), "a_b", "A c").ok();
    }
    for relation in catalog.relations() {
        catalog.reg_name(settings, oid::REGCLASS, relation.oid).ok();
        let name = format!("{}.{}", catalog.quote_ident(&relation.schema), catalog.quote_ident(&relation.name));
        for sql in [
            format!("SELECT * FROM {name} LIMIT 0"),
            format!(
                "SELECT has_table_privilege({0}, 'select'), obj_description({0}), current_schemas(true)",
                relation.oid
            ),
        ] {
            Triage::of(sql.as_bytes(), Names { store, catalog: Some(catalog), settings });
            WORLD.ask(store, &sql, &Arguments::default(), &Budget::inline()).ok();
        }
    }
}

fn look_up_profiles(store: &Store) {
    for relation in store.profiles().keys().filter_map(|&oid| WORLD.catalog.relation(oid)) {
        store.is_due(relation.oid, Duration::ZERO);
        for attribute in &relation.attributes {
            if store.list(&WORLD.catalog, relation, attribute.field.column).is_ok() {
                let sql = format!(
                    "SELECT DISTINCT {} FROM {}.{} ORDER BY 1",
                    attribute.field.name, relation.schema, relation.name
                );
                WORLD.ask(store, &sql, &Arguments::default(), &Budget::inline()).ok();
            }
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let path = profiles_path();
    let values_path = path.with_file_name("values").join(path.file_stem().unwrap());
    let profiles = sealed::read(&values_path, PROFILES_FORMAT).unwrap();
    let catalogs = WORLD.catalog.relations().iter().zip((0..6).step_by(2).cycle());
    let catalogs =
        catalogs.map(|(relation, kind)| [vec![kind], snapshot::encode(&around(relation), "").unwrap()].concat());
    catalogs.chain([1, 3, 5].map(|kind| [&[kind], &profiles[..]].concat())).collect()
}

/// A catalog small enough to fuzz: what it says of one relation and its neighbours, and little else.
fn around(relation: &Relation) -> Catalog {
    const KEYS: [&str; 6] = ["oid", "attrelid", "conrelid", "indrelid", "objoid", "ev_class"];
    let types = relation.attributes.iter().flat_map(|attribute| [attribute.declared_type, attribute.field.type_oid]);
    let neighbours = relation.children.iter().chain(&relation.reads).chain(&relation.partition_of).copied();
    let wanted: Vec<Oid> = types.chain(neighbours).chain([relation.oid, oid::BOOL, oid::INT4, oid::TEXT]).collect();
    let shorten = |table: &Arc<Table>| {
        let is_wanted = |row: &Row| {
            table.rows < 16 || row.index() + 2 >= table.rows || KEYS.iter().any(|key| wanted.contains(&row.oid(key)))
        };
        let rows: Vec<_> = Row::all(table).filter(is_wanted).map(Row::index).collect();
        let column = |column: &Column| Column {
            cells: Arc::new(rows.iter().map(|&row| column.cells.get(row).clone()).collect()),
            ..column.clone()
        };
        Arc::new(Table { columns: table.columns.iter().map(column).collect(), rows: rows.len() })
    };
    let catalog = &WORLD.catalog;
    let is_needed = |name| {
        Source::named(name).is_some_and(|source| matches!(source.load, Load::Core | Load::Essential | Load::Apart))
    };
    let parts = catalog.parts().iter().filter(|(name, _)| is_needed(name));
    let parts = parts.map(|(&name, table)| (name, table.as_ref().map(shorten))).collect();
    Catalog::new(catalog.dialect(), catalog.greeting().to_vec(), parts)
}
