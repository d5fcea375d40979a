//! The operator or the API server stops and starts again.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn after_a_kill_the_operator_carries_on_from_the_inventory() {
    let world = World::private(&[]);
    let (halfway, settled, drifted, expired) =
        (world.scene("halfway"), world.scene("settled"), world.scene("drifted"), world.scene("expired"));
    halfway.start("app", json!({}), &[config_map("early", "1").set("apply-order", -1), deployment("db", 1).held()]);
    halfway.await_state("app", "Processing", "Deployment $NS/db");
    let ttl = job("ttl").with("/spec/ttlSecondsAfterFinished", 0);
    settled.deliver(
        "app",
        json!({}),
        &[deployment("api", 1), job("purged").set("purge-order", 0), ttl.clone(), crd(), widget("w")],
    );
    drifted.deliver("app", json!({}), &[config_map("edited", "1"), config_map("deleted", "1")]);
    expired.start("app", json!({}), &[ttl.held()]);
    expired.await_state("app", "Processing", "Job $NS/ttl has not completed");
    settled.await_gone("Job", "ttl");
    let_time_pass();

    world.kill_operator();
    let before = settled.requests().len();
    halfway.publish("app", &[config_map("instead", "1")]);
    drifted.patch("ConfigMap", "edited", json!({"data": {"key": "2"}}));
    drifted.delete("ConfigMap", "deleted");
    expired.release_pods();
    expired.await_gone("Job", "ttl");
    world.start_operator(&[]);

    halfway.await_ready("app");
    assert!(!halfway.exists("ConfigMap", "early") && !halfway.exists("Deployment", "db"));
    drifted.await_that("ConfigMap", "edited", |object| object["data"]["key"] == "1");
    drifted.await_exists("ConfigMap", "deleted");
    expired.await_state("app", "Error", "Job $NS/ttl removed itself before its outcome was seen");
    let_time_pass();
    assert_eq!(settled.requests()[before..], []);

    block_on(world.sandbox.restart_api_server()).unwrap();
    drifted.patch("ConfigMap", "edited", json!({"data": {"key": "3"}}));
    drifted.await_that("ConfigMap", "edited", |object| object["data"]["key"] == "1");
    drifted.upgrade("app", &[config_map("edited", "4")]);
}

#[test]
fn an_inventory_without_fingerprints_is_taken_as_it_is() {
    let world = World::private(&[]);
    let scene = world.scene("plain-inventory");
    let mut component = scene.deliver("app", json!({}), &[config_map("a", "1").set("update-policy", "recreate")]);
    world.kill_operator();
    let entry = component["status"]["inventory"][0].as_object_mut().unwrap();
    entry.retain(|field, _| !["uid", "fingerprint", "appliedVersion"].contains(&field.as_str()));
    scene.patch("Component", "app/status", json!({"status": component["status"]}));

    world.start_operator(&["--dependent-events"]);
    scene.await_that("Component", "app", |app| app["status"]["inventory"][0]["fingerprint"].is_string());
    assert_eq!(scene.member_writes().len(), 1);
    scene.remove("app");
    assert_eq!(scene.await_event("Deleted", "/a deleted")["involvedObject"]["kind"], "ConfigMap");
}
