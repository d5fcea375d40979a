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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DataKind {
    #[default]
    Secret,
    ConfigMap,
}

/// A Secret or ConfigMap in the Component's namespace, whose keys are variables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VariablesReference {
    /// Its name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Defaults to Secret.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub kind: Option<DataKind>,
    /// It may be missing.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub optional: bool,
}

/// One key of a Secret or ConfigMap in the Component's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValuesReference {
    /// Its name.
    #[schemars(length(min = 1))]
    pub name: String,
    /// Defaults to the first of values, values.yaml and values.yml.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(min = 1))]
    pub key: String,
    /// Defaults to Secret.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub kind: Option<DataKind>,
    /// The object may be missing.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub optional: bool,
    /// The key holds one value, which goes here, as in auth.password.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 250))]
    pub target_path: String,
}
