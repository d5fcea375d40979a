//! What Components and deployers do alike about history, rollback and approval.

use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use tidewright_api::{Conduct, Course, LONGEST_HISTORY, duration};
use tidewright_cluster::ApiError;
use tidewright_engine::annotations::ROLLBACK;
use tidewright_owner::{Driver, Terms};

use crate::Context;
use crate::runtime::{Handle, Journal, Kind, Name, Waker};

/// The reason of `Ready`, and the type of a condition of its own.
pub const ROLLED_BACK: &str = "RolledBack";
pub const AWAITING_APPROVAL: &str = "AwaitingApproval";

/// `timeout` is the owner's own, if its kind has one.
pub fn terms(context: &Context, owner: &impl Kind, conduct: &Conduct, timeout: Option<Duration>) -> Terms {
    let (usual, rollback) = (Terms::default(), conduct.rollback.clone().unwrap_or_default());
    let given = rollback.timeout.and_then(|text| duration::parse(&text).ok()).filter(|time| !time.is_zero());
    let limit = conduct.revision_history_limit.map(|limit| limit.clamp(0, LONGEST_HISTORY.into()) as usize);
    Terms {
        history_limit: limit.unwrap_or(usual.history_limit),
        approval: conduct.approval.unwrap_or_default(),
        rolls_back_on_failure: rollback.on_failure,
        rolls_back_on_timeout: rollback.on_timeout,
        timeout: given.or(timeout).unwrap_or(usual.timeout),
        request: owner.annotations().get(ROLLBACK).cloned(),
        offered_inputs: None,
        budget: Some((context.options.sources.budget.clone(), Name::of(owner).namespace)),
    }
}

fn approval_name(context: &Context, owner: &Name, plan: &str) -> Name {
    Name::new(if owner.namespace.is_empty() { &context.options.namespace } else { &owner.namespace }, plan)
}

pub fn approver(context: &Context, owner: &Waker, plan: &str) -> Option<String> {
    let approval = context.approvals.get(&approval_name(context, owner.name(), plan), owner)?;
    Some(approval.spec.approved_by.clone())
}

/// Tells what has changed between two stored courses.
pub fn announce(journal: &mut Journal, before: &Course, now: &Course) {
    let is_new = |request: &&_| before.rollback_request.as_deref() != Some(*request);
    if let Some(request) =
        now.rollback_request.as_deref().filter(is_new).filter(|it| !it.value.is_empty() && !it.refusal.is_empty())
    {
        journal.tell(true, "RollbackRefused", &format!("annotation {ROLLBACK}: {}", request.refusal));
    }
    match (&before.rollback, &now.rollback) {
        (earlier, Some(it))
            if earlier.as_ref().is_none_or(|earlier| (earlier.revision, earlier.to) != (it.revision, it.to)) =>
        {
            journal.tell(it.automatic, "RollingBack", &format!("going back from revision {} to {}", it.from, it.to));
        }
        (Some(_), None) => journal.tell(false, "RollbackEnded", "the source is followed again"),
        _ => {}
    }
}

/// Removes a request and an approval once their effect is stored.
pub async fn tidy_up<K: Kind>(
    context: &Context,
    handle: &mut Handle<'_, K>,
    driver: &mut Driver,
) -> Result<(), ApiError> {
    if let Some(plan) = driver.take_spent_approval() {
        let Name { namespace, name } = approval_name(context, &Name::of(&*handle.latest), &plan);
        let path = context.approvals.resource.path(Some(&namespace), &name);
        if let Err(error) = context.cluster.client.delete(&path, &json!({})).await {
            tracing::debug!(%error, "cannot delete an approval that has been used");
        }
    }
    let Some(handled) = driver.course().rollback_request.as_ref().filter(|_| driver.is_course_stored()) else {
        return Ok(());
    };
    let is_handled =
        |owner: &K| owner.annotations().get(ROLLBACK).is_some_and(|value| format!("{value:.300}") == handled.value);
    handle.patch_metadata(|owner| is_handled(owner).then(|| json!({"annotations": {ROLLBACK: null}}))).await
}
