//! What a delivery would do in all its waves, found by running the planner and the executor without writing.

mod dry_run;
mod foresight;
mod lifting;
mod present;
mod recorded;
mod rehearsal;

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use serde_json::Value;
use tidewright_engine::{Desired, Goal, Inventory, Mask, ObjectKey, Outcome, Seen, Settings, Stage, Step};

use crate::execute::{Executor, Findings};
use crate::members::Inbox;
use crate::subscriptions::Subscriptions;
use crate::{ApiError, Target};

pub(crate) use dry_run::DryRuns;
pub(crate) use foresight::Foresight;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    Create,
    Update,
    Adopt,
    Recreate,
    Prune,
    Orphan,
    Blocked,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub key: ObjectKey,
    pub version: Arc<str>,
    pub stage: Stage,
    pub verb: Verb,
    /// Continues a sentence that starts with the object's name.
    pub detail: Option<String>,
    /// Why the server could not be asked yet.
    pub unchecked: Option<String>,
    /// Both sides are masked.
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// A hook that runs again from the same manifest, so that its fields are no news.
    pub is_rerun: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Preview {
    /// In the order in which they would happen.
    pub changes: Vec<Change>,
    pub unchanged: usize,
    pub notes: Vec<String>,
}

/// Assumes that every member becomes ready, and looks past whatever is blocked. Fails if the set is refused as a whole.
pub async fn preview(target: &Target, goal: Goal<'_>, inventory: Inventory, mask: &Mask) -> Result<Preview, ApiError> {
    let recorded = match goal {
        Goal::Deliver(desired) => Some(desired.as_recorded_in(&inventory)),
        Goal::Hold(_) | Goal::Remove { .. } => None,
    };
    let goal = recorded.as_ref().map_or(goal, |recorded| Goal::Deliver(recorded));
    let mut preview = rehearsal::Rehearsal::new(target, goal, inventory.clone(), mask).run().await?;
    let mut mask = mask.clone();
    if let Goal::Deliver(desired) = goal {
        recorded::compare(&mut preview, desired, &inventory);
        mask = mask_with_secrets_of(desired, &mask);
    }
    let secrets = preview.changes.iter().filter(|change| change.key.is_secret());
    secrets.flat_map(|change| &change.before).for_each(|secret| present::learn(&mut mask, secret));
    for change in &mut preview.changes {
        present::hide(change, &mask);
        if change.verb == Verb::Prune {
            change.before = None;
        }
    }
    Ok(preview)
}

/// `mask`, and the values of the Secrets among the members.
pub fn mask_with_secrets_of(desired: &Desired, mask: &Mask) -> Mask {
    let mut mask = mask.clone();
    let secrets = desired.members.iter().filter(|member| member.key.is_secret());
    secrets.for_each(|member| present::learn(&mut mask, &member.body()));
    mask
}

/// The members as they are now, or why they cannot be read.
pub async fn inspect(
    target: &Target,
    settings: &Settings,
    inventory: &Inventory,
) -> HashMap<ObjectKey, Result<Seen, String>> {
    let target = Target { client: target.client.dry_running(Arc::default()), ..target.clone() };
    let (outcomes, ..) = execute(&target, settings, &Mask::default(), reads_of(inventory)).await;
    let seen = outcomes.into_iter().filter_map(|(step, outcome)| match outcome {
        Outcome::Seen(seen) => Some((step.key()?.clone(), Ok(seen))),
        Outcome::Failed { message, .. } => Some((step.key()?.clone(), Err(message))),
        _ => None,
    });
    seen.collect()
}

fn reads_of(inventory: &Inventory) -> Vec<Step> {
    inventory.iter().map(|entry| Step::Read { key: entry.key.clone(), version: entry.version.clone() }).collect()
}

/// The outcomes, the API server's warnings, and what else was found.
async fn execute(
    target: &Target,
    settings: &Settings,
    mask: &Mask,
    steps: Vec<Step>,
) -> (Vec<(Step, Outcome)>, Vec<String>, Findings) {
    let inbox = Arc::new(Inbox { wake: Box::new(|| {}), departed: Default::default() });
    let mut subscriptions = Subscriptions::new(target.clone(), settings.marks.id.clone(), inbox, true);
    let executor = Executor::prepare(&mut subscriptions, settings, mask, &steps).await;
    let outcomes = executor.run(steps).await.collect().await;
    (outcomes, executor.warnings().collect(), executor.take_findings())
}
