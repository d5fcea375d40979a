//! Helm's hooks and resource policy, said in waves and policies.

use std::collections::BTreeSet;

use serde_json::Value;
use tidewright_engine::Manifest;
use tidewright_engine::annotations::{
    APPLY_ORDER, DELETE_ON_FAILURE, DELETE_POLICY, HELM_HOOK, HOOK as DELETE_HOOK, PURGE_ORDER, RECONCILE_POLICY,
    UPDATE_POLICY,
};

const EVERY_REVISION: &str = "on-object-or-component-change";

const EVENTS: [&str; 6] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete"];

const ROLLBACK_EVENTS: [&str; 2] = ["pre-rollback", "post-rollback"];

/// Whether the object is a hook only for tests or rollbacks.
pub fn is_never_delivered(body: &Value) -> bool {
    list(body, HELM_HOOK).is_some_and(|events| !events.iter().any(|event| EVENTS.contains(&event.as_str())))
}

pub fn is_test(body: &Value) -> bool {
    list(body, HELM_HOOK).is_some_and(|events| events.iter().any(|event| event == "test" || event == "test-success"))
}

pub fn is_for_rollbacks(body: &Value) -> bool {
    list(body, HELM_HOOK).is_some_and(|events| events.iter().any(|event| ROLLBACK_EVENTS.contains(&event.as_str())))
}

/// An annotation that the object already has is kept. An object comes out once for each time that it runs: before the
/// revision, after it, and at a deletion.
pub fn translate_hooks(manifests: Vec<Manifest>, revision: i64) -> Vec<Manifest> {
    let hooks = manifests.iter().filter(|manifest| list(&manifest.body, HELM_HOOK).is_some());
    let waves = Waves::new(hooks.map(|manifest| weight(&manifest.body)).collect());
    let mut translated = Vec::with_capacity(manifests.len());
    for mut manifest in manifests {
        translate_resource_policy(&mut manifest);
        let Some(events) = list(&manifest.body, HELM_HOOK) else {
            translated.push(manifest);
            continue;
        };
        let has = |event: &str| events.iter().any(|listed| listed == event);
        let (before, after) = waves.of(weight(&manifest.body));
        let on_install = (has("pre-install"), has("post-install"), "once");
        let on_upgrade = (has("pre-upgrade"), has("post-upgrade"), EVERY_REVISION);
        let (is_pre, is_post, policy) =
            if revision > 1 && (on_upgrade.0 || on_upgrade.1) { on_upgrade } else { on_install };
        for (runs, apply_order, purge_order) in [(is_pre, before, LAST_BEFORE), (is_post, after, waves.last())] {
            if runs {
                let mut hook = as_hook(&manifest, apply_order, purge_order);
                annotate(&mut hook, RECONCILE_POLICY, policy);
                translated.push(hook);
            }
        }
        let on_delete: Vec<_> = ["pre-delete", "post-delete"].into_iter().filter(|event| has(event)).collect();
        if !on_delete.is_empty() {
            // The two phases of a deletion run apart, so one range of waves serves both.
            let mut hook = as_hook(&manifest, before, LAST_BEFORE);
            annotate(&mut hook, DELETE_HOOK, &on_delete.join(","));
            translated.push(hook);
        }
    }
    translated
}

/// Tests run apart from all else, so their weights are ranked among themselves.
pub fn translate_tests(tests: Vec<Manifest>) -> Vec<Manifest> {
    let waves = Waves::new(tests.iter().map(|test| weight(&test.body)).collect());
    let translate = |mut test: Manifest| {
        translate_resource_policy(&mut test);
        let mut hook = as_hook(&test, waves.of(weight(&test.body)).0, LAST_BEFORE);
        annotate(&mut hook, RECONCILE_POLICY, EVERY_REVISION);
        hook
    };
    tests.into_iter().map(translate).collect()
}

/// In a rollback these take the place of the hooks for installs and upgrades.
pub fn translate_rollback_hooks(hooks: Vec<Manifest>) -> Vec<Manifest> {
    let waves = Waves::new(hooks.iter().map(|hook| weight(&hook.body)).collect());
    let mut translated = Vec::new();
    for mut manifest in hooks {
        translate_resource_policy(&mut manifest);
        let (events, (before, after)) =
            (list(&manifest.body, HELM_HOOK).unwrap_or_default(), waves.of(weight(&manifest.body)));
        for (event, (apply_order, purge_order)) in
            ROLLBACK_EVENTS.iter().zip([(before, LAST_BEFORE), (after, waves.last())])
        {
            if events.iter().any(|listed| listed == event) {
                let mut hook = as_hook(&manifest, apply_order, purge_order);
                annotate(&mut hook, RECONCILE_POLICY, EVERY_REVISION);
                translated.push(hook);
            }
        }
    }
    translated
}

fn translate_resource_policy(manifest: &mut Manifest) {
    match list(&manifest.body, "helm.sh/resource-policy") {
        Some(policy) if policy == ["keep"] => annotate(manifest, DELETE_POLICY, "orphan"),
        // Helm prunes such an object at an upgrade, but `helm uninstall` passes over it.
        Some(_) if list(&manifest.body, HELM_HOOK).is_none() => annotate(manifest, DELETE_POLICY, "orphan-on-delete"),
        _ => {}
    }
}

fn as_hook(manifest: &Manifest, apply_order: i64, purge_order: i64) -> Manifest {
    let mut hook = manifest.clone();
    annotate(&mut hook, APPLY_ORDER, &apply_order.to_string());
    // Deleting one of these takes other people's objects with it.
    if matches!(manifest.body["kind"].as_str(), Some("CustomResourceDefinition" | "Namespace" | "APIService")) {
        return hook;
    }
    let policies = list(&manifest.body, "helm.sh/hook-delete-policy");
    for policy in policies.unwrap_or_else(|| vec!["before-hook-creation".into()]) {
        match policy.as_str() {
            "before-hook-creation" => annotate(&mut hook, UPDATE_POLICY, "recreate"),
            "hook-succeeded" => annotate(&mut hook, PURGE_ORDER, &purge_order.to_string()),
            "hook-failed" => annotate(&mut hook, DELETE_ON_FAILURE, "true"),
            _ => {}
        }
    }
    hook
}

/// The last wave before the ordinary objects, which are in wave 0.
const LAST_BEFORE: i64 = -1;
const WIDEST_WEIGHT: i64 = 100;

/// Places weights before and after wave 0.
enum Waves {
    /// All lie within -100 to 100 and keep their distances.
    Shifted,
    /// Some lie outside, so only their order is kept.
    Ranked(Vec<i64>),
}

impl Waves {
    fn new(weights: BTreeSet<i64>) -> Self {
        let fits = weights.iter().all(|weight| (-WIDEST_WEIGHT..=WIDEST_WEIGHT).contains(weight));
        if fits { Self::Shifted } else { Self::Ranked(weights.into_iter().collect()) }
    }

    /// The wave as a pre hook and as a post hook.
    fn of(&self, weight: i64) -> (i64, i64) {
        match self {
            Self::Shifted => (weight - WIDEST_WEIGHT - 1, weight + WIDEST_WEIGHT + 1),
            Self::Ranked(weights) => {
                let rank = weights.partition_point(|lower| *lower < weight) as i64;
                (rank - weights.len() as i64, rank + WIDEST_WEIGHT + 1)
            }
        }
    }

    fn last(&self) -> i64 {
        match self {
            Self::Shifted => 2 * WIDEST_WEIGHT + 1,
            Self::Ranked(weights) => WIDEST_WEIGHT + weights.len() as i64,
        }
    }
}

/// As in Helm, what is not a number counts as 0.
fn weight(body: &Value) -> i64 {
    body["metadata"]["annotations"]["helm.sh/hook-weight"]
        .as_str()
        .and_then(|text| text.trim().parse().ok())
        .unwrap_or(0)
}

fn list(body: &Value, annotation: &str) -> Option<Vec<String>> {
    let value = body["metadata"]["annotations"].get(annotation)?;
    let text = if value.is_null() { "" } else { value.as_str()? };
    Some(text.split(',').map(|item| item.trim().to_lowercase()).collect())
}

/// Only called for objects that have annotations.
fn annotate(manifest: &mut Manifest, key: &str, value: &str) {
    if let Some(Value::Object(annotations)) = manifest.body.pointer_mut("/metadata/annotations") {
        annotations.entry(key).or_insert_with(|| value.into());
    }
}
