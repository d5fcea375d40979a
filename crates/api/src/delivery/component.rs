//! The choice of one version of an OCM component.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ComponentInfo, Condition, ConfigReference, LocalReference};
use crate::schema::is_zero;

/// Which component to follow, and which of its versions are acceptable.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "delivery.ocm.software", version = "v1alpha1", kind = "Component")]
#[kube(namespaced, status = "ComponentStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Follows an OCM component in a Repository, and picks and verifies one of its versions.")]
pub struct ComponentSpec {
    /// The Repository to look in.
    pub repository_ref: LocalReference,
    /// Name of the OCM component.
    pub component: String,
    /// One version, or a constraint whose highest match is taken.
    pub semver: String,
    /// A regular expression that versions must match to be considered.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub semver_filter: String,
    /// Whether a version lower than the current one may be picked.
    #[serde(default)]
    pub downgrade_policy: DowngradePolicy,
    /// Signatures that the version must carry.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub verify: Vec<Verification>,
    /// Time between checks for new versions, such as 10m. Zero turns them off.
    pub interval: String,
    /// Credentials and other OCM configuration. When empty, the parent's propagated entries are inherited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_config: Vec<ConfigReference>,
    /// Stops all work on this object until it is unset.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DowngradePolicy {
    Allow,
    #[default]
    Deny,
}

/// A signature and its public key, given by either value or secretRef.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    /// Name of the signature in the component descriptor.
    pub signature: String,
    /// A Secret that holds the public key under the signature's name.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_ref: Option<LocalReference>,
    /// The public key: PEM, encoded in base64.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub value: String,
}

/// The version picked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentStatus {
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
    /// The version in use.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub component: Option<ComponentInfo>,
}
