//! The controllers of Deployers and NamespacedDeployers, which differ only in their [`Intent`].

mod deliver;
mod intent;
mod ledger;
mod recover;
mod report;
mod teardown;

use std::sync::Arc;

use kube::core::object::HasStatus;
use serde_json::Value;
use tidewright_api::delivery::{DeletionPolicy, Deployer, DeployerStatus, NamespacedDeployer};
use tidewright_cluster::{ApiError, Delivery, Target, View, encode};
use tidewright_engine::{Desired, Inventory};

pub use self::intent::Intent;
use self::recover::Extent;
use super::attempt::Attempt;
use super::link::{Link, Pass, Passed, beside, link_fields};
use crate::Context;
use crate::runtime::{Name, Waker};

const PRUNE_FINALIZER: &str = "delivery.ocm.software/applyset-prune";
const WATCH_FINALIZER: &str = "delivery.ocm.software/watch";

pub trait Deploys: Link + HasStatus<Status = DeployerStatus> {
    fn intent(&self) -> Intent;
}

struct Revision {
    desired: Desired,
    /// The message for when it is delivered.
    summary: String,
}

#[derive(Default)]
pub struct Memory {
    /// Absent until the inventory is known.
    delivery: Option<Delivery>,
    /// The revision that the chain offers.
    offered: Attempt<Arc<Revision>>,
    /// After a restart, the revision that a broken chain offered last.
    recalled: Attempt<Arc<Revision>>,
    /// The newest that was handed to the engine.
    tried: Option<Arc<Revision>>,
    /// The newest that the inventory took on. Its members are kept in repair while the chain is broken.
    admitted: Option<Arc<Revision>>,
    /// The last request for a check that the engine was told of.
    checked: String,
    /// The policy under which the deletion was last worked on.
    deleting_by: Option<DeletionPolicy>,
}

macro_rules! implement_link {
    ($kind:ty, $store:ident, $parent:expr) => {
        impl Deploys for $kind {
            fn intent(&self) -> Intent {
                self.into()
            }
        }

        impl Link for $kind {
            type Memory = Memory;

            link_fields!($store, $parent);

            async fn advance(pass: &mut Pass<'_, Self>, memory: &mut Memory) -> Passed {
                deliver::deliver(pass, memory).await
            }

            async fn finalize(pass: &mut Pass<'_, Self>, memory: &mut Memory) -> Passed {
                teardown::tear_down(pass, memory).await
            }
        }
    };
}

implement_link!(Deployer, deployers, |it| Some(Name::new(&it.spec.resource_ref.namespace, &it.spec.resource_ref.name)));
implement_link!(NamespacedDeployer, namespaced_deployers, |it| Some(beside(it, &it.spec.resource_ref.name)));

fn target(context: &Context, intent: &Intent) -> Target {
    let target = Target::new(&context.cluster, intent.namespace.as_deref());
    match (&intent.namespace, &intent.service_account) {
        (Some(namespace), Some(account)) => target.as_service_account(namespace, account),
        _ => target,
    }
}

async fn own_namespace(context: &Context, intent: &Intent) -> Result<Value, ApiError> {
    let path = format!("/api/v1/namespaces/{}", encode(intent.namespace.as_deref().unwrap_or_default()));
    context.cluster.client.get(&path, View::Metadata).await
}

fn new_delivery(stored: Inventory, waker: &Waker) -> Delivery {
    let waker = waker.clone();
    Delivery::new(stored, move || waker.wake())
}

/// The owner's delivery, in step with its status. An ApplySet without an inventory was written by another controller,
/// or has been restored without its status, and its members are then looked for.
async fn resume<'a, K: Deploys>(
    pass: &Pass<'_, K>,
    intent: &Intent,
    slot: &'a mut Option<Delivery>,
) -> Result<&'a mut Delivery, String> {
    let stored: Inventory = pass.status.draft.inventory.iter().cloned().collect();
    let mut delivery = match slot.take() {
        Some(delivery) => delivery,
        None if stored.is_empty() => {
            let (extent, target) = (Extent::recorded(pass.object, intent), target(pass.reader.context, intent));
            let found = extent.members(&target, &intent.bare_settings().marks).await;
            new_delivery(
                found.map_err(|error| format!("cannot list the members among {extent}: {error}"))?,
                pass.reader.waker,
            )
        }
        None => new_delivery(stored.clone(), pass.reader.waker),
    };
    if stored != *delivery.stored() {
        delivery.resync(stored);
    }
    Ok(slot.insert(delivery))
}
