//! The digest of a Component's inputs.

use std::collections::BTreeMap;

use serde::Serialize;
use tidewright_engine::annotations::{RECONCILE_REQUESTED_AT, ROLLBACK, TAKES_OVER};

use super::{Component, ComponentSpec};
use crate::{duration, go_json};

/// The key of a reference in [`Component::digest`]: `["ValuesFrom", "0"]` gives `refs:["ValuesFrom","0"]`.
pub fn reference_key(path: &[&str]) -> String {
    format!("refs:{}", go_json::to_string(path))
}

/// Hashed as a map, so the fields are in the order of their keys.
#[derive(Serialize)]
struct Inputs<'a> {
    annotations: Option<BTreeMap<&'a String, &'a String>>,
    generation: i64,
    #[serde(flatten)]
    refs: &'a BTreeMap<String, String>,
    spec: ComponentSpec,
}

impl Component {
    /// The digest of all inputs, equal to the one that component-operator computes, so that taking over from it
    /// starts no new revision. `refs` holds the digest of each thing referenced, under its [`reference_key`].
    pub fn digest(&self, refs: &BTreeMap<String, String>) -> String {
        go_json::digest(&[self.inputs(refs)])
    }

    fn inputs<'a>(&'a self, refs: &'a BTreeMap<String, String>) -> Inputs<'a> {
        let mut spec = self.spec.clone();
        let durations =
            [&mut spec.requeue_interval, &mut spec.retry_interval, &mut spec.timeout, &mut spec.reapply_interval];
        for text in durations.into_iter().flatten() {
            // A malformed duration is hashed as written; whoever needs its value reports it.
            if let Ok(canonical) = duration::canonical(text) {
                *text = canonical;
            }
        }
        if let Some(values) = &mut spec.values {
            values.sort_all_objects();
        }
        let is_input =
            |(key, _): &(&String, &String)| ![RECONCILE_REQUESTED_AT, ROLLBACK, TAKES_OVER].contains(&key.as_str());
        let annotations = self.metadata.annotations.iter().flatten().filter(is_input);
        Inputs {
            annotations: Some(annotations.collect::<BTreeMap<_, _>>()).filter(|annotations| !annotations.is_empty()),
            generation: self.metadata.generation.unwrap_or_default(),
            refs,
            spec,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn component(metadata: Value, spec: Value) -> Component {
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn empty_fields_and_unset_additions_are_not_hashed() {
        let spec = json!({
            "sourceRef": {"blueprint": {"name": "shop", "namespace": ""}},
            "suspend": false, "allowEmpty": false, "path": "", "valuesFrom": [],
        });
        let refs = [(reference_key(&["SourceRef"]), "abc".to_owned())].into();
        let hashed = r#"[{"annotations":null,"generation":3,"refs:[\"SourceRef\"]":"abc","spec":{"sourceRef":{"blueprint":{"name":"shop"}}}}]"#;
        assert_eq!(component(json!({"generation": 3}), spec).digest(&refs), go_json::sha256_hex(hashed.as_bytes()));
    }

    #[test]
    fn a_full_spec_is_hashed_in_declared_order_with_canonical_durations() {
        let hashed = concat!(
            r#"{"namespace":"n","name":"r","kubeConfig":{"secretRef":{"name":"k","key":"v"}},"#,
            r#""serviceAccountName":"s","suspend":true,"requeueInterval":"10m0s","retryInterval":"1m30s","#,
            r#""timeout":"0s","adoptionPolicy":"Never","updatePolicy":"Replace","deletePolicy":"Orphan","#,
            r#""missingNamespacesPolicy":"Create","additionalManagedTypes":[{"group":"","kind":"K"}],"#,
            r#""reapplyInterval":"1h30m0s","sourceRef":{"httpRepository":{"url":"u?a\u0026b","digestHeader":"d","#,
            r#""revisionHeader":"r"}},"digest":"d","revision":"r","sticky":true,"path":"p","#,
            r#""values":{"a":[1e+21,0.5,null],"b":{}},"valuesFrom":[{"name":"v"}],"#,
            r#""decryption":{"provider":"sops","secretRef":{"name":"d"}},"postBuild":{"substitute":{"A":"1"},"#,
            r#""substituteFrom":[{"name":"s"}],"patches":[{"patch":"p","target":{"group":"g","version":"v","#,
            r#""kind":"k","name":"n","namespace":"s","annotationSelector":"a","labelSelector":"l"}}],"#,
            r#""images":[{"name":"i","newName":"j","newTag":"t","digest":"d"}]},"#,
            r#""dependencies":[{"namespace":"n","name":"d"}]}"#,
        );
        let mut spec: Value = serde_json::from_str(hashed).unwrap();
        for (field, written) in
            [("requeueInterval", "10m"), ("retryInterval", "90s"), ("timeout", "0h"), ("reapplyInterval", "1.5h")]
        {
            spec[field] = written.into();
        }
        let component = component(json!({"generation": 1, "annotations": {"b": "2", "a": "1"}}), spec);
        assert_eq!(
            go_json::to_string(&component.inputs(&BTreeMap::new())),
            format!(r#"{{"annotations":{{"a":"1","b":"2"}},"generation":1,"spec":{hashed}}}"#)
        );
    }

    #[test]
    fn a_malformed_duration_decodes_and_counts_as_input() {
        let digest = |text| component(json!({}), json!({"sourceRef": {}, "reapplyInterval": text})).digest(&[].into());
        assert_ne!(digest("soon"), digest("later"));
    }
}
