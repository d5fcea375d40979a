use std::collections::HashMap;

use bytes::Bytes;

use super::manifest::Manifest;
use crate::archive::{File, Opened, open};
use crate::digest::Digest;
use crate::{Result, bail, error};

/// An OCI artifact packed into one blob, as an image layout or in the older form with `blobs/sha256.<hex>`.
pub struct Layout {
    index: Bytes,
    blobs: HashMap<Digest, Bytes>,
}

impl Layout {
    pub fn from_files(files: &[File]) -> Option<Self> {
        let named = |name: &str| files.iter().find(|file| file.path == name);
        let index = named("oci-layout").and(named("index.json")).or(named("artifact-descriptor.json"))?;
        let blob = |file: &File| {
            Some((Digest::parse(&file.path.strip_prefix("blobs/")?.replace('/', ":")).ok()?, file.content.clone()))
        };
        Some(Self { index: index.content.clone(), blobs: files.iter().filter_map(blob).collect() })
    }

    pub fn open(bytes: &Bytes, limit: u64) -> Result<Option<Self>> {
        Ok(match open(bytes, limit)? {
            Opened::Archive(files) => Self::from_files(&files),
            Opened::Plain(_) => None,
        })
    }

    pub fn contains(&self, digest: &Digest) -> bool {
        self.blobs.contains_key(digest)
    }

    pub fn blob(&self, digest: &Digest) -> Result<Bytes> {
        let blob = self.blobs.get(digest).ok_or_else(|| error!(Malformed, "the OCI layout lacks {digest}"))?;
        digest.check(blob).map(|()| blob.clone())
    }

    /// The manifest that the layout is about.
    pub fn main(&self) -> Result<Digest> {
        let index = Manifest::from_bytes(self.index.clone())?;
        match (index.annotations.get("software.ocm/main"), &index.manifests[..]) {
            (Some(main), _) => Digest::parse(main),
            // One manifest is listed once for each of its tags.
            (None, [first, rest @ ..]) if rest.iter().all(|other| other.digest == first.digest) => {
                Ok(first.digest.clone())
            }
            (None, all) => {
                bail!(Unsupported, "the OCI layout holds {} artifacts and marks none as the main one", all.len())
            }
        }
    }
}
