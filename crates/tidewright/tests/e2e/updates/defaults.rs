//! A default of the server does not block a change.

use serde_json::{Value, json};

use super::{change_of, daemon_set, stateful_set};
use crate::harness::manifests::*;
use crate::harness::*;

fn recreating(name: &str) -> Value {
    deployment(name, 0).with("/spec/strategy/type", "Recreate")
}

/// Each object before and after its change.
fn changes() -> (Vec<Value>, Vec<Value>) {
    let changed = |before: Value, pointer: &str, value: Value| (before.clone(), before.with(pointer, value));
    let (volumes, probe) = ("/spec/template/spec/volumes", "/spec/template/spec/containers/0/livenessProbe");
    let balancer = |name| service(name).with("/spec/type", "LoadBalancer").with("/spec/externalTrafficPolicy", "Local");
    let headless = object("v1", "Service", "headless").with("/spec", json!({"clusterIP": "None"}));
    let pairs = [
        (deployment("plain", 0), recreating("plain")),
        (deployment("typed", 0).with("/spec/strategy/type", "RollingUpdate"), recreating("typed")),
        (deployment("nulled", 0), recreating("nulled").with("/spec/strategy/rollingUpdate", Value::Null)),
        changed(stateful_set("stateful", 0), "/spec/updateStrategy/type", json!("OnDelete")),
        changed(daemon_set("daemon"), "/spec/updateStrategy/type", json!("OnDelete")),
        changed(
            deployment("volume", 0).with(volumes, json!([{"name": "v"}])),
            volumes,
            json!([{"name": "v", "configMap": {"name": "a"}}]),
        ),
        changed(
            deployment("probe", 0).with(probe, json!({"httpGet": {"port": 80}})),
            probe,
            json!({"tcpSocket": {"port": 80}}),
        ),
        (balancer("internal"), service("internal")),
        (balancer("alias"), service("alias").with("/spec/type", "ExternalName").with("/spec/externalName", "a.test")),
        (service("sticky").with("/spec/sessionAffinity", "ClientIP"), service("sticky")),
        changed(headless, "/spec/selector", json!({"app": "a"})),
    ];
    pairs.into_iter().unzip()
}

fn live(scene: &Scene, manifest: &Value) -> Value {
    scene.get(manifest["kind"].as_str().unwrap(), manifest["metadata"]["name"].as_str().unwrap())
}

#[test]
fn the_change_goes_through_in_place_as_the_plan_shows_it() {
    let user = User::new("defaults-cli");
    let (before, after) = changes();
    user.want(&before);
    user.run("apply app app.yaml");
    let first: Vec<_> = before.iter().map(|manifest| live(&user, manifest)).collect();
    user.want(&after);
    let plan = user.exits(1, "diff app app.yaml -o json").json();
    user.run("apply app app.yaml");
    for first in first {
        let (now, change) = (live(&user, &first), change_of(&plan, first["metadata"]["name"].as_str().unwrap()));
        assert_eq!(uid(&now), uid(&first));
        assert_eq!((&change["action"], &change["after"]["spec"]), (&json!("update"), &now["spec"]), "{change}");
    }
    assert_eq!(user.get("Deployment", "plain")["spec"]["strategy"], json!({"type": "Recreate"}));
    user.run("diff app app.yaml");
}

#[test]
fn a_component_changes_them_too_even_where_it_merges_with_their_creator() {
    let user = User::new("defaults-component");
    user.want(&[deployment("found", 0)]);
    user.kubectl(&["create", "-f", user.place("app.yaml").to_str().unwrap()]);
    let (before, mut after) = changes();
    let first = user.deliver("app", json!({}), &before);
    after.push(recreating("found").set("update-policy", "ssa-merge"));
    user.upgrade("app", &after);
    assert_eq!(entry(&first, "stateful")["uid"], uid(&user.get("StatefulSet", "stateful")));
    assert_eq!(user.get("Deployment", "found")["spec"]["strategy"], json!({"type": "Recreate"}));

    user.apply_as(
        "dana",
        r#"{apiVersion: apps/v1, kind: Deployment, metadata: {name: plain}, spec: {strategy: {type: RollingUpdate}}}"#,
    );
    user.await_that("Deployment", "plain", |it| it["spec"]["strategy"] == json!({"type": "Recreate"}));
}

#[test]
fn a_change_that_is_refused_anyway_claims_no_default() {
    let user = User::new("defaults-refused");
    user.want(&[deployment("api", 0)]);
    user.run("apply app app.yaml");
    let before = user.get("Deployment", "api");
    user.want(&[recreating("api").with("/spec/minReadySeconds", 700)]);
    user.exits(1, "apply app app.yaml").says("spec.progressDeadlineSeconds");
    assert_eq!(user.get("Deployment", "api")["metadata"], before["metadata"]);
}
