//! Components that wait for each other. All keep the default intervals, so only events can move them in time.

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

fn after(name: &str) -> Value {
    json!({"dependencies": [{"name": name}]})
}

#[test]
fn a_component_installs_after_its_dependency_and_edits_while_waiting_are_no_upgrade() {
    let scene = Scene::shared("wait");
    scene.start("app", after("db"), &[config_map("a", "1")]);
    scene.await_state("app", "Pending", "dependency $NS/db does not exist");
    scene.start("db", json!({}), &[deployment("db", 1).held()]);
    scene.component("app", after("db").with("/values/edited", true));
    scene.await_state("app", "Pending", "dependency $NS/db is not ready");
    assert!(!scene.exists("ConfigMap", "a"));
    scene.release_pods();
    assert_eq!(scene.await_ready("app")["status"]["revision"], 1);
}

#[test]
fn an_unready_dependency_halts_repair() {
    let scene = Scene::shared("halt");
    scene.deliver("db", json!({}), &[config_map("db", "1")]);
    scene.deliver("app", after("db"), &[config_map("a", "1")]);
    scene.publish("db", &["broken"]);
    scene.await_state("app", "Pending", "dependency $NS/db is not ready");
    scene.delete("ConfigMap", "a");
    let_time_pass();
    assert!(!scene.exists("ConfigMap", "a"));
    scene.publish("db", &[config_map("db", "2")]);
    scene.await_exists("ConfigMap", "a");
}

#[test]
fn a_deleted_dependency_stays_whole_and_freezes_nobody_until_its_dependents_are_gone() {
    let scene = Scene::shared("reverse");
    scene.deliver("db", json!({}), &[config_map("db", "1")]);
    scene.deliver("app", after("db"), &[config_map("a", "1")]);
    scene.delete("Component", "db");
    scene.await_state("db", "DeletionPending", "$NS/app");
    scene.upgrade("app", &[config_map("a", "2")]);
    scene.delete("ConfigMap", "db");
    scene.await_exists("ConfigMap", "db");
    scene.start("late", after("db"), &[config_map("late", "1")]);
    scene.await_state("late", "Pending", "is being deleted");
    scene.remove("late");
    scene.remove("app");
    scene.await_gone("Component", "db");
    assert_in_order(&scene.member_writes(), &["delete configmaps/a", "delete configmaps/db"]);
}

#[test]
fn a_cycle_is_reported_with_its_path_and_can_be_deleted() {
    let scene = Scene::shared("cycle");
    for (name, next) in [("a", "b"), ("b", "c"), ("c", "a"), ("own", "own")] {
        scene.start(name, after(next), &[config_map(name, "1")]);
    }
    scene.await_state("a", "Error", "cycle: $NS/a -> $NS/b -> $NS/c -> $NS/a");
    scene.await_state("b", "Error", "cycle: $NS/b -> $NS/c -> $NS/a -> $NS/b");
    scene.await_state("own", "Error", "cycle: $NS/own -> $NS/own");
    scene.component("c", json!({}));
    scene.await_ready("a");
    scene.component("c", after("a"));
    scene.await_state("b", "Error", "cycle");
    let all = ["a", "b", "c", "own"];
    all.iter().for_each(|name| scene.delete("Component", name));
    all.iter().for_each(|name| scene.await_gone("Component", name));
}

#[test]
fn only_a_dependency_on_the_very_same_source_has_to_be_in_step() {
    let (scene, other) = (Scene::shared("step"), Scene::shared("step-other"));
    let manifests = |value| [config_map("{{ name }}", value)];
    scene.publish("app", &manifests("1"));
    let source = json!({"blueprint": {"name": "app", "namespace": scene.namespace}});
    let db = json!({"sourceRef": source, "sticky": true});
    scene.component("db", db);
    scene.component("app", after("db"));
    scene.await_ready("app");
    for value in ["2", "3", "4"] {
        let before = scene.member_writes().len();
        scene.upgrade("app", &manifests(value));
        assert_eq!(scene.member_writes()[before..], ["patch configmaps/db", "patch configmaps/app"]);
    }
    let on_namesake = json!({"dependencies": [{"name": "app", "namespace": scene.namespace}]});
    other.deliver("app", on_namesake, &manifests("different"));
}
