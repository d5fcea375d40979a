//! Changes that others make to members.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

const CONTAINER: &str = "/spec/template/spec/containers/0";

fn writes_to(scene: &Scene, member: &str) -> usize {
    scene.member_writes().iter().filter(|write| write.ends_with(member)).count()
}

#[test]
fn an_edit_or_deletion_is_repaired_for_that_member_alone() {
    let scene = Scene::shared("repair");
    let names = ["edited", "emptied", "deleted", "unlabelled", "bystander"];
    let component = scene.deliver("app", json!({}), &names.map(|name| config_map(name, "1")));
    scene.kubectl(&["patch", "configmap", "edited", "-p", r#"{"data":{"key":"2"}}"#]);
    scene.patch("ConfigMap", "emptied", json!({"data": null}));
    scene.delete("ConfigMap", "deleted");
    scene.patch("ConfigMap", "unlabelled", json!({"metadata": {"labels": null}}));
    for name in names {
        scene.await_that("ConfigMap", name, |object| {
            object["data"]["key"] == "1" && object["metadata"]["labels"][OWNER_LABEL].is_string()
        });
    }
    scene.await_event("DriftRepaired", "/edited (changed by kubectl-patch)");
    assert_eq!(names.map(|name| writes_to(&scene, name)), [2, 2, 2, 2, 1]);
    assert_eq!(scene.await_ready("app")["status"]["conditions"], component["status"]["conditions"]);
}

#[test]
fn drift_is_repaired_behind_a_wave_that_is_not_ready() {
    let scene = Scene::shared("behind");
    let late = config_map("late", "1").set("apply-order", 1);
    scene.deliver("app", json!({}), &[deployment("db", 1), late.clone()]);
    scene.publish("app", &[deployment("db", 1).held(), late]);
    scene.await_state("app", "Processing", "wave 0: Deployment $NS/db");
    scene.delete("ConfigMap", "late");
    scene.await_exists("ConfigMap", "late");
}

#[test]
fn kubectl_scale_and_rollout_undo_are_repaired() {
    let scene = Scene::shared("kubectl");
    let image = format!("{CONTAINER}/image");
    scene.deliver("app", json!({}), &[deployment("api", 0)]);
    scene.upgrade("app", &[deployment("api", 0).with(&image, "app:2")]);
    scene.kubectl(&["scale", "deployment/api", "--replicas=2"]);
    scene.await_that("Deployment", "api", |api| api["spec"]["replicas"] == 0);
    scene.kubectl(&["rollout", "undo", "deployment/api"]);
    scene.await_that("Deployment", "api", |api| api.pointer(&image).unwrap() == "app:2");
}

#[test]
fn what_displaced_our_fields_is_removed_and_what_was_only_added_stays() {
    let scene = Scene::shared("displaced");
    let container = json!({"name": "main", "image": "app:1", "ports": [{"containerPort": 80}], "env": [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]});
    let replace = |path: &str, value| json!([{"op": "replace", "path": format!("{CONTAINER}{path}"), "value": value}]);
    let edits = [
        ("renamed", replace("/name", json!("other"))),
        ("port", replace("/ports/0/containerPort", json!(81))),
        (
            "value-from",
            replace("/env/0", json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}})),
        ),
        ("reordered", replace("/env", json!([{"name": "B", "value": "2"}, {"name": "A", "value": "1"}]))),
        (
            "strategy",
            json!([{"op": "replace", "path": "/spec/strategy", "value": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}}}]),
        ),
    ];
    let manifests = edits.each_ref().map(|(name, _)| {
        deployment(name, 0).with(CONTAINER, container.clone()).with("/spec/strategy/type", "Recreate")
    });
    scene.deliver("app", json!({}), &manifests);
    for (name, edit) in edits {
        let before = scene.get("Deployment", name);
        scene.patch_as("bystander", "Deployment", name, json!({"metadata": {"labels": {"added": "yes"}}}));
        scene.patch("Deployment", name, edit);
        let after = scene.await_that("Deployment", name, |after| after["spec"] == before["spec"]);
        assert_eq!(after["metadata"]["labels"]["added"], "yes", "{name}");
    }
    scene.patch(
        "Deployment",
        "port",
        json!([{"op": "add", "path": format!("{CONTAINER}/env/-"), "value": {"name": "C"}}]),
    );
    scene.patch("Deployment", "port", replace("/image", json!("edited")));
    let repaired = scene.await_that("Deployment", "port", |port| port.pointer(CONTAINER).unwrap()["image"] == "app:1");
    assert_eq!(repaired.pointer(CONTAINER).unwrap()["env"][2]["name"], "C");
}

#[test]
fn a_write_under_our_own_name_and_an_edit_through_string_data_are_repaired() {
    let scene = Scene::shared("disguised");
    scene.deliver(
        "app",
        json!({}),
        &[config_map("a", "1"), object("v1", "Secret", "s").with("/stringData/key", "one")],
    );
    let metadata = &scene.get("ConfigMap", "a")["metadata"];
    let disguised = config_map("a", "2")
        .with("/metadata/labels", metadata["labels"].clone())
        .with("/metadata/annotations", metadata["annotations"].clone());
    scene.apply_as("component-operator.cs.sap.com", &disguised.to_string());
    scene.apply(&object("v1", "Secret", "s").with("/stringData/key", "two").to_string());
    scene.await_that("ConfigMap", "a", |a| a["data"]["key"] == "1");
    scene.await_that("Secret", "s", |s| s["data"]["key"] == "b25l");
}

#[test]
fn members_written_by_post_or_put_are_repaired_in_place() {
    let scene = Scene::shared("whole");
    let labelled = |name: &str| deployment(name, 0).with("/metadata/labels/tier", "web");
    scene.apply(&labelled("replace").to_string());
    let first =
        scene.deliver("app", json!({}), &["replace", "recreate"].map(|name| labelled(name).set("update-policy", name)));
    for name in ["replace", "recreate"] {
        scene.patch("Deployment", name, json!({"metadata": {"labels": {"tier": "edited"}}}));
        scene.await_that("Deployment", name, |object| object["metadata"]["labels"]["tier"] == "web");
        scene.patch("Deployment", name, json!({"spec": {"replicas": 1}}));
        let repaired = scene.await_that("Deployment", name, |object| object["spec"]["replicas"] == 0);
        assert_eq!(entry(&first, name)["uid"], uid(&repaired));
    }
}

#[test]
fn a_placeholder_that_a_controller_fills_is_never_erased() {
    let scene = Scene::shared("placeholder");
    let manifests = |image: &str| {
        let api = deployment("api", 0).with("/spec/template/metadata/annotations", json!({}));
        [api.with(&format!("{CONTAINER}/image"), image), config_map("ca", "").with("/data/other", image)]
    };
    scene.deliver("app", json!({"reapplyInterval": "1s"}), &manifests("app:1"));
    scene.patch_as("injector", "ConfigMap", "ca", json!({"data": {"key": "certificate"}}));
    scene.patch_as(
        "injector",
        "Deployment",
        "api",
        json!({"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}),
    );
    let_time_pass();
    assert_eq!(scene.member_writes().len(), 2);

    scene.upgrade("app", &manifests("app:2"));
    assert_eq!(scene.get("ConfigMap", "ca")["data"], json!({"key": "certificate", "other": "app:2"}));
    assert_eq!(scene.get("Deployment", "api")["spec"]["template"]["metadata"]["annotations"]["a"], "b");
}

#[test]
fn an_empty_dir_is_no_placeholder_and_a_manifest_can_empty_its_own_value() {
    let scene = Scene::shared("empty-dir");
    let api = deployment("api", 0).with("/spec/template/spec/volumes", json!([{"name": "scratch", "emptyDir": {}}]));
    scene.deliver("app", json!({}), &[api.clone(), config_map("a", "full")]);
    let volume = "/spec/template/spec/volumes/0";
    scene.patch(
        "Deployment",
        "api",
        json!([{"op": "replace", "path": volume, "value": {"name": "scratch", "configMap": {"name": "a"}}}]),
    );
    scene.await_that("Deployment", "api", |api| {
        *api.pointer(volume).unwrap() == json!({"name": "scratch", "emptyDir": {}})
    });
    scene.patch("ConfigMap", "a", json!({"data": {"theirs": "x"}}));
    scene.upgrade("app", &[api, config_map("a", "")]);
    assert_eq!(scene.get("ConfigMap", "a")["data"]["key"], "");
}

#[test]
fn replicas_are_left_to_an_autoscaler() {
    let scene = Scene::shared("autoscaler");
    scene.deliver("app", json!({}), &[deployment("api", 1)]);
    scene.patch_as("kube-controller-manager", "Deployment", "api/scale", json!({"spec": {"replicas": 2}}));
    let_time_pass();
    assert_eq!(writes_to(&scene, "api"), 1);
    scene.upgrade("app", &[deployment("api", 1).with(&format!("{CONTAINER}/image"), "app:2")]);
    assert_eq!(scene.get("Deployment", "api")["spec"]["replicas"], 2);
}

#[test]
fn ignored_fields_are_set_on_creation_and_then_left_to_others() {
    let scene = Scene::shared("ignored");
    let manifest = |value: &str| {
        let data = json!({"theirs": value, "untouched": value, "ours": value});
        config_map("a", "")
            .with("/data", data)
            .annotated("tidewright.dev/ignore-fields", "/data/theirs, /data/untouched")
    };
    scene.deliver("app", json!({}), &[manifest("1")]);
    scene.kubectl(&["patch", "configmap", "a", "-p", r#"{"data":{"theirs":"x","ours":"x"}}"#]);
    let repaired = scene.await_that("ConfigMap", "a", |a| a["data"]["ours"] == "1");
    assert_eq!(repaired["data"]["theirs"], "x");
    scene.upgrade("app", &[manifest("2")]);
    assert_eq!(scene.get("ConfigMap", "a")["data"], json!({"theirs": "x", "untouched": "1", "ours": "2"}));
}

#[test]
fn drift_can_be_reported_or_ignored_by_owner_and_by_member() {
    let scene = Scene::shared("report");
    let policy = |name: &str, policy: &str| config_map(name, "1").annotated("tidewright.dev/drift", policy);
    scene.publish(
        "app",
        &[
            config_map("reported", "1"),
            config_map("missing", "1"),
            policy("ignored", "ignore"),
            policy("repaired", "repair"),
        ],
    );
    let component =
        object("core.cs.sap.com/v1alpha1", "Component", "app").with("/spec/sourceRef/blueprint/name", "app");
    scene.apply(&component.annotated("tidewright.dev/drift", "report").to_string());
    scene.await_ready("app");
    for name in ["ignored", "reported", "repaired"] {
        scene.patch("ConfigMap", name, json!({"data": {"key": "2"}}));
    }
    scene.delete("ConfigMap", "missing");
    scene.await_that("ConfigMap", "repaired", |object| object["data"]["key"] == "1");
    scene.await_state("app", "Ready", "ConfigMap $NS/missing is missing");
    let component =
        scene.await_state("app", "Ready", "ConfigMap $NS/reported differs from its manifest (changed by someone)");
    assert_eq!(component["status"]["conditions"][1]["type"], "Drifted");
    assert!(!message(&component).contains("ignored"));
    assert_eq!(["ignored", "reported", "missing"].map(|name| writes_to(&scene, name)), [1, 1, 1]);

    scene.patch("ConfigMap", "reported", json!({"data": {"key": "1"}}));
    scene.await_that("Component", "app", |component| !message(component).contains("differs"));
}

#[test]
fn a_once_member_is_repaired_only_when_missing() {
    let scene = Scene::shared("once");
    scene.deliver("app", json!({"reapplyInterval": "1s"}), &[config_map("a", "1").set("reconcile-policy", "once")]);
    scene.patch("ConfigMap", "a", json!({"data": {"key": "2"}}));
    let_time_pass();
    assert_eq!(scene.get("ConfigMap", "a")["data"]["key"], "2");
    scene.delete("ConfigMap", "a");
    assert_eq!(scene.await_exists("ConfigMap", "a")["data"]["key"], "1");
}

#[test]
fn a_reapply_reclaims_kubectls_fields_and_spares_a_rollout_restart() {
    let scene = Scene::shared("reapply");
    let manifests = [
        config_map("often", "1").set("reapply-interval", "1s"),
        config_map("seldom", "1"),
        deployment("api", 0).set("reapply-interval", "1s"),
    ];
    scene.deliver("app", json!({}), &manifests);
    scene.kubectl(&["rollout", "restart", "deployment/api"]);
    scene.kubectl(&["label", "configmap/often", "configmap/seldom", "deployment/api", "added=yes"]);
    scene.await_that("ConfigMap", "often", |often| often["metadata"]["labels"]["added"].is_null());
    scene.await_that("Deployment", "api", |api| api["metadata"]["labels"]["added"].is_null());
    scene.kubectl(&["set", "image", "deployment/api", "main=edited"]);
    let api = scene.await_that("Deployment", "api", |api| api.pointer(CONTAINER).unwrap()["image"] == "app:1");
    assert!(api["spec"]["template"]["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());
    assert_eq!(scene.get("ConfigMap", "seldom")["metadata"]["labels"]["added"], "yes");

    let writes = scene.member_writes().len();
    let_time_pass();
    assert_eq!(scene.member_writes().len(), writes);
}

#[test]
fn a_member_that_keeps_drifting_is_repaired_with_backoff_and_its_editor_is_named() {
    let scene = Scene::shared("flapping");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    eventually("the editor to be named", || {
        scene.patch_as("stubborn", "ConfigMap", "a", json!({"data": {"key": "2"}}));
        let seen = message(&scene.get("Component", "app")).to_owned();
        seen.contains("keeps drifting (changed by stubborn), and is repaired with backoff").then_some(()).ok_or(seen)
    });
    scene.await_that("ConfigMap", "a", |a| a["data"]["key"] == "1");
}

#[test]
fn a_repair_that_would_need_a_deletion_is_reported() {
    let scene = Scene::shared("never-deletes");
    let first = scene.deliver("app", json!({"updatePolicy": "Recreate"}), &[config_map("a", "1")]);
    scene.patch("ConfigMap", "a", json!({"data": {"key": "2"}, "immutable": true}));
    scene.await_state("app", "Error", "ConfigMap $NS/a cannot be reapplied");
    assert_eq!(entry(&first, "a")["uid"], uid(&scene.get("ConfigMap", "a")));
}

#[test]
fn a_crd_that_is_deleted_by_hand_comes_back_with_its_instances() {
    let scene = Scene::shared("crd-drift");
    let first = scene.deliver("app", json!({}), &[crd(), widget("w")]);
    scene.delete("CustomResourceDefinition", CRD);
    scene.await_that(WIDGET, "w", |widget| entry(&first, "w")["uid"] != uid(widget));
    scene.await_ready("app");
    scene.patch(WIDGET, "w", json!({"spec": {"size": 2}}));
    scene.await_that(WIDGET, "w", |widget| widget["spec"]["size"] == 1);
}
