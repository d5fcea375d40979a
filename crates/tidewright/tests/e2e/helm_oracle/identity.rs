//! Names for objects that are the same on every side.

use serde_json::Value;
use tidewright_sandbox::Request;

use crate::harness::Scene;

/// The side's own namespace reads `$NS`, wherever it occurs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    resource: String,
    group: String,
    namespace: String,
    pub name: String,
}

impl Id {
    fn new(scene: &Scene, parts: [&str; 4]) -> Self {
        let [resource, group, namespace, name] = parts.map(|part| part.replace(&scene.namespace, "$NS"));
        Self { resource, group, namespace, name }
    }

    pub fn of_request(scene: &Scene, request: &Request) -> Self {
        // The audit log puts a Namespace into itself.
        let namespace = if request.resource == "namespaces" { "" } else { &request.namespace };
        Self::new(scene, [&request.resource, &request.group, namespace, &request.name])
    }

    /// `None` if the kind is not served.
    pub fn of_manifest(scene: &Scene, manifest: &Value) -> Option<Self> {
        let (kind, metadata) = (manifest["kind"].as_str()?, &manifest["metadata"]);
        let group = manifest["apiVersion"].as_str()?.split_once('/').map_or("", |(group, _)| group);
        let resource = scene.world.resource(format!("{kind}.{group}").trim_end_matches('.'))?;
        let named = metadata["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        let namespace = if resource.namespaced { named.unwrap_or(&scene.namespace) } else { "" };
        Some(Self::new(scene, [&resource.plural, group, namespace, metadata["name"].as_str()?]))
    }

    /// The CRD of its kind, if there is one.
    pub fn definition(&self) -> Self {
        let (resource, group) = ("customresourcedefinitions".to_owned(), "apiextensions.k8s.io".to_owned());
        Self { resource, group, namespace: String::new(), name: format!("{}.{}", self.resource, self.group) }
    }

    pub fn is_job_or_pod(&self) -> bool {
        matches!((&*self.resource, &*self.group), ("jobs", "batch") | ("pods", ""))
    }
}

impl std::fmt::Display for Id {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.resource, self.name)?;
        if ["", "$NS"].contains(&&*self.namespace) { Ok(()) } else { write!(out, " in {}", self.namespace) }
    }
}

/// The objects in YAML text, with the items of a List in its place.
pub fn manifests_in(scene: &Scene, yaml: &[u8]) -> Vec<(Id, Value)> {
    let documents = tidewright_yaml::documents(yaml).unwrap().into_iter().map(|document| document.value);
    let objects = documents.flat_map(|value| value["items"].as_array().cloned().unwrap_or_else(|| vec![value]));
    objects.filter_map(|object| Some((Id::of_manifest(scene, &object)?, object))).collect()
}
