//! What a Component reports, and the spec fields that pace it.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn kubectl_can_wait_for_a_component_and_show_it() {
    let scene = Scene::shared("kubectl-wait");
    scene.start("app", json!({}), &[deployment("api", 1)]);
    scene.kubectl(&["wait", "--for=condition=Ready", "components.core.cs.sap.com/app", "--timeout=120s"]);
    let table = scene.kubectl(&["get", "components.core.cs.sap.com"]);
    assert!(table.contains("STATE") && table.contains("1 object is ready"), "{table}");

    let component = scene.get("Component", "app");
    let (status, digest) = (&component["status"], &component["status"]["sourceRef"]["artifact"]["digest"]);
    assert_eq!(component["metadata"]["finalizers"], json!(["component-operator.cs.sap.com"]));
    assert_eq!([&status["observedGeneration"], &status["appliedGeneration"], &status["revision"]], [1, 1, 1]);
    assert_eq!([&status["lastAttemptedDigest"], &status["lastAppliedDigest"]], [digest, digest]);
    assert_eq!(
        status["sourceRef"]["artifact"]["url"],
        format!("blueprint://{}/app/{}", scene.namespace, digest.as_str().unwrap())
    );
    assert_eq!(status["processingDigest"], status["lastProcessingDigest"]);
    assert!(status["lastAppliedAt"].is_string() && status["processingSince"].is_null());
    let expected = json!({
        "group": "apps", "version": "v1", "kind": "Deployment", "namespace": scene.namespace, "name": "api",
        "adoptionPolicy": "IfUnowned", "reconcilePolicy": "OnObjectChange", "updatePolicy": "SsaOverride", "deletePolicy": "Delete",
        "applyOrder": 0, "deleteOrder": 0, "phase": "Ready", "status": "Current",
        "digest": scene.get("Deployment", "api")["metadata"]["annotations"]["component-operator.cs.sap.com/digest"],
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(entry(&component, "api")[field], *value, "{field}");
    }
    assert_eq!(
        scene.await_event("Ready", "1 object is ready")["metadata"]["annotations"]["core.cs.sap.com/revision"],
        "generation:1"
    );
}

#[test]
fn a_timeout_changes_what_is_reported_and_the_work_goes_on() {
    let scene = Scene::shared("timeout");
    scene.start("app", json!({"timeout": "1s"}), &[deployment("api", 1).held()]);
    let component = scene.await_state("app", "Error", "Deployment $NS/api has 0 of 1 replicas ready");
    assert_eq!((reason(&component), &component["status"]["conditions"][0]["status"]), ("Timeout", &json!("False")));
    scene.release_pods();
    scene.await_ready("app");
}

#[test]
fn a_suspended_component_neither_applies_nor_repairs_until_it_is_resumed() {
    let scene = Scene::shared("suspend");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.component("app", json!({"suspend": true}));
    assert_eq!(reason(&scene.await_state("app", "Pending", "suspended")), "Suspended");
    scene.delete("ConfigMap", "a");
    scene.publish("app", &[config_map("a", "1"), config_map("b", "1")]);
    let_time_pass();
    assert_eq!(scene.member_writes().len(), 1);
    scene.component("app", json!({}));
    scene.await_ready("app");
    assert!(scene.exists("ConfigMap", "a") && scene.exists("ConfigMap", "b"));
}

#[test]
fn a_member_that_degrades_is_reported_until_it_recovers() {
    let scene = Scene::shared("degrade");
    scene.deliver("app", json!({}), &[crd(), widget("w")]);
    let set_ready =
        |status: &str| json!({"status": {"conditions": [{"type": "Ready", "status": status, "message": "disk full"}]}});
    scene.patch(WIDGET, "w", set_ready("False"));
    scene.await_state("app", "Processing", "Widget $NS/w waits for condition Ready: disk full");
    scene.patch(WIDGET, "w", set_ready("True"));
    scene.await_ready("app");
}

#[test]
fn a_wiped_status_is_written_again() {
    let scene = Scene::shared("wiped");
    let first = scene.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.patch(
        "Component",
        "app/status",
        json!([{"op": "replace", "path": "/status", "value": {"observedGeneration": -1}}]),
    );
    assert_eq!(entry(&scene.await_ready("app"), "a"), entry(&first, "a"));
}
