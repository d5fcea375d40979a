//! Reading `metadata.managedFields`.
//!
//! A field set is a tree. `f:name` is a member of a map, `k:{"name":"a"}` an item of a keyed list, `v:1` an item of a
//! set, and `.` the node itself. An empty node is a leaf.

use serde_json::{Map, Value};

use crate::Scheme;

/// One entry of `managedFields`.
#[derive(Clone, Copy)]
pub(crate) struct Manager<'a> {
    pub name: &'a str,
    /// Written by server-side apply, not by POST, PUT or another patch.
    pub applied: bool,
    pub subresource: &'a str,
    pub time: &'a str,
    pub fields: &'a Value,
}

impl<'a> Manager<'a> {
    pub fn of(entry: &'a Value) -> Self {
        Self {
            name: entry["manager"].as_str().unwrap_or_default(),
            applied: entry["operation"] == "Apply",
            subresource: entry["subresource"].as_str().unwrap_or_default(),
            time: entry["time"].as_str().unwrap_or_default(),
            fields: &entry["fieldsV1"],
        }
    }

    pub fn is(&self, scheme: &Scheme) -> bool {
        self.name == scheme.field_manager && self.subresource.is_empty()
    }

    pub fn is_kubectl(&self) -> bool {
        self.name.starts_with("kubectl")
    }

    /// True for a controller that only added its finalizer, which may be ourselves when owners are nested.
    pub fn only_holds_finalizers(&self) -> bool {
        let only = |node: &Value, name: &str| node.as_object().is_some_and(|map| map.keys().all(|key| key == name));
        only(self.fields, "f:metadata") && only(&self.fields["f:metadata"], "f:finalizers")
    }
}

/// The managers of everything but the status.
pub(crate) fn managers(object: &Value) -> impl Iterator<Item = Manager<'_>> {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries.map(Manager::of).filter(|manager| manager.subresource != "status")
}

/// The key fields in the name of a list item's node.
pub(crate) fn item_key(node_name: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(node_name.strip_prefix("k:")?).ok()
}

/// A manifest may leave out a key field that the server defaults, such as a port's protocol.
pub(crate) fn item_has_key(item: &Value, key: &Map<String, Value>) -> bool {
    key.iter().all(|(field, value)| item.get(field).is_none_or(|own| own == value))
        && key.keys().any(|field| item.get(field).is_some())
}

/// The names of the nodes that lead through `fields` to the place that `path` names in `manifest`.
pub(crate) fn route(fields: &Value, manifest: &Value, path: &[String]) -> Option<Vec<String>> {
    let (mut node, mut value, mut names) = (fields, manifest, Vec::new());
    for segment in path {
        let name = if let Value::Array(items) = value {
            value = items.get(segment.parse::<usize>().ok()?)?;
            node.as_object()?.keys().find(|name| item_key(name).is_some_and(|key| item_has_key(value, &key)))?.clone()
        } else {
            value = &value[segment];
            format!("f:{segment}")
        };
        node = node.get(&name)?;
        names.push(name);
    }
    Some(names)
}

/// Cuts the subtree at `route` out of `fields`, and returns it as a field set of its own.
pub(crate) fn take(fields: &mut Value, route: &[impl AsRef<str>]) -> Option<Value> {
    let (name, rest) = route.split_first()?;
    let (name, node) = (name.as_ref(), fields.as_object_mut()?);
    let taken = if rest.is_empty() {
        node.remove(name)?
    } else {
        let taken = take(node.get_mut(name)?, rest)?;
        // An emptied node would read as a leaf, and so claim the whole map or list.
        if is_leaf(&node[name]) {
            node.remove(name);
        }
        taken
    };
    Some(Value::Object(Map::from_iter([(name.to_owned(), taken)])))
}

pub(crate) fn is_leaf(node: &Value) -> bool {
    node.as_object().is_none_or(Map::is_empty)
}

pub(crate) fn merge(into: &mut Value, from: Value) {
    let (Some(into), Value::Object(from)) = (into.as_object_mut(), from) else { return };
    for (name, child) in from {
        match into.get_mut(&name) {
            Some(known) => merge(known, child),
            None => drop(into.insert(name, child)),
        }
    }
}
