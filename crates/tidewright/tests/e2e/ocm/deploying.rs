use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::{let_time_pass, uid};

#[test]
fn members_carry_the_marks_of_their_deployer_and_the_parent_describes_the_apply_set() {
    let chain = Chain::shared("marks");
    chain.create(namespace("$NS-other"));
    let elsewhere = config_map("b", "1").with("/metadata/namespace", "$NS-other");
    let deployer = chain.deploy(json!({}), &[config_map("a", "1"), elsewhere, cluster_role("$NS-member")]);

    let (inside, resource) = (chain.get("ConfigMap", "a"), chain.get(RESOURCE, "app"));
    let id = &deployer["metadata"]["labels"]["applyset.kubernetes.io/id"];
    let labels = json!({
        "app.kubernetes.io/managed-by": "namespaceddeployer.delivery.ocm.software",
        "app.kubernetes.io/name": "app",
        "app.kubernetes.io/component": "app",
        "app.kubernetes.io/instance": uid(&resource),
        "app.kubernetes.io/version": "1.0.0",
        "app.kubernetes.io/part-of": "app",
        PART_OF: id,
    });
    assert_eq!(inside["metadata"]["labels"], labels);
    let annotations = &inside["metadata"]["annotations"];
    assert_eq!(annotations["component.delivery.ocm.software/name"], NAME);
    assert_eq!(annotations["identity.resource.delivery.ocm.software/name"], "manifests");
    assert_eq!(
        annotations["digest.resource.delivery.ocm.software/value"],
        resource["status"]["resource"]["digest"]["value"]
    );
    assert_eq!(inside["metadata"]["managedFields"][0]["manager"], "delivery.ocm.software/applyset");
    let reference = json!({"apiVersion": API, "kind": DEPLOYER, "name": "app", "uid": uid(&deployer), "controller": true, "blockOwnerDeletion": false});
    assert_eq!(inside["metadata"]["ownerReferences"], json!([reference]));

    let other = chain.world.scene_in(&chain.expand("$NS-other"));
    for outside in [other.get("ConfigMap", "b"), chain.get("ClusterRole", "$NS-member")] {
        assert_eq!(outside["metadata"]["ownerReferences"], Value::Null);
        assert_eq!(
            outside["metadata"]["annotations"]["delivery.ocm.software/namespaced-deployer"],
            chain.expand("$NS/app")
        );
    }
    let outline =
        |deployer: &Value, key| deployer["metadata"]["annotations"][format!("applyset.kubernetes.io/{key}")].clone();
    assert_eq!(outline(&deployer, "contains-group-kinds"), "ClusterRole.rbac.authorization.k8s.io,ConfigMap");
    assert_eq!(outline(&deployer, "additional-namespaces"), other.namespace);
    assert_eq!(
        deployer["metadata"]["finalizers"],
        json!(["delivery.ocm.software/applyset-prune", "delivery.ocm.software/watch"])
    );
    assert_eq!(deployer["status"]["deployed"].as_array().unwrap().len(), 3);
    assert_eq!(deployer["status"]["deployed"][0]["uid"], uid(&inside));
    chain.await_event("Succeeded", "Applied acme.example/app:1.0.0, resource manifests");

    chain.release("1.1.0+build.7", &[config_map("a", "2")]);
    let deployer = chain.await_version("1.1.0+build.7");
    assert_eq!(chain.get("ConfigMap", "a")["metadata"]["labels"]["app.kubernetes.io/version"], "1.1.0_build.7");
    assert!(!other.exists("ConfigMap", "b") && !chain.exists("ClusterRole", "$NS-member"));
    assert_eq!(
        [outline(&deployer, "contains-group-kinds"), outline(&deployer, "additional-namespaces")],
        ["ConfigMap", ""]
    );

    chain.assert_repaired("a", "2");
    chain.delete("ConfigMap", "a");
    chain.await_value("a", "2");
    chain.undeploy();
    assert!(!chain.exists("ConfigMap", "a"));
}

#[test]
fn a_settled_chain_asks_the_api_server_nothing() {
    let chain = Chain::shared("settled");
    chain.deploy(json!({}), &[config_map("a", "1"), config_map("b", "1")]);
    let_time_pass();
    let requests = chain.requests();
    let_time_pass();
    assert_eq!(chain.requests(), requests);
    assert_eq!(chain.member_writes().len(), 2);
    let status_writes = requests.iter().filter(|request| request.subresource == "status" && request.code < 300);
    assert!(status_writes.count() <= 8, "{requests:#?}");
}

#[test]
fn a_new_version_of_the_same_payload_recreates_nothing_and_reruns_nothing() {
    let chain = Chain::shared("restamp");
    let manifests = [
        config_map("a", "1").set("update-policy", "recreate"),
        job("expiring").with("/spec/ttlSecondsAfterFinished", 0),
        job("purged").set("purge-order", 0),
    ];
    chain.deploy(json!({"wait": true}), &manifests);
    chain.await_gone("Job", "expiring");
    let before = chain.member_writes().len();
    chain.release("1.1.0", &manifests);
    chain.await_version("1.1.0");
    assert_eq!(chain.member_writes()[before..].iter().filter(|it| *it != "patch configmaps/a").count(), 0);
    assert_eq!(
        chain.get("ConfigMap", "a")["metadata"]["annotations"]["component.delivery.ocm.software/version"],
        "1.1.0"
    );
}

#[test]
fn a_delete_hook_is_refused() {
    let chain = Chain::shared("hook");
    chain.deploy(json!({}), &[config_map("a", "1")]);
    chain.release("1.1.0", &[job("backup").annotated("tidewright.dev/hook", "pre-delete")]);
    chain.await_verdict(DEPLOYER, "GetOCMResourceFailed", "a deployer runs no delete hooks");
    assert!(chain.exists("ConfigMap", "a"));
}
