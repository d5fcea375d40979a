//! Files and values in, manifests out.

mod error;
mod files;
mod plain;

pub use error::{Error, ErrorKind};
pub use files::{Files, SourceLimits};
pub use plain::{parse_manifests, render_plain};
