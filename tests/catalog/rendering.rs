//! Deparsed SQL under other settings: a translation must be what the warehouse prints.

use itertools::Itertools;
use pgscout::catalog::{Catalog, Row, SOURCES, Source};
use pgscout::types::{Eval, Need, Remedy, Settings, Value};

use crate::support::Database;
use crate::{Taken, crowded, settings};

const SESSIONS: &[&[(&str, &str)]] = &[
    &[("search_path", "shop")],
    &[("search_path", "shop, public")],
    &[("search_path", "lab, public, shop")],
    &[("search_path", "public, lab")],
    &[("search_path", "lab, pg_catalog")],
    &[("search_path", "\"order\", finance, \"Legacy Import\", nowhere")],
    &[("search_path", "information_schema")],
    &[("search_path", "\"\"")],
    &[("timezone", "Asia/Tokyo")],
    &[("datestyle", "German, DMY"), ("intervalstyle", "iso_8601")],
    &[("extra_float_digits", "-3"), ("bytea_output", "escape")],
    &[("standard_conforming_strings", "off")],
    &[("quote_all_identifiers", "on")],
];

fn cell(catalog: &Catalog, settings: &Settings, source: &Source, column: &str, row: usize) -> Eval<Option<Value>> {
    catalog.deparsed(settings, source.name, column, |table| Row::all(table).nth(row))
}

#[test]
fn translations_are_exact() {
    let database = crowded(Database::isolated());
    let mut taken = Taken::of(&database, "agent");
    let mut wrong = Vec::new();
    for pairs in SESSIONS {
        let (session, mut translated) = (settings(pairs), 0);
        for source in SOURCES.iter().filter(|source| !source.deparsed.is_empty()) {
            let (rows, fetched) =
                (taken.catalog.table(source.name).unwrap().rows, taken.with_part(source.name, &session));
            let Some(fetched) = fetched.unwrap() else { panic!("the catalog changed") };
            for column in source.deparsed {
                // As a bag, since some views sort their rows by this very text.
                let mut printed = (0..rows).map(|row| cell(&fetched, &session, source, column, row).unwrap()).counts();
                for row in 0..rows {
                    match cell(&taken.catalog, &session, source, column, row) {
                        Ok(got) => match printed.get_mut(&got) {
                            Some(left @ 1..) => (*left, translated) = (*left - 1, translated + 1),
                            _ => wrong.push(format!("{pairs:?} {}.{column}: {got:?}", source.name)),
                        },
                        Err(declined) => assert_eq!(*declined.remedy(), Remedy::Fetch(Need::CatalogPart(source.name))),
                    }
                }
            }
        }
        assert!(translated > 1_000, "{pairs:?}");
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_ordinary_schema_needs_no_fetch() {
    let catalog = Taken::of(&Database::new(), "agent").catalog;
    let mut fetched = Vec::new();
    for path in ["shop", "shop, public", "finance, hr", "pg_catalog"] {
        let session = settings(&[("search_path", path), ("timezone", "Etc/UTC"), ("extra_float_digits", "3")]);
        for source in SOURCES.iter().filter(|source| !source.name.contains("function_") && !source.is_prose) {
            let rows = 0..catalog.table(source.name).map_or(0, |table| table.rows);
            for (row, column) in rows.flat_map(|row| source.deparsed.iter().map(move |column| (row, column))) {
                if cell(&catalog, &session, source, column, row).is_err() {
                    let text = cell(&catalog, &Settings::default(), source, column, row);
                    fetched.push(format!("{path}: {}.{column}: {:.300}", source.name, format!("{text:?}")));
                }
            }
        }
    }
    assert!(fetched.is_empty(), "{}", fetched.join("\n"));
}
