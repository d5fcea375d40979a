//! One shared watch on the marked objects of one kind, and the summaries that it keeps.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tidewright_engine::{Live, ObjectKey, Scheme};
use tokio::sync::watch;
use tokio::task::AbortHandle;

use crate::follow::{Event, Feed, ordinal};
use crate::{Client, Resource, View, encode};

/// How an owner hears of its members.
pub(crate) struct Inbox {
    pub wake: Box<dyn Fn() + Send + Sync>,
    /// The last state of Jobs and Pods, which may be gone again before their owner looks.
    pub departed: Mutex<HashMap<ObjectKey, Arc<Live>>>,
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

#[derive(Default)]
struct Cache {
    objects: HashMap<ObjectKey, Arc<Live>>,
    /// The watch has delivered everything up to this resource version.
    seen_up_to: u64,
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
        let cache = Arc::<Mutex<Cache>>::default();
        let (sender, condition) = watch::channel(Condition::Starting);
        let mut sink = Sink {
            resource: resource.clone(),
            scheme,
            cache: cache.clone(),
            condition: sender,
            listed: HashMap::new(),
        };
        let task = tokio::spawn(feed.follow(move |event| sink.take(event))).abort_handle();
        Self { resource, cache, condition, task }
    }

    pub fn summaries(&self) -> usize {
        self.cache.lock().objects.len()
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

    /// Takes in a reply, so that the next pass does not plan from an older state.
    pub fn remember(&self, key: &ObjectKey, live: &Arc<Live>) {
        let mut cache = self.cache.lock();
        let is_news = match cache.objects.get(key) {
            Some(known) => ordinal(&live.resource_version) >= ordinal(&known.resource_version),
            // The watch may already have delivered this object's deletion, and would never correct us.
            None => ordinal(&live.resource_version) > cache.seen_up_to,
        };
        if is_news && live.holder.is_some() {
            let earlier = cache.objects.insert(key.clone(), live.clone());
            // The event will look like no change now, so an owner that lost the object has to be told here.
            if let Some(earlier) = earlier.filter(|earlier| earlier.holder != live.holder) {
                cache.wake(&earlier);
            }
        }
    }

    pub fn forget(&self, key: &ObjectKey, uid: &str) {
        let mut cache = self.cache.lock();
        if cache.objects.get(key).is_some_and(|known| &*known.uid == uid) {
            cache.objects.remove(key);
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

    fn wake(&self, live: &Live) {
        if let Some(inbox) = self.inbox_of(live) {
            (inbox.wake)();
        }
    }

    fn change(&mut self, key: ObjectKey, live: Live) {
        let earlier = self.objects.get(&key);
        let is_old = |earlier: &Arc<Live>| {
            earlier.resource_version == live.resource_version
                || ordinal(&earlier.resource_version) > ordinal(&live.resource_version)
        };
        if earlier.is_some_and(is_old) {
            return;
        }
        if earlier.is_none_or(|earlier| live.matters_since(earlier)) {
            earlier.into_iter().for_each(|earlier| self.wake(earlier));
            self.wake(&live);
        }
        self.objects.insert(key, Arc::new(live));
    }

    /// `last` is the object's final state, or at least one that shows how it ended.
    fn remove(&mut self, key: &ObjectKey, last: Option<Arc<Live>>) {
        if let Some(last) = last.filter(|_| key.runs_to_completion())
            && let Some(inbox) = self.inbox_of(&last)
        {
            inbox.departed.lock().insert(key.clone(), last);
            (inbox.wake)();
        }
        if let Some(earlier) = self.objects.remove(key) {
            self.wake(&earlier);
        }
    }
}

struct Sink {
    resource: Arc<Resource>,
    scheme: &'static Scheme,
    cache: Arc<Mutex<Cache>>,
    condition: watch::Sender<Condition>,
    listed: HashMap<ObjectKey, Live>,
}

impl Sink {
    fn take(&mut self, event: Event) {
        match event {
            Event::ListStarted => self.listed.clear(),
            Event::Listed(object) => self.listed.extend(self.summarise(object)),
            Event::ListDone(version) => self.replace_all(ordinal(version)),
            Event::Changed(object) | Event::Removed(object) => {
                let Some((key, live)) = self.summarise(object) else { return };
                let mut cache = self.cache.lock();
                let version = ordinal(&live.resource_version);
                cache.seen_up_to = cache.seen_up_to.max(version);
                if matches!(event, Event::Changed(_)) {
                    cache.change(key, live);
                } else if cache.objects.get(&key).is_none_or(|known| ordinal(&known.resource_version) <= version) {
                    let known =
                        cache.objects.get(&key).filter(|known| known.uid == live.uid && known.outcome.is_some());
                    let last = known.cloned().unwrap_or_else(|| Arc::new(live));
                    cache.remove(&key, Some(last));
                }
            }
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
        }
    }

    fn summarise(&self, object: &RawValue) -> Option<(ObjectKey, Live)> {
        let object = serde_json::from_str(object.get()).ok()?;
        let key = self.resource.key_of(&object);
        let live = match self.resource.readiness_view() {
            View::Whole => Live::of_whole(&key, &object, self.scheme),
            View::Metadata => Live::of(&key, &object, self.scheme),
        };
        Some((key, live))
    }

    fn replace_all(&mut self, version: u64) {
        let listed = std::mem::take(&mut self.listed);
        let mut cache = self.cache.lock();
        // Going back means that etcd was restored from a backup, and nothing that we remember holds.
        let went_back = version < cache.seen_up_to;
        let is_gone = |(key, live): &(&ObjectKey, &Arc<Live>)| {
            went_back || (!listed.contains_key(*key) && ordinal(&live.resource_version) <= version)
        };
        let gone: Vec<_> =
            cache.objects.iter().filter(is_gone).map(|(key, live)| (key.clone(), live.clone())).collect();
        for (key, live) in gone {
            cache.remove(&key, Some(live).filter(|live| live.outcome.is_some()));
        }
        listed.into_iter().for_each(|(key, live)| cache.change(key, live));
        cache.seen_up_to = version;
        drop(cache);
        self.enter(Condition::Following);
    }

    fn enter(&self, condition: Condition) {
        let was = self.condition.send_replace(condition);
        if was != condition && was != Condition::Starting {
            self.cache.lock().inboxes.values().filter_map(Weak::upgrade).for_each(|inbox| (inbox.wake)());
        }
    }
}
