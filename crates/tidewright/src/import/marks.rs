//! The marks of ownership of other tools, and how an object changes hands without a change to anything else.

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_cluster::{Cluster, Patch, View};
use tidewright_engine::{Desired, ObjectKey, Scheme, annotations};

use super::objects::{self, items};

pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const AT_ONCE: usize = 16;
const TRIES: usize = 5;

pub fn is_ours(name: &str) -> bool {
    name.starts_with("component-operator.cs.sap.com/") || name.starts_with("tidewright.dev/")
}

pub fn is_of_former_owner(name: &str, tracks_by_label: bool) -> bool {
    match name.split_once('/').unwrap_or_default() {
        ("meta.helm.sh", _) | ("argocd.argoproj.io", "tracking-id" | "installation-id") => true,
        ("kustomize.toolkit.fluxcd.io" | "helm.toolkit.fluxcd.io", "name" | "namespace") => true,
        ("app.kubernetes.io", "instance") => tracks_by_label,
        _ => name == MANAGED_BY,
    }
}

/// An object, with the labels and annotations that its next owner knows it by.
#[derive(Clone, Serialize, Deserialize)]
pub struct Marked {
    pub key: ObjectKey,
    pub metadata: Value,
}

impl Marked {
    pub fn for_helm(key: ObjectKey, namespace: &str, name: &str) -> Self {
        let annotations = json!({"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace});
        Self { key, metadata: json!({"labels": {MANAGED_BY: "Helm"}, "annotations": annotations}) }
    }

    pub fn bare(key: ObjectKey) -> Self {
        Self { key, metadata: json!({}) }
    }
}

async fn each<T, F: Future<Output = Result<T>>>(work: impl Iterator<Item = F>) -> Result<Vec<T>> {
    futures::stream::iter(work).buffered(AT_ONCE).try_collect().await
}

/// The members, as the former owner has marked them.
pub async fn read(cluster: &Cluster, desired: &Desired, tracks_by_label: bool) -> Result<Vec<Marked>> {
    each(desired.members.iter().map(async |member| {
        let (object, mut metadata) = (objects::find(cluster, &member.key).await?.unwrap_or_default(), json!({}));
        for section in ["labels", "annotations"] {
            let entries = object["metadata"][section].as_object().into_iter().flatten();
            entries
                .filter(|(name, _)| is_of_former_owner(name, tracks_by_label))
                .for_each(|(name, value)| metadata[section][name] = value.clone());
        }
        Ok(Marked { key: member.key.clone(), metadata })
    }))
    .await
}

/// Sends the merge patch that `change` makes of the object's metadata, if it exists and there is one.
async fn edit(
    cluster: &Cluster,
    key: &ObjectKey,
    manager: &str,
    change: impl Fn(&Value) -> Option<Value>,
) -> Result<()> {
    for tries_left in (0..TRIES).rev() {
        let Some(object) = objects::find(cluster, key).await? else { break };
        let Some(mut metadata) = change(&object["metadata"]) else { break };
        metadata["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        let path = format!("{}?fieldManager={manager}", objects::path(cluster, key).await?);
        match cluster.client.patch(&path, Patch::Merge, &json!({"metadata": metadata}), View::Metadata).await {
            Err(error) if error.is_conflict() && tries_left > 0 => {}
            outcome => return outcome.map(drop).with_context(|| format!("cannot mark {key}")),
        }
    }
    Ok(())
}

/// A finished hook that is merely adopted would count as having run in the next upgrade. One that is ours is replaced.
pub async fn claim_hooks(cluster: &Cluster, desired: &Desired) -> Result<()> {
    let marks = &desired.settings.marks;
    let claim = |metadata: &Value| {
        let is_hook = [annotations::HELM_HOOK, "argocd.argoproj.io/hook"]
            .iter()
            .any(|name| metadata["annotations"][name].is_string());
        let is_free = Scheme::ALL.iter().all(|scheme| scheme.claim(metadata).is_none());
        let ours = json!({"labels": {marks.scheme.label: marks.id}, "annotations": {marks.scheme.owner_annotation: marks.name}});
        (is_hook && is_free).then_some(ours)
    };
    let hooks = desired.members.iter().filter(|member| member.hook.is_some() && member.key.runs_to_completion());
    each(hooks.map(|member| edit(cluster, &member.key, marks.scheme.field_manager, claim))).await.map(drop)
}

/// Gives those that the owner `id` holds to a tool, with all the fields that the owner has written. The tool's next apply
/// then meets no conflict, and removes what its manifest lacks.
pub async fn hand_over(cluster: &Cluster, objects: &[Marked], id: &str, manager: &str) -> Result<()> {
    let scheme = Scheme::OWNER_ID;
    let change = |marks: &Value, metadata: &Value| {
        scheme.claim(metadata).filter(|claim| *claim.id == *id)?;
        let mut patch = Value::Object(scheme.unmark(metadata));
        for section in ["labels", "annotations"] {
            marks[section]
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| patch[section][name] = value.clone());
        }
        let is_apply_of = |entry: &Value, name: &str| {
            entry["manager"] == name && entry["operation"] == "Apply" && entry["subresource"].is_null()
        };
        let mut entries: Vec<_> = items(&metadata["managedFields"]).cloned().collect();
        if let Some(at) = entries.iter().position(|entry| is_apply_of(entry, scheme.field_manager)) {
            let mut ours = entries.remove(at);
            match entries.iter_mut().find(|entry| is_apply_of(entry, manager)) {
                Some(theirs) => tidewright_render::merge_values(&mut theirs["fieldsV1"], &ours["fieldsV1"]),
                None => {
                    ours["manager"] = json!(manager);
                    entries.push(ours);
                }
            }
            patch["managedFields"] = json!(entries);
        }
        Some(patch)
    };
    each(objects.iter().map(|it| edit(cluster, &it.key, manager, |metadata| change(&it.metadata, metadata))))
        .await
        .map(drop)
}
