//! The one object whose write changes what an owner has stored: a status, or a release's record.

use tidewright_api::Blob;
use tidewright_cluster::{ApiError, Listener};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Desired, Inventory, Mask};

use crate::{Blobs, Listing, Room};

/// One set of inputs, rendered and checked.
pub struct Revision {
    pub id: RevisionId,
    pub desired: Desired,
    /// The secret values that went into the objects.
    pub mask: Mask,
    pub warnings: Vec<String>,
    /// Where its manifests are kept, if they could not be made again.
    pub render: Option<Blob>,
    /// Last, so that the memory is free by the time it is given back.
    pub memory: tidewright_budget::Kept,
}

impl Revision {
    pub fn new(id: RevisionId, desired: Desired, mask: Mask) -> Self {
        Self { id, desired, mask, warnings: Vec::new(), render: None, memory: Default::default() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Head {
    pub revision: RevisionId,
    pub render: Option<Blob>,
    pub listing: Listing,
}

impl Head {
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.render.iter().chain(self.listing.stored.iter().map(|stored| &stored.base))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Work is under way, and its outcome not known.
    BeforeWrites,
    /// The owner has drafted what it has to say.
    Report,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The head cannot be written, so this cannot be reported there.
    #[error(transparent)]
    Head(#[from] ApiError),
    #[error("{0}")]
    Blob(String),
}

/// What each kind of owner does in its own way.
pub trait HeadStore: Send {
    /// As it is stored, but for a drafted revision.
    fn head(&self) -> Head;

    /// Changes whenever anyone writes the head.
    fn version(&self) -> Option<&str>;

    /// Has the next commit name this revision.
    fn draft_revision(&mut self, revision: &Revision);

    /// Fails if someone else has written the head. Once it returns `Ok`, a restart must find `listing`.
    fn commit(
        &mut self,
        listing: Listing,
        inventory: &Inventory,
        moment: Moment,
    ) -> impl Future<Output = Result<(), ApiError>> + Send;

    fn blobs(&self) -> Blobs;

    fn room(&self) -> Room {
        Room::default()
    }

    /// Asked before each round of writes to members.
    fn permit_writes(&mut self) -> impl Future<Output = Result<(), ApiError>> + Send {
        async { Ok(()) }
    }

    fn listener(&mut self) -> &mut dyn Listener;
}
