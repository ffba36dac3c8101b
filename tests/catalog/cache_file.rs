//! A snapshot on disk.

use std::sync::Arc;

use pgscout::catalog::{Catalog, Row};
use pgscout::explore::hints;
use pgscout::refresh::snapshot;
use pgscout::types::{Column, Settings, Table};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::Database;
use crate::{Taken, crowded};

#[test]
fn a_saved_snapshot_comes_back_whole_or_not_at_all() {
    let taken = Taken::of(&crowded(Database::new()), "agent");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("catalog");
    assert!(snapshot::load(&path).is_none());
    snapshot::save(&taken.catalog, &taken.hash, &path).unwrap();

    let (loaded, hash) = snapshot::load(&path).unwrap();
    assert_eq!(
        (hash, loaded.greeting(), loaded.parts().len()),
        (taken.hash, taken.catalog.greeting(), taken.catalog.parts().len())
    );
    for (name, table) in taken.catalog.parts() {
        let [saved, loaded] = [table, &loaded.parts()[name]].map(|table| {
            let columns = table.as_ref()?.columns.iter();
            Some(
                columns
                    .map(|c| (&c.field, c.declared_type, c.collation, c.keeping, c.cells.dictionary(), c.cells.codes()))
                    .collect::<Vec<_>>(),
            )
        });
        assert!(saved == loaded, "{name}");
    }

    let mut bytes = std::fs::read(&path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    for damaged in [&bytes[..], &bytes[..middle], &[]] {
        std::fs::write(&path, damaged).unwrap();
        assert!(snapshot::load(&path).is_none());
    }
}

/// Past the checksum, as if it had been damaged before it was written.
#[test]
fn damaged_contents_never_panic() {
    let catalog = Taken::of(&Database::new(), "agent").catalog;
    let last_rows = |table: &Arc<Table>| {
        let rows = table.rows.min(8);
        let shorten = |column: &Column| {
            let values = Row::all(table).skip(table.rows - rows).map(|row| column.cells.get(row.index()).clone());
            Column { cells: Arc::new(values.collect()), ..column.clone() }
        };
        Arc::new(Table { columns: table.columns.iter().map(shorten).collect(), rows })
    };
    let core = catalog.parts().iter().filter(|(name, _)| !name.contains('.') && !name.contains("_definitions"));
    let parts = core.map(|(&name, table)| (name, table.as_ref().map(last_rows))).collect();
    let bytes = snapshot::encode(&Catalog::new(catalog.dialect(), catalog.greeting().to_vec(), parts), "").unwrap();

    let mut random = StdRng::seed_from_u64(1);
    let mut accepted = 0;
    for _ in 0..200 {
        let mut damaged = bytes.clone();
        damaged[random.random_range(0..bytes.len())] = [0, 1, b'9', 0x7f, 0xff][random.random_range(0..5)];
        accepted += usize::from(snapshot::decode(&damaged).is_some());
        assert!(snapshot::decode(&bytes[..random.random_range(0..bytes.len() / 8)]).is_none());
    }
    assert!((1..200).contains(&accepted), "{accepted}");
}

#[test]
fn a_table_that_is_its_own_partition_hangs_no_lookup() {
    let catalog = Taken::of(&Database::new(), "agent").catalog;
    let mut inherits = catalog.table("pg_inherits").unwrap().clone();
    let [child, parent] = ["inhrelid", "inhparent"]
        .map(|name| inherits.columns.iter().position(|column| column.field.name == name).unwrap());
    inherits.columns[parent].cells = inherits.columns[child].cells.clone();
    let mut parts = catalog.parts().clone();
    parts.insert("pg_inherits", Some(inherits.into()));
    let damaged = Catalog::new(catalog.dialect(), catalog.greeting().to_vec(), parts);
    assert!(damaged.relations().iter().any(|relation| relation.partition_of == Some(relation.oid)));

    let hint = hints::nearest_names(&damaged, &Settings::default(), "TABLE shop.ordrs", "42P01", Some(7));
    assert!(hint.unwrap().contains("shop.orders"));
}
