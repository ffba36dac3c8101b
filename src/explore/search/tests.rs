use super::*;
use crate::config;

fn search(view: &View, query: &str) -> Vec<Hit> {
    let embedder = Embedder::new(&config::Search { semantic: false, model: String::new() }, "unused".into());
    let (profiles, notes) = (Arc::<Profiles>::default(), Arc::<Notes>::default());
    let facts =
        Facts { view, profiles: &profiles, notes: &notes, now: jiff::Timestamp::UNIX_EPOCH, is_confirmed: true };
    Searcher::new(view, &embedder).search(&Request::new(query, 10).unwrap(), &facts, &profiles, &notes)
}

fn names(view: &View, query: &str) -> Vec<String> {
    search(view, query)
        .into_iter()
        .filter_map(|hit| hit.table)
        .map(|(schema, name)| format!("{schema}.{name}"))
        .collect()
}

#[test]
fn exact_beats_prefix_beats_segment_beats_description_beats_column() {
    let tables = ["s.a: plan", "s.b: id", "s.c: id", "s.old_plan: id", "s.plan: id", "s.plan_items: id", "s.z: id"];
    let mut tables = View::sketch("agent", &tables, &[]).tables;
    tables[1].comment = Some("The plan of each account".to_owned());
    tables[2].columns[0].comment = Some("Of the plan".to_owned());
    let view = View::with("agent", tables, &[]);
    assert_eq!(names(&view, "plan"), ["s.plan", "s.plan_items", "s.old_plan", "s.b", "s.a", "s.c"]);
}

#[test]
fn words_match_from_the_start_of_a_segment() {
    let tables =
        ["s.invoice: id", "s.voice_calls: id", "s.sync_ETL: id", "s.x: billingcountry", "s.y: billing country"];
    let view = View::sketch("agent", &tables, &[]);
    assert_eq!(names(&view, "voice"), ["s.voice_calls"]);
    assert_eq!(names(&view, "etl"), ["s.sync_ETL"]);
    assert_eq!(names(&view, "invo"), ["s.invoice"]);
    assert_eq!(names(&view, "s.invoice")[0], "s.invoice");
    assert_eq!(names(&view, "billing_country"), ["s.x"]);
    assert_eq!(names(&view, "countries"), ["s.y", "s.x"]);
}

#[test]
fn a_long_word_finds_its_kin() {
    let view = View::sketch("agent", &["s.shipments: delivered_at", "s.delis: id"], &[]);
    assert_eq!(names(&view, "deliveries"), ["s.shipments"]);
}

#[test]
fn a_link_table_is_found_without_declared_keys() {
    let tables = ["s.authors: id name", "s.papers: id title", "s.wrote: author_id paper_id", "s.offices: id city"];
    let found = names(&View::sketch("agent", &tables, &[]), "titles of papers by the author named Ada");
    assert_eq!(found.iter().sorted().collect_vec(), ["s.authors", "s.papers", "s.wrote"]);
}

#[test]
fn copies_of_a_schema_do_not_crowd_out_other_tables() {
    let lines =
        (0..40).flat_map(|n| [format!("t{n:02}.invoices: id"), format!("t{n:02}.invoice_items: id")]).collect_vec();
    let view = View::sketch("agent", &lines.iter().map(String::as_str).collect_vec(), &[]);
    assert!(names(&view, "invoices").contains(&"t00.invoice_items".to_owned()));
    assert_eq!(names(&view, "t33.invoices")[0], "t33.invoices");
}

#[test]
fn at_most_five_columns_are_named() {
    let view = View::sketch("agent", &["s.t: sync_a sync_b sync_c sync_d sync_e sync_f sync_g"], &[]);
    assert_eq!(search(&view, "sync")[0].matched, "columns: sync_a, sync_b, sync_c, sync_d, sync_e");
}

#[test]
fn no_match_is_one_hit_with_advice() {
    let view = View::sketch("agent", &["s.customers: id"], &[]);
    assert!(search(&view, "custmoers")[0].detail.contains("Nearest table names: s.customers."));
    for view in [view, View::sketch("agent", &[], &[])] {
        for query in ["Acme GmbH", "?!", "\"", "東京", &"x y1 ".repeat(400)] {
            let [hit] = &search(&view, query)[..] else { panic!("{query}") };
            assert!(hit.table.is_none() && hit.detail.contains("live in rows"), "{query}");
        }
    }
}
