//! Whether an object is ready, and if not, why.

mod conditions;
mod hints;
mod kinds;
#[cfg(test)]
mod tests;
mod verdict;

use serde_json::Value;

use self::conditions::{awaiting, condition, conditions, explanation, is_true};
pub use self::verdict::{Health, Readiness};
use crate::{ObjectKey, annotations};

pub(crate) use hints::Hints;
pub(crate) use kinds::outcome;

pub(crate) fn assess(key: &ObjectKey, object: &Value) -> Health {
    let metadata = &object["metadata"];
    if metadata["deletionTimestamp"].is_string() {
        let finalizers: Vec<_> =
            metadata["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let detail = match finalizers.as_slice() {
            [] => "is terminating".to_owned(),
            names => format!("is terminating, held by finalizer {}", names.join(", ")),
        };
        return Health { readiness: Readiness::Terminating, detail, fails_at: None };
    }
    let hints = match Hints::parse(metadata["annotations"][annotations::STATUS_HINT].as_str().unwrap_or_default()) {
        Ok(hints) => hints,
        Err(cause) => return Health::failed(format!("has a bad annotation {}: {cause}", annotations::STATUS_HINT)),
    };
    let health = generic(object, &hints).unwrap_or_else(|| kinds::assess(key, object, &hints));
    match hints.conditions.iter().find(|name| !is_true(object, name)) {
        Some(name) if health.readiness == Readiness::Current => awaiting(object, name),
        _ => health,
    }
}

fn generic(object: &Value, hints: &Hints) -> Option<Health> {
    let observed = object["status"]["observedGeneration"].as_i64().or_else(|| {
        let of_ready = condition(object, "Ready").and_then(|ready| ready["observedGeneration"].as_i64());
        hints.has_observed_generation.then_some(of_ready.unwrap_or(-1))
    });
    if let (Some(observed), Some(generation)) = (observed, object["metadata"]["generation"].as_i64())
        && observed != generation
    {
        return Some(Health::waiting("has not been seen by its controller since its last change"));
    }
    conditions(object).filter(|condition| condition["status"] == "True").find_map(|condition| {
        match condition["type"].as_str()? {
            "Reconciling" => Some(Health::waiting(format!("is reconciling{}", explanation(condition)))),
            "Stalled" => Some(Health::failed(format!("is stalled{}", explanation(condition)))),
            _ => None,
        }
    })
}
