//! The canonical bytes of a descriptor, over which digests and signatures are made.

use serde::Deserialize;
use serde_json::{Value, json};
use tidewright_fetch::digest::Hash;
use tidewright_fetch::{Result, bail, error};

use crate::descriptor::{Descriptor, Identity, Label};
use crate::digest_spec::DigestSpec;

/// The `jsonNormalisation/*` algorithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalisation {
    V1,
    V2,
    V3,
    V4Alpha1,
    V4Alpha2,
    V4Alpha3,
}

use Normalisation::{V1, V2, V3, V4Alpha1, V4Alpha2, V4Alpha3};

impl Normalisation {
    pub fn name(self) -> &'static str {
        match self {
            V1 => "jsonNormalisation/v1",
            V2 => "jsonNormalisation/v2",
            V3 => "jsonNormalisation/v3",
            V4Alpha1 => "jsonNormalisation/v4alpha1",
            V4Alpha2 => "jsonNormalisation/v4alpha2",
            V4Alpha3 => "jsonNormalisation/v4alpha3",
        }
    }

    pub fn parse(name: &str) -> Result<Self> {
        [V1, V2, V3, V4Alpha1, V4Alpha2, V4Alpha3]
            .into_iter()
            .find(|algorithm| algorithm.name() == name)
            .ok_or_else(|| error!(Unsupported, "unsupported normalisation algorithm {name:?}"))
    }

    fn labels(self, labels: &[Label], on_reference: bool) -> Value {
        let keep_unsigned = on_reference && matches!(self, V2 | V3 | V4Alpha1 | V4Alpha2);
        let reduce = |label: &Label| Label {
            version: if self == V4Alpha1 { String::new() } else { label.version.clone() },
            merge: label.merge.clone().filter(|_| on_reference && matches!(self, V2 | V3)),
            ..label.clone()
        };
        let kept: Vec<_> = labels.iter().filter(|label| label.signing || keep_unsigned).map(reduce).collect();
        if kept.is_empty() { Value::Null } else { json!(kept) }
    }
}

impl Descriptor {
    /// The canonical bytes. Tools have written v1 and v2 in two ways each; the current way comes first.
    pub fn normalised(&self, algorithm: Normalisation) -> Result<Vec<Vec<u8>>> {
        let current = self.signed_fields(algorithm)?;
        let forms = match algorithm {
            V1 => vec![as_entry_lists(&with_null_identities(current.clone())), as_entry_lists(&current)],
            V2 => vec![current, as_entry_lists(&self.signed_fields(V3)?)],
            V3 | V4Alpha1 | V4Alpha2 | V4Alpha3 => vec![current],
        };
        let canonical = |form| serde_json_canonicalizer::to_vec(form).map_err(|cause| error!(Malformed, "{cause}"));
        forms.iter().map(canonical).collect()
    }

    /// The SHA-256 digest under `algorithm`.
    pub fn digest(&self, algorithm: Normalisation) -> Result<DigestSpec> {
        Ok(DigestSpec::of(&Hash::Sha256.of(&self.normalised(algorithm)?[0]), algorithm.name()))
    }

    /// Requires this digest, under the algorithms that it names.
    pub fn check_digest(&self, expected: &DigestSpec) -> Result<()> {
        let digest = expected.digest()?;
        let forms = self.normalised(Normalisation::parse(&expected.normalisation_algorithm)?)?;
        if !forms.iter().any(|form| digest.matches(form)) {
            let actual = digest.hash().of(&forms[0]);
            bail!(DigestMismatch, "digest mismatch: expected {digest}, but the descriptor has {actual}");
        }
        Ok(())
    }

    fn signed_fields(&self, algorithm: Normalisation) -> Result<Value> {
        let identity = |extra: &Identity| if extra.is_empty() { Value::Null } else { json!(extra) };
        let resources = self.resources.iter().zip(self.resource_identities(algorithm)).map(|(resource, extra)| {
            json!({
                "name": resource.name, "version": resource.version, "type": resource.kind,
                "relation": resource.relation, "extraIdentity": identity(&extra),
                "labels": algorithm.labels(&resource.labels, false),
                "digest": resource.digest.as_ref().filter(|_| !resource.access_is_none()),
            })
        });
        let sources = self.sources.iter().map(|source| {
            json!({
                "name": source.name, "version": source.version, "type": source.kind,
                "extraIdentity": identity(&source.extra_identity), "labels": algorithm.labels(&source.labels, false),
            })
        });
        let references = self.references.iter().map(|reference| {
            json!({
                "name": reference.name, "version": reference.version, "componentName": reference.component_name,
                "extraIdentity": identity(&reference.extra_identity),
                "labels": algorithm.labels(&reference.labels, true),
                "digest": reference.digest.clone().or_else(|| (algorithm == V4Alpha1).then(DigestSpec::default)),
            })
        });
        let mut fields = json!({
            "meta": (algorithm == V1).then(|| json!({"schemaVersion": "v2"})),
            "component": {
                "name": self.name, "version": self.version, "provider": self.signed_provider(algorithm)?,
                "creationTime": self.signed_creation_time(algorithm)?,
                "labels": algorithm.labels(&self.labels, false),
                "resources": resources.collect::<Vec<_>>(),
                "sources": (algorithm != V1).then(|| sources.collect::<Vec<_>>()),
                "componentReferences": references.collect::<Vec<_>>(),
            },
        });
        drop_null_members(&mut fields);
        Ok(fields)
    }

    /// Under v1 and v2, all but the last of a group of namesakes are told apart by their version.
    fn resource_identities(&self, algorithm: Normalisation) -> Vec<Identity> {
        let mut later = std::collections::HashSet::new();
        let mut identities = Vec::new();
        for resource in self.resources.iter().rev() {
            let mut extra = resource.extra_identity.clone();
            if matches!(algorithm, V1 | V2) && !later.insert((&resource.name, &resource.extra_identity)) {
                extra.insert("version".into(), resource.version.clone());
            }
            identities.push(extra);
        }
        identities.reverse();
        identities
    }

    fn signed_provider(&self, algorithm: Normalisation) -> Result<Value> {
        #[derive(Deserialize)]
        struct Provider {
            name: String,
            labels: Option<Vec<Label>>,
        }
        let provider = match &self.provider {
            Value::String(text) if text.starts_with('{') => serde_json::from_str(text),
            Value::String(name) if algorithm == V1 => return Ok(json!(name)),
            Value::String(name) => Ok(Provider { name: name.clone(), labels: None }),
            other => Provider::deserialize(other),
        }
        .map_err(|cause| error!(Malformed, "component.provider: {cause}"))?;
        Ok(json!({"name": provider.name, "labels": algorithm.labels(&provider.labels.unwrap_or_default(), false)}))
    }

    fn signed_creation_time(&self, algorithm: Normalisation) -> Result<Option<String>> {
        if self.creation_time.is_empty() || algorithm != V1 {
            return Ok(Some(self.creation_time.clone()).filter(|time| !time.is_empty()));
        }
        let rounded = self.creation_time.parse().and_then(|time: jiff::Timestamp| time.round(jiff::Unit::Second));
        Ok(Some(rounded.map_err(|cause| error!(Malformed, "component.creationTime: {cause}"))?.to_string()))
    }
}

fn drop_null_members(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_null_members);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_null_members),
        _ => {}
    }
}

fn with_null_identities(mut fields: Value) -> Value {
    for list in ["resources", "componentReferences"] {
        for element in fields["component"][list].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            element.entry("extraIdentity").or_insert(Value::Null);
        }
    }
    fields
}

/// Turns each object into a sorted list of objects with one member.
fn as_entry_lists(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(key, _)| *key);
            members.into_iter().map(|(key, member)| json!({key: as_entry_lists(member)})).collect()
        }
        Value::Array(items) => items.iter().map(as_entry_lists).collect(),
        scalar => scalar.clone(),
    }
}
