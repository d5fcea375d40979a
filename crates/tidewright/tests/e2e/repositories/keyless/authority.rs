//! A small Sigstore: a certificate authority, its transparency log, and a log of signatures.

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, CustomExtension, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use serde_json::{Value, json};

pub const ISSUER: &str = "https://login.example.com";
/// Noon of 2025-01-01, the day on which certificates are valid.
pub const SIGNED_AT: u64 = 1_735_732_800;

pub fn base64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    digest(&SHA256, bytes.as_ref()).as_ref().to_vec()
}

pub fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

/// With its length before it, as TLS writes it.
fn sized(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&bytes.len().to_be_bytes()[8 - width..], bytes].concat()
}

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    certificate_log: KeyPair,
    signature_log: KeyPair,
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        (params.is_ca, params.key_usages) =
            (IsCa::Ca(BasicConstraints::Unconstrained), vec![KeyUsagePurpose::KeyCertSign]);
        Self {
            issuer: CertifiedIssuer::self_signed(params, new_key()).unwrap(),
            certificate_log: new_key(),
            signature_log: new_key(),
        }
    }

    pub fn trusted_root(&self) -> String {
        let valid = json!({"start": "2020-01-01T00:00:00Z"});
        let log = |key: &KeyPair| {
            json!([{
                "baseUrl": "https://log.example.com", "hashAlgorithm": "SHA2_256",
                "publicKey": {"rawBytes": base64(key.subject_public_key_info()), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": valid},
                "logId": {"keyId": base64(sha256(key.subject_public_key_info()))},
            }])
        };
        let authority = json!({"subject": {"organization": "Example", "commonName": "test"}, "uri": "https://ca.example.com", "validFor": valid, "certChain": {"certificates": [{"rawBytes": base64(self.issuer.der())}]}});
        let media_type = "application/vnd.dev.sigstore.trustedroot+json;version=0.1";
        json!({"mediaType": media_type, "tlogs": log(&self.signature_log), "ctlogs": log(&self.certificate_log), "certificateAuthorities": [authority]}).to_string()
    }

    pub fn certify(&self, key: &KeyPair, email: &str) -> Certificate {
        let mut params = CertificateParams::default();
        (params.not_before, params.not_after) = (rcgen::date_time_ymd(2025, 1, 1), rcgen::date_time_ymd(2025, 1, 2));
        params.distinguished_name = rcgen::DistinguishedName::new();
        params.subject_alt_names = vec![SanType::Rfc822Name(email.try_into().unwrap())];
        (params.key_usages, params.extended_key_usages) =
            (vec![KeyUsagePurpose::DigitalSignature], vec![ExtendedKeyUsagePurpose::CodeSigning]);
        params
            .custom_extensions
            .push(CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 57264, 1, 1], ISSUER.into()));
        // RFC 6962: the log signs the certificate as it is without the log's own timestamp.
        let draft = params.signed_by(key, &self.issuer).unwrap();
        let (_, draft) = x509_parser::parse_x509_certificate(draft.der()).unwrap();
        let (time, issuer) = ((SIGNED_AT * 1000).to_be_bytes(), sha256(self.issuer.key().subject_public_key_info()));
        let logged =
            [&[0, 0][..], &time, &[0, 1], &issuer, &sized(3, draft.tbs_certificate.as_ref()), &[0, 0]].concat();
        let (log, signature) =
            (sha256(self.certificate_log.subject_public_key_info()), self.certificate_log.sign(&logged).unwrap());
        let stamps = sized(2, &sized(2, &[&[0][..], &log, &time, &[0, 0, 4, 3], &sized(2, &signature)].concat()));
        let octet_string = [&[4][..], &sized(1, &stamps)].concat();
        params
            .custom_extensions
            .push(CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2], octet_string));
        params.signed_by(key, &self.issuer).unwrap()
    }

    /// The log's promise for an entry, as the old layout holds it.
    pub fn promise(&self, body: &Value, time: u64) -> Value {
        let log = hex::encode(sha256(self.signature_log.subject_public_key_info()));
        let entry = json!({"body": base64(body.to_string()), "integratedTime": time, "logID": log, "logIndex": 0});
        json!({"SignedEntryTimestamp": base64(self.signature_log.sign(entry.to_string().as_bytes()).unwrap()), "Payload": entry})
    }

    /// As a bundle holds it, with the proof for a log of this one entry.
    pub fn entry(&self, body: &Value, time: u64) -> Value {
        let (log, root) = (sha256(self.signature_log.subject_public_key_info()), base64(sha256(format!("\0{body}"))));
        let note = format!("log.example.com - 1\n1\n{root}\n");
        let seal = base64([&log[..4], &self.signature_log.sign(note.as_bytes()).unwrap()].concat());
        json!({
            "logIndex": "0", "logId": {"keyId": base64(log)}, "integratedTime": time.to_string(),
            "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]}, "canonicalizedBody": base64(body.to_string()),
            "inclusionPromise": {"signedEntryTimestamp": self.promise(body, time)["SignedEntryTimestamp"]},
            "inclusionProof": {"logIndex": "0", "treeSize": "1", "rootHash": root, "hashes": [], "checkpoint": {"envelope": format!("{note}\n— log.example.com {seal}\n")}},
        })
    }
}
