//! A PgBouncer process in front of a test database.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command};

use super::{Database, Postgres, eventually, output_of};

pub struct PgBouncer {
    child: Child,
    pub port: u16,
}

impl PgBouncer {
    pub fn read_version() -> String {
        output_of(Command::new("pgbouncer").arg("--version")).lines().next().unwrap().to_owned()
    }

    /// `settings` are lines of the `[pgbouncer]` section, such as `pool_mode = transaction`.
    pub fn start(database: &Database, settings: &str) -> Self {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let users = ["agent", "intern"].map(|user| format!("\"{user}\" \"{}\"\n", Postgres::password(user)));
        let auth_file = database.server.write(&format!("pgbouncer-{port}.users"), &users.concat()).unwrap();
        let lines = [
            "[databases]".to_owned(),
            format!("* = host=127.0.0.1 port={}", database.port()),
            "[pgbouncer]".to_owned(),
            format!("listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir ="),
            format!("auth_type = scram-sha-256\nauth_file = {}", auth_file.display()),
            "default_pool_size = 50\nlog_connections = 0\nlog_disconnections = 0".to_owned(),
            settings.to_owned(),
        ];
        let config_file = database.server.write(&format!("pgbouncer-{port}.ini"), &lines.join("\n")).unwrap();
        let mut command = database.server.unprivileged(Command::new("pgbouncer"));
        let pooler = Self { child: command.arg("--quiet").arg(config_file).spawn().unwrap(), port };
        eventually("PgBouncer listens", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        pooler
    }
}

impl Drop for PgBouncer {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
