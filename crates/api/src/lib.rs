//! The custom resource types and their schemas.
//!
//! An optional string, flag, number, list or map is empty when it is absent, and is left out when it is empty: both
//! APIs give the two the same meaning. Any spec that the API server accepts also decodes, so that its mistakes can be
//! reported. That is why durations are text, to be read with [`duration::parse`].

mod condition;
mod conduct;
pub mod core;
mod course;
mod crds;
pub mod delivery;
pub mod go_json;
mod schema;
mod stored;

pub use condition::ConditionStatus;
pub use conduct::{Approval, ApprovalPolicy, ApprovalSpec, Conduct, LONGEST_HISTORY, RollbackPolicy};
pub use course::{Course, HandledRequest, HistoryEntry, PendingPlan, RevisionOutcome, Rollback, Shelved};
pub use crds::crds;
pub use stored::{Blob, StoredInventory};
pub use tidewright_engine::{Entry as InventoryEntry, ManagedType, duration};
