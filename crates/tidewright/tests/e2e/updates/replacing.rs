//! Members that no server-side apply can write are compared and repaired all the same.

use serde_json::{Value, json};

use super::change_of;
use crate::harness::manifests::*;
use crate::harness::*;

const CONTAINER: &str = "/spec/template/spec/containers/0";

fn with_duplicates(policy: &str) -> Value {
    let env = json!([{"name": "LEVEL", "value": "info"}, {"name": "LEVEL", "value": "debug"}]);
    let ports = json!([{"name": "http", "containerPort": 8080}, {"name": "metrics", "containerPort": 8080}]);
    let manifest = deployment(policy, 0).set("update-policy", policy);
    manifest.with(&format!("{CONTAINER}/env"), env).with(&format!("{CONTAINER}/ports"), ports)
}

#[test]
fn the_command_plans_and_repairs_without_deleting() {
    let user = User::new("replace-cli");
    let policies = ["replace", "recreate"];
    user.want(&policies.map(with_duplicates));
    user.run("apply app app.yaml");
    let first = policies.map(|name| user.get("Deployment", name));
    user.kubectl(&["annotate", "deployments", "--all", "added=1"]);
    user.run("diff app app.yaml");

    user.kubectl(&["set", "image", "deployments", "--all", "main=app:2"]);
    let plan = user.exits(1, "diff app app.yaml -o json").json();
    user.run("apply app app.yaml --drift report").says("differs from its manifest (changed by kubectl-set)");
    user.run("apply app app.yaml").says("2 changes");
    for (name, first) in policies.into_iter().zip(first) {
        let now = user.get("Deployment", name);
        assert_eq!((uid(&now), &now["spec"]), (uid(&first), &first["spec"]));
        assert_eq!(change_of(&plan, name)["after"]["spec"], now["spec"]);
    }
    user.run("diff app app.yaml");
}

#[test]
fn a_component_repairs_them_and_its_checks_write_nothing() {
    let scene = Scene::shared("replace-component");
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let claim = object("v1", "PersistentVolumeClaim", "data").with("/spec", spec).with("/metadata/labels/team", "a");
    let manifests = [with_duplicates("replace"), with_duplicates("recreate"), claim.set("update-policy", "replace")];
    let first = scene.deliver("app", json!({"reapplyInterval": "1s"}), &manifests);
    let_time_pass();
    assert_eq!(scene.member_writes().len(), 3, "{:?}", scene.member_writes());

    scene.kubectl(&["set", "image", "deployments", "--all", "main=app:2"]);
    scene.patch("PersistentVolumeClaim", "data", json!({"metadata": {"labels": {"team": "b"}}}));
    for name in ["replace", "recreate"] {
        let repaired = scene.await_that("Deployment", name, |it| it.pointer(CONTAINER).unwrap()["image"] == "app:1");
        assert_eq!(entry(&first, name)["uid"], uid(&repaired));
    }
    scene.await_that("PersistentVolumeClaim", "data", |it| it["metadata"]["labels"]["team"] == "a");
    assert!(scene.member_writes().contains(&"update deployments/replace".to_owned()));
}
