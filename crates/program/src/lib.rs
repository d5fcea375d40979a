//! Runs other programs on what a tenant has supplied: within limits of time, memory and output, and confined.

mod bounds;
mod confinement;
mod memory;
mod run;
mod scratch;
pub mod version;

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

pub use bounds::Bounds;
pub use confinement::{Confinement, Jail};
pub use run::{Failure, Output, run};
pub use scratch::Scratch;

/// `search_path` is written like `PATH`.
pub fn find(name: &str, search_path: &OsStr) -> Option<PathBuf> {
    let is_executable =
        |place: &PathBuf| place.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let mut places = std::env::split_paths(search_path).map(|directory| directory.join(name));
    places.find(is_executable).and_then(|place| std::path::absolute(place).ok())
}
