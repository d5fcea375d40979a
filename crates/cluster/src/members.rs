//! One shared watch on the marked objects of one kind, and the summaries that it keeps.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tidewright_engine::{Judge, Live, ObjectKey, Scheme};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::follow::{Event, Feed};
use crate::{Change, Client, Reflector, Resource, View, encode};

/// How an owner hears of its members.
pub(crate) struct Inbox {
    pub wake: Box<dyn Fn() + Send + Sync>,
    /// The objects whose summaries have changed since the owner last looked. `None` stands for all.
    pub changed: Mutex<Option<HashSet<ObjectKey>>>,
    /// The last state of Jobs and Pods, which may be gone again before their owner looks.
    pub departed: Mutex<HashMap<ObjectKey, Arc<Live>>>,
    /// The watches judge the owner's members by this.
    pub judge: Mutex<Judge>,
}

impl Inbox {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let (changed, departed, judge) = Default::default();
        Arc::new(Self { wake: Box::new(wake), changed, departed, judge })
    }

    pub fn note_change(&self, key: &ObjectKey) {
        self.changed.lock().as_mut().map(|changed| changed.insert(key.clone()));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Starting,
    /// The summaries are complete, though they may lag.
    Following,
    Forbidden,
    /// The kind is no longer served in this version.
    Gone,
    /// It could not be listed for another reason.
    Broken,
}

/// Stops when its last user lets go.
pub(crate) struct MemberWatch {
    pub resource: Arc<Resource>,
    cache: Arc<Mutex<Cache>>,
    condition: watch::Receiver<Condition>,
    task: AbortHandle,
}

struct Cache {
    objects: Reflector<ObjectKey, Live>,
    inboxes: HashMap<Arc<str>, Weak<Inbox>>,
}

impl MemberWatch {
    pub fn start(client: Client, resource: Arc<Resource>, namespace: Option<&str>, scheme: &'static Scheme) -> Self {
        let feed = Feed {
            client,
            collection: resource.collection(namespace),
            query: format!("labelSelector={}", encode(scheme.label)),
            view: resource.readiness_view(),
        };
        let cache = Arc::new(Mutex::new(Cache {
            objects: Reflector::new(|live| &live.resource_version),
            inboxes: HashMap::new(),
        }));
        let (sender, condition) = watch::channel(Condition::Starting);
        let sink = Sink { resource: resource.clone(), scheme, cache: cache.clone(), condition: sender };
        let task = tokio::spawn(feed.follow(move |event| sink.take(event))).abort_handle();
        Self { resource, cache, condition, task }
    }

    pub fn summaries(&self) -> usize {
        self.cache.lock().objects.values().len()
    }

    pub fn condition(&self) -> Condition {
        *self.condition.borrow()
    }

    /// Waits for the first list to succeed or fail.
    pub async fn started(&self) -> Condition {
        let _ = self.condition.clone().wait_for(|condition| *condition != Condition::Starting).await;
        self.condition()
    }

    pub fn subscribe(&self, owner: &Arc<str>, inbox: &Arc<Inbox>) {
        self.cache.lock().inboxes.insert(owner.clone(), Arc::downgrade(inbox));
    }

    /// An owner that was deleted and created again has the same id, and may have subscribed in the meantime.
    pub fn unsubscribe(&self, owner: &str, inbox: &Arc<Inbox>) {
        let mut cache = self.cache.lock();
        if cache.inboxes.get(owner).is_some_and(|known| known.as_ptr() == Arc::as_ptr(inbox)) {
            cache.inboxes.remove(owner);
        }
    }

    pub fn get(&self, key: &ObjectKey) -> Option<Arc<Live>> {
        self.cache.lock().objects.get(key).cloned()
    }

    /// Takes in a reply that shows an object as its reader's own.
    pub fn remember(&self, key: &ObjectKey, live: &Arc<Live>) {
        let mut cache = self.cache.lock();
        if let Some(Change { old, .. }) = cache.objects.remember(key.clone(), live.clone()) {
            cache.tell(key, live, false);
            // The event will look like no change now, so an owner that lost the object has to be told here.
            old.inspect(|old| cache.tell(key, old, old.holder != live.holder));
        }
    }

    pub fn forget(&self, key: &ObjectKey, uid: &str) {
        let mut cache = self.cache.lock();
        if cache.objects.get(key).is_some_and(|known| &*known.uid == uid) {
            cache.objects.forget(key.clone()).old.inspect(|old| cache.tell(key, old, false));
        }
    }
}

impl Drop for MemberWatch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Cache {
    fn inbox_of(&self, live: &Live) -> Option<Arc<Inbox>> {
        self.inboxes.get(&live.holder.as_ref()?.id)?.upgrade()
    }

    fn tell(&self, key: &ObjectKey, live: &Live, wakes: bool) {
        if let Some(inbox) = self.inbox_of(live) {
            inbox.note_change(key);
            wakes.then(|| (inbox.wake)());
        }
    }

    fn announce(&self, Change { key, old, new, last }: Change<ObjectKey, Live>) {
        if new.is_none() && key.runs_to_completion() {
            // The final state may no longer show how it ended.
            let ended = old.clone().filter(|old| old.outcome.is_some() && last.iter().all(|last| last.uid == old.uid));
            if let Some(last) = ended.or(last.map(Arc::new))
                && let Some(inbox) = self.inbox_of(&last)
            {
                inbox.departed.lock().insert(key.clone(), last);
                (inbox.wake)();
            }
        }
        let matters = match (&old, &new) {
            (Some(old), Some(new)) if (&old.uid, &old.resource_version) == (&new.uid, &new.resource_version) => return,
            (Some(old), Some(new)) => new.matters_since(old),
            _ => true,
        };
        old.iter().chain(&new).for_each(|live| self.tell(&key, live, matters));
    }
}

struct Sink {
    resource: Arc<Resource>,
    scheme: &'static Scheme,
    cache: Arc<Mutex<Cache>>,
    condition: watch::Sender<Condition>,
}

impl Sink {
    fn take(&self, event: Event) {
        let object = event.object().and_then(|raw| self.summarise(raw));
        let mut cache = self.cache.lock();
        cache.objects.take(&event, object).into_iter().for_each(|change| cache.announce(change));
        drop(cache);
        match event {
            Event::ListDone(_) => self.enter(Condition::Following),
            Event::Failed(error) => {
                tracing::debug!(kind = %self.resource.kind, %error, "watch failed");
                let was = *self.condition.borrow();
                self.enter(match error.code {
                    403 => Condition::Forbidden,
                    404 => Condition::Gone,
                    405 => Condition::Broken,
                    _ if was == Condition::Starting => Condition::Broken,
                    _ => was,
                });
            }
            _ => {}
        }
    }

    fn summarise(&self, object: &RawValue) -> Option<(ObjectKey, Live)> {
        let object = serde_json::from_str(object.get()).ok()?;
        let key = self.resource.key_of(&object);
        let live = match self.resource.readiness_view() {
            View::Whole => Live::of_whole(&key, &object, self.scheme),
            // An owner with a rule for this kind will read the object itself.
            View::Metadata => return Some((key.clone(), Live::of(&key, &object, self.scheme))),
        };
        let inbox = self.cache.lock().inbox_of(&live);
        let judge = inbox.map(|inbox| inbox.judge.lock().clone()).unwrap_or_default();
        let live = live.judged(&judge, &key, &object, self.resource.has_status);
        Some((key, live))
    }

    fn enter(&self, condition: Condition) {
        let was = self.condition.send_replace(condition);
        if was != condition && was != Condition::Starting {
            for inbox in self.cache.lock().inboxes.values().filter_map(Weak::upgrade) {
                *inbox.changed.lock() = None;
                (inbox.wake)();
            }
        }
    }
}
