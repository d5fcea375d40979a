//! Asks each web server what it offers, in the background and once for all Components that use it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tidewright_api::core::{Artifact, HttpRepository};
use tidewright_fetch::Client;
use tidewright_source::{Source, WebServer};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use crate::runtime::{Name, Waker, error_backoff};

const INTERVAL: Duration = Duration::from_secs(30);
/// However many Components ask for a fresh answer.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Probes(Mutex<HashMap<[String; 3], Weak<Probe>>>);

struct Probe {
    repository: HttpRepository,
    shared: Arc<Shared>,
    /// Dropping it ends the polling.
    _task: JoinSet<()>,
}

#[derive(Default)]
struct Shared {
    latest: watch::Sender<Option<Reply>>,
    ask_now: Notify,
    /// Each with whether it waits for the next reply, even if that brings no news.
    readers: Mutex<HashMap<Name, (Waker, bool)>>,
}

struct Reply {
    asked_at: Instant,
    artifact: Result<Artifact, String>,
}

/// One Component's interest in a server. It is woken when the server's answer changes.
pub struct Subscription {
    probe: Arc<Probe>,
    reader: Name,
}

impl Subscription {
    pub fn new(probes: &Probes, web: &Client, repository: &HttpRepository, reader: &Waker) -> Self {
        let key = [&repository.url, &repository.digest_header, &repository.revision_header].map(String::clone);
        let mut probes = probes.0.lock();
        let probe = probes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            probes.retain(|_, probe| probe.strong_count() > 0);
            let shared = Arc::new(Shared::default());
            let mut task = JoinSet::new();
            task.spawn(poll(web.clone(), repository.clone(), shared.clone()));
            let probe = Arc::new(Probe { repository: repository.clone(), shared, _task: task });
            probes.insert(key, Arc::downgrade(&probe));
            probe
        });
        probe.shared.readers.lock().insert(reader.name().clone(), (reader.clone(), false));
        Self { probe, reader: reader.name().clone() }
    }

    pub fn is_for(&self, repository: &HttpRepository) -> bool {
        self.probe.repository == *repository
    }

    /// Has the server asked again if its answer is older than `age`, without waiting for that.
    pub fn refresh_after(&self, age: Duration) {
        let shared = &self.probe.shared;
        if age < INTERVAL && shared.latest.borrow().as_ref().is_some_and(|reply| reply.asked_at.elapsed() >= age) {
            shared.ask_now.notify_one();
        }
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
        if let Some((_, is_waiting)) = readers.get_mut(&self.reader) {
            *is_waiting = answer.is_none();
        }
        answer
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.probe.shared.readers.lock().remove(&self.reader);
    }
}

/// Asks the server what it offers.
pub async fn ask(repository: &HttpRepository, client: &Client) -> Result<Artifact, String> {
    WebServer { client, repository }.resolve().await.map_err(|cause| format!("spec.sourceRef.httpRepository: {cause}"))
}

async fn poll(web: Client, repository: HttpRepository, shared: Arc<Shared>) {
    let mut failures = 0;
    loop {
        let asked_at = Instant::now();
        let artifact = ask(&repository, &web).await;
        failures = if artifact.is_ok() { 0 } else { failures + 1 };
        let earlier = shared.latest.send_replace(Some(Reply { asked_at, artifact: artifact.clone() }));
        let gist = |answer: Result<Artifact, String>| answer.map(|it| (it.digest, it.revision));
        let is_news = earlier.is_none_or(|earlier| gist(earlier.artifact) != gist(artifact));
        for (reader, is_waiting) in shared.readers.lock().values_mut() {
            if std::mem::take(is_waiting) || is_news {
                reader.wake();
            }
        }
        let pause = if failures == 0 { INTERVAL } else { error_backoff(failures + 2).min(INTERVAL) };
        tokio::time::sleep(SHORTEST_PAUSE).await;
        let _ = tokio::time::timeout(pause, shared.ask_now.notified()).await;
    }
}
