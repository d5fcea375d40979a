//! The kinds of `core.cs.sap.com/v1alpha1`.

mod blueprint;
mod component;
mod digest;
mod post_build;
mod references;
mod repositories;
mod secrets;
mod status;

pub use blueprint::*;
pub use component::*;
pub use digest::reference_key;
pub use post_build::*;
pub use references::*;
pub use repositories::*;
pub use secrets::*;
pub use status::*;

pub use crate::{ConditionStatus, InventoryEntry, ManagedType};
