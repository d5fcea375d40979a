//! Manifests kept in the cluster, and their snapshots.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::go_json;
use crate::schema::is_zero;

/// The content of a Blueprint.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "core.cs.sap.com", version = "v1alpha1", kind = "Blueprint", namespaced)]
#[kube(
    derive = "PartialEq",
    derive = "Default",
    doc = "A set of files, kept in the cluster, for Components to render."
)]
pub struct BlueprintSpec {
    /// The text of each file, by relative path.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub files: BTreeMap<String, String>,
}

impl Blueprint {
    /// Identifies the content. It appears in the names of BlueprintVersions and in users' pins.
    pub fn digest(&self) -> String {
        go_json::digest(&[&self.spec])
    }

    pub fn revision(&self) -> String {
        format!("generation:{}", self.metadata.generation.unwrap_or_default())
    }
}

/// The content of a Blueprint at one moment.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[kube(group = "core.cs.sap.com", version = "v1alpha1", kind = "BlueprintVersion", namespaced)]
#[kube(derive = "PartialEq", derive = "Default", selectable = ".spec.blueprint")]
#[kube(doc = "A snapshot of a Blueprint, which the operator keeps while a Component uses it.")]
pub struct BlueprintVersionSpec {
    /// Name of the Blueprint, in the same namespace.
    pub blueprint: String,
    /// Digest of the files.
    pub digest: String,
    /// The Blueprint's revision when the snapshot was taken.
    pub revision: String,
    /// The text of each file, by relative path.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub files: BTreeMap<String, String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digest_covers_the_files_alone() {
        let mut blueprint = Blueprint::new("shop", BlueprintSpec::default());
        assert_eq!(blueprint.digest(), go_json::sha256_hex(b"[{}]"));
        blueprint.spec.files = [("b".into(), "<\n".into()), ("a".into(), String::new())].into();
        assert_eq!(blueprint.digest(), go_json::sha256_hex(br#"[{"files":{"a":"","b":"\u003c\n"}}]"#));
    }
}
