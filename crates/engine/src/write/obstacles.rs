//! Ways around what the server itself has left in an object, and now refuses an apply for.

use serde_json::{Value, json};

use super::Write;
use crate::fields::{Manager, is_leaf, managers, merge, take};
use crate::{Member, Scheme};

const POD_SPECS: [&str; 2] = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];

/// The write that also removes the defaults in the way of `body`. `refused` are the fields that the server named.
///
/// An apply removes only what we hold, and nobody holds a default. So they are claimed first.
pub fn without_defaults(
    member: &Member,
    scheme: &Scheme,
    object: &Value,
    body: &Value,
    refused: &[String],
) -> Option<Write> {
    let mut body = body.clone();
    let mut entries = object["metadata"]["managedFields"].as_array()?.clone();
    let is_held = |route: &[String]| managers(object).any(|manager| node_at(manager.fields, route).is_some());
    let mut routes = implied_volumes(object, &body);
    routes.retain(|route| !is_held(route));
    for field in refused {
        let path: Vec<_> = field.split('.').map(str::to_owned).collect();
        let route: Vec<_> = path.iter().map(|name| format!("f:{name}")).collect();
        let is_set = |value: &Value| node_at(value, &path).is_some_and(|value| !value.is_null());
        let is_ignored = member.ignored_fields.iter().any(|it| path.starts_with(it) || it.starts_with(&path));
        // Whoever creates an object without an apply comes to hold its defaults, and this one excludes other types.
        let is_free = !is_held(&route) || field.ends_with("trategy.rollingUpdate");
        if !is_set(object) || is_set(&body) || is_ignored || !is_free || path[0] == "metadata" {
            continue;
        }
        // Left out, it would keep its value. A Service without address and selector has it set to dual stack.
        if member.key.is("", "Service") && field == "spec.ipFamilyPolicy" {
            body["spec"]["ipFamilyPolicy"] = json!("SingleStack");
        } else {
            remove_null(&mut body, &path);
        }
        routes.push(route);
    }
    if routes.is_empty() {
        return None;
    }
    let mut claimed = json!({});
    for route in &routes {
        for entry in &mut entries {
            take(&mut entry["fieldsV1"], route);
        }
        merge(&mut claimed, route.iter().rev().fold(json!({}), |below, name| json!({name: below})));
    }
    entries.retain(|entry| !is_leaf(&entry["fieldsV1"]));
    match entries.iter_mut().find(|entry| Manager::of(entry).is(scheme) && Manager::of(entry).applied) {
        Some(ours) => merge(&mut ours["fieldsV1"], claimed),
        None => entries.push(json!({
            "manager": scheme.field_manager,
            "operation": "Apply",
            "apiVersion": object["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": claimed,
        })),
    }
    Some(Write { body, managed_fields: Some(Value::Array(entries)), cedes: false })
}

/// An apply takes a null for a claim to the field, which would then stay.
fn remove_null(body: &mut Value, path: &[String]) {
    let Some((name, parents)) = path.split_last() else { return };
    if let Some(Value::Object(parent)) = parents.iter().try_fold(body, |node, name| node.get_mut(name)) {
        parent.remove(name);
    }
}

fn node_at<'a>(root: &'a Value, names: &[String]) -> Option<&'a Value> {
    names.iter().try_fold(root, |node, name| node.get(name))
}

/// A volume without a source becomes an `emptyDir`, and the refusal then names the source that the manifest gives it.
fn implied_volumes(object: &Value, body: &Value) -> Vec<Vec<String>> {
    let mut routes = Vec::new();
    for pod in POD_SPECS {
        let volumes = |value: &Value| value.pointer(pod).and_then(|spec| spec["volumes"].as_array().cloned());
        let live = volumes(object).unwrap_or_default();
        for volume in volumes(body).unwrap_or_default() {
            let has_source = volume.as_object().is_some_and(|it| it.len() > 1) && volume["emptyDir"].is_null();
            if has_source && live.iter().any(|it| it["name"] == volume["name"] && !it["emptyDir"].is_null()) {
                let fields = pod.split('/').skip(1).chain(["volumes"]).map(|name| format!("f:{name}"));
                let item = format!("k:{}", json!({"name": volume["name"]}));
                routes.push(fields.chain([item, "f:emptyDir".to_owned()]).collect());
            }
        }
    }
    routes
}

/// The write that first moves all `managedFields` of a custom resource to the version of `body`.
///
/// An apply converts the object to the version of each entry. That fails if the version is gone, or lacks a field.
pub fn in_one_version(member: &Member, object: &Value, body: &Value) -> Option<Write> {
    let entries = object["metadata"]["managedFields"].as_array()?;
    if !member.key.group.contains('.') || entries.iter().all(|entry| entry["apiVersion"] == body["apiVersion"]) {
        return None;
    }
    let mut moved = Vec::<Value>::new();
    for mut entry in entries.iter().cloned() {
        entry["apiVersion"] = body["apiVersion"].clone();
        let is_twin = |other: &&mut Value| ["manager", "operation", "subresource"].iter().all(|f| other[f] == entry[f]);
        match moved.iter_mut().find(is_twin) {
            Some(twin) => merge(&mut twin["fieldsV1"], entry["fieldsV1"].take()),
            None => moved.push(entry),
        }
    }
    Some(Write { body: body.clone(), managed_fields: Some(Value::Array(moved)), cedes: false })
}
