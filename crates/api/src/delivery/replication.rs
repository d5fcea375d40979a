//! Copying a component version to another repository.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ComponentInfo, Condition, ConfigReference, LocalReference};
use crate::schema::is_zero;

/// What to copy, and where to.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "delivery.ocm.software", version = "v1alpha1", kind = "Replication")]
#[kube(namespaced, status = "ReplicationStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Copies the version that a Component resolved into another Repository.")]
pub struct ReplicationSpec {
    /// The Component whose version is copied.
    pub component_ref: LocalReference,
    /// The Repository that receives it.
    pub target_repository_ref: LocalReference,
    /// Credentials and other OCM configuration. When empty, the parent's propagated entries are inherited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_config: Vec<ConfigReference>,
    /// Stops all work on this object until it is unset.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
}

/// What has been copied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicationStatus {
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
    /// The last version copied in full.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_transferred_version: String,
    /// Its digest. Nothing is copied while the source still has this digest.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_transferred_digest: String,
    /// The steps that failed in the last transfer.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_failed_transfer_events: Vec<TransferFailure>,
    /// The version being replicated.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub component: Option<ComponentInfo>,
}

/// A step of a transfer that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TransferFailure {
    /// Identifies the step.
    pub id: String,
    /// What the step does.
    pub name: String,
    /// Why it failed.
    pub error: String,
}
