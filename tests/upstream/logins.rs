use std::net::TcpListener;

use crate::server::{SERVER, open, refusal, url};

#[tokio::test]
async fn every_password_method_logs_in() {
    for user in ["agent", "by_md5", "by_cleartext", "by_trust"] {
        let mut opened = open(&url(&SERVER, user, "sslmode=disable")).await.unwrap();
        assert_eq!(opened.value("SELECT current_user").await, user);
    }
}

#[tokio::test]
async fn a_wrong_password_is_final_and_stays_out_of_the_message() {
    for user in ["agent", "by_md5", "by_cleartext"] {
        let error = refusal(&url(&SERVER, user, "sslmode=prefer").replace("-pw@", "-hunter2@")).await;
        assert_eq!(error.sqlstate(), "28P01");
        assert!(!error.is_passing());
        assert!(error.to_string().ends_with("check the warehouse user and password"), "{error}");
        assert!(!format!("{error} {error:?} {}", error.message()).contains("hunter2"));
    }
}

#[tokio::test]
async fn a_missing_password_or_database_names_the_fix() {
    let plain = url(&SERVER, "agent", "sslmode=disable");
    assert!(refusal(&plain.replace(":agent-pw", "")).await.to_string().contains("wants a password"));
    let error = refusal(&plain.replace("/postgres?", "/absent?")).await;
    assert_eq!((error.sqlstate(), &*error.message()), ("3D000", "database \"absent\" does not exist"));
}

#[tokio::test]
async fn a_unix_socket_ignores_sslmode() {
    let (folder, port) = (SERVER.folder().display(), SERVER.port());
    let target = format!("host={folder} port={port} user=agent password=agent-pw dbname=postgres sslmode=verify-full");
    assert_eq!(open(&target).await.unwrap().value("SELECT inet_client_addr() IS NULL").await, "t");
}

#[tokio::test]
async fn the_urls_options_apply() {
    let mut opened = open(&url(&SERVER, "agent", "options=-c%20work_mem%3D7MB")).await.unwrap();
    assert_eq!(opened.value("SHOW work_mem").await, "7MB");
}

#[tokio::test]
async fn a_host_that_hangs_up_is_passed_over() {
    let dead = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = dead.local_addr().unwrap();
    std::thread::spawn(move || dead.incoming().take(3).for_each(drop));
    let both = url(&SERVER, "agent", "sslmode=disable").replace('@', &format!("@{address},"));
    assert_eq!(open(&both).await.unwrap().value("SELECT 1").await, "1");

    let entries = format!("*:{}:*:agent:other-pw\n*:{}:*:agent:agent-pw\n", address.port(), SERVER.port());
    let password_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&password_file, entries).unwrap();
    let with_file = format!("{}&passfile={}", both.replace(":agent-pw", ""), password_file.path().display());
    assert_eq!(open(&with_file).await.unwrap().value("SELECT 1").await, "1");

    let error = refusal(&format!("postgresql://agent:agent-pw@{address}/postgres?sslmode=disable")).await;
    assert_eq!((error.sqlstate(), error.is_passing()), ("08001", true));
    assert!(error.to_string().contains(&address.to_string()), "{error}");
}
