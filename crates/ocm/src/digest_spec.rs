use serde::{Deserialize, Serialize};
use tidewright_fetch::Result;
use tidewright_fetch::digest::{Digest, Hash};

/// The hash of the stored bytes.
pub(crate) const BLOB_DIGEST: &str = "genericBlobDigest/v1";
/// The hash of an OCI artifact's manifest.
pub(crate) const ARTIFACT_DIGEST: &str = "ociArtifactDigest/v1";

/// A digest as descriptors and statuses record it. The value is bare hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct DigestSpec {
    pub hash_algorithm: String,
    pub normalisation_algorithm: String,
    pub value: String,
}

impl DigestSpec {
    pub(crate) fn of(digest: &Digest, normalisation: &str) -> Self {
        let hash = if digest.hash() == Hash::Sha256 { "SHA-256" } else { "SHA-512" };
        Self { hash_algorithm: hash.into(), normalisation_algorithm: normalisation.into(), value: digest.hex().into() }
    }

    pub fn is_complete(&self) -> bool {
        !(self.hash_algorithm.is_empty() || self.normalisation_algorithm.is_empty() || self.value.is_empty())
    }

    /// Whether the author left the content out of the signature on purpose.
    pub fn is_excluded(&self) -> bool {
        self.hash_algorithm == "NO-DIGEST" && self.normalisation_algorithm == "EXCLUDE-FROM-SIGNATURE"
    }

    pub(crate) fn digest(&self) -> Result<Digest> {
        Digest::new(Hash::parse(&self.hash_algorithm)?, &self.value)
    }
}
