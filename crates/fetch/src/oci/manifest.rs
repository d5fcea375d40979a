use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::{Result, error};

pub const IMAGE_MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
pub const IMAGE_INDEX: &str = "application/vnd.oci.image.index.v1+json";
pub const MANIFEST_TYPES: [&str; 4] = [
    IMAGE_MANIFEST,
    IMAGE_INDEX,
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
];
/// The size that the distribution specification asks every party to accept.
pub const MAX_MANIFEST_SIZE: u64 = 4 << 20;

/// What OCI calls a descriptor; here that word means a component's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pointer {
    #[serde(default)]
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<BTreeMap<String, String>>,
}

impl Pointer {
    pub fn to(media_type: &str, content: &[u8]) -> Self {
        Self {
            media_type: media_type.into(),
            digest: Digest::of(content),
            size: content.len() as u64,
            annotations: None,
        }
    }

    pub fn is_manifest(&self) -> bool {
        MANIFEST_TYPES.contains(&self.media_type.as_str())
    }
}

/// An image manifest or an index.
#[derive(Clone, Debug)]
pub struct Manifest {
    pub bytes: Bytes,
    pub pointer: Pointer,
    pub config: Option<Pointer>,
    pub layers: Vec<Pointer>,
    pub manifests: Vec<Pointer>,
    pub annotations: BTreeMap<String, String>,
}

impl Manifest {
    pub fn parse(bytes: Bytes, digest: Digest) -> Result<Self> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            media_type: Option<String>,
            config: Option<Pointer>,
            layers: Option<Vec<Pointer>>,
            manifests: Option<Vec<Pointer>>,
            annotations: Option<BTreeMap<String, String>>,
        }
        let fields: Fields = serde_json::from_slice(&bytes)
            .map_err(|cause| error!(Malformed, "malformed manifest {digest}: {cause}"))?;
        let implied = if fields.manifests.is_some() { IMAGE_INDEX } else { IMAGE_MANIFEST };
        let media_type = fields.media_type.unwrap_or_else(|| implied.into());
        Ok(Self {
            pointer: Pointer { media_type, digest, size: bytes.len() as u64, annotations: None },
            bytes,
            config: fields.config,
            layers: fields.layers.unwrap_or_default(),
            manifests: fields.manifests.unwrap_or_default(),
            annotations: fields.annotations.unwrap_or_default(),
        })
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self> {
        let digest = Digest::of(&bytes);
        Self::parse(bytes, digest)
    }
}
