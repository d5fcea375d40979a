//! Asks each source outside the cluster what it offers, in the background and once for all Components that use it with
//! the same login and the same keys.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tidewright_api::core::Artifact;
use tidewright_budget::Budget;
use tidewright_source::{Access, Place, Remote, Source};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::wanted::Wanted;
use crate::pushes::Pushes;
use crate::runtime::{Name, Waker, error_backoff};

/// However many Components ask for a fresh answer.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
/// Bounds the wait for a source that is back, or a signature that came after its artifact.
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

pub struct Probes {
    running: Mutex<HashMap<[u8; 32], Weak<Probe>>>,
    budget: Budget,
    pushes: Pushes,
}

struct Probe {
    key: [u8; 32],
    shared: Arc<Shared>,
    /// Dropping it ends the polling.
    _task: JoinSet<()>,
}

struct Shared {
    remote: Arc<Remote>,
    latest: watch::Sender<Option<Reply>>,
    ask_now: Notify,
    readers: Mutex<HashMap<Name, Reader>>,
}

struct Reader {
    waker: Waker,
    /// For the next reply, even if that brings no news.
    is_waiting: bool,
    interval: Duration,
}

struct Reply {
    asked_at: Instant,
    artifact: Result<Artifact, String>,
}

/// One Component's interest in a source. It is woken when the source's answer changes.
pub struct Subscription {
    probe: Arc<Probe>,
    reader: Name,
}

impl Probes {
    pub fn new(budget: &Budget, pushes: &Pushes) -> Self {
        Self { running: Mutex::default(), budget: budget.clone(), pushes: pushes.clone() }
    }

    pub fn subscribe(
        &self,
        wanted: &Wanted,
        anonymous: &Access,
        waker: &Waker,
        interval: Duration,
    ) -> Result<Subscription, String> {
        let (key, mut running) = (wanted.key(), self.running.lock());
        let reader = (waker.name().clone(), Reader { waker: waker.clone(), is_waiting: false, interval });
        if let Some(probe) = running.get(&key).and_then(Weak::upgrade) {
            probe.shared.readers.lock().extend([reader]);
            return Ok(Subscription { probe, reader: waker.name().clone() });
        }
        running.retain(|_, probe| probe.strong_count() > 0);
        let (remote, readers) = (Arc::new(wanted.open(anonymous)?), Mutex::new([reader].into()));
        let shared = Arc::new(Shared { remote, latest: Default::default(), ask_now: Notify::new(), readers });
        let mut task = JoinSet::new();
        task.spawn(poll(shared.clone(), self.budget.clone()));
        if let Place::Git(repository) = &wanted.place {
            let shared = shared.clone();
            task.spawn(self.pushes.follow(repository.path(), move || shared.ask_now.notify_one()));
        }
        let probe = Arc::new(Probe { key, shared, _task: task });
        running.insert(key, Arc::downgrade(&probe));
        Ok(Subscription { probe, reader: waker.name().clone() })
    }
}

impl Subscription {
    pub fn is_for(&self, wanted: &Wanted) -> bool {
        self.probe.key == wanted.key()
    }

    pub fn remote(&self) -> Arc<Remote> {
        self.probe.shared.remote.clone()
    }

    /// Counts from the next poll on.
    pub fn set_interval(&self, interval: Duration) {
        self.probe.shared.readers.lock().entry(self.reader.clone()).and_modify(|reader| reader.interval = interval);
    }

    /// The answer to a request made after `since`. If none comes within `patience`, the reader is woken when it does.
    pub async fn answer(&self, since: Instant, patience: Duration) -> Option<Result<Artifact, String>> {
        let shared = &self.probe.shared;
        let fresh = |reply: &Option<Reply>| Some(reply.as_ref().filter(|it| it.asked_at >= since)?.artifact.clone());
        let mut latest = shared.latest.subscribe();
        if latest.borrow().as_ref().is_some_and(|reply| reply.asked_at < since) {
            shared.ask_now.notify_one();
        }
        let _ =
            tokio::time::timeout(patience, latest.wait_for(|reply| reply.is_some() && fresh(reply).is_some())).await;
        let mut readers = shared.readers.lock();
        let answer = fresh(&latest.borrow());
        if let Some(reader) = readers.get_mut(&self.reader) {
            reader.is_waiting = answer.is_none();
        }
        answer
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.probe.shared.readers.lock().remove(&self.reader);
    }
}

impl Shared {
    async fn ask(&self, budget: &Budget) -> Result<Artifact, String> {
        let tenant = self.readers.lock().keys().next().map(|name| name.namespace.clone());
        let answer = match tenant.filter(|_| !matches!(self.remote.place, Place::Web(_))) {
            Some(tenant) => {
                budget.run(&tenant, || self.remote.resolve()).await.map_err(|refusal| refusal.to_string())?
            }
            // A web server sends only headers, which need not wait for memory.
            None => self.remote.resolve().await,
        };
        answer.map_err(|cause| cause.to_string())
    }
}

async fn poll(shared: Arc<Shared>, budget: Budget) {
    let mut failures = 0;
    loop {
        let asked_at = Instant::now();
        let artifact = shared.ask(&budget).await;
        failures = if artifact.is_ok() { 0 } else { failures + 1 };
        let earlier = shared.latest.send_replace(Some(Reply { asked_at, artifact: artifact.clone() }));
        let gist = |answer: Result<Artifact, String>| answer.map(|it| (it.digest, it.revision));
        let is_news = earlier.is_none_or(|earlier| gist(earlier.artifact) != gist(artifact));
        let mut pause = if failures == 0 { Duration::MAX } else { error_backoff(failures + 2).min(LONGEST_BACKOFF) };
        for reader in shared.readers.lock().values_mut() {
            pause = pause.min(reader.interval);
            if std::mem::take(&mut reader.is_waiting) || is_news {
                reader.waker.wake();
            }
        }
        tokio::time::sleep(SHORTEST_PAUSE).await;
        let _ = tokio::time::timeout(pause, shared.ask_now.notified()).await;
    }
}
