//! Carrying on from what the original operators or an earlier release left, and from a backup.

mod component;
mod deployer;
mod etcd;
mod released;
mod restore;

use serde_json::{Value, json};
use tidewright_cluster::View;

use crate::harness::manifests::Manifest;
use crate::harness::{Scene, block_on};

/// Creates a member as it was recorded, field managers included.
fn lay_member(scene: &Scene, mut object: Value) {
    let managed_fields = object["metadata"]["managedFields"].take();
    if object["kind"] == "Job" {
        // The server derives these from the UID.
        object = object.with("/spec/selector", Value::Null).with("/spec/template/metadata", json!({}));
    }
    let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
    let collection = scene.world.resource(kind).unwrap().collection(metadata["namespace"].as_str());
    block_on(scene.client().post(&collection, &object, View::Whole)).unwrap();
    let patch = json!([{"op": "replace", "path": "/metadata/managedFields", "value": managed_fields}]);
    scene.patch(kind, metadata["name"].as_str().unwrap(), patch);
}
