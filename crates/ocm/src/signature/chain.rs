//! The certificate chain inside a PEM signature.

use pem::Pem;
use rsa::pkcs1::DecodeRsaPublicKey;
use rsa::pkcs8::DecodePublicKey;
use rustls::pki_types::{CertificateDer, UnixTime};
use tidewright_fetch::{Result, bail, error};
use x509_parser::prelude::{X509Certificate, X509Name};

/// 1.3.6.1.5.5.7.3.3
const CODE_SIGNING: &[u8] = &[0x2b, 6, 1, 5, 5, 7, 3, 3];

/// The key of the chain's leaf, if the leaf is the last configured certificate or chains to it.
///
/// The system's roots never take part: anyone can buy a certificate that chains to them.
pub(super) fn trusted_leaf_key(chain: &[Pem], configured: &[Pem], issuer: &str) -> Result<rsa::PublicKey> {
    let (chain, configured) = (certificates(chain), certificates(configured));
    let Some((anchor, configured_intermediates)) = configured.split_last() else {
        bail!(Signature, "it carries a certificate chain, so the configured key must be a certificate");
    };
    let Some((leaf_block, intermediates)) = chain.split_first() else {
        bail!(Signature, "it carries no certificate");
    };
    for intermediate in intermediates {
        let certificate = parse(intermediate)?;
        if certificate.subject() == certificate.issuer() {
            bail!(Signature, "its chain carries the self-signed certificate {}", certificate.subject());
        }
    }
    let leaf = parse(leaf_block)?;
    if leaf_block.contents() == anchor.contents() {
        check_pinned(&leaf)?;
    } else {
        check_path(leaf_block, intermediates.iter().chain(configured_intermediates).copied(), anchor)
            .map_err(|cause| error!(Signature, "certificate {} is not trusted: {cause}", leaf.subject()))?;
    }
    if !issuer.is_empty() && !is_named(leaf.issuer(), issuer) && !is_named(leaf.subject(), issuer) {
        bail!(Signature, "its issuer {issuer:?} is neither the issuer nor the subject of its certificate");
    }
    public_key(leaf_block).ok_or_else(|| error!(Signature, "its certificate has no RSA key"))
}

fn certificates(blocks: &[Pem]) -> Vec<&Pem> {
    blocks.iter().filter(|block| block.tag() == "CERTIFICATE").collect()
}

fn parse(block: &Pem) -> Result<X509Certificate<'_>> {
    let parsed = x509_parser::parse_x509_certificate(block.contents());
    parsed.map(|(_, certificate)| certificate).map_err(|cause| error!(Signature, "malformed certificate: {cause}"))
}

fn check_pinned(leaf: &X509Certificate) -> Result<()> {
    if !leaf.validity().is_valid() {
        bail!(Signature, "certificate {} has expired or is not valid yet", leaf.subject());
    }
    if !leaf.extended_key_usage().is_ok_and(|usage| usage.is_none_or(|it| it.value.code_signing || it.value.any)) {
        bail!(Signature, "certificate {} does not allow code signing", leaf.subject());
    }
    Ok(())
}

fn check_path<'a>(leaf: &Pem, intermediates: impl Iterator<Item = &'a Pem>, anchor: &Pem) -> Result<(), String> {
    // Path building takes an anchor's name and key on trust, so the rest of it is checked here.
    let authority = parse(anchor).map_err(|cause| cause.to_string())?;
    if !authority.validity().is_valid() {
        return Err("the configured certificate has expired or is not valid yet".into());
    }
    if !authority.is_ca() && authority.version() != x509_parser::x509::X509Version::V1 {
        return Err("the configured certificate is another one, and no authority".into());
    }
    let (leaf, anchor) = (CertificateDer::from(leaf.contents()), CertificateDer::from(anchor.contents()));
    let intermediates: Vec<_> = intermediates.map(|block| CertificateDer::from(block.contents())).collect();
    let verify = || {
        let anchors = [webpki::anchor_from_trusted_cert(&anchor)?];
        let usage = webpki::KeyUsage::required_if_present(CODE_SIGNING);
        webpki::EndEntityCert::try_from(&leaf)?
            .verify_for_usage(
                webpki::ALL_VERIFICATION_ALGS,
                &anchors,
                &intermediates,
                UnixTime::now(),
                usage,
                None,
                None,
            )
            .map(drop)
    };
    verify().map_err(|cause: webpki::Error| cause.to_string())
}

/// Compares with an RFC 2253 name, whatever the order of its attributes. A bare word is a common name.
fn is_named(name: &X509Name, text: &str) -> bool {
    let mut actual = Vec::new();
    for attribute in name.iter_attributes() {
        let oid = attribute.attr_type();
        let key = x509_parser::objects::oid2abbrev(oid, x509_parser::objects::oid_registry());
        let Ok(value) = attribute.as_str() else { return false };
        actual.push((key.map_or_else(|_| oid.to_id_string(), str::to_ascii_uppercase), value.to_owned()));
    }
    let mut wanted: Vec<_> = split_unescaped(text)
        .iter()
        .map(|part| part.split_once('=').unwrap_or(("CN", part)))
        .map(|(key, value)| (key.trim().to_ascii_uppercase(), value.trim().to_owned()))
        .collect();
    actual.sort();
    wanted.sort();
    actual == wanted
}

fn split_unescaped(text: &str) -> Vec<String> {
    let (mut parts, mut part) = (Vec::new(), String::new());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => part.extend(characters.next()),
            ',' | '+' => parts.push(std::mem::take(&mut part)),
            other => part.push(other),
        }
    }
    parts.push(part);
    parts
}

pub(super) fn public_key(block: &Pem) -> Option<rsa::PublicKey> {
    match block.tag() {
        "PUBLIC KEY" => rsa::PublicKey::from_public_key_der(block.contents()).ok(),
        "RSA PUBLIC KEY" => rsa::PublicKey::from_pkcs1_der(block.contents()).ok(),
        "CERTIFICATE" => {
            let (_, certificate) = x509_parser::parse_x509_certificate(block.contents()).ok()?;
            rsa::PublicKey::from_public_key_der(certificate.public_key().raw).ok()
        }
        _ => None,
    }
}
