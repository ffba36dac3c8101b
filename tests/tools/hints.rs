use crate::assert_has;
use crate::support::{Rig, eventually};

const NO_SUCH_VALUE: &str = "SELECT o.id FROM shop.orders o WHERE o.channel = 'online'";

#[test]
fn an_error_keeps_its_words_and_gains_the_nearest_names() {
    let rig = Rig::start("");
    let (mut proxied, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
    for (sql, hint) in [
        ("SELECT * FROM shop.custmers", "Did you mean shop.customers?"),
        ("SELECT 'é', id FROM shipments", "Did you mean stock.shipments?"),
        ("SELECT 1; SELECT chanel FROM shop.orders", "Did you mean channel?"),
        (
            "SELECT s.zzz FROM shop.orders o JOIN hr.departments s ON true",
            "The columns of hr.departments are id, name.",
        ),
        ("SELECT teir FROM shop.orders, shop.customers", "Did you mean shop.customers.tier?"),
        ("SELECT id, stores.name FROM shop.orders", ""),
        ("SELECT * FROM qqqqqq", ""),
    ] {
        let expected = direct.query(sql).error().unwrap();
        let mut replies = vec![proxied.query(sql)];
        replies.extend((!sql.contains(';')).then(|| proxied.extended(sql, &[], false)));
        for error in replies.iter().map(|reply| reply.error().unwrap()) {
            assert_eq!((&error.sqlstate, &error.position), (&expected.sqlstate, &expected.position), "{sql}");
            let added = error.message.strip_prefix(&expected.message).expect(sql);
            assert_eq!(added.trim_start_matches(['.', ' ']), hint, "{sql}");
        }
    }
}

#[test]
fn a_filter_outside_a_complete_list_gets_the_real_values() {
    let rig = Rig::start("");
    let mut client = rig.connect("agent");
    for sql in [NO_SUCH_VALUE, "SELECT id FROM shop.orders WHERE id < 0 AND channel IN ('web', 'online')"] {
        let reply = client.must(sql);
        assert_eq!(reply.tags(), ["SELECT 0"]);
        assert_has(&reply.notices()[0].message, &["no value 'online'", "'app', 'phone', 'store', 'web'"]);
    }
    for sql in [
        "SELECT id FROM shop.orders WHERE channel = 'web' AND id < 0",
        "SELECT id FROM shop.orders WHERE note = 'online'",
        "SELECT id FROM shop.orders WHERE upper(channel) = 'WEB' AND id < 0",
        "SELECT id FROM shop.orders WHERE channel = 'online' OR id = 1",
    ] {
        assert_eq!(client.must(sql).notices(), [], "{sql}");
    }
}

#[test]
fn an_overdue_catalog_gives_no_hint_until_it_is_confirmed() {
    let rig = Rig::start("max_age: 2s");
    let mut client = rig.connect("agent");
    let store = rig.proxy.stores.of("agent");
    eventually("the catalog is overdue", || !store.is_confirmed());
    assert_eq!(client.must(NO_SUCH_VALUE).notices(), []);
    let mut has_hint =
        || client.query("SELECT id FROM shop.custmers").error().unwrap().message.contains("Did you mean");
    assert!(!has_hint());
    eventually("the error has a hint", has_hint);
}

#[test]
fn hints_can_be_turned_off() {
    let rig = Rig::start("hints: false");
    let (mut proxied, mut direct) = (rig.connect("agent"), rig.database.connect("agent"));
    for sql in ["SELECT * FROM shop.custmers", NO_SUCH_VALUE] {
        assert_eq!(proxied.query(sql), direct.query(sql), "{sql}");
    }
}
