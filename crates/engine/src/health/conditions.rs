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
