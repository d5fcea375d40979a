//! An owner's revisions: those it has had, the one it has gone back to, and the one that waits for approval.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidewright_engine::ObjectKey;

use crate::Blob;
use crate::schema::is_zero;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Course {
    /// The last revisions, oldest first.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub history: Arc<Vec<HistoryEntry>>,
    /// Set while an earlier revision is kept in the place of what the source offers.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rollback: Option<Box<Rollback>>,
    /// What became of the last annotation tidewright.dev/rollback.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rollback_request: Option<Box<HandledRequest>>,
    /// The plan that waits for approval.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub pending_plan: Option<Box<PendingPlan>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RevisionOutcome {
    #[default]
    Progressing,
    Succeeded,
    Failed,
    TimedOut,
    Superseded,
}

/// One revision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    /// Its number.
    pub revision: i64,
    /// Succeeded once it has been ready. Superseded if the next one came before any other outcome.
    pub outcome: RevisionOutcome,
    /// What it was waiting for when it failed or was superseded.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub diagnosis: String,
    /// When it was taken on.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub started_at: Option<Time>,
    /// The user or the change that started it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub started_by: String,
    /// Who approved its plan.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub approved_by: String,
    /// The source's own name for what it offered, such as a commit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub source_revision: String,
    /// Digest of what the source offered.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub source_digest: String,
    /// Name and version of the chart.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub chart: String,
    /// The owner's generation.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub generation: i64,
    /// The revision whose manifests it delivered again.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rollback_to: i64,
    /// A rollback has left it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rejected: bool,
    /// It has reached a wave that is marked as a point of no return.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub past_no_return: bool,
    /// Equal for revisions with the same source, spec and Secrets.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub inputs: String,
    /// Equal for revisions with the same objects.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub objects: String,
    /// Where its manifests and values are; absent if they could not be stored.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub content: Option<Shelved>,
}

/// Content in Secrets beside the owner. Others may write there, so it counts only with this digest.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shelved {
    /// Namespace of the Secrets, for an owner that has none.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Tells the Secrets from the owner's others.
    pub slot: i32,
    /// Number of Secrets.
    pub parts: i32,
    /// The start of the content's SHA-256.
    pub digest: String,
}

/// A rollback that is under way, or holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    /// The revision that was left.
    pub from: i64,
    /// The revision whose manifests are delivered.
    pub to: i64,
    /// The number under which they are delivered.
    pub revision: i64,
    /// It answers a failure, and nobody asked for it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub automatic: bool,
    /// Who the request says it is from.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub requested_by: String,
    /// Claims, volumes, CRDs and Namespaces are taken back too.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub allow_data_loss: bool,
    /// These inputs are not delivered while it holds.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rejected_inputs: Vec<String>,
}

/// A request that has been answered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HandledRequest {
    /// The annotation's value, until the annotation is gone.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub value: String,
    /// Why it was refused.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub refusal: String,
}

/// What a revision would do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingPlan {
    /// An Approval of this name lets it through.
    pub id: String,
    /// The number that the revision has, or will have.
    pub revision: i64,
    /// The number of objects for each action.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub summary: BTreeMap<String, i64>,
    /// The first 20 objects that it deletes or recreates.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub destroys: Vec<ObjectKey>,
    /// Where the Approval belongs.
    pub approval_namespace: String,
    /// The source's own name for what it offers.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub source_revision: String,
    /// As in the history.
    pub inputs: String,
    /// The revision's objects, if they cannot be rendered again.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub stored_render: Option<Blob>,
    /// Where the whole plan is; absent if it could not be stored.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub content: Option<Shelved>,
}
