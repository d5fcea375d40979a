//! Requests to the operator about an owner's revisions.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::json;
use tidewright_api::Approval;
use tidewright_cluster::{Cluster, Patch, Resource, View};
use tidewright_engine::annotations::ROLLBACK;
use tidewright_owner::OwnerView;
use tidewright_owner::history::Request;

use crate::connection::user_name;

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

/// After a moment.
pub async fn read_again(cluster: &Arc<Cluster>, owner: &OwnerView) -> Result<OwnerView> {
    tokio::time::sleep(BETWEEN_LOOKS).await;
    let namespace = owner.name.namespace.as_deref().unwrap_or_default();
    OwnerView::read(cluster, namespace, owner.kind, &owner.name.name)
        .await?
        .with_context(|| format!("{} is gone", owner.name))
}

/// Gives the owner once the operator has granted the request. It holds only for the revision that `owner` shows.
pub async fn request(cluster: &Arc<Cluster>, owner: &OwnerView, request: Request) -> Result<OwnerView> {
    let (from, by) =
        (owner.course.history.last().map(|last| last.revision), user_name(cluster).await.unwrap_or_default());
    let value = Request { from, by, ..request }.to_string();
    let path = owner
        .kind
        .resource()
        .context("a release has no operator")?
        .path(owner.name.namespace.as_deref(), &owner.name.name);
    let patch = json!({"metadata": {"annotations": {ROLLBACK: value}}});
    cluster.client.patch(&format!("{path}?fieldManager=tidewright"), Patch::Merge, &patch, View::Metadata).await?;
    loop {
        let now = read_again(cluster, owner).await?;
        match now.course.rollback_request.as_ref().filter(|handled| !handled.refusal.is_empty()) {
            _ if now.object["metadata"]["annotations"][ROLLBACK] == value => {}
            Some(handled) => bail!("{}: the operator has refused: {}", owner.name, handled.refusal),
            None => return Ok(now),
        }
    }
}

/// Gives the name under which it was approved.
pub async fn approve(cluster: &Cluster, owner: &OwnerView, plan: &str) -> Result<String> {
    let Some(pending) = &owner.course.pending_plan else { bail!("no plan of {} waits for approval", owner.name) };
    if pending.id != plan.trim() {
        bail!(
            "plan {plan} is not the one that waits, and is void; `tidewright diff {}` shows the present one",
            owner.reference()
        );
    }
    let user = user_name(cluster).await?;
    let metadata = json!({"name": pending.id, "ownerReferences": owner.shelf(cluster).owner_references()});
    let approval = json!({"apiVersion": "tidewright.dev/v1alpha1", "kind": "Approval", "metadata": metadata, "spec": {"approvedBy": user}});
    let collection = Resource::of::<Approval>().collection(Some(&pending.approval_namespace));
    match cluster.client.post(&collection, &approval, View::Metadata).await {
        Err(error) if error.is_not_found() => bail!("the cluster does not serve Approvals; install the CRDs: {error}"),
        Err(error) if !error.is_conflict() => Err(error.into()),
        _ => Ok(user),
    }
}
