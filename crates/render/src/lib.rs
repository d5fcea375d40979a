//! Files and values in, manifests out.
//!
//! [`Renderer::render`] decrypts a source, renders it as a chart, a kustomization, templates or plain manifests, and
//! applies the post-build steps. A source is untrusted: it reaches no file outside itself, no environment variable and
//! no network. This crate has no Kubernetes client; what a source may ask the cluster goes through [`Cluster`].

mod cluster;
mod conventions;
mod error;
mod files;
mod helm;
mod job;
mod kustomize;
mod local;
mod means;
mod plain;
mod post_build;
mod process;
mod program;
mod renderer;
mod repository;
mod request;
mod secrets;
mod sops;
mod templated;
mod values;

pub use cluster::{ApiResource, ApiResourceList, Cluster, Discovery, Target};
pub use error::{Error, ErrorKind};
pub use files::path::resolve as resolve_path;
pub use files::{Files, SourceLimits};
pub use helm::as_rendered;
pub use local::read_source;
pub use means::Limits;
pub use plain::{parse_manifests, parse_one_of_many, render_plain};
pub use renderer::Renderer;
pub use repository::{chart_directory, without_ignored};
pub use request::{Patch, PostBuild, Rendered, Request, Templating};
pub use templated::syntax_errors;
pub use tidewright_program::Confinement;
pub use values::{merge_values, parse_values};
