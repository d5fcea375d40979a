//! Signatures on sources. Whatever is missing, unreadable or unknown counts as not signed.

mod cosign;
mod git;
mod keyless;
mod pgp;
mod provenance;
mod ssh;
mod trust;

pub use cosign::verify_manifest;
pub use git::SignedObjects;
pub use keyless::Identity;
pub use provenance::verify_provenance;
pub use trust::Trust;

pub const LARGEST_SIGNATURE: u64 = 1 << 20;
