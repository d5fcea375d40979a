use super::*;
use crate::ObjectKey;

const SCHEME: &Scheme = Scheme::OWNER_ID;

fn entry(manager: &str, fields: Value) -> Value {
    json!({"manager": manager, "operation": "Apply", "fieldsV1": fields})
}

fn held(spec: Value, ours: Value, theirs: Value) -> Value {
    let entries = [entry(SCHEME.field_manager, json!({"f:spec": ours})), entry("other", json!({"f:spec": theirs}))];
    json!({"metadata": {"managedFields": entries}, "spec": spec})
}

fn patch_of(object: &Value, spec: Value) -> Value {
    as_merge_patch(&json!({"spec": spec}), SCHEME, object)["spec"].take()
}

#[test]
fn a_merge_patch_removes_only_what_we_alone_hold() {
    let object = held(
        json!({"ours": 1, "shared": 1, "theirs": 1, "default": 1, "null": null, "selector": {"a": "1"}}),
        json!({"f:ours": {}, "f:shared": {}, "f:selector": {}}),
        json!({"f:shared": {}, "f:theirs": {}}),
    );
    assert_eq!(
        patch_of(&object, json!({"selector": {"b": "2"}})),
        json!({"ours": null, "shared": 1, "theirs": 1, "default": 1, "selector": {"a": null, "b": "2"}})
    );
}

#[test]
fn a_merge_patch_merges_a_keyed_list_even_with_duplicates() {
    let key = |port: i32, protocol: &str| format!("k:{}", json!({"port": port, "protocol": protocol}));
    let port = |port: i32, protocol: &str| json!({"port": port, "protocol": protocol, "nodePort": 9});
    let node = json!({".": {}, "f:port": {}});
    let object = held(
        json!({"ports": [port(1, "UDP"), port(1, "TCP"), port(2, "TCP")]}),
        json!({"f:ports": {key(1, "TCP"): node, key(2, "TCP"): node}}),
        json!({"f:ports": {key(1, "UDP"): node}}),
    );
    assert_eq!(
        patch_of(&object, json!({"ports": [{"port": 3}, {"port": 1}, {"port": 1, "name": "twin"}]}))["ports"],
        json!([port(1, "UDP"), {"port": 3}, port(1, "TCP"), {"port": 1, "name": "twin"}])
    );
}

#[test]
fn a_wish_is_a_keeping_value_that_is_not_ours_alone() {
    let name = crate::annotations::DELETE_POLICY;
    let is_wish = |value: &str, managers: &[&str]| {
        let fields = json!({"f:metadata": {"f:annotations": {format!("f:{name}"): {}}}});
        let entries: Vec<_> = managers.iter().map(|manager| entry(manager, fields.clone())).collect();
        let object = json!({"metadata": {"annotations": {name: value}, "managedFields": entries}});
        wishes_to_keep(SCHEME, &object) == [name]
    };
    assert!(is_wish("OrphanOnDelete", &["kubectl-annotate"]) && is_wish("orfan", &[]));
    assert!(is_wish("orphan", &[SCHEME.field_manager, "other"]));
    assert!(!is_wish("orphan", &[SCHEME.field_manager]) && !is_wish("delete", &["other"]));
}

#[test]
fn a_field_that_went_to_another_is_drift_unless_it_is_theirs_by_right() {
    let key = ObjectKey::new("example.com", "Widget", None, "a");
    let first = held(json!({}), json!({"f:size": {}, "f:caBundle": {}}), json!({}));
    let recorded = Live::of(&key, &first, SCHEME).fingerprint;
    let after_losing = |lost: &str, kept: &str| {
        has_drifted(&key, &held(json!({}), json!({kept: {}}), json!({lost: {}})), SCHEME, &recorded)
    };
    assert!(after_losing("f:size", "f:caBundle"));
    assert!(!after_losing("f:caBundle", "f:size"));
}
