//! An owner's stored revisions.

use std::sync::Arc;

use anyhow::{Context, Error, Result};
use tidewright_api::HistoryEntry;
use tidewright_api::delivery::{Deployer, NamespacedDeployer};
use tidewright_cluster::preview::{Preview, preview, stored};
use tidewright_cluster::{Cluster, Target};
use tidewright_engine::lifecycle::{RevisionId, Start};
use tidewright_engine::{Goal, Settings};
use tidewright_operator::Intent;
use tidewright_owner::{Kind, OwnerView, Snapshot, Use, history};

use super::chain::typed;
use crate::revision::warn_of_no_return;

/// As it was delivered. Without a number, that of the current revision.
pub async fn snapshot(cluster: &Cluster, owner: &OwnerView, number: Option<i64>) -> Result<Snapshot> {
    let all = &owner.course.history;
    let number = number
        .or(all.last().map(|last| last.revision))
        .context("there is no history yet; it starts with the next revision")?;
    let entry = history::entry(all, number).map_err(Error::msg)?;
    let snapshot = Snapshot::of(entry, &owner.shelf(cluster)).await.map_err(Error::msg)?;
    Ok(if entry.rollback_to > 0 { snapshot.into_rollback() } else { snapshot })
}

pub fn notes_on(entry: &HistoryEntry) -> String {
    let notes = [
        (entry.rollback_to > 0).then(|| format!("back to {}", entry.rollback_to)),
        entry.rejected.then(|| "rolled back".to_owned()),
        (!entry.approved_by.is_empty()).then(|| format!("approved by {}", entry.approved_by)),
        entry.past_no_return.then(|| "past its point of no return".to_owned()),
        entry.content.is_none().then(|| "no manifests stored".to_owned()),
        (!entry.diagnosis.is_empty()).then(|| entry.diagnosis.clone()),
    ];
    Vec::from_iter(notes.into_iter().flatten()).join("; ")
}

/// As the operator has stored it, masked.
pub async fn pending_plan(cluster: &Cluster, owner: &OwnerView) -> Result<Preview> {
    let outline = || format!("cannot show the whole plan; {}", owner.message);
    let content = owner.course.pending_plan.as_ref().and_then(|pending| pending.content.as_ref());
    let content = content.context("it could not be stored").with_context(outline)?;
    owner.shelf(cluster).get(content).await.map_err(Error::msg).with_context(outline)
}

pub fn compare(old: &Snapshot, new: &Snapshot, shows_secrets: bool) -> Preview {
    let mut mask = old.mask.clone();
    mask.absorb(&new.mask);
    stored::between(&old.manifests, &new.manifests, (!shows_secrets).then_some(&mask))
}

/// Where, as whom and under which settings the operator delivers for it.
pub async fn footing(cluster: &Arc<Cluster>, owner: &OwnerView) -> Result<(Target, Settings)> {
    let intent = match owner.kind {
        Kind::Deployer => Intent::from(&typed::<Deployer>(&owner.object)?),
        Kind::NamespacedDeployer => Intent::from(&typed::<NamespacedDeployer>(&owner.object)?),
        Kind::Component | Kind::Release => return tidewright_operator::footing(cluster, &typed(&owner.object)?).await,
    };
    Ok((intent.target(cluster), intent.settings_for_stored()))
}

/// What the operator would do to go back to `to`. Whoever may not act as the owner gets a comparison of the manifests.
pub async fn plan_of_rollback(
    cluster: &Arc<Cluster>,
    owner: &OwnerView,
    to: &HistoryEntry,
    spares_data: bool,
) -> Result<Preview> {
    let earlier = Snapshot::of(to, &owner.shelf(cluster)).await.map_err(Error::msg)?;
    let current = snapshot(cluster, owner, None).await.unwrap_or_default();
    let by_the_server = async {
        let (target, settings) = footing(cluster, owner).await?;
        let id = RevisionId::of_rollback(owner.course.history.last().map_or(0, |last| last.revision) + 1, to.revision);
        let revived = earlier.clone().revive((to, Use::Rollback { spares_data }), id, settings, &target.cluster).await;
        let mut revision = revived.map_err(Error::msg)?;
        revision.mask.absorb(&current.mask);
        warn_of_no_return(&mut revision, &owner.course.history);
        let goal = (Goal::Deliver(&revision.desired), Start::WithRetries);
        let mut plan = preview(&target, goal, owner.inventory(cluster).await?, &revision.mask).await?;
        plan.notes.extend(revision.warnings);
        anyhow::Ok(plan)
    };
    Ok(by_the_server.await.unwrap_or_else(|error| {
        let note = format!("this compares the stored manifests, since the cluster cannot be asked: {error:#}");
        Preview { notes: vec![note], ..compare(&current, &earlier.clone().into_rollback(), false) }
    }))
}
