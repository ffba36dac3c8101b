use std::io::Write;
use std::net::TcpListener;
use std::process::Command;

use rcgen::{BasicConstraints, IsCa, KeyPair};

use crate::server::{SERVER, named, open, refusal, turn_on_tls, url};
use crate::support::message::read_sized;
use crate::support::{Message, Postgres, output_of};

async fn is_encrypted(url: &str) -> bool {
    let mut opened = open(url).await.unwrap_or_else(|error| panic!("{url}: {error}"));
    opened.value("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").await == "t"
}

#[tokio::test]
async fn each_sslmode_encrypts_as_libpq_does() {
    for (user, options, encrypted) in [
        ("agent", "sslmode=disable", false),
        ("agent", "sslmode=allow", false),
        ("tls_only", "sslmode=allow", true),
        ("agent", "sslmode=prefer", true),
        ("plain_only", "sslmode=prefer", false),
        ("agent", "sslmode=require", true),
        ("agent", "sslmode=require&channel_binding=require", true),
        ("agent", "sslmode=require&channel_binding=disable", true),
        ("agent", "sslmode=verify-ca&sslrootcert={}/root.crt", true),
        ("agent", "sslmode=verify-full&sslrootcert={}/root.crt&host=warehouse&hostaddr=127.0.0.1", true),
        ("agent", "sslmode=verify-full&sslrootcert={}/root.crt", true),
        ("by_certificate", "sslmode=require&sslcert={}/client.crt&sslkey={}/client.key", true),
    ] {
        assert_eq!(is_encrypted(&url(&SERVER, user, options)).await, encrypted, "{user} with {options}");
    }
}

#[tokio::test]
async fn what_was_required_is_never_given_up() {
    for (user, options, cause) in [
        ("tls_only", "sslmode=disable", "pg_hba.conf"),
        ("plain_only", "sslmode=require", "pg_hba.conf"),
        ("agent", "sslmode=require&sslrootcert={}/stranger.crt", "TLS with 127.0.0.1 failed"),
        ("agent", "sslmode=verify-ca&sslrootcert={}/stranger.crt", "TLS with 127.0.0.1 failed"),
        ("agent", "sslmode=verify-full&sslrootcert=system", "TLS with 127.0.0.1 failed"),
        ("agent", "sslmode=verify-full&sslrootcert={}/client.key", "it holds no certificate"),
        ("agent", "sslmode=verify-full&sslrootcert={}/root.crt&host=other&hostaddr=127.0.0.1", "TLS with other failed"),
        ("plain_only", "requiressl=1", "pg_hba.conf"),
        (
            "by_certificate",
            "sslmode=require&sslcert={}/client.crt&sslkey={}/client.key&sslcertmode=disable",
            "certificate",
        ),
        ("by_md5", "sslmode=require&channel_binding=require", "needs SCRAM over TLS"),
        ("by_trust", "sslmode=require&channel_binding=require", "needs SCRAM over TLS"),
    ] {
        let error = refusal(&url(&SERVER, user, options)).await;
        assert!(error.to_string().contains(cause) && !error.is_passing(), "{user} with {options}: {error}");
    }
}

#[tokio::test]
async fn a_server_without_tls_and_then_with_a_self_signed_certificate() {
    let server = Postgres::start().unwrap();
    let url = |options| url(&server, "postgres", options);
    assert!(!is_encrypted(&url("sslmode=prefer")).await);
    assert!(refusal(&url("sslmode=require")).await.to_string().contains("does not offer TLS"));

    // As `openssl req -x509` makes them: an authority, with the host as its common name only.
    for (host, names_this_host) in [("127.0.0.1", true), ("another-host", false)] {
        let (mut parameters, key) = (named(host, &[]), KeyPair::generate().unwrap());
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        server.write("server.crt", &parameters.self_signed(&key).unwrap().pem()).unwrap();
        server.write("server.key", &key.serialize_pem()).unwrap();
        turn_on_tls(&server);
        assert!(is_encrypted(&url("sslmode=verify-ca&sslrootcert={}/server.crt")).await);
        assert_eq!(open(&url("sslmode=verify-full&sslrootcert={}/server.crt")).await.is_ok(), names_this_host);
    }

    let [cert, key] = ["pss.crt", "pss.key"].map(|name| server.folder().join(name));
    let arguments = "req -x509 -nodes -subj /CN=warehouse -newkey rsa:2048 -sha384 -sigopt rsa_padding_mode:pss";
    output_of(Command::new("openssl").args(arguments.split(' ')).arg("-out").arg(&cert).arg("-keyout").arg(&key));
    server.write("server.crt", &std::fs::read_to_string(cert).unwrap()).unwrap();
    server.write("server.key", &std::fs::read_to_string(key).unwrap()).unwrap();
    server.configure("ssl_max_protocol_version = 'TLSv1.2'").unwrap();
    turn_on_tls(&server);
    assert!(is_encrypted(&url("channel_binding=require")).await);
    let error = refusal(&url("sslmode=require&ssl_min_protocol_version=TLSv1.3")).await;
    assert!(error.to_string().contains("TLS with 127.0.0.1 failed"), "{error}");
}

#[tokio::test]
async fn ssl_max_protocol_version_limits_the_handshake() {
    let mut opened = open(&url(&SERVER, "agent", "sslmode=require&ssl_max_protocol_version=TLSv1.2")).await.unwrap();
    assert_eq!(opened.value("SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()").await, "TLSv1.2");
}

#[tokio::test]
async fn channel_binding_selects_the_scram_mechanism_and_sslsni_the_server_name() {
    for (options, expected_name, expected_message) in [
        ("channel_binding=prefer", Some("warehouse"), "p=tls-server-end-point,,"),
        ("channel_binding=disable&sslsni=0", None, "n,,"),
    ] {
        let identity = rcgen::generate_simple_self_signed(["warehouse".to_owned()]).unwrap();
        let builder = rustls::ServerConfig::builder_with_provider(pgscout::upstream::cryptography());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let settings =
            builder.with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        // The mock offers both mechanisms, and closes the connection after the client's first SCRAM message.
        let mock = std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            read_sized(&mut socket).unwrap();
            socket.write_all(b"S").unwrap();
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(settings.into()).unwrap(), socket);
            read_sized(&mut stream).unwrap();
            stream
                .write_all(&Message::new(b'R', &b"\0\0\0\x0aSCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0\0"[..]).bytes())
                .unwrap();
            let message = String::from_utf8_lossy_owned(Message::read(&mut stream).unwrap().body);
            (stream.conn.server_name().map(str::to_owned), message)
        });
        refusal(&format!(
            "postgresql://agent:pw@warehouse:{port}/postgres?hostaddr=127.0.0.1&sslmode=require&{options}"
        ))
        .await;
        let (server_name, message) = mock.join().unwrap();
        assert_eq!(server_name.as_deref(), expected_name);
        assert!(message.contains(expected_message), "{options}: {message}");
    }
}
