use std::process::Command;

use crate::support::{Served, eventually, pgscout};
use crate::{Site, assert_has, assert_lacks};

/// Standard output, or on failure standard error.
fn run(mut command: Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
fn the_commands_work_with_and_without_a_running_proxy() {
    let site = Site::new("");
    let explore = || {
        let as_agent =
            |agent, arguments: &[&str]| run(site.command(&[arguments, &["--agent", agent]].concat())).unwrap();
        assert!(
            as_agent("agent", &["search", "exchange", "rates", "-n", "1"]).starts_with("finance.exchange_rates (score")
        );
        let described = as_agent("intern", &["describe", "employes", "shop.stores"]);
        assert_has(&described, &["near miss", "full_name", "opened_on"]);
        assert_lacks(&described, &["salary"]);
        let schema = as_agent("agent", &["schema", "--budget", "2000"]);
        assert!(schema.chars().count() <= 2000 && schema.contains("page_views"), "{schema}");
    };
    explore();
    let _served = Served::start(&site.config());
    explore();
    assert_has(&run(site.command(&["schema"])).unwrap_err(), &["--agent", "agent, intern"]);
}

#[test]
fn a_warehouse_url_is_enough() {
    let site = Site::new("");
    let describe = |url: &str| {
        let mut command = pgscout();
        command.args(["describe", "stores", "--url", url]).env("HOME", site.folder.path()).env_remove("XDG_STATE_HOME");
        run(command)
    };
    let url = site.database.url("agent");
    let refusal = describe(&url.replace("agent-pw", "wrong-pw")).unwrap_err();
    assert_has(&refusal, &["password"]);
    assert_lacks(&refusal, &["wrong-pw"]);
    assert_has(&describe(&url).unwrap(), &["shop.stores:", "opened_on"]);
}

#[test]
fn a_proxy_started_on_the_side_always_asks_for_a_password() {
    let site = Site::new("agents: {open: {}}");
    let mut mcp = site.command(&["mcp"]).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let lock = site.folder.path().join("state/pgscout.lock");
    let address = || std::fs::read_to_string(&lock).ok()?.trim().parse::<std::net::SocketAddr>().ok();
    eventually("the proxy listens", || address().is_some());

    let url = format!("postgresql://open@{}/{}", address().unwrap(), site.database.name);
    let login = tokio::runtime::Runtime::new().unwrap().block_on(tokio_postgres::connect(&url, tokio_postgres::NoTls));
    assert_has(&format!("{:?}", login.err().unwrap()), &["password"]);
    assert_has(&run(site.command(&["describe", "stores"])).unwrap(), &["opened_on"]);
    drop(mcp.stdin.take());
    assert!(mcp.wait().unwrap().success());
}
