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
mod archive;
mod cache;
mod client;
mod component;
mod config;
mod descriptor;
mod digest;
mod download;
mod error;
mod helm;
mod normalise;
mod oci;
mod payload;
mod publish;
mod replicate;
mod repository;
mod signature;
mod status_fields;
mod version;

pub use cache::CacheStats;
pub use client::{Client, HostGuard, Options, Session};
pub use component::ComponentVersion;
pub use config::{Config, ConfigSource, CopyMode, Transfer, UploadType};
pub use descriptor::{Descriptor, Identity, Label, Reference, Resource, Signature, SignatureValue, Source};
pub use digest::DigestSpec;
pub use error::{Error, ErrorKind, Result};
pub use normalise::Normalisation;
pub use oci::web::{Answer, Web};
pub use payload::{File, Payload};
pub use publish::NewComponent;
pub use replicate::Replicated;
pub use repository::RepositorySpec;
pub use signature::{Padding, SigningKey, Verification};
pub use status_fields::{additional_status, check_status_fields};
pub use version::VersionQuery;
