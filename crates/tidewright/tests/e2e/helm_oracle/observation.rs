//! What a step did, as the API server tells it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::Value;
use tidewright_cluster::View;
use tidewright_sandbox::Request;

use super::content::content;
use super::identity::Id;
use crate::harness::{Scene, block_on, uid};

/// How long an object that is being deleted may take to go, before it is taken as it is.
const TIME_TO_GO: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Succeeded,
    Failed,
    TimedOut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    Create,
    Update,
    Delete,
}

#[derive(Clone, PartialEq)]
pub struct Object {
    pub uid: String,
    pub content: Value,
    /// It is a Job or Pod that has succeeded or failed.
    pub has_finished: bool,
}

#[derive(Clone, Default)]
pub struct Observation {
    pub outcome: Outcome,
    /// What the command printed, or the Component's message.
    pub said: String,
    pub writes: Vec<(Write, Id)>,
    pub objects: BTreeMap<Id, Object>,
}

impl Observation {
    pub fn count(&self, write: Write, id: &Id) -> usize {
        self.writes.iter().filter(|it| it.0 == write && it.1 == *id).count()
    }

    pub fn trace(&self) -> String {
        self.writes.iter().map(|(write, id)| format!("{write:?} {id}")).collect::<Vec<_>>().join(", ")
    }
}

/// Follows every object that one side has ever written.
#[derive(Default)]
pub struct Observer {
    paths: BTreeMap<Id, String>,
}

impl Observer {
    /// `requests` are those of this step.
    pub fn observe(&mut self, scene: &Scene, requests: &[Request], outcome: Outcome, said: String) -> Observation {
        let mut writes = Vec::new();
        for request in requests.iter().filter(|it| it.is_write() && it.code < 300 && !is_bookkeeping(it)) {
            let (id, path) = (Id::of_request(scene, request), request.uri.split('?').next().unwrap());
            if request.subresource.is_empty() {
                let path = if request.verb == "create" { format!("{path}/{}", request.name) } else { path.to_owned() };
                self.paths.insert(id.clone(), path);
            }
            let write = match (&*request.verb, request.code) {
                ("delete", _) => Write::Delete,
                (_, 201) => Write::Create,
                _ => Write::Update,
            };
            writes.push((write, id));
        }
        self.follow_what_controllers_left(scene);
        let deadline = Instant::now() + TIME_TO_GO;
        let objects = self.paths.iter().filter_map(|(id, path)| Some((id.clone(), read(scene, id, path, deadline)?)));
        Observation { outcome, said, writes, objects: objects.collect() }
    }

    /// The claims of StatefulSets, and Pods that a careless deletion has orphaned.
    fn follow_what_controllers_left(&mut self, scene: &Scene) {
        for kind in ["PersistentVolumeClaim", "Pod"] {
            for mut object in scene.list(kind).into_iter().filter(|it| it["metadata"]["ownerReferences"].is_null()) {
                (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into());
                let path = scene.path(kind, object["metadata"]["name"].as_str().unwrap());
                self.paths.insert(Id::of_manifest(scene, &object).unwrap(), path);
            }
        }
    }
}

fn is_bookkeeping(request: &Request) -> bool {
    let is_record = ["sh.helm.release.", "tidewright.release.", "tidewright.history."]
        .iter()
        .any(|start| request.name.starts_with(start));
    let is_question = request.resource.ends_with("reviews");
    is_record || is_question || request.resource == "events" || request.group == "core.cs.sap.com"
}

fn read(scene: &Scene, id: &Id, path: &str, deadline: Instant) -> Option<Object> {
    let object = loop {
        let object = block_on(scene.client().find(path, View::Whole)).unwrap()?;
        if object["metadata"]["deletionTimestamp"].is_null() || Instant::now() > deadline {
            break object;
        }
        std::thread::sleep(Duration::from_millis(100));
    };
    let has_reached = |condition: &str, phase: &str| {
        let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
        let holds = conditions.any(|it| it["type"] == condition && it["status"] == "True");
        id.is_job_or_pod() && (holds || object["status"]["phase"] == phase)
    };
    let has_finished = has_reached("Failed", "Failed") || has_reached("Complete", "Succeeded");
    // Whether such a Job is still there depends only on how fast its side was.
    if has_finished && object["spec"]["ttlSecondsAfterFinished"].is_number() {
        return None;
    }
    Some(Object { uid: uid(&object).to_owned(), content: content(&object, &scene.namespace), has_finished })
}
