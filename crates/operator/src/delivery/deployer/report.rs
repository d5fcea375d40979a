//! Puts what the engine reports into the words of a deployer's status.

use std::time::Duration;

use tidewright_api::ConditionStatus;
use tidewright_api::delivery::DeployerStatus;
use tidewright_cluster::{Delivery, Report};
use tidewright_engine::{Entry, Inventory, Next, Note, Phase, Readiness, Trouble, some_of};

use super::ledger::draft_inventory;
use super::{Deploys, Revision};
use crate::delivery::attempt::{Attempt, Setback, reason};
use crate::delivery::link::{Pass, Passed};
use crate::delivery::status::{READY, Status, StatusWriter};
use crate::runtime::sooner;

/// Most waits are over sooner than this, and then cost no write. Longer ones are shown at this pace.
pub const BETWEEN_PROGRESS_WRITES: Duration = Duration::from_millis(500);

const HEALTHY: &str = "Healthy";
const DRIFTED: &str = "Drifted";

pub fn verdict(report: &Report, revision: &Revision) -> Result<String, Setback> {
    let warnings = some_of(report.notes.iter().filter(|note| matches!(note, Note::Warning(_))), "; ");
    match &report.next {
        Next::Settled if warnings.is_empty() => Ok(revision.summary.clone()),
        Next::Settled => Ok(format!("{}; {warnings}", revision.summary)),
        Next::Wait(wait) if wait.trouble() < Trouble::Failed => {
            Err(Setback::new(reason::PROGRESSING, wait).with_patience(BETWEEN_PROGRESS_WRITES))
        }
        Next::Wait(wait) | Next::Refused(wait) => Err(Setback::new(reason::APPLY, wait)),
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

/// Writes the verdict and the inventory. What is only progress waits a moment, in which it may be overtaken.
pub async fn finish<K: Deploys, T: Clone>(
    pass: &mut Pass<'_, K>,
    delivery: &mut Delivery,
    verdict: Result<String, Setback>,
    attempt: &Attempt<T>,
) -> Passed {
    let (is_concluded, again_after) = pass.conclude(verdict, attempt);
    let status = &mut pass.status;
    let (inventory, written) = (delivery.inventory(), status.handle.latest.status());
    let is_worth_storing = inventory.is_worth_storing(delivery.stored());
    if written == Some(&status.draft) && !is_worth_storing {
        return Ok(again_after);
    }
    if !inventory.must_be_stored(delivery.stored()) {
        if !is_concluded {
            return Ok(again_after);
        }
        let since_last = status.pace.last_write.map_or(Duration::MAX, |at| at.elapsed());
        let pause = BETWEEN_PROGRESS_WRITES.saturating_sub(since_last);
        if !pause.is_zero() && written.is_some_and(|written| gist(written) == gist(&status.draft)) {
            return Ok(sooner(again_after, Some(pause)));
        }
    }
    draft_inventory(&mut status.draft, inventory);
    status.write().await?;
    delivery.mark_stored();
    Ok(again_after)
}

/// What someone may be waiting for.
fn gist(status: &DeployerStatus) -> impl PartialEq {
    let ready = status.condition(READY).map(|ready| {
        (ready.observed_generation, &ready.reason, (ready.status == ConditionStatus::True).then_some(&ready.message))
    });
    (ready, status.condition(HEALTHY).map(|healthy| &healthy.reason), &status.last_handled_reconcile_at)
}
