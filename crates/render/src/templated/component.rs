//! Templates see the Component, the cluster's version and its kinds as Go structs, so by Go's field names.

use serde_json::{Value as Json, json};
use tidewright_template::{Record, Value};

use crate::ApiResourceList;
use crate::values::merge_values;

/// Fields that are maps in Go too, and keep their keys.
const MAPS: [&str; 4] = ["labels", "annotations", "substitute", "values"];

pub fn component(component: &Json) -> Value {
    // JSON leaves out what is empty, where a struct has a zero value.
    let mut full = json!({
        "apiVersion": "", "kind": "",
        "metadata": {
            "name": "", "namespace": "", "uid": "", "resourceVersion": "", "generation": 0, "labels": {},
            "annotations": {}, "finalizers": [], "ownerReferences": [], "creationTimestamp": null, "deletionTimestamp": null,
        },
        "spec": {
            "namespace": "", "name": "", "kubeConfig": null, "serviceAccountName": "", "suspend": false,
            "requeueInterval": null, "retryInterval": null, "timeout": null, "reapplyInterval": null,
            "adoptionPolicy": "", "updatePolicy": "", "deletePolicy": "", "missingNamespacesPolicy": "",
            "additionalManagedTypes": [], "digest": "", "revision": "", "sticky": false, "path": "", "values": null,
            "valuesFrom": [], "decryption": null, "postBuild": null, "dependencies": [],
            "sourceRef": {
                "blueprint": null, "httpRepository": null, "fluxGitRepository": null, "fluxOciRepository": null,
                "fluxBucket": null, "fluxHelmChart": null, "ocmResource": null, "git": null, "oci": null, "helm": null,
            },
        },
        "status": {
            "observedGeneration": 0, "appliedGeneration": 0, "lastObservedAt": null, "lastAppliedAt": null,
            "processingDigest": "", "processingSince": null, "lastProcessingDigest": "", "revision": 0, "conditions": [],
            "state": "", "inventory": [], "sourceRef": null, "lastAttemptedDigest": "", "lastAttemptedRevision": "",
            "lastAppliedDigest": "", "lastAppliedRevision": "",
        },
    });
    merge_values(&mut full, component);
    let sources = full.pointer_mut("/spec/sourceRef").and_then(Json::as_object_mut).into_iter().flatten();
    for source in sources.filter_map(|(_, source)| source.as_object_mut()).filter(|source| source.contains_key("name"))
    {
        source.entry("namespace").or_insert_with(|| "".into());
    }
    let mut record = record("v1alpha1.Component", &full, component);
    // The fields of an embedded struct are the Component's own as well.
    record.fields.extend(fields(&full["metadata"], &component["metadata"]));
    record.fields.push(("ObjectMeta".into(), structure(&full["metadata"], &component["metadata"])));
    record.into()
}

pub fn version(version: &Json) -> Value {
    let mut full = json!({
        "major": "", "minor": "", "gitVersion": "", "gitCommit": "", "gitTreeState": "", "buildDate": "",
        "goVersion": "", "compiler": "", "platform": "",
    });
    merge_values(&mut full, version);
    let printed = full["gitVersion"].as_str().map(str::to_owned);
    Record { printed, ..record("version.Info", &full, version) }.into()
}

/// Sorted by group version, and within one by resource name.
pub fn resource_lists(lists: &[ApiResourceList]) -> Value {
    let mut lists = lists.to_vec();
    lists.sort_by(|left, right| left.group_version.cmp(&right.group_version));
    lists.iter_mut().for_each(|list| list.resources.sort_by(|left, right| left.name.cmp(&right.name)));
    let lists = json!(lists);
    structure(&lists, &lists)
}

/// `written` is the same without the zero values; `toJson` and `toYaml` give that.
fn structure(full: &Json, written: &Json) -> Value {
    match full {
        Json::Object(_) => record("struct", full, written).into(),
        Json::Array(items) => Value::list(items.iter().map(|item| structure(item, item)).collect()),
        scalar => Value::from_json_with_integers(scalar),
    }
}

fn record(type_name: &'static str, full: &Json, written: &Json) -> Record {
    let serialized = Some(Value::from_json_with_integers(written));
    Record { type_name, fields: fields(full, written), serialized, printed: None, ..Record::default() }
}

fn fields(full: &Json, written: &Json) -> Vec<(String, Value)> {
    let field = |(key, value): (&String, &Json)| {
        let is_map = MAPS.contains(&key.as_str());
        (go_name(key), if is_map { Value::from_json_with_integers(value) } else { structure(value, &written[key]) })
    };
    full.as_object().into_iter().flatten().map(field).collect()
}

fn go_name(key: &str) -> String {
    match key {
        "apiVersion" => "APIVersion".into(),
        "resources" => "APIResources".into(),
        "uid" => "UID".into(),
        _ => key.chars().take(1).flat_map(char::to_uppercase).chain(key.chars().skip(1)).collect(),
    }
}
