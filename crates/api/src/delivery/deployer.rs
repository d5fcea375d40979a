//! The two kinds that apply a Resource's manifests.

use std::sync::Arc;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidewright_engine::{HealthCheckExpr, ReadinessMode};

use super::{Condition, ConfigReference, LocalReference};
use crate::schema::{is_zero, optional_spec};
use crate::{InventoryEntry, StoredInventory};

/// What to apply, with the operator's own rights.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", remote = "Self")]
#[kube(group = "delivery.ocm.software", version = "v1alpha1", kind = "Deployer", status = "DeployerStatus")]
#[kube(derive = "PartialEq", derive = "Default")]
#[kube(deprecated = "Deployer is deprecated: use NamespacedDeployer, which applies with a service account's rights")]
#[kube(doc = "Applies the manifests in a Resource with the operator's own rights. Prefer NamespacedDeployer.")]
pub struct DeployerSpec {
    /// The Resource that holds the manifests.
    pub resource_ref: ObjectKey,
    /// Credentials and other OCM configuration. When empty, the parent's propagated entries are inherited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_config: Vec<ConfigReference>,
    /// Stops all work on this object until it is unset.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
    /// Accepts a Resource with no objects, which prunes everything. Otherwise that is an error.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub allow_empty: bool,
    /// Makes Ready, and pruning, wait until the applied objects are healthy.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub wait: bool,
    /// With kstatus, only the condition Ready, Reconciling or Stalled and the observed generation hold up a custom
    /// resource. The default, auto, also uses the operator's, the shipped and the general rules.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub readiness: Option<ReadinessMode>,
    /// When objects of given kinds are ready. These come before all other rules.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub health_check_exprs: Vec<HealthCheckExpr>,
    #[serde(flatten)]
    pub conduct: crate::Conduct,
}

optional_spec!(DeployerSpec);

/// What to apply, and as whom.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "delivery.ocm.software", version = "v1alpha1", kind = "NamespacedDeployer")]
#[kube(namespaced, status = "DeployerStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Applies the manifests in a Resource with the rights of a service account in its namespace.")]
pub struct NamespacedDeployerSpec {
    /// The Resource that holds the manifests, in the same namespace.
    #[schemars(extend("x-kubernetes-validations" = [{ "rule": "self.name != ''", "message": NAME_MISSING }]))]
    pub resource_ref: LocalReference,
    /// The service account whose rights are used. Defaults to the one named default.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub service_account_name: String,
    /// How the objects are deleted. Orphan keeps them when the deployer itself is deleted.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
    /// Credentials and other OCM configuration. When empty, the parent's propagated entries are inherited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_config: Vec<ConfigReference>,
    /// Stops all work on this object until it is unset.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
    /// Accepts a Resource with no objects, which prunes everything. Otherwise that is an error.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub allow_empty: bool,
    /// Makes Ready, and pruning, wait until the applied objects are healthy.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub wait: bool,
    /// With kstatus, only the condition Ready, Reconciling or Stalled and the observed generation hold up a custom
    /// resource. The default, auto, also uses the operator's, the shipped and the general rules.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub readiness: Option<ReadinessMode>,
    /// When objects of given kinds are ready. These come before all other rules.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub health_check_exprs: Vec<HealthCheckExpr>,
    #[serde(flatten)]
    pub conduct: crate::Conduct,
}

const NAME_MISSING: &str = "resourceRef.name must be set";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Background,
    Foreground,
    Orphan,
}

/// An object in any namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectKey {
    /// Namespace of the object.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Name of the object.
    pub name: String,
}

/// What has been applied, and what is awaited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeployerStatus {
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
    /// The objects applied; empty when `storedInventory` is set.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub deployed: Arc<Vec<DeployedObject>>,
    /// The objects managed, with their waves, policies and progress.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inventory: Arc<Vec<InventoryEntry>>,
    /// Takes the place of `inventory` when that would not fit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stored_inventory: Option<Arc<StoredInventory>>,
    /// Rises by one for each new set of objects or settings.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: i64,
    /// Digest of the objects and settings that the current revision stands for.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision_digest: String,
    /// Those of the operator's own health rules that are for one of the objects.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inherited_health_check_exprs: Vec<HealthCheckExpr>,
    #[serde(flatten)]
    pub course: crate::Course,
}

/// An applied object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeployedObject {
    /// API group and version.
    pub api_version: String,
    /// Kind of the object.
    pub kind: String,
    /// Name of the object.
    pub name: String,
    /// Namespace of the object; absent if it is cluster-scoped.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// UID of the object.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub uid: String,
}
