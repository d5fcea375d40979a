use std::borrow::Cow;
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tidewright_engine::{GroupKind, Judge, ObjectKey};

/// Groups in which a kind without a status subresource has no status. A custom resource may have one all the same.
const BUILT_IN_GROUPS: [&str; 8] = [
    "",
    "admissionregistration.k8s.io",
    "coordination.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Whole,
    Metadata,
}

impl View {
    pub(crate) fn of_one(self) -> &'static str {
        match self {
            Self::Whole => "application/json",
            Self::Metadata => "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
        }
    }

    pub(crate) fn of_list(self) -> &'static str {
        match self {
            Self::Whole => "application/json",
            Self::Metadata => "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
        }
    }
}

/// A kind as the cluster serves it in one version.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub kind: GroupKind,
    pub version: Arc<str>,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
    /// It can be listed and deleted, unlike reviews and metrics.
    pub is_stored: bool,
}

/// Escapes a path segment or query value.
pub fn encode(text: &str) -> Cow<'_, str> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).into()
}

pub(crate) fn group_version_path(group: &str, version: &str) -> String {
    if group.is_empty() {
        format!("/api/{}", encode(version))
    } else {
        format!("/apis/{}/{}", encode(group), encode(version))
    }
}

impl Resource {
    /// A kind that is known without discovery.
    pub fn of<K: kube::Resource<DynamicType = (), Scope: 'static>>() -> Self {
        Self {
            kind: GroupKind::new(&K::group(&()), &K::kind(&())),
            version: K::version(&()).into(),
            plural: K::plural(&()).into(),
            namespaced: std::any::TypeId::of::<K::Scope>()
                != std::any::TypeId::of::<k8s_openapi::ClusterResourceScope>(),
            has_status: true,
            is_stored: true,
        }
    }

    /// The collection in one namespace, or in all.
    pub fn collection(&self, namespace: Option<&str>) -> String {
        let base = group_version_path(&self.kind.group, &self.version);
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{base}/namespaces/{}/{}", encode(namespace), self.plural),
            None => format!("{base}/{}", self.plural),
        }
    }

    pub fn path(&self, namespace: Option<&str>, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), encode(name))
    }

    pub fn path_of(&self, key: &ObjectKey) -> String {
        self.path(key.namespace.as_deref(), &key.name)
    }

    pub fn key(&self, namespace: Option<&str>, name: &str) -> ObjectKey {
        let GroupKind { group, kind } = self.kind.clone();
        ObjectKey { group, kind, namespace: namespace.filter(|_| self.namespaced).map(Arc::from), name: name.into() }
    }

    pub fn key_of(&self, object: &Value) -> ObjectKey {
        self.key(object["metadata"]["namespace"].as_str(), object["metadata"]["name"].as_str().unwrap_or_default())
    }

    pub(crate) fn view_for(&self, judge: &Judge, key: &ObjectKey) -> View {
        if judge.reads_all_of(key) { View::Whole } else { self.readiness_view() }
    }

    /// As much of an object as its readiness depends on.
    pub(crate) fn readiness_view(&self) -> View {
        if !self.has_status && BUILT_IN_GROUPS.contains(&&*self.kind.group) { View::Metadata } else { View::Whole }
    }
}
