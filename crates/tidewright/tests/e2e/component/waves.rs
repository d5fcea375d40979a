//! The order in which objects are applied.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

use super::assert_order;

#[test]
fn a_wave_starts_only_when_the_one_before_is_ready() {
    let scene = Scene::shared("waves");
    let manifests = [
        config_map("last", "1").set("apply-order", 32767),
        deployment("api", 3).held().set("apply-order", 10),
        config_map("middle", "1"),
        config_map("first", "1").set("apply-order", -32768),
    ];
    scene.start("app", json!({}), &manifests);
    let waiting = scene.await_state("app", "Processing", "wave 10: Deployment $NS/api has 0 of 3 replicas ready");
    assert_eq!(entry(&waiting, "last")["phase"], "ScheduledForApplication");
    assert!(!scene.exists("ConfigMap", "last"));

    eventually("three Pods", || (scene.list("Pod").len() == 3).then_some(()).ok_or(String::new()));
    scene.release_pods();
    scene.await_ready("app");
    let expected =
        ["patch configmaps/first", "patch configmaps/middle", "patch deployments/api", "patch configmaps/last"];
    assert_eq!(scene.member_writes(), expected);
}

#[test]
fn an_update_waits_for_its_wave_too() {
    let scene = Scene::shared("update-waves");
    scene.deliver("app", json!({}), &[deployment("db", 1), config_map("late", "1").set("apply-order", 1)]);
    scene.publish("app", &[deployment("db", 1).held(), config_map("late", "2").set("apply-order", 1)]);
    scene.await_state("app", "Processing", "wave 0: Deployment $NS/db");
    assert_eq!(scene.get("ConfigMap", "late")["data"]["key"], "1");
    scene.release_pods();
    scene.await_ready("app");
    assert_eq!(scene.get("ConfigMap", "late")["data"]["key"], "2");
}

#[test]
fn within_a_wave_prerequisites_are_written_first() {
    let scene = Scene::shared("implicit");
    let inside = |manifest: serde_json::Value| manifest.with("/metadata/namespace", "$NS-inner");
    let binding = object("rbac.authorization.k8s.io/v1", "RoleBinding", "b")
        .with("/roleRef", json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "r"}));
    let manifests = [
        inside(deployment("d", 0)),
        inside(config_map("c", "1")),
        inside(binding),
        inside(object("rbac.authorization.k8s.io/v1", "Role", "r")),
        inside(object("v1", "ServiceAccount", "s")),
        namespace("$NS-inner"),
    ];
    scene.deliver("app", json!({}), &manifests);
    let writes = scene.world.scene_in(&scene.expand("$NS-inner")).member_writes();
    assert_order(
        &writes,
        &["patch namespaces", "patch roles", "patch rolebindings", "patch configmaps", "patch deployments"],
    );
    assert_order(&writes, &["patch namespaces", "patch serviceaccounts", "patch configmaps"]);
}

#[test]
fn instances_of_the_sets_own_types_wait_until_the_rest_of_their_wave_is_ready() {
    let scene = Scene::shared("instances");
    scene.start("app", json!({}), &[widget("w"), crd(), deployment("controller", 1).held()]);
    scene.await_that("CustomResourceDefinition", CRD, |crd| crd["status"]["acceptedNames"]["kind"] == "Widget");
    scene.await_state("app", "Processing", "wave 0: Deployment $NS/controller");
    let_time_pass();
    assert!(!scene.exists(WIDGET, "w"));
    scene.release_pods();
    let component = scene.await_ready("app");
    assert!(scene.exists(WIDGET, "w"));
    let managed = json!([{"group": scene.expand("$NS.example.com"), "version": "*", "kind": "Widget"}]);
    assert_eq!(entry(&component, &scene.expand(CRD))["managedTypes"], managed);
}

#[test]
fn an_additional_managed_type_may_appear_while_its_controller_starts() {
    let scene = Scene::shared("indirect");
    let spec = json!({"additionalManagedTypes": [{"group": "*.example.com", "kind": "Widget"}]});
    scene.start("app", spec, &[widget("w"), deployment("controller", 1).held()]);
    scene.await_state("app", "Processing", "Deployment $NS/controller");
    scene.apply(&crd().to_string());
    scene.release_pods();
    scene.await_ready("app");
    assert!(scene.exists(WIDGET, "w"));
}

#[test]
fn status_hints_make_a_wave_wait_for_a_custom_resources_conditions() {
    let scene = Scene::shared("hints");
    let hinted = widget("w").set("status-hint", "hasObservedGeneration,has-ready-condition,conditions=Synced");
    scene.start("app", json!({}), &[reporting_crd(), hinted, config_map("after", "1").set("apply-order", 1)]);
    scene.await_state("app", "Processing", "Widget $NS/w has not been seen by its controller");
    scene.patch(WIDGET, "w/status", json!({"status": {"observedGeneration": 1}}));
    scene.await_state("app", "Processing", "Widget $NS/w waits for condition Ready");
    let is_true = |name: &str| json!({"type": name, "status": "True"});
    scene.patch(WIDGET, "w/status", json!({"status": {"conditions": [is_true("Ready")]}}));
    scene.await_state("app", "Processing", "Widget $NS/w waits for condition Synced");
    assert!(!scene.exists("ConfigMap", "after"));
    scene.patch(WIDGET, "w/status", json!({"status": {"conditions": [is_true("Ready"), is_true("Synced")]}}));
    scene.await_ready("app");
}

#[test]
fn every_built_in_workload_reaches_ready() {
    let scene = Scene::shared("kinds");
    let like_deployment = |kind: &str, name: &str| deployment(name, 2).with("/kind", kind);
    let mut daemon_set = like_deployment("DaemonSet", "daemon");
    daemon_set["spec"].as_object_mut().unwrap().remove("replicas");
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let manifests = [
        like_deployment("StatefulSet", "stateful"),
        like_deployment("ReplicaSet", "replicas"),
        daemon_set,
        object("v1", "Pod", "pod").with("/spec", deployment("pod", 1)["spec"]["template"]["spec"].clone()),
        object("v1", "PersistentVolumeClaim", "claim").with("/spec", claim),
        service("balancer").with("/spec/type", "LoadBalancer"),
    ];
    let component = scene.deliver("app", json!({}), &manifests);
    assert!(message(&component).starts_with("6 objects are ready; Service"), "{}", message(&component));
    assert_eq!(scene.get("StatefulSet", "stateful")["status"]["readyReplicas"], 2);
    scene.remove("app");
}

#[test]
fn a_missing_namespace_is_created_and_never_deleted() {
    let scene = Scene::shared("missing");
    let spec = json!({"namespace": scene.expand("$NS-target"), "missingNamespacesPolicy": "DoNotCreate"});
    scene.start("app", spec, &[config_map("a", "1")]);
    scene.await_state("app", "Error", r#"namespaces "$NS-target" not found"#);
    assert!(!scene.exists("Namespace", "$NS-target"));

    scene.component("app", json!({"namespace": scene.expand("$NS-target")}));
    assert!(entry(&scene.await_ready("app"), &scene.expand("$NS-target")).is_null());
    scene.remove("app");
    let metadata = &scene.get("Namespace", "$NS-target")["metadata"];
    assert!(metadata["labels"][OWNER_LABEL].is_null() && metadata["deletionTimestamp"].is_null());
}

#[test]
fn a_webhook_comes_after_its_servers_pods_and_goes_before_its_server() {
    let scene = Scene::shared("webhook");
    let webhook = json!([{
        "name": "gate.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Fail",
        "clientConfig": {"service": {"namespace": "$NS", "name": "server"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "$NS"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "DELETE"], "resources": ["pods", "configmaps"]}],
    }]);
    let configuration =
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "$NS").with("/webhooks", webhook);
    // The webhook never answers here, so registering it early would keep the Pod from being created for ever.
    scene.deliver(
        "app",
        json!({}),
        &[configuration, service("server"), deployment("server", 1), config_map("mounted", "1")],
    );
    scene.remove("app");
    assert_order(
        &scene.member_writes(),
        &["delete validatingwebhookconfigurations", "delete deployments", "delete configmaps"],
    );
}

#[test]
fn a_new_revision_does_not_wait_behind_a_stuck_one() {
    let scene = Scene::shared("overtake");
    scene.start("app", json!({"timeout": "20m"}), &[deployment("api", 1).held()]);
    scene.await_state("app", "Processing", "Deployment $NS/api");
    assert_eq!(scene.upgrade("app", &[deployment("api", 1)])["status"]["revision"], 2);
}
