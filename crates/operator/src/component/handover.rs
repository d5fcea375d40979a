//! A Component whose status we did not write: the original operator's, or none after a restore.

use tidewright_cluster::Target;

use super::Pass;
use super::build::Revision;
use super::outcome::Outcome;
use crate::runtime::error_backoff;

impl Pass<'_> {
    /// Prepares the inventory for `revision`. Gives an outcome if the pass must end here.
    pub(super) async fn take_over(&mut self, revision: &Revision, target: &Target) -> Option<Outcome> {
        let status = &self.status.draft;
        if status.revision == 0 && self.delivery.inventory().is_empty() && self.revisions.may_be_restored {
            return self.recover(revision, target).await;
        }
        // Only we store renders, and a lookup may change a stored one under the same digest.
        if !self.delivery.inventory().is_inherited() || status.stored_render.is_some() {
            return None;
        }
        if status.last_processing_digest.is_empty() {
            self.delivery.inventory_mut().infer_finished(&revision.desired);
            return None;
        }
        let was_applied = status.last_processing_digest == revision.digest
            && status.applied_generation == status.observed_generation
            && status.last_applied_digest == status.last_attempted_digest;
        was_applied.then(|| self.delivery.inventory_mut().accept(&revision.desired))?.err().map(Outcome::error)
    }

    async fn recover(&mut self, revision: &Revision, target: &Target) -> Option<Outcome> {
        let found = match target.recover_inventory(&revision.desired).await {
            Ok(found) => found,
            Err(error) => {
                let outcome = Outcome::error(format!("cannot look for members from before a restore: {error}"));
                return Some(outcome.again_within(Some(error_backoff(6))));
            }
        };
        self.revisions.may_be_restored = false;
        if !found.shows_installation_of(&revision.desired) {
            return None;
        }
        let message = format!("found {} members, and no inventory; taking this for a restore", found.len());
        self.status.journal.tell(false, "InventoryRebuilt", &message);
        *self.delivery.inventory_mut() = found;
        // The install is behind us, so what comes next has to be rendered as an upgrade.
        self.status.draft.revision = 1;
        self.revisions.rendered = None;
        self.waker.wake();
        Some(self.busy(false, &message))
    }
}
