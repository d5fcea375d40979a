//! Many disturbed runs, each chosen by a seed. `docs/safety.md` has the settings.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::thread::scope;

use fastrand::Rng;
use serde_json::Value;
use tidewright_sandbox::Options;

use super::course::{Course, Outcome, PLAIN, WITH_ROLLBACK};
use super::import::Import;
use super::meeting::{Guest, Host};
use super::outage::Outage;
use super::restore::Restore;
use super::strike::{FAULTS, Fault, Moment};
use crate::harness::manifests::{CRD, crd};
use crate::harness::*;
use crate::owners::Sort;
use crate::sources::support::Server;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trial {
    Delivery(Fault),
    Rollback,
    Import,
    SourceOutage,
    ServerRestart,
    RestoredEtcd,
}

/// Seeds take these in turn.
const TRIALS: [Trial; 15] = [
    Trial::Delivery(FAULTS[0]),
    Trial::Delivery(FAULTS[1]),
    Trial::Delivery(FAULTS[2]),
    Trial::Delivery(FAULTS[3]),
    Trial::Delivery(FAULTS[4]),
    Trial::Delivery(FAULTS[5]),
    Trial::Delivery(FAULTS[6]),
    Trial::Rollback,
    Trial::Rollback,
    Trial::Import,
    Trial::Import,
    Trial::SourceOutage,
    Trial::SourceOutage,
    Trial::ServerRestart,
    Trial::RestoredEtcd,
];

/// Each control plane has one restart and one restore, which its runs of those sorts share.
const SEEDS_PER_CONTROL_PLANE: usize = 200;

const OWNERS: [Sort; 2] = [Sort::Component, Sort::NamespacedDeployer];

fn trial_of(seed: u64) -> Trial {
    TRIALS[seed as usize % TRIALS.len()]
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn control_plane() -> Arc<World> {
    World::with(Options { crds: tidewright_api::crds(), registry: true, ..Options::default() })
}

struct Soak {
    /// For each of [`OWNERS`]: without a rollback, and with one.
    undisturbed: [[Vec<Outcome>; 2]; 2],
    web: Server,
    /// By seed: whether it passed.
    verdicts: Mutex<BTreeMap<u64, bool>>,
}

impl Soak {
    fn new(world: &Arc<World>) -> Self {
        let run = |sort, phases: &[_]| {
            let course = Course::new(world.scene("undisturbed"), sort);
            Vec::from_iter(phases.iter().map(|phase| course.pass(*phase)))
        };
        let undisturbed = scope(|threads| {
            let running = OWNERS.map(|sort| [PLAIN, WITH_ROLLBACK].map(|it| threads.spawn(move || run(sort, it))));
            running.map(|pair| pair.map(|thread| thread.join().unwrap()))
        });
        for [plain, with_rollback] in &undisturbed {
            let counts = |course: &[Outcome]| Vec::from_iter(course.iter().map(|outcome| outcome.objects.len()));
            assert_eq!((counts(plain), counts(with_rollback)), (vec![7, 9, 2], vec![7, 9, 8, 2]), "{undisturbed:#?}");
            assert!(with_rollback[2].objects.contains(&plain[0].objects[0]), "{with_rollback:#?}");
        }
        Self { undisturbed, web: Server::start(), verdicts: Mutex::default() }
    }

    fn run(&self, world: &Arc<World>, seed: u64, guest: Option<Guest>) {
        let (trial, owner, rng) = (trial_of(seed), seed as usize % 2, &mut Rng::with_seed(seed));
        let (sort, [plain, with_rollback]) = (OWNERS[owner], &self.undisturbed[owner]);
        let scene = world.scene(&format!("seed-{seed}"));
        let course = |how: &dyn std::fmt::Debug, scene| {
            println!("FAULT_SEED={seed}: {trial:?} of a {sort:?}, {how:?}");
            Course::new(scene, sort)
        };
        let moment = Moment::within(&plain[rng.usize(..plain.len())], rng);
        match trial {
            Trial::Delivery(fault) => course(&moment, scene).with_fault(plain, moment, fault),
            Trial::Rollback => {
                let (moment, fault) = (Moment::within(&with_rollback[2], rng), rng.choice(FAULTS).unwrap());
                course(&(fault, moment), scene).with_fault(with_rollback, moment, fault);
            }
            Trial::Import => {
                let import = Import::random(sort == Sort::Component, rng);
                println!("FAULT_SEED={seed}: {import:?}");
                import.run(scene);
            }
            Trial::SourceOutage => {
                let outage = Outage::random(sort, rng);
                course(&outage, scene).with_outage(plain, outage, &self.web);
            }
            Trial::ServerRestart => course(&moment, scene).with_server_restart(plain, moment, &guest.unwrap()),
            Trial::RestoredEtcd => {
                let restore = Restore::random(&plain[1], rng);
                course(&restore, scene).with_restore(plain, restore, &guest.unwrap());
            }
        }
    }

    fn judge(&self, world: &Arc<World>, seed: u64, guest: Option<Guest>) {
        let has_passed = catch_unwind(AssertUnwindSafe(|| self.run(world, seed, guest))).is_ok();
        if !has_passed {
            println!("FAULT_SEED={seed} has failed");
        }
        self.verdicts.lock().unwrap().insert(seed, has_passed);
    }

    /// Runs those of `seeds` that are of this sort all at once, while `host` does to the control plane what they share.
    fn together(&self, world: &Arc<World>, seeds: &[u64], trial: Trial, host: impl FnOnce(Host)) {
        let seeds = Vec::from_iter(seeds.iter().filter(|seed| trial_of(**seed) == trial));
        if seeds.is_empty() {
            return;
        }
        println!("{} runs share one {trial:?}", seeds.len());
        // A host that fails leaves its guests failed, and the soak goes on.
        let _ = catch_unwind(AssertUnwindSafe(|| {
            scope(|threads| {
                let mut meeting = Host::default();
                for seed in seeds {
                    let guest = meeting.invite();
                    threads.spawn(move || self.judge(world, *seed, Some(guest)));
                }
                host(meeting);
            });
        }));
    }

    fn run_all(&self, world: &Arc<World>, seeds: &[u64], at_once: u64) {
        let is_alone = |seed: &&u64| !matches!(trial_of(**seed), Trial::ServerRestart | Trial::RestoredEtcd);
        let queue = Mutex::new(seeds.iter().filter(is_alone));
        let work = || std::iter::from_fn(|| queue.lock().unwrap().next()).for_each(|it| self.judge(world, *it, None));
        scope(|threads| (0..at_once).for_each(|_| drop(threads.spawn(work))));

        self.together(world, seeds, Trial::ServerRestart, |mut host| {
            // The first meeting lets all operators go on at once, so that the restart finds each of them writing.
            host.meet(|| ());
            host.meet(|| block_on(world.sandbox.restart_api_server()).unwrap());
        });
        // Last, since the simulated node is of no use afterwards.
        self.together(world, seeds, Trial::RestoredEtcd, |mut host| {
            let snapshot = world.sandbox.dir().join("snapshot");
            host.meet(|| drop(world.etcdctl(&["snapshot", "save", snapshot.to_str().unwrap()], "")));
            host.meet(|| block_on(world.sandbox.restore_etcd(&snapshot, || ())).unwrap());
        });
    }
}

#[test]
fn every_disturbed_run_ends_in_the_same_objects_as_an_undisturbed_one() {
    let (first, runs) = (setting("FAULT_SEED", 0), setting("FAULT_RUNS", TRIALS.len() as u64));
    let at_once = setting("FAULT_AT_ONCE", (runs / 4).clamp(1, 12));
    let mut soak = None;
    for seeds in Vec::from_iter(first..first + runs).chunks(SEEDS_PER_CONTROL_PLANE) {
        let world = control_plane();
        soak.get_or_insert_with(|| Soak::new(&world)).run_all(&world, seeds, at_once);
    }
    let verdicts = soak.expect("FAULT_RUNS is at least 1").verdicts.into_inner().unwrap();
    let mut sorts = TRIALS.to_vec();
    sorts.dedup();
    for sort in sorts {
        let of_sort = Vec::from_iter(verdicts.iter().filter(|(seed, _)| trial_of(**seed) == sort).map(|it| *it.1));
        println!("{sort:?}: {} runs, {} failed", of_sort.len(), of_sort.iter().filter(|passed| !**passed).count());
    }
    let failed = Vec::from_iter((first..first + runs).filter(|seed| verdicts.get(seed) != Some(&true)));
    assert!(failed.is_empty(), "these seeds fail, and FAULT_SEED=N FAULT_RUNS=1 replays one: {failed:?}");
}

#[test]
fn a_crd_that_a_killed_server_left_half_established_is_established_by_the_next() {
    let world = World::empty();
    let scene = world.scene("halfway");
    let is_established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
    let is_served =
        |crd: &Value| crd["status"]["conditions"].as_array().is_some_and(|it| it.iter().any(is_established));
    scene.apply(&crd().to_string());
    scene.await_that("CustomResourceDefinition", CRD, is_served);

    let snapshot = world.sandbox.dir().join("snapshot");
    world.etcdctl(&["snapshot", "save", snapshot.to_str().unwrap()], "");
    let key = format!("/registry/apiextensions.k8s.io/customresourcedefinitions/{}", scene.expand(CRD));
    let set_back = || {
        let mut stored: Value = serde_json::from_str(&world.etcdctl(&["get", &key, "--print-value-only"], "")).unwrap();
        let conditions = stored["status"]["conditions"].as_array_mut().unwrap();
        let condition = conditions.iter_mut().find(|it| is_established(it)).unwrap();
        (condition["status"], condition["reason"]) = ("False".into(), "Installing".into());
        world.etcdctl(&["put", &key], &stored.to_string());
    };
    block_on(world.sandbox.restore_etcd(&snapshot, set_back)).unwrap();
    scene.await_that("CustomResourceDefinition", CRD, is_served);
}
