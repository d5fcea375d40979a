//! Plans, results and statuses tell the truth.

use serde_json::{Value, json};

use super::{change_of, with_image};
use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn the_plan_of_an_adoption_removes_what_will_be_removed_and_no_default() {
    let user = User::new("plan-adoption");
    let env = "/spec/template/spec/containers/0/env";
    let exposed = service("web").with("/spec/type", "NodePort");
    let literal = json!([{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]);
    user.want(&[deployment("same", 0), deployment("other", 0).with(env, literal), exposed.clone()]);
    user.kubectl(&["apply", "-f", user.place("app.yaml").to_str().unwrap()]);
    let referred = json!([{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]);
    user.want(&[deployment("same", 0), deployment("other", 0).with(env, referred), exposed]);

    let plan = user.exits(1, "diff app app.yaml -o json").omits("unchecked").json();
    user.run("apply app app.yaml");
    for (kind, name) in [("Deployment", "same"), ("Deployment", "other"), ("Service", "web")] {
        let change = change_of(&plan, name);
        assert_eq!(change["after"]["spec"], user.get(kind, name)["spec"], "{name}");
        assert_eq!(change["before"] == change["after"], name != "other", "{change}");
    }
}

#[test]
fn plan_result_and_event_name_the_helm_release_that_loses_objects() {
    let user = User::new("plan-helm");
    user.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 0.1.0}");
    for name in ["a", "b"] {
        user.write(&format!("chart/templates/{name}.yaml"), &config_map(name, "1").to_string());
    }
    user.shell("helm install old chart -n $NS").with_code(0);
    user.want(&[config_map("a", "2")]);
    let warning = user.expand("Helm release $NS/old loses");
    user.exits(1, "diff app app.yaml").says(&user.expand("$NS/a is taken from Helm release $NS/old")).says(&warning);
    assert!(user.run("apply app app.yaml -o json").json()["warnings"][0].as_str().unwrap().starts_with(&warning));
    user.want(&[config_map("a", "3")]);
    user.run("apply app app.yaml").omits("Helm");

    user.deliver("other", json!({}), &[config_map("b", "2")]);
    assert_eq!(user.await_event("AdoptedFromHelm", &warning)["type"], "Warning");
}

#[test]
fn status_shows_drift_and_list_says_what_it_shows() {
    let user = User::new("plan-status");
    let ignoring = config_map("ignoring", "1").annotated("tidewright.dev/ignore-fields", "/data/key");
    let replaced = deployment("replaced", 0).set("update-policy", "replace");
    user.want(&[deployment("api", 0), replaced, config_map("a", "1"), ignoring]);
    user.run("apply app app.yaml");
    user.patch_as("autoscaler", "Deployment", "api/scale", json!({"spec": {"replicas": 1}}));
    user.patch("ConfigMap", "ignoring", json!({"data": {"key": "2"}}));
    user.patch("ConfigMap", "a", json!({"data": {"added": "2"}}));
    user.run("status app").omits("rifted");

    user.kubectl(&["set", "image", "deployment/api", "deployment/replaced", "main=app:2"]);
    user.patch("ConfigMap", "a", json!({"data": {"key": null}}));
    user.run("status app").says("has drifted from its manifest (changed by kubectl-set)").says("apply` again");
    let status = user.run("status app -o json").json();
    let drifted = status["waves"][0]["members"].as_array().unwrap().iter().filter(|member| member["drifted"] == true);
    assert_eq!(Vec::from_iter(drifted.map(|member| &member["object"]["name"])), ["a", "api", "replaced"]);
    assert_eq!(status["ready"], false);
    user.run("list").says("last command's outcome");
    // Other tests' Deployers belong to no namespace, and are listed too.
    let listed = user.run("list -o json").json();
    let release = listed["items"].as_array().unwrap().iter().find(|owner| owner["kind"] == "Release").unwrap();
    assert_eq!(release["stateFrom"], "lastCommand");
    user.run("apply app app.yaml");
    user.run("status app").omits("rifted").says("Nothing is blocking");
}

#[test]
fn status_shows_the_drift_that_a_component_only_reports() {
    let user = User::new("plan-reported");
    let manifest: Value = deployment("api", 0).annotated("tidewright.dev/drift", "report");
    user.deliver("app", json!({}), std::slice::from_ref(&manifest));
    user.apply_as("dana", &with_image(manifest, "app:2").to_string());
    user.await_that("Deployment", "api", |it| it["status"]["observedGeneration"] == it["metadata"]["generation"]);
    user.run("status app").says("has drifted from its manifest (changed by dana)").says("Nothing is blocking");
}

#[test]
fn status_judges_a_releases_drift_by_the_policy_that_it_was_applied_with() {
    for (policy, is_ready, is_shown) in [("repair", false, true), ("report", true, true), ("ignore", true, false)] {
        let user = User::new("drift-policy");
        user.want(&[config_map("a", "1")]);
        user.run(&format!("apply app app.yaml --drift {policy}"));
        user.patch("ConfigMap", "a", json!({"data": {"key": "edited"}}));
        let status = user.run("status app -o json").json();
        assert_eq!([&status["ready"], &status["waves"][0]["members"][0]["drifted"]], [is_ready, is_shown], "{policy}");
    }
}
