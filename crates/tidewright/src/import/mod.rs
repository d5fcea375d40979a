//! Taking over from Helm, Flux and Argo CD, and handing back.

mod argo;
pub mod export;
mod fields;
mod flux;
mod flux_source;
pub mod former;
pub mod handover;
pub mod helm;
pub mod helm_component;
pub mod helm_release;
mod marks;
mod objects;
pub mod proof;
mod translation;
pub mod undo;
