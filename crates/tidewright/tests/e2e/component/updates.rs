//! Update and reconcile policies.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

fn with_foreign_keys(scene: &Scene, name: &str) {
    scene.kubectl(&["patch", "configmap", name, "-p", r#"{"data":{"kubectl":"x"}}"#]);
    scene.patch_as("a-controller", "ConfigMap", name, json!({"data": {"controller": "y"}}));
}

#[test]
fn each_update_policy_treats_other_peoples_fields_in_its_own_way() {
    let scene = Scene::shared("policies");
    let policies = ["default", "ssa-merge", "replace", "recreate"];
    let manifests = |value| policies.map(|policy| config_map(policy, value).set("update-policy", policy));
    let first = scene.deliver("app", json!({}), &manifests("1").map(|manifest| manifest.with("/data/dropped", "z")));
    policies.iter().for_each(|name| with_foreign_keys(&scene, name));
    scene.set_finalizers("ConfigMap", "replace", &["example.com/keep"]);
    scene.upgrade("app", &manifests("2"));

    let [overridden, merged, replaced, recreated] = policies.map(|name| scene.get("ConfigMap", name));
    assert_eq!(overridden["data"], json!({"key": "2", "controller": "y"}));
    assert_eq!(merged["data"], json!({"key": "2", "controller": "y", "kubectl": "x"}));
    assert_eq!(replaced["data"], json!({"key": "2"}));
    assert_eq!(replaced["metadata"]["finalizers"], json!(["example.com/keep"]));
    assert_eq!(entry(&first, "replace")["uid"], uid(&replaced));
    assert_eq!(recreated["data"], json!({"key": "2"}));
    assert_ne!(entry(&first, "recreate")["uid"], uid(&recreated));
}

#[test]
fn the_components_update_policy_is_the_default_for_its_members() {
    let scene = Scene::shared("default-policy");
    let manifests = |value| [config_map("a", value), config_map("b", value).set("update-policy", "SsaOverride")];
    scene.deliver("app", json!({"updatePolicy": "SsaMerge"}), &manifests("1"));
    ["a", "b"].iter().for_each(|name| with_foreign_keys(&scene, name));
    scene.upgrade("app", &manifests("2"));
    assert_eq!(["a", "b"].map(|name| scene.get("ConfigMap", name)["data"]["kubectl"].is_string()), [true, false]);
}

#[test]
fn switching_to_server_side_apply_removes_what_an_earlier_replace_wrote() {
    let scene = Scene::shared("switch");
    scene.deliver("app", json!({}), &[config_map("a", "1").with("/data/old", "x").set("update-policy", "replace")]);
    scene.upgrade("app", &[config_map("a", "1")]);
    assert_eq!(scene.get("ConfigMap", "a")["data"], json!({"key": "1"}));
}

#[test]
fn recreate_spares_the_object_when_its_replacement_is_invalid() {
    let scene = Scene::shared("bad-replacement");
    let first = scene.deliver("app", json!({"updatePolicy": "Recreate"}), &[service("web")]);
    scene.publish("app", &[service("web").with("/spec/ports/0/port", 70000)]);
    scene.await_state("app", "Error", "Service $NS/web cannot be recreated");
    assert_eq!(entry(&first, "web")["uid"], uid(&scene.get("Service", "web")));
}

#[test]
fn recreate_changes_a_crd_in_place() {
    let scene = Scene::shared("recreate-crd");
    let first = scene.deliver("app", json!({"updatePolicy": "Recreate"}), &[crd(), widget("w")]);
    scene.upgrade("app", &[crd().annotated("example.com/changed", "yes"), widget("w")]);
    assert_eq!(entry(&first, "w")["uid"], uid(&scene.get(WIDGET, "w")));
}

#[test]
fn an_immutable_field_causes_a_recreation_only_with_consent() {
    let scene = Scene::shared("immutable");
    let moved = deployment("other", 0).with("/metadata/name", "api");
    let secret = |kind: &str| object("v1", "Secret", "data").with("/type", kind);
    let first = scene.deliver("app", json!({}), &[deployment("api", 0), secret("a"), service("web")]);
    scene.publish("app", &[moved.clone(), secret("b"), service("web").with("/spec/ports/0/port", 70000)]);
    scene.await_state("app", "Error", "Deployment $NS/api cannot be updated");

    scene.patch(
        "Component",
        "app",
        json!({"metadata": {"annotations": {"tidewright.dev/recreate-on-immutable": "true"}}}),
    );
    scene.await_that("Component", "app", |it| {
        message(it).contains("/data cannot be updated") && !message(it).contains("/api ")
    });
    scene.upgrade("app", &[moved, secret("a"), service("web")]);
    assert_ne!(entry(&first, "api")["uid"], uid(&scene.get("Deployment", "api")));
    assert_eq!(entry(&first, "data")["uid"], uid(&scene.get("Secret", "data")));
    assert_eq!(entry(&first, "web")["uid"], uid(&scene.get("Service", "web")));
}

#[test]
fn each_reconcile_policy_writes_on_its_own_occasions() {
    let scene = Scene::shared("reconcile");
    let policies = ["on-object-change", "on-object-or-component-change", "once"];
    let manifests = |value| policies.map(|policy| config_map(policy, value).set("reconcile-policy", policy));
    scene.deliver("app", json!({}), &manifests("1"));
    scene.component("app", json!({"timeout": "5m"}));
    scene.await_ready("app");
    assert_eq!(scene.member_writes()[3..], ["patch configmaps/on-object-or-component-change"]);

    scene.upgrade("app", &manifests("2"));
    assert_eq!(policies.map(|name| scene.get("ConfigMap", name)["data"]["key"].clone()), ["2", "2", "1"]);
}

#[test]
fn a_key_removed_from_string_data_disappears() {
    let scene = Scene::shared("string-data");
    let secret = object("v1", "Secret", "s").with("/stringData/a", "one");
    scene.deliver("app", json!({}), &[secret.clone().with("/stringData/b", "two")]);
    scene.upgrade("app", &[secret]);
    assert_eq!(scene.get("Secret", "s")["data"], json!({"a": "b25l"}));
}

#[test]
fn a_new_api_version_is_the_same_object() {
    let scene = Scene::shared("api-version");
    let spec =
        json!({"maxReplicas": 3, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    let autoscaler = |version: &str| object(version, "HorizontalPodAutoscaler", "web").with("/spec", spec.clone());
    let first = scene.deliver("app", json!({}), &[autoscaler("autoscaling/v1")]);
    let second = scene.upgrade("app", &[autoscaler("autoscaling/v2")]);
    assert_eq!(entry(&second, "web")["version"], "v2");
    assert_eq!(entry(&first, "web")["uid"], uid(&scene.get("HorizontalPodAutoscaler", "web")));
}

#[test]
fn handing_over_replicas_does_not_shrink_the_workload() {
    let scene = Scene::shared("hand-over");
    scene.deliver("app", json!({}), &[deployment("api", 3)]);
    let mut without = deployment("api", 3);
    without["spec"].as_object_mut().unwrap().remove("replicas");
    scene.upgrade("app", &[without]);
    assert_eq!(scene.get("Deployment", "api")["spec"]["replicas"], 3);
}

#[test]
fn unusual_characters_arrive_unchanged() {
    let scene = Scene::shared("characters");
    let manifest = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"key": "\u007f \u0085 \u2028 é \ud83c\udf0a"}}"#;
    scene.deliver("app", json!({}), &[manifest]);
    assert_eq!(scene.get("ConfigMap", "a")["data"]["key"], "\u{7f} \u{85} \u{2028} é 🌊");
}
