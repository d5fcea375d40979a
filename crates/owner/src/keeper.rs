//! Keeps an owner's head and blobs in step with what this process knows.

use std::sync::Arc;

use jiff::Timestamp;
use tidewright_api::{Blob, StoredInventory};
use tidewright_engine::{Inventory, Situation};

use crate::blobs::pack;
use crate::listing::summary;
use crate::{Blobs, HeadStore, Listing, Moment, Revision, StoreError};

pub(crate) struct Keeper {
    clock: fn() -> Timestamp,
    /// The newest revision that the inventory took on, if its manifests are at hand.
    pub current: Option<Arc<Revision>>,
    /// The head does not name `current` yet.
    pub is_revision_unsaved: bool,
    /// The head points at an inventory that is gone. Until another is found, that pointer is all that tells of members.
    pub is_inventory_lost: bool,
    /// Of the head, when it was last read or written. Absent before that.
    version: Option<Option<String>>,
    /// What the inventory's changes are changes to.
    stored: Option<Arc<StoredInventory>>,
    /// An inventory whose head could not be written. Without it, each retry would leave another blob in etcd.
    unclaimed: Option<(Vec<u8>, Blob)>,
    /// The last one that was stored or offered, which may yet be taken on.
    pub newest_render: Option<Blob>,
    /// Some blob may be needed no longer.
    pub must_sweep: bool,
    /// Where blobs lie from before the operator has moved.
    former_namespace: Option<String>,
    last_blob_id: i64,
}

impl Keeper {
    pub fn new(clock: fn() -> Timestamp, must_sweep: bool) -> Self {
        Self {
            clock,
            must_sweep,
            current: None,
            is_revision_unsaved: false,
            is_inventory_lost: false,
            version: None,
            stored: None,
            unclaimed: None,
            newest_render: None,
            former_namespace: None,
            last_blob_id: 0,
        }
    }

    pub async fn open(&mut self, situation: &mut Situation, store: &mut impl HeadStore) -> Result<(), StoreError> {
        let (head, version) = (store.head(), store.version().map(str::to_owned));
        if self.version.as_ref() != Some(&version) || self.is_inventory_lost {
            let blobs = store.blobs();
            let elsewhere = head.blobs().find(|blob| !blob.namespace.is_empty() && blob.namespace != blobs.namespace);
            self.former_namespace = elsewhere.map(|blob| blob.namespace.clone()).or(self.former_namespace.take());
            if head.listing.stored.is_none() || head.listing.stored != self.stored {
                let unreadable = |error| StoreError::Blob(format!("cannot read the stored inventory: {error}"));
                let stored = head.listing.load(&blobs).await.map_err(unreadable)?;
                // A crash may have come between a blob and the head.
                self.must_sweep |= head.listing.stored.is_some();
                self.is_inventory_lost = stored.is_none() && situation.inventory().is_empty();
                self.stored = head.listing.stored.filter(|_| stored.is_some());
                situation.rebase(stored.unwrap_or_default());
            }
            // Whoever wrote the head may have swept.
            (self.version, self.unclaimed) = (Some(version), None);
        }
        if let Some(current) = self.current.as_ref().filter(|_| self.is_revision_unsaved) {
            store.draft_revision(current);
        }
        Ok(())
    }

    pub fn take_on(&mut self, revision: &Arc<Revision>, store: &mut impl HeadStore) {
        let head = store.head();
        self.must_sweep |= head.render.is_some() && head.render != revision.render;
        self.is_revision_unsaved |= head.revision != revision.id || head.render != revision.render;
        store.draft_revision(self.current.insert(revision.clone()));
    }

    pub async fn store_blob(&mut self, blobs: Blobs, what: &str, packed: &[u8]) -> Result<Blob, StoreError> {
        self.last_blob_id = (self.clock)().as_microsecond().max(self.last_blob_id + 1);
        self.must_sweep = true;
        let stored = blobs.store(format!("{:x}", self.last_blob_id), packed).await;
        stored.map_err(|error| {
            StoreError::Blob(format!("cannot store the {what} in namespace {}: {error}", blobs.namespace))
        })
    }

    pub async fn commit(
        &mut self,
        inventory: &Inventory,
        store: &mut impl HeadStore,
        moment: Moment,
    ) -> Result<(), StoreError> {
        let (room, before) = (store.room(), store.head().listing);
        let listing = if self.is_inventory_lost {
            before.clone()
        } else if room.holds(inventory) {
            Listing { entries: Arc::new(inventory.to_entries()), stored: None }
        } else if let Some(amended) = self.stored.as_ref().and_then(|it| Listing::amending(it, inventory, room)) {
            amended
        } else {
            let packed = pack(&Vec::from_iter(inventory.iter()))?;
            let blob = match self.unclaimed.take() {
                Some((same, blob)) if same == packed => blob,
                _ => self.store_blob(store.blobs(), "inventory", &packed).await?,
            };
            summary(self.unclaimed.insert((packed, blob)).1.clone(), inventory).into()
        };
        self.must_sweep |= before.stored.is_some() && listing.stored.is_none();
        let stored = listing.stored.clone().filter(|_| !self.is_inventory_lost);
        store.commit(listing, inventory, moment).await?;
        (self.stored, self.version) = (stored, Some(store.version().map(str::to_owned)));
        (self.is_revision_unsaved, self.unclaimed) = (false, None);
        Ok(())
    }

    /// Only right after a commit has succeeded: one whose reply was lost may have moved the head to any blob of ours.
    pub async fn sweep(&mut self, head: &crate::Head, blobs: Blobs) -> Result<(), StoreError> {
        let in_memory = self.current.iter().flat_map(|current| &current.render).chain(&self.newest_render);
        let kept: Vec<_> = head.blobs().chain(in_memory).collect();
        if let Some(namespace) = self.former_namespace.clone() {
            // The operator may have no rights there any more.
            let _ = Blobs { namespace, ..blobs.clone() }.sweep(&kept).await;
        }
        blobs.sweep(&kept).await?;
        self.must_sweep = false;
        Ok(())
    }
}
