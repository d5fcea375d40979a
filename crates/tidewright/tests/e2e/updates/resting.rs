//! Workloads that will not roll are ready with a note, but never with too few ready Pods.

use serde_json::json;

use super::{daemon_set, stateful_set, with_image};
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_change_that_will_not_roll_ends_with_a_note() {
    let user = User::new("resting");
    let partitioned = json!({"rollingUpdate": {"partition": 1}});
    let workloads = [
        deployment("paused", 1),
        daemon_set("daemon").with("/spec/updateStrategy/type", "OnDelete"),
        stateful_set("manual", 1).with("/spec/updateStrategy/type", "OnDelete"),
        stateful_set("canary", 2).with("/spec/updateStrategy", partitioned),
    ];
    user.want(&workloads);
    user.run("apply app app.yaml").omits("warning");
    let mut changed = workloads.map(|workload| with_image(workload, "app:2")).to_vec();
    changed[0]["spec"]["paused"] = json!(true);
    changed.push(job("later").with("/spec/suspend", true));
    user.want(&changed);
    user.run("apply app app.yaml --timeout 90s").says("paused has 0 of 1 replicas updated; it is paused");
    user.run("status app")
        .says("paused  has 0 of 1 replicas updated; it is paused")
        .says("daemon  has 0 of 1 Pods updated; the others are replaced only when they are deleted")
        .says("manual  has 0 of 1 replicas updated; the others")
        .says("canary  has 1 of 2 replicas updated; its partition of 1")
        .says("later  is suspended")
        .says("Nothing is blocking");
}

#[test]
fn without_its_ready_pods_it_is_not_ready() {
    let scene = Scene::shared("resting-short");
    scene.start("held", json!({}), &[stateful_set("db", 1).with("/spec/updateStrategy/type", "OnDelete").held()]);
    scene.start("paused", json!({}), &[deployment("api", 1).with("/spec/paused", true)]);
    scene.await_state("held", "Processing", "has 0 of 1 replicas ready");
    scene.await_state("paused", "Error", "is paused before its first rollout");
    scene.release_pods();
    scene.await_ready("held");
    scene.upgrade("paused", &[deployment("api", 1)]);
}
