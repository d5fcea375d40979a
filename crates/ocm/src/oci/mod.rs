//! Content-addressed storage: registries, and folders and archives that hold the same manifests and blobs.

mod auth;
mod connect;
pub(crate) mod ctf;
pub(crate) mod http;
pub(crate) mod manifest;
pub(crate) mod reference;
mod registry;
pub(crate) mod store;
pub(crate) mod web;
