//! Stops every write of this process at a set time.
//!
//! Cancelling the writers is not enough for a leader: after a pause of the process they wake together with the timer
//! that would cancel them.

use std::time::Instant;

use parking_lot::RwLock;

#[derive(Clone, Copy, Debug)]
pub enum Writes {
    Allowed,
    AllowedUntil(Instant),
    Refused,
}

static WRITES: RwLock<Writes> = RwLock::new(Writes::Allowed);

/// Holds for all clients but those made by [`crate::Client::unfenced`].
pub fn set(writes: Writes) {
    *WRITES.write() = writes;
}

pub(crate) fn is_open() -> bool {
    match *WRITES.read() {
        Writes::Allowed => true,
        Writes::AllowedUntil(deadline) => Instant::now() < deadline,
        Writes::Refused => false,
    }
}
