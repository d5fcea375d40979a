//! Discovery, identities and shared watches; observes for the planner and executes its plans.

mod client;
mod delivery;
mod discovery;
mod error;
mod execute;
pub mod fence;
pub mod follow;
pub mod measure;
mod members;
mod owners;
pub mod preview;
mod recovery;
pub mod release;
mod resource;
mod subscriptions;
mod target;

pub use client::{Client, Patch, View};
pub use delivery::{Delivery, Ledger, Report};
pub use discovery::Discovery;
pub use error::ApiError;
pub use resource::{Resource, encode};
pub use target::{Cluster, Target};
