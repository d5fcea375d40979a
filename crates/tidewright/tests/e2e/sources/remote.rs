//! Delivery to a second control plane.

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

fn kubeconfig_of(world: &World) -> Value {
    tidewright_yaml::value(&std::fs::read(world.sandbox.kubeconfig_for("operator")).unwrap()).unwrap()
}

fn remote() -> Value {
    json!({"kubeConfig": {"secretRef": {"name": "remote"}}})
}

#[test]
fn a_remote_cluster_gets_waves_and_repair_and_is_never_left_by_accident() {
    let home = Scene::shared("remote");
    let far = World::without_operator().scene_in(&home.namespace);
    let point_at = |world: &World| home.put_secret("remote", json!({"value.yaml": kubeconfig_of(world).to_string()}));
    point_at(&far.world);
    let seen = r#"key: '{{ len (lookup "v1" "Secret" namespace "remote") }} {{ (localLookup "v1" "Secret" namespace "remote").kind }}'"#;
    let late = config_map("late", "1").set("apply-order", 1);
    home.start("app", remote(), &[deployment("db", 1).held().to_string(), late.to_string(), template("seen", seen)]);
    home.await_state("app", "Processing", "Deployment $NS/db");
    assert!(!far.exists("ConfigMap", "late"));
    far.release_pods();
    home.await_ready("app");
    far.await_key("seen", "0 Secret");
    far.patch("ConfigMap", "late", json!({"data": {"key": "edited"}}));
    far.await_key("late", "1");

    home.deliver("second", remote(), &[config_map("second", "1")]);
    assert_eq!(far.world.requests().iter().filter(|it| it.watch && it.resource == "configmaps").count(), 1);

    home.component("second", json!({}));
    let refused = home.await_state("second", "Error", "now leads to another cluster");
    assert!(!home.exists("ConfigMap", "second"));
    home.apply(&config_map("second", "theirs").to_string());
    home.component("second", json!({"adoptionPolicy": "Never"}));
    let cluster = refused["status"]["targetCluster"]["id"].as_str().unwrap();
    home.annotate_component("second", "tidewright.dev/abandon-cluster", cluster);
    home.await_state("second", "Error", "already exists");
    home.delete("ConfigMap", "second");
    home.await_ready("second");
    assert!(far.exists("ConfigMap", "second") && home.exists("ConfigMap", "second"));

    home.delete("Secret", "remote");
    home.await_state("app", "Pending", "Secret $NS/remote does not exist");
    home.remove("app");
    assert!(!far.exists("ConfigMap", "late") && !far.exists("Deployment", "db"));
}

#[test]
fn a_kubeconfig_may_not_be_empty_run_a_program_or_name_a_file() {
    let scene = Scene::shared("kubeconfig");
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("touched");
    let with = |pointer: &str, value: Value| kubeconfig_of(&scene.world).with(pointer, value).to_string();
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [file]});
    let cases = [
        (String::new(), "the kubeconfig is empty"),
        ("token: *HERRING".to_owned(), "not YAML"),
        (with("/users/0/user/exec", exec), "`exec`"),
        (with("/users/0/user/auth-provider", json!({"name": "oidc"})), "`auth-provider`"),
        (with("/users/0/user/tokenFile", json!(file)), "`tokenFile`"),
        (with("/users/0/user/client-key", json!(file)), "`client-key`"),
        (with("/users/0/user/client-certificate", json!(file)), "`client-certificate`"),
        (with("/clusters/0/cluster/certificate-authority", json!(file)), "`certificate-authority`"),
        (with("/current-context", json!("HERRING")), "`current-context`"),
    ];
    scene.start("app", remote(), &[config_map("a", "1")]);
    let lookup = template("b", r#"key: '{{ (lookupWithKubeConfig "v1" "Namespace" "" "default" .config).kind }}'"#);
    scene.publish("lookup", &[lookup]);
    for (kubeconfig, expected) in cases {
        scene.put_secret("remote", json!({"value": kubeconfig}));
        scene.await_state("app", "Error", expected);
        scene.component("lookup", json!({"values": {"config": kubeconfig}}));
        scene.await_state("lookup", "Error", expected);
    }
    assert!(!file.exists() && !scene.exists("ConfigMap", "a"));
    scene.assert_no_leak("app", "HERRING");
    scene.remove("app");
    scene.component(
        "lookup",
        json!({"values": {"config": std::fs::read_to_string(scene.world.sandbox.kubeconfig()).unwrap()}}),
    );
    scene.await_key("b", "Namespace");
}
