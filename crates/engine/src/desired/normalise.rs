//! Checks the shape of a manifest and brings it into the form that is hashed and applied.
//!
//! No message here quotes a value: it could be a Secret's.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use crate::{ObjectKey, Scheme};

/// Written by the server. A manifest has them when it was exported from a cluster.
const SERVER_FIELDS: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Group, version and kind.
pub(super) fn type_of(body: &Value) -> Result<(&str, &str, &str), String> {
    if !body.is_object() {
        return Err("the document is not an object".to_owned());
    }
    let (api_version, kind) = (required(&body["apiVersion"], "apiVersion")?, required(&body["kind"], "kind")?);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let is_label = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if !is_label(version) || (api_version.contains('/') && !group.split('.').all(is_label)) {
        return Err(format!("apiVersion {api_version:?} is neither a version nor group/version"));
    }
    Ok((group, version, kind))
}

/// Namespace, if any, and name.
pub(super) fn name_of(body: &Value) -> Result<(Option<&str>, &str), String> {
    let metadata = &body["metadata"];
    let is_given = |field: &str| !metadata[field].is_null() && metadata[field] != "";
    if is_given("generateName") && !is_given("name") {
        return Err("metadata.generateName needs a name beside it, or the object could not be found again".to_owned());
    }
    let name = path_segment(required(&metadata["name"], "metadata.name")?, "metadata.name")?;
    match &metadata["namespace"] {
        namespace if namespace.is_null() || namespace == "" => Ok((None, name)),
        namespace => Ok((Some(path_segment(required(namespace, "metadata.namespace")?, "metadata.namespace")?), name)),
    }
}

fn required<'a>(value: &'a Value, field: &str) -> Result<&'a str, String> {
    match value {
        Value::String(text) if !text.is_empty() => Ok(text),
        Value::Null | Value::String(_) => Err(format!("{field} is missing")),
        other => Err(not_a_string(field, other)),
    }
}

fn path_segment<'a>(text: &'a str, field: &str) -> Result<&'a str, String> {
    if text == "." || text == ".." || text.contains(['/', '%']) {
        return Err(format!("{field} may not be . or .., nor contain / or %"));
    }
    Ok(text)
}

fn not_a_string(field: &str, value: &Value) -> String {
    match value {
        Value::Bool(_) => format!("{field} must be a string, but is a boolean; put it in quotes"),
        Value::Number(_) => format!("{field} must be a string, but is a number; put it in quotes"),
        _ => format!("{field} must be a string, but is a list or map"),
    }
}

/// Takes the map at `field` out of `parent`. As with server-side apply, a null value reads as an empty string.
fn take_strings(parent: &mut Value, field: &str, path: &str) -> Result<Map<String, Value>, String> {
    let mut map = match parent.as_object_mut().and_then(|parent| parent.remove(field)) {
        None | Some(Value::Null) => Map::new(),
        Some(Value::Object(map)) => map,
        Some(_) => return Err(format!("{path}{field} must be a map")),
    };
    for (key, value) in &mut map {
        match value {
            Value::String(_) => {}
            Value::Null => *value = Value::from(""),
            other => return Err(not_a_string(&format!("{path}{field}[{key:?}]"), other)),
        }
    }
    Ok(map)
}

fn put_unless_empty(parent: &mut Value, field: &str, map: Map<String, Value>) {
    if !map.is_empty() {
        parent[field] = Value::Object(map);
    }
}

/// `metadata` must be a map, which [`name_of`] has made sure of.
pub(super) fn clean_metadata(metadata: &mut Value, namespace: Option<&str>) -> Result<(), String> {
    let mut labels = take_strings(metadata, "labels", "metadata.")?;
    let mut annotations = take_strings(metadata, "annotations", "metadata.")?;
    for scheme in Scheme::ALL {
        labels.remove(scheme.label);
        annotations.remove(scheme.owner_annotation);
        annotations.remove(scheme.digest_annotation);
    }
    put_unless_empty(metadata, "labels", labels);
    put_unless_empty(metadata, "annotations", annotations);
    for field in ["finalizers", "ownerReferences"] {
        if !metadata[field].is_null() && !metadata[field].is_array() {
            return Err(format!("metadata.{field} must be a list"));
        }
    }
    if let Some(metadata) = metadata.as_object_mut() {
        metadata.retain(|field, value| {
            !value.is_null() && field != "namespace" && !SERVER_FIELDS.contains(&field.as_str())
        });
        metadata.extend(namespace.map(|namespace| ("namespace".to_owned(), Value::from(namespace))));
    }
    Ok(())
}

/// Server-side apply tracks `data` only, so a key removed from `stringData` would live on.
pub(super) fn fold_secret(secret: &mut Value) -> Result<(), String> {
    let mut data = take_strings(secret, "data", "")?;
    for (key, value) in &data {
        let encoded: Vec<_> =
            value.as_str().unwrap_or_default().bytes().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
        if data_encoding::BASE64.decode_len(encoded.len()).is_err()
            || !encoded.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'='))
        {
            return Err(format!("data[{key:?}] is not base64; plain text belongs in stringData"));
        }
    }
    for (key, value) in take_strings(secret, "stringData", "")? {
        data.insert(key, Value::from(STANDARD.encode(value.as_str().unwrap_or_default())));
    }
    put_unless_empty(secret, "data", data);
    Ok(())
}

pub(super) fn check_config_map(config_map: &mut Value) -> Result<(), String> {
    let data = take_strings(config_map, "data", "")?;
    put_unless_empty(config_map, "data", data);
    Ok(())
}

/// What every API server refuses, so that it is found before the first write and not in a late wave.
pub(super) fn check_size(key: &ObjectKey, body: &Value, bytes: usize) -> Result<(), String> {
    const KIB: usize = 1024;
    let entries = |pointer| body.pointer(pointer).and_then(Value::as_object).into_iter().flatten();
    let plain = |value: &Value| value.as_str().map_or(0, str::len);
    let decoded = |value: &Value| {
        value.as_str().unwrap_or_default().bytes().filter(|byte| !b"=\r\n".contains(byte)).count() * 3 / 4
    };
    let data: usize = match (&*key.group, &*key.kind) {
        ("", "Secret") => entries("/data").map(|(_, value)| decoded(value)).sum(),
        ("", "ConfigMap") => entries("/data")
            .map(|(_, value)| plain(value))
            .chain(entries("/binaryData").map(|(_, value)| decoded(value)))
            .sum(),
        _ => 0,
    };
    let annotations = entries("/metadata/annotations").map(|(name, value)| name.len() + plain(value)).sum();
    let limits = [("data", data, 1024), ("metadata.annotations", annotations, 256), ("the object", bytes, 3072)];
    match limits.into_iter().find(|(_, size, most)| *size > most * KIB) {
        Some((what, size, most)) => {
            Err(format!("{what} has {} KiB, and the API server takes no more than {most} KiB", size.div_ceil(KIB)))
        }
        None => Ok(()),
    }
}
