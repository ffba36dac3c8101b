//! The admin listener, over HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::support::{PATIENCE, Rig, eventually};

/// Starts the admin listener of a rig that has one in its settings, and returns its link.
pub fn listen(rig: &Rig) -> String {
    let settings = rig.proxy.config.admin.as_ref().unwrap();
    rig.runtime.block_on(pgscout::admin::start(settings, rig.proxy.clone())).unwrap()
}

/// The status and the body.
fn get(link: &str, path: &str, token: Option<&str>) -> (u16, String) {
    let address = link.split('/').nth(2).unwrap();
    let credentials = token.map_or_default(|token| format!("Authorization: Bearer {token}\r\n"));
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(format!("GET {path} HTTP/1.1\r\nHost: {address}\r\n{credentials}\r\n").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head[9..12].parse().unwrap(), body.to_owned())
}

const PRIVATE: [&str; 5] =
    ["/api/status", "/api/overview", "/api/statements", "/api/tables?role=agent", "/api/learnings?role=agent"];
const PUBLIC: [&str; 4] = ["/", "/metrics", "/healthz", "/readyz"];

#[test]
fn sql_and_the_catalog_need_the_token_and_nothing_reaches_the_warehouse() {
    let rig = Rig::start("admin: {listen: '127.0.0.1:0'}\nmax_age: 1ms");
    let link = listen(&rig);
    let token = link.split_once("#token=").unwrap().1;
    assert_ne!(listen(&rig).split_once("#token=").unwrap().1, token);
    let mut client = rig.connect("agent");
    client.must("SELECT count(*) FROM shop.orders");
    rig.settle();

    let ((), is_quiet) = rig.watch(|| {
        for path in PRIVATE.into_iter().chain(["/api/table?role=agent&oid=1"]) {
            for wrong in [None, Some(""), Some(&token[1..]), Some(&format!("{token}0"))] {
                assert_eq!(get(&link, path, wrong).0, 401, "{path}");
            }
        }
        PRIVATE.iter().for_each(|path| assert_eq!(get(&link, path, Some(token)).0, 200, "{path}"));
        for path in PUBLIC {
            let (status, body) = get(&link, path, None);
            assert!(status == 200 && !body.contains("orders") && !body.contains(token), "{path}: {body}");
        }
    });
    assert!(is_quiet);
}

#[test]
fn a_chosen_token_is_not_printed_and_each_role_shows_its_own_tables() {
    let rig = Rig::start("admin: {listen: '127.0.0.1:0', token: open sesame}");
    let link = listen(&rig);
    assert!(link.ends_with('/'));
    let ask = |path: &str| get(&link, path, Some("open sesame"));
    let tables =
        |role| serde_json::from_str::<Value>(&ask(&format!("/api/tables?role={role}&search=api_keys")).1).unwrap();
    assert_eq!([&tables("agent")["matching"], &tables("intern")["matching"]], [1, 0]);

    let oid = &tables("agent")["tables"][0]["oid"];
    for (path, status) in [
        (format!("/api/table?role=agent&oid={oid}"), 200),
        (format!("/api/table?role=intern&oid={oid}"), 404),
        ("/api/tables?role=nobody".into(), 404),
        ("/api/overview?period=decade".into(), 400),
        ("/api/statements?route=sideways".into(), 400),
        (format!("/api/statements?search={}", "a".repeat(2000)), 400),
        (format!("/api/statements?file=missing&offset={}", u64::MAX), 200),
    ] {
        assert_eq!(ask(&path).0, status, "{path}");
    }
}

#[test]
fn metrics_count_statements_and_connections() {
    let rig = Rig::start("admin: {listen: '127.0.0.1:0'}");
    let link = listen(&rig);
    let mut client = rig.connect("intern");
    client.must("SELECT nspname FROM pg_namespace LIMIT 2");
    client.query("SELECT 1/0 FROM shop.orders");
    let metrics = || get(&link, "/metrics", None).1;
    eventually("both are counted", || metrics().contains(r#"errors_total{agent="intern",route="forwarded"} 1"#));
    let metrics = metrics();
    for line in [
        r#"pgscout_statements_total{agent="intern",route="catalog"} 1"#,
        r#"pgscout_rows_total{agent="intern",route="catalog"} 2"#,
        r#"pgscout_statement_duration_seconds_bucket{route="forwarded",le="+Inf"} 1"#,
        "pgscout_logins_total 1",
        "pgscout_client_connections 1",
        "pgscout_warehouse_connections 1",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in {metrics}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_proxy_is_healthy_but_not_ready_while_it_would_turn_clients_away() {
    let rig = Rig::start("admin: {listen: '127.0.0.1:0'}");
    let link = listen(&rig);
    let statuses = || ["/healthz", "/readyz"].map(|path| get(&link, path, None).0);
    rig.proxy.log.flush();
    let full = crate::state::Disk::full(rig.state_dir.path());
    rig.connect("agent");
    eventually("the full disk shows", || statuses() == [200, 503]);
    drop(full);
    eventually("it is ready again", || statuses() == [200, 200]);
    rig.shut_down();
    assert_eq!(statuses(), [200, 503]);
}
