//! The dashboard, in a browser.

use serde_json::{Value, json};

use crate::admin::listen;
use crate::browser::Browser;
use crate::support::{Database, Rig, eventually};

const MARKUP: &str = "</code><img class=injected src=x><script>document.title=1</script>&amp;";

#[test]
fn every_view_shows_markup_as_text_and_asks_only_the_proxy() {
    let database = Database::new();
    database.run(&format!(
        r#"CREATE TABLE shop."<i class=injected>" ("<u class=injected>" text);
           INSERT INTO shop."<i class=injected>" SELECT '<b class=injected>' FROM generate_series(1, 200);
           COMMENT ON TABLE shop."<i class=injected>" IS 'table {MARKUP}';
           COMMENT ON COLUMN shop."<i class=injected>"."<u class=injected>" IS 'column {MARKUP}';
           ANALYZE shop."<i class=injected>";"#
    ));
    let rig = Rig::on(database, "admin: {listen: '127.0.0.1:0'}");
    let link = listen(&rig);
    let mut client = rig.connect_with("agent", &[("application_name", "<s class=injected>")]);
    client.must("SELECT count(*) FROM information_schema.tables");
    client.must(&format!(r#"SELECT count(*), '{MARKUP}' FROM shop."<i class=injected>""#));
    client.must(&format!("SELECT * FROM scout.save_learning('shop.orders has totals in euros {MARKUP}', '{MARKUP}')"));

    let mut browser = Browser::start();
    browser.open(&link);
    browser.wait_for("#report .sql", MARKUP);
    browser.wait_for("#report td", "shop.<i class=injected>");
    assert_eq!(browser.evaluate("location.hash"), "#overview");
    assert_eq!(browser.evaluate("document.querySelectorAll('.chart rect.catalog, .chart polyline').length"), 3);

    browser.click("nav [href='#statements']");
    browser.wait_for(".story header", "<s class=injected>");
    browser.wait_for(".story header", "3 statements, 2 answered locally");
    browser.click(".step:has(.forwarded) summary");
    client.query("SELECT 1/0 FROM shop.orders");
    browser.wait_for(".step .bad", "22012");
    assert!(browser.text(".step pre").contains(MARKUP), "a refresh closed the step");
    browser.fill("#statements [name=search]", "INFORMATION_schema");
    eventually("the feed is searched", || browser.text(".step .route") == "catalog");
    browser.click(".story .link");
    eventually("the whole story is back", || {
        browser.text(".step .route") == "login\ncatalog\nupkeep\nforwarded\ntool\nforwarded"
    });

    browser.click("nav [href='#catalog']");
    browser.wait_for("#tables", "order_items");
    browser.fill("#catalog [name=search]", "<u class");
    for text in ["shop.<i class=injected>", &format!("table {MARKUP}"), &format!("column {MARKUP}")] {
        browser.wait_for("#table", text);
    }
    browser.wait_for("#table .tag", "<b class=injected>");

    browser.click("nav [href='#learnings']");
    browser.wait_for("#notes", &format!("totals in euros {MARKUP}"));

    assert_eq!(browser.evaluate("[document.title, document.querySelector('.injected')]"), json!(["pgscout", null]));
    let origin = link.split_once('#').unwrap().0;
    for event in browser.events("Network.requestWillBeSent") {
        let url = event["request"]["url"].as_str().unwrap();
        assert!(url.starts_with(origin) || url.starts_with("data:"), "{url}");
    }
    let complaints = [browser.events("Runtime.exceptionThrown"), browser.events("Log.entryAdded")].concat();
    let errors: Vec<_> = complaints.into_iter().filter(|event| event["entry"]["level"] != "verbose").collect();
    assert_eq!(errors, Vec::<&Value>::new());
}

#[test]
fn the_page_asks_for_the_token_and_follows_the_colour_scheme() {
    let rig = Rig::start("admin: {listen: '127.0.0.1:0', token: sésame}");
    let mut browser = Browser::start();
    browser.open(&listen(&rig));
    browser.fill("#token", "wrong");
    browser.click("#login button");
    browser.wait_for("#problem", "that token is not the proxy's");
    assert_eq!(browser.text("#report, #status"), "");
    browser.fill("#token", "sésame");
    browser.click("#login button");
    browser.wait_for("#report", "Routes over time");

    let [light, dark] = ["light", "dark"].map(|scheme| {
        browser.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    });
    assert_ne!(light, dark);
}
