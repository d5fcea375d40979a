//! The Pods and warnings of one namespace, and which object each of their troubles belongs to.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use tidewright_engine::ObjectKey;

use super::symptoms::{self, Symptom};
use super::{Cause, Outlook};
use crate::Reflector;
use crate::follow::Event;

/// A custom resource may own another, which owns a Deployment, which owns a ReplicaSet.
const DEEPEST: usize = 6;

/// An object by a reference to it.
#[derive(Clone, PartialEq)]
pub(super) struct Reference {
    pub api_version: Box<str>,
    pub kind: Arc<str>,
    pub name: Arc<str>,
    pub uid: Arc<str>,
}

impl Reference {
    fn of(value: &Value) -> Option<Self> {
        let [api_version, kind, name, uid] = ["apiVersion", "kind", "name", "uid"].map(|field| value[field].as_str());
        Some(Self { api_version: api_version?.into(), kind: kind?.into(), name: name?.into(), uid: uid?.into() })
    }

    pub fn group_and_version(&self) -> (&str, &str) {
        self.api_version.split_once('/').unwrap_or(("", &self.api_version))
    }
}

/// What an object's metadata says of its place.
#[derive(Default, PartialEq)]
pub(super) struct Lineage {
    owner: Option<Reference>,
    edition: Option<Arc<str>>,
}

impl Lineage {
    pub fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let owners = || metadata["ownerReferences"].as_array().into_iter().flatten();
        let owner = owners().find(|owner| owner["controller"] == true).or_else(|| owners().next());
        let editions = [
            &metadata["labels"]["pod-template-generation"],
            &metadata["labels"]["controller-revision-hash"],
            &metadata["annotations"]["deployment.kubernetes.io/revision"],
        ];
        Self {
            owner: owner.and_then(Reference::of),
            edition: editions.into_iter().find_map(Value::as_str).map(Arc::from),
        }
    }
}

struct Pod {
    resource_version: String,
    name: Arc<str>,
    lineage: Lineage,
    created: Box<str>,
    is_ailing: bool,
    has_containers: bool,
    symptom: Option<Symptom>,
}

struct Warning {
    resource_version: String,
    about: Reference,
    at: Box<str>,
    symptom: Symptom,
}

/// A member to find the cause for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Patient {
    pub uid: Arc<str>,
    pub edition: Option<Arc<str>>,
}

pub(super) struct Scene {
    namespace: Arc<str>,
    pods: Reflector<Arc<str>, Pod>,
    warnings: Reflector<Arc<str>, Warning>,
    /// Of the objects between Pods and members, by UID.
    pub lineages: HashMap<Arc<str>, Lineage>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Scene {
    pub fn new(namespace: Arc<str>) -> Self {
        let (pods, warnings) =
            (Reflector::new(|it: &Pod| &it.resource_version), Reflector::new(|it: &Warning| &it.resource_version));
        Self { namespace, pods, warnings, lineages: HashMap::new() }
    }

    pub fn take_pod(&mut self, event: &Event) {
        let summary = |raw: &RawValue| {
            let pod: Value = serde_json::from_str(raw.get()).ok()?;
            let metadata = &pod["metadata"];
            let is_ailing = !symptoms::is_ready(&pod) && metadata["deletionTimestamp"].is_null();
            let mut containers = ["initContainerStatuses", "containerStatuses"]
                .iter()
                .filter_map(|it| pod["status"][it].as_array())
                .flatten();
            let summary = Pod {
                resource_version: text(&metadata["resourceVersion"]).to_owned(),
                name: text(&metadata["name"]).into(),
                lineage: Lineage::of(&pod),
                created: text(&metadata["creationTimestamp"]).into(),
                is_ailing,
                has_containers: containers.any(|container| container["state"]["waiting"].is_null()),
                symptom: is_ailing.then(|| symptoms::of_pod(&pod)).flatten(),
            };
            Some((text(&metadata["uid"]).into(), summary))
        };
        self.pods.take(event, event.object().and_then(summary));
    }

    pub fn take_warning(&mut self, event: &Event) {
        let summary = |raw: &RawValue| {
            let warning: Value = serde_json::from_str(raw.get()).ok()?;
            let summary = Warning {
                resource_version: text(&warning["metadata"]["resourceVersion"]).to_owned(),
                about: Reference::of(&warning["involvedObject"])?,
                at: warning["lastTimestamp"].as_str().or(warning["metadata"]["creationTimestamp"].as_str())?.into(),
                symptom: symptoms::of_event(&warning)?,
            };
            Some((text(&warning["metadata"]["uid"]).into(), summary))
        };
        self.warnings.take(event, event.object().and_then(summary));
    }

    /// A rollback gives an old ReplicaSet a new revision.
    pub fn forget_children_of(&mut self, uid: &str) {
        self.lineages.retain(|_, lineage| lineage.owner.as_ref().is_none_or(|owner| &*owner.uid != uid));
    }

    /// Each trouble with the object that has it, and that object's lineage if it is known.
    fn troubles(&self) -> Vec<(Reference, &Symptom, Option<&Lineage>)> {
        let mut latest = HashMap::<&str, &Warning>::new();
        for warning in self.warnings.values() {
            let known = latest.entry(&warning.about.uid).or_insert(warning);
            if (&warning.at, &warning.resource_version) > (&known.at, &known.resource_version) {
                *known = warning;
            }
        }
        let mut troubles = Vec::new();
        for (uid, pod) in self.pods.iter() {
            // A warning outlives its cause. One that kept containers from starting, or a Pod from being made, is over then.
            let warned = latest.remove(&**uid).map(|warning| &warning.symptom);
            let warned = warned.filter(|symptom| symptom.container.is_some() == pod.has_containers);
            if let Some(owner) = pod.lineage.owner.as_ref().map(|owner| &*owner.uid)
                && latest.get(owner).is_some_and(|warning| warning.at < pod.created)
            {
                latest.remove(owner);
            }
            let own = pod.symptom.as_ref();
            if let Some(symptom) =
                own.filter(|it| it.outlook > Outlook::Usual).or(warned).or(own).filter(|_| pod.is_ailing)
            {
                let reference = Reference {
                    api_version: "v1".into(),
                    kind: "Pod".into(),
                    name: pod.name.clone(),
                    uid: uid.clone(),
                };
                troubles.push((reference, symptom, Some(&pod.lineage)));
            }
        }
        let others = latest.into_values().filter(|warning| &*warning.about.kind != "Pod");
        troubles.extend(others.map(|it| (it.about.clone(), &it.symptom, self.lineages.get(&it.about.uid))));
        troubles
    }

    /// The weightiest cause beneath each patient, and the objects whose lineage would have to be read to find more.
    pub fn survey(&mut self, patients: &HashMap<Arc<str>, &Patient>) -> (HashMap<Arc<str>, Cause>, Vec<Reference>) {
        let (mut causes, mut unknown, mut used) = (HashMap::<_, Cause>::new(), HashMap::new(), HashSet::new());
        for (culprit, symptom, mut lineage) in self.troubles() {
            let (mut object, mut edition) = (&culprit, None);
            for _ in 0..DEEPEST {
                if let Some(patient) = patients.get(&object.uid) {
                    let is_old = patient.edition.as_ref().zip(edition).is_some_and(|(latest, own)| latest != own);
                    let cause = self.cause(&culprit, symptom, is_old);
                    if causes.get(&object.uid).is_none_or(|known| weight(known) < weight(&cause)) {
                        causes.insert(object.uid.clone(), cause);
                    }
                }
                used.insert(object.uid.clone());
                let Some(known) = lineage else {
                    unknown.extend((!patients.contains_key(&object.uid)).then(|| (object.uid.clone(), object.clone())));
                    break;
                };
                let Some(owner) = &known.owner else { break };
                (object, edition, lineage) = (owner, edition.or(known.edition.as_ref()), self.lineages.get(&owner.uid));
            }
        }
        self.lineages.retain(|uid, _| used.contains(uid));
        (causes, unknown.into_values().collect())
    }

    fn cause(&self, culprit: &Reference, symptom: &Symptom, is_old: bool) -> Cause {
        let Symptom { container, has_restarted, reason, detail, outlook } = symptom.clone();
        let object = ObjectKey::new(culprit.group_and_version().0, &culprit.kind, Some(&self.namespace), &culprit.name);
        let outlook = if is_old { outlook.min(Outlook::MayPass) } else { outlook };
        Cause { object, uid: culprit.uid.clone(), container, has_restarted, reason, detail, outlook, is_old }
    }
}

/// The name decides between equals, so that the message does not flicker.
fn weight(cause: &Cause) -> impl Ord {
    (cause.outlook, !cause.is_old, std::cmp::Reverse(&cause.object.name))
}
