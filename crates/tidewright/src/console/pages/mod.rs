//! The screens. `maud` escapes all that is spliced in, and no link is taken from the cluster.

mod changes;
pub mod confirm;
mod filters;
pub mod fleet;
pub mod frame;
pub mod graph;
pub mod heading;
pub mod history;
mod layers;
mod look;
pub mod member;
pub mod owner;
pub mod parts;
pub mod plan;
mod waves;
