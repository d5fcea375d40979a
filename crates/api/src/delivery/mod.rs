//! The kinds of `delivery.ocm.software/v1alpha1`.

mod common;
mod component;
mod deployer;
mod replication;
mod repository;
mod resource;

pub use common::*;
pub use component::*;
pub use deployer::*;
pub use replication::*;
pub use repository::*;
pub use resource::*;

pub use crate::{ConditionStatus, InventoryEntry};
