//! One resource of an OCM component.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ComponentInfo, Condition, ConfigReference, Digest, LocalReference};
use crate::schema::{any_json, any_object, is_zero};

/// The attributes that tell an element of a component from its siblings.
pub type Identity = BTreeMap<String, String>;

/// Which resource to pick, and what to publish about it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "delivery.ocm.software", version = "v1alpha1", kind = "Resource")]
#[kube(namespaced, status = "ResourceStatus", derive = "PartialEq", derive = "Default")]
#[kube(doc = "Picks one resource from the version that a Component resolved, and publishes how to reach it.")]
pub struct ResourceSpec {
    /// The Component to start from.
    pub component_ref: LocalReference,
    /// The resource to pick.
    pub resource: ResourceSelector,
    /// Whether the resource's digest is checked. This has no bearing on signatures.
    #[serde(default)]
    pub verification_policy: VerificationPolicy,
    /// CEL expressions over `resource`, nested at will. Their results appear in status.additional.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "any_object")]
    pub additional_status_fields: Option<Value>,
    /// Credentials and other OCM configuration. When empty, the parent's propagated entries are inherited.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_config: Vec<ConfigReference>,
    /// Stops all work on this object until it is unset.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
}

/// How the resource is found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceSelector {
    /// Finds it by its identity.
    pub by_reference: ResourceReference,
}

/// A resource of the component, or of one that it references.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceReference {
    /// The resource's name and all of its extra identity; its version is optional.
    pub resource: Identity,
    /// Identities of the component references that lead to it, outermost first.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reference_path: Vec<Identity>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum VerificationPolicy {
    #[default]
    Always,
    Never,
}

/// The resource found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceStatus {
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
    /// The resource as its component describes it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub resource: Option<ResourceInfo>,
    /// The component that holds the resource.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub component: Option<ComponentInfo>,
    /// The results of spec.additionalStatusFields.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "any_object")]
    pub additional: Option<Value>,
}

/// A resource of an OCM component.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceInfo {
    /// Its name within the component.
    pub name: String,
    /// What it is, such as helmChart.
    #[serde(rename = "type")]
    pub type_: String,
    /// Its version.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: String,
    /// Attributes that tell it from resources of the same name.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub extra_identity: Identity,
    /// How its content is fetched.
    #[schemars(schema_with = "any_object")]
    pub access: Value,
    /// Digest of its content.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub digest: Option<Digest>,
    /// Its OCM labels.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub labels: Vec<Label>,
}

/// An OCM label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Label {
    /// Name of the label.
    pub name: String,
    /// Its value, of any type.
    #[schemars(schema_with = "any_json")]
    pub value: Value,
    /// Version of the value's format.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub version: String,
    /// Whether signatures cover the label.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub signing: bool,
    /// How values are combined when the component is transferred.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub merge: Option<LabelMerge>,
}

/// A way to combine two values of a label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LabelMerge {
    /// Name of the algorithm.
    pub algorithm: String,
    /// Its settings.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "any_json")]
    pub config: Option<Value>,
}
