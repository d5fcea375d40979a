//! Which servers' certificates are trusted.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::{Result, bail, error};

/// For a program that must trust what we trust.
pub fn system_roots_as_pem() -> &'static str {
    static PEM: LazyLock<String> = LazyLock::new(|| {
        let roots = rustls_native_certs::load_native_certs().certs.into_iter();
        roots.map(|root| pem::encode(&pem::Pem::new("CERTIFICATE", root.to_vec()))).collect()
    });
    &PEM
}

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

pub struct Trust {
    /// Authorities, or the very certificates of servers.
    pub trusted: Vec<CertificateDer<'static>>,
    pub with_system_roots: bool,
    pub skip_verification: bool,
}

/// At least one, from PEM that `subject` holds.
pub fn certificates(pem: &[u8], subject: &str) -> Result<Vec<CertificateDer<'static>>> {
    let text = tidewright_yaml::decode(pem).unwrap_or_default();
    let mut found: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes()).filter_map(Result::ok).collect();
    found.retain(|certificate| x509_parser::parse_x509_certificate(certificate).is_ok());
    if found.is_empty() {
        bail!(Config, "{subject} holds no certificate in PEM");
    }
    Ok(found)
}

pub fn config(Trust { trusted: pinned, with_system_roots, skip_verification }: Trust) -> Result<ClientConfig> {
    let mut roots = if with_system_roots { SYSTEM_ROOTS.clone() } else { RootCertStore::empty() };
    roots.add_parsable_certificates(pinned.iter().cloned());
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier =
        Verifier { roots, pinned, skip_verification, algorithms: provider.signature_verification_algorithms };
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|cause| error!(Config, "cannot set up TLS: {cause}"))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// Has the client present the chain in `pem`, which holds its key too.
pub fn present(config: &mut ClientConfig, pem: &str) -> Result<()> {
    let chain = certificates(pem.as_bytes(), "the client certificate")?;
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes());
    let key = key.map_err(|_| error!(Config, "the client certificate lacks an unencrypted private key in PEM"))?;
    let own = CertifiedKey::from_der(chain, key, config.crypto_provider());
    let own = own.map_err(|cause| error!(Config, "the client certificate cannot be used: {cause}"))?;
    config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(own));
    Ok(())
}

/// The usual checks, and one more way to pass: being exactly a configured certificate. `openssl req -x509` marks its
/// self-signed certificates as authorities, which path validation refuses in a server.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    pinned: Vec<CertificateDer<'static>>,
    skip_verification: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// The library cannot read the key from an X.509 v1 certificate, and an unchecked key proves nothing anyway.
    fn unless_skipped<E>(&self, checked: Result<HandshakeSignatureValid, E>) -> Result<HandshakeSignatureValid, E> {
        if self.skip_verification { Ok(HandshakeSignatureValid::assertion()) } else { checked }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if !self.skip_verification {
            let parsed = rustls::server::ParsedCertificate::try_from(leaf)?;
            let is_current = || x509_parser::parse_x509_certificate(leaf).is_ok_and(|(_, it)| it.validity().is_valid());
            if !(self.pinned.iter().any(|pinned| pinned.as_ref() == leaf.as_ref()) && is_current()) {
                let algorithms = self.algorithms.all;
                rustls::client::verify_server_cert_signed_by_trust_anchor(
                    &parsed,
                    &self.roots,
                    intermediates,
                    now,
                    algorithms,
                )?;
            }
            rustls::client::verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.unless_skipped(verify_tls12_signature(message, certificate, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.unless_skipped(verify_tls13_signature(message, certificate, signature, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
