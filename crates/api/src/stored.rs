//! What an owner of any kind keeps outside itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidewright_engine::{Entry, ObjectKey};

use crate::schema::is_zero;

/// Content that is kept in Secrets, and never changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Blob {
    /// Namespace of the Secrets.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Tells this content from the owner's others.
    pub id: String,
    /// Number of Secrets.
    pub parts: i32,
}

/// An inventory that is too large for its owner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct StoredInventory {
    /// All entries as they were at some time.
    pub base: Blob,
    /// The entries that were added or changed since.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub changed: Vec<Entry>,
    /// The entries that were dropped since.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dropped: Vec<ObjectKey>,
    /// Number of entries.
    pub objects: i64,
    /// Number of entries that are neither ready nor completed.
    pub unready: i64,
    /// The first of those, by wave.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub blocking: Vec<ObjectKey>,
}
