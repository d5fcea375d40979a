//! How an object of each kind is doing, in the same words for all.

use std::sync::Arc;

use tidewright_api::{ConditionStatus, InventoryEntry, StoredInventory, core, delivery};
use tidewright_owner::Listing;

use crate::Role;
use crate::object::Kind;

#[derive(Clone, Copy)]
pub struct Standing {
    pub is_failed: bool,
    /// The `status` label.
    pub status: &'static str,
    /// For owners: how many members there are, and how many of them are not ready.
    pub members: Option<(usize, usize)>,
    pub component_state: Option<core::State>,
}

/// A kind that has a controller.
pub trait Managed: Kind {
    const ROLE: Role;

    /// `None` for a kind without a status.
    fn standing(&self) -> Option<Standing>;
}

fn standing(object: &impl Kind, is_suspended: bool, ready: Option<ConditionStatus>) -> Standing {
    let status = match ready {
        _ if object.meta().deletion_timestamp.is_some() => "Deleting",
        _ if is_suspended => "Suspended",
        Some(ConditionStatus::True) => "Ready",
        Some(ConditionStatus::False) => "Failed",
        Some(ConditionStatus::Unknown) | None => "Progressing",
    };
    let is_failed = ready == Some(ConditionStatus::False) && status != "Suspended";
    Standing { is_failed, status, members: None, component_state: None }
}

fn count(entries: &Arc<Vec<InventoryEntry>>, stored: &Option<Arc<StoredInventory>>) -> Option<(usize, usize)> {
    Some(Listing { entries: entries.clone(), stored: stored.clone() }.counts())
}

impl Managed for core::Blueprint {
    const ROLE: Role = Role::Blueprint;

    fn standing(&self) -> Option<Standing> {
        None
    }
}

macro_rules! managed {
    ($kind:ty, $role:ident $(, |$status:ident| $field:ident: $value:expr $(, $more:ident: $more_value:expr)?)?) => {
        impl Managed for $kind {
            const ROLE: Role = Role::$role;

            fn standing(&self) -> Option<Standing> {
                let nothing = Default::default();
                let status = self.status.as_ref().unwrap_or(&nothing);
                let ready = status.conditions.iter().find(|condition| condition.type_ == "Ready");
                let found = standing(self, self.spec.suspend, ready.map(|ready| ready.status));
                $(let $status = status;
                let found = Standing { $field: $value, $($more: $more_value,)? ..found };)?
                Some(found)
            }
        }
    };
}

managed!(core::Component, Component, |it| members: count(&it.inventory, &it.stored_inventory), component_state: it.state);
managed!(delivery::Deployer, Deployer, |it| members: count(&it.inventory, &it.stored_inventory));
managed!(delivery::NamespacedDeployer, NamespacedDeployer, |it| members: count(&it.inventory, &it.stored_inventory));
managed!(delivery::Repository, OcmRepository);
managed!(delivery::Component, OcmComponent);
managed!(delivery::Resource, OcmResource);
managed!(delivery::Replication, Replication);
