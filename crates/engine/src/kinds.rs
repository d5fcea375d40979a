//! What the planner knows about particular kinds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ObjectKey;

const RBAC: &str = "rbac.authorization.k8s.io";

impl ObjectKey {
    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// Whether its kind comes with Kubernetes. Some groups below `k8s.io` belong to CRDs.
    pub fn is_built_in(&self) -> bool {
        const GROUPS: &str = "admissionregistration apiextensions apiregistration certificates coordination discovery \
            events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling \
            storage storagemigration";
        let listed = self.group.strip_suffix(".k8s.io").is_some_and(|name| GROUPS.split(' ').any(|it| it == name));
        listed || !self.group.contains('.')
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// An older manifest of one of these may lose what is stored.
    pub fn holds_data(&self) -> bool {
        self.is_crd() || self.is("", "PersistentVolumeClaim") || self.is("", "PersistentVolume")
    }

    pub fn is_api_service(&self) -> bool {
        self.is("apiregistration.k8s.io", "APIService")
    }

    pub fn defines_types(&self) -> bool {
        self.is_crd() || self.is_api_service()
    }

    /// Deleting such an object takes other objects with it.
    pub fn is_container(&self) -> bool {
        self.is_namespace() || self.defines_types()
    }

    pub fn is_webhook_configuration(&self) -> bool {
        &*self.group == "admissionregistration.k8s.io" && self.kind.ends_with("WebhookConfiguration")
    }

    /// Creating such an object again does its work again.
    pub fn runs_to_completion(&self) -> bool {
        self.is("batch", "Job") || self.is("", "Pod")
    }

    /// Whether the kind is known to hold nothing that would be lost by deleting it and creating it anew.
    pub(crate) fn is_stateless(&self) -> bool {
        matches!(
            (&*self.group, &*self.kind),
            ("apps", "Deployment" | "DaemonSet" | "ReplicaSet")
                | ("batch" | "policy" | "autoscaling" | "networking.k8s.io" | RBAC, _)
                | ("", "Service" | "ConfigMap")
        ) || self.is_class()
    }

    fn is_class(&self) -> bool {
        matches!(
            (&*self.group, &*self.kind),
            ("networking.k8s.io", "IngressClass")
                | ("node.k8s.io", "RuntimeClass")
                | ("scheduling.k8s.io", "PriorityClass")
                | ("storage.k8s.io", "StorageClass")
        )
    }

    /// Orders the writes of one wave. A rank waits for the replies of lower ranks, not for their readiness.
    pub fn apply_rank(&self) -> u8 {
        match (&*self.group, &*self.kind) {
            ("", "Namespace") => 0,
            ("", "ServiceAccount") | (RBAC, "Role" | "ClusterRole") => 1,
            _ if self.is_crd() || self.is_class() => 1,
            // After the roles: a writer without the `bind` verb may only bind a role that exists.
            (RBAC, _) => 2,
            ("", "ConfigMap" | "Secret" | "LimitRange" | "ResourceQuota") => 3,
            _ if self.is_webhook_configuration() => 5,
            _ => 4,
        }
    }

    /// Orders the deletions of one wave.
    pub fn delete_rank(&self) -> u8 {
        match (&*self.group, &*self.kind) {
            // A webhook that outlives its server would refuse the deletions that follow.
            _ if self.is_webhook_configuration() => 0,
            _ if self.defines_types() => 1,
            ("", "Service" | "ConfigMap" | "Secret") => 3,
            // The deleting identity may owe its rights to these.
            ("", "ServiceAccount") | (RBAC, _) => 4,
            ("", "Namespace") => 5,
            _ if self.is_class() => 6,
            _ => 2,
        }
    }
}

/// Types that a member brings into the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ManagedType {
    /// API group, `*`, or `*.suffix`.
    pub group: String,
    /// API version, or `*`.
    pub version: String,
    /// Kind, or `*`.
    pub kind: String,
}

impl ManagedType {
    pub fn any_version(group: &str, kind: &str) -> Self {
        Self { group: group.to_owned(), version: "*".to_owned(), kind: kind.to_owned() }
    }

    pub fn matches(&self, group: &str, version: &str, kind: &str) -> bool {
        let group_matches = match self.group.strip_prefix('*') {
            Some(suffix) => suffix.is_empty() || (suffix.starts_with('.') && group.ends_with(suffix)),
            None => self.group == group,
        };
        (self.kind == "*" || self.kind == kind) && group_matches && (self.version == "*" || self.version == version)
    }

    pub(crate) fn covers(types: &[Self], key: &ObjectKey, version: &str) -> bool {
        types.iter().any(|managed| managed.matches(&key.group, version, &key.kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_wildcard_matches_any_depth_but_not_the_bare_suffix() {
        let managed = ManagedType::any_version("*.example.com", "*");
        assert!(managed.matches("a.example.com", "v1", "A"));
        assert!(managed.matches("a.b.example.com", "v1", "A"));
        assert!(!managed.matches("example.com", "v1", "A"));
        assert!(!ManagedType::any_version("*example.com", "*").matches("a.example.com", "v1", "A"));
        assert!(!ManagedType::any_version("example.com", "W*").matches("example.com", "v1", "Widget"));
    }
}
