//! What is too large or too secret for an owner's head, in as many Secrets as it needs.
//!
//! A blob is written under a new name before the head points at it, so a crash leaves only unused ones behind. A name
//! is never used twice, as it would be if it came from the content: a late deletion could then hit a blob in use.

use std::collections::HashSet;
use std::io::{BufReader, BufWriter, Read};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tidewright_api::Blob;
use tidewright_cluster::{ApiError, Client, View, encode, release_record_name};

use crate::Kind;

/// Holds the UID of a custom resource.
const OWNER_LABEL: &str = "tidewright.dev/render-of";
const ID_LABEL: &str = "tidewright.dev/render-id";
const FORMAT_ANNOTATION: &str = "tidewright.dev/render-format";
/// JSON, compressed with gzip and cut into parts.
const FORMAT: &str = "1";
pub(crate) const RELEASE_LABEL: &str = "tidewright.dev/release";
pub(crate) const RELEASE_PART_LABEL: &str = "tidewright.dev/release-part";
pub(crate) const RELEASE_KEY: &str = "content.gz";
/// A Secret holds 1 MiB.
pub(crate) const PART_BYTES: usize = 900 << 10;
const LARGEST_UNPACKED: u64 = 512 << 20;

pub fn pack(value: &impl Serialize) -> Result<Vec<u8>, ApiError> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
    let written = serde_json::to_writer(&mut writer, value).map_err(std::io::Error::from);
    written.and_then(|()| writer.into_inner()?.finish()).map_err(|error| ApiError::other(error.to_string()))
}

/// Gives no cause, because a parser's message may quote a secret.
pub fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Option<T> {
    serde_json::from_reader(BufReader::new(json_of(packed))).ok()
}

/// As [`unpack`], but off the runtime's threads, and within the budget of the work that asks.
pub async fn unpack_large<T: DeserializeOwned + Send + 'static>(packed: Vec<u8>) -> Option<T> {
    let unpack = move || {
        let mut json = tidewright_fetch::Buffer::default();
        std::io::copy(&mut json_of(&packed), &mut json).ok()?;
        tidewright_budget::take(json.as_ref().len() + tidewright_yaml::json_weight(json.as_ref())).ok()?;
        serde_json::from_slice(json.as_ref()).ok()
    };
    tidewright_budget::blocking(unpack).await.ok().flatten()
}

fn json_of(packed: &[u8]) -> impl Read {
    GzDecoder::new(packed).take(LARGEST_UNPACKED)
}

pub(crate) fn content_of(secret: &Value, key: &str) -> Option<Vec<u8>> {
    STANDARD.decode(secret["data"][key].as_str()?).ok()
}

pub(crate) fn secret(metadata: Value, r#type: &str, key: &str, content: &[u8]) -> Value {
    let data = json!({key: STANDARD.encode(content)});
    json!({"apiVersion": "v1", "kind": "Secret", "type": r#type, "metadata": metadata, "data": data})
}

pub(crate) fn secrets_in(namespace: &str) -> String {
    format!("/api/v1/namespaces/{}/secrets", encode(namespace))
}

/// The blobs of one owner.
#[derive(Clone)]
pub struct Blobs {
    pub client: Client,
    /// Where new ones go, and where those lie that name no namespace.
    pub namespace: String,
    pub kind: Kind,
    /// A release's name, or a custom resource's `NAMESPACE/NAME`.
    pub owner: String,
    /// Of a custom resource.
    pub uid: String,
}

fn owner_annotation(kind: Kind) -> String {
    format!("tidewright.dev/{}", kind.name().to_lowercase())
}

impl Blobs {
    fn part_names(&self, blob: &Blob) -> impl Iterator<Item = String> + use<> {
        let start = match self.kind {
            Kind::Release => format!("{}.{}.", release_record_name(&self.owner), blob.id),
            _ => format!("tidewright-render-{}-{}-", self.uid, blob.id),
        };
        (0..blob.parts).map(move |index| format!("{start}{index}"))
    }

    fn part(&self, name: &str, id: &str, content: &[u8]) -> Value {
        if self.kind == Kind::Release {
            let metadata = json!({"name": name, "labels": {RELEASE_LABEL: self.owner, RELEASE_PART_LABEL: "render"}});
            return secret(metadata, RELEASE_LABEL, RELEASE_KEY, content);
        }
        let annotations = json!({owner_annotation(self.kind): self.owner, FORMAT_ANNOTATION: FORMAT});
        let metadata =
            json!({"name": name, "labels": {OWNER_LABEL: self.uid, ID_LABEL: id}, "annotations": annotations});
        let mut part = secret(metadata, "tidewright.dev/render", "part", content);
        part["immutable"] = json!(true);
        part
    }

    pub(crate) async fn store(&self, id: String, packed: &[u8]) -> Result<Blob, ApiError> {
        // A release names none, so that it can be restored into another.
        let namespace = if self.kind == Kind::Release { String::new() } else { self.namespace.clone() };
        let blob = Blob { namespace, id, parts: packed.len().div_ceil(PART_BYTES) as i32 };
        for (name, content) in self.part_names(&blob).zip(packed.chunks(PART_BYTES)) {
            self.client
                .post(&secrets_in(&self.namespace), &self.part(&name, &blob.id, content), View::Metadata)
                .await?;
        }
        Ok(blob)
    }

    /// `None` if a part has been deleted.
    pub async fn load(&self, blob: &Blob) -> Result<Option<Vec<u8>>, ApiError> {
        let secrets = secrets_in(if blob.namespace.is_empty() { &self.namespace } else { &blob.namespace });
        let mut packed = Vec::new();
        for name in self.part_names(blob) {
            let Some(secret) = self.client.find(&format!("{secrets}/{}", encode(&name)), View::Whole).await? else {
                return Ok(None);
            };
            if secret["metadata"]["annotations"][FORMAT_ANNOTATION].as_str().is_some_and(|format| format != FORMAT) {
                return Err(ApiError::other("another version of Tidewright wrote it"));
            }
            let key = if self.kind == Kind::Release { RELEASE_KEY } else { "part" };
            packed.extend(content_of(&secret, key).unwrap_or_default());
        }
        Ok(Some(packed))
    }

    /// The metadata of its Secrets.
    pub async fn parts(&self) -> Result<Vec<Value>, ApiError> {
        let selector = match self.kind {
            Kind::Release => format!("{RELEASE_LABEL}={},{RELEASE_PART_LABEL}=render", self.owner),
            _ => format!("{OWNER_LABEL}={}", self.uid),
        };
        parts(&self.client, &self.namespace, &selector).await
    }

    /// Deletes all but `kept`. Only the one writer of the owner may do that.
    pub async fn sweep(&self, kept: &[&Blob]) -> Result<(), ApiError> {
        let kept: HashSet<_> = kept.iter().flat_map(|blob| self.part_names(blob)).collect();
        for part in self.parts().await? {
            if part["name"].as_str().is_some_and(|name| !kept.contains(name)) {
                delete(&self.client, &self.namespace, &part).await?;
            }
        }
        Ok(())
    }
}

/// Deletes the blobs of custom resources that went without our doing, as when someone removed the finalizer.
pub async fn sweep_strays(client: &Client, namespace: &str, known_uids: &HashSet<String>) -> Result<(), ApiError> {
    for part in parts(client, namespace, OWNER_LABEL).await? {
        let path_as = |kind: Kind| {
            let owner = part["annotations"][owner_annotation(kind)].as_str()?;
            let (namespace, name) = owner.split_once('/').unwrap_or(("", owner));
            Some(kind.resource()?.path(Some(namespace), name))
        };
        let uid = part["labels"][OWNER_LABEL].as_str().filter(|uid| !known_uids.contains(*uid));
        let Some((path, uid)) = Kind::MANAGED.into_iter().find_map(path_as).zip(uid) else { continue };
        // What we know may be behind, or only one shard's share.
        let live = match client.find(&path, View::Metadata).await {
            // It belongs to an instance for another namespace.
            Err(error) if error.is_forbidden() => continue,
            found => found?,
        };
        if live.is_none_or(|live| live["metadata"]["uid"] != uid) {
            delete(client, namespace, &part).await?;
        }
    }
    Ok(())
}

pub(crate) async fn parts(client: &Client, namespace: &str, selector: &str) -> Result<Vec<Value>, ApiError> {
    let mut parts = Vec::new();
    let take = |mut secret: Value| {
        secret["metadata"]["managedFields"].take();
        parts.push(secret["metadata"].take());
    };
    client
        .for_each(&secrets_in(namespace), &format!("labelSelector={}", encode(selector)), View::Metadata, take)
        .await?;
    Ok(parts)
}

pub(crate) async fn delete(client: &Client, namespace: &str, part: &Value) -> Result<(), ApiError> {
    let path = format!("{}/{}", secrets_in(namespace), encode(part["name"].as_str().unwrap_or_default()));
    client
        .delete(&path, &json!({}))
        .await
        .map(drop)
        .or_else(|error| if error.is_not_found() { Ok(()) } else { Err(error) })
}
