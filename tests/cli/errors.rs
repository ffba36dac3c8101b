//! Starting up, and the one line that a mistake gets.

use std::net::TcpListener;

use crate::support::{Client, Served, Site, output_of, pgscout};
use crate::{assert_holds, error_of};

#[test]
fn a_url_is_the_whole_set_up() {
    let site = Site::new("");
    let home = site.folder.path();
    let mut command = pgscout();
    command.args(["serve", &site.database.url("agent"), "--listen", "0"]).env("HOME", home);
    let served = Served::spawn(command.env_remove("XDG_STATE_HOME"));
    served.wait_for(&format!("State: {}", home.display()));

    let url = format!("postgresql://agent@127.0.0.1:{}/{}", served.port(), site.database.name);
    assert_holds(&served.output(), &[&url]);
    assert!(!served.output().contains("agent-pw"));
    assert_eq!(site.connect(&served).query("SELECT count(*) FROM shop.orders").value(), "10000");
    let refusal = Client::login(served.port(), "agent", "wrong", &site.database.name, &[]).err().unwrap();
    assert_eq!(refusal.sqlstate().unwrap(), "28P01");
}

#[test]
fn missing_or_misspelt_settings() {
    assert_holds(&error_of(pgscout().arg("serve")), &["no warehouse was given", "--config"]);
    assert_holds(&error_of(pgscout().args(["serve", "--config", "absent.yaml"])), &["absent.yaml", "check the path"]);
    assert_holds(&error_of(pgscout().args(["sync", "mysql://a:secret-pw@db/x"])), &["must start with postgresql://"]);

    let site = Site::new("limits: {max_row: 5}");
    assert_holds(&error_of(&mut site.command("serve")), &["pgscout.yaml: line ", "did you mean \"max_rows\"?"]);
}

#[test]
fn a_misplaced_url_is_not_repeated() {
    let url = "postgresql://a:secret-pw@db/x";
    let flag = format!("--listen={url}");
    for arguments in [&[url][..], &["serve", "first", url], &["serve", &flag], &["serve", "--config", url]] {
        let output = pgscout().args(arguments).output().unwrap();
        let text = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && text.contains("URL") && !text.contains("secret-pw"), "{text}");
    }
}

#[test]
fn a_refused_password_or_an_unknown_database() {
    let site = Site::new("agents: {agent: {warehouse_password: wrong-pw}}");
    for name in ["serve", "sync"] {
        assert_holds(&error_of(&mut site.command(name)), &["password", "agent"]);
    }
    site.configure(&format!("warehouse: {{url: '{}'}}", site.database.server.url("agent", "absent")));
    assert_holds(&error_of(&mut site.command("serve")), &["\"absent\" does not exist"]);
}

#[test]
fn a_busy_port() {
    let site = Site::new("");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for flag in ["--listen", "--admin"] {
        assert_holds(&error_of(site.command("serve").args([flag, &address])), &[&address, "listen"]);
    }
}

#[test]
fn a_url_that_points_at_the_proxy_itself() {
    let directory = tempfile::tempdir().unwrap();
    // The proxy fails before it dials any host, and each host is a spelling of its own address.
    for (listen_ip, hosts) in [
        ("127.0.0.1", "host=127.0.0.1"),
        ("127.0.0.1", "host=localhost"),
        ("127.0.0.1", "host=0.0.0.0"),
        ("127.0.0.1", "host=::ffff:127.0.0.1"),
        ("127.0.0.1", "host=warehouse.invalid hostaddr=127.0.0.1"),
        ("127.0.0.1", &format!("host={},localhost", directory.path().display())),
        ("0.0.0.0", "host=127.0.0.2"),
    ] {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("{hosts} port={port} user=agent password=agent-pw");
        let mut command = pgscout();
        command.args(["serve", &url, "--listen", &format!("{listen_ip}:{port}")]);
        assert_holds(&error_of(command.env("XDG_STATE_HOME", directory.path())), &["pgscout's own listen address"]);
    }
}

#[test]
fn an_agent_without_a_password_stays_on_loopback() {
    let site = Site::new("agents: {bot: {}}");
    assert_holds(&error_of(site.command("serve").args(["--listen", "0.0.0.0:0"])), &["set agents.bot.password"]);
}

#[test]
fn a_warehouse_that_is_down_fails_sync_but_not_serve() {
    let site = Site::new("");
    site.relay.sleep();
    assert_holds(&error_of(&mut site.command("sync")), &[&site.relay.port().to_string()]);

    let served = site.serve();
    site.relay.wake();
    assert_eq!(site.connect(&served).query("SELECT count(*) FROM shop.stores").value(), "3");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert_holds(&output_of(pgscout().args(["completions", shell])), &["serve", "sync", "observe"]);
    }
}
