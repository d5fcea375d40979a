//! An owner that needs no operator and no CRD: its head is a Secret, and its lock a Lease.

mod address;
mod lock;
mod moving;
mod record;
mod run;

pub use address::Release;
pub use lock::Lock;
pub use record::{Policies, Record, State};
pub use run::{End, Observer, Run, Stop};
