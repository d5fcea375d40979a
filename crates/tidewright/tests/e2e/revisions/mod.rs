//! History, rollback and approval.

mod approval;
mod automatic;
mod history;
mod plans;
mod rollback;

use serde_json::Value;

use crate::harness::manifests::*;
use crate::harness::*;
use crate::owners::Sort;

const EVERY_SORT: [Sort; 4] = [Sort::Release, Sort::Component, Sort::NamespacedDeployer, Sort::Deployer];

fn claim(name: &str, size: &str) -> Value {
    let spec = serde_json::json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    object("v1", "PersistentVolumeClaim", name).with("/spec", spec)
}

fn value(scene: &Scene, name: &str) -> Value {
    scene.get("ConfigMap", name)["data"]["key"].take()
}

/// Each as in `3 Succeeded`.
#[track_caller]
fn outcomes(user: &User, owner: &str) -> Vec<String> {
    let history = user.run(&format!("history {owner} -o json")).json();
    assert_eq!(history["kind"], "History");
    let line = |item: &Value| format!("{} {}", item["revision"], item["outcome"].as_str().unwrap());
    history["items"].as_array().unwrap().iter().map(line).collect()
}
