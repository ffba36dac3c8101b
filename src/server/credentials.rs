//! What clients are checked against, and what the proxy proves itself with. A reload replaces it whole.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramSecret, ScramServerAuth, gen_salted_password};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use tokio_rustls::TlsAcceptor;

use crate::config::{Config, Login, Tls};
use crate::upstream::{end_point_hash, is_signed_with_rsa_pss};

pub struct Credentials {
    pub tls: Option<TlsAcceptor>,
    /// The PEM text of `tls.cert`, if channel binding can be offered with it.
    binding_certificates: Option<Vec<u8>>,
    agents: HashMap<String, Account>,
    /// Salts come from this and the name, so that they do not show which agents exist.
    pepper: [u8; 32],
}

pub struct Account {
    /// Absent for an agent that needs no password.
    salted_password: Option<Vec<u8>>,
    password: Option<SecretString>,
    pub login: Login,
}

impl Account {
    pub fn needs_password(&self) -> bool {
        self.salted_password.is_some()
    }

    pub fn has_same_password(&self, other: &Self) -> bool {
        self.password.as_ref().map(ExposeSecret::expose_secret)
            == other.password.as_ref().map(ExposeSecret::expose_secret)
    }
}

impl Credentials {
    pub fn new(config: &Config) -> Result<Self> {
        let (tls, certificates) = config.tls.as_ref().map(acceptor).transpose()?.unzip();
        let binding_certificates = certificates.filter(|pem| supports_channel_binding(pem));
        if tls.is_some() && binding_certificates.is_none() {
            tracing::warn!("the signature algorithm of tls.cert rules out channel binding, so it is not offered");
        }
        let mut credentials = Self { tls, binding_certificates, agents: HashMap::new(), pepper: rand::random() };
        for (name, agent) in &config.agents {
            let salt = credentials.salt(name);
            let salted = agent
                .password
                .as_ref()
                .map(|password| gen_salted_password(password.expose_secret(), &salt, SCRAM_ITERATIONS));
            let salted_password =
                salted.transpose().with_context(|| format!("the password of agent {name:?} cannot be used"))?;
            let account = Account { salted_password, password: agent.password.clone(), login: agent.warehouse.clone() };
            credentials.agents.insert(name.clone(), account);
        }
        Ok(credentials)
    }

    pub fn account(&self, agent: &str) -> Option<&Account> {
        self.agents.get(agent)
    }

    pub fn logins(&self) -> Vec<Login> {
        let logins = self.agents.values().map(|account| &account.login);
        logins.unique_by(|login| &login.user).sorted_by_key(|login| &login.user).cloned().collect()
    }

    /// For an agent that does not exist or has no password, one that no password matches.
    pub fn verifier(&self, agent: &str) -> ScramSecret {
        let salted = self.account(agent).and_then(|account| account.salted_password.clone());
        let salted = salted.unwrap_or_else(|| rand::random::<[u8; 32]>().into());
        ScramSecret::verifier_from_salted_password(self.salt(agent), salted, SCRAM_ITERATIONS)
    }

    pub fn scram(&self, encrypted: bool) -> ScramServerAuth {
        let mut scram = ScramServerAuth::new();
        let binds =
            encrypted && self.binding_certificates.as_ref().is_some_and(|pem| scram.configure_certificate(pem).is_ok());
        scram.set_channel_binding_supported(binds);
        scram
    }

    fn salt(&self, agent: &str) -> Vec<u8> {
        Sha256::new().chain_update(self.pepper).chain_update(agent).finalize()[..16].to_vec()
    }
}

/// Whether pgwire computes the same `tls-server-end-point` hash as a client. It uses SHA-256 for every
/// signature algorithm that it does not know: RSA-PSS with any hash, and Ed25519, which defines none.
fn supports_channel_binding(pem: &[u8]) -> bool {
    let Ok(der) = CertificateDer::from_pem_slice(pem) else { return false };
    end_point_hash(&der).is_some_and(|hash| hash.len() == Sha256::output_size() || !is_signed_with_rsa_pss(&der))
}

fn acceptor(Tls { cert, key }: &Tls) -> Result<(TlsAcceptor, Vec<u8>)> {
    let unreadable = |setting, path: &std::path::Path| {
        format!("{setting} must be a readable PEM file, and {} is not", path.display())
    };
    let pem = std::fs::read(cert).with_context(|| unreadable("tls.cert", cert))?;
    let chain =
        CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().ok().filter(|chain| !chain.is_empty());
    let chain = chain.with_context(|| unreadable("tls.cert", cert))?;
    let private = PrivateKeyDer::from_pem_file(key).with_context(|| unreadable("tls.key", key))?;
    let mut settings = rustls::ServerConfig::builder_with_provider(crate::upstream::cryptography())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, private)
        .context("tls.key must be the unencrypted key of the first certificate in tls.cert")?;
    settings.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok((Arc::new(settings).into(), pem))
}
