//! Changes that are hard to write or to wait for, and the plans that announce them.

mod defaults;
mod plans;
mod refusals;
mod replacing;
mod resting;
mod versions;
mod wishes;

use serde_json::{Value, json};

use crate::harness::manifests::*;

fn stateful_set(name: &str, replicas: u32) -> Value {
    deployment(name, replicas).with("/kind", "StatefulSet")
}

fn daemon_set(name: &str) -> Value {
    let mut manifest = deployment(name, 0).with("/kind", "DaemonSet");
    manifest["spec"].as_object_mut().unwrap().remove("replicas");
    manifest
}

fn with_image(workload: Value, image: &str) -> Value {
    workload.with("/spec/template/spec/containers/0/image", image)
}

fn with_claim(stateful_set: Value, size: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    stateful_set.with("/spec/volumeClaimTemplates", json!([{"metadata": {"name": "data"}, "spec": spec}]))
}

/// The change to the object `name` in a plan.
#[track_caller]
fn change_of<'a>(plan: &'a Value, name: &str) -> &'a Value {
    let change = plan["changes"].as_array().unwrap().iter().find(|change| change["object"]["name"] == name);
    change.unwrap_or_else(|| panic!("no change to {name} in {plan}"))
}
