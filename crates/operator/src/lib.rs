//! The controllers.

mod admission;
mod blueprint;
mod component;
mod context;
mod delivery;
mod metrics;
mod object;
mod options;
mod pushes;
mod receiver;
mod revisions;
mod runtime;
mod scope;
mod server;
mod service;
mod start;
mod tenancy;

pub use crate::component::{ClusterAccess, Preview, StandIns, footing, mask_without_source, preview};
use crate::context::Context;
pub use crate::delivery::offer::OfferedResource;
pub use crate::delivery::{Intent, preview_chain};
pub use crate::options::{LeaderElection, OcmOptions, Options, PushReceiver, Service, SourceOptions, Webhook};
pub use crate::runtime::{Data, Forwarder, Secrets};
pub use crate::scope::{Role, Scope, Shard};
pub use crate::start::run;
pub use crate::tenancy::Tenancy;
