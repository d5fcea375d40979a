//! Changes made after rendering. Field order is part of the component digest.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::VariablesReference;
use crate::schema::is_zero;

/// Changes made to the objects after rendering.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PostBuild {
    /// Values for `${NAME}` variables. They win over substituteFrom.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub substitute: BTreeMap<String, String>,
    /// Secrets or ConfigMaps whose keys are variables.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub substitute_from: Vec<VariablesReference>,
    /// Patches, as in a kustomization.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub patches: Vec<Patch>,
    /// Image replacements, as in a kustomization.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub images: Vec<Image>,
    /// Moves all objects into this namespace, as in a kustomization.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// As in a kustomization.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub name_prefix: String,
    /// As in a kustomization.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub name_suffix: String,
    /// Set on each object, and not in selectors or Pod templates.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub labels: BTreeMap<String, String>,
    /// Set on each object.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub annotations: BTreeMap<String, String>,
}

/// A patch and the objects that it changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Patch {
    /// A strategic merge patch or a JSON patch.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub patch: String,
    /// The objects to patch. Defaults to the one that the patch names.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub target: Option<PatchTarget>,
}

/// Selects the objects that match every field given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PatchTarget {
    /// API group.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub group: String,
    /// API version.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: String,
    /// Kind.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub kind: String,
    /// Name.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub name: String,
    /// Namespace.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// A selector, in label selector syntax, over the annotations.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub annotation_selector: String,
    /// A label selector.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub label_selector: String,
}

/// A replacement for a container image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// The image to replace, without its tag.
    pub name: String,
    /// The name to use instead.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub new_name: String,
    /// The tag to use instead.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub new_tag: String,
    /// The digest to use instead of a tag.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub digest: String,
}
