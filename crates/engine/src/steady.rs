//! Takes over what changed lookups bring into a render, and nothing that is random. Nothing is dropped, and no hook runs.
//!
//! No renderer tells where it put a random value. So the same inputs are rendered twice: what differs between the two
//! is random, and stays as it was delivered.

use std::collections::HashMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::{Manifest, Scheme, annotations};

fn identity(manifest: &Manifest) -> String {
    let (body, metadata) = (&manifest.body, &manifest.body["metadata"]);
    let group = body["apiVersion"].as_str().and_then(|version| version.rsplit_once('/')).map(|(group, _)| group);
    let hook = &metadata["annotations"][annotations::HOOK];
    json!([group, body["kind"], metadata["namespace"], metadata["name"], hook]).to_string()
}

/// A hook belongs to its revision: a change to it would delete it and run it again.
fn is_hook(manifest: &Manifest) -> bool {
    let events = &manifest.body["metadata"]["annotations"][annotations::HELM_HOOK];
    manifest.chart_folder().is_some() && events.is_string() && !manifest.is_delete_hook()
}

/// The file and the kind, which an object with a random name keeps from one render to the next.
fn family(manifest: &Manifest) -> String {
    format!("{} {}", manifest.origin.split(':').next().unwrap_or_default(), manifest.body["kind"])
}

/// `delivered`, with the changes and additions that `fresh` and `control` agree on.
pub fn merge(delivered: &[Manifest], fresh: &[Manifest], control: &[Manifest]) -> Vec<Manifest> {
    let [known, fresh_ones, control]: [HashMap<_, _>; 3] = [delivered, fresh, control]
        .map(|all| all.iter().filter(|it| !is_hook(it)).map(|it| (identity(it), &it.body)).collect());
    let (mut merged, mut vanished) = (delivered.to_vec(), HashMap::<_, usize>::new());
    for manifest in merged.iter_mut().filter(|it| !is_hook(it)) {
        let identity = identity(manifest);
        match (fresh_ones.get(&identity), control.get(&identity)) {
            (Some(fresh), Some(control)) => {
                let delivered = std::mem::replace(&mut manifest.body, (*fresh).clone());
                keep_random(&mut manifest.body, control, &delivered);
            }
            _ => *vanished.entry(family(manifest)).or_default() += 1,
        }
    }
    for manifest in fresh.iter().filter(|it| !is_hook(it) && !known.contains_key(&identity(it))) {
        let has_random_name = !control.contains_key(&identity(manifest));
        match vanished.get_mut(&family(manifest)).filter(|left| has_random_name && **left > 0) {
            Some(left) => *left -= 1,
            None => merged.push(manifest.clone()),
        }
    }
    merged
}

/// Of the objects in a lookup's answer, those that are not the owner's members. A chart looks for its own Secret to
/// keep what it generated, and finding it there must not change anything.
pub fn foreign_objects<'a>(answer: Option<&'a Value>, owner: &'a str) -> impl Iterator<Item = &'a Value> {
    let objects =
        answer.map_or(&[][..], |one| one["items"].as_array().map_or(std::slice::from_ref(one), Vec::as_slice));
    objects.iter().filter(move |object| object["metadata"]["labels"][Scheme::OWNER_ID.label] != owner)
}

/// Puts into `fresh` what `live` has in the places where `control` shows that a value is random.
pub fn keep_generated(fresh: &mut Value, control: &Value, mut live: Value) {
    if fresh.get("stringData").is_some() {
        let text = |value: &Value| String::from_utf8(STANDARD.decode(value.as_str()?).ok()?).ok();
        let data = live["data"].as_object().into_iter().flatten();
        live["stringData"] = Value::from_iter(data.filter_map(|(key, value)| Some((key.clone(), text(value)?))));
    }
    keep_random(fresh, control, &live);
}

fn keep_random(fresh: &mut Value, control: &Value, delivered: &Value) {
    match (fresh, control, delivered) {
        (fresh, control, _) if *fresh == *control => {}
        (Value::Object(fresh), Value::Object(control), Value::Object(delivered))
            if fresh.len() == control.len() && fresh.keys().all(|key| control.contains_key(key)) =>
        {
            for (key, fresh) in fresh {
                if let (Some(control), Some(delivered)) = (control.get(key), delivered.get(key)) {
                    keep_random(fresh, control, delivered);
                }
            }
        }
        (Value::Array(fresh), Value::Array(control), Value::Array(delivered)) if fresh.len() == control.len() => {
            let is_aligned = fresh.len() == delivered.len();
            let is_named = fresh.iter().zip(control).all(|(a, b)| a["name"].is_string() && a["name"] == b["name"]);
            if !is_named && !is_aligned {
                return fresh.clone_from(delivered);
            }
            for (index, (fresh, control)) in fresh.iter_mut().zip(control).enumerate() {
                let namesake = || delivered.iter().find(|item| item["name"] == fresh["name"]);
                if let Some(delivered) = if is_named { namesake() } else { delivered.get(index) } {
                    keep_random(fresh, control, delivered);
                }
            }
        }
        (fresh, _, delivered) => fresh.clone_from(delivered),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(random: &str, looked_up: &[&str]) -> Vec<Manifest> {
        let mut env: Vec<_> = looked_up.iter().map(|name| json!({"name": name, "value": "x"})).collect();
        env.push(json!({"name": "TOKEN", "value": random}));
        let bodies = [
            json!({"kind": "Pod", "metadata": {"name": "app"}, "env": env, "peers": looked_up, "token": random}),
            json!({"kind": "Job", "metadata": {"name": format!("job-{random}")}}),
        ];
        bodies.map(|body| Manifest { origin: "app.yaml:1".to_owned(), body }).to_vec()
    }

    #[test]
    fn looked_up_values_change_and_random_values_and_names_stay() {
        let merged = merge(&render("old", &["a"]), &render("new", &["b", "c"]), &render("other", &["b", "c"]));
        assert_eq!(merged, render("old", &["b", "c"]));
    }

    #[test]
    fn a_generated_value_is_taken_from_the_cluster_and_a_chosen_one_is_not() {
        let secret = |password: &str| json!({"stringData": {"password": password, "user": "new", "added": password}});
        let mut fresh = secret("one");
        keep_generated(&mut fresh, &secret("two"), json!({"data": {"password": "bGl2ZQ==", "user": "b2xk"}}));
        assert_eq!(fresh, json!({"stringData": {"password": "live", "user": "new", "added": "one"}}));
    }

    #[test]
    fn nothing_is_dropped_and_hooks_stay_as_they_were_delivered() {
        let manifest = |name: &str, hook: Option<&str>, value: u8| {
            let metadata = json!({"name": name, "annotations": {annotations::HELM_HOOK: hook}});
            let body = json!({"kind": "ConfigMap", "metadata": metadata, "value": value});
            Manifest { origin: "app/templates/a.yaml".to_owned(), body }
        };
        let hook = Some("pre-upgrade");
        let delivered = [manifest("guarded", None, 1), manifest("hook", hook, 1), manifest("hook", None, 1)];
        let fresh = [
            manifest("added", None, 2),
            manifest("hook", hook, 2),
            manifest("hook", None, 2),
            manifest("new", hook, 2),
        ];
        let expected = [&delivered[0], &delivered[1], &fresh[2], &fresh[0]].map(Clone::clone);
        assert_eq!(merge(&delivered, &fresh, &fresh), expected);
    }
}
