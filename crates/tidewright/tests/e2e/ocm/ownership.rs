use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::uid;

#[test]
fn a_deployer_is_moved_to_a_namespaced_one_and_the_objects_stay() {
    let chain = Chain::shared("move");
    chain.release("1.0.0", &[config_map("a", "1").with("/metadata/namespace", "$NS"), cluster_role("$NS-member")]);
    chain.grant(&ALL_VERBS);
    chain.resolve();
    chain.cluster_deployer(json!({}));
    chain.await_verdict(CLUSTER_DEPLOYER, "Succeeded", "1.0.0");
    let members = [("ConfigMap", "a"), ("ClusterRole", "$NS-member")];
    let uids = || members.map(|(kind, name)| uid(&chain.get(kind, name)).to_owned());
    let before = uids();
    chain.deployer(json!({}));
    chain.await_verdict(DEPLOYER, "ApplyFailed", "is owned by $NS");
    chain.undeploy();

    chain.cluster_deployer(json!({"suspend": true}));
    crate::harness::let_time_pass();
    members.iter().for_each(|(kind, name)| chain.patch(kind, name, json!({"metadata": {"labels": {PART_OF: null}}})));
    chain.deployer(json!({}));
    chain.await_version("1.0.0");
    chain.delete(CLUSTER_DEPLOYER, "$NS");
    chain.patch(CLUSTER_DEPLOYER, "$NS", json!({"spec": {"suspend": false}}));
    chain.await_gone(CLUSTER_DEPLOYER, "$NS");
    assert_eq!(uids(), before);
    let owners = members.map(|(kind, name)| chain.get(kind, name)["metadata"]["ownerReferences"].clone());
    assert_eq!(
        (owners[0].as_array().unwrap().len(), &owners[0][0]["kind"], &owners[1]),
        (1, &json!(DEPLOYER), &Value::Null)
    );
}

#[test]
fn an_object_of_a_component_is_a_conflict_until_always_moves_it() {
    let chain = Chain::shared("from-component");
    chain.deliver("holder", json!({}), &[config_map("a", "component")]);
    let before = chain.get("ConfigMap", "a");
    chain.release("1.0.0", &[config_map("a", "deployer")]);
    chain.grant(&ALL_VERBS);
    chain.resolve();
    chain.deployer(json!({}));
    chain.await_verdict(DEPLOYER, "ApplyFailed", "$NS/holder");
    chain.release("1.1.0", &[config_map("a", "deployer").set("adoption-policy", "always")]);
    chain.await_version("1.1.0");
    chain.await_state("holder", "Error", "owned by $NS/app");
    chain.remove("holder");
    assert_eq!(uid(&chain.await_value("a", "deployer")), uid(&before));
}

#[test]
fn an_object_of_a_deployer_is_a_conflict_until_always_moves_it() {
    let chain = Chain::shared("from-deployer");
    chain.deploy(json!({}), &[config_map("a", "deployer")]);
    let before = chain.get("ConfigMap", "a");
    chain.start("taker", json!({}), &[config_map("a", "component")]);
    chain.await_state("taker", "Error", "owned by $NS/app");
    chain.upgrade("taker", &[config_map("a", "component").set("adoption-policy", "always")]);
    chain.await_verdict(DEPLOYER, "ApplyFailed", "$NS/taker");
    chain.undeploy();
    let after = chain.await_value("a", "component");
    assert_eq!((uid(&after), &after["metadata"]["ownerReferences"]), (uid(&before), &Value::Null));
}

/// A suspended deployer with the members and the metadata that another controller, or a restore, leaves.
fn inherited(name: &str, members: &[Value]) -> Chain {
    let chain = Chain::shared(name);
    chain.grant(&ALL_VERBS);
    chain.deployer(json!({"suspend": true}));
    let marks = tidewright_engine::Marks::apply_set("delivery.ocm.software", DEPLOYER, Some(&chain.namespace), "app");
    let metadata = json!({
        "finalizers": ["delivery.ocm.software/applyset-prune", "delivery.ocm.software/watch"],
        "labels": {"applyset.kubernetes.io/id": marks.id},
        "annotations": {
            "applyset.kubernetes.io/contains-group-kinds": "ClusterRole.rbac.authorization.k8s.io,ConfigMap,Vanished.example.com",
            "applyset.kubernetes.io/additional-namespaces": "",
        },
    });
    chain.patch(DEPLOYER, "app", json!({"metadata": metadata}));
    let labelled = |object: Value| object.with("/metadata/labels", json!({PART_OF: marks.id})).to_string();
    members.iter().for_each(|member| chain.apply_as("delivery.ocm.software/applyset", &labelled(member.clone())));
    chain.apply_as("copier", &labelled(config_map("copy", "1")));
    chain
}

#[test]
fn an_apply_set_without_an_inventory_is_taken_over_and_label_copies_are_left_alone() {
    let stale = config_map("a", "0").with("/data/dropped", "0");
    let chain = inherited(
        "takeover",
        &[stale, cluster_role("$NS-member"), config_map("kept", "1").set("delete-policy", "orphan")],
    );
    let before = chain.get("ConfigMap", "a");
    chain.deploy(json!({}), &[config_map("a", "1")]);
    let after = chain.get("ConfigMap", "a");
    assert_eq!((uid(&after), &after["data"]), (uid(&before), &json!({"key": "1"})));
    assert!(
        !chain.exists("ClusterRole", "$NS-member")
            && chain.exists("ConfigMap", "copy")
            && chain.exists("ConfigMap", "kept")
    );
}

#[test]
fn an_apply_set_without_an_inventory_is_deleted_without_its_chain() {
    let chain = inherited("legacy", &[config_map("a", "1"), cluster_role("$NS-member")]);
    chain.delete(DEPLOYER, "app");
    chain.patch(DEPLOYER, "app", json!({"spec": {"suspend": false}}));
    chain.await_gone(DEPLOYER, "app");
    assert!(
        !chain.exists("ClusterRole", "$NS-member")
            && !chain.exists("ConfigMap", "a")
            && chain.exists("ConfigMap", "copy")
    );
}
