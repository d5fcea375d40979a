//! Makes objects fit to be shown: without bookkeeping, and without secrets.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};
use tidewright_engine::{Mask, ObjectKey, Scheme};

use super::Change;

/// Hiding anything shorter would shred every object, and give the value away by the gaps.
pub(super) const SHORTEST_SECRET: usize = 4;
/// It holds a copy of the object, a Secret's values included.
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Without the status, the server's fields and the marks of ownership.
pub(super) fn tidy(mut object: Value) -> Value {
    let Some(fields) = object.as_object_mut() else { return object };
    fields.remove("status");
    let Some(metadata) = fields.get_mut("metadata").and_then(Value::as_object_mut) else { return object };
    for field in ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"] {
        metadata.remove(field);
    }
    let marks = Scheme::ALL.map(|scheme| [scheme.label, scheme.digest_annotation, scheme.owner_annotation]);
    for section in ["labels", "annotations"] {
        if let Some(entries) = metadata.get_mut(section).and_then(Value::as_object_mut) {
            entries.retain(|key, _| key != LAST_APPLIED && !marks.as_flattened().contains(&key.as_str()));
            if entries.is_empty() {
                metadata.remove(section);
            }
        }
    }
    object
}

/// Without the parts that repeat its fields.
pub(super) fn without_copies(mut object: Value) -> Value {
    for (parent, field) in [("/metadata", "managedFields"), ("/metadata/annotations", LAST_APPLIED)] {
        object.pointer_mut(parent).and_then(Value::as_object_mut).map(|fields| fields.remove(field));
    }
    object
}

/// Moves a Secret's `stringData` into its `data`, as the server does.
pub(super) fn as_stored(key: &ObjectKey, manifest: &mut Value) {
    let Some(fields) = manifest.as_object_mut().filter(|_| key.is_secret()) else { return };
    let Some(Value::Object(texts)) = fields.remove("stringData") else { return };
    let mut data = fields.get("data").and_then(Value::as_object).cloned().unwrap_or_default();
    data.extend(
        texts.into_iter().map(|(name, text)| (name, STANDARD.encode(text.as_str().unwrap_or_default()).into())),
    );
    fields.insert("data".to_owned(), data.into());
}

/// Leaves out of `object` the fields that `manifest` does not mention, which are mostly the server's defaults.
pub(super) fn narrow(object: &mut Value, manifest: &Value) {
    match (object, manifest) {
        (Value::Object(fields), Value::Object(mentioned)) => fields.retain(|key, field| {
            let is_payload = matches!(key.as_str(), "data" | "binaryData");
            is_payload || mentioned.get(key).map(|mentioned| narrow(field, mentioned)).is_some()
        }),
        (Value::Array(items), Value::Array(mentioned)) => {
            items.iter_mut().zip(mentioned).for_each(|(item, mentioned)| narrow(item, mentioned));
        }
        _ => {}
    }
}

/// What a Secret holds, if it is long enough to be hidden elsewhere.
pub(super) fn contents(secret: &Value) -> impl Iterator<Item = Vec<u8>> {
    let texts = |field| {
        secret.get(field).and_then(Value::as_object).into_iter().flat_map(Map::values).filter_map(Value::as_str)
    };
    let decoded = texts("data").filter_map(|value| STANDARD.decode(value).ok());
    decoded.chain(texts("stringData").map(|text| text.as_bytes().to_vec())).filter(|it| it.len() >= SHORTEST_SECRET)
}

pub(super) fn learn(mask: &mut Mask, secret: &Value) {
    contents(secret).for_each(|value| mask.add(&value));
}

pub(super) fn hide(change: &mut Change, mask: &Mask) {
    let Change { before, after, .. } = change;
    let hide = |key: &str, text: &str| match key {
        "data" | "stringData" if change.key.is_secret() => "***".to_owned(),
        _ => mask.apply(text),
    };
    // The name is shown in any case.
    let names = [&*before, &*after].map(|side| side.as_ref().map(|object| object["metadata"]["name"].clone()));
    for key in
        keys_of([before.as_ref(), after.as_ref()]).iter().filter(|key| !["apiVersion", "kind"].contains(&key.as_str()))
    {
        let [before, after] = [&mut *before, &mut *after].map(|side| side.as_mut()?.get_mut(key));
        hide_pair(before, after, &|text| hide(key, text));
    }
    for (side, name) in [before, after].into_iter().zip(names) {
        if let (Some(object), Some(name)) = (side, name) {
            object["metadata"]["name"] = name;
        }
    }
    for text in [&mut change.detail, &mut change.unchecked].into_iter().flatten() {
        *text = mask.apply(text);
    }
}

fn keys_of(sides: [Option<&Value>; 2]) -> std::collections::BTreeSet<String> {
    sides.into_iter().flatten().filter_map(Value::as_object).flat_map(Map::keys).cloned().collect()
}

/// Walks both sides together, so that a change shows even where its values do not.
fn hide_pair<'a>(mut before: Option<&'a mut Value>, mut after: Option<&'a mut Value>, hide: &dyn Fn(&str) -> String) {
    let sides = [before.as_deref(), after.as_deref()];
    let length = sides.into_iter().flatten().filter_map(Value::as_array).map(Vec::len).max().unwrap_or(0);
    for key in keys_of(sides) {
        let [before, after] = [&mut before, &mut after].map(|side| side.as_mut()?.get_mut(&key));
        hide_pair(before, after, hide);
    }
    for index in 0..length {
        let [before, after] = [&mut before, &mut after].map(|side| side.as_mut()?.get_mut(index));
        hide_pair(before, after, hide);
    }
    let hidden = |side: &Option<&mut Value>| {
        let text = side.as_ref()?.as_str()?;
        Some(hide(text)).filter(|hidden| hidden != text)
    };
    let (mut old, mut new) = (hidden(&before), hidden(&after));
    let is_text = |side: &Option<&mut Value>| side.as_ref().is_some_and(|value| value.is_string());
    // What stood in the place of a secret is most likely its former value, which nobody has told the mask.
    if is_text(&before) && is_text(&after) && before != after && new.is_some() {
        let is_explained = old.is_some() && old != new;
        if !is_explained {
            (old, new) = (Some("*** (before)".to_owned()), new.map(|text| format!("{text} (after)")));
        }
    }
    for (side, text) in [(before, old), (after, new)] {
        if let (Some(value), Some(text)) = (side, text) {
            *value = Value::String(text);
        }
    }
}
