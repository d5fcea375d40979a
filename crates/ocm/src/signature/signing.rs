use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der, PublicKeyX509Der};
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256, RSA_PSS_SHA256, RsaEncoding};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::{Result, error};

use super::Padding;
use crate::descriptor::{Descriptor, Signature, SignatureValue};
use crate::digest_spec::DigestSpec;
use crate::normalise::Normalisation;

/// An RSA private key.
pub struct SigningKey {
    pair: KeyPair,
    private_pem: String,
    public_pem: String,
}

impl SigningKey {
    /// Makes a key of 2048 bits.
    pub fn generate() -> Result<Self> {
        Self::new(KeyPair::generate(KeySize::Rsa2048).map_err(|_| error!(Config, "cannot generate an RSA key"))?)
    }

    /// Reads a `PRIVATE KEY` or `RSA PRIVATE KEY` block.
    pub fn from_pem(text: &[u8]) -> Result<Self> {
        let pair = pem::parse_many(text).unwrap_or_default().iter().find_map(|block| match block.tag() {
            "PRIVATE KEY" => KeyPair::from_pkcs8(block.contents()).ok(),
            "RSA PRIVATE KEY" => KeyPair::from_der(block.contents()).ok(),
            _ => None,
        });
        Self::new(pair.ok_or_else(|| error!(Config, "expected an unencrypted RSA key of 2048 bits or more in PEM"))?)
    }

    fn new(pair: KeyPair) -> Result<Self> {
        let unwritable = |_| error!(Config, "cannot encode the RSA key");
        let private: Pkcs8V1Der = pair.as_der().map_err(unwritable)?;
        let public: PublicKeyX509Der = pair.public_key().as_der().map_err(unwritable)?;
        let encode = |tag: &str, der: &[u8]| {
            pem::encode_config(&pem::Pem::new(tag, der), pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF))
        };
        Ok(Self {
            private_pem: encode("PRIVATE KEY", private.as_ref()),
            public_pem: encode("PUBLIC KEY", public.as_ref()),
            pair,
        })
    }

    pub fn private_key_pem(&self) -> &str {
        &self.private_pem
    }

    pub fn public_key_pem(&self) -> &str {
        &self.public_pem
    }

    /// Signs the SHA-256 digest under v4alpha1, the normalisation that the most tools can check.
    pub fn sign(&self, descriptor: &Descriptor, name: &str, padding: Padding) -> Result<Signature> {
        descriptor.require_digests()?;
        let algorithm = Normalisation::V4Alpha1;
        let message = &descriptor.normalised(algorithm)?[0];
        let encoding: &'static dyn RsaEncoding = match padding {
            Padding::Pss => &RSA_PSS_SHA256,
            Padding::Pkcs1V15 => &RSA_PKCS1_SHA256,
        };
        let mut value = vec![0; self.pair.public_modulus_len()];
        self.pair
            .sign(encoding, &aws_lc_rs::rand::SystemRandom::new(), message, &mut value)
            .map_err(|_| error!(Signature, "cannot sign with this key"))?;
        Ok(Signature {
            name: name.into(),
            digest: DigestSpec::of(&Digest::of(message), algorithm.name()),
            signature: SignatureValue {
                algorithm: padding.algorithm().into(),
                media_type: padding.media_type().into(),
                value: hex::encode(value),
                issuer: String::new(),
            },
        })
    }
}
