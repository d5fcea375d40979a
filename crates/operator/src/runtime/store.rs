//! A watched copy of the objects of one kind. Whoever reads from it is woken when what they read changes.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tidewright_cluster::follow::{Event, Feed};
use tidewright_cluster::{Change, Client, Reflector, Resource, View};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use super::gaps;
use super::queue::WeakWaker;
use super::{Kind, Name, Waker};

/// A pointer from one object to another: what for, and to which.
pub type Reference = (&'static str, Name);

/// The role under which readers of an object itself are listed.
const ITSELF: &str = "";

type Listener<K> = Box<dyn Fn(&K) + Send>;

pub struct Store<K> {
    pub client: Client,
    pub resource: Resource,
    references: fn(&K) -> Vec<Reference>,
    trim: fn(&mut K),
    state: Mutex<State<K>>,
    task: OnceLock<AbortHandle>,
}

struct State<K> {
    objects: Reflector<Name, K>,
    referrers: HashMap<Reference, BTreeSet<Name>>,
    /// Each is woken once, and asks again in its next pass if it still cares.
    readers: HashMap<Reference, HashMap<usize, WeakWaker>>,
    listeners: Vec<Listener<K>>,
    is_served: bool,
}

impl<K: Kind> Store<K> {
    /// Returns once the store is filled. `references` is indexed, and `trim` drops what is not worth keeping.
    pub async fn start(
        client: &Client,
        namespace: Option<&str>,
        references: fn(&K) -> Vec<Reference>,
        trim: fn(&mut K),
    ) -> Result<Arc<Self>> {
        let resource = Resource::of::<K>();
        let feed = Feed {
            client: client.clone(),
            collection: resource.collection(namespace),
            query: String::new(),
            view: View::Whole,
        };
        let state = State {
            objects: Reflector::new(|object: &K| object.meta().resource_version.as_deref().unwrap_or_default()),
            referrers: HashMap::new(),
            readers: HashMap::new(),
            listeners: Vec::new(),
            is_served: true,
        };
        let state = Mutex::new(state);
        let store = Arc::new(Self { client: client.clone(), resource, references, trim, state, task: OnceLock::new() });
        let (filled, is_filled) = oneshot::channel();
        let (weak, mut filled) = (Arc::downgrade(&store), Some(filled));
        let task = tokio::spawn(feed.follow(gaps::minding(move |event| {
            let Some(store) = weak.upgrade() else { return };
            if let Some(outcome) = store.take(event) {
                filled.take().map(|filled| filled.send(outcome));
            }
        })));
        store.task.get_or_init(|| task.abort_handle());
        is_filled.await??;
        Ok(store)
    }

    /// Returns the outcome of a list that has just ended.
    fn take(&self, event: Event) -> Option<Result<()>> {
        // Before the lock, since it may take long.
        let object = event.object().and_then(|raw| self.decode(raw)).map(|object| self.trimmed(object));
        let mut state = self.state.lock();
        state.objects.take(&event, object).into_iter().for_each(|change| self.announce(&mut state, change));
        match event {
            Event::ListDone(_) => {
                state.is_served = true;
                return Some(Ok(()));
            }
            Event::Failed(error) => {
                let kind = &self.resource.kind;
                if error.is_not_found() {
                    if std::mem::replace(&mut state.is_served, false) {
                        tracing::info!(%kind, "the cluster does not serve this kind; it is taken up once its CRD is installed");
                    }
                    return Some(Ok(()));
                }
                tracing::warn!(%kind, %error, "watch failed");
                return Some(Err(anyhow!("cannot list {kind}: {error}")));
            }
            _ => {}
        }
        None
    }

    /// One object that cannot be read must not hold up the others.
    fn decode(&self, raw: &RawValue) -> Option<K> {
        serde_json::from_str(raw.get())
            .inspect_err(|error| {
                let metadata =
                    serde_json::from_str::<serde_json::Value>(raw.get()).unwrap_or_default()["metadata"].take();
                let (kind, namespace, name) =
                    (&self.resource.kind, metadata["namespace"].as_str(), metadata["name"].as_str());
                tracing::error!(%kind, namespace, name, %error, "an object cannot be read, and is left alone");
            })
            .ok()
    }

    /// Takes in the reply to a request, so that the next pass does not start from an older state.
    pub fn remember(&self, object: K) {
        let (name, object) = self.trimmed(object);
        let mut state = self.state.lock();
        if let Some(change) = state.objects.remember(name, Arc::new(object)) {
            self.announce(&mut state, change);
        }
    }

    fn trimmed(&self, mut object: K) -> (Name, K) {
        object.meta_mut().managed_fields = None;
        (self.trim)(&mut object);
        (Name::of(&object), object)
    }

    fn announce(&self, state: &mut State<K>, Change { key: name, old, new, .. }: Change<Name, K>) {
        // Removing the last finalizer deletes the object, and the reply to that has no new version.
        let [before, after] =
            [&old, &new].map(|it| it.as_ref().map(|it| (&it.meta().resource_version, &it.meta().finalizers)));
        if before == after {
            return;
        }
        let mut touched = vec![(ITSELF, name.clone())];
        for reference in old.iter().flat_map(|old| (self.references)(old)) {
            if state.referrers.get_mut(&reference).is_some_and(|names| names.remove(&name) && names.is_empty()) {
                state.referrers.remove(&reference);
            }
            touched.push(reference);
        }
        for reference in new.iter().flat_map(|new| (self.references)(new)) {
            state.referrers.entry(reference.clone()).or_default().insert(name.clone());
            touched.push(reference);
        }
        let readers = touched.iter().filter_map(|reference| state.readers.remove(reference));
        readers.flat_map(HashMap::into_values).filter_map(|reader| reader.upgrade()).for_each(|reader| reader.wake());
        if let Some(object) = new.or(old) {
            state.listeners.iter().for_each(|listener| listener(&object));
        }
    }

    /// Calls `listener` for each object that is there now, and from then on for each that changes or goes.
    pub fn listen(&self, listener: impl Fn(&K) + Send + 'static) {
        let mut state = self.state.lock();
        state.objects.values().for_each(|object| listener(object));
        state.listeners.push(Box::new(listener));
    }

    /// Without its CRD a kind counts as having no objects.
    pub fn is_served(&self) -> bool {
        self.state.lock().is_served
    }

    pub fn peek(&self, name: &Name) -> Option<Arc<K>> {
        self.state.lock().objects.get(name).cloned()
    }

    pub fn all(&self) -> Vec<Arc<K>> {
        self.state.lock().objects.values().cloned().collect()
    }

    /// `reader` is woken when the object next changes, appears or goes.
    pub fn get(&self, name: &Name, reader: &Waker) -> Option<Arc<K>> {
        let mut state = self.state.lock();
        state.enlist((ITSELF, name.clone()), reader);
        state.objects.get(name).cloned()
    }

    /// The objects that hold `reference`. `reader` is woken when one of them changes, or another joins them.
    pub fn referrers(&self, reference: Reference, reader: &Waker) -> Vec<Arc<K>> {
        let mut state = self.state.lock();
        let names = state.referrers.get(&reference).into_iter().flatten();
        let referrers = names.filter_map(|name| state.objects.get(name).cloned()).collect();
        state.enlist(reference, reader);
        referrers
    }
}

impl<K> State<K> {
    fn enlist(&mut self, reference: Reference, reader: &Waker) {
        // Before the map would grow, forget readers that are gone.
        if self.readers.len() == self.readers.capacity() {
            self.readers.retain(|_, readers| readers.values().any(|reader| reader.upgrade().is_some()));
            self.readers.reserve(self.readers.len());
        }
        self.readers.entry(reference).or_default().insert(reader.id(), reader.downgrade());
    }
}

impl<K> Drop for Store<K> {
    fn drop(&mut self) {
        self.task.get().map(AbortHandle::abort);
    }
}
