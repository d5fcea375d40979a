//! Components that deliver a Blueprint of the same name.

use serde_json::{Value, json};

use super::{Scene, eventually};

fn ready(owner: &Value) -> &Value {
    let conditions = owner["status"]["conditions"].as_array().into_iter().flatten();
    conditions.into_iter().find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

/// Of the `Ready` condition.
pub fn message(owner: &Value) -> &str {
    ready(owner)["message"].as_str().unwrap_or_default()
}

/// Of the `Ready` condition.
pub fn reason(owner: &Value) -> &str {
    ready(owner)["reason"].as_str().unwrap_or_default()
}

/// The inventory entry with this name, or null.
pub fn entry<'a>(owner: &'a Value, name: &str) -> &'a Value {
    let inventory = owner["status"]["inventory"].as_array().into_iter().flatten();
    inventory.into_iter().find(|entry| entry["name"] == name).unwrap_or(&Value::Null)
}

impl Scene {
    /// Creates or replaces the Blueprint.
    pub fn publish(&self, name: &str, manifests: &[impl ToString]) {
        let text = manifests.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n---\n");
        self.publish_files(name, json!({"app.yaml": self.expand(&text)}));
    }

    pub fn publish_files(&self, name: &str, files: Value) {
        let blueprint = json!({"apiVersion": "core.cs.sap.com/v1alpha1", "kind": "Blueprint", "metadata": {"name": name}, "spec": {"files": files}});
        self.apply_object("test", &blueprint).unwrap();
    }

    /// Creates or replaces the Component. Unless `spec` names a source, that is the Blueprint of the same name.
    pub fn component(&self, name: &str, mut spec: Value) {
        if spec.get("sourceRef").is_none() {
            spec["sourceRef"] = json!({"blueprint": {"name": name}});
        }
        let component = json!({"apiVersion": "core.cs.sap.com/v1alpha1", "kind": "Component", "metadata": {"name": name}, "spec": spec});
        self.apply_object("test", &component).unwrap();
    }

    /// Publishes the manifests and creates their Component.
    pub fn start(&self, name: &str, spec: Value, manifests: &[impl ToString]) {
        self.publish(name, manifests);
        self.component(name, spec);
    }

    /// [`Self::start`], and waits until it is ready.
    #[track_caller]
    pub fn deliver(&self, name: &str, spec: Value, manifests: &[impl ToString]) -> Value {
        self.start(name, spec, manifests);
        self.await_ready(name)
    }

    /// [`Self::publish`], and waits until that is ready.
    #[track_caller]
    pub fn upgrade(&self, name: &str, manifests: &[impl ToString]) -> Value {
        self.publish(name, manifests);
        self.await_ready(name)
    }

    /// Waits until the Component is ready at its newest generation, and at that of its Blueprint if it has one.
    #[track_caller]
    pub fn await_ready(&self, name: &str) -> Value {
        let revision =
            self.find("Blueprint", name).map(|blueprint| format!("generation:{}", blueprint["metadata"]["generation"]));
        self.await_status(name, |component| {
            component["status"]["state"] == "Ready"
                && revision.iter().all(|revision| component["status"]["lastAppliedRevision"] == **revision)
        })
    }

    /// Waits until the Component is in `state` with a message that contains `text`.
    #[track_caller]
    pub fn await_state(&self, name: &str, state: &str, text: &str) -> Value {
        let text = self.expand(text);
        self.await_status(name, |component| component["status"]["state"] == state && message(component).contains(&text))
    }

    #[track_caller]
    fn await_status(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("Component {}/{name}", self.namespace), || {
            let component = self.get("Component", name);
            let is_current = component["status"]["observedGeneration"] == component["metadata"]["generation"];
            let seen = format!("{} {}", component["status"]["state"], ready(&component));
            Some(component).filter(|component| is_current && holds(component)).ok_or(seen)
        })
    }

    /// Deletes the Component, and waits until it is gone.
    #[track_caller]
    pub fn remove(&self, name: &str) {
        self.delete("Component", name);
        self.await_gone("Component", name);
    }
}
