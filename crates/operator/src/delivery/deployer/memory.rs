//! What is remembered of a deployer between passes.

use std::sync::Arc;

use jiff::Timestamp;
use tidewright_api::delivery::DeletionPolicy;
use tidewright_owner::{Driver, Revision, StoreError};

use super::Intent;
use super::head::{DeployerHead, Deploys};
use super::recover::Extent;
use crate::delivery::attempt::Attempt;
use crate::delivery::link::Pass;

/// A revision, and the message for when it is delivered.
pub type Prepared = (Arc<Revision>, Arc<str>);

#[derive(Default)]
pub struct Memory {
    /// And whether its inventory is known to be whole.
    pub driver: (Option<Driver>, bool),
    /// The revision that the chain offers.
    pub offered: Attempt<Prepared>,
    /// After a restart, the revision that a broken chain offered last.
    pub recalled: Attempt<Prepared>,
    /// The last request for a check that the driver was told of.
    pub checked: String,
    /// The version of the deployer whose ApplySet was last compared with the inventory.
    pub outlined: Option<String>,
    /// The policy under which the deletion was last worked on.
    pub deleting_by: Option<DeletionPolicy>,
}

/// The deployer's driver, in step with its status. An ApplySet without an inventory was written by another controller,
/// or has been restored without its status, and its members are then looked for. The inner error is why that failed.
pub async fn open<'a, K: Deploys>(
    pass: &mut Pass<'_, K>,
    intent: &Intent,
    (slot, is_known): &'a mut (Option<Driver>, bool),
) -> Result<Result<&'a mut Driver, String>, StoreError> {
    let (context, object, waker) = (pass.reader.context, pass.object, pass.reader.waker.clone());
    let driver = slot.get_or_insert_with(|| Driver::new(Timestamp::now, &context.rollouts, move || waker.wake()));
    driver.open(&mut DeployerHead::of(pass, intent)).await?;
    if driver.is_inventory_lost() || (!*is_known && driver.inventory().is_empty()) {
        let extent = Extent::recorded(object, intent);
        match extent.members(&intent.target(&context.cluster), &intent.bare_settings().marks).await {
            Ok(found) => driver.rebuild(&found),
            Err(error) => return Ok(Err(format!("cannot list the members among {extent}: {error}"))),
        }
    }
    *is_known = true;
    Ok(Ok(driver))
}
