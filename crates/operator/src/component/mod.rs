//! The controller of `core.cs.sap.com` Components.

mod access;
mod build;
mod catalogue;
mod connection;
mod controller;
mod deliver;
mod dependencies;
mod handover;
mod inputs;
mod kubeconfig;
mod orphaning;
mod outcome;
mod pass;
mod preview;
mod resolve;
mod revisions;
mod services;
mod settings;
mod source;
mod status;
mod stored;
mod subject;
mod takeover;
mod task;
mod teardown;

pub use self::access::ClusterAccess;
pub use self::controller::run;
pub use self::dependencies::references;
pub use self::preview::{Preview, StandIns, footing, mask_without_source, preview};

/// The field manager, the finalizer and the source of events.
pub const OPERATOR: &str = tidewright_engine::Scheme::OWNER_ID.field_manager;
pub use self::source::Terms;
