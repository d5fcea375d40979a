//! Ownership, adoption, and moving objects between Components.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn members_carry_the_owner_id_of_their_cluster_and_component() {
    let scene = Scene::shared("marks");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    let owner = format!("{}/{}/app", uid(&scene.get("Namespace", "kube-system")), scene.namespace);
    let metadata = &scene.get("ConfigMap", "a")["metadata"];
    assert_eq!(metadata["annotations"][OWNER_LABEL], owner);
    assert_eq!(metadata["labels"][OWNER_LABEL], *tidewright_engine::Marks::owner_id(owner).id);
    assert_eq!(metadata["managedFields"][0]["manager"], "component-operator.cs.sap.com");
    assert!(metadata["ownerReferences"].is_null());
}

#[test]
fn an_unowned_object_is_adopted_in_place_and_loses_the_fields_of_its_former_tool() {
    let scene = Scene::shared("unowned");
    scene.kubectl(&["create", "configmap", "a", "--from-literal=key=old", "--from-literal=stale=x"]);
    scene.patch_as("a-controller", "ConfigMap", "a", json!({"data": {"theirs": "y"}}));
    let before = scene.get("ConfigMap", "a");
    scene.deliver("app", json!({}), &[config_map("a", "new")]);
    let after = scene.get("ConfigMap", "a");
    assert_eq!(uid(&after), uid(&before));
    assert_eq!(after["data"], json!({"key": "new", "theirs": "y"}));
    assert!(after["metadata"]["labels"][OWNER_LABEL].is_string());
}

#[test]
fn another_owners_object_is_refused_before_anything_is_written() {
    let scene = Scene::shared("foreign");
    scene.deliver("first", json!({}), &[config_map("a", "1")]);
    scene.start("second", json!({}), &[config_map("early", "1").set("apply-order", -1), config_map("a", "2")]);
    let second = scene.await_state("second", "Error", "ConfigMap $NS/a already exists and is owned by");
    assert!(message(&second).contains("/first"), "{}", message(&second));
    assert_eq!(scene.member_writes(), ["patch configmaps/a"]);

    scene.remove("first");
    scene.await_ready("second");
}

#[test]
fn never_refuses_any_existing_object_and_accepts_what_it_created() {
    let scene = Scene::shared("never");
    scene.apply(&config_map("a", "old").to_string());
    scene.start("app", json!({"adoptionPolicy": "Never"}), &[config_map("a", "1")]);
    scene.await_state("app", "Error", "ConfigMap $NS/a already exists, and its adoption policy is Never");
    assert_eq!(scene.get("ConfigMap", "a")["data"]["key"], "old");

    scene.upgrade("app", &[config_map("b", "1"), config_map("c", "1")]);
    scene.upgrade("app", &[config_map("b", "2").set("delete-policy", "orphan"), config_map("c", "1")]);
    scene.upgrade("app", &[config_map("c", "1")]);
    // It still has this Component's label, and is refused all the same.
    scene.publish("app", &[config_map("b", "3"), config_map("c", "1")]);
    scene.await_state("app", "Error", "ConfigMap $NS/b already exists");
}

#[test]
fn the_annotation_overrides_the_component_in_any_spelling() {
    let scene = Scene::shared("spelling");
    let spellings = [("a", "if-unowned"), ("b", "IfUnowned"), ("c", "ifUnowned"), ("d", "ALWAYS")];
    spellings.iter().for_each(|(name, _)| scene.apply(&config_map(name, "old").to_string()));
    let manifests = spellings.map(|(name, policy)| config_map(name, "new").set("adoption-policy", policy));
    let component = scene.deliver("app", json!({"adoptionPolicy": "Never"}), &manifests);
    assert_eq!(entry(&component, "c")["adoptionPolicy"], "IfUnowned");

    scene.start("strict", json!({"adoptionPolicy": "Always"}), &[config_map("a", "x").set("adoption-policy", "Never")]);
    scene.await_state("strict", "Error", "its adoption policy is Never");
}

#[test]
fn always_takes_an_object_under_every_update_and_reconcile_policy() {
    let scene = Scene::shared("always");
    let manifests = [
        config_map("override", "1"),
        config_map("merge", "1").set("update-policy", "ssa-merge"),
        config_map("replace", "1").set("update-policy", "replace"),
        config_map("recreate", "1").set("update-policy", "recreate"),
        config_map("once", "1").set("reconcile-policy", "once"),
    ];
    let first = scene.deliver("first", json!({}), &manifests);
    scene.deliver(
        "second",
        json!({"adoptionPolicy": "Always"}),
        &manifests.map(|manifest| manifest.with("/data/key", "2")),
    );
    for name in ["override", "merge", "replace", "recreate", "once"] {
        let object = scene.get("ConfigMap", name);
        assert_eq!(entry(&first, name)["uid"], uid(&object), "{name}");
        assert!(object["metadata"]["annotations"][OWNER_LABEL].as_str().unwrap().ends_with("/second"), "{name}");
        assert_eq!(object["data"]["key"], if name == "once" { "1" } else { "2" }, "{name}");
    }
}

#[test]
fn a_move_keeps_the_uid_when_the_old_owner_goes_first() {
    for policy in ["orphan", "orphan-on-apply"] {
        let scene = Scene::shared("move-a-b");
        scene.deliver("a", json!({}), &[config_map("stays", "1"), config_map("moves", "1")]);
        let before = scene.get("ConfigMap", "moves");
        scene.upgrade("a", &[config_map("stays", "1"), config_map("moves", "1").set("delete-policy", policy)]);
        scene.upgrade("a", &[config_map("stays", "1")]);
        scene.deliver("b", json!({}), &[config_map("moves", "1").set("adoption-policy", "always")]);
        scene.upgrade("b", &[config_map("moves", "2")]);
        assert_eq!(uid(&scene.get("ConfigMap", "moves")), uid(&before));
    }
}

#[test]
fn without_orphaning_the_old_owner_deletes_and_the_new_one_creates() {
    let scene = Scene::shared("move-plain");
    scene.deliver("a", json!({}), &[config_map("stays", "1"), config_map("moves", "1")]);
    let before = scene.get("ConfigMap", "moves");
    scene.upgrade("a", &[config_map("stays", "1")]);
    scene.deliver("b", json!({}), &[config_map("moves", "1")]);
    assert_ne!(uid(&scene.get("ConfigMap", "moves")), uid(&before));
}

#[test]
fn a_move_keeps_the_uid_when_the_new_owner_goes_first() {
    let scene = Scene::shared("move-b-a");
    scene.deliver("a", json!({}), &[config_map("stays", "1"), config_map("moves", "a")]);
    let before = scene.get("ConfigMap", "moves");
    scene.deliver("b", json!({}), &[config_map("moves", "b").set("adoption-policy", "always")]);
    scene.await_state("a", "Error", "ConfigMap $NS/moves already exists and is owned by");
    assert_eq!(scene.get("ConfigMap", "moves")["data"]["key"], "b");

    assert!(entry(&scene.upgrade("a", &[config_map("stays", "1")]), "moves").is_null());
    scene.upgrade("b", &[config_map("moves", "b")]);
    scene.remove("a");
    assert_eq!(uid(&scene.get("ConfigMap", "moves")), uid(&before));
}

#[test]
fn an_object_that_another_owner_takes_between_waves_is_not_overwritten() {
    let scene = Scene::shared("between");
    scene.start("slow", json!({}), &[deployment("db", 1).held(), config_map("late", "slow").set("apply-order", 1)]);
    scene.await_state("slow", "Processing", "wave 0");
    scene.deliver("quick", json!({}), &[config_map("late", "quick")]);
    scene.release_pods();
    scene.await_state("slow", "Error", "wave 1: ConfigMap $NS/late already exists and is owned by");
    scene.remove("slow");
    assert_eq!(scene.get("ConfigMap", "late")["data"]["key"], "quick");
}

#[test]
fn two_always_owners_back_off_and_name_each_other() {
    let scene = Scene::shared("fight");
    for name in ["a", "b"] {
        scene.start(name, json!({"adoptionPolicy": "Always"}), &[config_map("prize", name)]);
    }
    for (name, other) in [("a", "$NS/b"), ("b", "$NS/a")] {
        scene.await_that("Component", name, |component| message(component).contains(&scene.expand(other)));
    }
    let_time_pass();
    assert!(scene.member_writes().len() < 40, "{:?}", scene.member_writes());
}
