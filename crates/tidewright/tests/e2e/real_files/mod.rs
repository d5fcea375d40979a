//! Values, charts and directories, read as Helm and kubectl read them.

mod charts;
mod templating;
mod values;

use serde_json::Value;

use crate::harness::User;

const CHART: &str = "{apiVersion: v2, name: app, version: 1.0.0}";

fn config_map(name: &str, data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: {data}\n")
}

/// What `render` prints for these arguments, in the order of the names.
#[track_caller]
fn rendered(user: &User, arguments: &str) -> Vec<Value> {
    let mut objects = user.run(&format!("render -o json {arguments}")).json()["items"].as_array().unwrap().clone();
    objects.sort_by_key(|object| object["metadata"]["name"].to_string());
    objects
}

/// Gives the objects, which `helm template` and `render` agree on.
#[track_caller]
fn same_as_helm(user: &User, arguments: &str) -> Vec<Value> {
    user.shell(&format!("helm template release >.helm.yaml {arguments}")).with_code(0);
    let objects = rendered(user, arguments);
    assert_eq!(objects, rendered(user, ".helm.yaml"), "{arguments}");
    objects
}
