//! The chain from Repository to deployer, with a real registry and real RBAC.

mod confinement;
mod deletion;
mod deploying;
pub mod gate;
mod operating;
mod ownership;
mod payloads;
mod resolving;
pub mod support;
