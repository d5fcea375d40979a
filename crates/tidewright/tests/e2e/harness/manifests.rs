//! Small manifests. As JSON they are YAML too.

use serde_json::{Value, json};

pub const OWNER_LABEL: &str = "component-operator.cs.sap.com/owner-id";

pub trait Manifest: Sized {
    /// Sets the value at a JSON pointer, making maps on the way.
    fn with(self, pointer: &str, value: impl Into<Value>) -> Value;

    fn annotated(self, key: &str, value: impl ToString) -> Value {
        self.with(&format!("/metadata/annotations/{}", key.replace('/', "~1")), value.to_string())
    }

    /// Sets one of the `component-operator.cs.sap.com/` annotations.
    fn set(self, name: &str, value: impl ToString) -> Value {
        self.annotated(&format!("component-operator.cs.sap.com/{name}"), value)
    }

    /// Its Pods stay pending until [`super::Scene::release_pods`].
    fn held(self) -> Value {
        self.with("/spec/template/metadata/annotations", json!({tidewright_sandbox::HOLD_ANNOTATION: "true"}))
    }

    fn failing(self) -> Value {
        self.with("/spec/template/metadata/annotations", json!({tidewright_sandbox::FAIL_ANNOTATION: "true"}))
    }
}

impl Manifest for Value {
    fn with(mut self, pointer: &str, value: impl Into<Value>) -> Value {
        let place = pointer.split('/').skip(1).fold(&mut self, |place, segment| match segment.parse::<usize>() {
            Ok(index) => &mut place[index],
            Err(_) => &mut place[segment.replace("~1", "/")],
        });
        *place = value.into();
        self
    }
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

pub fn config_map(name: &str, value: &str) -> Value {
    object("v1", "ConfigMap", name).with("/data/key", value)
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name)
}

pub fn service(name: &str) -> Value {
    object("v1", "Service", name).with("/spec", json!({"selector": {"app": name}, "ports": [{"port": 80}]}))
}

fn pod_template(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}})
}

pub fn deployment(name: &str, replicas: u32) -> Value {
    let spec =
        json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name)});
    object("apps/v1", "Deployment", name).with("/spec", spec)
}

pub fn job(name: &str) -> Value {
    let template = pod_template(name).with("/spec/restartPolicy", "Never");
    object("batch/v1", "Job", name).with("/spec", json!({"backoffLimit": 0, "template": template}))
}

/// The name of [`crd`], which is the test's own.
pub const CRD: &str = "widgets.$NS.example.com";

pub fn crd() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": "$NS.example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", CRD).with("/spec", spec)
}

/// A [`crd`] that promises a status.
pub fn reporting_crd() -> Value {
    crd().with("/spec/versions/0/subresources/status", json!({}))
}

/// The kind of [`widget`].
pub const WIDGET: &str = "Widget.$NS.example.com";

pub fn widget(name: &str) -> Value {
    object("$NS.example.com/v1", "Widget", name).with("/spec/size", 1)
}
