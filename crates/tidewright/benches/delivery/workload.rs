//! The objects that every contestant delivers.

use std::collections::BTreeMap;

use anyhow::Result;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

pub const NAMESPACE: &str = "bench";
pub const APPLY_ORDER: &str = "component-operator.cs.sap.com/apply-order";

/// The text of each file, by path.
pub type Files = BTreeMap<String, String>;

pub fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    rest["apiVersion"] = api_version.into();
    rest["kind"] = kind.into();
    rest["metadata"]["name"] = name.into();
    rest["metadata"]["namespace"] = NAMESPACE.into();
    rest
}

pub fn namespace(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
}

pub fn moved_to(namespace: &str, mut object: Value) -> Value {
    object["metadata"]["namespace"] = namespace.into();
    object
}

pub fn config_map(name: &str, value: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"key": value}}))
}

pub fn config_maps(count: usize) -> Vec<Value> {
    (0..count).map(|number| config_map(&format!("config-{number}"), "first")).collect()
}

pub fn app_names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("app-{number}")).collect()
}

/// Four objects, all of which differ from one version to the next.
pub fn app(name: &str, version: u32) -> Vec<Value> {
    let (selector, version) = (json!({"app": name}), format!("v{version}"));
    let container = json!({"name": "app", "image": format!("example.test/app:{version}")});
    let pod = json!({"metadata": {"labels": selector}, "spec": {"containers": [container]}});
    let deployment = json!({"spec": {"replicas": 0, "selector": {"matchLabels": selector}, "template": pod}});
    let mut objects = vec![
        object("v1", "ServiceAccount", name, json!({})),
        config_map(name, &version),
        object("v1", "Service", name, json!({"spec": {"selector": selector, "ports": [{"port": 80}]}})),
        object("apps/v1", "Deployment", name, deployment),
    ];
    for object in &mut objects {
        object["metadata"]["labels"] = json!({"version": version});
    }
    objects
}

pub fn apps(names: &[String], version: u32) -> Vec<Value> {
    names.iter().flat_map(|name| app(name, version)).collect()
}

pub fn yaml(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}\n", tidewright_yaml::to_string(object).trim_end())).collect()
}

/// The app as YAML, with `placeholder` for its name.
pub fn app_template(placeholder: &str, version: u32) -> String {
    yaml(&app("placeholder", version)).replace("placeholder", placeholder)
}

pub fn plain(manifests: String) -> Files {
    [("objects.yaml".into(), manifests)].into()
}

pub fn chart(template: String) -> Files {
    let metadata = "apiVersion: v2\nname: bench\nversion: 1.0.0\n";
    [("Chart.yaml".into(), metadata.into()), ("templates/objects.yaml".into(), template)].into()
}

/// An object in wave `number` that is ready when the benchmark says so.
pub fn gate(number: usize) -> Value {
    let annotations = json!({
        APPLY_ORDER: number.to_string(),
        "component-operator.cs.sap.com/status-hint": "has-ready-condition",
    });
    object("example.test/v1", "Gate", &format!("gate-{number}"), json!({"metadata": {"annotations": annotations}}))
}

pub fn gate_crd() -> Result<CustomResourceDefinition> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    let names = json!({"kind": "Gate", "plural": "gates"});
    Ok(serde_json::from_value(json!({
        "metadata": {"name": "gates.example.test"},
        "spec": {"group": "example.test", "scope": "Namespaced", "names": names, "versions": [version]},
    }))?)
}
