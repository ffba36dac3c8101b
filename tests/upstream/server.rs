//! One server that offers TLS and has a role for each way of logging in.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use pgscout::audit::Log;
use pgscout::config::Config;
use pgscout::upstream::{Dialer, Error, Upkeep};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use crate::support::Postgres;

const RULES: &str = "
host all by_md5 127.0.0.1/32 md5
host all by_cleartext 127.0.0.1/32 password
host all by_trust 127.0.0.1/32 trust
hostssl all by_certificate 127.0.0.1/32 cert
hostnossl all tls_only 127.0.0.1/32 reject
hostssl all plain_only 127.0.0.1/32 reject";

const ROLES: &str = "
CREATE ROLE agent LOGIN PASSWORD 'agent-pw';
CREATE ROLE by_cleartext LOGIN PASSWORD 'by_cleartext-pw';
CREATE ROLE by_trust LOGIN;
CREATE ROLE by_certificate LOGIN;
CREATE ROLE tls_only LOGIN PASSWORD 'tls_only-pw';
CREATE ROLE plain_only LOGIN PASSWORD 'plain_only-pw';
SET password_encryption = md5;
CREATE ROLE by_md5 LOGIN PASSWORD 'by_md5-pw';";

/// Its folder holds `root.crt`, `stranger.crt`, `client.crt` and `client.key`.
pub static SERVER: LazyLock<Postgres> = LazyLock::new(|| {
    let server = Postgres::start().unwrap();
    let root = authority("root");
    server.write("root.crt", &root.pem()).unwrap();
    server.write("stranger.crt", &authority("stranger").pem()).unwrap();
    for (file, name, hosts) in [("server", "warehouse", &["127.0.0.1"][..]), ("client", "by_certificate", &[])] {
        let key = KeyPair::generate().unwrap();
        server.write(&format!("{file}.crt"), &named(name, hosts).signed_by(&key, &root).unwrap().pem()).unwrap();
        server.write(&format!("{file}.key"), &key.serialize_pem()).unwrap();
    }
    server.psql("postgres", ROLES).unwrap();
    server.authorise(RULES).unwrap();
    server.configure("ssl_ca_file = '../root.crt'").unwrap();
    turn_on_tls(&server);
    server
});

pub fn turn_on_tls(server: &Postgres) {
    server.configure("ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'").unwrap();
    server.restart().unwrap();
}

pub fn named(common_name: &str, hosts: &[&str]) -> CertificateParams {
    let mut parameters = CertificateParams::new(hosts.iter().map(|host| host.to_string()).collect::<Vec<_>>()).unwrap();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    parameters
}

fn authority(name: &str) -> CertifiedIssuer<'static, KeyPair> {
    let mut parameters = named(name, &[]);
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
}

/// `{}` in `options` stands for the server's folder.
pub fn url(server: &Postgres, user: &str, options: &str) -> String {
    let options = options.replace("{}", server.folder().to_str().unwrap());
    format!("postgresql://{user}:{user}-pw@127.0.0.1:{}/postgres?{options}", server.port())
}

pub struct Opened {
    pub upkeep: Upkeep,
    pub log: Arc<Log>,
    state_dir: TempDir,
}

impl Opened {
    pub async fn value(&mut self, sql: &str) -> String {
        self.upkeep.simple(sql, "a test").await.unwrap()[0].text(0, 0).unwrap().to_owned()
    }

    pub fn audit_folder(&self) -> PathBuf {
        pgscout::audit::folder(self.state_dir.path())
    }
}

pub async fn open(url: &str) -> Result<Opened, Error> {
    let state_dir = TempDir::new().unwrap();
    let config = Config { state_dir: state_dir.path().into(), ..Config::from_url(url).unwrap() };
    let (dialer, log) = (Dialer::new(&config.warehouse.target)?, Log::open(&config).unwrap());
    let upkeep = Upkeep::open(&dialer, config.logins().next().unwrap(), "test", log.clone()).await?;
    Ok(Opened { upkeep, log, state_dir })
}

pub async fn refusal(url: &str) -> Error {
    open(url).await.err().unwrap_or_else(|| panic!("{url} was accepted"))
}
