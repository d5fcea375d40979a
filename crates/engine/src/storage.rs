//! Moving a CRD's instances to another stored version, so that the old one can be dropped.

use serde_json::{Value, json};

use crate::live::version_names;
use crate::{Live, Member};

/// How far a migration has come. Losing this only means starting over.
#[derive(Clone, Debug, PartialEq)]
pub struct Migration {
    /// The generation of the interim CRD. Under any other, what was rewritten no longer counts.
    pub generation: i64,
    pub rewritten: usize,
    /// Where the list of instances goes on.
    pub token: Option<String>,
}

/// Whether `member` drops a version in which the CRD `live` may still have instances stored.
pub(crate) fn drops_stored_version(member: &Member, live: &Live) -> bool {
    if live.stored_versions.is_empty() {
        return false;
    }
    let body = member.body();
    let defined = version_names(&body["spec"]["versions"]);
    storage_version(&body).is_some() && live.stored_versions.iter().any(|stored| !defined.contains(stored))
}

/// The entry of `spec.versions` in which a CRD stores.
pub fn storage_version(crd: &Value) -> Option<&Value> {
    crd["spec"]["versions"].as_array()?.iter().find(|version| version["storage"] == true)
}

/// `wanted`, still defining the stored versions of `live`, and still converting them if `wanted` has given that up.
pub fn interim(mut wanted: Value, live: &Value) -> Value {
    let (defined, stored) =
        (version_names(&wanted["spec"]["versions"]), version_names(&live["status"]["storedVersions"]));
    let is_dropped = |version: &&Value| stored.iter().any(|name| version["name"] == **name && !defined.contains(name));
    let dropped = live["spec"]["versions"].as_array().into_iter().flatten().filter(is_dropped).cloned();
    if let Some(versions) = wanted["spec"]["versions"].as_array_mut() {
        versions.extend(dropped.map(|mut version| {
            version["storage"] = json!(false);
            version
        }));
    }
    if converts(live) && !converts(&wanted) {
        wanted["spec"]["conversion"] = live["spec"]["conversion"].clone();
    }
    wanted
}

/// Whether a webhook converts between the versions. Without one, only `apiVersion` changes.
pub fn converts(crd: &Value) -> bool {
    crd["spec"]["conversion"]["strategy"] == "Webhook"
}

/// The first field of `instance` that `schema` does not describe, and that the server would therefore drop.
pub fn undescribed_field(schema: &Value, instance: &Value) -> Option<String> {
    fn find(schema: &Value, value: &Value, is_resource: bool) -> Option<String> {
        let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"] == true;
        let is_resource = is_resource || schema["x-kubernetes-embedded-resource"] == true;
        match value {
            Value::Array(_) if keeps_unknown && schema["items"].is_null() => None,
            Value::Array(items) => items
                .iter()
                .enumerate()
                .find_map(|(at, item)| Some(format!("[{at}]{}", find(&schema["items"], item, false)?))),
            Value::Object(map) => map.iter().find_map(|(name, child)| {
                let below = match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                    _ if is_resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata") => return None,
                    Some(described) => find(described, child, false)?,
                    None if keeps_unknown => return None,
                    None => String::new(),
                };
                Some(format!(".{name}{below}"))
            }),
            _ => None,
        }
    }
    find(schema, instance, true)
}

/// The first field that `before` has and `after` lacks, apart from the metadata.
pub fn missing_field(before: &Value, after: &Value) -> Option<String> {
    fn find(before: &Value, after: &Value) -> Option<String> {
        let below = |old: &Value, new: Option<&Value>| new.map_or(Some(String::new()), |new| find(old, new));
        match before {
            Value::Array(items) => {
                items.iter().enumerate().find_map(|(at, item)| Some(format!("[{at}]{}", below(item, after.get(at))?)))
            }
            Value::Object(map) => {
                map.iter().find_map(|(name, child)| Some(format!(".{name}{}", below(child, after.get(name))?)))
            }
            _ => None,
        }
    }
    let mut before = before.clone();
    before.as_object_mut()?.remove("metadata");
    find(&before, after)
}

/// A JSON patch that moves the `managedFields` entries of dropped versions to `version`, and may be empty.
///
/// The API server fails every server-side apply to an instance with an entry in a version that its CRD lacks.
pub fn moving_managers(instance: &Value, is_dropped: impl Fn(&str) -> bool, version: &str) -> Value {
    let entries = instance["metadata"]["managedFields"].as_array().into_iter().flatten().enumerate();
    let moves = entries.filter_map(|(index, entry)| {
        let (group, _) = entry["apiVersion"].as_str()?.split_once('/').filter(|(_, old)| is_dropped(old))?;
        let path = format!("/metadata/managedFields/{index}/apiVersion");
        Some([
            json!({"op": "test", "path": path, "value": entry["apiVersion"]}),
            json!({"op": "replace", "path": path, "value": format!("{group}/{version}")}),
        ])
    });
    moves.flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_lost_exactly_where_the_schema_neither_describes_nor_preserves_it() {
        let schema = json!({"properties": {"spec": {"properties": {
            "ports": {"items": {"properties": {"port": {}}}},
            "labels": {"additionalProperties": {"type": "string"}},
            "free": {"x-kubernetes-preserve-unknown-fields": true, "properties": {"strict": {"type": "object"}}},
        }}}});
        let lost =
            |spec: Value| undescribed_field(&schema, &json!({"kind": "A", "metadata": {"name": "a"}, "spec": spec}));
        assert_eq!(lost(json!({"ports": [{"port": 1}], "labels": {"a": "b"}, "free": {"any": {"thing": 1}}})), None);
        assert_eq!(lost(json!({"colour": "red"})).unwrap(), ".spec.colour");
        assert_eq!(lost(json!({"ports": [{"port": 1}, {"name": "x"}]})).unwrap(), ".spec.ports[1].name");
        assert_eq!(lost(json!({"free": {"strict": {"a": 1}}})).unwrap(), ".spec.free.strict.a");
    }

    #[test]
    fn a_round_trip_may_add_fields_and_may_not_drop_them() {
        let before = json!({"metadata": {"x": 1}, "spec": {"list": [{"a": 1}]}});
        assert_eq!(missing_field(&before, &json!({"spec": {"list": [{"a": 1, "b": 2}]}})), None);
        assert_eq!(missing_field(&before, &json!({"spec": {"list": [{}]}})).unwrap(), ".spec.list[0].a");
    }
}
