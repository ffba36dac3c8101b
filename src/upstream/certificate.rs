//! Judges the warehouse's certificate as libpq does (manual section 34.19).

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode, Reader, SliceReader, TagMode, TagNumber};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::spki::{AlgorithmIdentifierOwned, ObjectIdentifier};

const RSA_PSS: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.1.10");
const SHA_1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.14.3.2.26");

#[derive(Debug)]
pub struct Verifier {
    /// Without roots the connection is encrypted, but the server is not identified.
    roots: Option<Roots>,
    check_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Roots {
    anchors: RootCertStore,
    /// libpq accepts a self-signed certificate as its own root, which rustls alone does not.
    pinned: Vec<CertificateDer<'static>>,
}

impl Verifier {
    pub fn new(
        roots: Option<Vec<CertificateDer<'static>>>,
        check_name: bool,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Arc<Self> {
        let roots = roots.map(|pinned| {
            let mut anchors = RootCertStore::empty();
            anchors.add_parsable_certificates(pinned.iter().cloned());
            Roots { anchors, pinned }
        });
        Arc::new(Self { roots, check_name, algorithms })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        if roots.pinned.contains(end_entity) {
            check_dates(&parse(end_entity)?, now)?;
        } else {
            let parsed = ParsedCertificate::try_from(end_entity)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots.anchors,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.check_name && !common_name_matches(&parse(end_entity)?, name) {
            verify_server_name(&ParsedCertificate::try_from(end_entity)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    // Both signature checks use the bare key: rustls' own refuse the X.509 version 1 certificates
    // that `openssl x509 -req` long made, even where nothing else about them is checked.
    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let certificate = parse(certificate)?;
        let key = certificate.tbs_certificate().subject_public_key_info().subject_public_key.raw_bytes();
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if algorithms.any(|algorithm| algorithm.verify_signature(key, message, signed.signature()).is_ok()) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(certificate)?.tbs_certificate().subject_public_key_info().to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(der: &[u8]) -> Result<Certificate, CertificateError> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)
}

fn check_dates(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate().validity();
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// The common name counts only if there is no alternative name of the host's kind.
fn common_name_matches(certificate: &Certificate, host: &ServerName<'_>) -> bool {
    let fields = certificate.tbs_certificate();
    let Ok(alternatives) = fields.get_extension::<SubjectAltName>() else { return false };
    let overridden = alternatives.iter().flat_map(|(_, names)| &names.0).any(|name| match host {
        ServerName::IpAddress(_) => matches!(name, GeneralName::IpAddress(_)),
        _ => matches!(name, GeneralName::DnsName(_)),
    });
    let Ok(Some(common_name)) = fields.subject().common_name() else { return false };
    let (pattern, host) = (common_name.value(), host.to_str());
    !overridden
        && match pattern.strip_prefix("*.") {
            Some(domain) => host.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain)),
            None => host.eq_ignore_ascii_case(&pattern),
        }
}

/// RFC 5929's `tls-server-end-point`. `None` where the signature algorithm names no hash.
pub fn end_point_hash(der: &[u8]) -> Option<Vec<u8>> {
    let certificate = parse(der).ok()?;
    let algorithm = certificate.signature_algorithm();
    let oid = if algorithm.oid == RSA_PSS { get_pss_hash_oid(algorithm)? } else { algorithm.oid };
    match oid.to_string().as_str() {
        // MD5, SHA-1 and SHA-256 with RSA; SHA-1 and SHA-256 with ECDSA; SHA-1 and SHA-256 alone.
        "1.2.840.113549.1.1.4"
        | "1.2.840.113549.1.1.5"
        | "1.2.840.113549.1.1.11"
        | "1.2.840.10045.4.1"
        | "1.2.840.10045.4.3.2"
        | "1.3.14.3.2.26"
        | "2.16.840.1.101.3.4.2.1" => Some(Sha256::digest(der).to_vec()),
        "1.2.840.113549.1.1.12" | "1.2.840.10045.4.3.3" | "2.16.840.1.101.3.4.2.2" => {
            Some(Sha384::digest(der).to_vec())
        }
        "1.2.840.113549.1.1.13" | "1.2.840.10045.4.3.4" | "2.16.840.1.101.3.4.2.3" => {
            Some(Sha512::digest(der).to_vec())
        }
        _ => None,
    }
}

pub fn is_signed_with_rsa_pss(der: &[u8]) -> bool {
    parse(der).is_ok_and(|certificate| certificate.signature_algorithm().oid == RSA_PSS)
}

/// RSA-PSS names its hash in the first of its parameters, which defaults to SHA-1 (RFC 4055, section 3.1).
fn get_pss_hash_oid(algorithm: &AlgorithmIdentifierOwned) -> Option<ObjectIdentifier> {
    let mut parameters = SliceReader::new(algorithm.parameters.as_ref()?.value()).ok()?;
    let hash = parameters.context_specific::<AlgorithmIdentifierOwned>(TagNumber(0), TagMode::Explicit).ok()?;
    Some(hash.map_or(SHA_1, |hash| hash.oid))
}
