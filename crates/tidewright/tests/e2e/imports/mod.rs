//! Taking over from Helm, Flux and Argo CD, and handing back.

mod argo;
mod components;
mod flux;
mod helm;
mod kills;
pub mod support;
