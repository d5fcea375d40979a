//! Field ownership that remembers an old API version.

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;

fn version(name: &str, storage: bool, mut fields: Value) -> Value {
    (fields["size"], fields["colour"]) = (json!({"type": "integer"}), json!({"type": "string"}));
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    json!({"name": name, "served": true, "storage": storage, "schema": {"openAPIV3Schema": schema}})
}

fn instance(name: &str, version: &str, size: i32) -> Value {
    widget(name).with("/apiVersion", format!("$NS.example.com/{version}")).with("/spec/size", size)
}

#[test]
fn an_instance_keeps_converging_after_its_type_gains_a_version_with_a_default() {
    let user = User::new("old-version");
    let define = |versions: Value| user.apply(&crd().with("/spec/versions", versions).to_string());
    define(json!([version("v1beta1", true, json!({}))]));
    for name in ["of-release", "of-component"] {
        user.apply_as("other", &instance(name, "v1beta1", 0).with("/spec", json!({"colour": "red"})).to_string());
    }
    user.want(&[instance("of-release", "v1beta1", 1)]);
    user.run("apply app app.yaml");
    let first = user.deliver("other", json!({}), &[instance("of-component", "v1beta1", 1)]);
    let defaulted = json!({"shape": {"type": "string", "default": "round"}});
    define(json!([version("v1beta1", false, json!({})), version("v1", true, defaulted)]));
    user.apply(&instance("probe", "v1", 0).to_string());

    for size in 2..5 {
        user.want(&[instance("of-release", "v1", size)]);
        assert_eq!(user.exits(1, "diff app app.yaml -o json").json()["changes"][0]["after"]["spec"]["size"], size);
        user.run("apply app app.yaml");
        user.upgrade("other", &[instance("of-component", "v1", size)]);
    }
    let read = |name: &str| {
        let path = user.expand(&format!("/apis/$NS.example.com/v1/namespaces/$NS/widgets/{name}"));
        serde_json::from_str::<Value>(&user.kubectl(&["get", "--raw", &path])).unwrap()
    };
    for name in ["of-release", "of-component"] {
        assert_eq!(read(name)["spec"], json!({"size": 4, "colour": "red", "shape": "round"}));
        let managers = read(name)["metadata"]["managedFields"].take();
        let other = managers.as_array().unwrap().iter().find(|entry| entry["manager"] == "other");
        assert_eq!(other.unwrap()["fieldsV1"], json!({"f:spec": {"f:colour": {}}}));
    }
    assert_eq!(entry(&first, "of-component")["uid"], uid(&read("of-component")));
    user.want(&[instance("of-release", "v1", 4).with("/spec/unheard", 1)]);
    user.exits(1, "apply app app.yaml").says(".spec.unheard");
}
