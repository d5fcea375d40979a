//! How a Component names a Secret.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::schema::is_zero;

/// A Secret in the Component's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretReference {
    /// Name of the Secret.
    #[schemars(length(min = 1))]
    pub name: String,
}

/// One key of a Secret in the Component's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyReference {
    /// Name of the Secret.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Key to read.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(min = 1))]
    pub key: String,
}
