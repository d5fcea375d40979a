use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256, Sha512};

use crate::{Error, Result, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hash {
    Sha256,
    Sha512,
}

impl Hash {
    pub fn parse(name: &str) -> Result<Self> {
        match name {
            "SHA-256" | "sha256" => Ok(Self::Sha256),
            "SHA-512" | "sha512" => Ok(Self::Sha512),
            _ => bail!(Unsupported, "unsupported hash algorithm {name:?}"),
        }
    }

    pub fn of(self, bytes: &[u8]) -> Digest {
        let hex = match self {
            Self::Sha256 => hex::encode(Sha256::digest(bytes)),
            Self::Sha512 => hex::encode(Sha512::digest(bytes)),
        };
        Digest { hash: self, hex }
    }
}

/// A well-formed content address, which is therefore safe in a URL or a file name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest {
    hash: Hash,
    hex: String,
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Hash::Sha256.of(bytes)
    }

    pub fn new(hash: Hash, hex: &str) -> Result<Self> {
        let length = if hash == Hash::Sha256 { 64 } else { 128 };
        if hex.len() != length || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            bail!(Malformed, "digest {hex:?} is not {length} hexadecimal digits");
        }
        Ok(Self { hash, hex: hex.to_ascii_lowercase() })
    }

    /// Reads `sha256:<hex>`, or `sha256.<hex>` as archives spell it.
    pub fn parse(text: &str) -> Result<Self> {
        let (hash, hex) = text.split_once([':', '.']).ok_or_else(|| error!(Malformed, "{text:?} is not a digest"))?;
        Self::new(Hash::parse(hash)?, hex)
    }

    pub fn hash(&self) -> Hash {
        self.hash
    }

    pub fn matches(&self, bytes: &[u8]) -> bool {
        self.hash.of(bytes) == *self
    }

    pub fn check(&self, bytes: &[u8]) -> Result<()> {
        self.require(&self.hash.of(bytes))
    }

    pub fn require(&self, actual: &Self) -> Result<()> {
        if actual != self {
            bail!(DigestMismatch, "digest mismatch: expected {self}, but the content has {actual}");
        }
        Ok(())
    }

    pub fn file_name(&self) -> String {
        self.to_string().replace(':', ".")
    }

    pub fn hex(&self) -> &str {
        &self.hex
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", if self.hash == Hash::Sha256 { "sha256" } else { "sha512" }, self.hex)
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

/// Hashes a list so that no two different lists collide.
pub fn fingerprint<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}
