//! An inventory as a head holds it: whole while that fits, and otherwise as a blob and what has changed since.

use std::collections::BTreeSet;
use std::sync::Arc;

use tidewright_api::{Blob, StoredInventory};
use tidewright_cluster::ApiError;
use tidewright_engine::{Entry, Inventory, Phase};

use crate::blobs::{Blobs, unpack};

const BLOCKERS_LISTED: usize = 20;
/// The JSON of a ready entry, and of a second mention, without names and digests.
const ENTRY_BYTES: usize = 405;
const MENTION_BYTES: usize = 105;

/// How much of an inventory a head holds.
#[derive(Clone, Copy)]
pub struct Room {
    pub bytes: usize,
    /// The head names each member once more.
    pub lists_twice: bool,
    /// Beside a blob. With more, the blob is written anew.
    pub changes: usize,
    /// The most entries that an empty head takes in before their objects are written. More wait in a blob until there is
    /// something to report, which spares the API server one of two large statuses.
    pub unannounced: usize,
}

impl Default for Room {
    /// etcd stores no more than 1.5 MiB in one object.
    fn default() -> Self {
        Self { bytes: 1_450_000, lists_twice: false, changes: 250, unannounced: 500 }
    }
}

impl Room {
    /// Goes by what the entries will take once they are ready, so that a rollout does not change the answer.
    pub(crate) fn holds(self, inventory: &Inventory) -> bool {
        let size = |Entry { key, digest, hook, .. }: &Entry| {
            let names =
                key.group.len() + key.kind.len() + key.namespace.as_deref().map_or(0, str::len) + key.name.len();
            let mention = if self.lists_twice { MENTION_BYTES + names } else { 0 };
            ENTRY_BYTES + names + digest.len() + hook.as_deref().map_or(0, str::len) + mention
        };
        inventory.iter().try_fold(self.bytes, |left, entry| left.checked_sub(size(entry))).is_some()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Empty if it is `stored`.
    pub entries: Arc<Vec<Entry>>,
    pub stored: Option<Arc<StoredInventory>>,
}

impl Listing {
    /// How many entries there are, and how many of them are neither ready nor completed.
    pub fn counts(&self) -> (usize, usize) {
        let whole = || (self.entries.len(), self.entries.iter().filter(|entry| is_unready(entry)).count());
        self.stored.as_ref().map_or_else(whole, |stored| (stored.objects as usize, stored.unready as usize))
    }

    /// `None` if the blob is gone or damaged.
    pub async fn load(&self, blobs: &Blobs) -> Result<Option<Inventory>, ApiError> {
        let Some(stored) = &self.stored else { return Ok(Some(self.entries.iter().cloned().collect())) };
        let base = blobs.load(&stored.base).await?.and_then(|packed| unpack::<Vec<Entry>>(&packed));
        let Some(mut inventory) = base.map(Inventory::from_iter) else { return Ok(None) };
        stored.dropped.iter().for_each(|key| inventory.remove(key));
        stored.changed.iter().for_each(|entry| inventory.insert(entry.clone()));
        inventory.mark_stored();
        Ok(Some(inventory))
    }

    /// `inventory` over the blob of `earlier`, which is how it was last stored, unless too much has changed.
    pub(crate) fn amending(earlier: &StoredInventory, inventory: &Inventory, room: Room) -> Option<Self> {
        let keys = earlier.changed.iter().map(|entry| &entry.key).chain(&earlier.dropped);
        let keys: BTreeSet<_> = keys.chain(inventory.unsaved_keys().take(room.changes + 1)).collect();
        (keys.len() <= room.changes).then(|| {
            let changed = keys.iter().filter_map(|key| inventory.get(key)).cloned().collect();
            let dropped = keys.into_iter().filter(|key| inventory.get(key).is_none()).cloned().collect();
            StoredInventory { changed, dropped, ..summary(earlier.base.clone(), inventory) }.into()
        })
    }
}

impl From<StoredInventory> for Listing {
    fn from(stored: StoredInventory) -> Self {
        Self { entries: Arc::default(), stored: Some(Arc::new(stored)) }
    }
}

/// For a `base` that holds all of `inventory`.
pub(crate) fn summary(base: Blob, inventory: &Inventory) -> StoredInventory {
    let unready: Vec<_> = inventory.iter().filter(|entry| is_unready(entry)).collect();
    let wave = |entry: &Entry| if entry.is_wanted() { (false, entry.apply_order) } else { (true, entry.delete_order) };
    let first = unready.iter().copied().map(wave).min();
    let blocking = unready.iter().filter(|entry| Some(wave(entry)) == first).take(BLOCKERS_LISTED);
    StoredInventory {
        base,
        objects: inventory.len() as i64,
        unready: unready.len() as i64,
        blocking: blocking.map(|entry| entry.key.clone()).collect(),
        ..StoredInventory::default()
    }
}

fn is_unready(entry: &Entry) -> bool {
    !matches!(entry.phase, Phase::Ready | Phase::Completed)
}
