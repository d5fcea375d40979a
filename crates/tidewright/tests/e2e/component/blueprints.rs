//! Blueprints as a source.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

fn versions(scene: &Scene) -> Vec<String> {
    scene
        .list("BlueprintVersion")
        .iter()
        .map(|version| version["metadata"]["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_component_waits_for_its_blueprint_and_reads_the_yaml_beneath_its_path() {
    let scene = Scene::shared("files");
    scene.component("app", json!({"path": "prod"}));
    assert_eq!(reason(&scene.await_state("app", "Pending", "Blueprint $NS/app does not exist")), "Retrying");
    let files = json!({
        "prod/a.json": config_map("a", "1").to_string(),
        "prod/deep/b.yml": "apiVersion: v1\r\nkind: ConfigMap\r\nmetadata:\r\n  name: b\r\n",
        "prod/README.md": "no manifest",
        "test/c.yaml": config_map("c", "1").to_string(),
    });
    scene.publish_files("app", files);
    assert!(message(&scene.await_ready("app")).contains("prod/a.json is left out"));
    assert_eq!(["a", "b", "c"].map(|name| scene.exists("ConfigMap", name)), [false, true, false]);
}

#[test]
fn a_blueprint_keeps_only_the_version_in_use_and_outlives_its_users() {
    let scene = Scene::shared("versions");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    let component = scene.upgrade("app", &[config_map("a", "2")]);
    let current = format!("app--{}", component["status"]["lastAppliedDigest"].as_str().unwrap());
    eventually("the old version to go", || {
        (versions(&scene) == [current.as_str()]).then_some(()).ok_or(format!("{:?}", versions(&scene)))
    });

    scene.await_that("Blueprint", "app", |blueprint| {
        blueprint["metadata"]["finalizers"][0] == "component-operator.cs.sap.com"
    });
    scene.delete("Blueprint", "app");
    scene.await_event("DeletionBlocked", "/app");
    scene.remove("app");
    scene.await_gone("Blueprint", "app");
    assert_eq!(versions(&scene), [""; 0]);
}

#[test]
fn a_pin_waits_until_the_source_offers_it() {
    let scene = Scene::shared("pin");
    scene.start("app", json!({"revision": "generation:2"}), &[config_map("a", "1")]);
    scene.await_state("app", "Pending", "spec.revision asks for generation:2, and the source offers generation:1");
    assert!(!scene.exists("ConfigMap", "a"));
    scene.upgrade("app", &[config_map("a", "2")]);
    scene.component("app", json!({"digest": "other"}));
    scene.await_state("app", "Pending", "spec.digest asks for other");
}

#[test]
fn a_sticky_component_finishes_its_revision_before_it_takes_the_newest() {
    let scene = Scene::shared("sticky");
    let manifests = |value| [deployment("db", 1).held(), config_map("late", value).set("apply-order", 1)];
    scene.start("app", json!({"sticky": true}), &manifests("1"));
    scene.await_state("app", "Processing", "Deployment $NS/db");
    scene.publish("app", &manifests("2"));
    scene.publish("app", &manifests("3"));
    let_time_pass();
    assert_eq!(scene.get("Component", "app")["status"]["lastAttemptedRevision"], "generation:1");
    scene.release_pods();
    assert_eq!(scene.await_ready("app")["status"]["revision"], 2);
    assert_eq!(scene.get("ConfigMap", "late")["data"]["key"], "3");
}
