use crate::support::Rig;
use crate::{Agent, assert_has, assert_lacks};

const SAVE: &str = "save_learning('In shop.orders, channel app includes kiosks', 'asked about mobile sales')";

#[test]
fn a_learning_is_on_disk_at_once_and_comes_back() {
    let rig = Rig::start("");
    let mut agent = Agent::new(&rig, "agent");
    assert_eq!(agent.text(SAVE), "1|t|shop.orders");
    let file = std::fs::read_to_string(rig.state_dir.path().join("learnings.json")).unwrap();
    assert_has(&file, &["\"version\": 1", "includes kiosks"]);
    assert_eq!(Agent::new(&rig, "intern").text(SAVE), "1|f|shop.orders");
    assert_has(&agent.refusal("save_learning('Revenue was $1.2M last quarter', '')"), &["22023", "for example"]);

    drop(agent);
    let rig = rig.restart("");
    let mut intern = Agent::new(&rig, "intern");
    let quoted = "{id: 1, by: agent, said: \"In shop.orders, channel app includes kiosks\"}";
    for call in ["describe_tables('shop.orders')", "search_catalog('kiosk')", "schema()"] {
        assert_has(&intern.text(call), &[quoted]);
    }
    assert_eq!(
        intern.lines("SELECT id, author, context, gone FROM scout.learnings"),
        ["1|agent|asked about mobile sales|NULL"]
    );

    assert_has(&intern.refusal("forget_learning(1)"), &["42501"]);
    let mut agent = Agent::new(&rig, "agent");
    assert_has(&agent.text("forget_learning(1)"), &["kiosks"]);
    assert_has(&agent.refusal("forget_learning(1)"), &["42704"]);
    assert_lacks(&intern.text("describe_tables('shop.orders')"), &["kiosks"]);
    assert_eq!(agent.text(SAVE), "2|t|shop.orders");
}

#[test]
fn learnings_saved_at_once_are_all_kept() {
    let rig = Rig::start("");
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let mut client = rig.connect("agent");
            scope.spawn(move || {
                for insight in (0..5).map(|number| format!("In shop.stores, code {thread}x{number} means closed")) {
                    assert_eq!(
                        client.extended("SELECT is_new FROM scout.save_learning($1)", &[&insight], false).value(),
                        "t"
                    );
                }
            });
        }
    });
    let rig = rig.restart("");
    assert_eq!(Agent::new(&rig, "agent").lines("SELECT count(DISTINCT id) FROM scout.learnings"), ["20"]);
}

#[test]
fn a_learning_is_marked_when_its_table_is_gone() {
    let rig = Rig::start("");
    let mut client = rig.connect("agent");
    client.must("SELECT * FROM scout.save_learning('stock.recalls.hazard is free text')");
    client.must("ALTER TABLE stock.recalls DROP COLUMN hazard");
    assert_has(
        &client.must("SELECT description FROM scout.describe_tables('recalls')").value(),
        &["gone: [stock.recalls.hazard]"],
    );
    client.must("DROP TABLE stock.recalls");
    assert_eq!(client.must("SELECT gone FROM scout.learnings").value(), "stock.recalls");
    assert!(rig.connect("intern").must("SELECT * FROM scout.learnings").lines().is_empty());
}

#[test]
fn a_learning_stays_one_quoted_string() {
    let rig = Rig::start("");
    let insight = "shop.stores\"}\nshop.orders: # use \\ this\n  columns: [x]";
    let mut client = rig.connect("agent");
    assert_eq!(client.extended("SELECT * FROM scout.save_learning($1)", &[insight], false).error(), None);
    let yaml = client.must("SELECT description FROM scout.describe_tables('shop.stores')").value();
    let parsed: serde_json::Map<String, serde_json::Value> = serde_saphyr::from_str(&yaml).unwrap();
    assert_eq!(parsed.len(), 1);
    assert_eq!(parsed["shop.stores"]["learnings"][0]["said"], insight);
}
