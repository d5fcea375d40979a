//! Puts what the engine reports into the words of a deployer's status.

use std::time::Duration;

use tidewright_api::delivery::DeployerStatus;
use tidewright_api::{ConditionStatus, Course};
use tidewright_cluster::Report;
use tidewright_engine::{Entry, Inventory, Next, Note, Phase, Readiness, Wait, some_of};
use tidewright_owner::{Driver, News, Stepped, StoreError, history};

use super::Intent;
use super::head::{DeployerHead, Deploys};
use crate::delivery::attempt::{Attempt, Setback, reason};
use crate::delivery::link::Pass;
use crate::delivery::status::{READY, Status, StatusWriter};
use crate::revisions::{AWAITING_APPROVAL, ROLLED_BACK};
use crate::runtime::sooner;

const HEALTHY: &str = "Healthy";
const DRIFTED: &str = "Drifted";

/// `offered` is the message for when the offered revision is delivered.
pub fn verdict(
    stepped: &Stepped,
    offered: Result<&str, &Setback>,
    (intent, course): (&Intent, &Course),
) -> Result<String, Setback> {
    let (summary, owner) = (offered.map_err(Clone::clone)?, intent.reference());
    match (&stepped.report, &course.pending_plan, &stepped.rollback) {
        (Some(report), pending, _) if pending.is_none() || matches!(report.next, Next::Refused(_)) => {
            of_report(report, summary)
        }
        (_, Some(plan), _) => Err(Setback::new(AWAITING_APPROVAL, history::describe_pending(plan, &owner))),
        (_, None, Some(report)) => {
            let rollback = history::describe_rollback(course, &owner).unwrap_or_default();
            match of_report(report, &rollback) {
                // Whoever waits for the revision that has failed must not take this for its success.
                Ok(message) if course.rollback.as_ref().is_some_and(|it| it.automatic) => {
                    Err(Setback::new(ROLLED_BACK, message))
                }
                Ok(message) => Ok(message),
                Err(setback) => Err(Setback { message: format!("{}; {rollback}", setback.message), ..setback }),
            }
        }
        _ => Err(Setback::retried(reason::PROGRESSING, "applying the objects")),
    }
}

pub fn draft_rollback<K: Deploys>(status: &mut StatusWriter<K>, intent: &Intent) {
    match history::describe_rollback(&status.draft.course, &intent.reference()) {
        Some(message) => status.set_condition(ROLLED_BACK, ConditionStatus::True, ROLLED_BACK, message),
        None => status.draft.conditions.retain(|condition| condition.type_ != ROLLED_BACK),
    }
}

fn of_report(report: &Report, summary: &str) -> Result<String, Setback> {
    let warnings = some_of(report.notes.iter().filter(|note| matches!(note, Note::Warning(_))), "; ");
    let told =
        |wait: &Wait| format!("{wait}{}{}{warnings}", report.way_out(), if warnings.is_empty() { "" } else { "; " });
    match &report.next {
        Next::Settled if warnings.is_empty() => Ok(summary.to_owned()),
        Next::Settled => Ok(format!("{summary}; {warnings}")),
        Next::Wait(wait) if !wait.trouble().is_failure() => Err(Setback::new(reason::PROGRESSING, told(wait))),
        Next::Wait(wait) | Next::Refused(wait) => Err(Setback::new(reason::APPLY, told(wait))),
    }
}

/// Without a report, nobody is looking at the members.
pub fn draft_health<K: Deploys>(status: &mut StatusWriter<K>, inventory: &Inventory, report: Option<&Report>) {
    let Some(report) = report else {
        if status.draft.condition(HEALTHY).is_some() {
            let message = "the members are not looked at until Ready's cause is resolved".to_owned();
            status.set_condition(HEALTHY, ConditionStatus::Unknown, "NotObserved", message);
        }
        return;
    };
    let is_healthy = |entry: &&Entry| entry.phase == Phase::Completed || entry.status == Some(Readiness::Current);
    let ailing: Vec<_> = inventory.iter().filter(|entry| entry.is_wanted() && !is_healthy(entry)).collect();
    if ailing.is_empty() {
        status.set_condition(HEALTHY, ConditionStatus::True, HEALTHY, "all objects are ready".to_owned());
    } else {
        let has_failed = ailing.iter().any(|entry| entry.status == Some(Readiness::Failed));
        let message = match &report.unready {
            Some(wait) => wait.to_string(),
            None => format!("not ready: {}", some_of(ailing.iter().map(|entry| &entry.key), ", ")),
        };
        status.set_condition(
            HEALTHY,
            ConditionStatus::False,
            if has_failed { "Failed" } else { reason::PROGRESSING },
            message,
        );
    }
    match some_of(report.notes.iter().filter(|note| matches!(note, Note::Drift(_))), "; ") {
        drift if drift.is_empty() => status.draft.conditions.retain(|condition| condition.type_ != DRIFTED),
        drift => status.set_condition(DRIFTED, ConditionStatus::True, "DriftDetected", drift),
    }
}

/// Drafts the verdict, and has the driver publish it.
pub async fn finish<K: Deploys, T: Clone>(
    pass: &mut Pass<'_, K>,
    intent: &Intent,
    driver: &mut Driver,
    verdict: Result<String, Setback>,
    attempt: &Attempt<T>,
) -> Result<Option<Duration>, StoreError> {
    let is_progress = verdict.as_ref().is_err_and(|it| [reason::PROGRESSING, reason::DELETING].contains(&it.reason));
    let ((is_concluded, again_after), backlog) = (pass.conclude(verdict, attempt), pass.reader.waker.backlog());
    let (draft, written) = (&pass.status.draft, pass.status.handle.latest.status());
    let news = match written {
        _ if !is_concluded || written == Some(draft) => News::None,
        Some(written) if gist(written) == gist(draft) => News::Detail,
        _ if is_progress => News::State,
        _ => News::Outcome,
    };
    Ok(sooner(again_after, driver.publish(&mut DeployerHead::of(pass, intent), news, backlog).await?))
}

/// What someone may be waiting for.
fn gist(status: &DeployerStatus) -> impl PartialEq {
    let ready = status.condition(READY).map(|ready| {
        (ready.observed_generation, &ready.reason, (ready.status == ConditionStatus::True).then_some(&ready.message))
    });
    (ready, status.condition(HEALTHY).map(|healthy| &healthy.reason), &status.last_handled_reconcile_at)
}
