//! Git, OCI and Helm repositories as sources, with the real servers, publishers and signers.

mod charts;
mod cosign;
mod git;
mod git_signatures;
mod keyless;
mod pushes;
mod registries;
mod review;
pub mod support;
