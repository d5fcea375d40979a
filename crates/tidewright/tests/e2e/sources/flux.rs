//! Flux's sources, with Flux's own CRDs. The test does the work of its source controller.

use std::process::Command;

use serde_json::{Value, json};

use super::support::*;
use crate::harness::manifests::*;
use crate::harness::*;

fn install_crds(scene: &Scene) {
    let bundle = output_of(Command::new("flux").args(["install", "--export", "--components=source-controller"]));
    for document in tidewright_yaml::documents(&bundle).unwrap() {
        if document.value["kind"] == "CustomResourceDefinition" {
            scene.apply_object("test", &document.value).unwrap();
        }
    }
}

fn set_status(scene: &Scene, kind: &str, ready: &str, artifact: Value) {
    let generation = &scene.get(kind, "app")["metadata"]["generation"];
    let condition = json!({
        "type": "Ready", "status": ready, "reason": "Tried", "message": "no such branch",
        "observedGeneration": generation, "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    scene.patch(kind, "app/status", json!({"status": {"conditions": [condition], "artifact": artifact}}));
}

fn artifact(server: &Server, kind: &str, revision: &str) -> Value {
    let body = archive(&[config_map("{{ name }}", revision)]);
    let (digest, path) = (checksum(&body), format!("/{kind}/{revision}.tar.gz"));
    let url = server.serve(&path, "", body);
    json!({"url": url, "path": path, "digest": digest, "revision": revision, "lastUpdateTime": "2026-01-01T00:00:00Z"})
}

#[test]
fn all_four_kinds_work_once_flux_is_installed_and_wake_their_components() {
    let (scene, server) = (Scene::shared("flux"), Server::start());
    let kinds = [
        ("fluxGitRepository", "GitRepository", json!({"url": "https://git.example/app"})),
        ("fluxOciRepository", "OCIRepository", json!({"url": "oci://registry.example/app"})),
        ("fluxBucket", "Bucket", json!({"bucketName": "app", "endpoint": "storage.example"})),
        ("fluxHelmChart", "HelmChart", json!({"chart": "app", "sourceRef": {"kind": "HelmRepository", "name": "r"}})),
    ];
    for (field, kind, _) in &kinds {
        scene.component(&kind.to_lowercase(), json!({"sourceRef": {*field: {"name": "app"}}}));
        scene.await_state(&kind.to_lowercase(), "Pending", "install Flux");
    }
    assert!(scene.world.requests().iter().all(|request| request.group != "source.toolkit.fluxcd.io"));

    install_crds(&scene);
    for (_, kind, spec) in kinds {
        let name = &kind.to_lowercase();
        scene.await_state(name, "Pending", &format!("{kind} $NS/app does not exist"));
        let source = object("source.toolkit.fluxcd.io/v1", kind, "app").with("/spec", spec.with("/interval", "1m"));
        scene.apply_object("test", &source).unwrap();
        set_status(&scene, kind, "False", Value::Null);
        scene.await_state(name, "Pending", "is not ready: no such branch");
        for revision in ["1", "2"] {
            set_status(&scene, kind, "True", artifact(&server, kind, revision));
            scene.await_key(name, revision);
        }
    }

    let (name, kind) = ("bucket", "Bucket");
    set_status(&scene, kind, "True", artifact(&server, kind, "3").with("/digest", checksum(b"other")));
    scene.await_state(name, "Error", "digest mismatch");
    scene.patch(kind, "app", json!({"spec": {"bucketName": "moved"}}));
    scene.await_state(name, "Pending", "its last change has not been taken up yet");
    scene.delete("CustomResourceDefinition", "buckets.source.toolkit.fluxcd.io");
    scene.await_state(name, "Pending", "install Flux");
    scene.await_key(name, "2");
    scene.remove(name);
}
