//! Parts that several kinds share.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ConditionStatus;
use crate::schema::{any_json, is_zero};

const KNOWN_KIND: &str = "self.kind in ['Secret', 'ConfigMap'] \
    ? !has(self.apiVersion) || self.apiVersion in ['', 'v1'] \
    : self.kind in ['Repository', 'Component', 'Resource', 'Replication'] \
    && has(self.apiVersion) && self.apiVersion == 'delivery.ocm.software/v1alpha1'";
const KNOWN_KIND_MESSAGE: &str = "name a Secret or ConfigMap with apiVersion v1 or none, \
    or a Repository, Component or Resource with apiVersion delivery.ocm.software/v1alpha1";

const CONDITION_TYPE: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$";
const CONDITION_REASON: &str = "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$";

/// A Secret or ConfigMap with OCM configuration, or an OCM object whose configuration is taken over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("required" = ["kind", "name", "policy"]))]
#[schemars(extend("x-kubernetes-validations" = [{"rule": KNOWN_KIND, "message": KNOWN_KIND_MESSAGE}]))]
pub struct ConfigReference {
    /// May be left out for a Secret or ConfigMap.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub api_version: String,
    /// Secret, ConfigMap, Repository, Component or Resource.
    pub kind: String,
    /// Name of the object.
    pub name: String,
    /// Defaults to the namespace of the object that holds the reference.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Whether objects further down the chain inherit this entry.
    #[serde(default)]
    pub policy: ConfigPolicy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConfigPolicy {
    #[default]
    Propagate,
    DoNotPropagate,
}

/// An object in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct LocalReference {
    /// Name of the object.
    #[serde(default)]
    pub name: String,
}

/// One aspect of the object's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// The aspect, such as Ready.
    #[serde(rename = "type")]
    #[schemars(length(max = 316), pattern(CONDITION_TYPE))]
    pub type_: String,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// The generation that the condition describes.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(range(min = 0))]
    pub observed_generation: Option<i64>,
    /// When the status last changed.
    pub last_transition_time: Time,
    /// The cause, in one word for programs.
    #[schemars(length(min = 1, max = 1024), pattern(CONDITION_REASON))]
    pub reason: String,
    /// The cause, for people.
    #[schemars(length(max = 32768))]
    pub message: String,
}

/// One version of an OCM component, and where it is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ComponentInfo {
    /// The repository in which the search for it starts.
    #[schemars(schema_with = "any_json")]
    pub repository_spec: Value,
    /// Name of the OCM component.
    pub component: String,
    /// Its version.
    pub version: String,
    /// Digest of its normalised descriptor.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub digest: Option<Digest>,
}

/// A hash, and how it was computed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Digest {
    /// The hash function, such as SHA-256.
    pub hash_algorithm: String,
    /// How the content was turned into the bytes hashed.
    pub normalisation_algorithm: String,
    /// The hash, in hex.
    pub value: String,
}
