//! The real binary against a real control plane. One test binary, so that its tests can share that control plane.

mod cli;
mod component;
mod harness;
mod ocm;
mod sources;
mod production;
mod takeover;
