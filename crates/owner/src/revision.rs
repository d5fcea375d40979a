use std::sync::Arc;

use parking_lot::Mutex;
use tidewright_api::{Blob, HistoryEntry};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Desired, Mask};

/// One set of inputs, rendered and checked.
pub struct Revision {
    pub id: RevisionId,
    pub desired: Desired,
    /// The secret values that went into the objects.
    pub mask: Mask,
    pub warnings: Vec<String>,
    /// Where its manifests are kept, if they could not be made again.
    pub render: Option<Blob>,
    /// What the history is to say of where it came from.
    pub origin: Box<HistoryEntry>,
    /// Its packed snapshot, until the history has that.
    pub(crate) unshelved: Mutex<Option<Arc<[u8]>>>,
    /// Last, so that the memory is free by the time it is given back.
    pub memory: tidewright_budget::Kept,
}

impl Revision {
    /// For objects that no history keeps. Others come from a [`Snapshot`](crate::Snapshot).
    pub fn new(id: RevisionId, desired: Desired, mask: Mask) -> Self {
        let origin = Box::new(HistoryEntry { objects: desired.fingerprint(), ..HistoryEntry::default() });
        let (warnings, render, unshelved, memory) = Default::default();
        Self { id, desired, mask, warnings, render, origin, unshelved, memory }
    }
}
