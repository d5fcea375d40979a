//! Git, OCI and Helm repositories as sources. Field order is part of the component digest.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets::SecretReference;
use crate::schema::{DURATION, is_zero};

/// A Git repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitSource {
    /// An https, http or ssh URL, or USER@HOST:PATH.
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// What to follow. Defaults to the branch that HEAD names.
    #[serde(rename = "ref", default, skip_serializing_if = "is_zero")]
    pub reference: Option<GitReference>,
    /// Secret with username and password, bearerToken, or identity and known_hosts; and with ca.crt, tls.crt and tls.key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_ref: Option<SecretReference>,
    /// Time between polls. Defaults to 1m.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub interval: Option<String>,
    /// Demands a signature.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub verify: Option<Verify>,
}

/// One of these. A commit may have the branch beside it that it is on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitReference {
    /// A branch.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub branch: String,
    /// A tag.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub tag: String,
    /// The highest tag in this range of versions.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub semver: String,
    /// The whole hash of a commit.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub commit: String,
    /// A branch or tag, or the whole name of a reference, such as refs/pull/7/head.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub name: String,
}

/// A chart or a Flux artifact in an OCI registry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciSource {
    /// oci://HOST/NAME
    #[schemars(length(min = 1, max = 2048))]
    pub url: String,
    /// What to follow. Defaults to the tag latest, or without one to the highest version.
    #[serde(rename = "ref", default, skip_serializing_if = "is_zero")]
    pub reference: Option<OciReference>,
    /// Secret with .dockerconfigjson, or username and password; and with ca.crt, tls.crt and tls.key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_ref: Option<SecretReference>,
    /// A further Secret with ca.crt, tls.crt and tls.key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cert_secret_ref: Option<SecretReference>,
    /// Speaks plain HTTP to a registry.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub insecure: bool,
    /// Time between polls. Defaults to 1m.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub interval: Option<String>,
    /// Demands a signature.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub verify: Option<Verify>,
}

/// One of these. A digest may have a tag beside it, which is only shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OciReference {
    /// A tag.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub tag: String,
    /// The highest tag in this range of versions.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub semver: String,
    /// The digest of a manifest.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub digest: String,
}

/// A chart in a Helm repository.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HelmSource {
    /// An https or http URL with an index.yaml, or oci://HOST/PATH.
    #[schemars(length(min = 1, max = 2048))]
    pub repository: String,
    /// Name of the chart.
    #[schemars(length(min = 1, max = 2048))]
    pub chart: String,
    /// A version or a range. Defaults to the highest that is no prerelease.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 512))]
    pub version: String,
    /// Secret with username and password, bearerToken or .dockerconfigjson; and with ca.crt, tls.crt and tls.key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_ref: Option<SecretReference>,
    /// A further Secret with ca.crt, tls.crt and tls.key.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cert_secret_ref: Option<SecretReference>,
    /// Speaks plain HTTP to a registry.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub insecure: bool,
    /// Time between polls. Defaults to 1m.
    #[serde(default, skip_serializing_if = "is_zero")]
    #[schemars(pattern(DURATION))]
    pub interval: Option<String>,
    /// Demands a signature.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub verify: Option<Verify>,
}

/// Whose signature the content must have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verify {
    /// The only kind of signature that counts. Defaults to those of the keys.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub provider: Option<SignatureProvider>,
    /// Secret with public keys, of which one must have signed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub secret_ref: Option<SecretReference>,
    /// For keyless signatures: who may have signed.
    #[serde(rename = "matchOIDCIdentity", default, skip_serializing_if = "is_zero")]
    #[schemars(length(max = 64))]
    pub match_oidc_identity: Vec<OidcIdentity>,
    /// For keyless signatures: Secret with the key trusted_root.json.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub trusted_root_secret_ref: Option<SecretReference>,
    /// For Git: what must be signed. Defaults to either the tag or the commit.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub mode: Option<SignedPart>,
}

/// Each is the whole text, or a regular expression that matches all of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OidcIdentity {
    /// Who vouched for the signer.
    #[schemars(length(min = 1, max = 2048))]
    pub issuer: String,
    /// The signer's e-mail address or URI.
    #[schemars(length(min = 1, max = 2048))]
    pub subject: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignatureProvider {
    Cosign,
    Pgp,
    Ssh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SignedPart {
    #[serde(rename = "HEAD")]
    Head,
    Tag,
    #[serde(rename = "TagAndHEAD")]
    TagAndHead,
}
