//! Notations that the tools of this field share.

pub mod duration;
pub mod glob;
pub mod semver;
pub mod text;
