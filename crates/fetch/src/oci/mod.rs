//! Content-addressed storage: registries, and folders and archives that hold the same manifests and blobs.

mod ctf;
mod layout;
mod manifest;
mod payload;
mod reference;
mod registry;
mod store;

pub use ctf::Ctf;
pub use layout::Layout;
pub use manifest::{IMAGE_INDEX, IMAGE_MANIFEST, Manifest, Pointer};
pub use payload::{Payload, check_size};
pub use reference::{ImageReference, check_repository, check_tag};
pub use store::{Backend, Store};
