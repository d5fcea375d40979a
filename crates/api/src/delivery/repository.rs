//! Where OCM components are stored.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Condition, ConfigReference};
use crate::schema::{any_json, is_zero};

/// Where the repository is, and how to get in.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "delivery.ocm.software", version = "v1alpha1", kind = "Repository", plural = "repositories")]
#[kube(namespaced, status = "RepositoryStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "A place where OCM components are stored, such as an OCI registry.")]
pub struct RepositorySpec {
    /// The repository in OCM's notation, such as type OCIRepository with a baseUrl.
    #[schemars(schema_with = "any_json")]
    pub repository_spec: Value,
    /// Time between health checks, such as 10m. Zero turns them off.
    pub interval: String,
    /// Credentials and other OCM configuration. When empty, the parent's propagated entries are inherited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_config: Vec<ConfigReference>,
    /// Stops all work on this object until it is unset.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
}

/// Whether the repository can be reached.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepositoryStatus {
    /// The generation that this status describes.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub observed_generation: i64,
    /// Whether the object is ready and, if not, why.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub conditions: Vec<Condition>,
    /// The Secrets and ConfigMaps in force, after inheritance.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[serde(rename = "effectiveOCMConfig")]
    pub effective_ocm_config: Vec<ConfigReference>,
    /// The last value of the annotation tidewright.dev/reconcile-requested-at that has been acted on.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_handled_reconcile_at: String,
}
