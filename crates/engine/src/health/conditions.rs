use serde_json::Value;

use super::Health;

pub(super) fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    object["status"]["conditions"].as_array().into_iter().flatten()
}

pub(super) fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    conditions(object).find(|condition| condition["type"] == name)
}

pub(super) fn is_true(object: &Value, name: &str) -> bool {
    condition(object, name).is_some_and(|condition| condition["status"] == "True")
}

pub(super) fn awaiting(object: &Value, name: &str) -> Health {
    Health::waiting(format!(
        "waits for condition {name}{}",
        condition(object, name).map(explanation).unwrap_or_default()
    ))
}

/// `: message`, cut short because it is kept in memory and copied into the owner's status.
pub(super) fn explanation(condition: &Value) -> String {
    let text = ["message", "reason"].iter().filter_map(|field| condition[field].as_str()).find(|text| !text.is_empty());
    text.map(|text| format!(": {}", text.chars().take(300).collect::<String>())).unwrap_or_default()
}

/// Whether `part`, a status or a condition, speaks of an earlier generation. Some controllers write that as text. Others
/// write a hash there, which may be all digits, or leave it at 0.
pub(super) fn is_behind(part: &Value, object: &Value) -> bool {
    // KubeVirt's `observedGeneration` is that of the running machine, which an edit does not restart.
    let observed = part.get("desiredGeneration").unwrap_or(&part["observedGeneration"]);
    let observed = observed.as_i64().or_else(|| observed.as_str()?.parse().ok());
    let is_unset = observed == Some(0) && part.get("type").is_some();
    !is_unset && observed.zip(object["metadata"]["generation"].as_i64()).is_some_and(|(seen, latest)| seen < latest)
}

pub(super) fn has_status(object: &Value) -> bool {
    !object["status"].is_null() && object["status"].as_object().is_none_or(|fields| !fields.is_empty())
}

/// Not every controller spells it as Kubernetes does.
pub(super) fn truth(condition: &Value) -> Option<bool> {
    condition["status"].as_bool().or_else(|| condition["status"].as_str()?.to_ascii_lowercase().parse().ok())
}

/// With each condition's status as Kubernetes spells it, if one is not.
pub(super) fn respelled(object: &Value) -> Option<Value> {
    let spelling = |condition: &Value| {
        let proper = if truth(condition)? { "True" } else { "False" };
        (condition["status"] != proper).then_some(proper)
    };
    conditions(object).find_map(spelling)?;
    let mut object = object.clone();
    for condition in object["status"]["conditions"].as_array_mut()? {
        if let Some(proper) = spelling(condition) {
            condition["status"] = proper.into();
        }
    }
    Some(object)
}
