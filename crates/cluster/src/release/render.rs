//! Renders that must outlive their source, in as many Secrets as they need.
//!
//! They are written under a new name before the record points to them, so a kill leaves only unused ones behind.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::record::{content_of, pack, secret, unpack};
use super::{NAME_LABEL, PART_LABEL, Release};
use crate::{ApiError, View, encode};

/// A Secret holds at most 1 MiB.
const PART_BYTES: usize = 768 << 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptRender {
    id: String,
    parts: usize,
}

impl KeptRender {
    /// A name for `render`, and the bytes to store under it.
    pub fn of(render: &impl Serialize) -> Result<(Self, Vec<u8>), ApiError> {
        let packed = pack(render)?;
        let id = getrandom::u64().map_err(|error| ApiError::other(format!("found no randomness: {error}")))?;
        Ok((Self { id: format!("{id:016x}"), parts: packed.len().div_ceil(PART_BYTES) }, packed))
    }

    fn names(&self, release: &Release) -> Vec<String> {
        (0..self.parts).map(|part| format!("{}.{}.{part}", release.object_name(), self.id)).collect()
    }
}

impl Release {
    /// `None` if a part is missing or damaged.
    pub async fn read_render<T: DeserializeOwned>(&self, kept: &KeptRender) -> Result<Option<T>, ApiError> {
        let mut packed = Vec::new();
        for name in kept.names(self) {
            let secret = self.client().find(&self.secret_path(&name), View::Whole).await?;
            let Some(part) = secret.as_ref().and_then(content_of) else { return Ok(None) };
            packed.extend(part);
        }
        Ok(unpack(&packed))
    }

    pub(super) async fn write_render(&self, kept: &KeptRender, packed: &[u8]) -> Result<(), ApiError> {
        for (name, part) in kept.names(self).iter().zip(packed.chunks(PART_BYTES)) {
            match self
                .client()
                .post(&self.secrets(), &secret(self.metadata(name, "render"), part), View::Metadata)
                .await
            {
                Err(error) if !error.is_conflict() => {
                    return Err(ApiError::other(format!("cannot store the render of {self}: {error}")));
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub async fn has_renders(&self) -> Result<bool, ApiError> {
        Ok(!self.render_parts().await?.is_empty())
    }

    async fn render_parts(&self) -> Result<Vec<String>, ApiError> {
        let query = format!("labelSelector={}", encode(&format!("{NAME_LABEL}={},{PART_LABEL}=render", self.name)));
        let mut names = Vec::new();
        let take = |secret: Value| names.extend(secret["metadata"]["name"].as_str().map(str::to_owned));
        self.client().for_each(&self.secrets(), &query, View::Metadata, take).await?;
        Ok(names)
    }

    /// Deletes every stored render but `kept`. The caller holds the lock.
    pub async fn sweep_renders(&self, kept: Option<&KeptRender>) -> Result<(), ApiError> {
        let names = self.render_parts().await?;
        let wanted = kept.map(|kept| kept.names(self)).unwrap_or_default();
        for name in names.iter().filter(|name| !wanted.contains(name)) {
            match self.client().delete(&self.secret_path(name), &json!({})).await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}
