//! Discovery, identities and shared watches; observes for the planner and executes its plans.

mod client;
mod connect;
mod delivery;
pub mod diagnosis;
mod discovery;
mod dry_run;
mod error;
mod execute;
pub mod fence;
pub mod follow;
mod inquiry;
mod inspect;
pub mod measure;
mod members;
mod owners;
pub mod preview;
mod recovery;
mod reflector;
mod report;
mod resource;
mod subscriptions;
mod target;

pub use client::{Client, Patch};
pub use connect::kubeconfig::Kubeconfig;
pub use delivery::{Delivery, Ledger};
pub use discovery::Discovery;
pub use error::ApiError;
pub use inquiry::causes_now;
pub use inspect::inspect;
pub use owners::release_record_name;
pub use reflector::{Change, Reflector};
pub use report::{Listener, Report};
pub use resource::{Resource, View, encode};
pub use target::{Cluster, Target};
