//! Logging in: passwords, TLS, protocol versions, and reloads.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;

use crate::support::{Client, Database, Message, Postgres, Rig, config, message, output_of};
use crate::{COLUMNS, Pair, REAL, rig};

/// Writes `NAME.crt` and `NAME.key` for localhost, and gives the `tls` section that names them.
fn certificate(folder: &Path, name: &str) -> (String, CertificateDer<'static>) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let [cert, key] = ["crt", "key"].map(|ending| folder.join(name).with_extension(ending));
    std::fs::write(&cert, made.cert.pem()).unwrap();
    std::fs::write(&key, made.signing_key.serialize_pem()).unwrap();
    (format!("tls: {{cert: {cert:?}, key: {key:?}}}"), made.cert.der().clone())
}

#[test]
fn psql_gets_through_with_tls_and_channel_binding_on_both_legs() {
    let (database, folder) = (Database::isolated(), tempfile::tempdir().unwrap());
    let server = &database.server;
    certificate(folder.path(), "warehouse");
    for (from, to) in [("warehouse.crt", "data/server.crt"), ("warehouse.key", "data/server.key")] {
        server.write(to, &std::fs::read_to_string(folder.path().join(from)).unwrap()).unwrap();
    }
    server.configure("ssl = on").unwrap();
    server.restart().unwrap();
    let strict = |port, name| {
        let root = folder.path().join(name);
        format!(
            "host=localhost port={port} user=agent password=agent-pw dbname=warehouse sslmode=verify-full channel_binding=require sslrootcert={}",
            root.display()
        )
    };
    let yaml = format!(
        "{}\nwarehouse: {{url: {:?}}}",
        certificate(folder.path(), "proxy").0,
        strict(database.port(), "warehouse.crt")
    );
    let rig = Rig::on(database, &yaml);

    let psql = |root| {
        let encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        let arguments = ["-XAt", "-c", "\\dt shop.countries", "-c", encrypted, &strict(rig.port(), root)];
        let output = rig.database.server.program("psql").args(arguments).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_eq!(psql("proxy.crt"), "shop|countries|table|agent\nt\n");

    let renewed =
        config(rig.database.port(), "warehouse", rig.state_dir.path(), &certificate(folder.path(), "renewed").0);
    rig.runtime.block_on(rig.proxy.reload(renewed)).unwrap();
    assert_eq!(psql("renewed.crt"), "shop|countries|table|agent\nt\n");
    assert!(psql("proxy.crt").contains("certificate verify failed"));

    let [cert, key] = ["other.crt", "other.key"].map(|name| folder.path().join(name));
    for (algorithm, channel_binding) in [
        ("-newkey rsa:2048 -sha256 -sigopt rsa_padding_mode:pss", "require"),
        ("-newkey rsa:2048 -sha384 -sigopt rsa_padding_mode:pss", "prefer"),
        ("-newkey rsa:2048 -sha384", "require"),
        ("-newkey ed25519", "prefer"),
    ] {
        let mut openssl = Command::new("openssl");
        openssl.args("req -x509 -nodes -subj /CN=localhost".split(' ')).args(algorithm.split(' '));
        output_of(openssl.arg("-out").arg(&cert).arg("-keyout").arg(&key));
        let yaml = format!("tls: {{cert: {cert:?}, key: {key:?}}}");
        let settings = config(rig.database.port(), "warehouse", rig.state_dir.path(), &yaml);
        rig.runtime.block_on(rig.proxy.reload(settings)).unwrap();
        let target = format!("{} channel_binding={channel_binding}", strict(rig.port(), "other.crt"));
        let output = output_of(rig.database.server.program("psql").args(["-XAtc", "SELECT 1", &target]));
        assert_eq!(output, "1\n", "{algorithm}");
    }
}

#[test]
fn direct_tls_needs_its_protocol_name() {
    let folder = tempfile::tempdir().unwrap();
    let (yaml, root) = certificate(folder.path(), "proxy");
    let rig = Rig::start(&yaml);
    let first_reply = |protocols: &[&str]| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(root.clone()).unwrap();
        let builder = rustls::ClientConfig::builder_with_provider(pgscout::upstream::cryptography());
        let mut settings =
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        settings.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
        let tls = rustls::ClientConnection::new(Arc::new(settings), "localhost".try_into().unwrap()).unwrap();
        let mut stream = rustls::StreamOwned::new(tls, TcpStream::connect(rig.proxy.address()).unwrap());
        stream.write_all(&message::startup(&[("user", "agent")])).ok()?;
        Message::read(&mut stream).ok()
    };
    assert!(first_reply(&["postgresql"]).unwrap().body.ends_with(b"SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0"));
    assert_eq!(first_reply(&[]), None);
}

#[test]
fn a_wrong_login_is_refused_and_reaches_no_warehouse() {
    let rig =
        rig("agents: {bot: {password: secret, warehouse_user: intern, warehouse_password: intern-pw}, trusted: {}}");
    let login = |user, password, database, startup: &[_]| Client::login(rig.port(), user, password, database, startup);
    let (refusals, local) = rig.watch(|| {
        let logins = [
            login("bot", "wrong", "warehouse", &[]),
            login("intern", "intern-pw", "warehouse", &[]),
            login("bot", "secret", "postgres", &[]),
            login("bot", "secret", "warehouse", &[("replication", "database")]),
        ];
        logins.map(|login| login.err().unwrap().sqlstate().unwrap())
    });
    assert_eq!((refusals, local), (["28P01", "28P01", "3D000", "0A000"].map(String::from), true));

    let mut bot = login("bot", "secret", "warehouse", &[]).unwrap();
    let mut trusted = login("trusted", "", "warehouse", &[]).unwrap();
    assert_eq!([&mut bot, &mut trusted].map(|client| client.must("SELECT current_user").value()), ["intern", "agent"]);

    let without_bot = config(rig.relay.port(), "warehouse", rig.state_dir.path(), "agents: {trusted: {}}");
    rig.runtime.block_on(rig.proxy.reload(without_bot)).unwrap();
    assert_eq!(bot.read_until(b"E").sqlstate().unwrap(), "57P01");
    assert!(login("bot", "secret", "warehouse", &[]).is_err() && trusted.query(REAL).error().is_none());
}

#[test]
fn a_reload_applies_whole_or_not_at_all_and_covers_handshakes_in_progress() {
    let rig = rig("agents: {agent: {}, removed: {}, secured: {}}");
    let reload = |yaml| {
        let settings = config(rig.relay.port(), "warehouse", rig.state_dir.path(), yaml);
        rig.runtime.block_on(rig.proxy.reload(settings))
    };
    // Roles are prepared in the order of their agents' names, so the last one fails after the others.
    let error = reload(
        "agents: {agent: {warehouse_password: wrong}, intern: {warehouse_user: intern, warehouse_password: intern-pw}, \
         unknown: {warehouse_user: unknown}}",
    );
    assert!(error.unwrap_err().to_string().contains("as unknown"));
    assert_eq!(rig.proxy.stores.all().iter().map(|store| store.role()).collect::<Vec<_>>(), ["agent"]);
    // A sync logs in again, with the password that upkeep holds.
    rig.runtime.block_on(rig.proxy.sync(Arc::new(|_, _, _| {}))).unwrap();
    Pair::new(&rig).local(&[COLUMNS]);
    assert!(reload("agents: {intern: {warehouse_user: intern, warehouse_password: wrong}}").is_err());

    // The reply to an SSLRequest shows that the handshake has begun.
    let handshakes = [("removed", b'E'), ("secured", b'E'), ("agent", b'R')].map(|(agent, expected_tag)| {
        let mut socket = TcpStream::connect(rig.proxy.address()).unwrap();
        socket.write_all(&message::sized(&80_877_103_u32.to_be_bytes())).unwrap();
        socket.read_exact(&mut [0]).unwrap();
        (agent, expected_tag, socket)
    });
    reload("agents: {agent: {}, secured: {password: secret}}").unwrap();
    for (agent, expected_tag, mut socket) in handshakes {
        socket.write_all(&message::startup(&[("user", agent), ("database", "warehouse")])).unwrap();
        assert_eq!(Message::read(&mut socket).unwrap().tag, expected_tag, "{agent}");
    }
}

#[test]
fn protocol_3_2_gets_a_long_cancel_key_and_a_newer_one_is_negotiated() {
    let rig = Rig::start("agents: {agent: {}}");
    for (minor, shape) in [(2, "R"), (9, "vR")] {
        let mut startup = message::startup(&[("user", "agent"), ("database", &rig.database.name)]);
        startup[7] = minor;
        let mut client = Client::open(rig.port()).unwrap();
        client.send_bytes(&startup);
        client.greeting = client.read_until(b"Z");
        assert!(client.greeting.shape().starts_with(shape));
        assert_eq!(client.greeting.messages.iter().find(|message| message.tag == b'K').unwrap().body.len(), 4 + 32);

        let sleep = format!("SELECT pg_sleep(10{minor})");
        client.send(&[message::query(&sleep)]);
        let running = format!("SELECT count(*) FROM pg_stat_activity WHERE query = '{sleep}' AND state = 'active'");
        crate::support::eventually("the query runs", || rig.database.run(&running).trim() == "1");
        client.cancel();
        assert_eq!(client.read_until(b"Z").sqlstate().unwrap(), "57014");
    }
}

#[test]
fn start_up_settings_that_are_not_known_go_to_the_warehouse() {
    let rig = rig("");
    let mut pair = Pair::with(&rig, &[("options", "-c geqo=off -c search_path=shop -c my.own=1")]);
    pair.say(&["SHOW geqo", "SHOW my.own", "SET search_path = public", "RESET search_path", "SHOW search_path"]);
    pair.local(&[COLUMNS, "SELECT * FROM countries LIMIT 50"]);

    let refusal =
        Client::login(rig.port(), "agent", &Postgres::password("agent"), "warehouse", &[("TimeZone", "Moon/Tycho")]);
    assert_eq!(refusal.err().unwrap().sqlstate().unwrap(), "22023");
}
