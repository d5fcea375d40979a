//! Watches that keep nothing, and only tell which objects have changed.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tidewright_cluster::follow::{Event, Feed, Opening};
use tidewright_cluster::{ApiError, Client, Resource, View, encode};
use tidewright_engine::ObjectKey;
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;

const TIME_TO_START: Duration = Duration::from_secs(3);

/// Stops when it is dropped.
pub struct Task(AbortHandle);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(tokio::task::spawn_local(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Ends with the answer that asking again would not change, and so never polls.
pub async fn follow_until_refused(feed: Feed, opening: Opening, mut sink: impl FnMut(Event<'_>)) -> ApiError {
    let (refusal, refused) = (Cell::new(None), Notify::new());
    let sink = |event: Event<'_>| match event {
        Event::Failed(error) if matches!(error.code, 403..=405) => {
            refusal.set(Some(error.clone()));
            refused.notify_one();
        }
        _ => sink(event),
    };
    tokio::select! {
        () = feed.follow_after(opening, sink) => {}
        () = refused.notified() => {}
    }
    refusal.take().unwrap_or_else(|| ApiError::other("the watch has ended"))
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wire {
    pub resource: Arc<Resource>,
    pub namespace: Option<Arc<str>>,
    pub query: String,
}

impl Wire {
    pub fn on<K: kube::Resource<DynamicType = (), Scope: 'static>>(namespace: Option<&str>) -> Self {
        Self { resource: Resource::of::<K>().into(), namespace: namespace.map(Arc::from), query: String::new() }
    }

    pub fn selecting(self, parameter: &str, selector: &str) -> Self {
        Self { query: format!("{parameter}={}", encode(selector)), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        self.selecting("fieldSelector", &format!("metadata.name={name}"))
    }

    pub fn collection(&self) -> String {
        self.resource.collection(self.namespace.as_deref())
    }
}

#[derive(Default)]
pub struct Trips {
    pub keys: HashSet<ObjectKey>,
    /// A watch was interrupted, so anything may have changed.
    pub has_gap: bool,
}

/// `None` until it has started or failed.
type Condition = Option<Result<(), ApiError>>;

pub struct Wires {
    client: Client,
    armed: HashMap<Wire, (Task, watch::Receiver<Condition>)>,
    trips: Rc<(RefCell<Trips>, Notify)>,
}

impl Wires {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), armed: HashMap::new(), trips: Rc::default() }
    }

    /// Keeps exactly these. Returns whether one has just started, so that earlier reads may have missed something.
    pub async fn arm(&mut self, wanted: HashSet<Wire>) -> bool {
        let is_unserved = |condition: &Condition| matches!(condition, Some(Err(error)) if error.is_not_found());
        self.armed.retain(|wire, (_, condition)| wanted.contains(wire) && !is_unserved(&condition.borrow()));
        let mut started = Vec::new();
        for wire in wanted {
            if !self.armed.contains_key(&wire) {
                let (sender, condition) = watch::channel(None);
                started.push(condition.clone());
                self.armed.insert(wire.clone(), (self.start(wire, sender), condition));
            }
        }
        let works = async |mut condition: watch::Receiver<Condition>| {
            let known = tokio::time::timeout(TIME_TO_START, condition.wait_for(Option::is_some)).await;
            known.map_or(true, |known| known.is_ok_and(|it| matches!(*it, Some(Ok(())))))
        };
        join_all(started.into_iter().map(works)).await.contains(&true)
    }

    fn start(&self, wire: Wire, condition: watch::Sender<Condition>) -> Task {
        let (client, trips, began) = (self.client.clone(), self.trips.clone(), tokio::time::Instant::now());
        let feed = Feed { client, collection: wire.collection(), query: wire.query.clone(), view: View::Metadata };
        Task::spawn(async move {
            let sink = |event: Event<'_>| {
                let (all, tripped) = &*trips;
                match event {
                    Event::Failed(error) => return drop(condition.send_replace(Some(Err(error.clone())))),
                    Event::ListDone(_)
                        if condition.send_replace(Some(Ok(()))).is_none() && began.elapsed() < TIME_TO_START =>
                    {
                        return;
                    }
                    Event::ListDone(_) => all.borrow_mut().has_gap = true,
                    _ => {
                        let object = event.object().and_then(|raw| serde_json::from_str(raw.get()).ok());
                        all.borrow_mut().keys.extend(object.map(|object| wire.resource.key_of(&object)));
                    }
                }
                tripped.notify_one();
            };
            let refusal = follow_until_refused(feed, Opening::Nothing, sink).await;
            condition.send_replace(Some(Err(refusal)));
        })
    }

    pub async fn tripped(&self) -> Trips {
        self.trips.1.notified().await;
        self.trips.0.take()
    }

    /// The kinds whose changes go unseen for want of rights.
    pub fn forbidden(&self) -> Vec<&str> {
        let is_forbidden = |condition: &Condition| matches!(condition, Some(Err(error)) if error.is_forbidden());
        let refused = self.armed.iter().filter(|(_, (_, condition))| is_forbidden(&condition.borrow()));
        let mut kinds = Vec::from_iter(refused.map(|(wire, _)| wire.resource.plural.as_str()));
        kinds.sort_unstable();
        kinds.dedup();
        kinds
    }
}
