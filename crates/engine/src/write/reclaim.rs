//! Moves fields from other managers into our own set. The apply that follows removes those the manifest lacks.

use serde_json::{Value, json};

use super::cede::is_empty;
use crate::fields::{Manager, is_leaf, item_has_key, item_key, merge, route, take};
use crate::{Member, Scheme, Why};

const FINALIZERS: [&str; 2] = ["f:metadata", "f:finalizers"];
const RESTARTED_AT: [&str; 5] =
    ["f:spec", "f:template", "f:metadata", "f:annotations", "f:kubectl.kubernetes.io/restartedAt"];

pub(super) struct Reclaim<'a> {
    pub scheme: &'a Scheme,
    pub object: &'a Value,
    pub manifest: &'a Value,
    pub member: &'a Member,
    pub why: Why,
}

impl Reclaim<'_> {
    /// The new `managedFields`, or `None` if nothing is to be reclaimed.
    pub fn managed_fields(&self, loses_all: &dyn Fn(&Manager) -> bool) -> Option<Value> {
        let mut entries = self.object["metadata"]["managedFields"].as_array()?.clone();
        let is_ours = |entry: &Value| Manager::of(entry).is(self.scheme) && Manager::of(entry).applied;
        let mut gained = json!({});
        let mut first_loser = None;
        entries.retain_mut(|entry| {
            let manager = Manager::of(entry);
            if is_ours(entry) || !manager.subresource.is_empty() {
                return true;
            }
            let (taken, kept) = if loses_all(&manager) {
                self.split_all(manager.fields.clone())
            } else if self.why.is_drift() && !manager.is(self.scheme) {
                self.split_displacing(manager.fields.clone())
            } else {
                return true;
            };
            if is_leaf(&taken) {
                return true;
            }
            merge(&mut gained, taken);
            entry["fieldsV1"] = kept;
            first_loser.get_or_insert_with(|| entry.clone());
            !is_leaf(&entry["fieldsV1"])
        });
        let mut converted = first_loser?;
        match entries.iter_mut().find(|entry| is_ours(entry)) {
            Some(ours) => merge(&mut ours["fieldsV1"], gained),
            None => {
                converted["manager"] = json!(self.scheme.field_manager);
                converted["operation"] = json!("Apply");
                converted["fieldsV1"] = gained;
                entries.push(converted);
            }
        }
        Some(Value::Array(entries))
    }

    /// Splits a field set into what we take and what its manager keeps in any case.
    fn split_all(&self, mut fields: Value) -> (Value, Value) {
        let mut spared = vec![FINALIZERS.map(str::to_owned).to_vec()];
        // Removing this annotation would restart the Pods once more, which only a changed manifest may do.
        if self.why != Why::Update {
            spared.push(RESTARTED_AT.map(str::to_owned).to_vec());
        }
        spared.extend(self.member.ignored_fields.iter().filter_map(|path| route(&fields, self.manifest, path)));
        let mut kept = json!({});
        for route in spared {
            if let Some(subtree) = take(&mut fields, &route) {
                merge(&mut kept, subtree);
                // What remains may only claim the maps around a spared field, and that is not worth a write.
                drop_bare_ancestors(&mut fields, &route, &mut kept);
            }
        }
        (fields, kept)
    }

    fn split_displacing(&self, mut fields: Value) -> (Value, Value) {
        let mut routes = Vec::new();
        displacing(&fields, self.manifest, self.object, false, &mut Vec::new(), &mut routes);
        let ignored: Vec<_> =
            self.member.ignored_fields.iter().filter_map(|path| route(&fields, self.manifest, path)).collect();
        let mut taken = json!({});
        for route in routes.iter().filter(|route| !ignored.iter().any(|ignored| route.starts_with(ignored))) {
            merge(&mut taken, take(&mut fields, route).unwrap_or_default());
        }
        (taken, fields)
    }
}

fn drop_bare_ancestors(fields: &mut Value, route: &[String], kept: &mut Value) {
    for depth in (1..route.len()).rev() {
        let node = route[..depth].iter().fold(&*fields, |node, name| &node[name]);
        if node.as_object().is_some_and(|node| node.keys().all(|name| name == ".")) {
            merge(kept, take(fields, &route[..depth]).unwrap_or_default());
        }
    }
}

/// Finds what a manager put in the place of something the manifest sets: a list item under another key, or a
/// sibling field such as `valueFrom` for `value`. A forced apply would leave these beside ours.
fn displacing(
    fields: &Value,
    wanted: &Value,
    live: &Value,
    in_item: bool,
    at: &mut Vec<String>,
    found: &mut Vec<Vec<String>>,
) {
    // Outside list items, and in free-form maps, a new key beside a removed one is only a neighbour.
    let has_alternatives = in_item && !at.last().is_some_and(|name| is_free_form(name));
    let lost_a_field = has_alternatives
        && wanted.as_object().into_iter().flatten().any(|(name, value)| {
            // The server drops most empty and zero values, but keeps an empty map such as `emptyDir`.
            let is_kept = name == "emptyDir" || !(is_empty(value) || *value == false || *value == 0);
            is_kept && live.get(name).is_none()
        });
    for (name, node) in fields.as_object().into_iter().flatten() {
        at.push(name.clone());
        if let Some(field) = name.strip_prefix("f:") {
            match wanted.get(field) {
                Some(child) => displacing(node, child, &live[field], in_item, at, found),
                None if lost_a_field => found.push(at.clone()),
                None => {}
            }
        } else if let (Some(key), Some(wanted), Some(live)) = (item_key(name), wanted.as_array(), live.as_array()) {
            let same_key = |a: &Value, b: &Value| key.keys().all(|k| a.get(k).is_none_or(|v| Some(v) == b.get(k)));
            let find = |items: &[Value]| items.iter().position(|item| item_has_key(item, &key));
            match (find(wanted), find(live)) {
                (Some(w), Some(l)) => displacing(node, &wanted[w], &live[l], true, at, found),
                (None, _) if wanted.iter().any(|w| !live.iter().any(|l| same_key(w, l))) => found.push(at.clone()),
                _ => {}
            }
        }
        at.pop();
    }
}

fn is_free_form(node_name: &str) -> bool {
    matches!(node_name, "f:labels" | "f:annotations" | "f:limits" | "f:requests")
}

/// Whether a field set holds any value that `manifest` sets.
pub(super) fn overlaps(fields: &Value, manifest: &Value) -> bool {
    fields.as_object().into_iter().flatten().any(|(name, node)| {
        let child = match (name.strip_prefix("f:"), item_key(name), manifest.as_array()) {
            (Some(field), _, _) => manifest.get(field),
            (None, Some(key), Some(items)) => items.iter().find(|item| item_has_key(item, &key)),
            _ => None,
        };
        child.is_some_and(|child| is_leaf(node) || overlaps(node, child))
    })
}
