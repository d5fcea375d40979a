//! The Secrets that hold an owner's history. They lie in its own namespace, so that its team can read them.
//!
//! A revision overwrites a slot that the head does not point at. So it costs one write, nothing has to be swept, and a crash
//! leaves nothing behind. Whoever may write those Secrets cannot forge a revision, since the head has its digest.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tidewright_api::Shelved;
use tidewright_cluster::{ApiError, Patch, View, encode, release_record_name};

use crate::blobs::{self, Blobs, PART_BYTES, RELEASE_KEY, RELEASE_LABEL, RELEASE_PART_LABEL, secrets_in};
use crate::kind::Kind;

const TYPE: &str = "tidewright.dev/history";
/// Holds the UID of a custom resource.
const OWNER_LABEL: &str = "tidewright.dev/history-of";
/// Of one revision, compressed.
pub(crate) const LARGEST: usize = 16 << 20;

pub struct Shelf(Blobs);

fn digest_of(packed: &[u8]) -> String {
    hex::encode(&Sha256::digest(packed)[..16])
}

impl From<Blobs> for Shelf {
    fn from(mut blobs: Blobs) -> Self {
        if let Some((namespace, name)) = blobs.owner.split_once('/') {
            (blobs.namespace, blobs.owner) = (namespace.to_owned(), name.to_owned());
        }
        Self(blobs)
    }
}

impl Shelf {
    /// The operator's, for an owner that has none.
    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    fn name(&self, slot: i32, part: usize) -> String {
        match self.0.kind {
            Kind::Release => format!("{}.history-{slot}.{part}", release_record_name(&self.0.owner)),
            _ => format!("tidewright.history.{}.{slot}.{part}", self.0.uid),
        }
    }

    fn labels(&self) -> Vec<(&str, &str)> {
        match self.0.kind {
            Kind::Release => vec![(RELEASE_LABEL, &self.0.owner), (RELEASE_PART_LABEL, "history")],
            _ => vec![(OWNER_LABEL, &self.0.uid)],
        }
    }

    /// Has the garbage collector delete an object with the owner. A release is no object to refer to.
    pub fn owner_references(&self) -> Value {
        let Blobs { kind, owner, uid, .. } = &self.0;
        let reference = kind.resource().map(|resource| {
            let api_version = format!("{}/{}", resource.kind.group, resource.version);
            json!({"apiVersion": api_version, "kind": kind.name(), "name": owner, "uid": uid})
        });
        reference.into_iter().collect()
    }

    pub(crate) async fn put(&self, slot: i32, packed: &[u8]) -> Result<Shelved, ApiError> {
        let Blobs { client, namespace, kind, .. } = &self.0;
        for (part, content) in packed.chunks(PART_BYTES).enumerate() {
            let (name, labels) = (self.name(slot, part), Value::from_iter(self.labels()));
            let metadata = json!({"name": name, "labels": labels, "ownerReferences": self.owner_references()});
            let path = format!("{}/{name}?fieldManager=tidewright&force=true", secrets_in(namespace));
            client
                .patch(&path, Patch::Apply, &blobs::secret(metadata, TYPE, RELEASE_KEY, content), View::Metadata)
                .await?;
        }
        let namespace = if *kind == Kind::Deployer { namespace.clone() } else { String::new() };
        Ok(Shelved { namespace, slot, parts: packed.len().div_ceil(PART_BYTES) as i32, digest: digest_of(packed) })
    }

    pub async fn get<T: DeserializeOwned + Send + 'static>(&self, shelved: &Shelved) -> Result<T, String> {
        let namespace = if shelved.namespace.is_empty() { self.namespace() } else { &shelved.namespace };
        let complaint = |part, text: &str| format!("Secret {namespace}/{} {text}", self.name(shelved.slot, part));
        let mut packed = Vec::new();
        for part in 0..usize::try_from(shelved.parts).unwrap_or(0).min(LARGEST.div_ceil(PART_BYTES)) {
            let path = format!("{}/{}", secrets_in(namespace), encode(&self.name(shelved.slot, part)));
            let secret = self.0.client.find(&path, View::Whole).await.map_err(|error| error.message)?;
            let secret = secret.ok_or_else(|| complaint(part, "is missing"))?;
            packed.extend(blobs::content_of(&secret, RELEASE_KEY).unwrap_or_default());
        }
        if digest_of(&packed) != shelved.digest {
            return Err(complaint(0, "has been changed"));
        }
        blobs::unpack_large(packed).await.ok_or_else(|| complaint(0, "cannot be read by this version of Tidewright"))
    }

    /// The metadata of its Secrets.
    pub async fn parts(&self) -> Result<Vec<Value>, ApiError> {
        let selector = Vec::from_iter(self.labels().into_iter().map(|(label, value)| format!("{label}={value}")));
        blobs::parts(&self.0.client, self.namespace(), &selector.join(",")).await
    }

    pub async fn clear(&self) -> Result<(), ApiError> {
        for part in self.parts().await? {
            blobs::delete(&self.0.client, self.namespace(), &part).await?;
        }
        Ok(())
    }
}
