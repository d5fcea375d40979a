//! Manifests that are applied as they are written.

use serde_json::Value;
use tidewright_engine::Manifest;
use tidewright_yaml::Budget;

use crate::files::path;
use crate::{Error, Files};

/// The objects in one YAML or JSON file, with Lists unpacked. A file without any gives an empty result.
pub fn parse_manifests(file_name: &str, content: &[u8]) -> Result<Vec<Manifest>, Error> {
    parse_one_of_many(file_name, content, &mut Budget::default())
}

/// As [`parse_manifests`]. The files of one source share a budget, or many small ones could add up to any size.
pub fn parse_one_of_many(file_name: &str, content: &[u8], budget: &mut Budget) -> Result<Vec<Manifest>, Error> {
    let mut manifests = Vec::new();
    for document in tidewright_yaml::documents_within(content, budget).map_err(|error| Error::yaml(file_name, error))? {
        unpack(format!("{file_name}:{}", document.line), document.value, &mut manifests)?;
    }
    Ok(manifests)
}

/// The objects in all `.yaml`, `.yml` and `.json` files beneath `path`, in the order of their names. Files and
/// directories whose name starts with a dot are left out. A `path` that names a file reads just that.
pub fn render_plain(files: &Files, path: &str) -> Result<Vec<Manifest>, Error> {
    let path = files.locate(path)?;
    if let Some(content) = files.get(&path) {
        return parse_manifests(&path, content);
    }
    let (mut manifests, mut budget) = (Vec::new(), Budget::default());
    for (name, content) in files.beneath(&path) {
        let is_hidden = name.split('/').any(|part| part.starts_with('.'));
        if !is_hidden && (is_yaml(name) || name.ends_with(".json")) {
            manifests.extend(parse_one_of_many(&path::join(&path, name), content, &mut budget)?);
        }
    }
    Ok(manifests)
}

pub(crate) fn is_yaml(name: &str) -> bool {
    name.ends_with(".yaml") || name.ends_with(".yml")
}

/// Adds one document: an object, or the items of a List.
pub(crate) fn unpack(origin: String, mut body: Value, manifests: &mut Vec<Manifest>) -> Result<(), Error> {
    let kind = kind_of(&origin, &body)?.to_owned();
    if !is_list(&kind, &body) {
        manifests.push(object(origin, body)?);
        return Ok(());
    }
    let Some(item_kind) = kind.strip_suffix("List") else {
        return Err(Error::invalid(format!("{origin}: {kind} has a top-level `items`, which only a List may have")));
    };
    let Value::Array(items) = body["items"].take() else { return Ok(()) };
    for (index, mut item) in items.into_iter().enumerate() {
        let origin = format!("{origin} (item {})", index + 1);
        if item.is_object() && item["kind"].is_null() && item["apiVersion"].is_null() {
            item["kind"] = item_kind.into();
            item["apiVersion"] = body["apiVersion"].clone();
        }
        if is_list(kind_of(&origin, &item)?, &item) {
            return Err(Error::invalid(format!("{origin}: a List cannot hold another List")));
        }
        manifests.push(object(origin, item)?);
    }
    Ok(())
}

fn is_list(kind: &str, body: &Value) -> bool {
    match body.get("items") {
        Some(Value::Array(_)) => true,
        Some(Value::Null) => kind.ends_with("List"),
        Some(_) => false,
        None => kind == "List",
    }
}

fn kind_of<'a>(origin: &str, body: &'a Value) -> Result<&'a str, Error> {
    match body {
        Value::Object(_) => required_text(origin, body, "kind"),
        Value::Array(_) => Err(Error::invalid(format!("{origin}: expected a Kubernetes object, found a list"))),
        _ => Err(Error::invalid(format!("{origin}: expected a Kubernetes object, found a single value"))),
    }
}

fn object(origin: String, body: Value) -> Result<Manifest, Error> {
    required_text(&origin, &body, "apiVersion")?;
    Ok(Manifest { origin, body })
}

fn required_text<'a>(origin: &str, body: &'a Value, field: &str) -> Result<&'a str, Error> {
    let text = body[field].as_str().filter(|text| !text.is_empty());
    text.ok_or_else(|| {
        Error::invalid(format!("{origin}: not a Kubernetes object: `{field}` is missing or not a string"))
    })
}
