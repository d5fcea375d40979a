//! The custom resource types and their schemas.
//!
//! An optional string, flag, number, list or map is empty when it is absent, and is left out when it is empty: both
//! APIs give the two the same meaning. Whatever the API server accepts also decodes, so that one odd object cannot
//! stall a watch. That is why durations are text, to be read with [`duration::parse`].

mod condition;
pub mod core;
mod crds;
pub mod delivery;
pub mod duration;
pub mod go_json;
mod inventory;
mod schema;

pub use condition::ConditionStatus;
pub use crds::crds;
pub use inventory::{InventoryEntry, ManagedType};
