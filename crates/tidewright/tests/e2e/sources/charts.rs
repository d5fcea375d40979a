//! Helm charts and their hooks.

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

fn install(scene: &Scene, manifests: &[impl ToString]) -> Value {
    scene.publish_files("app", chart(manifests));
    scene.component("app", json!({}));
    scene.await_ready("app")
}

fn creations(scene: &Scene, name: &str) -> usize {
    scene.requests().iter().filter(|request| request.name == name && request.is_write() && request.code == 201).count()
}

#[test]
fn a_chart_sees_its_release_and_the_clusters_capabilities() {
    let scene = Scene::shared("release");
    let release = "{{ .Release.Name }} {{ .Release.Service }} {{ .Release.Revision }} {{ .Release.IsInstall }}";
    let has = |kind: &str| format!(" {{{{ .Capabilities.APIVersions.Has \"{kind}\" }}}}");
    let text = format!("key: {release}{}{}", has("apps/v1/Scale"), has(&scene.expand("$NS.example.com/v1/Widget")));
    install(&scene, &[template("a", &text)]);
    scene.await_key("a", "app component-operator.cs.sap.com 1 true true false");
    scene.apply(&crd().to_string());
    scene.apply(&widget("w").to_string());
    scene.component("app", json!({"name": "shop"}));
    scene.await_key("a", "shop component-operator.cs.sap.com 2 false true true");
}

#[test]
fn hooks_run_by_weight_once_for_each_revision_and_around_the_deletion() {
    let scene = Scene::shared("hooks");
    let weighted = |name, events, weight: i32| hook(job(name), events).annotated("helm.sh/hook-weight", weight);
    let manifests = |value| {
        [
            config_map("main", value),
            weighted("second", "pre-install", 5),
            weighted("first", "pre-install", -5).annotated("helm.sh/hook-delete-policy", "hook-succeeded"),
            hook(job("migrate"), "post-install, pre-upgrade"),
            hook(job("drain"), "pre-delete"),
            hook(job("sweep"), "post-delete"),
            hook(job("check"), "test"),
            config_map("kept", "1").annotated("helm.sh/resource-policy", "keep"),
        ]
    };
    install(&scene, &manifests("1"));
    assert_in_order(&scene.member_writes(), &["jobs/first", "jobs/second", "delete jobs/first", "/main", "/migrate"]);
    assert!(["first", "drain", "sweep", "check"].iter().all(|name| !scene.exists("Job", name)));
    scene.publish_files("app", chart(&manifests("2")));
    scene.await_ready("app");
    scene.reconcile_now("app");
    assert_eq!(["first", "second", "migrate"].map(|name| creations(&scene, name)), [1, 1, 2]);

    let before = scene.member_writes().len();
    scene.remove("app");
    assert_in_order(&scene.member_writes()[before..], &["jobs/drain", "delete configmaps/main", "jobs/sweep"]);
    assert_eq!(["drain", "sweep"].map(|name| creations(&scene, name)), [1, 1]);
    assert_eq!((scene.list("Job").len(), scene.exists("ConfigMap", "kept")), (0, true));
}

#[test]
fn delete_hooks_that_clean_up_after_themselves_run_once_in_each_phase() {
    let scene = Scene::shared("both-phases");
    let tidy = |manifest, events| hook(manifest, events).annotated("helm.sh/hook-delete-policy", "hook-succeeded");
    let manifests = [
        config_map("main", "1"),
        tidy(job("both"), "pre-delete,post-delete"),
        tidy(job("always"), "pre-install,pre-delete"),
        hook(job("again"), "post-install,post-delete"),
    ];
    install(&scene, &manifests);
    scene.remove("app");
    assert_eq!(["both", "always", "again"].map(|name| creations(&scene, name)), [2, 2, 2]);
}

#[test]
fn a_chart_of_hooks_alone_runs_its_pre_delete_hook() {
    let scene = Scene::shared("only-hooks");
    install(&scene, &[hook(job("both"), "pre-install,pre-delete")]);
    scene.remove("app");
    assert_eq!(creations(&scene, "both"), 2);
}

#[test]
fn a_failed_hook_is_deleted_if_it_asks_for_that_and_runs_again_only_for_a_new_revision() {
    let scene = Scene::shared("hook-failed");
    let manifests = |job| {
        [
            hook(job, "pre-install,pre-upgrade").annotated("helm.sh/hook-delete-policy", "hook-failed"),
            config_map("main", "1"),
        ]
    };
    scene.publish_files("app", chart(&manifests(job("prepare").failing())));
    scene.component("app", json!({}));
    scene.await_state("app", "Error", "Job $NS/prepare failed and was removed");
    let_time_pass();
    assert_eq!(
        (creations(&scene, "prepare"), scene.list("Job").len(), scene.exists("ConfigMap", "main")),
        (1, 0, false)
    );
    scene.publish_files("app", chart(&manifests(job("prepare"))));
    scene.await_ready("app");
}

#[test]
fn a_failed_pre_delete_hook_keeps_the_members_until_it_is_skipped() {
    let scene = Scene::shared("drain-failed");
    install(&scene, &[config_map("main", "1"), hook(job("drain").failing(), "pre-delete")]);
    scene.delete("Component", "app");
    assert!(message(&scene.await_state("app", "Error", "Job $NS/drain")).contains("skip-delete-hooks"));
    assert!(scene.exists("ConfigMap", "main"));
    scene.annotate_component("app", "tidewright.dev/skip-delete-hooks", "true");
    scene.await_gone("Component", "app");
    assert!(!scene.exists("ConfigMap", "main") && !scene.exists("Job", "drain"));
}

#[test]
fn crds_of_a_chart_and_its_subchart_are_upgraded_before_their_instances() {
    let scene = Scene::shared("chart-crds");
    let with_fields = |crd: Value, fields: Value| {
        let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
        scene.expand(&crd.with("/spec/versions/0/schema/openAPIV3Schema", schema).to_string())
    };
    let number = json!({"type": "integer"});
    let first = chart(&[scene.expand(&widget("w").to_string())]);
    scene.publish_files("app", first.with("/crds~1w.yaml", with_fields(crd(), json!({"size": number}))));
    scene.component("app", json!({}));
    scene.await_ready("app");
    let before = scene.get("CustomResourceDefinition", CRD);

    let as_gadget = |text: &str| text.replace("Widget", "Gadget").replace("widgets", "gadgets");
    let instance = scene.expand(&widget("w").with("/spec/depth", 2).to_string());
    let definition = with_fields(crd(), json!({"size": number, "depth": number}));
    let second = chart(&[as_gadget(&instance), instance])
        .with("/charts~1sub~1Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
        .with("/charts~1sub~1crds~1g.yaml", as_gadget(&definition))
        .with("/crds~1w.yaml", definition);
    scene.publish_files("app", second);
    scene.await_ready("app");
    assert_eq!(scene.get(WIDGET, "w")["spec"]["depth"], 2);
    assert!(scene.exists(&as_gadget(WIDGET), "w"));
    assert_eq!(uid(&scene.get("CustomResourceDefinition", CRD)), uid(&before));
}
