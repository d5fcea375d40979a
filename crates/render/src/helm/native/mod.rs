//! Renders a chart without starting Helm, or says why only Helm can.
//!
//! Nothing here outlives a render or is shared between two. Wherever the result might not be Helm's own, down to the
//! message of an error, it stops with a doubt.

mod dependencies;
mod documents;
mod doubt;
mod layers;
mod lookup;
mod metadata;
mod render;
mod schema;
mod scope;
mod tree;

pub use doubt::Stop;
pub use render::render;

/// Releases differ in how nulls erase defaults and where documents end. The tests compare with this one.
pub const STANDS_IN_FOR: &str = "4.2.0";
