//! Deletions that would take other people's objects along.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

fn inside(manifest: serde_json::Value) -> serde_json::Value {
    manifest.with("/metadata/namespace", "$NS-inner")
}

#[track_caller]
fn assert_namespace_kept(scene: &Scene, because_of: &str) {
    scene.await_event("Kept", because_of);
    assert!(scene.get("Namespace", "$NS-inner")["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn a_foreign_instance_blocks_the_whole_deletion_until_it_is_gone() {
    let scene = Scene::shared("foreign-instance");
    scene.deliver("app", json!({}), &[crd(), widget("ours"), deployment("controller", 0)]);
    scene.apply(&widget("theirs").to_string());
    scene.delete("Component", "app");
    assert_eq!(
        reason(&scene.await_state("app", "Deleting", "is still in use by Widget $NS/theirs")),
        "DeletionBlocked"
    );
    assert!(scene.member_writes().iter().all(|write| !write.starts_with("delete")));
    scene.delete(WIDGET, "theirs");
    scene.await_gone("Component", "app");
    assert!(!scene.exists("CustomResourceDefinition", CRD));
}

#[test]
fn a_crd_is_not_pruned_while_foreign_or_orphaned_instances_exist() {
    let scene = Scene::shared("prune-crd");
    scene.deliver("app", json!({}), &[crd(), widget("kept").set("delete-policy", "orphan"), config_map("a", "1")]);
    scene.apply(&widget("theirs").to_string());
    scene.publish("app", &[config_map("a", "1")]);
    scene.await_state("app", "Processing", "is still in use by Widget $NS/kept, Widget $NS/theirs");
    assert!(scene.get("CustomResourceDefinition", CRD)["metadata"]["deletionTimestamp"].is_null());
    ["kept", "theirs"].iter().for_each(|name| scene.delete(WIDGET, name));
    scene.await_ready("app");
    assert!(!scene.exists("CustomResourceDefinition", CRD));
}

#[test]
fn a_foreign_instance_of_an_additional_managed_type_blocks_deletion() {
    let scene = Scene::shared("additional");
    scene.apply(&format!("{}\n---\n{}", crd(), widget("theirs")));
    let spec = json!({"additionalManagedTypes": [{"group": scene.expand("$NS.example.com"), "kind": "*"}]});
    scene.deliver("app", spec, &[config_map("a", "1")]);
    scene.delete("Component", "app");
    scene.await_state("app", "Deleting", "is still in use by Widget $NS/theirs");
    assert!(scene.exists("ConfigMap", "a"));
    scene.delete(WIDGET, "theirs");
    scene.await_gone("Component", "app");
}

#[test]
fn a_namespace_that_we_created_goes_last_with_what_others_left_in_it() {
    let scene = Scene::shared("own-namespace");
    scene.deliver("app", json!({}), &[namespace("$NS-inner"), inside(service("web"))]);
    scene.apply(&inside(config_map("litter", "1")).to_string());
    scene.remove("app");
    assert!(!scene.exists("Namespace", "$NS-inner"));
}

#[test]
fn a_namespace_is_kept_while_it_holds_wanted_members() {
    let scene = Scene::shared("wanted");
    scene.deliver("app", json!({}), &[namespace("$NS-inner"), inside(config_map("a", "1"))]);
    let component = scene.upgrade("app", &[inside(config_map("a", "1"))]);
    assert!(
        message(&component).contains(&scene.expand("Namespace $NS-inner was kept: it holds ConfigMap $NS-inner/a"))
    );
    assert_namespace_kept(&scene, "still wanted");
}

#[test]
fn a_namespace_is_kept_while_it_holds_an_orphan() {
    let scene = Scene::shared("orphan-inside");
    scene.deliver(
        "app",
        json!({}),
        &[namespace("$NS-inner"), inside(config_map("data", "1")).set("delete-policy", "orphan")],
    );
    scene.remove("app");
    assert_namespace_kept(&scene, "/data");
}

#[test]
fn a_namespace_is_kept_while_it_holds_another_owners_member() {
    let scene = Scene::shared("neighbour");
    scene.deliver("app", json!({}), &[namespace("$NS-inner")]);
    scene.deliver("neighbour", json!({}), &[inside(config_map("theirs", "1"))]);
    scene.remove("app");
    assert_namespace_kept(&scene, "/theirs");
}

#[test]
fn an_adopted_namespace_is_kept_while_it_holds_anything_of_other_peoples() {
    let scene = Scene::shared("adopted");
    scene.apply(&format!("{}\n---\n{}", namespace("$NS-inner"), inside(config_map("by-hand", "1"))));
    scene.deliver("app", json!({}), &[namespace("$NS-inner"), inside(service("web"))]);
    scene.remove("app");
    assert_namespace_kept(&scene, "/by-hand");

    scene.world.scene_in(&scene.expand("$NS-inner")).delete("ConfigMap", "by-hand");
    scene.deliver("app", json!({}), &[namespace("$NS-inner"), inside(service("web"))]);
    scene.remove("app");
    assert!(!scene.exists("Namespace", "$NS-inner"));
}

#[test]
fn an_api_that_does_not_answer_holds_up_only_its_own_objects() {
    let scene = World::private(&[]).scene("silent");
    let spec = json!({
        "group": "silent.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
        "insecureSkipTLSVerify": true, "service": {"namespace": "$NS", "name": "absent"},
    });
    let api = object("apiregistration.k8s.io/v1", "APIService", "v1.silent.example.com").with("/spec", spec);
    scene.start("api", json!({}), &[api, config_map("first", "1")]);
    scene.await_state(
        "api",
        "Processing",
        "APIService v1.silent.example.com waits for condition Available: service/absent",
    );

    let thing = object("silent.example.com/v1", "Thing", "t").with("/metadata/namespace", "$NS");
    scene.start("app", json!({}), &[thing, config_map("a", "1")]);
    let component =
        scene.await_that("Component", "app", |app| message(app).contains(&scene.expand("Thing $NS/t cannot be")));
    assert!(scene.exists("ConfigMap", "a") && !entry(&component, "t").is_null());
    scene.remove("api");
}
