//! Mistakes in manifests and specs.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn each_mistake_is_named_before_any_write_and_what_is_deployed_stays_in_repair() {
    let scene = Scene::shared("bad-input");
    scene.deliver("app", json!({}), &[config_map("deployed", "1")]);
    let bad = |name: &str, value: &str| config_map("bad", "1").set(name, value).to_string();
    let cases = [
        ("data: [unclosed".to_owned(), "app.yaml"),
        (config_map("new", "2").to_string(), "app.yaml:3: ConfigMap $NS/new: duplicate of the object at app.yaml:1"),
        (
            bad("apply-order", "32768"),
            r#"ConfigMap $NS/bad: annotation component-operator.cs.sap.com/apply-order: "32768" is not an integer from -32768 to 32767"#,
        ),
        (bad("delete-order", "-32769"), "delete-order"),
        (bad("purge-order", "soon"), "purge-order"),
        (
            bad("update-policy", "patch"),
            r#"update-policy: unknown value "patch"; use one of recreate, replace, ssa-merge, ssa-override"#,
        ),
        (bad("status-hint", "is-fine"), r#"unknown hint "is-fine""#),
        (bad("reapply-interval", "1d"), "reapply-interval"),
        (config_map("bad", "1").annotated("tidewright.dev/ignore-fields", "data").to_string(), "is not a JSON pointer"),
        (object("example.com/v1", "Gadget", "g").to_string(), "Gadget g: unknown kind"),
        (config_map("bad", "1").with("/metadata/labels/n", 1).to_string(), r#"metadata.labels["n"] must be a string"#),
        (config_map("a/b", "1").to_string(), "metadata.name may not"),
        (config_map("", "1").with("/metadata/generateName", "x-").to_string(), "generateName"),
        (namespace("$NS-x").set("purge-order", 0).to_string(), "purging a Namespace"),
        (namespace("$NS").set("apply-order", 1).to_string(), "apply order 0 is lower than the 1 of Namespace $NS"),
    ];
    for (index, (mistake, expected)) in cases.iter().enumerate() {
        scene.publish("app", &[config_map("new", "1").to_string(), mistake.clone()]);
        scene.await_that("Component", "app", |app| {
            app["status"]["lastAttemptedRevision"] == format!("generation:{}", index + 2)
        });
        let component = scene.await_state("app", "Error", expected);
        assert_eq!(component["status"]["inventory"].as_array().unwrap().len(), 1);
    }
    assert_eq!(scene.member_writes(), ["patch configmaps/deployed"]);

    scene.deliver("other", json!({}), &[config_map("other", "1")]);
    scene.delete("ConfigMap", "deployed");
    scene.await_exists("ConfigMap", "deployed");
    assert_eq!(scene.upgrade("app", &[config_map("new", "1")])["status"]["revision"], 2);
}

#[test]
fn an_empty_render_prunes_nothing_unless_it_is_allowed() {
    let scene = Scene::shared("empty");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.publish("app", &["# todo"]);
    scene.await_state("app", "Error", "the source renders no objects");
    scene.component("app", json!({"path": "typo", "allowEmpty": true}));
    scene.await_state("app", "Error", "typo");
    assert!(scene.exists("ConfigMap", "a"));
    scene.component("app", json!({"allowEmpty": true}));
    scene.await_ready("app");
    assert!(!scene.exists("ConfigMap", "a"));
}

#[test]
fn a_kind_that_is_installed_later_is_picked_up() {
    let scene = Scene::shared("late-kind");
    scene.start("app", json!({"retryInterval": "1s"}), &[widget("w")]);
    scene.await_state("app", "Error", "unknown kind");
    scene.apply(&crd().to_string());
    scene.await_ready("app");
}

#[test]
fn a_malformed_interval_is_named_and_does_not_stop_a_deletion() {
    let scene = Scene::shared("bad-interval");
    scene.deliver("app", json!({}), &[config_map("a", "1")]);
    scene.component("app", json!({"reapplyInterval": "daily"}));
    scene.await_state("app", "Error", "spec.reapplyInterval");
    scene.remove("app");
    assert!(!scene.exists("ConfigMap", "a"));
}

#[test]
fn an_object_that_the_server_refuses_backs_off_and_does_not_stop_its_neighbours() {
    let scene = Scene::shared("refused");
    scene.start("app", json!({}), &[config_map("bad", "1").with("/dta/key", "1"), deployment("api", 0)]);
    let component = scene.await_state("app", "Error", "wave 0: ConfigMap $NS/bad cannot be created");
    assert!(message(&component).contains(".dta"), "{}", message(&component));
    assert!(scene.exists("Deployment", "api"));
    let_time_pass();
    let tries = scene.requests().iter().filter(|request| request.name == "bad" && request.is_write()).count();
    assert!(tries <= 10, "{tries} tries");
}

#[test]
fn a_misspelt_field_of_a_custom_resource_is_refused_and_not_dropped() {
    let scene = Scene::shared("misspelt");
    let blueprint = object("core.cs.sap.com/v1alpha1", "Blueprint", "inner").with("/spec/files", json!({"a": ""}));
    let cases = [("/spec/flies", ".spec.flies"), ("/metadata/lables", ".metadata.lables")];
    scene.component("app", json!({}));
    for (pointer, field) in cases {
        scene.publish("app", &[blueprint.clone().with(pointer, json!({"a": "b"}))]);
        scene.await_state("app", "Error", field);
        assert!(!scene.exists("Blueprint", "inner"));
    }
}

#[test]
fn no_secret_value_reaches_the_status_the_events_or_the_log() {
    let scene = Scene::shared("leak");
    let secret = object("v1", "Secret", "s");
    let cases = [
        (
            secret.clone().with("/stringData", json!({"pin": 73915204, "other": "CANARY"})),
            r#"stringData["pin"] must be a string"#,
        ),
        (secret.clone().with("/data/key", "CANARY!"), r#"data["key"] is not base64"#),
        (secret.with("/stringData/CANARY?", "CANARY"), "Secret $NS/s cannot be created"),
    ];
    scene.component("app", json!({}));
    for (manifest, expected) in cases {
        scene.publish("app", &[manifest]);
        let status = scene.await_state("app", "Error", expected)["status"].to_string();
        scene.await_event("Error", &scene.expand(expected));
        let everything = format!("{status}{:?}{}", scene.list("Event"), scene.world.operator_log());
        assert!(["73915204", "CANARY", "Q0FOQVJZ"].iter().all(|value| !everything.contains(value)), "{status}");
    }
}
