//! The shared watches that one owner uses.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tidewright_engine::{GroupKind, Inventory, Marks, ObjectKey};

use crate::members::{Condition, Inbox, MemberWatch};
use crate::{Client, Target};

/// A watch that takes longer to start is done without for now.
const PATIENCE: Duration = Duration::from_secs(30);

/// The members of one kind in one namespace.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Collection {
    kind: GroupKind,
    namespace: Option<Arc<str>>,
}

impl Collection {
    pub fn of(key: &ObjectKey) -> Self {
        Self { kind: key.group_kind(), namespace: key.namespace.clone() }
    }
}

struct Subscription {
    version: Arc<str>,
    /// Those that were tried, widest first. The refused ones are kept, since they wake us when rights are granted.
    watches: Vec<Arc<MemberWatch>>,
}

pub(crate) struct Subscriptions {
    pub target: Target,
    pub inbox: Arc<Inbox>,
    /// The owner ends once it has settled, so a watch is of use only while it waits.
    pub is_brief: bool,
    owner: Arc<str>,
    collections: HashMap<Collection, Subscription>,
}

impl Subscriptions {
    pub fn new(target: Target, owner: Arc<str>, inbox: Arc<Inbox>, is_brief: bool) -> Self {
        Self { target, inbox, is_brief, owner, collections: HashMap::new() }
    }

    /// The watch whose summaries can be relied on for `key`.
    pub fn watch_of(&self, key: &ObjectKey) -> Option<&MemberWatch> {
        let watches = &self.collections.get(&Collection::of(key))?.watches;
        watches.iter().find(|watch| watch.condition() == Condition::Following).map(|watch| &**watch)
    }

    /// Subscribes to the kinds of `members`, and returns whether a watch was added.
    pub async fn cover(&mut self, members: &[(&ObjectKey, &Arc<str>)], marks: &Marks) -> bool {
        let mut missing = HashMap::new();
        for &(key, version) in members {
            let collection = Collection::of(key);
            if !self
                .collections
                .get(&collection)
                .is_some_and(|known| known.version == *version && !self.is_outdated(known))
            {
                missing.insert(collection, version.clone());
            }
        }
        let opened = join_all(missing.iter().map(|(collection, version)| self.open(collection, version, marks))).await;
        let mut added = false;
        for ((collection, version), watches) in missing.into_iter().zip(opened) {
            added |= !watches.is_empty();
            match watches.is_empty() {
                true => self.collections.remove(&collection),
                false => self.collections.insert(collection, Subscription { version, watches }),
            };
        }
        added
    }

    fn is_outdated(&self, subscription: &Subscription) -> bool {
        let mut gone = subscription.watches.iter().filter(|watch| watch.condition() == Condition::Gone).peekable();
        let is_gone = gone.peek().is_some();
        gone.for_each(|watch| self.target.cluster.discovery.forget(&watch.resource));
        is_gone
    }

    /// Tries the watch that all owners share, then narrower ones under the owner's own identity.
    async fn open(&self, collection: &Collection, version: &Arc<str>, marks: &Marks) -> Vec<Arc<MemberWatch>> {
        let Target { cluster, client, .. } = &self.target;
        let Ok(Some(resource)) = cluster.discovery.resolve_any(&collection.kind, version).await else {
            return Vec::new();
        };
        let mut choices: Vec<(&Client, Option<&Arc<str>>)> = vec![(&cluster.client, None)];
        if client.impersonates().is_some() || collection.namespace.is_some() {
            choices.push((client, collection.namespace.as_ref()));
        }
        let mut watches = Vec::new();
        for (client, namespace) in choices {
            let watch = cluster.watch(client, &resource, namespace, marks.scheme);
            watch.subscribe(&self.owner, &self.inbox);
            let condition = tokio::time::timeout(PATIENCE, watch.started()).await;
            watches.push(watch);
            match condition {
                Ok(Condition::Forbidden) => {}
                Ok(Condition::Gone) => {
                    cluster.discovery.forget(&resource);
                    return Vec::new();
                }
                _ => break,
            }
        }
        watches
    }

    /// Lets go of the watches that no member needs any longer.
    pub fn trim(&mut self, inventory: &Inventory) {
        let needed: HashSet<_> = inventory.iter().map(|entry| Collection::of(&entry.key)).collect();
        let dropped: Vec<_> = self
            .collections
            .extract_if(|collection, _| !needed.contains(collection))
            .flat_map(|(_, s)| s.watches)
            .collect();
        for watch in dropped {
            if !self.collections.values().flat_map(|kept| &kept.watches).any(|kept| Arc::ptr_eq(kept, &watch)) {
                watch.unsubscribe(&self.owner, &self.inbox);
            }
        }
    }

    /// The kinds that have to be polled, because no watch on them works.
    pub fn unwatched(&self) -> BTreeSet<GroupKind> {
        let is_dark =
            |known: &Subscription| known.watches.iter().all(|watch| watch.condition() != Condition::Following);
        self.collections
            .iter()
            .filter(|(_, known)| is_dark(known))
            .map(|(collection, _)| collection.kind.clone())
            .collect()
    }
}

impl Drop for Subscriptions {
    fn drop(&mut self) {
        self.trim(&Inventory::default());
    }
}
