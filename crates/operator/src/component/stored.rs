//! Renders that are kept in Secrets, because they could not be made again when they are needed.

use std::io::Read;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_api::core::{Component, StoredRender};
use tidewright_cluster::{ApiError, Client, Resource, View, encode};
use tidewright_engine::{Manifest, Mask};

use super::access::Lookup;
use crate::runtime::Name;

/// Holds the Component's UID.
const OWNER_LABEL: &str = "tidewright.dev/render-of";
const ID_LABEL: &str = "tidewright.dev/render-id";
const OWNER_ANNOTATION: &str = "tidewright.dev/component";
const FORMAT_ANNOTATION: &str = "tidewright.dev/render-format";
/// A [`Render`] as JSON, compressed with gzip and cut into parts.
const FORMAT: &str = "1";
/// A Secret holds 1 MiB.
const PART_BYTES: usize = 900 << 10;
const LARGEST_UNPACKED: u64 = 256 << 20;

/// One revision's objects, and all that is needed to repair and delete them without the source and the Secrets.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Render {
    pub digest: String,
    /// Equal for inputs that differ in nothing that this render could show. Absent if it may show anything.
    pub substance: Option<String>,
    pub number: i64,
    /// For objects that name none.
    pub namespace: String,
    pub manifests: Vec<Manifest>,
    /// A chart's test hooks. Absent from a render that was stored before they were kept.
    pub tests: Option<Vec<Manifest>>,
    pub warnings: Vec<String>,
    pub mask: Mask,
    pub lookups: Vec<Lookup>,
    pub kubeconfig: Option<ByteString>,
}

impl Render {
    pub fn pack(&self) -> std::io::Result<Vec<u8>> {
        let mut packed = Vec::new();
        GzEncoder::new(&serde_json::to_vec(self)?[..], Compression::default()).read_to_end(&mut packed)?;
        Ok(packed)
    }

    /// The parser's error is left out, since it quotes its input.
    fn unpack(packed: &[u8]) -> Option<Self> {
        let mut json = Vec::new();
        GzDecoder::new(packed).take(LARGEST_UNPACKED).read_to_end(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

/// The stored renders of one Component.
pub struct Vault<'a> {
    pub client: &'a Client,
    pub component: &'a Component,
}

impl Vault<'_> {
    fn uid(&self) -> &str {
        self.component.metadata.uid.as_deref().unwrap_or_default()
    }

    fn part_name(&self, id: &str, index: usize) -> String {
        format!("tidewright-render-{}-{id}-{index}", self.uid())
    }

    /// Never overwrites: a render counts only once the Component's status points at it.
    pub async fn store(&self, namespace: &str, packed: &[u8]) -> Result<StoredRender, String> {
        let id = format!("{:x}", jiff::Timestamp::now().as_microsecond());
        let (collection, mut parts) = (Resource::of::<Secret>().collection(Some(namespace)), 0);
        for (index, part) in packed.chunks(PART_BYTES).enumerate() {
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {
                    "name": self.part_name(&id, index),
                    "labels": {OWNER_LABEL: self.uid(), ID_LABEL: id},
                    "annotations": {OWNER_ANNOTATION: Name::of(self.component).to_string(), FORMAT_ANNOTATION: FORMAT},
                },
                "type": "tidewright.dev/render",
                "immutable": true,
                "data": {"part": ByteString(part.to_vec())},
            });
            let written = self.client.post(&collection, &secret, View::Metadata).await;
            written.map_err(|error| format!("cannot store the render in namespace {namespace}: {error}"))?;
            parts += 1;
        }
        Ok(StoredRender { namespace: namespace.to_owned(), id, parts })
    }

    /// `None` if the render has been deleted.
    pub async fn load(&self, stored: &StoredRender) -> Result<Option<Render>, String> {
        let fail = |cause: &str| format!("cannot read the stored render in namespace {}: {cause}", stored.namespace);
        let mut packed = Vec::new();
        for index in 0..usize::try_from(stored.parts).unwrap_or_default() {
            let path = Resource::of::<Secret>().path(Some(&stored.namespace), &self.part_name(&stored.id, index));
            let secret = self.client.find(&path, View::Whole).await.map_err(|error| fail(&error.message))?;
            let Some(mut secret) = secret else { return Ok(None) };
            if secret["metadata"]["annotations"][FORMAT_ANNOTATION] != FORMAT {
                return Err(fail("another version of Tidewright wrote it; change the Component to render it anew"));
            }
            packed.extend(serde_json::from_value::<ByteString>(secret["data"]["part"].take()).unwrap_or_default().0);
        }
        let render = tokio::task::spawn_blocking(move || Render::unpack(&packed)).await.ok().flatten();
        render.map(Some).ok_or_else(|| fail("it is damaged; change the Component to render it anew"))
    }

    /// Deletes all of the Component's renders in `namespace` but those in `keep`.
    pub async fn sweep(&self, namespace: &str, keep: &[&StoredRender]) -> Result<(), ApiError> {
        for part in parts(self.client, namespace, &format!("{OWNER_LABEL}={}", self.uid())).await? {
            if !keep.iter().any(|kept| part["labels"][ID_LABEL] == *kept.id) {
                delete(self.client, namespace, &part).await?;
            }
        }
        Ok(())
    }
}

/// Deletes the renders of Components that went without our doing, as when someone removed the finalizer.
pub async fn sweep_strays(
    client: &Client,
    namespace: &str,
    known_uid: impl Fn(&Name) -> Option<String>,
) -> Result<(), ApiError> {
    for part in parts(client, namespace, OWNER_LABEL).await? {
        let owner = part["annotations"][OWNER_ANNOTATION].as_str().and_then(|owner| owner.split_once('/'));
        let (Some((owner_namespace, owner)), uid) = (owner, &part["labels"][OWNER_LABEL]) else { continue };
        if known_uid(&Name::new(owner_namespace, owner)).is_some_and(|known| *uid == known) {
            continue;
        }
        // What we know may be behind, or only one shard's share.
        let live =
            match client.find(&Resource::of::<Component>().path(Some(owner_namespace), owner), View::Metadata).await {
                // It belongs to an instance for another namespace.
                Err(error) if error.is_forbidden() => continue,
                found => found?,
            };
        if live.is_none_or(|live| live["metadata"]["uid"] != *uid) {
            delete(client, namespace, &part).await?;
        }
    }
    Ok(())
}

/// The metadata of the Secrets that `selector` matches.
async fn parts(client: &Client, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
    let collection = Resource::of::<Secret>().collection(Some(namespace));
    let query = format!("labelSelector={}", encode(selector));
    let (mut parts, mut token) = (Vec::new(), None);
    loop {
        let page = client.page(&collection, &query, View::Metadata, token.as_deref()).await?;
        for secret in page.items() {
            let mut metadata = secret?["metadata"].take();
            metadata["managedFields"].take();
            parts.push(metadata);
        }
        token = page.next();
        if token.is_none() {
            return Ok(parts);
        }
    }
}

async fn delete(client: &Client, namespace: &str, part: &Value) -> Result<(), ApiError> {
    let path = Resource::of::<Secret>().path(Some(namespace), part["name"].as_str().unwrap_or_default());
    match client.delete(&path, &json!({})).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(()),
    }
}
