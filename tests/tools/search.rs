use crate::support::{Rig, eventually};
use crate::{Agent, assert_has};

#[test]
fn names_comments_and_values_are_searched() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    for (query, first) in [
        ("products", "shop.products"),
        ("exchange", "finance.exchange_rates"),
        ("clickstream", "web.page_views"),
        ("load_ms", "web.page_views"),
        ("damaged", "shop.returns"),
        ("courier", "stock.shipments"),
        ("Größe", "Legacy Import.Price List (2019)"),
    ] {
        assert_eq!(agent.search(query)[0], first, "{query}");
    }
    assert_has(&agent.text("search_catalog('courier')"), &["carrier = 'courier'", "weight_kg # double precision"]);
    assert_eq!(agent.search("payments"), ["finance.payments"], "partitions fold into their parent");
    let found = agent.search("Which carrier ships from the depot in each city?");
    assert_has(&found[..2].join(" "), &["stock.shipments", "stock.depots"]);
    assert_eq!(agent.search("voice"), ["NULL"]);
    assert_has(&agent.text("search_catalog('custmers')"), &["shop.customers", "live in rows"]);
    assert_eq!(agent.lines("SELECT search FROM scout.status"), ["keyword"]);
}

#[test]
fn arguments_can_be_parameters_and_bad_ones_are_refused() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    let sql = "SELECT table_name FROM scout.search_catalog($1, $2)";
    assert_eq!(agent.client.extended(sql, &["stores", "1"], true).lines(), ["stores"]);
    assert_eq!(agent.lines("SELECT table_name FROM scout.search_catalog('stores', max_results => 1)"), ["stores"]);

    assert_has(&agent.refusal("search_catalog(' ')"), &["22023", "empty"]);
    assert_has(&agent.refusal("search_catalog('a', 0)"), &["22023", "max_results"]);
    assert_has(&agent.refusal("search_catalog(NULL)"), &["22004"]);
    assert_has(&agent.refusal(&format!("search_catalog('{}')", "x".repeat(2001))), &["54000", "2000"]);
    assert_has(&agent.refusal("serch('a')"), &["serch"]);
}

fn settled_mode(agent: &mut Agent) -> String {
    agent.search("anything");
    let mut mode = String::new();
    eventually("indexing is over", || {
        mode = agent.client.must("SELECT search FROM scout.status").value();
        mode != "indexing"
    });
    mode
}

#[test]
fn meaning_is_searched_once_the_model_has_loaded() {
    let rig = Rig::start("search: {semantic: true}");
    let cache = rig.state_dir.path().join("cache/embeddings-1.bin");
    let mut agent = Agent::new(&rig, "agent");
    agent.text("describe_tables('shop.orders')");
    assert_eq!(agent.lines("SELECT search FROM scout.status"), ["keyword"], "only a search loads the model");
    assert_eq!(settled_mode(&mut agent), "semantic");
    assert_eq!(agent.search("staff wages")[0], "hr.employees");
    for value in ["Kqzrt GmbH", "Siemens AG", "Maria Gonzalez", "3f9a7c21"] {
        assert_eq!(agent.search(value), ["NULL"], "{value}");
    }

    let written = cache.metadata().unwrap().modified().unwrap();
    drop(agent);
    let rig = rig.restart("search: {semantic: true}");
    assert_eq!(settled_mode(&mut Agent::new(&rig, "agent")), "semantic");
    assert_eq!(cache.metadata().unwrap().modified().unwrap(), written, "nothing is embedded twice");
}

#[test]
fn without_a_model_ranking_is_by_keyword() {
    let empty = tempfile::tempdir().unwrap();
    let rig = Rig::start(&format!("search: {{semantic: true, model: {:?}}}", empty.path()));
    let mut agent = Agent::new(&rig, "agent");
    assert_eq!(settled_mode(&mut agent), "keyword");
    assert_eq!(agent.search("stores")[0], "shop.stores");
}
