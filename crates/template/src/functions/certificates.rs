//! Private keys and X.509 certificates, in the PEM forms that Sprig writes.

use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, Ed25519KeyPair};
use rcgen::{BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer};
use rcgen::{KeyPair, KeyUsagePurpose, RsaKeySize, SanType};

use super::encoding::decode_base64;
use super::{Call, Function, fixed, random};
use crate::error::{Error, Result, fault};
use crate::value::{Record, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    fixed("genPrivateKey", 1, private_key),
    fixed("genCA", 2, |c| issue(c, authority(c)?, None)),
    fixed("genCAWithKey", 3, |c| issue_for(authority(c)?, &c.str(2)?, None)),
    fixed("genSelfSignedCert", 4, |c| issue(c, leaf(c)?, None)),
    fixed("genSelfSignedCertWithKey", 5, |c| issue_for(leaf(c)?, &c.str(4)?, None)),
    fixed("genSignedCert", 5, |c| issue(c, leaf(c)?, Some(signer(c, 4)?))),
    fixed("genSignedCertWithKey", 6, |c| issue_for(leaf(c)?, &c.str(5)?, Some(signer(c, 4)?))),
    fixed("buildCustomCert", 2, |c| {
        let decoded = |index| Ok(String::from_utf8_lossy(&decode_base64(c.text(index)?)?).into_owned());
        let (certificate, key) = (decoded(0)?, decoded(1)?);
        read_signer(&certificate, &key).map(|_| pair(certificate, key))
    }),
];

const TYPE: &str = "sprig.certificate";
/// Keeps the end of validity within the years that a certificate can express.
const DAYS: std::ops::RangeInclusive<i64> = -10_000..=1_000_000;
/// The sequence, version, algorithm and octet string header that PKCS #8 puts before an RSA key of our sizes.
const PKCS8_RSA_HEADER: usize = 26;

fn failed<E>(_: E) -> Error {
    fault("the key or certificate cannot be made")
}

fn pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| data_encoding::BASE64.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

fn rsa_key(call: &Call, size: RsaKeySize) -> Result<String> {
    call.cannot_be_repeated();
    let key = KeyPair::generate_rsa_for(&rcgen::PKCS_RSA_SHA256, size).map_err(failed)?;
    Ok(pem("RSA PRIVATE KEY", key.serialized_der().get(PKCS8_RSA_HEADER..).ok_or(()).map_err(failed)?))
}

fn private_key(call: &Call) -> Result<Value> {
    call.cannot_be_repeated();
    Ok(Value::from(match &*call.str(0)? {
        "" | "rsa" => rsa_key(call, RsaKeySize::_4096)?,
        "ecdsa" => {
            let key = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).map_err(failed)?;
            pem("EC PRIVATE KEY", key.private_key().as_der().map_err(failed)?.as_ref())
        }
        "ed25519" => {
            pem("PRIVATE KEY", Ed25519KeyPair::generate().and_then(|key| key.to_pkcs8v1()).map_err(failed)?.as_ref())
        }
        _ => return Err(fault("the key type must be rsa, ecdsa or ed25519; dsa is not supported")),
    }))
}

fn common(call: &Call, days: i64) -> Result<CertificateParams> {
    if !DAYS.contains(&days) {
        return Err(fault(format!("the days of validity must be from {} to {}", DAYS.start(), DAYS.end())));
    }
    let now = jiff::Timestamp::now().as_second();
    let at = |second: i64| rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(second.max(0) as u64);
    let mut serial = random::bytes::<16>(call)?;
    serial[0] |= 1;
    let mut params = CertificateParams::default();
    params.serial_number = Some(serial.to_vec().into());
    (params.not_before, params.not_after) = (at(now), at(now + days * 86_400));
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, call.str(0)?);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    Ok(params)
}

fn authority(call: &Call) -> Result<CertificateParams> {
    let mut params = common(call, call.int(1)?)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages.push(KeyUsagePurpose::KeyCertSign);
    Ok(params)
}

fn leaf(call: &Call) -> Result<CertificateParams> {
    let mut params = common(call, call.int(3)?)?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.subject_alt_names = [
        names(call, 2, "DNS names", |name| name.try_into().ok().map(SanType::DnsName))?,
        names(call, 1, "IP addresses", |address| address.parse().ok().map(SanType::IpAddress))?,
    ]
    .concat();
    Ok(params)
}

fn names(call: &Call, index: usize, what: &str, read: fn(&str) -> Option<SanType>) -> Result<Vec<SanType>> {
    let items = if call.value(index).is_nil() { &[][..] } else { call.list(index)? };
    call.budget().room_for(items.iter().map(|item| 256 + 8 * item.as_bytes().map_or(0, <[u8]>::len)).sum())?;
    let names: Option<Vec<_>> = items.iter().map(|item| item.as_str().and_then(read)).collect();
    names.ok_or_else(|| fault(format!("argument {} must be a list of {what}", index + 1)))
}

fn read_key(pem: &str) -> Result<KeyPair> {
    KeyPair::from_pem(pem)
        .map_err(|_| fault("the private key is not RSA of 2048 bits or more, ECDSA or Ed25519 in PEM"))
}

fn read_signer(certificate: &str, key: &str) -> Result<Issuer<'static, KeyPair>> {
    Issuer::from_ca_cert_pem(certificate, read_key(key)?).map_err(|_| fault("the certificate is not X.509 in PEM"))
}

fn signer(call: &Call, index: usize) -> Result<Issuer<'static, KeyPair>> {
    if let Value::Record(record) = call.value(index)
        && let (TYPE, [(_, Value::String(certificate)), (_, Value::String(key))]) = (record.type_name, &*record.fields)
    {
        return read_signer(&certificate.lossy(), &key.lossy());
    }
    Err(call.wrong_type(index, "a result of genCA or buildCustomCert"))
}

fn issue(call: &Call, params: CertificateParams, signer: Option<Issuer<KeyPair>>) -> Result<Value> {
    issue_for(params, &rsa_key(call, RsaKeySize::_2048)?, signer)
}

fn issue_for(mut params: CertificateParams, key_pem: &str, signer: Option<Issuer<KeyPair>>) -> Result<Value> {
    let key = read_key(key_pem)?;
    params.use_authority_key_identifier_extension = signer.is_some();
    let certificate = match signer {
        Some(signer) => params.signed_by(&key, &signer),
        None => params.self_signed(&key),
    };
    Ok(pair(pem("CERTIFICATE", certificate.map_err(failed)?.der()), key_pem.into()))
}

fn pair(certificate: String, key: String) -> Value {
    let fields = vec![("Cert".into(), certificate.into()), ("Key".into(), key.into())];
    Record { type_name: TYPE, fields, ..Record::default() }.into()
}
