//! The cache follows the server that the clients' statements reach.

use crate::support::{Client, Database, Reply, Rig, eventually};
use crate::{COLUMNS, SAMPLE, last_record};

#[test]
fn upkeep_returns_to_the_primary_with_the_clients() {
    let primary = Database::isolated();
    let standby = primary.standby();
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", primary.port(), standby.port());
    let yaml = format!("warehouse: {{url: 'postgresql://agent:agent-pw@{hosts}/warehouse?sslmode=disable'}}");
    standby.run("RESET ROLE; SELECT pg_wal_replay_pause()");
    primary.server.stop().unwrap();
    let rig = Rig::on(primary, &yaml);
    let read_route = || last_record(&rig).route.unwrap().as_str();
    let query_until_local = |client: &mut Client, sql: &str| {
        let mut reply = Default::default();
        eventually("the answer is local", || {
            reply = client.must(sql);
            read_route() != "forwarded"
        });
        reply
    };
    let [mut on_standby, mut reader, mut writer] = [(); 3].map(|()| rig.connect("agent"));
    on_standby.must("SET app.tenant = 'north'");
    query_until_local(&mut reader, SAMPLE);

    rig.database.server.resume().unwrap();
    writer.must("UPDATE shop.countries SET currency = 'XXX'");
    let is_updated = |reply: Reply| reply.lines().iter().all(|row| row.contains("XXX"));
    assert!(is_updated(writer.must(SAMPLE)));
    assert!(is_updated(reader.must(SAMPLE)));
    assert!(is_updated(query_until_local(&mut writer, SAMPLE)));

    // A session that stays on the standby gets only the standby's answers.
    assert!(!is_updated(on_standby.must(SAMPLE)));
    on_standby.must(COLUMNS);
    assert_eq!(read_route(), "forwarded");
}
