//! When hooks run, and what they are waited for.

use serde_json::{Value, json};
use tidewright_cluster::View;
use tidewright_sandbox::DELAY_ANNOTATION;

use super::for_both;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{chart, hook};

const POLICY: &str = "helm.sh/hook-delete-policy";

fn pod(name: &str) -> Value {
    object("v1", "Pod", name).with("/spec", job(name)["spec"]["template"]["spec"].take())
}

#[test]
fn a_hook_pod_that_is_running_and_ready_is_not_done() {
    for_both("hook-pod", |app| {
        let migrate = hook(pod("migrate"), "pre-install").annotated(POLICY, "hook-succeeded");
        app.offer(&chart(&[migrate.annotated(DELAY_ANNOTATION, "1h"), config_map("main", "1")]));
        let apply = (!app.is_component).then(|| app.user.launch("apply app app"));
        let is_ready = |it: &Value| it["type"] == "Ready" && it["status"] == "True";
        app.await_that("Pod", "migrate", |pod| {
            pod["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(is_ready))
        });
        let_time_pass();
        assert!(
            app.get("Pod", "migrate")["metadata"]["deletionTimestamp"].is_null() && !app.exists("ConfigMap", "main")
        );
        let status = app.user.run("status app -o json").json();
        assert_eq!(status["waves"][0]["members"][0]["health"], "Progressing");
        app.patch("Pod", "migrate", json!({"metadata": {"annotations": {DELAY_ANNOTATION: "0s"}}}));
        app.await_exists("ConfigMap", "main");
        apply.map(|apply| apply.finish().with_code(0));
        assert!(!app.exists("Pod", "migrate"));
    });
}

#[test]
fn mended_values_get_past_a_failed_install_hook_and_then_no_install_hook_runs() {
    for_both("mended", |app| {
        let version = |prepare: Value, more: &[Value]| {
            let migrate = hook(job("migrate"), "post-install,pre-upgrade");
            chart(&[&[hook(prepare, "pre-install"), migrate, config_map("main", "1")], more].concat())
        };
        app.fails(&version(job("prepare").failing(), &[]), "Job $NS/prepare failed");
        app.deliver(&version(job("prepare"), &[]));
        assert_eq!(app.get("Job", "prepare")["status"]["succeeded"], 1);
        let prepared = app.uid_of("Job", "prepare");
        app.deliver(&version(job("prepare").failing(), &[hook(job("newcomer"), "post-install")]));
        assert_eq!(app.uid_of("Job", "prepare"), prepared);
        assert!(!app.exists("Job", "newcomer"));
    });
}

#[test]
fn asking_again_reruns_a_failed_hook_within_its_revision() {
    for_both("retry", |app| {
        let files = chart(&[hook(job("prepare").failing(), "pre-install"), config_map("main", "1")]);
        app.fails(&files, "Job $NS/prepare failed");
        let first = app.uid_of("Job", "prepare");
        if app.is_component {
            app.reconcile_now("app");
        } else {
            app.fails(&files, "Job $NS/prepare failed");
        }
        app.await_that("Job", "prepare", |job| uid(job) != first);
    });
}

#[test]
fn crds_and_the_charts_namespace_come_before_every_hook() {
    for_both("crds-first", |app| {
        let inside = |manifest: Value| manifest.with("/metadata/namespace", "$NS-own");
        let files =
            chart(&[namespace("$NS-own"), inside(hook(job("first"), "pre-install")), hook(widget("w"), "pre-install")]);
        let subchart = "{apiVersion: v2, name: sub, version: 1.0.0}";
        let files =
            files.with("/charts~1sub~1Chart.yaml", subchart).with("/charts~1sub~1crds~1w.yaml", crd().to_string());
        app.deliver(&files.with("/crds~1w.yaml", crd().to_string()));
        let version = |object: Value| object["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap();
        let job = app.world.scene_in(&app.expand("$NS-own")).get("Job", "first");
        assert!(version(app.get("CustomResourceDefinition", CRD)) < version(app.get(WIDGET, "w")));
        assert!(version(app.get(WIDGET, "w")) < version(job));
    });
}

#[test]
fn one_name_serves_two_hooks_or_a_hook_and_an_ordinary_object() {
    for_both("namesakes", |app| {
        let account = |event| hook(object("v1", "ServiceAccount", "runner"), event).annotated(POLICY, "hook-succeeded");
        let version = |value| {
            let early = hook(config_map("shared", "hook"), "pre-install,pre-upgrade");
            chart(&[account("pre-install"), account("post-install"), early, config_map("shared", value)])
        };
        for value in ["1", "2"] {
            app.deliver(&version(value));
            let shared = app.get("ConfigMap", "shared");
            assert_eq!((&shared["data"]["key"], app.exists("ServiceAccount", "runner")), (&json!(value), false));
            assert!(shared["metadata"]["annotations"]["helm.sh/hook"].is_null());
            app.again();
            assert_eq!(app.get("ConfigMap", "shared"), shared);
        }
        app.fails(&chart(&[config_map("a", "1"), config_map("a", "2")]), "duplicate of the object at");
    });
}

/// The simulated node would bind every claim.
fn forbid_volumes_of_own_class(scene: &Scene) {
    scene.apply(
        r#"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: $NS}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumes]}]},
  validations: [{expression: "object.spec.?storageClassName.orValue('') != '$NS'"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: $NS},
  spec: {policyName: $NS, validationActions: [Deny]}}"#,
    );
    let spec = json!({
        "storageClassName": scene.namespace, "capacity": {"storage": "1"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/a"},
    });
    let volume = object("v1", "PersistentVolume", &scene.namespace).with("/spec", spec);
    eventually("the policy to hold", || {
        let tried = scene.client().post("/api/v1/persistentvolumes?dryRun=All", &volume, View::Metadata);
        block_on(tried).err().filter(|error| error.message.contains("denied")).ok_or(String::new())
    });
}

#[test]
fn a_claim_that_waits_for_its_consumer_holds_up_no_wave() {
    for_both("late", |app| {
        let class = object("storage.k8s.io/v1", "StorageClass", "$NS").with("/provisioner", "example.invalid/disk");
        app.apply(&class.with("/volumeBindingMode", "WaitForFirstConsumer").to_string());
        forbid_volumes_of_own_class(app);
        let resources = json!({"requests": {"storage": "1Gi"}});
        let spec = json!({"storageClassName": "$NS", "accessModes": ["ReadWriteOnce"], "resources": resources});
        let claim = |name| object("v1", "PersistentVolumeClaim", name).with("/spec", spec.clone());
        app.deliver(&chart(&[
            hook(claim("hook"), "pre-install"),
            claim("early").set("apply-order", -1),
            claim("unused"),
        ]));
        assert_eq!(app.get("PersistentVolumeClaim", "early")["status"]["phase"], "Pending");
        assert_eq!(app.user.run("status app -o json").json()["ready"], true);
    });
}

#[test]
fn no_hooks_holds_for_its_revision_and_spares_the_delete_hooks() {
    let user = User::new("no-hooks");
    let files =
        chart(&[hook(job("migrate"), "pre-install,pre-upgrade"), hook(job("bye"), "pre-delete"), config_map("a", "1")]);
    files
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, text)| user.write(&format!("app/{name}"), text.as_str().unwrap()));
    assert_eq!(user.run("apply app app --no-hooks -o json").changes(), ["created a"]);
    assert_eq!(user.run("apply app app -o json").changes(), [""; 0]);
    assert_eq!(user.run("apply app app --set v=2 -o json").changes(), ["created migrate"]);
    assert_eq!(user.run("apply app app --set v=3 --no-hooks -o json").changes(), [""; 0]);
    user.run("delete app").says("created  Job");
}
