//! The life of an owner of any kind.
//!
//! A Component, a deployer and a release each say what they [`Wish`] for, and bring a [`HeadStore`]. The [`Driver`] does
//! the rest.

mod approval;
pub mod blobs;
mod chronicle;
mod driver;
pub mod fields;
mod head;
pub mod history;
mod keeper;
mod kind;
mod ledger;
mod listing;
mod pace;
mod patience;
pub mod release;
mod revision;
mod shelf;
mod snapshot;
mod view;
mod vigil;

pub use blobs::Blobs;
pub use driver::{Driver, Stepped, Wish};
pub use head::{Head, HeadStore, Moment, StoreError, Terms};
pub use kind::Kind;
pub use listing::{Listing, Room};
pub use pace::{News, Rollouts};
pub use revision::Revision;
pub use shelf::Shelf;
pub use snapshot::{Snapshot, Use};
pub use view::{OwnerName, OwnerView};
