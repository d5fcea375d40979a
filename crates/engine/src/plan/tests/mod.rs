//! The planner alone, with a map for a cluster.

mod applying;
mod hooks;
mod removing;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::lifecycle::Start;
use crate::*;

const CRD: &str = "apiextensions.k8s.io/v1 CustomResourceDefinition widgets.example.com";

/// `what` is `apiVersion Kind name`. Annotations are named without their prefix.
fn manifest(what: &str, annotations: &[(&str, &str)]) -> Value {
    let [api_version, kind, name] = what.split(' ').collect::<Vec<_>>()[..] else { panic!("{what}") };
    let annotations: BTreeMap<_, _> =
        annotations.iter().map(|(key, value)| (format!("component-operator.cs.sap.com/{key}"), value)).collect();
    let mut manifest =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "annotations": annotations}});
    if what == CRD {
        manifest["spec"] =
            json!({"group": "example.com", "names": {"kind": "Widget"}, "versions": [{"name": "v1", "served": true}]});
    }
    manifest
}

fn config_map(name: &str, annotations: &[(&str, &str)]) -> Value {
    manifest(&format!("v1 ConfigMap {name}"), annotations)
}

struct Bench {
    settings: Settings,
    situation: Situation,
    /// By name, which these tests keep unique.
    objects: BTreeMap<String, (ObjectKey, Value)>,
    now: Timestamp,
    writes: u64,
}

impl Bench {
    fn new() -> Self {
        let now = Timestamp::UNIX_EPOCH;
        let settings = Settings::new(Marks::owner_id("cluster/shop/app".to_owned()), "shop");
        Self {
            settings,
            situation: Situation::new(Inventory::default(), now),
            objects: BTreeMap::new(),
            now,
            writes: 0,
        }
    }

    fn inventory(&mut self) -> &mut Inventory {
        self.situation.inventory_mut()
    }

    fn desired(&self, manifests: &[Value]) -> Desired {
        self.check(manifests).unwrap()
    }

    /// A manifest may give its origin in a field of that name.
    fn check(&self, manifests: &[Value]) -> Result<Desired, crate::InputError> {
        let origin = |body: &Value| body["origin"].as_str().unwrap_or("test").to_owned();
        let manifests: Vec<_> =
            manifests.iter().map(|body| Manifest { origin: origin(body), body: body.clone() }).collect();
        let scope = |kind: &GroupKind| {
            if kind.kind.ends_with("Definition") || &*kind.kind == "Namespace" {
                Scope::Cluster
            } else {
                Scope::Namespaced
            }
        };
        let scopes: Scopes =
            crate::kinds_to_resolve(&manifests).into_iter().map(|key| (key.clone(), scope(&key.0))).collect();
        Desired::new(manifests, self.settings.clone(), &scopes)
    }

    /// The writes of one pass, with `|` between those that wait for each other, and then how the pass ended.
    fn deliver(&mut self, manifests: &[Value]) -> String {
        self.pass(Goal::Deliver(&self.desired(manifests)))
    }

    fn remove(&mut self, last: Option<&Desired>) -> String {
        self.pass(Goal::Remove { settings: &self.settings.clone(), last, keep_all: false })
    }

    fn pass(&mut self, goal: Goal) -> String {
        self.situation.forget_objects();
        self.situation.begin_pass(Some("shop".into()));
        let mut rounds = Vec::new();
        loop {
            let mut forgetful = self.situation.clone();
            forgetful.inventory_mut();
            let (planned, anew) = (self.situation.plan(goal, self.now), forgetful.plan(goal, self.now));
            assert_eq!((&planned.steps, &planned.next), (&anew.steps, &anew.next), "the memo changes the plan");
            if planned.steps.is_empty() {
                let end = match planned.next {
                    Next::Settled => "settled".to_owned(),
                    Next::Wait(wait) => wait.to_string(),
                    Next::Refused(refusal) => format!("refused: {refusal}"),
                };
                return format!("{} => {end}", rounds.join(" | ")).trim().to_owned();
            }
            let mut round = Vec::new();
            for step in &planned.steps {
                let (verb, outcome) = self.execute(step);
                round.extend(step.key().filter(|_| !step.only_reads()).map(|key| format!("{verb} {}", key.name)));
                self.situation.record(step, outcome, self.now);
            }
            rounds.extend(Some(round.join(", ")).filter(|round| !round.is_empty()));
            assert!(rounds.len() < 50, "the pass does not end: {rounds:?}");
        }
    }

    fn live(&self, key: &ObjectKey) -> Option<Arc<Live>> {
        self.objects.get(&*key.name).map(|(key, object)| Arc::new(Live::of(key, object, Scheme::OWNER_ID)))
    }

    fn execute(&mut self, step: &Step) -> (&'static str, Outcome) {
        match step {
            Step::Read { key, .. } => ("", Outcome::Seen(self.live(key).map_or(Seen::Absent, Seen::Present))),
            Step::Count(census) => {
                let is_asked = |key: &ObjectKey| match census {
                    crate::Census::Contents { namespace, .. } => key.namespace.as_ref() == Some(namespace),
                    _ => &*key.kind == "Widget",
                };
                let asked = self.objects.values().filter(|(key, _)| is_asked(key));
                (
                    "",
                    Outcome::Counted(Ok(asked.filter_map(|(key, object)| census.count(key.clone(), object)).collect())),
                )
            }
            Step::Create { member, .. } if self.live(&member.key).is_some() => ("collide", Outcome::Outdated),
            Step::Create { member, .. } => ("create", self.store(member)),
            Step::Write { member, why: Why::Update, .. } => ("update", self.store(member)),
            Step::Write { member, why: Why::Adopt, .. } => ("adopt", self.store(member)),
            Step::Write { member, why: Why::Repair, .. } => ("repair", self.store(member)),
            Step::Write { live, .. } => ("check", Outcome::Unchanged(live.clone())),
            Step::Delete { key, .. } => ("delete", Outcome::Deleted(self.objects.remove(&*key.name).and(None))),
            Step::Recreate { member, .. } => {
                ("replace", Outcome::Deleted(self.objects.remove(&*member.key.name).and(None)))
            }
            Step::ReadClass(name) => ("", Outcome::BindsLate(&**name == "late")),
            Step::Release { .. } => ("release", Outcome::Done),
            other => panic!("unexpected {other:?}"),
        }
    }

    fn store(&mut self, member: &crate::Member) -> Outcome {
        self.writes += 1;
        let mut object = write::marked(member, &self.settings.marks);
        let earlier = self.live(&member.key).map(|live| live.uid.to_string());
        object["metadata"]["uid"] = json!(earlier.unwrap_or(self.writes.to_string()));
        object["metadata"]["resourceVersion"] = json!(self.writes.to_string());
        if member.key.is_crd() {
            object["status"] = conditions(&["Established", "NamesAccepted"]);
        }
        self.objects.insert(member.key.name.to_string(), (member.key.clone(), object));
        Outcome::Written { live: self.live(&member.key).unwrap(), editor: None }
    }

    fn object(&mut self, name: &str) -> &mut Value {
        &mut self.objects.get_mut(name).unwrap().1
    }

    fn complete(&mut self, job: &str) {
        self.object(job)["status"] = conditions(&["Complete"]);
    }

    /// Puts an object there that nobody owns, or `owner`.
    fn plant(&mut self, key: ObjectKey, owner: Option<&str>) {
        let object = json!({"metadata": {"uid": "planted", "labels": {Scheme::OWNER_ID.label: owner}}});
        self.objects.insert(key.name.to_string(), (key, object));
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
    }
}

fn conditions(names: &[&str]) -> Value {
    json!({"conditions": names.iter().map(|name| json!({"type": name, "status": "True"})).collect::<Vec<_>>()})
}
