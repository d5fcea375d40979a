//! Single objects in the cluster.

use std::sync::Arc;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Cluster, Patch, Resource, View, encode};
use tidewright_engine::{GroupKind, ObjectKey};

/// Tools that deliver from Git take over the fields of managers with this prefix. Under another, a field that is later
/// removed from Git would stay.
pub const MANAGER: &str = "kubectl-tidewright-import";

pub async fn resource(cluster: &Cluster, kind: &GroupKind) -> Result<Option<Arc<Resource>>, ApiError> {
    let version = match &*kind.group {
        "helm.toolkit.fluxcd.io" => "v2",
        "argoproj.io" | "core.cs.sap.com" => "v1alpha1",
        _ => "v1",
    };
    cluster.discovery.resolve_any(kind, &version.into()).await
}

pub async fn path(cluster: &Cluster, key: &ObjectKey) -> Result<String> {
    let resource = resource(cluster, &key.group_kind()).await?;
    Ok(resource.with_context(|| format!("the cluster does not serve {}", key.group_kind()))?.path_of(key))
}

pub async fn find(cluster: &Cluster, key: &ObjectKey) -> Result<Option<Value>> {
    let Some(resource) = resource(cluster, &key.group_kind()).await? else { return Ok(None) };
    Ok(cluster.client.find(&resource.path_of(key), View::Whole).await?)
}

pub async fn get(cluster: &Cluster, key: &ObjectKey) -> Result<Value> {
    find(cluster, key).await?.with_context(|| format!("{key} does not exist"))
}

pub async fn merge(cluster: &Cluster, key: &ObjectKey, patch: &Value) -> Result<()> {
    let path = format!("{}?fieldManager={MANAGER}", path(cluster, key).await?);
    cluster
        .client
        .patch(&path, Patch::Merge, patch, View::Metadata)
        .await
        .with_context(|| format!("cannot change {key}"))
        .map(drop)
}

/// Creates it, or brings it up to date.
pub async fn apply(cluster: &Cluster, object: &Value, is_dry_run: bool) -> Result<Value> {
    let (key, dry_run) = (key_of(object), if is_dry_run { "&dryRun=All" } else { "" });
    let path = format!("{}?force=true&fieldManager={MANAGER}{dry_run}", path(cluster, &key).await?);
    cluster.client.patch(&path, Patch::Apply, object, View::Whole).await.with_context(|| format!("cannot write {key}"))
}

/// Only if it is still as it was read.
pub async fn delete(cluster: &Cluster, object: &Value) -> Result<()> {
    let (key, metadata) = (key_of(object), &object["metadata"]);
    let options = json!({"preconditions": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}});
    match cluster.client.delete(&path(cluster, &key).await?, &options).await {
        Err(error) if !error.is_not_found() => Err(error).with_context(|| format!("cannot delete {key}")),
        _ => Ok(()),
    }
}

/// The items of a list do not name their kind.
pub async fn secrets(
    cluster: &Cluster,
    namespace: Option<&str>,
    selector: &str,
    view: View,
) -> Result<Vec<Value>, ApiError> {
    let collection =
        namespace.map_or("/api/v1/secrets".to_owned(), |it| format!("/api/v1/namespaces/{}/secrets", encode(it)));
    let mut found = Vec::new();
    let take = |mut secret: Value| {
        (secret["apiVersion"], secret["kind"]) = (json!("v1"), json!("Secret"));
        found.push(secret);
    };
    cluster.client.for_each(&collection, &format!("labelSelector={}", encode(selector)), view, take).await?;
    Ok(found)
}

pub fn key_of(object: &Value) -> ObjectKey {
    let (group, metadata) = (text(&object["apiVersion"]).split_once('/').unwrap_or_default().0, &object["metadata"]);
    ObjectKey::new(group, text(&object["kind"]), metadata["namespace"].as_str(), text(&metadata["name"]))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn secret(namespace: &str, name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": namespace, "name": name}, "data": data})
}

pub fn base64(content: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(content)
}

pub fn decoded(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text(value)).unwrap_or_default()
}
