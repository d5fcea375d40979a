//! The rule that Kubernetes' own kinds are judged by, and with `readiness: kstatus` all kinds.

use serde_json::Value;

use super::conditions::{awaiting, condition, conditions, explanation, is_true};
use super::{Health, Hints, Readiness, kinds};
use crate::{ObjectKey, annotations};

pub(crate) fn assess(key: &ObjectKey, object: &Value) -> Health {
    with_hints(object, |hints| generic(object, hints).unwrap_or_else(|| kinds::assess(key, object, hints)))
}

/// What holds around every rule.
pub(super) fn with_hints(object: &Value, rule: impl FnOnce(&Hints) -> Health) -> Health {
    let metadata = &object["metadata"];
    if metadata["deletionTimestamp"].is_string() {
        let finalizers: Vec<_> =
            metadata["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let detail = match finalizers.as_slice() {
            [] => "is terminating".to_owned(),
            names => format!("is terminating, held by finalizer {}", names.join(", ")),
        };
        return Health { readiness: Readiness::Terminating, detail, ..Health::CURRENT };
    }
    let hints = match Hints::parse(metadata["annotations"][annotations::STATUS_HINT].as_str().unwrap_or_default()) {
        Ok(hints) => hints,
        Err(cause) => return Health::failed(format!("has a bad annotation {}: {cause}", annotations::STATUS_HINT)),
    };
    let health = rule(&hints);
    match hints.conditions.iter().find(|name| !is_true(object, name)) {
        Some(name) if health.readiness == Readiness::Current => awaiting(object, name),
        _ => health,
    }
}

pub(super) fn unseen(object: &Value, hints: &Hints) -> Option<Health> {
    let observed = object["status"]["observedGeneration"].as_i64().or_else(|| {
        let of_ready = condition(object, "Ready").and_then(|ready| ready["observedGeneration"].as_i64());
        hints.has_observed_generation.then_some(of_ready.unwrap_or(-1))
    });
    (observed? != object["metadata"]["generation"].as_i64()?).then(Health::unseen)
}

fn generic(object: &Value, hints: &Hints) -> Option<Health> {
    unseen(object, hints).or_else(|| {
        conditions(object).filter(|condition| condition["status"] == "True").find_map(|condition| {
            match condition["type"].as_str()? {
                "Reconciling" => Some(Health::waiting(format!("is reconciling{}", explanation(condition)))),
                "Stalled" => Some(Health::failed(format!("is stalled{}", explanation(condition)))),
                _ => None,
            }
        })
    })
}
