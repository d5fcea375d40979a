//! Manifests, policies, waves, ownership, readiness, inventory and the planner.

mod manifest;

pub use manifest::Manifest;
