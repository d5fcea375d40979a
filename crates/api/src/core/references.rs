//! What a Component points at. Field order is part of the component digest.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::repositories::{GitSource, HelmSource, OciSource};
use super::secrets::SecretReference;
use crate::schema::{DURATION, is_zero};

const ONE_SOURCE: &str = "[has(self.blueprint), has(self.httpRepository), has(self.fluxGitRepository), \
    has(self.fluxOciRepository), has(self.fluxBucket), has(self.fluxHelmChart), has(self.ocmResource), \
    has(self.git), has(self.oci), has(self.helm)]\
    .exists_one(given, given)";
const ONE_SOURCE_MESSAGE: &str = "set exactly one of blueprint, httpRepository, fluxGitRepository, \
    fluxOciRepository, fluxBucket, fluxHelmChart, ocmResource, git, oci and helm";

/// Where the files come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{"rule": ONE_SOURCE, "message": ONE_SOURCE_MESSAGE}]))]
pub struct SourceReference {
    /// A Blueprint.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub blueprint: Option<NamespacedName>,
    /// An archive served over HTTP.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub http_repository: Option<HttpRepository>,
    /// A Flux GitRepository.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flux_git_repository: Option<NamespacedName>,
    /// A Flux OCIRepository.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flux_oci_repository: Option<NamespacedName>,
    /// A Flux Bucket.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flux_bucket: Option<NamespacedName>,
    /// A Flux HelmChart.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub flux_helm_chart: Option<NamespacedName>,
    /// A Resource of delivery.ocm.software.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ocm_resource: Option<OcmResourceReference>,
    /// A Git repository.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub git: Option<Box<GitSource>>,
    /// A chart or a Flux artifact in an OCI registry.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub oci: Option<Box<OciSource>>,
    /// A chart in a Helm repository.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub helm: Option<Box<HelmSource>>,
}

/// An archive served over HTTP.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HttpRepository {
    /// Address of the archive.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub url: String,
    /// Response header that identifies the content. Defaults to ETag.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub digest_header: String,
    /// Response header that names the revision. Defaults to the digest's header.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub revision_header: String,
    /// Secret with username and password or bearerToken, and with ca.crt, tls.crt and tls.key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_ref: Option<SecretReference>,
    /// Time between polls. Defaults to 30s.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub interval: Option<String>,
}

/// A Resource in the Component's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OcmResourceReference {
    /// Name of the Resource.
    pub name: String,
}

/// An object that may be in another namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NamespacedName {
    /// Defaults to the Component's namespace.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub namespace: String,
    /// Name of the object.
    pub name: String,
}

impl NamespacedName {
    /// The namespace meant, given that of the Component that holds the reference.
    pub fn namespace_or<'a>(&'a self, own: &'a str) -> &'a str {
        if self.namespace.is_empty() { own } else { &self.namespace }
    }
}
