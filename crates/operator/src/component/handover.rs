//! A Component whose inventory we did not write: the original operator's, or none after a restore.

use tidewright_cluster::Target;
use tidewright_owner::Revision;

use super::outcome::Outcome;
use super::pass::Pass;

/// Prepares the inventory for `revision`. Gives an outcome if the pass must end here.
pub async fn take_over(pass: &mut Pass<'_>, revision: &Revision, target: &Target) -> Option<Outcome> {
    let (status, driver) = (&pass.status.draft, &mut pass.memory.driver);
    let may_be_restored = status.revision == 0 && driver.inventory().is_empty() && pass.memory.may_be_restored;
    if (may_be_restored && !revision.desired.settings.is_takeover) || driver.is_inventory_lost() {
        return recover(pass, revision, target).await;
    }
    // Only we store renders, and a lookup may change a stored one under the same digest.
    if !driver.inventory().is_inherited() || status.stored_render.is_some() {
        return None;
    }
    if status.last_processing_digest.is_empty() {
        driver.inventory_mut().infer_finished(&revision.desired);
        return None;
    }
    let was_applied = status.last_processing_digest == revision.id.digest
        && status.applied_generation == status.observed_generation
        && status.last_applied_digest == status.last_attempted_digest;
    was_applied.then(|| driver.inventory_mut().accept(&revision.desired))?.err().map(Outcome::error)
}

async fn recover(pass: &mut Pass<'_>, revision: &Revision, target: &Target) -> Option<Outcome> {
    let mut found = match target.recover_inventory(&revision.desired).await {
        Ok(found) => found,
        Err(error) => return Some(Outcome::retried(format!("cannot look for members from before a restore: {error}"))),
    };
    let (memory, message) = (&mut *pass.memory, format!("found {} members, and no inventory", found.len()));
    memory.may_be_restored = false;
    if memory.driver.is_inventory_lost() {
        pass.status.journal.tell(true, "InventoryRebuilt", &format!("{message}; the stored one is missing or damaged"));
        found.infer_finished(&revision.desired);
        memory.driver.rebuild(&found);
        return None;
    } else if !found.shows_installation_of(&revision.desired) {
        return None;
    }
    let message = format!("{message}; taking this for a restore");
    pass.status.journal.tell(false, "InventoryRebuilt", &message);
    memory.driver.rebuild(&found);
    // The install is behind us, so what comes next has to be rendered as an upgrade.
    pass.status.draft.revision = 1;
    memory.revisions.rendered = None;
    pass.subject.waker.wake();
    Some(Outcome::busy(false, &message))
}
