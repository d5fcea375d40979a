//! Owners of every kind, as the commands find and examine them.

mod chain;
pub mod changed;
mod deployer;
mod drift;
pub mod earlier;
pub mod links;
mod reference;
pub mod status;
pub mod steering;
pub mod tree;

pub use reference::{Reference, release_of};
pub use tidewright_owner::fields::{is_observed, ready_condition, text};
pub use tidewright_owner::{Kind, OwnerView};
