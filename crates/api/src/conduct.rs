//! What an owner of any kind says about history, rollback and approval.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{DURATION, is_zero};

pub const LONGEST_HISTORY: u16 = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conduct {
    /// How many revisions are kept, with their manifests in Secrets. Defaults to 10; with 0 no manifests are stored.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(range(min = 0, max = LONGEST_HISTORY))]
    pub revision_history_limit: Option<i32>,
    /// When to go back to the last good revision without being asked.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub rollback: Option<RollbackPolicy>,
    /// Which revisions wait for an Approval: none, which is the default, those that delete or recreate something, or all.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub approval: Option<ApprovalPolicy>,
}

/// Automatic rollback.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RollbackPolicy {
    /// Goes back when a revision has failed for good, as by a crash loop or a failed Job.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub on_failure: bool,
    /// Goes back when a revision is not ready in time.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub on_timeout: bool,
    /// That time. Defaults to a Component's timeout, and to 10m for a deployer.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub timeout: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ApprovalPolicy {
    #[default]
    Never,
    Destructive,
    Always,
}

/// Who approves.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "tidewright.dev", version = "v1alpha1", kind = "Approval", namespaced, derive = "PartialEq")]
#[kube(doc = "Lets the pending plan through whose id is its name. The operator deletes it once it has been used.")]
pub struct ApprovalSpec {
    /// The user's name, as the API server knows it. It goes into the history.
    #[schemars(length(min = 1, max = 512))]
    pub approved_by: String,
}
