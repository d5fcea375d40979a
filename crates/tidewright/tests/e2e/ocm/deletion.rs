use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::{let_time_pass, message, uid};

const ROLE: &str = "ClusterRole.rbac.authorization.k8s.io $NS-member";

fn deployed(name: &str, policy: &str) -> Chain {
    let chain = Chain::shared(name);
    chain.deploy(json!({"deletionPolicy": policy}), &[config_map("a", "1"), cluster_role("$NS-member")]);
    chain
}

#[track_caller]
fn assert_released(object: &Value) {
    let metadata = &object["metadata"];
    let marks = [
        &metadata["labels"][PART_OF],
        &metadata["labels"]["app.kubernetes.io/managed-by"],
        &metadata["annotations"]["delivery.ocm.software/namespaced-deployer"],
        &metadata["ownerReferences"],
        &metadata["deletionTimestamp"],
    ];
    assert!(marks.iter().all(|mark| mark.is_null()), "{metadata}");
    assert_eq!(metadata["labels"]["app.kubernetes.io/part-of"], "app");
}

#[test]
fn a_deployer_waits_for_its_members_finalizers_and_suspension_holds_up_its_deletion() {
    let chain = deployed("background", "Background");
    chain.set_finalizers("ConfigMap", "a", &["example.com/hold"]);
    chain.deployer(json!({"suspend": true}));
    chain.delete(DEPLOYER, "app");
    let_time_pass();
    assert!(chain.exists("ClusterRole", "$NS-member"));
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": false}}));
    let waiting = chain.await_verdict(DEPLOYER, "Deleting", "ConfigMap $NS/a");
    assert_eq!(waiting["metadata"]["finalizers"].as_array().unwrap().len(), 2);
    chain.set_finalizers("ConfigMap", "a", &[]);
    chain.await_gone(DEPLOYER, "app");
    assert!(!chain.exists("ClusterRole", "$NS-member") && !chain.exists("ConfigMap", "a"));
}

#[test]
fn foreground_waits_for_the_dependents_of_members() {
    let chain = deployed("foreground", "Foreground");
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "uid": uid(&chain.get("ConfigMap", "a")), "blockOwnerDeletion": true});
    chain.create(
        config_map("dependent", "1")
            .with("/metadata/ownerReferences", json!([owner]))
            .with("/metadata/finalizers", json!(["example.com/hold"])),
    );
    let_time_pass();
    chain.delete(DEPLOYER, "app");
    chain.await_verdict(DEPLOYER, "Deleting", "ConfigMap $NS/a");
    chain.set_finalizers("ConfigMap", "dependent", &[]);
    chain.await_gone(DEPLOYER, "app");
    assert!(!chain.exists("ConfigMap", "dependent") && !chain.exists("ConfigMap", "a"));
}

#[test]
fn orphan_still_prunes_and_releases_the_rest_for_adoption_even_in_a_foreground_deletion() {
    let chain = deployed("orphan", "Orphan");
    chain.release("1.1.0", &[config_map("b", "1"), cluster_role("$NS-member")]);
    chain.await_version("1.1.0");
    assert!(!chain.exists("ConfigMap", "a"));
    let kept = chain.get("ConfigMap", "b");
    assert_eq!(kept["metadata"]["ownerReferences"][0]["kind"], DEPLOYER);
    // Suspended, so that the garbage collector is sure to come first.
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": true}}));
    chain.kubectl(&["delete", "namespaceddeployer/app", "--cascade=foreground", "--wait=false"]);
    chain.await_that("ConfigMap", "b", |member| member["metadata"]["ownerReferences"][0]["kind"] != DEPLOYER);
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": false}}));
    chain.await_gone(DEPLOYER, "app");
    assert_released(&chain.get("ConfigMap", "b"));
    assert_released(&chain.get("ClusterRole", "$NS-member"));

    chain.link(DEPLOYER, "heir", json!({"resourceRef": {"name": "app"}, "serviceAccountName": "deployer"}), json!({}));
    let adopted =
        chain.await_that("ConfigMap", "b", |member| member["metadata"]["ownerReferences"][0]["name"] == "heir");
    assert_eq!(uid(&adopted), uid(&kept));
}

#[test]
fn a_forbidden_account_holds_up_the_deletion_until_its_rights_return() {
    let chain = deployed("forbidden", "Background");
    chain.grant(&["get", "list"]);
    chain.delete(DEPLOYER, "app");
    chain.await_verdict(DEPLOYER, "DeletionFailed", &format!("may not delete {ROLE}, ConfigMap $NS/a"));
    chain.grant(&ALL_VERBS);
    chain.await_gone(DEPLOYER, "app");
    assert!(!chain.exists("ClusterRole", "$NS-member") && !chain.exists("ConfigMap", "a"));
}

#[test]
fn an_account_without_any_right_waits_only_for_members_that_exist() {
    let chain = deployed("powerless", "Background");
    chain.grant(&["proxy"]);
    chain.delete("ClusterRole", "$NS-member");
    chain.delete(DEPLOYER, "app");
    let waiting = chain.await_verdict(DEPLOYER, "DeletionFailed", "may not delete ConfigMap $NS/a");
    assert!(!message(&waiting).contains("ClusterRole"));
    chain.delete("ConfigMap", "a");
    chain.await_gone(DEPLOYER, "app");
}

#[test]
fn orphan_waits_for_the_right_to_patch() {
    let chain = deployed("unpatchable", "Orphan");
    chain.grant(&["get", "list", "delete"]);
    chain.delete(DEPLOYER, "app");
    chain.await_verdict(DEPLOYER, "DeletionFailed", &format!("may not release {ROLE}, ConfigMap $NS/a"));
    chain.grant(&["get", "list", "patch"]);
    chain.await_gone(DEPLOYER, "app");
    assert_released(&chain.get("ConfigMap", "a"));
}

#[test]
fn without_its_account_a_deployer_goes_and_names_what_it_leaves_outside() {
    let chain = deployed("gone", "Background");
    chain.delete("ServiceAccount", "deployer");
    let writes = chain.member_writes();
    chain.undeploy();
    let event = chain.await_event("DeletionFailed", &chain.expand(&format!("orphaned: {ROLE}")));
    assert_eq!(event["type"], "Warning");
    chain.await_gone("ConfigMap", "a");
    let left = &chain.get("ClusterRole", "$NS-member")["metadata"];
    assert_eq!(left["labels"]["app.kubernetes.io/managed-by"], "namespaceddeployer.delivery.ocm.software");
    assert_eq!(left["annotations"]["delivery.ocm.software/namespaced-deployer"], chain.expand("$NS/app"));
    assert_eq!(chain.member_writes(), writes);
}

#[test]
fn orphan_waits_for_its_account_to_be_created_again() {
    let chain = deployed("recreated", "Orphan");
    chain.delete("ServiceAccount", "deployer");
    chain.delete(DEPLOYER, "app");
    chain.await_verdict(DEPLOYER, "DeletionFailed", "service account $NS/deployer does not exist");
    chain.grant(&ALL_VERBS);
    chain.await_gone(DEPLOYER, "app");
    assert_released(&chain.get("ConfigMap", "a"));
}

#[test]
fn a_terminating_namespace_is_not_held_up_under_any_policy() {
    let chains = ["Background", "Orphan", "Foreground"].map(|policy| deployed("terminating", policy));
    // This account outlasts its rights.
    chains[2].grant(&["get"]);
    chains[2].set_finalizers("ServiceAccount", "deployer", &["example.com/hold"]);
    for chain in &chains {
        chain.delete("ServiceAccount", "deployer");
        chain.delete("Namespace", "$NS");
    }
    for chain in &chains {
        chain.await_gone(DEPLOYER, "app");
        chain.await_gone(REPOSITORY, "app");
        chain.world.scene_in("default").await_event("DeletionFailed", &chain.expand(ROLE));
        assert!(chain.exists("ClusterRole", "$NS-member"));
    }
}

#[test]
fn the_policy_at_the_time_of_deletion_counts_and_a_members_own_policy_stands() {
    let chain = Chain::shared("changed");
    chain.deploy(
        json!({"deletionPolicy": "Orphan"}),
        &[config_map("a", "1"), config_map("b", "1").set("delete-policy", "orphan-on-delete")],
    );
    chain.deployer(json!({"deletionPolicy": "Orphan", "suspend": true}));
    chain.delete(DEPLOYER, "app");
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": false, "deletionPolicy": "Background"}}));
    chain.await_gone(DEPLOYER, "app");
    assert!(!chain.exists("ConfigMap", "a"));
    assert_released(&chain.get("ConfigMap", "b"));
}

#[test]
fn an_object_that_lost_its_label_is_not_left_to_the_garbage_collector() {
    let chain = Chain::shared("unlabelled");
    chain.deploy(json!({}), &[config_map("a", "1")]);
    chain.deployer(json!({"suspend": true}));
    crate::harness::let_time_pass();
    chain.patch("ConfigMap", "a", json!({"metadata": {"labels": {PART_OF: null}}}));
    chain.delete(DEPLOYER, "app");
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": false}}));
    chain.await_gone(DEPLOYER, "app");
    assert!(chain.get("ConfigMap", "a")["metadata"]["ownerReferences"].is_null());
}
