//! Sessions keep their settings behind a pooler, which drops start-up parameters and shares backends.

use crate::support::{Client, Database, PgBouncer, Rig, eventually};
use crate::{REAL, SAMPLE, assert_setting, read_forwarded_setting, start_behind_pgbouncer};

#[test]
fn startup_settings_hold_on_new_and_reused_connections() {
    for mode in ["session", "transaction"] {
        let settings = format!("pool_mode = {mode}\nignore_startup_parameters = options, extra_float_digits");
        let (rig, _pooler) = start_behind_pgbouncer(&settings, "");
        let known = [("TimeZone", "Asia/Tokyo"), ("extra_float_digits", "0"), ("options", "-c search_path=shop")];
        let unknown = [("DateStyle", "German"), ("options", "-c app.tenant=north -c temp_buffers=2048")];
        for _ in 0..3 {
            let mut client = rig.connect_with("agent", &known);
            let mut other = rig.connect_with("agent", &unknown);
            for _ in 0..2 {
                assert_setting(&rig, &mut client, "TimeZone", "Asia/Tokyo");
                assert_setting(&rig, &mut client, "extra_float_digits", "0");
                assert_setting(&rig, &mut client, "search_path", "shop");
                assert_setting(&rig, &mut other, "DateStyle", "German, DMY");
                assert_setting(&rig, &mut other, "temp_buffers", "16MB");
                assert_setting(&rig, &mut other, "search_path", "\"$user\", public");
                assert_eq!(read_forwarded_setting(&mut other, "app.tenant"), "north");
                client.must(&format!("RESET ALL; {REAL}"));
            }
            // A write leaves a session's settings unknown, and must not make it adopt the other session's.
            client.must("DELETE FROM shop.returns WHERE false");
            for _ in 0..2 {
                other.must(REAL);
                assert_eq!(read_forwarded_setting(&mut client, "search_path"), "shop");
                other.must(REAL);
                assert_setting(&rig, &mut client, "temp_buffers", "8MB");
                assert_ne!(read_forwarded_setting(&mut client, "app.tenant"), "north");
            }
            drop((client, other));
            eventually("the clients have left", || rig.proxy.connections().0 == 0);
        }
    }
}

#[test]
fn another_clients_leaked_settings_reach_no_session() {
    let database = Database::isolated();
    let pooler = PgBouncer::start(&database, "pool_mode = transaction\ndefault_pool_size = 1");
    let mut stranger = Client::connect(pooler.port, "agent", &database.name, &[]);
    let leak = "SET search_path = stock; SET default_transaction_isolation = serializable";
    stranger.must(&format!("{leak}; SET ROLE intern"));
    let rig = Rig::through(database, pooler.port, "");
    stranger.must("RESET ROLE");

    let mut client = rig.connect("agent");
    assert_eq!(rig.warm(&mut client, "SELECT current_user").value(), "agent");
    for _ in 0..2 {
        assert_setting(&rig, &mut client, "search_path", "\"$user\", public");
        assert_setting(&rig, &mut client, "transaction_isolation", "read committed");
        stranger.must(leak);
        assert_eq!(read_forwarded_setting(&mut client, "search_path"), "\"$user\", public");
        stranger.must(leak);
    }
}

#[test]
fn a_login_name_that_is_not_the_role_name_keeps_local_answers() {
    let database = Database::isolated();
    // A database entry with a user of its own maps every login name to that role, as Supabase's pooler maps `role.project`.
    let entry =
        format!("[databases]\nwarehouse = host=127.0.0.1 port={} user=agent password=agent-pw", database.port());
    let pooler = PgBouncer::start(&database, &entry);
    let rig = Rig::through(database, pooler.port, "");
    let mut client = rig.connect("intern");
    client.must("SET DateStyle = German");
    rig.warm(&mut client, SAMPLE);
    assert_eq!(rig.warm(&mut client, "SELECT session_user").value(), "agent");
}
