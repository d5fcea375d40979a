//! The controllers of Deployers and NamespacedDeployers, which differ only in their [`Intent`].

mod deliver;
mod head;
mod intent;
mod kinds;
mod memory;
mod recover;
mod report;
mod teardown;

pub use self::intent::Intent;
