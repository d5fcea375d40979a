//! Whether an object is ready, and if not, why.

mod hints;
mod kinds;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ObjectKey, annotations};

pub(crate) use hints::Hints;
pub(crate) use kinds::outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readiness {
    InProgress,
    Failed,
    Current,
    Terminating,
    NotFound,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    readiness: Readiness,
    /// Continues a sentence that starts with the object's name. For one that is ready it is empty, or says why
    /// it rests short of its manifest.
    pub detail: String,
    /// When waiting turns into failure without any event.
    pub fails_at: Option<Timestamp>,
}

impl Health {
    pub const CURRENT: Self = Self { readiness: Readiness::Current, detail: String::new(), fails_at: None };

    fn waiting(detail: impl Into<String>) -> Self {
        Self { readiness: Readiness::InProgress, detail: detail.into(), fails_at: None }
    }

    /// Nothing more will happen by itself, and that is as the manifest wants it.
    fn resting(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::CURRENT }
    }

    fn failed(detail: impl Into<String>) -> Self {
        Self { readiness: Readiness::Failed, detail: detail.into(), fails_at: None }
    }

    pub fn at(&self, now: Timestamp) -> Readiness {
        if self.fails_at.is_some_and(|at| at <= now) { Readiness::Failed } else { self.readiness }
    }
}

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

fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    object["status"]["conditions"].as_array().into_iter().flatten()
}

fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    conditions(object).find(|condition| condition["type"] == name)
}

fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name).is_some_and(|condition| condition["status"] == "True")
}

fn awaiting(object: &Value, name: &str) -> Health {
    Health::waiting(format!(
        "waits for condition {name}{}",
        condition(object, name).map(explanation).unwrap_or_default()
    ))
}

/// `: message`, cut short because it is kept in memory and copied into the owner's status.
fn explanation(condition: &Value) -> String {
    let text = ["message", "reason"].iter().filter_map(|field| condition[field].as_str()).find(|text| !text.is_empty());
    text.map(|text| format!(": {}", text.chars().take(300).collect::<String>())).unwrap_or_default()
}
