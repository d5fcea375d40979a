//! Components that deliver plain manifests from a Blueprint.

mod adoption;
mod bad_input;
mod blueprints;
mod bundles;
mod cost;
mod crds;
mod deletion;
mod drift;
mod guards;
mod jobs;
mod restarts;
mod status;
mod updates;
mod waves;

/// Asserts that the writes that start with each of `expected` came in that order.
#[track_caller]
fn assert_order(writes: &[String], expected: &[&str]) {
    let position = |start: &&str| {
        writes.iter().position(|write| write.starts_with(start)).unwrap_or_else(|| panic!("no {start} in {writes:#?}"))
    };
    assert!(expected.iter().map(position).is_sorted(), "expected the order {expected:?} in {writes:#?}");
}
