//! What counts as an object's content.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::uid;

/// How the keys of labels and annotations start that tell who delivered an object, or that the control plane adds in
/// its own time.
const MARKS: [&str; 7] = [
    "app.kubernetes.io/managed-by",
    "meta.helm.sh/",
    "component-operator.cs.sap.com/",
    "tidewright.dev/",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/",
];

/// Our `.Release.Service`, and the finalizer that guards a CRD.
const SERVICE: &str = "component-operator.cs.sap.com";

/// The object without marks of ownership, and without what the server made up.
pub fn content(object: &Value, namespace: &str) -> Value {
    let mut text = object.to_string().replace(uid(object), "$UID").replace(namespace, "$NS");
    text = text.replace(&format!("\"{SERVICE}\""), "\"Helm\"");
    let volumes = object["spec"]["volumes"].as_array().into_iter().flatten();
    for name in volumes.filter_map(|volume| volume["name"].as_str()).filter(|it| it.starts_with("kube-api-access-")) {
        text = text.replace(name, "kube-api-access");
    }
    let mut content: Value = serde_json::from_str(&text).unwrap();
    remove(&mut content, "", &["status"]);
    remove(&mut content, "/metadata", &["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"]);
    match object["kind"].as_str().unwrap_or_default() {
        "CustomResourceDefinition" if object["metadata"]["finalizers"] == json!([SERVICE]) => {
            remove(&mut content, "/metadata", &["finalizers"]);
        }
        "Service" => remove_allocations(&mut content),
        "Job" => {
            // A Job gets its template's labels only if it has none, and a mark of ownership is one.
            let labels = content["spec"]["template"]["metadata"]["labels"].as_object().cloned().unwrap_or_default();
            remove(&mut content, "/metadata/labels", &labels.keys().map(String::as_str).collect::<Vec<_>>());
        }
        "ClusterRole" if object["aggregationRule"].is_object() => remove(&mut content, "", &["rules"]),
        "Secret" if object["type"] == "kubernetes.io/service-account-token" => {
            remove(&mut content, "", &["data"]);
            remove(&mut content, "/metadata/annotations", &["kubernetes.io/service-account.uid"]);
        }
        _ => {}
    }
    for field in ["labels", "annotations"] {
        let Some(Value::Object(map)) = content["metadata"].get_mut(field) else { continue };
        map.retain(|key, _| !MARKS.iter().any(|mark| key.starts_with(mark)));
        if map.is_empty() {
            remove(&mut content, "/metadata", &[field]);
        }
    }
    content
}

fn remove_allocations(service: &mut Value) {
    if service["spec"]["clusterIP"] != "None" {
        remove(service, "/spec", &["clusterIP", "clusterIPs", "healthCheckNodePort"]);
    }
    for port in service["spec"]["ports"].as_array_mut().into_iter().flatten() {
        remove(port, "", &["nodePort"]);
    }
}

fn remove(value: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(Value::Object(map)) = value.pointer_mut(pointer) {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// JSON pointers to the innermost places where the two differ.
pub fn differing_fields(one: &Value, other: &Value) -> Vec<String> {
    let below = |key: &str, one: &Value, other: &Value| {
        let key = key.replace('~', "~0").replace('/', "~1");
        differing_fields(one, other).into_iter().map(move |rest| format!("/{key}{rest}"))
    };
    match (one, other) {
        _ if one == other => Vec::new(),
        (Value::Object(ones), Value::Object(others)) => {
            let keys: BTreeSet<_> = ones.keys().chain(others.keys()).collect();
            keys.into_iter().flat_map(|key| below(key, &one[key], &other[key])).collect()
        }
        (Value::Array(ones), Value::Array(others)) if ones.len() == others.len() => {
            (0..ones.len()).flat_map(|index| below(&index.to_string(), &one[index], &other[index])).collect()
        }
        _ => vec![String::new()],
    }
}
