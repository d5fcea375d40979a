//! Fields of a manifest that are left to others: placeholders, ignored fields, and `replicas` under an autoscaler.

use serde_json::Value;

use crate::fields::{Manager, managers, route};
use crate::{Member, Scheme};

type Path = Vec<String>;

/// Takes the ceded fields out of `body`, or gives them their live value where leaving them out would erase them.
pub(super) fn leave_to_others(
    body: &mut Value,
    member: &Member,
    scheme: &Scheme,
    object: &Value,
    is_reclaimed: &dyn Fn(&Manager) -> bool,
    by_put: bool,
) -> bool {
    let manifest = body.clone();
    let others: Vec<_> = managers(object).filter(|manager| !manager.is(scheme)).collect();
    let holders = |path: &Path| -> Vec<&Manager> {
        others.iter().filter(|manager| route(manager.fields, &manifest, path).is_some()).collect()
    };

    let mut ceded = member.ignored_fields.clone();
    ceded.extend(placeholders(&manifest).into_iter().filter(|path| {
        live_value(&manifest, object, path).is_some_and(|value| !is_empty(value))
            && holders(path).into_iter().any(|manager| !is_reclaimed(manager))
    }));
    let replicas = vec!["spec".to_owned(), "replicas".to_owned()];
    let autoscaled = holders(&replicas).iter().any(|manager| manager.subresource == "scale" && !manager.is_kubectl());
    // Dropping a field that only we hold resets it, so `replicas` is carried until someone else takes it.
    let handed_over = !member.sets_replicas
        && has_scale(member)
        && (by_put || managers(object).any(|m| m.is(scheme) && route(m.fields, &manifest, &replicas).is_some()));
    if autoscaled || handed_over {
        ceded.push(replicas);
    }

    for path in &ceded {
        let is_scalar = |value: &&Value| !value.is_object() && !value.is_array();
        let live = live_value(&manifest, object, path);
        let is_placeholder = !member.ignored_fields.contains(path);
        // Another manager may hold only part of an ignored map or list, and the rest must not be dropped.
        let held = !holders(path).is_empty() && (is_placeholder || live.is_some_and(|value| is_scalar(&value)));
        let in_manifest = path.iter().try_fold(&manifest, |value, segment| child(value, segment)).is_some();
        if in_manifest || by_put || is_placeholder {
            set(body, path, live.filter(|_| by_put || !held).cloned());
        }
    }
    !ceded.is_empty()
}

fn has_scale(member: &Member) -> bool {
    &*member.key.group == "apps" || member.key.is("", "ReplicationController")
}

/// The places where a manifest declares a field and leaves it empty.
fn placeholders(manifest: &Value) -> Vec<Path> {
    fn collect(value: &Value, path: &mut Path, found: &mut Vec<Path>) {
        let mut visit = |segment: String, child: &Value, is_placeholder: bool| {
            path.push(segment);
            if is_placeholder {
                found.push(path.clone())
            } else {
                collect(child, path, found)
            }
            path.pop();
        };
        match value {
            Value::Object(map) => {
                for (name, child) in map {
                    // An empty selector selects everything, and an empty `emptyDir` is a volume.
                    let has_meaning = child.is_object() && (name == "emptyDir" || name.ends_with("elector"));
                    visit(name.clone(), child, is_empty(child) && !has_meaning);
                }
            }
            Value::Array(items) => items.iter().enumerate().for_each(|(at, item)| visit(at.to_string(), item, false)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(manifest, &mut Vec::new(), &mut found);
    found
}

pub(super) fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn child<'a>(value: &'a Value, segment: &str) -> Option<&'a Value> {
    match value {
        Value::Array(items) => items.get(segment.parse::<usize>().ok()?),
        _ => value.get(segment),
    }
}

/// What `object` holds at the place that `path` names in `manifest`. Others may have reordered its lists.
fn live_value<'a>(manifest: &Value, object: &'a Value, path: &[String]) -> Option<&'a Value> {
    let (mut wanted, mut live) = (manifest, object);
    for segment in path {
        wanted = child(wanted, segment).unwrap_or(&Value::Null);
        live = match (live, wanted.get("name")) {
            (Value::Array(items), Some(name)) => {
                let is_namesake = |item: &&Value| item.get("name") == Some(name);
                child(live, segment).filter(is_namesake).or_else(|| items.iter().find(is_namesake))?
            }
            _ => child(live, segment)?,
        };
    }
    Some(live)
}

/// Sets or removes a field. A list item is never removed, since that would shift the paths of its neighbours.
fn set(body: &mut Value, path: &[String], value: Option<Value>) {
    let Some((segment, rest)) = path.split_first() else { return };
    let next = match body {
        Value::Array(items) => segment.parse().ok().and_then(|at: usize| items.get_mut(at)),
        Value::Object(map) if value.is_some() => Some(map.entry(segment).or_insert(Value::Object(Default::default()))),
        Value::Object(map) if rest.is_empty() => return drop(map.remove(segment)),
        Value::Object(map) => map.get_mut(segment),
        _ => None,
    };
    match (next, value) {
        (Some(next), Some(value)) if rest.is_empty() => *next = value,
        (Some(next), value) => set(next, rest, value),
        (None, _) => {}
    }
}
