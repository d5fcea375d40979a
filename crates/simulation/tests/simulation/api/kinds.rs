//! The kinds that the in-memory server has, and their paths.

use std::collections::BTreeSet;

use serde_json::{Value, json};

pub const CRD_NAME: &str = "widgets.own.example.com";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Namespace,
    Crd,
    ConfigMap,
    Job,
    /// Always served, in two versions. It takes time to get ready, and `spec.class` is immutable.
    Gadget,
    /// Served only while the CRD [`CRD_NAME`] is established.
    Widget,
    Component,
    Deployer,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Namespace,
        Self::Crd,
        Self::ConfigMap,
        Self::Job,
        Self::Gadget,
        Self::Widget,
        Self::Component,
        Self::Deployer,
    ];

    /// Group, kind, plural and versions.
    fn names(self) -> (&'static str, &'static str, &'static str, &'static [&'static str]) {
        match self {
            Self::Namespace => ("", "Namespace", "namespaces", &["v1"]),
            Self::Crd => ("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions", &["v1"]),
            Self::ConfigMap => ("", "ConfigMap", "configmaps", &["v1"]),
            Self::Job => ("batch", "Job", "jobs", &["v1"]),
            Self::Gadget => ("given.example.com", "Gadget", "gadgets", &["v1", "v2"]),
            Self::Widget => ("own.example.com", "Widget", "widgets", &["v1", "v2"]),
            Self::Component => ("core.cs.sap.com", "Component", "components", &["v1alpha1"]),
            Self::Deployer => ("delivery.ocm.software", "Deployer", "deployers", &["v1alpha1"]),
        }
    }

    pub fn group(self) -> &'static str {
        self.names().0
    }

    pub fn name(self) -> &'static str {
        self.names().1
    }

    pub fn plural(self) -> &'static str {
        self.names().2
    }

    pub fn versions(self) -> &'static [&'static str] {
        self.names().3
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::Namespace | Self::Crd | Self::Deployer)
    }

    pub fn is_container(self) -> bool {
        matches!(self, Self::Namespace | Self::Crd)
    }

    pub fn has_generation(self) -> bool {
        !matches!(self, Self::Namespace | Self::ConfigMap)
    }

    pub fn immutable_field(self) -> Option<&'static str> {
        match self {
            Self::Job => Some("/spec/template"),
            Self::Gadget => Some("/spec/class"),
            _ => None,
        }
    }

    pub fn api_version(self, version: &str) -> String {
        if self.group().is_empty() { version.to_owned() } else { format!("{}/{version}", self.group()) }
    }

    /// The CRD that makes a real server serve this kind.
    pub fn definition(self) -> Value {
        let class = json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "field is immutable"}]});
        let open = |properties| json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": properties});
        let mut status = open(json!({}));
        if self == Self::Gadget {
            status["default"] = json!({"observedGeneration": -1});
        }
        let schema = json!({"openAPIV3Schema": open(json!({"spec": open(json!({"class": class})), "status": status}))});
        let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == "v1", "schema": schema, "subresources": {"status": {}}});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{}", self.plural(), self.group())},
            "spec": {
                "group": self.group(),
                "scope": "Namespaced",
                "names": {"kind": self.name(), "plural": self.plural()},
                "versions": self.versions().iter().map(version).collect::<Vec<_>>(),
            },
        })
    }
}

/// The namespace is empty for a cluster-scoped object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub kind: Kind,
    pub namespace: &'static str,
    pub name: &'static str,
}

impl Key {
    pub const CRD: Self = Self::new(Kind::Crd, "", CRD_NAME);

    pub const fn new(kind: Kind, namespace: &'static str, name: &'static str) -> Self {
        Self { kind, namespace, name }
    }

    pub const fn of_namespace(name: &'static str) -> Self {
        Self::new(Kind::Namespace, "", name)
    }

    /// From the names in a request. They repeat, so each is kept once and for good.
    pub fn named(kind: Kind, namespace: &str, name: &str) -> Self {
        static NAMES: parking_lot::Mutex<BTreeSet<&'static str>> = parking_lot::Mutex::new(BTreeSet::new());
        let mut names = NAMES.lock();
        let mut keep = |text: &str| {
            names.get(text).copied().unwrap_or_else(|| {
                let kept = &*text.to_owned().leak();
                names.insert(kept);
                kept
            })
        };
        Self::new(kind, keep(namespace), keep(name))
    }

    /// Whether deleting `self` takes `other` along.
    pub fn contains(self, other: Self) -> bool {
        (self.kind == Kind::Namespace && other.namespace == self.name)
            || (self == Self::CRD && other.kind == Kind::Widget)
    }

    pub fn collection(self, version: &str) -> String {
        let root = if self.kind.group().is_empty() { "api" } else { "apis" };
        let namespace =
            if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", self.namespace) };
        format!("/{root}/{}{namespace}/{}", self.kind.api_version(version), self.kind.plural())
    }

    pub fn path(self, version: &str) -> String {
        format!("{}/{}", self.collection(version), self.name)
    }

    /// An object with nothing but its names.
    pub fn bare(self, version: &str) -> Value {
        let mut object = json!({"apiVersion": self.kind.api_version(version), "kind": self.kind.name(), "metadata": {"name": self.name}});
        if !self.namespace.is_empty() {
            object["metadata"]["namespace"] = json!(self.namespace);
        }
        object
    }
}

impl std::fmt::Debug for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {}/{}", self.kind, self.namespace, self.name)
    }
}
