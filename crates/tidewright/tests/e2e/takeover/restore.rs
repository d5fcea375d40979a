//! A restore brings objects back without their status, and perhaps into another cluster.

use serde_json::{Value, json};
use tidewright_engine::Marks;

use crate::harness::manifests::*;
use crate::harness::*;

fn chart(value: &str) -> Value {
    let hook = |name: &str, hook: &str| {
        job(name).annotated("helm.sh/hook", hook).annotated("helm.sh/hook-delete-policy", "hook-succeeded").to_string()
    };
    json!({
        "Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}",
        "templates/seed.yaml": hook("seed", "post-install"),
        "templates/migrate.yaml": hook("migrate", "pre-install,pre-upgrade"),
        "templates/settings.yaml": config_map("settings", value).to_string(),
    })
}

fn wipe_status(scene: &Scene, name: &str) {
    let patch = json!([{"op": "replace", "path": "/status", "value": {"observedGeneration": -1}}]);
    scene.patch("Component", &format!("{name}/status"), patch);
}

#[test]
fn a_component_that_lost_its_status_rebuilds_its_inventory_and_runs_no_hook() {
    let world = World::private(&[]);
    let (scene, plain) = (world.scene("lost"), world.scene("lost-plain"));
    scene.publish_files("app", chart("1"));
    scene.component("app", json!({"adoptionPolicy": "Never"}));
    scene.await_ready("app");
    plain.deliver("app", json!({"deletePolicy": "Orphan"}), &[config_map("orphan", "1"), service("web")]);
    plain.upgrade("app", &[service("web")]);
    plain.component("app", json!({}));
    plain.await_ready("app");

    world.kill_operator();
    let writes = scene.member_writes();
    [&scene, &plain].iter().for_each(|scene| wipe_status(scene, "app"));
    world.start_operator(&[]);
    let component = scene.await_ready("app");
    assert_eq!(
        ["seed", "migrate", "settings"].map(|name| entry(&component, name)["phase"].clone()),
        ["Completed", "Completed", "Ready"]
    );
    assert_eq!(scene.member_writes(), writes);

    scene.publish_files("app", chart("2"));
    scene.await_ready("app");
    let later = scene.member_writes().split_off(writes.len());
    assert_eq!(later, ["patch jobs/migrate", "delete jobs/migrate", "patch configmaps/settings"]);

    plain.await_ready("app");
    plain.remove("app");
    assert_eq!([plain.exists("Service", "web"), plain.exists("ConfigMap", "orphan")], [false, true]);
}

#[test]
fn members_restored_from_a_former_cluster_are_ours_once_the_flag_names_it() {
    let world = World::private(&[]);
    let scenes = [world.scene("with-status"), world.scene("without-status")];
    let manifests = [config_map("a", "1").set("update-policy", "recreate"), config_map("b", "1")];
    let first = scenes.each_ref().map(|scene| scene.deliver("app", json!({"adoptionPolicy": "Never"}), &manifests));
    world.kill_operator();
    for scene in &scenes {
        let former = Marks::owner_id(format!("former-cluster/{}/app", scene.namespace));
        let marks =
            json!({"metadata": {"labels": {OWNER_LABEL: former.id}, "annotations": {OWNER_LABEL: former.name}}});
        ["a", "b"].iter().for_each(|name| scene.patch("ConfigMap", name, marks.clone()));
    }
    scenes[0].patch("Component", "app/status", json!({"status": {"targetCluster": {"id": "former-cluster"}}}));
    wipe_status(&scenes[1], "app");
    world.start_operator(&[]);
    scenes[0].await_state("app", "Error", "--former-cluster-id=former-cluster");
    scenes[1].await_state("app", "Error", "is owned by former-cluster/");

    world.start_operator(&["--former-cluster-id=former-cluster"]);
    for (scene, first) in scenes.iter().zip(&first) {
        scene.await_ready("app");
        scene.upgrade("app", &manifests[..1]);
        let a = scene.get("ConfigMap", "a");
        assert_eq!(entry(first, "a")["uid"], uid(&a));
        assert!(!a["metadata"]["annotations"][OWNER_LABEL].as_str().unwrap().starts_with("former-cluster"));
        assert!(!scene.exists("ConfigMap", "b"));
    }
}
