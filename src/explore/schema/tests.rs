use proptest::collection::{btree_map, btree_set, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::*;
use crate::explore::learnings::Notes;
use crate::explore::{Link, Table, View};
use crate::profile::{ColumnProfile, Distinct, Profiles, TableProfile};

/// Gives every column these values.
fn profiles(view: &View, values: &[String]) -> Profiles {
    let distinct = Some(Distinct::All { values: values.to_vec(), has_null: false });
    let column = ColumnProfile { null_fraction: Some(0.5), distinct };
    let profile = |table: &Table| TableProfile {
        profiled_at: jiff::Timestamp::UNIX_EPOCH,
        estimated_rows: Some(1234),
        newest: None,
        columns: table.columns.iter().map(|of| (of.name.clone(), column.clone())).collect(),
        observations: Default::default(),
    };
    view.tables.iter().map(|table| (table.oid, profile(table).into())).collect()
}

fn parse(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("{error} in\n{text}"))
}

fn awkward_text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[a-c]{1,3}",
        "(null|yes|No|~|1e3|0x1f|inf|nan|_1|<<|---|\\.\\.\\.|\\*a|&a|!!int|\\? |- )",
        "[-:#,'\"\\\\\\[\\]{}|>%@` \n\r\t\u{1}\u{7f}\u{85}\u{a0}\u{2028}\u{feff}\u{ffff}é東😀a]{1,12}",
        vec(any::<char>(), 1..15).prop_map(String::from_iter),
    ]
}

fn awkward_tables() -> impl Strategy<Value = Vec<Table>> {
    let table = (btree_set(awkward_text(), 1..11), awkward_text(), vec(awkward_text(), 0..11), any::<usize>());
    btree_map(awkward_text(), btree_map(awkward_text(), table, 1..6), 1..4).prop_map(|schemas| {
        let mut tables = Vec::new();
        for (schema, named) in schemas {
            for (name, (columns, comment, labels, pick)) in named {
                let mut table = Table::sketch(tables.len() as u32, &schema, &name, columns.iter().map(String::as_str));
                table.columns[0].comment = Some(comment.clone());
                table.columns[0].type_name = comment.clone();
                table.columns[0].enum_labels = Some(labels.into());
                table.comment = Some(comment);
                table.primary_key = (0..columns.len().min(pick % 3)).collect();
                table.references =
                    vec![Link { columns: vec![0], other: pick % (tables.len() + 1), other_columns: vec![0] }];
                tables.push(table);
            }
        }
        tables
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_schema_fits_any_budget_as_valid_yaml(
        tables in awkward_tables(),
        values in vec(awkward_text(), 0..3),
        shares in vec(0.0..1.0f64, 6),
    ) {
        let view = View::with("agent", tables, &[]);
        let (profiles, notes) = (profiles(&view, &values), Notes::default());
        let facts = Facts { view: &view, profiles: &profiles, notes: &notes, now: jiff::Timestamp::UNIX_EPOCH, is_confirmed: true };
        let full = render(&facts, usize::MAX);
        let parsed = parse(&full);
        for (at, table) in view.tables.iter().enumerate() {
            let columns = Value::from_iter(table.columns.iter().map(|column| column.sql_name.as_str()));
            for entry in [&parsed["schemas"][&table.sql_schema][&table.sql_name], &parse(&facts.in_full(at))[table.qualified()]] {
                prop_assert_eq!(entry["description"].as_str(), table.comment.as_deref());
                prop_assert_eq!(&entry["columns"], &columns);
            }
        }
        for share in shares {
            let budget = (share.powi(3) * full.len() as f64) as usize;
            let text = render(&facts, budget);
            prop_assert!(text.chars().count() <= budget);
            prop_assert_eq!(&text, &render(&facts, budget));
            parse(&text);
        }
    }
}

#[test]
fn detail_goes_in_order_and_names_go_last() {
    let mut tables = Vec::new();
    for (schema, number) in ["prod", "staging"].into_iter().cartesian_product(b'a'..=b'l') {
        let name = format!("table_{}", number as char);
        let columns = (b'a'..=b'l').map(|column| format!("{name}_{}", column as char)).collect_vec();
        let mut table = Table::sketch(tables.len() as u32, schema, &name, columns.iter().map(String::as_str));
        table.comment = Some("Prose".to_owned());
        if number != b'l' {
            let other = tables.len() + usize::from(b'l' - number);
            table.references.push(Link { columns: vec![0], other, other_columns: vec![0] });
        }
        tables.push(table);
    }
    tables[0].columns[1].type_name = "mood".to_owned();
    tables[0].columns[1].enum_labels = Some((0..20).map(|label| format!("mood{label}")).collect());
    tables[12].columns[1] = tables[0].columns[1].clone();
    let view = View::with("agent", tables, &[]);
    let (profiles, notes) = (profiles(&view, &["x".to_owned()]), Notes::default());
    let facts =
        Facts { view: &view, profiles: &profiles, notes: &notes, now: jiff::Timestamp::UNIX_EPOCH, is_confirmed: true };

    let mut texts = vec![render(&facts, usize::MAX)];
    while let Some(budget) = texts[texts.len() - 1].chars().count().checked_sub(1) {
        texts.push(render(&facts, budget));
    }
    let last_with = |part: &str| texts.iter().rposition(|text| text.contains(part)).unwrap();
    let order =
        ["mood19", "all values", "  staging:\n", "Prose", "table_k:", "table_l_l", "# text", "table_l_a", "table_a"];
    let order = order.map(last_with);
    assert!(order.is_sorted_by(|a, b| a < b), "{order:?}");
    for text in &texts[last_with("  staging:\n") + 1..=last_with("table_a")] {
        assert!(text.contains("same structure also applies to: staging"), "{text}");
        assert!(view.tables.iter().all(|table| text.contains(&table.name)), "{text}");
    }
    assert_eq!(parse(&texts[last_with("table_a") + 1])["table_counts"]["staging"], 12);
}
