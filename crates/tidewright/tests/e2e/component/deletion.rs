//! Pruning, delete waves and delete policies.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

use super::assert_order;

#[test]
fn a_delete_wave_starts_only_when_the_one_before_is_gone() {
    let scene = Scene::shared("delete-waves");
    let manifests = [
        config_map("first", "1").set("delete-order", -32768).set("apply-order", -1),
        config_map("slow", "1").set("apply-order", 7),
        config_map("last", "1").set("delete-order", 32767),
    ];
    scene.deliver("app", json!({}), &manifests);
    scene.set_finalizers("ConfigMap", "slow", &["example.com/hold"]);
    scene.delete("Component", "app");
    let text = "delete wave 0: ConfigMap $NS/slow is terminating, held by finalizer example.com/hold";
    assert_eq!(reason(&scene.await_state("app", "Deleting", text)), "DeletionProcessing");
    assert!(
        !scene.exists("ConfigMap", "first")
            && scene.get("ConfigMap", "last")["metadata"]["deletionTimestamp"].is_null()
    );

    scene.set_finalizers("ConfigMap", "slow", &[]);
    scene.await_gone("Component", "app");
    assert!(!scene.exists("ConfigMap", "last"));
}

#[test]
fn pruning_comes_when_every_wave_is_ready_and_follows_the_delete_waves() {
    let scene = Scene::shared("prune");
    scene.deliver(
        "app",
        json!({}),
        &[config_map("later", "1").set("delete-order", 1), object("v1", "ServiceAccount", "sooner")],
    );
    scene.publish("app", &[deployment("api", 1).held()]);
    let waiting = scene.await_state("app", "Processing", "Deployment $NS/api");
    assert_eq!(
        (&entry(&waiting, "later")["phase"], &entry(&waiting, "later")["digest"]),
        (&json!("ScheduledForDeletion"), &json!(""))
    );
    assert!(scene.exists("ServiceAccount", "sooner"));

    scene.release_pods();
    assert_eq!(scene.await_ready("app")["status"]["inventory"].as_array().unwrap().len(), 1);
    assert_order(&scene.member_writes(), &["delete serviceaccounts/sooner", "delete configmaps/later"]);
}

#[test]
fn each_delete_policy_decides_for_pruning_and_for_deletion() {
    let scene = Scene::shared("delete-policy");
    let policies = ["delete", "orphan", "orphan-on-apply", "orphan-on-delete"];
    let set = |prefix: &str| {
        policies.map(|policy| config_map(&format!("{prefix}-{policy}"), "1").set("delete-policy", policy))
    };
    let survivors = |prefix: &str| policies.map(|policy| scene.exists("ConfigMap", &format!("{prefix}-{policy}")));
    scene.deliver("app", json!({}), &[set("pruned"), set("deleted")].concat());
    scene.upgrade("app", &set("deleted"));
    assert_eq!(survivors("pruned"), [false, true, true, false]);
    scene.remove("app");
    assert_eq!(survivors("deleted"), [false, true, false, true]);
    assert!(scene.get("ConfigMap", "deleted-orphan")["metadata"]["labels"][OWNER_LABEL].is_string());
}

#[test]
fn the_components_delete_policy_is_the_default_for_its_members() {
    let scene = Scene::shared("orphan-all");
    scene.deliver(
        "app",
        json!({"deletePolicy": "Orphan"}),
        &[crd(), config_map("a", "1"), config_map("b", "1").set("delete-policy", "Delete")],
    );
    assert_eq!(
        scene.get("CustomResourceDefinition", CRD)["metadata"]["finalizers"],
        json!(["component-operator.cs.sap.com"])
    );
    scene.remove("app");
    assert_eq!([scene.exists("ConfigMap", "a"), scene.exists("ConfigMap", "b")], [true, false]);
    assert!(scene.get("CustomResourceDefinition", CRD)["metadata"]["finalizers"].is_null());
}

#[test]
fn instances_go_first_while_their_controller_still_runs() {
    let scene = Scene::shared("delete-implicit");
    scene.deliver("app", json!({}), &[crd(), widget("w"), deployment("controller", 0), config_map("settings", "1")]);
    scene.set_finalizers(WIDGET, "w", &["example.com/controller"]);
    scene.delete("Component", "app");
    scene.await_state("app", "Deleting", "Widget $NS/w is terminating");
    assert!(scene.exists("Deployment", "controller"));

    scene.set_finalizers(WIDGET, "w", &[]);
    scene.await_gone("Component", "app");
    assert_order(
        &scene.member_writes(),
        &["delete widgets", "delete customresourcedefinitions", "delete deployments", "delete configmaps"],
    );
    assert!(!scene.exists("CustomResourceDefinition", CRD));
}

#[test]
fn objects_that_only_carry_a_copy_of_the_label_are_left_alone() {
    let scene = Scene::shared("copies");
    scene.deliver("app", json!({}), &[service("web"), config_map("a", "1")]);
    let copy =
        scene.await_that("Endpoints", "web", |endpoints| endpoints["metadata"]["labels"][OWNER_LABEL].is_string());
    scene.upgrade("app", &[service("web")]);
    assert_eq!(uid(&scene.get("Endpoints", "web")), uid(&copy));
}

#[test]
fn a_suspended_component_is_deleted_without_its_source_and_spares_what_is_no_longer_its_own() {
    let scene = Scene::shared("suspended-delete");
    scene.deliver("app", json!({}), &[config_map("ours", "1"), config_map("replaced", "1")]);
    scene.component("app", json!({"suspend": true, "sourceRef": {"blueprint": {"name": "gone"}}}));
    scene.await_state("app", "Pending", "suspended");
    scene.delete("ConfigMap", "replaced");
    scene.apply(&config_map("replaced", "someone's").to_string());
    scene.remove("app");
    assert_eq!([scene.exists("ConfigMap", "ours"), scene.exists("ConfigMap", "replaced")], [false, true]);
}

#[test]
fn another_finalizer_on_the_component_holds_its_members() {
    let scene = Scene::shared("other-finalizer");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.set_finalizers("Component", "app", &["component-operator.cs.sap.com", "example.com/backup"]);
    scene.delete("Component", "app");
    assert_eq!(reason(&scene.await_state("app", "Deleting", "example.com/backup")), "DeletionBlocked");
    assert!(scene.exists("ConfigMap", "a"));
    scene.set_finalizers("Component", "app", &["component-operator.cs.sap.com"]);
    scene.await_gone("ConfigMap", "a");
}

#[test]
fn a_kind_that_is_gone_counts_as_deleted_and_a_version_that_is_gone_does_not() {
    let scene = Scene::shared("kind-gone");
    let versions = |v1_served: bool| {
        let v1 = crd()["spec"]["versions"][0].clone();
        json!([v1.clone().with("/served", v1_served), v1.with("/name", "v2").with("/storage", false)])
    };
    scene.apply(&crd().with("/spec/versions", versions(true)).to_string());
    scene.deliver("re-versioned", json!({}), &[widget("one")]);
    scene.deliver("removed", json!({}), &[widget("two"), config_map("a", "1")]);

    scene.apply(&crd().with("/spec/versions", versions(false)).to_string());
    let v1 = scene.expand("/apis/$NS.example.com/v1/widgets");
    let find = |path: &str| block_on(scene.client().find(path, tidewright_cluster::View::Whole)).unwrap();
    eventually("v1 to be withdrawn", || find(&v1).map_or(Ok(()), |_| Err(String::new())));
    scene.remove("re-versioned");
    assert_eq!(find(&v1.replace("v1", "v2")).unwrap()["items"].as_array().unwrap().len(), 1);

    scene.delete("CustomResourceDefinition", CRD);
    scene.await_gone("CustomResourceDefinition", CRD);
    assert!(entry(&scene.upgrade("removed", &[config_map("a", "1")]), "two").is_null());
}

#[test]
fn a_nested_component_is_awaited_and_deleted_with_its_members() {
    let scene = Scene::shared("nested");
    scene.publish("inner", &[config_map("leaf", "1")]);
    let inner =
        object("core.cs.sap.com/v1alpha1", "Component", "inner").with("/spec/sourceRef/blueprint/name", "inner");
    scene.deliver("outer", json!({}), std::slice::from_ref(&inner));
    assert!(scene.exists("ConfigMap", "leaf"));
    scene.upgrade("outer", &[inner.with("/spec/timeout", "1m")]);
    scene.remove("outer");
    assert!(!scene.exists("ConfigMap", "leaf"));
}
