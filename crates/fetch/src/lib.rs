//! The one way to fetch: from web servers, OCI registries and Helm repositories.
//!
//! A process keeps a [`Client`], which holds the connections, the [`HostGuard`] and the [`Cache`]. [`Client::download`]
//! is an anonymous download. An [`Endpoint`] is one server under one [`Login`]; [`oci::Store`] and [`helm::ChartSource`]
//! read through one. Every request passes the guard, every read has a limit, and any future may be dropped at any point.

pub mod archive;
mod buffer;
mod cache;
pub mod digest;
mod disk;
mod docker;
mod error;
pub mod helm;
mod http;
pub mod oci;
pub mod secret_document;
pub mod versions;

pub use self::buffer::Buffer;
pub use self::cache::{Cache, CacheStats};
pub use self::disk::Disk;
pub use self::docker::DockerLogins;
pub use self::error::{Error, ErrorKind, Result, blocking};
pub use self::http::address::{Host, parse_url, printable};
pub use self::http::client::{Client, HttpSettings, Login, Options};
pub use self::http::endpoint::{Endpoint, LARGEST_DOWNLOAD};
pub use self::http::guard::HostGuard;
pub use self::http::message::{Reply, Request};
pub use self::http::{proxy, tls};
pub use url::Url;
