//! The record of the objects that an owner manages.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::{integer, is_zero};

// The schema leaves policies and phases open, so they are text here: an unknown word must still decode.
/// One managed object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InventoryEntry {
    /// API group; empty for the core group.
    pub group: String,
    /// API version in which the object is written.
    pub version: String,
    /// Kind of the object.
    pub kind: String,
    /// Namespace of the object; absent if it is cluster-scoped.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Name of the object.
    pub name: String,
    /// The adoption policy in force for this object.
    pub adoption_policy: String,
    /// The reconcile policy in force for this object.
    pub reconcile_policy: String,
    /// The update policy in force for this object.
    pub update_policy: String,
    /// The delete policy in force for this object.
    pub delete_policy: String,
    /// The wave in which it is applied.
    #[schemars(schema_with = "integer")]
    pub apply_order: i64,
    /// The wave in which it is deleted.
    #[schemars(schema_with = "integer")]
    pub delete_order: i64,
    /// The types that it defines, if it is a CustomResourceDefinition or an APIService.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub managed_types: Vec<ManagedType>,
    /// Digest of the wanted manifest; empty once the object is no longer rendered.
    pub digest: String,
    /// How far its creation, update, purge or deletion has come.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub phase: String,
    /// Its readiness when last seen.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub status: String,
    /// When it was last written.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub last_applied_at: Option<Time>,
    /// UID of the live object, which tells it from a later namesake.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub uid: String,
    /// Hash of the fields held after the last write. A change means drift.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub fingerprint: String,
    /// The object's generation after the last write.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub applied_generation: Option<i64>,
    /// The object's resourceVersion after the last write.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub applied_version: String,
    /// The object existed before this owner took it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub adopted: bool,
    /// The object has run to its end, and is not run again as a repair.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub finished: bool,
}

/// A type that a managed object defines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ManagedType {
    /// API group.
    pub group: String,
    /// API version, or `*` for all.
    pub version: String,
    /// Kind, or `*` for all.
    pub kind: String,
}
