//! From a kubeconfig to connections with its API server, as kubectl makes them.

pub mod kubeconfig;
mod link;
mod login;
mod plugin;
mod transport;

pub(crate) use link::{Link, Links};
