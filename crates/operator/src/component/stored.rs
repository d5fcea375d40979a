//! Renders that are kept in Secrets, because they could not be made again when they are needed.

use k8s_openapi::ByteString;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};
use tidewright_api::Blob;
use tidewright_api::core::Component;
use tidewright_cluster::Client;
use tidewright_engine::{Manifest, Mask};
use tidewright_owner::blobs::unpack_large;
use tidewright_owner::{Blobs, Kind};

use super::access::Lookup;
use crate::runtime::Name;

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
    #[serde(default)]
    pub rollback_hooks: Vec<Manifest>,
    #[serde(default)]
    pub chart: String,
    #[serde(default)]
    pub values: serde_json::Value,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub untranslated: Vec<String>,
    /// It takes over what another tool has delivered, so it runs no hook.
    #[serde(default)]
    pub is_takeover: bool,
    pub mask: Mask,
    pub lookups: Vec<Lookup>,
    pub kubeconfig: Option<ByteString>,
}

pub fn blobs_of(component: &Component, client: &Client, namespace: &str) -> Blobs {
    let (owner, uid) = (Name::of(component).to_string(), component.uid().unwrap_or_default());
    Blobs { client: client.clone(), namespace: namespace.to_owned(), kind: Kind::Component, owner, uid }
}

impl Render {
    /// `None` if it has been deleted.
    pub async fn load(component: &Component, client: &Client, blob: &Blob) -> Result<Option<Self>, String> {
        let fail = |cause: &str| format!("cannot read the stored render in namespace {}: {cause}", blob.namespace);
        let packed =
            blobs_of(component, client, &blob.namespace).load(blob).await.map_err(|error| fail(&error.message))?;
        let Some(packed) = packed else { return Ok(None) };
        unpack_large(packed)
            .await
            .map(Some)
            .ok_or_else(|| fail("it is damaged; change the Component to render it anew"))
    }
}
