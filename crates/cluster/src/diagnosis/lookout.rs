//! Watches the Pods and warnings of one namespace, for all blocked owners of one identity. It ends with the last of them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use tidewright_engine::GroupKind;
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;

use super::Cause;
use super::scene::{Lineage, Patient, Reference, Scene};
use crate::follow::{Event, Feed};
use crate::members::Inbox;
use crate::{ApiError, Client, Discovery, View, encode};

const BETWEEN_SURVEYS: Duration = Duration::from_millis(500);
const READS_PER_SURVEY: usize = 16;

/// By identity and namespace.
type Post = (Option<Arc<str>>, Arc<str>);

#[derive(Default)]
pub(crate) struct Lookouts(Mutex<HashMap<Post, Weak<Lookout>>>);

pub(crate) struct Lookout {
    shared: Arc<Shared>,
    task: AbortHandle,
}

/// One owner's patients in one namespace. Dropping it withdraws them.
pub(crate) struct Case {
    pub patients: Vec<Patient>,
    pub inbox: Weak<Inbox>,
}

struct Eyes {
    client: Client,
    discovery: Arc<Discovery>,
}

struct Shared {
    state: Mutex<State>,
    changed: Notify,
    /// Whether the causes are all that can be found for now.
    is_complete: watch::Sender<bool>,
}

struct State {
    scene: Scene,
    cases: Vec<Weak<Case>>,
    causes: HashMap<Arc<str>, Cause>,
    /// For Pods and for warnings: whether the first list has succeeded or failed.
    has_listed: [bool; 2],
}

impl Lookouts {
    pub(crate) fn join(
        &self,
        (client, discovery): (&Client, &Arc<Discovery>),
        namespace: &Arc<str>,
        case: &Arc<Case>,
    ) -> Arc<Lookout> {
        let mut all = self.0.lock();
        all.retain(|_, lookout| lookout.strong_count() > 0);
        let known = all.entry((client.impersonates().cloned(), namespace.clone())).or_default();
        let lookout = known.upgrade().unwrap_or_else(|| {
            Arc::new(Lookout::start(Eyes { client: client.clone(), discovery: discovery.clone() }, namespace.clone()))
        });
        *known = Arc::downgrade(&lookout);
        let mut state = lookout.shared.state.lock();
        for patient in &case.patients {
            let is_known = |other: &Weak<Case>| other.upgrade().is_some_and(|it| it.patients.contains(patient));
            if !state.cases.iter().any(is_known) {
                state.scene.forget_children_of(&patient.uid);
                state.causes.remove(&patient.uid);
            }
        }
        state.cases.push(Arc::downgrade(case));
        lookout.shared.is_complete.send_replace(false);
        lookout.shared.changed.notify_one();
        drop(state);
        lookout
    }
}

impl Lookout {
    fn start(eyes: Eyes, namespace: Arc<str>) -> Self {
        let scene = Scene::new(namespace.clone());
        let state = Mutex::new(State { scene, cases: Vec::new(), causes: HashMap::new(), has_listed: [false; 2] });
        let shared = Arc::new(Shared { state, changed: Notify::new(), is_complete: watch::Sender::new(false) });
        let run = {
            let shared = shared.clone();
            async move { shared.run(&eyes, &namespace).await }
        };
        let task = tokio::spawn(tidewright_budget::as_tenant(tidewright_budget::tenant(), run)).abort_handle();
        Self { shared, task }
    }

    pub fn cause(&self, uid: &str) -> Option<Cause> {
        self.shared.state.lock().causes.get(uid).cloned()
    }

    pub async fn completed(&self) {
        let _ = self.shared.is_complete.subscribe().wait_for(|is_complete| *is_complete).await;
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Shared {
    async fn run(&self, eyes: &Eyes, namespace: &str) {
        let follow = |at: usize, plural: &str, query: &str, take: fn(&mut Scene, &Event)| {
            let collection = format!("/api/v1/namespaces/{}/{plural}", encode(namespace));
            let feed = Feed { client: eyes.client.clone(), collection, query: query.to_owned(), view: View::Whole };
            feed.follow(move |event| {
                let mut state = self.state.lock();
                take(&mut state.scene, &event);
                state.has_listed[at] |= matches!(event, Event::ListDone(_) | Event::Failed(_));
                if !matches!(event, Event::ListStarted | Event::Listed(_)) {
                    self.changed.notify_one();
                }
            })
        };
        let surveys = async {
            loop {
                self.changed.notified().await;
                while self.survey(eyes, namespace).await {}
                if self.state.lock().has_listed == [true; 2] {
                    tokio::time::sleep(BETWEEN_SURVEYS).await;
                }
            }
        };
        let pods = follow(0, "pods", "", Scene::take_pod);
        tokio::join!(pods, follow(1, "events", "fieldSelector=type%3DWarning", Scene::take_warning), surveys);
    }

    /// Returns whether it has learned more, and should look again.
    async fn survey(&self, eyes: &Eyes, namespace: &str) -> bool {
        let unknown = self.publish();
        let reads = unknown.iter().take(READS_PER_SURVEY).map(async |reference| {
            // What may not be read ends the trail.
            let lineage = lineage(eyes, namespace, reference).await.ok().flatten().unwrap_or_default();
            self.state.lock().scene.lineages.insert(reference.uid.clone(), lineage);
        });
        !join_all(reads).await.is_empty()
    }

    fn publish(&self) -> Vec<Reference> {
        let State { scene, cases, causes, has_listed } = &mut *self.state.lock();
        cases.retain(|case| case.strong_count() > 0);
        let cases: Vec<_> = cases.iter().filter_map(Weak::upgrade).collect();
        let patients = cases.iter().flat_map(|case| &case.patients).map(|it| (it.uid.clone(), it)).collect();
        let (found, unknown) = scene.survey(&patients);
        let earlier = std::mem::replace(causes, found);
        for case in cases.iter().filter(|it| it.patients.iter().any(|it| earlier.get(&it.uid) != causes.get(&it.uid))) {
            case.inbox.upgrade().inspect(|inbox| (inbox.wake)());
        }
        self.is_complete.send_replace(unknown.is_empty() && *has_listed == [true; 2]);
        unknown
    }
}

async fn lineage(eyes: &Eyes, namespace: &str, reference: &Reference) -> Result<Option<Lineage>, ApiError> {
    let (group, version) = reference.group_and_version();
    let resource = eyes.discovery.resolve(&GroupKind::new(group, &reference.kind), &version.into()).await?;
    let Some(resource) = resource.filter(|resource| resource.namespaced) else { return Ok(None) };
    let object = eyes.client.find(&resource.path(Some(namespace), &reference.name), View::Metadata).await?;
    Ok(object.filter(|object| object["metadata"]["uid"] == *reference.uid).as_ref().map(Lineage::of))
}
