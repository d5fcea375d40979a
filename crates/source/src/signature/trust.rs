//! Whose signatures count.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sigstore_verify::crypto::VerificationKey;
use sigstore_verify::types::DerPublicKey;
use tidewright_api::core::{SignatureProvider, SignedPart};
use tidewright_fetch::digest::fingerprint;
use tidewright_fetch::{Result, bail, error};

use super::keyless::{Identity, Keyless};
use super::{pgp, ssh};
use crate::access::Access;

const LARGEST_KEYS: usize = 16 << 20;
/// After this, an expired key or a withdrawn signature shows.
const VERDICT_LASTS: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Trust {
    pub(super) cosign: Vec<DerPublicKey>,
    pub(super) keyless: Option<Arc<Keyless>>,
    pub(super) pgp_ring: Vec<u8>,
    /// Each is a key's type and its base64.
    pub(super) ssh: Vec<String>,
    pub(super) part: Option<SignedPart>,
    fingerprint: [u8; 32],
}

impl Trust {
    pub fn new(part: Option<SignedPart>) -> Self {
        Self { part, fingerprint: fingerprint([format!("{part:?}")]), ..Self::default() }
    }

    /// Takes the public keys in a file, whose kind its content tells. Returns whether there was any.
    pub fn add_keys(&mut self, content: &[u8], only: Option<SignatureProvider>) -> Result<bool> {
        if content.len() > LARGEST_KEYS {
            bail!(TooLarge, "it is larger than the limit of {} MiB", LARGEST_KEYS >> 20);
        }
        let count = |trust: &Self| trust.cosign.len() + trust.pgp_ring.len() + trust.ssh.len();
        let (before, counts) = (count(self), |kind| only.is_none_or(|only| only == kind));
        let text = tidewright_yaml::decode(content).unwrap_or_default();
        if counts(SignatureProvider::Cosign) {
            for block in armored(&text, "PUBLIC KEY") {
                let key = DerPublicKey::new(block?);
                VerificationKey::from_spki(&key)
                    .map_err(|cause| error!(Config, "its public key cannot be used: {cause}"))?;
                self.cosign.push(key);
            }
        }
        if counts(SignatureProvider::Pgp) {
            for block in armored(&text, "PGP PUBLIC KEY BLOCK") {
                self.pgp_ring.extend(block?);
            }
            self.pgp_ring.extend(pgp::binary_ring(content)?);
        }
        if counts(SignatureProvider::Ssh) {
            self.ssh.extend(ssh::keys(&text)?);
        }
        self.fingerprint = fingerprint([&self.fingerprint, content, format!("{only:?}").as_bytes()]);
        Ok(count(self) > before)
    }

    /// Accepts keyless signatures of these signers, under this `trusted_root.json`.
    pub fn add_identities(&mut self, identities: &[Identity], trusted_root: &[u8]) -> Result<()> {
        self.keyless = Some(Arc::new(Keyless::new(identities, trusted_root)?));
        self.fingerprint = fingerprint([&self.fingerprint, trusted_root, format!("{identities:?}").as_bytes()]);
        Ok(())
    }

    /// Runs `verify` unless it has passed lately for the same `subject`, which must name the content by its hash.
    pub(crate) async fn once(
        &self,
        access: &Access,
        subject: &str,
        verify: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let (cache, key) =
            (&access.client.cache, fingerprint([b"verified", &self.fingerprint[..], subject.as_bytes()]));
        if cache.get::<Instant>(&key).is_none_or(|at| at.elapsed() > VERDICT_LASTS) {
            Box::pin(verify).await?;
            cache.put(key, Instant::now(), 0);
        }
        Ok(())
    }
}

/// The content of each block with this label, in PEM or in PGP's armor, however it was indented or wrapped.
fn armored<'a>(text: &'a str, label: &'a str) -> Vec<Result<Vec<u8>>> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let decode = |block: &str| {
        let lines = block.split_once("-----END")?.0.split(['\r', '\n']).map(str::trim);
        let is_header_or_checksum = |line: &&str| line.contains(':') || line.starts_with('=') && line.len() == 5;
        BASE64_STANDARD
            .decode(
                lines.filter(|line| !is_header_or_checksum(line)).flat_map(str::split_whitespace).collect::<String>(),
            )
            .ok()
    };
    let start = format!("-----BEGIN {label}-----");
    text.split(&start)
        .skip(1)
        .map(|block| decode(block).ok_or_else(|| error!(Config, "its {label} is cut short or damaged")))
        .collect()
}
