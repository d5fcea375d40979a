//! The real binary against a real control plane. One test binary, so that its tests can share that control plane.

mod cli;
mod component;
mod connections;
mod faults;
mod field_cases;
mod harness;
mod health;
mod helm_oracle;
mod hooks;
mod imports;
mod large;
mod limits;
mod ocm;
mod owners;
mod production;
mod real_files;
mod real_node;
mod repositories;
mod revisions;
mod secrets;
mod sources;
mod structure;
mod takeover;
mod tenants;
mod text;
mod updates;
