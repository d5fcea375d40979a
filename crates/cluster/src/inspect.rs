//! Steps outside any delivery, which start no watch.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use tidewright_engine::{Inventory, Mask, ObjectKey, Outcome, Seen, Settings, Step};

use crate::Target;
use crate::execute::{Executor, Findings};
use crate::members::Inbox;
use crate::subscriptions::Subscriptions;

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

pub(crate) fn reads_of(inventory: &Inventory) -> Vec<Step> {
    inventory.iter().map(|entry| Step::Read { key: entry.key.clone(), version: entry.version.clone() }).collect()
}

/// The outcomes, the API server's warnings, and what else was found.
pub(crate) async fn execute(
    target: &Target,
    settings: &Settings,
    mask: &Mask,
    steps: Vec<Step>,
) -> (Vec<(Step, Outcome)>, Vec<String>, Findings) {
    let inbox = Inbox::new(|| {});
    let mut subscriptions = Subscriptions::new(target.clone(), settings.marks.id.clone(), inbox, true);
    let executor = Executor::prepare(&mut subscriptions, settings, mask, &steps).await;
    let outcomes = executor.run(steps).await.collect().await;
    (outcomes, executor.warnings().collect(), executor.take_findings())
}
