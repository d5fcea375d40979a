//! What a delivery would do in all its waves, found by running the planner and the executor without writing.

mod change;
mod foresight;
mod lifting;
mod present;
mod recorded;
mod rehearsal;
pub mod stored;

use jiff::Timestamp;
use tidewright_engine::lifecycle::Start;
use tidewright_engine::{Desired, Goal, Inventory, Mask, Situation};

use crate::{ApiError, Target};

pub use change::{Change, Preview, Verb};
pub(crate) use foresight::Foresight;

/// Assumes that every member becomes ready, and looks past whatever is blocked. Fails if the set is refused as a whole.
pub async fn preview(
    target: &Target,
    (goal, start): (Goal<'_>, Start),
    inventory: Inventory,
    mask: &Mask,
) -> Result<Preview, ApiError> {
    let recorded = match goal {
        Goal::Deliver(desired) => Some(desired.as_recorded_in(&inventory)),
        Goal::Hold(_) | Goal::Remove { .. } => None,
    };
    let goal = recorded.as_ref().map_or(goal, |recorded| Goal::Deliver(recorded));
    let mut situation = Situation::new(inventory.clone(), Timestamp::now());
    situation.start(start);
    let mut preview = rehearsal::Rehearsal::new(target, goal, situation, mask).run().await?;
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
