//! What an OCM chain would offer, fetched from this machine as the operator would fetch it.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tidewright_cluster::Cluster;
use tidewright_operator::{OcmOptions, OfferedResource, preview_chain};

use super::links::upstream;

pub(super) fn typed<T: DeserializeOwned>(object: &Value) -> Result<T> {
    Ok(T::deserialize(object)?)
}

/// The Resource that `owner` names, and warnings. `changed` are the objects that a file would change.
pub(super) async fn resolve(
    cluster: &Cluster,
    owner: &Value,
    changed: impl Iterator<Item = &Value>,
    options: &OcmOptions,
) -> Result<(Arc<OfferedResource>, Vec<String>)> {
    let [version, kind] = ["apiVersion", "kind"].map(|field| owner[field].as_str().unwrap_or_default());
    let key = upstream(version.split('/').next().unwrap_or_default(), kind, owner).context("it names no source")?;
    let resource = (key.namespace.as_deref().unwrap_or_default(), &*key.name);
    preview_chain(&cluster.client, options, &changed.collect::<Vec<_>>(), owner, resource).await
}
