//! Cached reads of the few objects of a kind that owners point at.
//!
//! One watch of metadata tells when to read again. It starts at first use, lists nothing, and forgets every event
//! about an object that nobody has asked for.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tidewright_cluster::follow::{Event, Feed, Opening};
use tidewright_cluster::{ApiError, Client, Resource, View};
use tokio::sync::{OnceCell, watch};
use tokio::task::AbortHandle;

use super::gaps;
use super::queue::WeakWaker;
use super::{Name, Waker};

pub struct Referenced<T> {
    client: Client,
    resource: Resource,
    /// The only one that is watched, and so the only one that may be asked about.
    namespace: Option<String>,
    /// Reduces an object to what is worth keeping.
    digest: fn(Value) -> T,
    state: Arc<Mutex<State<T>>>,
}

struct State<T> {
    entries: HashMap<Name, Entry<T>>,
    watch: Option<Watch>,
}

struct Entry<T> {
    /// Shared by simultaneous readers, so that they make one request.
    read: Arc<OnceCell<Option<Arc<T>>>>,
    readers: HashMap<usize, WeakWaker>,
}

struct Watch {
    task: AbortHandle,
    /// Only a read made after this has turned true is sure to be followed by an event if the object changes.
    has_begun: watch::Receiver<bool>,
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<T> Entry<T> {
    fn live_readers(&self) -> impl Iterator<Item = Waker> {
        self.readers.values().filter_map(WeakWaker::upgrade)
    }

    fn expire(self) {
        self.live_readers().for_each(|reader| reader.wake());
    }
}

impl<T: Send + Sync + 'static> Referenced<T> {
    pub fn new(client: &Client, resource: Resource, namespace: Option<&str>, digest: fn(Value) -> T) -> Self {
        let state = Arc::new(Mutex::new(State { entries: HashMap::new(), watch: None }));
        Self { client: client.clone(), resource, namespace: namespace.map(str::to_owned), digest, state }
    }

    /// `None` if the object does not exist. `reader` is woken when it next changes, appears or goes; after an error,
    /// it has to come back by itself. Without a reader, this is a plain request that starts and keeps nothing.
    pub async fn get(&self, name: &Name, reader: Option<&Waker>) -> Result<Option<Arc<T>>, ApiError> {
        let Some(reader) = reader else { return self.read(name).await };
        let mut has_begun = self.state.lock().watch.get_or_insert_with(|| self.watch()).has_begun.clone();
        if has_begun.wait_for(|has_begun| *has_begun).await.is_err() {
            return Err(ApiError::other(format!("the cluster does not serve {}", self.resource.kind)));
        }
        let read = self.state.lock().enlist(name, reader);
        read.get_or_try_init(|| self.read(name)).await.cloned()
    }

    async fn read(&self, name: &Name) -> Result<Option<Arc<T>>, ApiError> {
        let object = self.client.find(&self.resource.path(Some(&name.namespace), &name.name), View::Whole).await?;
        Ok(object.map(|object| Arc::new((self.digest)(object))))
    }

    fn watch(&self) -> Watch {
        let collection = self.resource.collection(self.namespace.as_deref());
        let feed = Feed { client: self.client.clone(), collection, query: String::new(), view: View::Metadata };
        let (begun, has_begun) = watch::channel(false);
        let state = Arc::downgrade(&self.state);
        let task =
            tokio::spawn(feed.follow_after(Opening::Nothing, gaps::minding(move |event| take(&state, &begun, event))));
        Watch { task: task.abort_handle(), has_begun }
    }
}

impl<T> State<T> {
    fn enlist(&mut self, name: &Name, reader: &Waker) -> Arc<OnceCell<Option<Arc<T>>>> {
        // Before the map would grow, forget the objects whose readers are gone.
        if self.entries.len() == self.entries.capacity() && !self.entries.contains_key(name) {
            self.entries.retain(|_, entry| entry.live_readers().next().is_some());
            self.entries.reserve(self.entries.len());
        }
        let new = || Entry { read: Arc::default(), readers: HashMap::new() };
        let Entry { read, readers } = self.entries.entry(name.clone()).or_insert_with(new);
        if readers.len() == readers.capacity() {
            readers.retain(|_, reader| reader.upgrade().is_some());
            readers.reserve(readers.len());
        }
        readers.insert(reader.id(), reader.downgrade());
        read.clone()
    }

    fn expire_all(&mut self) {
        self.entries.drain().for_each(|(_, entry)| entry.expire());
    }
}

fn take<T>(state: &Weak<Mutex<State<T>>>, begun: &watch::Sender<bool>, event: Event) {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    #[derive(Deserialize)]
    struct Metadata {
        #[serde(default)]
        namespace: String,
        name: String,
    }
    let Some(state) = state.upgrade() else { return };
    match event {
        Event::ListStarted | Event::Listed(_) => {}
        Event::Changed(raw) | Event::Removed(raw) => {
            let Ok(Object { metadata }) = serde_json::from_str(raw.get()) else { return };
            if let Some(entry) = state.lock().entries.remove(&Name::new(&metadata.namespace, &metadata.name)) {
                entry.expire();
            }
        }
        // Whatever happened before this version has been missed.
        Event::ListDone(_) => {
            state.lock().expire_all();
            begun.send_replace(true);
        }
        // The CRD is gone. The next reader starts over.
        Event::Failed(error) if error.is_not_found() => {
            let mut state = state.lock();
            state.expire_all();
            state.watch = None;
        }
        Event::Failed(error) => {
            tracing::warn!(%error, "watch failed");
            // Where watching is refused, each new attempt doubles as a poll.
            if matches!(error.code, 403 | 405) {
                state.lock().expire_all();
            }
            begun.send_replace(true);
        }
    }
}
