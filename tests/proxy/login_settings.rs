//! A session's local answers and forwarded statements have the same settings, which stay as they were at login.

use crate::support::{Client, Rig, eventually};
use crate::{COLUMNS, REAL, SAMPLE, assert_setting, read_forwarded_setting, rig};

const NEW_DEFAULTS: &str = "ALTER ROLE agent SET search_path = stock; ALTER DATABASE warehouse SET TimeZone = 'Asia/Tokyo'; \
                            ALTER ROLE agent RESET lock_timeout; RESET ROLE; ALTER ROLE agent SET app.tenant = 'south'";

#[track_caller]
fn assert_old_defaults(rig: &Rig, client: &mut Client) {
    assert_setting(rig, client, "search_path", "\"$user\", public");
    assert_setting(rig, client, "TimeZone", "UTC");
    assert_setting(rig, client, "lock_timeout", "7s");
    assert_eq!(read_forwarded_setting(client, "app.tenant"), "north");
    assert_eq!(client.reported["TimeZone"].strings()[1], "UTC");
}

fn wait_until_released(rig: &Rig) {
    eventually("no session holds a connection", || rig.proxy.connections().1 == 0);
}

#[test]
fn open_sessions_ignore_new_role_defaults() {
    let rig = rig("warehouse: {idle_timeout: 1s}");
    rig.connect("agent").must("ALTER ROLE agent SET lock_timeout = '7s'");
    rig.database.run("RESET ROLE; ALTER ROLE agent SET app.tenant = 'north'");
    rig.warm(&mut rig.connect("agent"), COLUMNS);
    let [mut connected, mut connects_early, mut connects_late] = [(); 3].map(|()| rig.connect("agent"));
    connected.must("LISTEN news");

    // The catalog does not show the change yet, but a new connection has it.
    rig.database.run(NEW_DEFAULTS);
    assert_eq!(read_forwarded_setting(&mut connects_early, "search_path"), "\"$user\", public");
    assert_old_defaults(&rig, &mut connects_early);

    let mut newcomer = rig.connect("agent");
    rig.warm(&mut newcomer, COLUMNS);
    assert_eq!(newcomer.reported["TimeZone"].strings()[1], "Asia/Tokyo");
    assert_setting(&rig, &mut newcomer, "search_path", "stock");
    for client in [&mut connected, &mut connects_early, &mut connects_late] {
        assert_old_defaults(&rig, client);
    }

    drop(connected);
    wait_until_released(&rig);
    for statements in [
        &["SET search_path = shop", "RESET search_path"][..],
        &["SET search_path = shop", "BEGIN", "RESET ALL", REAL, "COMMIT"],
        &["SET search_path = shop", "BEGIN", REAL, "SET search_path TO DEFAULT", "COMMIT"],
        &["BEGIN", "RESET ALL", "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "SAVEPOINT a", REAL, "COMMIT"],
        &["BEGIN", "RESET ALL", "SET TRANSACTION DEFERRABLE, ISOLATION LEVEL SERIALIZABLE", REAL, "COMMIT"],
        &["LISTEN news", "DISCARD ALL"],
    ] {
        statements.iter().for_each(|sql| drop(connects_late.must(sql)));
        assert_eq!(read_forwarded_setting(&mut connects_late, "search_path"), "\"$user\", public", "{statements:?}");
        assert_old_defaults(&rig, &mut connects_late);
    }
}

#[test]
fn login_after_max_age_reports_the_new_defaults() {
    let rig = rig("max_age: 300ms");
    rig.database.run(NEW_DEFAULTS);
    eventually("the catalog is overdue", || !rig.proxy.stores.of("agent").is_confirmed());
    let mut client = rig.connect("agent");
    assert_eq!(client.greeting.parameter("TimeZone").unwrap(), "Asia/Tokyo");
    assert_setting(&rig, &mut client, "TimeZone", "Asia/Tokyo");
}

#[test]
fn state_that_cannot_be_read_back_survives_idle_timeout() {
    let rig = rig("warehouse: {idle_timeout: 50ms}");
    for (sql, expression) in [
        ("SET \"app.tenant\" = 'north'", "current_setting('app.tenant')"),
        ("SET SESSION \"App\".\"Tenant\" TO north", "current_setting('app.tenant')"),
        ("SET seed = 0.5", "random()"),
    ] {
        let probe = format!("SELECT {expression} FROM shop.stores, shop.countries LIMIT 1");
        let [mut proxied, mut direct] = [rig.connect("agent"), rig.database.connect("agent")];
        proxied.must(sql);
        direct.must(sql);
        let mut other = rig.connect("agent");
        other.must(REAL);
        eventually("only the other connection is closed", || rig.proxy.connections() == (2, 1));
        assert_eq!(proxied.must(&probe).value(), direct.must(&probe).value(), "{sql}");
    }
}

#[test]
fn every_client_gets_the_state_that_a_login_trigger_sets() {
    let rig = rig("");
    if rig.database.version() < 17 {
        return;
    }
    rig.database.run(
        "RESET ROLE;
         CREATE FUNCTION public.on_login() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
           IF session_user = 'agent' THEN SET default_transaction_read_only = on; END IF;
           IF current_setting('application_name') = 'restricted' THEN SET ROLE intern; END IF;
         END$$;
         CREATE EVENT TRIGGER on_login ON login EXECUTE FUNCTION public.on_login()",
    );
    let rig = rig.restart("");
    for _ in 0..3 {
        let mut client = rig.connect("agent");
        assert_setting(&rig, &mut client, "default_transaction_read_only", "on");
        rig.warm(&mut client, SAMPLE);
        let mut restricted = rig.connect_with("agent", &[("application_name", "restricted")]);
        assert_eq!(restricted.must("SELECT current_user").value(), "intern");
        drop((client, restricted));
        eventually("the clients have left", || rig.proxy.connections().0 == 0);
    }
}
