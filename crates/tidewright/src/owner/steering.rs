//! Requests to the operator about an owner.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tidewright_api::{Approval, PendingPlan};
use tidewright_cluster::{ApiError, Client, Cluster, Patch, Resource, View};
use tidewright_engine::annotations::{RECONCILE_REQUESTED_AT, ROLLBACK};
use tidewright_owner::OwnerView;
use tidewright_owner::history::Request;

use super::links::{self, OCM};
use crate::connection::user_name;
use crate::terminal::warn;

const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
/// The operator makes a plan once more before it goes ahead.
const TIME_TO_TAKE_UP_AN_APPROVAL: Duration = Duration::from_secs(20);

pub fn path_of(owner: &OwnerView) -> Result<String> {
    let resource = owner.kind.resource().with_context(|| {
        format!("{} is not managed by the operator: it changes only when you run `tidewright apply`", owner.name)
    })?;
    Ok(resource.path(owner.name.namespace.as_deref(), &owner.name.name))
}

pub fn ensure_is_active(owner: &OwnerView) -> Result<()> {
    ensure!(!owner.suspended, "{} is suspended; `tidewright resume {}` ends that", owner.name, owner.reference());
    Ok(())
}

async fn patch(client: &Client, path: &str, patch: &Value) -> Result<Value, ApiError> {
    client.patch(&format!("{path}?fieldManager=tidewright"), Patch::Merge, patch, View::Whole).await
}

pub async fn set_suspended(cluster: &Cluster, owner: &OwnerView, suspend: bool) -> Result<OwnerView> {
    let change = json!({"spec": {"suspend": suspend.then_some(true)}});
    Ok(OwnerView::of_object(owner.kind, patch(&cluster.client, &path_of(owner)?, &change).await?))
}

/// Goes down the source chain and ends with the owner, so that each step sees what the one before has found.
/// `tell` hears what is waited for.
pub async fn reconcile(cluster: &Cluster, owner: &OwnerView, tell: &mut dyn FnMut(String)) -> Result<OwnerView> {
    let (client, path) = (&cluster.client, &path_of(owner)?);
    ensure_is_active(owner)?;
    for link in links::source_chain(cluster, owner)
        .await
        .iter()
        .rev()
        .filter(|link| &*link.object.group == OCM && !link.suspended)
    {
        let Some(path) = links::path_of(cluster, &link.object).await? else { continue };
        tell(format!("for the operator to check {}", link.object));
        if let Err(error) = request_check(client, &path).await {
            warn(&format!("{} was not checked: {error}", link.object));
        }
    }
    tell(format!("for the operator to check {}", owner.name));
    let mut object = request_check(client, path).await?;
    loop {
        let now = OwnerView::of_object(owner.kind, object);
        if ["Ready", "Error"].contains(&now.state) {
            return Ok(now);
        }
        tell(format!("for {}: {}", now.name, now.message));
        tokio::time::sleep(BETWEEN_LOOKS).await;
        object = client.get(path, View::Whole).await?;
    }
}

/// Asks for a check, and gives the object once that has been made.
async fn request_check(client: &Client, path: &str) -> Result<Value, ApiError> {
    let annotations = json!({RECONCILE_REQUESTED_AT: Timestamp::now()});
    let mut object = patch(client, path, &json!({"metadata": {"annotations": annotations}})).await?;
    // Not compared with our own value: a later request by someone else answers ours too.
    while object["status"]["lastHandledReconcileAt"] != object["metadata"]["annotations"][RECONCILE_REQUESTED_AT] {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        object = client.get(path, View::Whole).await?;
    }
    Ok(object)
}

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
    patch(&cluster.client, &path_of(owner)?, &json!({"metadata": {"annotations": {ROLLBACK: value}}})).await?;
    loop {
        let now = read_again(cluster, owner).await?;
        match now.course.rollback_request.as_ref().filter(|handled| !handled.refusal.is_empty()) {
            _ if now.object["metadata"]["annotations"][ROLLBACK] == value => {}
            Some(handled) => bail!("{}: the operator has refused: {}", owner.name, handled.refusal),
            None => return Ok(now),
        }
    }
}

/// Fails unless the plan that waits has this id.
pub fn pending<'a>(owner: &'a OwnerView, plan: &str) -> Result<&'a PendingPlan> {
    let Some(pending) = &owner.course.pending_plan else { bail!("no plan of {} waits for approval", owner.name) };
    if pending.id != plan.trim() {
        bail!(
            "plan {plan} is not the one that waits, and is void; `tidewright diff {}` shows the present one",
            owner.reference()
        );
    }
    Ok(pending)
}

/// Gives the name under which it was approved.
pub async fn approve(cluster: &Cluster, owner: &OwnerView, plan: &str) -> Result<String> {
    let (pending, user) = (pending(owner, plan)?, user_name(cluster).await?);
    let metadata = json!({"name": pending.id, "ownerReferences": owner.shelf(cluster).owner_references()});
    let approval = json!({"apiVersion": "tidewright.dev/v1alpha1", "kind": "Approval", "metadata": metadata, "spec": {"approvedBy": user}});
    let collection = Resource::of::<Approval>().collection(Some(&pending.approval_namespace));
    match cluster.client.post(&collection, &approval, View::Metadata).await {
        Err(error) if error.is_not_found() => bail!("the cluster does not serve Approvals; install the CRDs: {error}"),
        Err(error) if !error.is_conflict() => Err(error.into()),
        _ => Ok(user),
    }
}

/// Gives the owner once the plan that it shows has been taken up, or that has taken too long.
pub async fn await_approval(cluster: &Arc<Cluster>, mut owner: OwnerView) -> Result<OwnerView> {
    let (approved, started) = (owner.course.pending_plan.clone().unwrap_or_default(), Instant::now());
    while let Some(pending) = &owner.course.pending_plan {
        if pending.id != approved.id {
            bail!("{}: the plan has changed, so the approval is void; {}", owner.name, owner.message);
        } else if owner.suspended || started.elapsed() > TIME_TO_TAKE_UP_AN_APPROVAL {
            break;
        }
        owner = read_again(cluster, &owner).await?;
    }
    Ok(owner)
}
