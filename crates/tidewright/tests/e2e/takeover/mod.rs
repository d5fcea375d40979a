//! Carrying on from what the original operators left, and from a backup.

mod component;
mod restore;
