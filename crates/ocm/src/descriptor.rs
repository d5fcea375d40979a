//! Component descriptors, in schema v2 and v3alpha1.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};
use tidewright_fetch::digest::Digest;
use tidewright_fetch::{Result, bail, error};

use crate::digest_spec::DigestSpec;

/// `name`, optionally `version`, and every key of the element's `extraIdentity`.
pub type Identity = BTreeMap<String, String>;

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    #[serde(default)]
    pub value: Value,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub version: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "std::ops::Not::not")]
    pub signing: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge: Option<Value>,
}

/// Serialises to its form in schema v2.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub name: String,
    #[serde(default)]
    pub version: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Identity::is_empty")]
    pub extra_identity: Identity,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub relation: String,
    /// Where the content is. No signature covers this.
    #[serde(default)]
    pub access: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<DigestSpec>,
    /// Fields without meaning to us, such as `srcRefs`.
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

impl Resource {
    pub fn identity(&self) -> Identity {
        identity(&self.name, &self.version, &self.extra_identity)
    }

    pub(crate) fn access_is_none(&self) -> bool {
        matches!(self.access["type"].as_str(), Some("none" | "None" | "none/v1" | "None/v1"))
    }

    /// The digest that the content must have, unless the descriptor records none.
    pub(crate) fn recorded_digest(&self) -> Result<Option<Digest>> {
        self.digest
            .as_ref()
            .filter(|spec| !spec.value.is_empty() && !spec.is_excluded())
            .map(DigestSpec::digest)
            .transpose()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub name: String,
    #[serde(default)]
    pub version: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Identity::is_empty")]
    pub extra_identity: Identity,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub access: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    /// The local name, by which a reference path selects it.
    pub name: String,
    pub component_name: String,
    pub version: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Identity::is_empty")]
    pub extra_identity: Identity,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Label>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<DigestSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    pub digest: DigestSpec,
    pub signature: SignatureValue,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SignatureValue {
    pub algorithm: String,
    pub media_type: String,
    pub value: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub issuer: String,
}

/// One version of a component.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    pub name: String,
    pub version: String,
    /// A name, or an object with `name` and `labels`, possibly as JSON text.
    pub(crate) provider: Value,
    #[serde(default, deserialize_with = "or_default")]
    pub creation_time: String,
    #[serde(default, deserialize_with = "or_default")]
    pub labels: Vec<Label>,
    #[serde(default, deserialize_with = "or_default")]
    pub resources: Vec<Resource>,
    #[serde(default, deserialize_with = "or_default")]
    pub sources: Vec<Source>,
    #[serde(default, deserialize_with = "or_default", rename = "componentReferences")]
    pub references: Vec<Reference>,
    #[serde(skip)]
    pub signatures: Vec<Signature>,
}

impl Descriptor {
    /// Reads YAML or JSON in either schema.
    pub fn parse(text: &[u8]) -> Result<Self> {
        Self::from_document(&document(text)?)
    }

    pub(crate) fn from_document(document: &Value) -> Result<Self> {
        let malformed = |cause| error!(Malformed, "malformed component descriptor: {cause}");
        let mut descriptor = Self::deserialize(&document["component"]).map_err(malformed)?;
        descriptor.signatures = or_default(&document["signatures"]).map_err(malformed)?;
        Ok(descriptor)
    }

    /// The first resource with this identity. `version` counts only if the selector has one.
    pub fn resource(&self, selector: &Identity) -> Result<&Resource> {
        self.select("resource", &self.resources, selector, Resource::identity)
    }

    pub fn reference(&self, selector: &Identity) -> Result<&Reference> {
        self.select("reference", &self.references, selector, |it| identity(&it.name, &it.version, &it.extra_identity))
    }

    fn select<'a, T>(
        &self,
        noun: &str,
        elements: &'a [T],
        selector: &Identity,
        identity: impl Fn(&T) -> Identity,
    ) -> Result<&'a T> {
        let matches = |element: &&T| {
            let mut identity = identity(element);
            if !selector.contains_key("version") {
                identity.remove("version");
            }
            identity == *selector
        };
        elements.iter().find(matches).ok_or_else(|| {
            let mut known: Vec<_> = elements.iter().take(10).map(|element| show(&identity(element))).collect();
            if elements.len() > known.len() {
                known.push(format!("{} more", elements.len() - known.len()));
            }
            let Self { name, version, .. } = self;
            error!(NoSuchElement, "{name}:{version} has no {noun} {}; it has [{}]", show(selector), known.join(", "))
        })
    }

    /// Requires a digest wherever there is content: a signature says nothing about content without one.
    pub(crate) fn require_digests(&self) -> Result<()> {
        let complete = |digest: &Option<DigestSpec>| digest.as_ref().is_some_and(DigestSpec::is_complete);
        if let Some(reference) = self.references.iter().find(|reference| !complete(&reference.digest)) {
            bail!(Signature, "reference {:?} has no digest, so no signature covers it", reference.name);
        }
        for resource in &self.resources {
            if resource.access_is_none() {
                if resource.digest.is_some() {
                    bail!(Signature, "resource {:?} has a digest but no access", resource.name);
                }
            } else if !resource.access.is_null() && !complete(&resource.digest) {
                bail!(Signature, "resource {:?} has no digest, so no signature covers it", resource.name);
            }
        }
        Ok(())
    }
}

pub(crate) fn identity(name: &str, version: &str, extra: &Identity) -> Identity {
    let mut identity = extra.clone();
    identity.insert("name".into(), name.into());
    if !version.is_empty() {
        identity.insert("version".into(), version.into());
    }
    identity
}

fn show(identity: &Identity) -> String {
    format!("{{{}}}", identity.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(","))
}

/// The whole document in schema v2, with the fields that [`Descriptor`] leaves out.
pub(crate) fn document(text: &[u8]) -> Result<Value> {
    let document: Value = serde_json::from_slice(text)
        .or_else(|_| tidewright_yaml::value(text))
        .map_err(|cause| error!(Malformed, "malformed component descriptor: {cause}"))?;
    match (document["meta"]["schemaVersion"].as_str(), document["apiVersion"].as_str()) {
        (Some("v2"), _) => Ok(document),
        (None, Some("ocm.software/v3alpha1")) => Ok(from_v3alpha1(&document)),
        (Some(schema), _) | (None, Some(schema)) => bail!(Unsupported, "unsupported descriptor schema {schema:?}"),
        (None, None) => bail!(Malformed, "the component descriptor has neither meta.schemaVersion nor apiVersion"),
    }
}

fn from_v3alpha1(document: &Value) -> Value {
    let (metadata, spec) = (&document["metadata"], &document["spec"]);
    let list = |value: &Value| if value.is_null() { json!([]) } else { value.clone() };
    let provider = &metadata["provider"];
    let mut v2 = json!({
        "meta": {"schemaVersion": "v2"},
        "component": {
            "name": metadata["name"],
            "version": metadata["version"],
            "provider": if provider["labels"].is_null() { provider["name"].clone() } else { provider.to_string().into() },
            "repositoryContexts": list(&document["repositoryContexts"]),
            "resources": list(&spec["resources"]),
            "sources": list(&spec["sources"]),
            "componentReferences": list(&spec["references"]),
        },
    });
    for key in ["labels", "creationTime"].into_iter().filter(|key| !metadata[key].is_null()) {
        v2["component"][key] = metadata[key].clone();
    }
    for key in ["signatures", "nestedDigests"].into_iter().filter(|key| !document[key].is_null()) {
        v2[key] = document[key].clone();
    }
    v2
}
