//! Two replicas, and what ends the leader.

use serde_json::json;

use super::replica::{Replica, unserved_scene};
use crate::harness::manifests::*;
use crate::harness::*;

fn pair(scene: &Scene, lease_duration: &str) -> (Replica, Replica) {
    let start = || Replica::confined_to(scene, &["--leader-elect", "--leader-election-lease-duration", lease_duration]);
    (start().running(), start().standing_by())
}

#[test]
fn when_the_leader_is_killed_in_mid_wave_the_other_replica_finishes_the_delivery() {
    let scene = unserved_scene("killed");
    let (leader, standby) = pair(&scene, "9s");
    let members = [
        job("migrate").set("apply-order", -1),
        deployment("db", 1).held(),
        config_map("late", "1").set("apply-order", 1),
    ];
    scene.start("app", json!({}), &members);
    scene.await_state("app", "Processing", "Deployment $NS/db");
    let before = [scene.get("Job", "migrate"), scene.get("Deployment", "db")];
    assert_eq!(standby.writes(), []);

    leader.process.kill();
    assert!(!scene.exists("ConfigMap", "late"));
    scene.release_pods();
    assert_eq!(scene.await_ready("app")["status"]["revision"], 1);
    let after = [scene.get("Job", "migrate"), scene.get("Deployment", "db")];
    assert_eq!(after.each_ref().map(uid), before.each_ref().map(uid));
    let of_members = standby.writes().into_iter().filter(|it| it.group != "core.cs.sap.com" && it.resource != "events");
    assert_eq!(of_members.map(|write| write.name).collect::<Vec<_>>(), ["late"]);
}

#[test]
fn a_clean_stop_hands_over_without_waiting_for_the_lease_or_for_the_next_try() {
    let scene = unserved_scene("handover");
    let (leader, standby) = pair(&scene, "10h");
    assert_eq!([&leader, &standby].map(|it| it.metric("leader_election_master_status", &[])), [1.0, 0.0]);
    leader.stop();
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    assert_eq!(standby.metric("tidewright_active", &[]), 1.0);
}

#[test]
fn a_leader_that_was_paused_writes_nothing_when_it_wakes_and_can_lead_again_later() {
    let scene = unserved_scene("paused");
    let (first, second) = pair(&scene, "9s");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.await_event("Ready", "ready");
    first.process.signal(libc::SIGSTOP);
    // What the paused leader finds in its watches would make it undo the upgrade.
    scene.delete("ConfigMap", "a");
    scene.upgrade("app", &[config_map("b", "1")]);

    let before = first.writes();
    first.process.signal(libc::SIGCONT);
    let first = first.standing_by();
    let_time_pass();
    assert_eq!(first.writes(), before);
    second.stop();
    scene.upgrade("app", &[config_map("c", "1")]);
    assert!(!scene.exists("ConfigMap", "a") && !scene.exists("ConfigMap", "b"));
}
