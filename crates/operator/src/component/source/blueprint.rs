//! Blueprints, and the snapshots that let a sticky Component outlast an edit.

use std::sync::Arc;

use serde_json::json;
use tidewright_api::core::{Artifact, Blueprint, BlueprintVersion};
use tidewright_cluster::{Client, Patch, Resource, View, encode};
use tidewright_engine::Scheme;
use tidewright_render::Files;

use super::offer::Offer;
use crate::blueprint::version_name;
use crate::component::outcome::Outcome;
use crate::runtime::{Name, Store};

pub fn offer(name: &Name, blueprint: Option<Arc<Blueprint>>) -> Result<Offer, Outcome> {
    let blueprint = blueprint.ok_or_else(|| Outcome::pending(format!("Blueprint {name} does not exist")))?;
    let digest = blueprint.digest();
    let artifact = Artifact { url: format!("blueprint://{name}/{digest}"), digest, revision: blueprint.revision() };
    Ok(Offer { blueprint: Some(blueprint), ..Offer::of(artifact) })
}

pub async fn snapshot(name: &Name, offer: &Offer, versions: &Store<BlueprintVersion>) -> Result<(), Outcome> {
    let artifact = offer.artifact();
    let version = version_name(name, &artifact.digest);
    let Some(blueprint) = offer.blueprint.as_ref().filter(|_| versions.peek(&version).is_none()) else { return Ok(()) };
    let snapshot = json!({
        "apiVersion": "core.cs.sap.com/v1alpha1",
        "kind": "BlueprintVersion",
        "metadata": {"namespace": version.namespace, "name": version.name},
        "spec": {"blueprint": name.name, "digest": artifact.digest, "revision": artifact.revision, "files": blueprint.spec.files},
    });
    let path = versions.resource.path(Some(&version.namespace), &version.name);
    let path = format!("{path}?force=true&fieldManager={}", encode(Scheme::OWNER_ID.field_manager));
    let written = versions.client.patch(&path, Patch::Apply, &snapshot, View::Whole).await;
    let written =
        written.map_err(|error| Outcome::retried(format!("cannot write BlueprintVersion {version}: {error}")))?;
    versions.remember(serde_json::from_value(written).map_err(Outcome::retried)?);
    Ok(())
}

pub(super) async fn files(name: &Name, offer: &Offer, client: &Client) -> Result<Files, String> {
    let files = match &offer.blueprint {
        Some(blueprint) => blueprint.spec.files.clone(),
        None => {
            let version = version_name(name, &offer.artifact().digest);
            let path = Resource::of::<BlueprintVersion>().path(Some(&version.namespace), &version.name);
            let unreadable = |cause: String| format!("cannot read BlueprintVersion {version}: {cause}");
            let snapshot = client.get(&path, View::Whole).await.map_err(|error| unreadable(error.to_string()))?;
            let snapshot = serde_json::from_value::<BlueprintVersion>(snapshot);
            snapshot.map_err(|error| unreadable(error.to_string()))?.spec.files
        }
    };
    Files::from_pairs(files).map_err(|error| format!("Blueprint {name}: {error}"))
}
