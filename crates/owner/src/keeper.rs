//! Keeps an owner's head and blobs in step with what this process knows.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tidewright_api::{Blob, HistoryEntry, StoredInventory};
use tidewright_engine::{Inventory, Situation};

use crate::blobs::pack;
use crate::chronicle::Chronicle;
use crate::history;
use crate::listing::summary;
use crate::{Blobs, HeadStore, Listing, Moment, Revision, StoreError};

pub(crate) struct Keeper {
    clock: fn() -> Timestamp,
    /// The newest revision that the inventory took on, if its manifests are at hand.
    pub current: Option<Arc<Revision>>,
    pub chronicle: Chronicle,
    /// What `current` was last waiting for, if it has never been ready.
    pub last_wait: String,
    /// Of the plan that is being tried: its id, and who approved it.
    pub approval: Option<Box<(String, String)>>,
    /// The id of a plan that has been taken on.
    pub spent_approval: Option<String>,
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
            chronicle: Chronicle::default(),
            last_wait: String::new(),
            approval: None,
            spent_approval: None,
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
            self.chronicle.rebase(head.course);
            // Whoever wrote the head may have swept.
            (self.version, self.unclaimed) = (Some(version), None);
        }
        if let Some(current) = self.current.as_ref().filter(|_| self.is_revision_unsaved) {
            store.draft_revision(current);
        }
        store.draft_course(self.chronicle.course());
        Ok(())
    }

    pub fn take_on(&mut self, revision: &Arc<Revision>, store: &mut impl HeadStore) {
        let head = store.head();
        self.must_sweep |= head.render.is_some() && head.render != revision.render;
        self.is_revision_unsaved |= head.revision != revision.id || head.render != revision.render;
        store.draft_revision(self.current.insert(revision.clone()));

        let (Revision { id, origin, .. }, last) = (&**revision, self.chronicle.course().history.last());
        let is_new = last.is_none_or(|last| last.revision != id.number);
        if is_new
            || self.approval.is_some()
            || last.is_some_and(|it| (&it.objects, &it.inputs) != (&origin.objects, &origin.inputs))
        {
            let (plan, approved_by) = self.approval.take().map(|approval| *approval).unzip();
            let started_at = Timestamp::from_second((self.clock)().as_second()).ok().map(Time);
            let approved_by = approved_by.unwrap_or_default();
            let entry = HistoryEntry { revision: id.number, started_at, approved_by, ..(**origin).clone() };
            let (limit, last_wait) = (store.terms().history_limit, std::mem::take(&mut self.last_wait));
            self.chronicle.edit(|course| history::record(course, entry, limit, &last_wait));
            self.spent_approval = plan.or(self.spent_approval.take());
        }
    }

    pub async fn shelve(&mut self, store: &mut impl HeadStore) {
        let is_due = self.current.as_ref().is_some_and(|it| it.unshelved.lock().is_some());
        if is_due || self.chronicle.unshelved_plan.is_some() || self.chronicle.failure().is_some() {
            let (blobs, keeps_manifests) = (store.blobs(), store.terms().history_limit > 0);
            self.chronicle.shelve(self.current.as_deref(), || blobs.clone().into(), keeps_manifests).await;
        }
        store.draft_course(self.chronicle.course());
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
        self.shelve(store).await;
        let (room, before) = (store.room(), store.head().listing);
        let is_put_off =
            moment == Moment::BeforeWrites && before.entries.is_empty() && inventory.len() > room.unannounced;
        let listing = if self.is_inventory_lost {
            before.clone()
        } else if !is_put_off && room.holds(inventory) {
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
        self.chronicle.mark_stored();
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
