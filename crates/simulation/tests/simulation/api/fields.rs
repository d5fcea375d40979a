//! Field ownership. An object's content is a flat map from paths to leaves. Only finalizers and owner references are
//! lists with items of their own; every other list is one leaf.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

/// Node names as in `managedFields`, joined by line breaks.
type Path = String;
pub type Content = BTreeMap<Path, Value>;

#[derive(Clone, PartialEq)]
pub struct Manager {
    pub name: String,
    pub applied: bool,
    pub paths: BTreeSet<Path>,
}

pub fn flatten(object: &Value) -> Content {
    fn walk(path: Path, value: &Value, content: &mut Content) {
        match value {
            Value::Object(map) => {
                map.iter().for_each(|(name, child)| walk(format!("{path}\nf:{name}"), child, content))
            }
            Value::Null => {}
            leaf => drop(content.insert(path, leaf.clone())),
        }
    }
    let mut content = Content::new();
    let metadata = &object["metadata"];
    for (name, value) in object.as_object().into_iter().flatten() {
        if !matches!(name.as_str(), "apiVersion" | "kind" | "metadata" | "status") {
            walk(format!("f:{name}"), value, &mut content);
        }
    }
    for name in ["labels", "annotations"] {
        walk(format!("f:metadata\nf:{name}"), &metadata[name], &mut content);
    }
    for finalizer in metadata["finalizers"].as_array().into_iter().flatten() {
        content.insert(format!("f:metadata\nf:finalizers\nv:{finalizer}"), finalizer.clone());
    }
    for owner in metadata["ownerReferences"].as_array().into_iter().flatten() {
        content.insert(format!("f:metadata\nf:ownerReferences\nk:{{\"uid\":{}}}", owner["uid"]), owner.clone());
    }
    content
}

pub fn unflatten(content: Content, mut object: Value) -> Value {
    for (path, leaf) in content {
        let place = path.split('\n').fold(&mut object, |place, node| match node.strip_prefix("f:") {
            Some(name) => &mut place[name],
            None => {
                if place.is_null() {
                    *place = json!([]);
                }
                let items = place.as_array_mut().unwrap();
                items.push(Value::Null);
                items.last_mut().unwrap()
            }
        });
        *place = leaf;
    }
    object
}

/// Those of the status are left out.
pub fn managers(object: &Value) -> Vec<Manager> {
    fn walk(path: &str, node: &Value, paths: &mut BTreeSet<Path>) {
        match node.as_object().filter(|node| !node.is_empty()) {
            None => drop(paths.insert(path.trim_start().to_owned())),
            Some(node) => {
                node.iter()
                    .filter(|(name, _)| *name != ".")
                    .for_each(|(name, child)| walk(&format!("{path}\n{name}"), child, paths));
            }
        }
    }
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let read = |entry: &Value| {
        let mut paths = BTreeSet::new();
        walk("", &entry["fieldsV1"], &mut paths);
        Manager { name: entry["manager"].as_str().unwrap().to_owned(), applied: entry["operation"] == "Apply", paths }
    };
    entries.filter(|entry| entry["subresource"].is_null()).map(read).collect()
}

pub fn managed_fields(managers: &[Manager]) -> Value {
    let entry = |manager: &Manager| {
        let mut tree = Value::Object(Map::new());
        for path in &manager.paths {
            *path.split('\n').fold(&mut tree, |place, node| &mut place[node]) = Value::Object(Map::new());
        }
        let mut entry = json!({"manager": manager.name, "operation": if manager.applied { "Apply" } else { "Update" }});
        entry["fieldsV1"] = tree;
        entry
    };
    managers.iter().filter(|manager| !manager.paths.is_empty()).map(entry).collect()
}

fn position(managers: &mut Vec<Manager>, name: &str, applied: bool) -> usize {
    managers.iter().position(|manager| manager.name == name && manager.applied == applied).unwrap_or_else(|| {
        managers.push(Manager { name: name.to_owned(), applied, paths: BTreeSet::new() });
        managers.len() - 1
    })
}

/// Server-side apply. Without `force`, fails with the name of a manager in the way.
pub fn apply(
    live: &Content,
    managers: &mut Vec<Manager>,
    name: &str,
    sent: Content,
    force: bool,
) -> Result<Content, String> {
    let own = position(managers, name, true);
    let dropped = std::mem::take(&mut managers[own].paths);
    let mut content = live.clone();
    content.retain(|path, _| !dropped.contains(path) || managers.iter().any(|other| other.paths.contains(path)));
    for (path, _) in sent.iter().filter(|(path, value)| live.get(*path) != Some(value)) {
        for other in managers.iter_mut() {
            if other.paths.remove(path) && !force {
                return Err(other.name.clone());
            }
        }
    }
    managers[own].paths = sent.keys().cloned().collect();
    content.extend(sent);
    Ok(content)
}

/// Any other write: the writer takes what it changed, and nobody keeps what is gone.
pub fn update(live: &Content, managers: &mut Vec<Manager>, name: &str, content: &Content) {
    for manager in managers.iter_mut() {
        manager.paths.retain(|path| content.get(path) == live.get(path));
    }
    let own = position(managers, name, false);
    managers[own]
        .paths
        .extend(content.iter().filter(|(path, value)| live.get(*path) != Some(value)).map(|(path, _)| path.clone()));
}

pub fn merge_patch(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in patch {
        match value {
            Value::Null => drop(target.as_object_mut().unwrap().remove(name)),
            value => merge_patch(&mut target[name], value),
        }
    }
}
