use std::assert_matches;

use super::*;
use crate::explore::Refusal;

const TABLES: [&str; 5] = [
    "sales.orders: id status order_total",
    "sales.regions: code",
    "crm.notes: id",
    "hr.salaries: employee base_pay",
    "Old ERP.Order Head: id",
];

fn everything() -> View {
    View::sketch("agent", &TABLES, &[])
}

fn tables_of(insight: &str, context: &str) -> Result<String, Refusal> {
    let folder = tempfile::tempdir().unwrap();
    Shelf::open(folder.path())
        .unwrap()
        .save(&everything(), "ada", insight, context)
        .map(|saved| saved.learning.tables())
}

#[test]
fn results_are_refused_with_an_example() {
    for result in [
        "Revenue was $1.2M last quarter",
        "Total revenue in sales.orders was 1200000 in 2025",
        "sales.orders has 600k rows",
        "There are 412 orders this week",
        "orders grew by 12% in March",
        "Sum of order_total: $48,200",
        "The weather is nice",
        "orders",
        "",
    ] {
        let refusal = tables_of(result, "asked about sales.orders").and(tables_of(result, "")).unwrap_err();
        assert!(refusal.to_string().contains("for example"), "{result}: {refusal}");
    }
}

#[test]
fn knowledge_is_filed_under_the_tables_it_names() {
    for (insight, context, tables) in [
        ("In sales.orders, status 1 = open and 2 = paid; see the notes", "", "sales.orders"),
        ("sales.orders was rebuilt in 2024-03 without test rows", "", "sales.orders"),
        ("orders.status is 99999 for test rows, so exclude them", "", "sales.orders"),
        ("Join orders to regions on code", "", "sales.orders, sales.regions"),
        ("order_total includes tax", "", "sales.orders"),
        ("The fiscal year starts in February", "grouping sales.orders", "sales.orders"),
        ("\"Old ERP\".\"Order Head\" is frozen", "", "Old ERP.Order Head"),
    ] {
        assert_eq!(tables_of(insight, context).unwrap(), tables, "{insight}");
    }
}

#[test]
fn a_role_must_be_able_to_read_all_that_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let shelf = Shelf::open(folder.path()).unwrap();
    for (insight, context) in [
        ("sales.regions has one row for each desk", ""),
        ("sales.regions decides salaries", ""),
        ("sales.regions decides base_pay", ""),
        ("sales.regions is small", "looking at \"the hr.salaries table\""),
    ] {
        shelf.save(&everything(), "ada", insight, context).unwrap();
    }
    let seen = |view: View| Notes::new(&shelf.book(), &view).all().iter().map(|note| note.learning.id).collect_vec();
    assert_eq!(seen(View::sketch("other", &TABLES, &[])), [1, 2, 3, 4]);
    assert_eq!(seen(View::sketch("intern", &TABLES[..2], &["hr.salaries"])), [1]);
    assert_eq!(seen(View::sketch("intern", &TABLES[..2], &[])), [1], "dropping the table reveals nothing");
    assert_eq!(seen(View::sketch("agent", &TABLES[..2], &[])), [1, 2, 3, 4]);
}

#[test]
fn a_damaged_or_newer_file_is_reported_and_left_alone() {
    for (content, problem) in [(r#"{"version": 2, "pages": []}"#, "newer pgscout"), (r#"{"version": 1, "ne"#, "EOF")] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("learnings.json");
        std::fs::write(&path, content).unwrap();
        let error = format!("{:#}", Shelf::open(folder.path()).err().unwrap());
        assert!(error.contains(problem) && error.contains("learnings.json"), "{error}");
        assert_eq!(std::fs::read_to_string(path).unwrap(), content);
    }
}

#[test]
fn a_learning_that_did_not_reach_the_disk_is_not_kept() {
    let folder = tempfile::tempdir().unwrap();
    let shelf = Shelf::open(&folder.path().join("missing")).unwrap();
    assert_matches!(shelf.save(&everything(), "ada", "orders is live", "").err(), Some(Refusal::Disk(_)));
    assert!(shelf.book().learnings.is_empty());
}
