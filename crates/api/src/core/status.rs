//! What a Component reports.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidewright_engine::HealthCheckExpr;

use crate::schema::is_zero;
use crate::{Blob, ConditionStatus, InventoryEntry, StoredInventory};

/// What has been delivered, and what is awaited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentStatus {
    /// The generation that this status describes; -1 until the operator has seen the Component.
    pub observed_generation: i64,
    /// The last generation that became ready.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub applied_generation: i64,
    /// Start of the pass that wrote this status.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_observed_at: Option<Time>,
    /// When the Component last became ready.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_applied_at: Option<Time>,
    /// Digest of the current inputs: spec, annotations, source and Secrets.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub processing_digest: String,
    /// Start of the rollout under way. The timeout counts from here.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub processing_since: Option<Time>,
    /// Digest of the inputs that the current revision stands for.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_processing_digest: String,
    /// Rises by one for each new set of inputs.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: i64,
    /// Whether the Component is ready and, if not, why.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub conditions: Vec<Condition>,
    /// The Component's state in one word.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub state: Option<State>,
    /// The objects that the Component manages.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inventory: Arc<Vec<InventoryEntry>>,
    /// Takes the place of `inventory` when that would not fit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stored_inventory: Option<Arc<StoredInventory>>,
    /// Those of the operator's own health rules that are for one of the objects.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inherited_health_check_exprs: Vec<HealthCheckExpr>,
    /// What the source last resolved to.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub source_ref: Option<SourceStatus>,
    /// Digest of the artifact last tried.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_attempted_digest: String,
    /// Revision of the artifact last tried.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_attempted_revision: String,
    /// Digest of the last artifact that became ready.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_applied_digest: String,
    /// Revision of the last artifact that became ready.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_applied_revision: String,
    /// The value of the annotation tidewright.dev/reconcile-requested-at that was last acted on.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_handled_reconcile_at: String,
    /// The cluster that the objects of the inventory are in.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub target_cluster: Option<TargetCluster>,
    /// Where the current revision's objects are kept, if they cannot be rendered again.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stored_render: Option<Blob>,
    #[serde(flatten)]
    pub course: crate::Course,
}

/// A cluster that objects were delivered to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TargetCluster {
    /// UID of its kube-system Namespace, if that may be read.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub id: String,
    /// Address of its API server; absent for the cluster that holds the Component.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub server: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum State {
    Ready,
    #[default]
    Pending,
    Processing,
    DeletionPending,
    Deleting,
    Error,
}

/// One aspect of the Component's state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect, such as Ready.
    #[serde(rename = "type")]
    pub type_: String,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// The generation that the condition describes.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub observed_generation: Option<i64>,
    /// When the status last changed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_transition_time: Option<Time>,
    /// The cause, in one word for programs.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reason: String,
    /// The cause, for people.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub message: String,
}

/// A resolved source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceStatus {
    /// The artifact in use.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub artifact: Option<Artifact>,
    /// Digest of the source as a whole.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub digest: String,
}

/// The files that a source offers at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Artifact {
    /// Where the files are read from.
    pub url: String,
    /// Identifies the content.
    pub digest: String,
    /// The source's own name for this state, such as a commit.
    pub revision: String,
}
