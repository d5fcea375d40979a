//! What a Component asks for.
//!
//! The component digest hashes the spec as it is serialised. Reordering a field here or in a nested type, or writing
//! one that is unset, starts a new revision of every Component in every cluster.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidewright_engine::{Conventions, HealthCheckExpr, ReadinessMode};

use super::{
    ComponentStatus, NamespacedName, PostBuild, SecretKeyReference, SecretReference, SourceReference, ValuesReference,
};
use crate::schema::{DURATION, any_json, is_zero, optional_spec};

/// What to deliver, where to, and under which policies.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", remote = "Self")]
#[kube(group = "core.cs.sap.com", version = "v1alpha1", kind = "Component", namespaced, status = "ComponentStatus")]
#[kube(derive = "PartialEq", derive = "Default")]
#[kube(doc = "A set of objects that is rendered from a source, applied in waves and kept in that state.")]
pub struct ComponentSpec {
    /// Namespace for rendered objects that name none. Defaults to the Component's own.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Release name handed to charts and templates. Defaults to the Component's own name.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub name: String,
    /// Delivers to another cluster than the one that holds the Component.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub kube_config: Option<KubeConfig>,
    /// Service account, in the Component's namespace, whose rights are used for the objects.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub service_account_name: String,
    /// Stops applying until it is unset. Deleting the Component still works.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub suspend: bool,
    /// Time between passes once the Component is ready. Defaults to 10m.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub requeue_interval: Option<String>,
    /// The longest wait before another try after a passing failure. Defaults to requeueInterval.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub retry_interval: Option<String>,
    /// How long a rollout may take before it is reported as timed out. Defaults to requeueInterval.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub timeout: Option<String>,
    /// Whether objects that already exist are taken over. Defaults to IfUnowned.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub adoption_policy: Option<AdoptionPolicy>,
    /// How existing objects are changed. Defaults to SsaOverride.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub update_policy: Option<UpdatePolicy>,
    /// Whether objects that are no longer wanted are deleted or left behind. Defaults to Delete.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub delete_policy: Option<DeletePolicy>,
    /// Whether namespaces that the objects need are created. Defaults to Create.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub missing_namespaces_policy: Option<MissingNamespacesPolicy>,
    /// Types that the Component brings in indirectly, such as CRDs installed by an operator that it delivers.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub additional_managed_types: Vec<GroupKind>,
    /// Time after which an unchanged object is checked against its manifest again. Defaults to 60m.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub reapply_interval: Option<String>,
    /// Where the files come from. Exactly one member is set.
    pub source_ref: SourceReference,
    /// Waits until the source offers an artifact with this digest.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub digest: String,
    /// Waits until the source offers an artifact with this revision.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision: String,
    /// Stays with the current artifact until it is ready or has timed out, even if the source moves on.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub sticky: bool,
    /// Directory of the artifact to render. Defaults to its root.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub path: String,
    /// Values for the chart or templates. They win over valuesFrom.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(schema_with = "any_json")]
    pub values: Option<Value>,
    /// Secrets or ConfigMaps that hold values as YAML.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub values_from: Vec<ValuesReference>,
    /// Decrypts the source's files before they are rendered.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub decryption: Option<Decryption>,
    /// Changes made to the objects after rendering.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub post_build: Option<PostBuild>,
    /// Components that must be ready before this one is applied, and that are deleted after it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub dependencies: Vec<NamespacedName>,
    /// Accepts a render of no objects, which prunes everything. Otherwise that is an error.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub allow_empty: bool,
    /// Whether files outside charts are Go templates. If unset, those of a directory are, and a warning says what that
    /// changed unless there are values or a .component-config.yaml. Git, OCI and Helm sources need that file or this switch.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub template: Option<bool>,
    /// With kstatus, only the condition Ready, Reconciling or Stalled and the observed generation hold up a custom
    /// resource. The default, auto, also uses the operator's, the shipped and the general rules.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub readiness: Option<ReadinessMode>,
    /// When objects of given kinds are ready. These come before all other rules.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub health_check_exprs: Vec<HealthCheckExpr>,
    /// Reads the source as this tool does, with its annotations.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub conventions: Option<Conventions>,
    /// Files of values in the source, below all other values. They are relative to path, or with a leading / to its root.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub values_files: Vec<String>,
    /// Leaves out the crds/ of a chart and its subcharts.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub skip_crds: bool,
    /// Whether a directory of plain manifests is read with those beneath it. Defaults to true.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub recurse: Option<bool>,
    #[serde(flatten)]
    pub conduct: crate::Conduct,
}

optional_spec!(ComponentSpec);

/// Access to another cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KubeConfig {
    /// Secret that holds a kubeconfig. The key defaults to the first of value, value.yaml and value.yml.
    pub secret_ref: SecretKeyReference,
}

/// How encrypted files are read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decryption {
    /// The only provider, and the default, is sops.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub provider: String,
    /// Secret that holds the private keys.
    pub secret_ref: SecretReference,
}

/// A type of object, in any version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GroupKind {
    /// API group.
    pub group: String,
    /// Kind.
    pub kind: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum AdoptionPolicy {
    Never,
    #[default]
    IfUnowned,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UpdatePolicy {
    Recreate,
    Replace,
    SsaMerge,
    #[default]
    SsaOverride,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletePolicy {
    #[default]
    Delete,
    Orphan,
    OrphanOnApply,
    OrphanOnDelete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MissingNamespacesPolicy {
    DoNotCreate,
    #[default]
    Create,
}
