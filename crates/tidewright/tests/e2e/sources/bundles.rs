//! Published applications, from an archive to their deletion.

use std::path::Path;

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

/// Installs, upgrades to `change`, and deletes. Returns the writes since the install.
fn live_through(scene: &Scene, bundle: &Path, spec: Value, change: (&str, Value), count: usize) -> Vec<String> {
    live_through_until(scene, bundle, spec, change, count, || scene.remove("app"))
}

fn live_through_until(
    scene: &Scene,
    bundle: &Path,
    spec: Value,
    change: (&str, Value),
    count: usize,
    remove: impl Fn(),
) -> Vec<String> {
    let server = Server::start();
    let source = from_url(&server.serve("/app", "v1", pack(bundle)))["sourceRef"].take();
    let spec = spec.with("/sourceRef", source);
    scene.component("app", spec.clone());
    assert_eq!(scene.await_ready("app")["status"]["inventory"].as_array().unwrap().len(), count);

    let before = scene.world.requests().len();
    scene.component("app", spec.with(change.0, change.1));
    let status = scene.await_ready("app")["status"].take();
    assert_eq!(status["revision"], 2);
    remove();
    for entry in status["inventory"].as_array().unwrap() {
        let text = |field: &str| entry[field].as_str().unwrap_or_default();
        let kind = format!("{}.{}", text("kind"), text("group"));
        assert!(!scene.world.scene_in(text("namespace")).exists(kind.trim_end_matches('.'), text("name")), "{entry}");
    }
    let writes = scene.world.requests().split_off(before).into_iter().filter(|it| it.is_write() && it.code < 300);
    writes.map(|request| format!("{} {}/{}", request.verb, request.resource, request.name)).collect()
}

fn labelling(kind: &str) -> (&'static str, Value) {
    let patch = "{kind: Any, metadata: {name: any, labels: {upgraded: 'yes'}}}";
    ("/postBuild/patches", json!([{"target": {"kind": kind}, "patch": patch}]))
}

#[test]
fn podinfo_installs_upgrades_and_deletes_as_a_chart_and_as_a_kustomization() {
    let Some(bundle) = shared_data("bundles/podinfo") else { return };
    let scene = Scene::shared("podinfo");
    let writes = live_through(&scene, &bundle, json!({"path": "chart"}), ("/values/replicaCount", json!(2)), 2);
    assert_in_order(&writes, &["patch deployments/app-podinfo", "delete deployments/app-podinfo"]);
    let newer = ("/postBuild/images", json!([{"name": "ghcr.io/stefanprodan/podinfo", "newTag": "next"}]));
    let writes = live_through(&scene, &bundle, json!({"path": "kustomize"}), newer, 3);
    assert_in_order(&writes, &["patch deployments/podinfo", "delete deployments/podinfo"]);
}

#[test]
fn gateway_api_installs_upgrades_and_deletes() {
    let Some(bundle) = shared_data("bundles/gateway-api") else { return };
    // No controller accepts its Gateways here.
    let writes =
        live_through(&Scene::shared("gateway"), &bundle, json!({"readiness": "kstatus"}), labelling("HTTPRoute"), 23);
    assert_in_order(
        &writes,
        &["patch httproutes/", "delete httproutes/", "delete customresourcedefinitions/httproutes"],
    );
}

#[test]
fn gpu_operator_installs_upgrades_and_deletes_with_its_hooks() {
    let Some(bundle) = shared_data("bundles/gpu-operator") else { return };
    let spec = json!({"path": "chart", "values": {"operator": {"cleanupCRD": true}}});
    let scene = Scene::shared("gpu");
    // The chart keeps its ClusterPolicy, for a hook to delete with the CRD. No container runs here, so the test does that.
    let remove = || {
        scene.remove("app");
        assert!(scene.exists("ClusterPolicy", "cluster-policy"));
        scene.delete("CustomResourceDefinition", "clusterpolicies.nvidia.com");
        scene.await_gone("CustomResourceDefinition", "clusterpolicies.nvidia.com");
    };
    let writes = live_through_until(&scene, &bundle, spec, ("/values/driver/version", json!("1")), 27, remove);
    let order = [
        "jobs/gpu-operator-upgrade-crd",
        "patch clusterpolicies/",
        "jobs/gpu-operator-cleanup-crd",
        "delete deployments/gpu-operator",
        "jobs/app-node-feature-discovery-prune",
    ];
    assert_in_order(&writes, &order);
}

/// Its webhook has no server here and would refuse every Ingress, so it gets a control plane of its own.
#[test]
fn ingress_nginx_installs_upgrades_and_deletes() {
    let Some(bundle) = shared_data("bundles/ingress-nginx") else { return };
    let writes = live_through(&World::private(&[]).scene("nginx"), &bundle, json!({}), labelling("Deployment"), 19);
    assert_in_order(&writes, &["patch deployments/ingress-nginx-controller", "delete namespaces/ingress-nginx"]);
    assert!(!writes.iter().any(|write| write.starts_with("patch jobs/ingress")), "{writes:#?}");
}
