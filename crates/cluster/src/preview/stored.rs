//! Manifests and values of stored revisions, fit to be shown. No cluster is asked.

use std::collections::BTreeMap;

use serde_json::Value;
use tidewright_engine::annotations::{APPLY_ORDER, DELETE_ORDER};
use tidewright_engine::{Manifest, Mask, ObjectKey, Stage};

use super::{Change, Preview, Verb, present};

fn key_of(body: &Value) -> (ObjectKey, &str) {
    let text = |pointer| body.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (group, version) = text("/apiVersion").split_once('/').unwrap_or(("", text("/apiVersion")));
    (ObjectKey::new(group, text("/kind"), body["metadata"]["namespace"].as_str(), text("/metadata/name")), version)
}

fn change(verb: Verb, before: Option<&Value>, after: Option<&Value>) -> Change {
    let body = after.or(before).unwrap_or(&Value::Null);
    let order =
        |name| body["metadata"]["annotations"][name].as_str().and_then(|it| it.trim().parse().ok()).unwrap_or(0);
    let stage = if after.is_some() { Stage::Apply(order(APPLY_ORDER)) } else { Stage::Delete(order(DELETE_ORDER)) };
    let (key, version) = key_of(body);
    Change { before: before.cloned(), after: after.cloned(), ..Change::new(&key, version.into(), stage, verb) }
}

fn secrets(manifests: &[Manifest]) -> impl Iterator<Item = &Value> {
    manifests.iter().map(|manifest| &manifest.body).filter(|body| key_of(body).0.is_secret())
}

/// `mask`, and the values of the Secrets among `manifests`.
pub fn mask_of(manifests: &[Manifest], mask: &Mask) -> Mask {
    let mut mask = mask.clone();
    secrets(manifests).for_each(|secret| present::learn(&mut mask, secret));
    mask
}

/// `mask` is one of [`mask_of`].
pub fn masked(manifest: &Manifest, mask: &Mask) -> Value {
    let mut change = change(Verb::Create, None, Some(&manifest.body));
    present::hide(&mut change, mask);
    change.after.unwrap_or_default()
}

/// One member, masked.
pub struct Sides {
    pub wanted: Option<Value>,
    pub live: Option<Value>,
    /// From the fields of the live object that the manifest sets, to the manifest.
    pub drift: Option<Change>,
}

/// `mask` is one of [`mask_of`].
pub fn sides(key: &ObjectKey, manifests: &[Manifest], live: Option<&Value>, mask: &Mask) -> Sides {
    let named = |namespace: &Option<_>| {
        let key = ObjectKey { namespace: namespace.clone(), ..key.clone() };
        manifests.iter().map(|it| &it.body).find(|body| body["metadata"]["name"] == *key.name && key_of(body).0 == key)
    };
    let wanted = named(&key.namespace).or_else(|| named(&None)).or_else(|| named(&Some("".into())));
    let mut mask = mask.clone();
    live.filter(|_| key.is_secret()).inspect(|secret| present::learn(&mut mask, secret));
    let hidden = |before: Option<Value>, after: Option<Value>| {
        let mut change = Change { before, after, ..Change::new(key, "".into(), Stage::Checks, Verb::Update) };
        present::hide(&mut change, &mask);
        change
    };
    let drift = live.zip(wanted).map(|(live, wanted)| {
        let (mut live, mut wanted) = (present::tidy(live.clone()), wanted.clone());
        present::as_stored(key, &mut wanted);
        present::narrow(&mut live, &wanted);
        hidden(Some(live), Some(wanted))
    });
    let Change { before, after, .. } = hidden(live.cloned().map(present::without_copies), wanted.cloned());
    Sides { wanted: after, live: before, drift }
}

/// Hides the values that `mask` knows, and those that are any part of a Secret among `manifests`.
pub fn mask_values(values: &mut Value, manifests: &[Manifest], mask: &Mask) {
    fn walk(value: &mut Value, hidden: &dyn Fn(&str) -> String) {
        let text = match value {
            Value::Object(fields) => return fields.values_mut().for_each(|field| walk(field, hidden)),
            Value::Array(items) => return items.iter_mut().for_each(|item| walk(item, hidden)),
            Value::String(text) => text.clone(),
            _ => value.to_string(),
        };
        if let Some(hidden) = Some(hidden(&text)).filter(|hidden| *hidden != text) {
            *value = hidden.into();
        }
    }
    let contents = secrets(manifests).flat_map(present::contents);
    let contents: Vec<_> = contents.map(|content| String::from_utf8_lossy(&content).into_owned()).collect();
    let is_in_a_secret =
        |text: &str| text.len() >= present::SHORTEST_SECRET && contents.iter().any(|it| it.contains(text));
    let mask = mask_of(manifests, mask);
    walk(values, &|text| if is_in_a_secret(text.trim()) { "***".to_owned() } else { mask.apply(text) });
}

/// How the manifests of one revision differ from those of another. Without a mask, secret values show.
pub fn between(old: &[Manifest], new: &[Manifest], mask: Option<&Mask>) -> Preview {
    let mask = mask.map(|mask| mask_of(old, &mask_of(new, mask)));
    let [old, new] = [old, new].map(|all| BTreeMap::from_iter(all.iter().map(|it| (key_of(&it.body).0, &it.body))));
    let mut preview = Preview::default();
    for (key, after) in &new {
        match old.get(key) {
            Some(before) if before == after => preview.unchanged += 1,
            Some(before) => preview.changes.push(change(Verb::Update, Some(before), Some(after))),
            None => preview.changes.push(change(Verb::Create, None, Some(after))),
        }
    }
    let dropped = old.iter().filter(|(key, _)| !new.contains_key(key));
    preview
        .changes
        .extend(dropped.map(|(_, before)| Change { before: None, ..change(Verb::Prune, Some(before), None) }));
    preview.changes.sort_by_key(|change| match change.stage {
        Stage::Apply(wave) | Stage::Purge(wave) => (false, wave),
        Stage::Delete(wave) => (true, wave),
        Stage::Checks => (false, i16::MIN),
    });
    mask.inspect(|mask| preview.changes.iter_mut().for_each(|change| present::hide(change, mask)));
    preview
}
