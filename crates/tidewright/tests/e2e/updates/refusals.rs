//! A refusal that a dry run can foresee comes before the first write, unless the delivery itself may lift it.

use serde_json::{Value, json};

use super::{stateful_set, with_claim};
use crate::harness::manifests::*;
use crate::harness::*;
use crate::ocm::support::{Chain, DEPLOYER};

fn revision(port: u16, size: &str) -> [Value; 2] {
    [service("web").with("/spec/ports/0/port", port), with_claim(stateful_set("db", 0), size).set("apply-order", 1)]
}

fn port(scene: &Scene) -> Value {
    scene.get("Service", "web")["spec"]["ports"][0]["port"].take()
}

#[test]
fn the_command_changes_nothing_of_a_revision_that_it_cannot_finish() {
    let user = User::new("refusal-cli");
    let frozen = |value| config_map("frozen", value).with("/immutable", true);
    user.want(&[&revision(80, "1Gi")[..], &[frozen("1")]].concat());
    user.run("apply app app.yaml");
    let record = user.get("Secret", "tidewright.release.app");
    let faults = [
        ("db", "2Gi", vec![frozen("1")]),
        ("frozen", "1Gi", vec![frozen("2")]),
        ("invalid", "1Gi", vec![service("invalid").with("/spec/ports/0/port", 70000)]),
        ("unknown", "1Gi", vec![deployment("unknown", 0).with("/spec/colour", "red")]),
    ];
    for (name, size, others) in faults {
        user.want(&[&revision(81, size)[..], &others].concat());
        let result = user.exits(1, "apply app app.yaml --yes -o json").says("nothing was changed").json();
        assert_eq!((&result["outcome"], &result["blocking"][0]["object"]["name"]), (&json!("Refused"), &json!(name)));
        assert_eq!((port(&user), &result["changes"]), (json!(80), &json!([])));
    }
    assert_eq!(user.get("Secret", "tidewright.release.app"), record);
}

#[test]
fn a_component_keeps_the_last_revision_in_repair_until_the_obstacle_is_gone() {
    let scene = Scene::shared("refusal-component");
    scene.deliver("app", json!({}), &revision(80, "1Gi"));
    scene.publish("app", &revision(81, "2Gi"));
    let refused = scene.await_state("app", "Error", "StatefulSet $NS/db cannot be updated");
    assert_eq!((port(&scene), &refused["status"]["revision"]), (json!(80), &json!(1)));
    scene.patch("Service", "web", json!({"spec": {"selector": {"app": "edited"}}}));
    scene.await_that("Service", "web", |web| web["spec"]["selector"]["app"] == "web");
    assert_eq!(port(&scene), 80);

    scene.delete("StatefulSet", "db");
    scene.await_ready("app");
    assert_eq!(port(&scene), 81);
}

#[test]
fn a_deployer_refuses_the_version_whole() {
    let chain = Chain::shared("refusal-deployer");
    chain.deploy(json!({}), &revision(80, "1Gi"));
    chain.release("1.1.0", &revision(81, "2Gi"));
    chain.await_verdict(DEPLOYER, "ApplyFailed", "/db cannot be updated");
    assert_eq!(port(&chain), 80);
    chain.release("1.2.0", &revision(81, "1Gi"));
    chain.await_version("1.2.0");
    assert_eq!(port(&chain), 81);
}

#[test]
fn an_adoption_that_cannot_be_finished_is_not_begun() {
    let user = User::new("refusal-adoption");
    revision(80, "1Gi").iter().for_each(|manifest| user.apply(&manifest.to_string()));
    user.want(&revision(81, "2Gi"));
    user.exits(1, "apply app app.yaml").says("refused, and nothing was changed");
    assert_eq!(port(&user), 80);
}

#[test]
fn a_hook_that_does_not_run_first_excuses_nothing() {
    let user = User::new("refusal-hooks");
    let write = |port, size| {
        let hooks = ["pre-install", "post-upgrade"].map(|event| job(event).annotated("helm.sh/hook", event));
        for (at, manifest) in revision(port, size).iter().chain(&hooks).enumerate() {
            let manifest = manifest.to_string().replace("component-operator.cs.sap.com/apply-order", "unordered");
            user.write(&format!("chart/templates/{at}.yaml"), &manifest);
        }
    };
    user.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 0.1.0}");
    write(80, "1Gi");
    user.run("apply app chart");
    write(81, "2Gi");
    user.exits(1, "apply app chart").says("refused, and nothing was changed");
    assert_eq!(port(&user), 80);
}

#[test]
fn a_job_that_runs_first_may_remove_the_obstacle() {
    let user = User::new("refusal-job");
    user.want(&revision(80, "1Gi"));
    user.run("apply app app.yaml");
    user.want(&[&revision(81, "2Gi")[..], &[job("prepare").held().set("apply-order", -1)]].concat());
    let running = user.launch("apply app app.yaml");
    user.await_exists("Job", "prepare");
    user.delete("StatefulSet", "db");
    user.release_pods();
    running.finish().with_code(0);
    assert_eq!(port(&user), 81);
}

#[test]
fn what_the_revision_itself_allows_or_frees_is_not_refused() {
    let user = User::new("refusal-lifted");
    let limit = |most: &str| {
        let limits = json!([{"type": "Container", "max": {"cpu": most}}]);
        object("v1", "LimitRange", "limit").with("/spec/limits", limits)
    };
    let container = json!({"name": "a", "image": "a", "resources": {"limits": {"cpu": "2"}}});
    let pod = object("v1", "Pod", "large").with("/spec/containers", json!([container]));
    user.await_exists("ServiceAccount", "default");
    user.want(&[limit("1"), service("old").with("/spec/type", "NodePort")]);
    user.run("apply app app.yaml");
    let taken = user.get("Service", "old")["spec"]["ports"][0]["nodePort"].take();
    let heir = service("new").with("/spec/type", "NodePort").with("/spec/ports/0/nodePort", taken);

    user.want(&[limit("1"), service("old"), pod.clone()]);
    user.exits(1, "apply app app.yaml").says("refused, and nothing was changed").says("maximum cpu");
    user.want(&[limit("2"), service("old"), pod, heir.set("apply-order", 1)]);
    user.run("apply app app.yaml");
}
