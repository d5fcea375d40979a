//! RSA signatures over descriptors. Whatever cannot be checked counts as invalid.

mod chain;
mod signing;

use rsa::sha2::{Sha256, Sha512};
use rsa::signature::hazmat::PrehashVerifier;
pub use signing::SigningKey;
use tidewright_fetch::digest::Hash;
use tidewright_fetch::{Error, ErrorKind, Result, bail, error};

use crate::descriptor::{Descriptor, Signature};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    Pss,
    Pkcs1V15,
}

impl Padding {
    pub(crate) fn algorithm(self) -> &'static str {
        match self {
            Self::Pss => "RSASSA-PSS",
            Self::Pkcs1V15 => "RSASSA-PKCS1-V1_5",
        }
    }

    fn media_type(self) -> &'static str {
        match self {
            Self::Pss => "application/vnd.ocm.signature.rsa.pss",
            Self::Pkcs1V15 => "application/vnd.ocm.signature.rsa",
        }
    }

    pub(crate) fn parse(algorithm: &str) -> Result<Self> {
        [Self::Pss, Self::Pkcs1V15]
            .into_iter()
            .find(|padding| padding.algorithm() == algorithm)
            .ok_or_else(|| error!(Signature, "unsupported signature algorithm {algorithm:?}"))
    }
}

/// A signature that a descriptor must carry.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Verification {
    pub signature: String,
    /// PEM text: a public key or certificate, or for a signature with a certificate chain the certificates to trust.
    pub public_key_pem: Vec<u8>,
}

impl Verification {
    pub fn new(signature: impl Into<String>, public_key_pem: impl Into<Vec<u8>>) -> Self {
        Self { signature: signature.into(), public_key_pem: public_key_pem.into() }
    }
}

impl Descriptor {
    /// Checks one signature. Every failure has the kind [`ErrorKind::Signature`].
    pub fn verify(&self, wanted: &Verification) -> Result<()> {
        self.verify_with(&wanted.signature, |_| Ok(wanted.public_key_pem.clone()))
    }

    pub(crate) fn verify_with(&self, name: &str, key: impl FnOnce(Padding) -> Result<Vec<u8>>) -> Result<()> {
        let check = || {
            self.require_digests()?;
            let Some(signature) = self.signatures.iter().find(|signature| signature.name == name) else {
                bail!(Signature, "the descriptor has no signature of that name");
            };
            let padding = Padding::parse(&signature.signature.algorithm)?;
            self.check_digest(&signature.digest)?;
            check_signature(signature, padding, &key(padding)?)
        };
        check().map_err(|cause| Error::new(ErrorKind::Signature, format!("signature {name:?} is not valid: {cause}")))
    }
}

fn check_signature(signature: &Signature, declared: Padding, key_pem: &[u8]) -> Result<()> {
    let trusted = pem::parse_many(key_pem).map_err(|_| error!(Signature, "the public key is not valid PEM"))?;
    let value = &signature.signature;
    let (key, padding, bytes) = if value.media_type == "application/x-pem-file" {
        let blocks = pem::parse_many(&value.value).map_err(|_| error!(Signature, "its value is not valid PEM"))?;
        let Some((block, chain)) = blocks.split_first().filter(|(block, _)| block.tag() == "SIGNATURE") else {
            bail!(Signature, "its value does not start with a SIGNATURE block");
        };
        let padding = block.headers().get("Signature Algorithm").map_or(Ok(declared), Padding::parse)?;
        (chain::trusted_leaf_key(chain, &trusted, &value.issuer)?, padding, block.contents().to_vec())
    } else {
        let padding = [Padding::Pss, Padding::Pkcs1V15]
            .into_iter()
            .find(|padding| padding.media_type() == value.media_type)
            .ok_or_else(|| error!(Signature, "unsupported signature media type {:?}", value.media_type))?;
        let key = trusted.iter().find_map(chain::public_key).ok_or_else(|| {
            error!(Signature, "the key has no RSA key in a PUBLIC KEY, RSA PUBLIC KEY or CERTIFICATE block")
        })?;
        (key, padding, hex::decode(&value.value).map_err(|_| error!(Signature, "its value is not hexadecimal"))?)
    };
    let hash = Hash::parse(&signature.digest.hash_algorithm)?;
    let digest =
        hex::decode(&signature.digest.value).map_err(|_| error!(Signature, "its digest is not hexadecimal"))?;
    if !rsa_accepts(key, padding, hash, &digest, &bytes) {
        bail!(Signature, "it was not made with the configured key");
    }
    Ok(())
}

fn rsa_accepts(key: rsa::PublicKey, padding: Padding, hash: Hash, digest: &[u8], signature: &[u8]) -> bool {
    use rsa::pss::{Signature, VerifyingKey};
    match (padding, hash) {
        (Padding::Pkcs1V15, Hash::Sha256) => key.pkcs1v15_verify_prehash::<Sha256>(digest, signature).is_ok(),
        (Padding::Pkcs1V15, Hash::Sha512) => key.pkcs1v15_verify_prehash::<Sha512>(digest, signature).is_ok(),
        // Signers differ in the length of their salt, so it is detected.
        (Padding::Pss, Hash::Sha256) => Signature::try_from(signature)
            .and_then(|it| VerifyingKey::<Sha256>::new_with_auto_salt_len(key).verify_prehash(digest, &it))
            .is_ok(),
        (Padding::Pss, Hash::Sha512) => Signature::try_from(signature)
            .and_then(|it| VerifyingKey::<Sha512>::new_with_auto_salt_len(key).verify_prehash(digest, &it))
            .is_ok(),
    }
}
