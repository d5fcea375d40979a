//! Takes over what changed lookups bring into a render, and nothing that is random.
//!
//! No renderer tells where it put a random value. So the same inputs are rendered twice: what differs between the two
//! is random, and stays as it was delivered.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tidewright_engine::{Manifest, annotations};

fn identity(manifest: &Manifest) -> String {
    let (body, metadata) = (&manifest.body, &manifest.body["metadata"]);
    let hook = &metadata["annotations"][annotations::HOOK];
    json!([body["apiVersion"], body["kind"], metadata["namespace"], metadata["name"], hook]).to_string()
}

/// The file and the kind, which an object with a random name keeps from one render to the next.
fn family(manifest: &Manifest) -> String {
    format!("{} {}", manifest.origin.split(':').next().unwrap_or_default(), manifest.body["kind"])
}

pub fn merge(delivered: &[Manifest], fresh: Vec<Manifest>, control: &[Manifest]) -> Vec<Manifest> {
    let [delivered_by_identity, control]: [HashMap<_, _>; 2] =
        [delivered, control].map(|all| all.iter().map(|manifest| (identity(manifest), &manifest.body)).collect());
    let (mut merged, randomly_named): (Vec<_>, Vec<_>) =
        fresh.into_iter().partition(|manifest| control.contains_key(&identity(manifest)));
    for manifest in &mut merged {
        let identity = identity(manifest);
        if let (Some(delivered), Some(control)) = (delivered_by_identity.get(&identity), control.get(&identity)) {
            keep_random(&mut manifest.body, control, delivered);
        }
    }
    let mut taken: HashSet<_> = merged.iter().map(identity).collect();
    for manifest in randomly_named {
        let earlier = delivered.iter().find(|it| family(it) == family(&manifest) && taken.insert(identity(it)));
        merged.push(earlier.cloned().unwrap_or(manifest));
    }
    merged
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
        let merged = merge(&render("old", &["a"]), render("new", &["b", "c"]), &render("other", &["b", "c"]));
        assert_eq!(merged, render("old", &["b", "c"]));
    }
}
