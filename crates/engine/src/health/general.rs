//! The rule for kinds that nobody has described. It looks for signs of trouble, and takes their absence for health.
//!
//! It finds no failure, since it cannot know what is final.

use std::collections::HashSet;

use serde_json::Value;

use super::Health;
use super::conditions::{conditions, explanation, is_behind, truth};
use super::words::{SUMMARIES, is_among, tells_of_success, tells_of_trouble, tells_of_work, wanted_status};

const PHASES: [&str; 4] = ["phase", "state", "status", "health"];
const ERRORS: [&str; 4] = ["error", "errorMessage", "failureMessage", "failureReason"];

/// Whether the manifest tells its controller to leave it as it is.
pub(super) fn is_set_aside(object: &Value) -> bool {
    ["suspend", "suspended", "paused"].iter().any(|field| object["spec"][field] == true)
}

pub(super) fn objection(object: &Value) -> Option<Health> {
    let (status, latest) = (&object["status"], latest_conditions(object));
    let summaries: Vec<_> = latest.iter().filter(|it| is_among(name(it), SUMMARIES)).collect();
    let is_ready = summaries.iter().any(|summary| truth(summary) == Some(true));
    // A phase speaks of the whole object too.
    let is_vouched_for =
        is_ready || PHASES.iter().any(|field| phase(&status[field]).is_some_and(|it| !is_unsettled(&it)));
    let mut dated = latest.iter().filter(|it| !it["observedGeneration"].is_null()).peekable();
    // Some controllers date a condition only when it changes, so one that speaks of a part may lag.
    let are_all_behind = dated.peek().is_some() && dated.all(|it| is_behind(it, object));
    if is_behind(status, object) || are_all_behind || summaries.iter().any(|it| is_behind(it, object)) {
        return Some(Health::unseen());
    }
    // Gateway API's routes and policies report once for each parent.
    let parents = ["parents", "ancestors"].iter().filter_map(|field| status[field].as_array()).flatten();
    let nested = parents.filter_map(|parent| parent["conditions"].as_array()).flatten();
    let of_conditions = latest.iter().copied().chain(nested).find_map(|it| of_condition(it, is_vouched_for));
    let of_details = || (!is_vouched_for).then(|| of_details(object))?;
    of_conditions.or_else(|| of_phase(status, is_ready)).or_else(of_details).map(Health::waiting)
}

/// The best words for an object that another rule has turned down.
pub(super) fn describe(object: &Value) -> Option<String> {
    let status = &object["status"];
    let phase = || PHASES.iter().find_map(|field| Some(in_phase(field, phase(&status[field])?, status)));
    objection(object).map(|health| health.detail).or_else(phase)
}

/// Some controllers keep a history, with the newest last.
fn latest_conditions(object: &Value) -> Vec<&Value> {
    let (mut seen, mut all) = (HashSet::new(), Vec::from_iter(conditions(object)));
    all.reverse();
    all.retain(|condition| seen.insert(name(condition)));
    all.reverse();
    all.sort_by_key(|condition| !is_among(name(condition), SUMMARIES));
    all
}

fn name(condition: &Value) -> &str {
    condition["type"].as_str().unwrap_or_default()
}

fn of_condition(condition: &Value, is_vouched_for: bool) -> Option<String> {
    let (name, reason) = (name(condition), condition["reason"].as_str().unwrap_or_default());
    let objects = match (name, truth(condition)) {
        _ if condition["status"].is_null() || condition["severity"] == "Info" => false,
        // A Deployment's stays true after the rollout, and others' do not.
        ("Progressing", Some(true)) => !reason.is_empty() && !tells_of_success(reason),
        ("Progressing", _) => tells_of_trouble(reason),
        (_, truth) => wanted_status(name, is_vouched_for).is_some_and(|wanted| wanted != truth.unwrap_or(false)),
    };
    let shown = condition["status"].as_str().map_or_else(|| condition["status"].to_string(), str::to_owned);
    objects.then(|| format!("has condition {name:.100}={shown:.100}{}", explanation(condition)))
}

fn phase(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| PHASES.iter().find_map(|field| value[field].as_str())).filter(|text| !text.is_empty())
}

fn is_unsettled(phase: &&str) -> bool {
    tells_of_trouble(phase) || tells_of_work(phase)
}

fn in_phase(field: &str, phase: &str, status: &Value) -> String {
    format!("has {field:.100} {phase:.100}{}", explanation(status))
}

/// What says that it is ready may well be scaling or syncing meanwhile.
fn of_phase(status: &Value, is_ready: bool) -> Option<String> {
    let counts = |phase: &&str| if is_ready { tells_of_trouble(phase) } else { is_unsettled(phase) };
    PHASES.iter().find_map(|field| Some(in_phase(field, phase(&status[field]).filter(counts)?, status)))
}

/// Signs that count only without a summary.
fn of_details(object: &Value) -> Option<String> {
    let status = &object["status"];
    let of_field = |(field, value): (&String, &Value)| {
        if ERRORS.contains(&field.as_str()) {
            let text = value.as_str().or(value["message"].as_str()).filter(|text| !text.is_empty())?;
            Some(format!("has an error: {text:.300}"))
        } else {
            (matches!(field.as_str(), "ready" | "readyToUse") && *value == false).then(|| format!("has {field}=false"))
        }
    };
    status.as_object()?.iter().find_map(of_field).or_else(|| {
        let ready = status["readyReplicas"].as_i64().or(status["availableReplicas"].as_i64())?;
        let wanted = object["spec"]["replicas"].as_i64().filter(|wanted| ready < *wanted)?;
        Some(format!("has {ready} of {wanted} replicas ready"))
    })
}
