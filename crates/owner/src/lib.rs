//! The life of an owner of any kind.
//!
//! A Component, a deployer and a release each say what they [`Wish`] for, and bring a [`HeadStore`]. The [`Driver`] does
//! the rest.

pub mod blobs;
mod driver;
pub mod fields;
mod head;
mod keeper;
mod kind;
mod listing;
mod pace;
pub mod release;
mod view;

pub use blobs::Blobs;
pub use driver::{Driver, Stepped, Wish};
pub use head::{Head, HeadStore, Moment, Revision, StoreError};
pub use kind::Kind;
pub use listing::{Listing, Room};
pub use pace::{News, Rollouts};
pub use view::{OwnerName, OwnerView};
