//! The Open Component Model: from a repository and a version constraint to verified bytes.
//!
//! A process keeps one [`Client`], which holds the connections and the cache. Each piece of work opens a cheap
//! [`Session`] for one [`RepositorySpec`] and one [`Config`], and goes down the chain:
//!
//! | Step | Call |
//! |---|---|
//! | Is the repository there? | [`Session::check_health`] |
//! | Which version? | [`Session::select_version`] |
//! | Its verified descriptor | [`Session::component`], or [`Session::component_cached`] further down the chain |
//! | The component that holds the resource | [`Session::follow`] |
//! | The resource, checked and pinned | [`Descriptor::resource`], [`Session::pin`], [`additional_status`] |
//! | Its content | [`Session::download`], [`Payload::unpack`] |
//! | Writing | [`Session::replicate`], [`Session::publish`] |
//!
//! Any future may be dropped at any point. A write that is cut short leaves unreferenced blobs at most: the tag is
//! always written last.

mod access;
mod component;
mod config;
mod descriptor;
mod digest_spec;
mod download;
mod normalise;
mod publish;
mod replicate;
mod repository;
mod session;
mod signature;
mod status_fields;
mod version;

pub use component::ComponentVersion;
pub use config::{Config, ConfigSource, CopyMode, Transfer, UploadType};
pub use descriptor::{Descriptor, Identity, Label, Reference, Resource, Signature, SignatureValue, Source};
pub use digest_spec::DigestSpec;
pub use normalise::Normalisation;
pub use publish::NewComponent;
pub use replicate::Replicated;
pub use repository::RepositorySpec;
pub use session::Session;
pub use signature::{Padding, SigningKey, Verification};
pub use status_fields::{additional_status, check_status_fields};
pub use tidewright_fetch::oci::Payload;
pub use tidewright_fetch::{CacheStats, Client, Error, ErrorKind, HostGuard, Options, Result};
pub use version::VersionQuery;
