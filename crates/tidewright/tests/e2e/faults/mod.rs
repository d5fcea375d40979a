//! Installs, upgrades and deletes while something goes wrong, and compares with a run in which nothing does.
//!
//! `FAULT_RUNS` sets the number of runs, and `FAULT_SEED` the seed of the first. A seed chooses fault, owner and moment.

pub mod proxy;
mod registry;
mod rollback;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use fastrand::Rng;
use serde_json::{Value, json};

use self::proxy::{Proxy, Spoiled};
use self::registry::Relay;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::{ALL_VERBS, Chain};
use crate::owners::{Owner, Sort};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill,
    Spoil(Spoiled),
    ExpiredWatches,
    RevokedRights,
    ServerRestart,
    Registry { hangs: bool },
}

const FAULTS: [Fault; 11] = [
    Fault::Kill,
    Fault::Spoil(Spoiled::CutInTheReply),
    Fault::ExpiredWatches,
    Fault::Spoil(Spoiled::Status(500)),
    Fault::RevokedRights,
    Fault::Registry { hangs: false },
    Fault::Spoil(Spoiled::Status(429)),
    Fault::Kill,
    Fault::Spoil(Spoiled::CutBeforeTheServer),
    Fault::Registry { hangs: true },
    Fault::ServerRestart,
];

fn revision(number: u32) -> Vec<Value> {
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

/// The objects, without what differs from one namespace to the next.
fn snapshot(scene: &Scene) -> Vec<String> {
    let mut kinds = vec!["ConfigMap", "Deployment", "Service"];
    kinds.extend(scene.exists("CustomResourceDefinition", CRD).then_some(WIDGET));
    let mut lines = vec![format!("{kinds:?}")];
    for mut object in kinds.into_iter().flat_map(|kind| scene.list(kind)) {
        if let Some(spec) = object["spec"].as_object_mut() {
            spec.retain(|field, _| !field.starts_with("clusterIP"));
        }
        let metadata = &object["metadata"];
        let labels: Vec<_> = metadata["labels"].as_object().into_iter().flat_map(|labels| labels.keys()).collect();
        let references = metadata["ownerReferences"].as_array().map(Vec::len);
        if metadata["name"] != "kube-root-ca.crt" {
            lines.push(format!(
                "{} {labels:?} {references:?} {} {} {}",
                metadata["name"], metadata["deletionTimestamp"], object["data"], object["spec"]
            ));
        }
    }
    lines
}

struct Rig {
    world: Arc<World>,
    proxy: Arc<Proxy>,
    relay: Arc<Relay>,
    registry: String,
}

/// After the install, the upgrade and the deletion: the objects, and how many members were written.
type Course = Vec<(Vec<String>, usize)>;

impl Rig {
    fn run(&self, sort: Sort, mut disturb: impl FnMut(&Owner, usize, &dyn Fn())) -> Course {
        let mut owner = Owner::new(sort, Chain::new(self.world.scene("faults")));
        owner.read_through = Some(self.registry.clone());
        let phase = |phase: usize| {
            self.proxy.state().written.clear();
            disturb(&owner, phase, &|| {
                if phase < 2 { owner.want(&revision(phase as u32 + 1)) } else { owner.start_removal() }
            });
            if phase < 2 {
                owner.await_settled()
            } else {
                owner.await_removal()
            }
            (snapshot(&owner), self.proxy.state().written.len())
        };
        let course = (0..3).map(phase).collect();
        owner.retire();
        course
    }

    fn spoil_registry(&self, owner: &Owner, hangs: bool, start: &dyn Fn()) {
        let (before, spoiled) = (snapshot(owner), self.relay.spoiled.load(SeqCst));
        self.relay.hangs.store(hangs, SeqCst);
        self.relay.truncates.store(true, SeqCst);
        start();
        eventually("a spoiled blob", || (self.relay.spoiled.load(SeqCst) > spoiled).then_some(()).ok_or(String::new()));
        let_time_pass();
        assert_eq!(snapshot(owner), before);
        self.relay.truncates.store(false, SeqCst);
        self.relay.hangs.store(false, SeqCst);
    }

    /// Strikes when the operator has written `moment` members and is about to write the next.
    fn strike(&self, owner: &Owner, fault: Fault, moment: usize, start: &dyn Fn()) {
        let until = |what, holds: &dyn Fn(&proxy::State) -> bool| {
            eventually(what, || holds(&self.proxy.state()).then_some(()).ok_or(String::new()))
        };
        let go_on = || {
            let mut state = self.proxy.state();
            (state.hold_after, state.is_holding) = (None, false);
        };
        self.proxy.state().hold_after = Some(moment);
        start();
        until("the moment to strike", &|state| state.is_holding);
        match fault {
            Fault::Kill => {
                self.world.kill_operator();
                go_on();
                self.world.start_operator(&[]);
            }
            Fault::Spoil(how) => {
                self.proxy.state().spoil = vec![how; 1 + moment % 4 * 2];
                go_on();
                until("the requests to be spoiled", &|state| state.spoil.is_empty());
            }
            Fault::ExpiredWatches => {
                self.proxy.state().is_deaf = true;
                go_on();
                let_time_pass();
                self.proxy.expire_watches();
            }
            Fault::RevokedRights => {
                owner.grant(&["get"]);
                self.proxy.state().forbidden = 0;
                go_on();
                until("a refusal", &|state| state.forbidden > 0);
                owner.grant(&ALL_VERBS);
            }
            Fault::ServerRestart => {
                go_on();
                block_on(self.world.sandbox.restart_api_server()).unwrap();
            }
            Fault::Registry { .. } => unreachable!("it strikes before any write"),
        }
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn every_disturbed_run_ends_in_the_same_objects_as_an_undisturbed_one() {
    let world = World::without_operator();
    let (relay, registry) = Relay::before(world.sandbox.registry_address().unwrap());
    let rig = Rig { proxy: Proxy::before(&world), world, relay, registry };
    rig.world.start_operator(&[]);
    let sorts = [Sort::Component, Sort::NamespacedDeployer];
    let undisturbed = sorts.map(|sort| rig.run(sort, |_, _, start| start()));
    assert!(
        undisturbed.iter().all(|course| course.iter().map(|(objects, _)| objects.len()).eq([7, 9, 3])),
        "{undisturbed:#?}"
    );

    let first = setting("FAULT_SEED", 0);
    for seed in first..first + setting("FAULT_RUNS", FAULTS.len() as u64) {
        let (fault, mut rng) = (FAULTS[seed as usize % FAULTS.len()], Rng::with_seed(seed));
        let (sort, struck) = match fault {
            Fault::Registry { .. } => (1, rng.usize(..2)),
            _ => (seed as usize % 2, rng.usize(..3)),
        };
        let moment = rng.usize(..undisturbed[sort][struck].1);
        let phase = ["install", "upgrade", "deletion"][struck];
        println!("FAULT_SEED={seed}: {fault:?} in the {phase} of a {:?}, after {moment} members", sorts[sort]);
        let course = rig.run(sorts[sort], |owner, phase, start| match fault {
            _ if phase != struck => start(),
            Fault::Registry { hangs } => rig.spoil_registry(owner, hangs, start),
            _ => rig.strike(owner, fault, moment, start),
        });
        let objects = |course: &Course| json!(course.iter().map(|(objects, _)| objects).collect::<Vec<_>>());
        assert_eq!(objects(&course), objects(&undisturbed[sort]), "FAULT_SEED={seed}");
    }
}

#[test]
fn unrelated_objects_are_never_sent_to_the_operator_not_even_when_it_lists_again() {
    let world = World::without_operator();
    let (proxy, scene) = (Proxy::before(&world), world.scene("crowded"));
    let secret = |name: String, value: &str| object("v1", "Secret", &name).with("/stringData/key", value);
    world.start_operator(&[]);
    scene.deliver("app", json!({}), &(0..10).map(|number| secret(format!("own-{number}"), "1")).collect::<Vec<_>>());
    let bytes_to_recover = || {
        let_time_pass();
        proxy.state().is_deaf = true;
        scene.delete("Secret", "own-0");
        proxy.expire_watches();
        scene.await_exists("Secret", "own-0");
        let_time_pass();
        std::mem::take(&mut proxy.state().bytes)
    };
    bytes_to_recover();
    let alone = bytes_to_recover();
    for number in 0..300 {
        scene.apply_object("test", &secret(format!("other-{number}"), &"x".repeat(2048))).unwrap();
    }
    let crowded = bytes_to_recover();
    // Even the metadata of the others would be more than twice this.
    assert!(crowded < alone + 50_000, "{alone} bytes alone, and {crowded} among others");
}
