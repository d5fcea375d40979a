//! Binds every claim, whatever its class, to a volume that only a real node stores anything in.

use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::shared::{MANAGER, retry};

/// Marks the volumes made here, which are the only ones deleted here.
const LABEL: &str = "sandbox.tidewright.dev/provisioned";

pub(super) async fn bind_claims(client: Client) {
    let claims = Controller::new(Api::all(client.clone()), watcher::Config::default());
    claims.run(bind, retry, Arc::new(client)).for_each(|_| async {}).await;
}

pub(super) async fn reclaim_volumes(client: Client) {
    let volume_of = |claim: PersistentVolumeClaim| Some(ObjectRef::new(&volume_name(&claim)));
    Controller::new(Api::all(client.clone()), watcher::Config::default().labels(LABEL))
        .watches(Api::all(client.clone()), watcher::Config::default(), volume_of)
        .run(reclaim, retry, Arc::new(client))
        .for_each(|_| async {})
        .await;
}

fn volume_name(claim: &PersistentVolumeClaim) -> String {
    format!("pvc-{}", claim.uid().unwrap_or_default())
}

async fn bind(claim: Arc<PersistentVolumeClaim>, client: Arc<Client>) -> kube::Result<Action> {
    let is_bound = claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"));
    let Some(spec) = claim.spec.as_ref().filter(|_| !is_bound && claim.metadata.deletion_timestamp.is_none()) else {
        return Ok(Action::await_change());
    };
    let volumes = Api::<PersistentVolume>::all(Client::clone(&client));
    let claims =
        Api::<PersistentVolumeClaim>::namespaced(Client::clone(&client), &claim.namespace().unwrap_or_default());
    let capacity = spec.resources.as_ref().map(|resources| &resources.requests);
    let volume = spec.volume_name.clone().unwrap_or_else(|| volume_name(&claim));
    if spec.volume_name.is_none() {
        let manifest = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": volume, "labels": {LABEL: "true"}},
            "spec": {
                "capacity": capacity,
                "accessModes": spec.access_modes,
                "volumeMode": spec.volume_mode,
                "storageClassName": spec.storage_class_name,
                "persistentVolumeReclaimPolicy": "Delete",
                "claimRef": {"namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid()},
                "hostPath": {"path": format!("/var/lib/sandbox-volumes/{volume}"), "type": "DirectoryOrCreate"},
            },
        });
        volumes.patch(&volume, &PatchParams::apply(MANAGER).force(), &Patch::Apply(manifest)).await?;
        // The scheduler waits for this annotation.
        let metadata = json!({"uid": claim.uid(), "annotations": {"pv.kubernetes.io/bind-completed": "yes"}});
        let choice = json!({"metadata": metadata, "spec": {"volumeName": volume}});
        claims.patch(&claim.name_any(), &PatchParams::default(), &Patch::Merge(choice)).await?;
    }
    // The volume that a claim names is left alone: nothing here would release it again.
    if volume == volume_name(&claim) {
        set_phase(&volumes, &volume, "Bound").await?;
    }
    let bound = json!({
        "metadata": {"uid": claim.uid()},
        "status": {"phase": "Bound", "accessModes": spec.access_modes, "capacity": capacity},
    });
    claims.patch_status(&claim.name_any(), &PatchParams::default(), &Patch::Merge(bound)).await?;
    Ok(Action::await_change())
}

async fn reclaim(volume: Arc<PersistentVolume>, client: Arc<Client>) -> kube::Result<Action> {
    let Some(holder) = volume.spec.as_ref().and_then(|spec| spec.claim_ref.as_ref()) else {
        return Ok(Action::await_change());
    };
    let claims = Api::<PersistentVolumeClaim>::namespaced(
        Client::clone(&client),
        holder.namespace.as_deref().unwrap_or_default(),
    );
    let claim = claims.get_opt(holder.name.as_deref().unwrap_or_default()).await?;
    if claim.is_none_or(|claim| claim.uid() != holder.uid) {
        let volumes = Api::<PersistentVolume>::all(Client::clone(&client));
        // A bound volume keeps its protection finalizer.
        set_phase(&volumes, &volume.name_any(), "Released").await?;
        volumes.delete(&volume.name_any(), &DeleteParams::default()).await?;
    }
    Ok(Action::await_change())
}

async fn set_phase(volumes: &Api<PersistentVolume>, name: &str, phase: &str) -> kube::Result<()> {
    volumes.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": {"phase": phase}}))).await?;
    Ok(())
}
