//! Components with every kind of source, renderer, relation and identity.

mod bundles;
mod charts;
mod dependencies;
mod flux;
mod http;
mod identity;
mod ocm;
mod remote;
mod stored;
pub mod support;
mod values;
