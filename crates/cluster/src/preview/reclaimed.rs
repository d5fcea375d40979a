//! A write that reclaims fields takes two requests, and the dry run of the second does not see the first.
//! This removes from its result what the server would have removed.

use serde_json::{Map, Value};

/// Removes the fields that `reclaimed` gives to `manager` alone, and that its apply no longer sets.
pub(super) fn remove_reclaimed(result: &mut Value, reclaimed: &Value, manager: &str) {
    let is_ours = |entry: &&Value| entry["manager"] == manager && entry["operation"] == "Apply";
    let applied = result["metadata"]["managedFields"].clone();
    let [before, after] = [reclaimed, &applied].map(|entries| entries.as_array().map_or(&[][..], Vec::as_slice));
    let keepers = before.iter().filter(|entry| !is_ours(entry)).chain(after.iter().filter(is_ours));
    let kept: Vec<_> = keepers.map(|entry| &entry["fieldsV1"]).collect();
    for entry in before.iter().filter(is_ours) {
        remove(result, &entry["fieldsV1"], &kept);
    }
}

fn remove(value: &mut Value, dropped: &Value, kept: &[&Value]) {
    for (step, beneath) in dropped.as_object().into_iter().flatten() {
        let kept: Vec<_> = kept.iter().filter_map(|fields| fields.get(step)).collect();
        let is_whole = beneath.get(".").is_some() || beneath.as_object().is_some_and(Map::is_empty);
        let stays = |child: &mut Value| {
            remove(child, beneath, &kept);
            let is_emptied =
                child.as_object().is_some_and(Map::is_empty) || child.as_array().is_some_and(Vec::is_empty);
            !kept.is_empty() || !(is_whole || is_emptied)
        };
        match (&mut *value, step.split_once(':')) {
            (Value::Object(fields), Some(("f", name))) => fields.retain(|key, child| key != name || stays(child)),
            (Value::Array(items), Some((kind, selector))) => {
                let selector: Value = serde_json::from_str(selector).unwrap_or_default();
                let is_meant = |item: &Value| match (kind, selector.as_object()) {
                    ("k", Some(keys)) => keys.iter().all(|(key, wanted)| item[key] == *wanted),
                    _ => kind == "v" && *item == selector,
                };
                items.retain_mut(|item| !is_meant(item) || stays(item));
            }
            _ => {}
        }
    }
}
