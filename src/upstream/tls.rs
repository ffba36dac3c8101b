//! Reads the target's certificates, and encrypts a socket.

use std::path::Path;
use std::sync::Arc;

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::certificate::Verifier;
use super::{Error, Stream, reply};
use crate::config::{RootCert, SslMode, Target, Tls, TlsVersion};

/// What both legs of a connection are encrypted with.
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}

/// `None` if the target never uses TLS.
pub fn connector(target: &Target) -> Result<Option<TlsConnector>, Error> {
    if target.ssl_mode == SslMode::Disable {
        return Ok(None);
    }
    let builder = ClientConfig::builder_with_provider(cryptography());
    let versions = [(TlsVersion::Tls1_3, &rustls::version::TLS13), (TlsVersion::Tls1_2, &rustls::version::TLS12)];
    let versions = versions.into_iter().filter(|(version, _)| target.ssl_versions.contains(version));
    let versions: Vec<_> = versions.map(|(_, implementation)| implementation).collect();
    let builder = builder.with_protocol_versions(&versions).map_err(|error| Error::Insecure(error.to_string()))?;
    // Anyone can get a certificate from a public authority, so there only the name proves anything.
    let check_name = target.ssl_mode == SslMode::VerifyFull || target.ssl_root_cert == Some(RootCert::System);
    let algorithms = builder.crypto_provider().signature_verification_algorithms;
    let verifier = Verifier::new(roots(target)?, check_name, algorithms);
    let builder = builder.dangerous().with_custom_certificate_verifier(verifier);

    let mut config = match target.ssl_identity.clone() {
        None => builder.with_no_client_auth(),
        Some(Tls { cert, key: key_file }) => {
            let chain = certificates("sslcert", &cert)?;
            let key = PrivateKeyDer::from_pem_file(&key_file).map_err(|error| unusable("sslkey", &key_file, error))?;
            builder.with_client_auth_cert(chain, key).map_err(|error| unusable("sslkey", &key_file, error))?
        }
    };
    config.enable_sni = target.ssl_sni;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(Some(Arc::new(config).into()))
}

/// As in libpq, a root certificate is checked against in every mode, if there is one.
fn roots(target: &Target) -> Result<Option<Vec<CertificateDer<'static>>>, Error> {
    match target.ssl_root_cert.clone() {
        Some(RootCert::File(path)) => certificates("sslrootcert", &path).map(Some),
        Some(RootCert::System) => Ok(Some(rustls_native_certs::load_native_certs().certs)),
        None if matches!(target.ssl_mode, SslMode::VerifyCa | SslMode::VerifyFull) => Err(Error::Insecure(
            "this sslmode needs a root certificate; add sslrootcert=FILE or sslrootcert=system to the URL".into(),
        )),
        None => Ok(None),
    }
}

fn certificates(setting: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => Err(unusable(setting, path, "it holds no certificate")),
        found => found.map_err(|error| unusable(setting, path, error)),
    }
}

fn unusable(setting: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Insecure(format!("cannot use {setting} {}: {cause}; name a readable PEM file", path.display()))
}

/// Asks for TLS. The stream stays plain if the server offers none.
pub async fn negotiate(connector: &TlsConnector, host: &str, mut socket: TcpStream) -> Result<Stream, Error> {
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    reply::send(&mut socket, &request).await?;
    // Exactly one byte is read, so nothing sent in the clear can pass for encrypted.
    match socket.read_u8().await? {
        b'S' => {}
        b'N' => return Ok(Stream::Tcp(socket)),
        b'E' => return Err(std::io::Error::other("it could not start a session").into()),
        _ => return Err(Error::Protocol("an unknown answer to the request for TLS")),
    }
    let refusal = |cause: &dyn std::fmt::Display| {
        Error::Insecure(format!("TLS with {host} failed: {cause}; check the URL's host, sslmode and sslrootcert"))
    };
    let name = ServerName::try_from(host.to_owned()).map_err(|error| refusal(&error))?;
    match connector.connect(name, socket).await {
        Ok(stream) => Ok(Stream::Tls(Box::new(stream))),
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => Err(refusal(&error)),
        Err(error) => Err(error.into()),
    }
}
