//! What a server-side apply would make of an object, as a merge patch.
//!
//! A dry run cannot see fields that an earlier request would have reclaimed, and some manifests cannot be applied at
//! all. The server adds its defaults to this patch and validates it like any other write.

use serde_json::{Map, Value};

use crate::Scheme;
use crate::fields::{Manager, is_leaf, item_has_key, item_key, managers};

/// The merge patch that does to `object` what a forced apply of `body` would.
pub fn as_merge_patch(body: &Value, scheme: &Scheme, object: &Value) -> Value {
    let is_ours = |manager: &Manager| manager.is(scheme) && manager.applied;
    let holders = Holders {
        ours: managers(object).find(is_ours).map(|manager| manager.fields),
        others: managers(object).filter(|manager| !is_ours(manager)).map(|manager| manager.fields).collect(),
    };
    let mut patch = overlaid(object, body, &holders);
    spell_out_removals(&mut patch, object);
    for field in ["managedFields", "creationTimestamp", "generation"] {
        patch["metadata"].as_object_mut().and_then(|metadata| metadata.remove(field));
    }
    patch
}

/// The nodes of each manager's field set that stand for one place in the object.
struct Holders<'a> {
    ours: Option<&'a Value>,
    others: Vec<&'a Value>,
}

impl<'a> Holders<'a> {
    fn all(&self) -> impl Iterator<Item = &'a Value> {
        self.ours.into_iter().chain(self.others.iter().copied())
    }

    fn below(&self, find: impl Fn(&'a Value) -> Option<&'a Value>) -> Self {
        Self { ours: self.ours.and_then(&find), others: self.others.iter().copied().filter_map(&find).collect() }
    }

    fn of_field(&self, name: &str) -> Self {
        let name = format!("f:{name}");
        self.below(|node| node.get(&name))
    }

    fn of_item(&self, item: &Value) -> Self {
        let is_meant = |name: &str| match name.strip_prefix("v:") {
            Some(value) => serde_json::from_str::<Value>(value).is_ok_and(|value| value == *item),
            None => item_key(name).is_some_and(|key| item_has_key(item, &key)),
        };
        self.below(|node| node.as_object()?.iter().find(|(name, _)| is_meant(name)).map(|(_, node)| node))
    }

    /// The fields that tell a list's items apart, which are none in a set. `None` for a list that is one value.
    fn list_key(&self) -> Option<Vec<String>> {
        self.all().filter_map(Value::as_object).flat_map(Map::keys).find_map(|name| match item_key(name) {
            Some(key) => Some(key.into_iter().map(|(field, _)| field).collect()),
            None => name.starts_with("v:").then(Vec::new),
        })
    }

    fn hold_it_as_one_value(&self) -> bool {
        self.all().next().is_some() && self.all().all(is_leaf)
    }
}

fn overlaid(live: &Value, wanted: &Value, holders: &Holders) -> Value {
    match (live, wanted) {
        (Value::Object(live), Value::Object(wanted)) if wanted.is_empty() || !holders.hold_it_as_one_value() => {
            let set = wanted.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| {
                (name.clone(), overlaid(live.get(name).unwrap_or(&Value::Null), value, &holders.of_field(name)))
            });
            let unset = live.iter().filter(|(name, _)| wanted.get(*name).is_none_or(Value::is_null));
            let left = unset.filter_map(|(name, value)| Some((name.clone(), remains(value, &holders.of_field(name))?)));
            Value::Object(left.chain(set).collect())
        }
        (Value::Array(live), Value::Array(items)) => match holders.list_key() {
            Some(key) => Value::Array(overlaid_items(live, items, &key, holders)),
            None => wanted.clone(),
        },
        _ => wanted.clone(),
    }
}

/// The manifest's items in its order, with those of others where they were. A key may occur more than once.
fn overlaid_items(live: &[Value], wanted: &[Value], key: &[String], holders: &Holders) -> Vec<Value> {
    let part = |item: &Value, field: &str| item.get(field).cloned().or((field == "protocol").then(|| "TCP".into()));
    let is_same = |a: &Value, b: &Value| match key {
        [] => a == b,
        fields => fields.iter().all(|field| part(a, field) == part(b, field)),
    };
    let mut partners = Vec::<Option<usize>>::new();
    for item in wanted {
        partners.push((0..live.len()).find(|at| is_same(&live[*at], item) && !partners.contains(&Some(*at))));
    }
    let merged = |at: usize| match partners[at] {
        Some(partner) => overlaid(&live[partner], &wanted[at], &holders.of_item(&live[partner])),
        None => wanted[at].clone(),
    };
    let (mut items, mut next) = (Vec::new(), 0);
    for (at, item) in live.iter().enumerate() {
        let next_shared = (next..wanted.len()).find(|index| partners[*index].is_some());
        if !partners.contains(&Some(at)) {
            items.extend(remains(item, &holders.of_item(item)));
        } else if let Some(index) = next_shared.filter(|index| partners[*index] == Some(at)) {
            items.extend((next..=index).map(merged));
            next = index + 1;
        }
    }
    items.extend((next..wanted.len()).map(merged));
    items
}

/// What is left of a value that the manifest does not set.
fn remains(live: &Value, holders: &Holders) -> Option<Value> {
    match (holders.ours, live) {
        (None, _) => Some(live.clone()),
        (Some(_), _) if holders.others.is_empty() => None,
        (Some(_), Value::Object(_)) => Some(overlaid(live, &Value::Object(Map::new()), holders)),
        (Some(_), Value::Array(_)) if holders.list_key().is_some() => {
            Some(overlaid(live, &Value::Array(Vec::new()), holders))
        }
        (Some(_), _) => Some(live.clone()),
    }
}

fn spell_out_removals(patch: &mut Value, object: &Value) {
    let (Some(patch), Some(object)) = (patch.as_object_mut(), object.as_object()) else { return };
    for (name, value) in object {
        // A null that a custom resource holds would be taken for a removal.
        if value.is_null() && patch.get(name).is_some_and(Value::is_null) {
            patch.remove(name);
            continue;
        }
        spell_out_removals(patch.entry(name).or_insert(Value::Null), value);
    }
}
