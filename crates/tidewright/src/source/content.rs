use std::collections::BTreeMap;

use anyhow::{Context, Result};
use tidewright_render::{Files, SourceLimits};

/// Files, and the part of them to render.
#[derive(Default)]
pub struct Content {
    pub files: Files,
    pub path: String,
    /// For people, and without credentials.
    pub label: String,
    /// Of an OCM component version, by resource name.
    pub images: Option<BTreeMap<String, String>>,
    /// See [`tidewright_render::Request`] for these two.
    pub is_package: bool,
    pub is_from_repository: bool,
}

/// Without credentials.
pub fn label_of(location: &str) -> String {
    if location.contains("://") {
        tidewright_fetch::printable(location)
    } else {
        super::input::name_of(location.as_ref())
    }
}

impl Content {
    /// An archive, or else one file of manifests.
    pub fn of_bytes(label: String, bytes: Vec<u8>) -> Result<Self> {
        if Files::is_archive(&bytes) {
            let files = Files::from_archive(&bytes, SourceLimits::default()).with_context(|| label.clone())?;
            return Ok(Self { files, label, is_package: true, ..Self::default() });
        }
        let path = label.rsplit('/').find(|part| !part.is_empty()).unwrap_or("manifests").to_owned();
        Ok(Self { files: Files::from_pairs([(&path, bytes)])?, path, label, is_package: true, ..Self::default() })
    }
}
