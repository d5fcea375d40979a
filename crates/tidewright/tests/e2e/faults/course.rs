//! What an owner goes through in a run, and what must hold after each phase.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::{Value, json};
use tidewright_cluster::View;

use super::registry::Relay;
use super::rig::{Reach, Rig};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::{COMPONENT, Chain, DEPLOYER, REPOSITORY, RESOURCE};
use crate::owners::{Owner, Sort};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Install,
    Upgrade,
    Rollback,
    Deletion,
}

pub const PLAIN: &[Phase] = &[Phase::Install, Phase::Upgrade, Phase::Deletion];
pub const WITH_ROLLBACK: &[Phase] = &[Phase::Install, Phase::Upgrade, Phase::Rollback, Phase::Deletion];

pub fn revision(number: u32) -> Vec<Value> {
    let mut manifests = vec![
        config_map("changed", &number.to_string()).set("apply-order", -1),
        config_map(&format!("only-in-{number}"), "1").set("delete-order", -1),
        config_map("recreated", &number.to_string()).set("update-policy", "recreate"),
        config_map(&format!("orphan-{number}"), "1").set("delete-policy", "orphan"),
        deployment("api", 1).with("/spec/template/spec/containers/0/image", format!("app:{number}")),
        crd(),
        widget(&format!("w{number}")),
    ];
    manifests.extend((number == 2).then(|| service("api").set("apply-order", 1)));
    manifests
}

/// Each under a name such as `Service api`.
fn objects(scene: &Scene) -> BTreeMap<String, Value> {
    let mut lists = Vec::from(["ConfigMap", "Deployment", "Service"].map(|kind| (kind, scene.list(kind))));
    if let Some(definition) = scene.find("CustomResourceDefinition", CRD) {
        // Without discovery, which other runs keep changing.
        let path = scene.expand("/apis/$NS.example.com/v1/namespaces/$NS/widgets");
        let list = || block_on(scene.client().get(&path, View::Whole)).map_err(|error| error.to_string());
        let widgets = eventually("the widgets", list)["items"].as_array().unwrap().clone();
        lists.extend([("CustomResourceDefinition", vec![definition]), ("Widget", widgets)]);
    }
    let named = |kind: &str, object: Value| {
        let name = object["metadata"]["name"].as_str().unwrap().replace(&scene.namespace, "$NS");
        (name != "kube-root-ca.crt").then(|| (format!("{kind} {name}"), object))
    };
    lists.into_iter().flat_map(|(kind, list)| list.into_iter().filter_map(move |it| named(kind, it))).collect()
}

/// The objects, without what differs from one namespace to the next.
pub fn snapshot(scene: &Scene) -> Vec<String> {
    let line = |(name, mut object): (String, Value)| {
        if let Some(spec) = object["spec"].as_object_mut() {
            spec.retain(|field, _| !field.starts_with("clusterIP"));
        }
        let metadata = &object["metadata"];
        let labels: Vec<_> = metadata["labels"].as_object().into_iter().flat_map(|labels| labels.keys()).collect();
        let (references, end) = (metadata["ownerReferences"].as_array().map(Vec::len), &metadata["deletionTimestamp"]);
        format!("{name} {labels:?} {references:?} {end} {} {}", object["data"], object["spec"])
            .replace(&scene.namespace, "$NS")
    };
    objects(scene).into_iter().map(line).collect()
}

/// Of all objects but the one that asks to be recreated.
pub fn uids(scene: &Scene) -> BTreeMap<String, String> {
    let lasting = objects(scene).into_iter().filter(|(name, _)| name != "ConfigMap recreated");
    lasting.map(|(name, object)| (name, uid(&object).to_owned())).collect()
}

#[derive(Debug)]
pub struct Outcome {
    pub phase: Phase,
    pub objects: Vec<String>,
    pub members_written: usize,
}

/// One owner, in a rig of its own.
pub struct Course {
    pub rig: Rig,
    pub owner: Owner,
    pub relay: Relay,
    pub manifests: fn(u32) -> Vec<Value>,
    /// As they were after the last phase.
    pub uids: RefCell<BTreeMap<String, String>>,
}

impl Course {
    pub fn new(scene: Scene, sort: Sort) -> Self {
        let mut owner = Owner::new(sort, Chain::new(scene.world.scene_in(&scene.namespace)));
        let (relay, rig) = (Relay::before(&owner.registry), Rig::new(scene, Reach::Shard));
        owner.read_through = Some(relay.address.clone());
        rig.start_operator();
        Self { rig, owner, relay, manifests: revision, uids: RefCell::default() }
    }

    pub fn start(&self, phase: Phase) {
        let (kind, name) = self.owner.address();
        match phase {
            Phase::Install => {
                self.owner.want(&(self.manifests)(1));
                self.rig.assign(match self.owner.sort {
                    Sort::Component => &["Blueprint", "Component"],
                    _ => &[REPOSITORY, COMPONENT, RESOURCE, DEPLOYER],
                });
            }
            Phase::Upgrade => self.owner.want(&(self.manifests)(2)),
            Phase::Rollback => {
                let request = json!({"metadata": {"annotations": {"tidewright.dev/rollback": "previous"}}});
                self.owner.patch(kind, name, request);
            }
            Phase::Deletion => self.owner.start_removal(),
        }
    }

    /// Waits until the owner says that it is done, and checks that no object was replaced on the way.
    pub fn finish(&self, phase: Phase) -> Outcome {
        match phase {
            Phase::Install | Phase::Upgrade => self.owner.await_settled(),
            Phase::Rollback => drop(self.owner.await_status(|status| {
                let current = status["history"].as_array().and_then(|history| history.last());
                current.is_some_and(|it| it["rollbackTo"] == 1 && it["outcome"] == "Succeeded")
                    && status["rollback"]["to"] == 1
                    && status["rollbackRequest"].is_null()
            })),
            Phase::Deletion => self.owner.await_removal(),
        }
        let now = uids(&self.owner);
        for (name, before) in self.uids.replace(now.clone()) {
            assert!(now.get(&name).is_none_or(|uid| *uid == before), "{name} was replaced in the {phase:?}");
        }
        let members_written = std::mem::take(&mut self.rig.proxy.state().written).len();
        Outcome { phase, objects: snapshot(&self.owner), members_written }
    }

    pub fn pass(&self, phase: Phase) -> Outcome {
        self.start(phase);
        self.finish(phase)
    }

    /// Goes through the phases of an undisturbed run, each begun by `start`, and must come to the same objects.
    pub fn follow(&self, undisturbed: &[Outcome], start: impl Fn(Phase)) {
        for expected in undisturbed {
            start(expected.phase);
            assert_eq!(self.finish(expected.phase).objects, expected.objects, "after the {:?}", expected.phase);
        }
    }
}
