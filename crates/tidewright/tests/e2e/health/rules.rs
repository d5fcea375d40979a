//! Rules at work in a cluster.

use serde_json::{Value, json};

use crate::harness::manifests::*;
use crate::harness::*;

fn rule(current: &str) -> Value {
    json!([{"apiVersion": "*.example.com/v1", "kind": "Widget", "current": current}])
}

fn report(scene: &Scene, name: &str, status: Value) {
    scene.await_exists(WIDGET, name);
    scene.patch(WIDGET, &format!("{name}/status"), json!({"status": status}));
}

fn available(status: &str) -> Value {
    json!({"conditions": [{"type": "Available", "status": status, "reason": "NoPodReady"}]})
}

#[test]
fn an_unavailable_resource_holds_up_the_next_wave_and_the_message_names_the_way_out() {
    let user = User::new("general");
    let members = [reporting_crd(), widget("w"), config_map("next", "1").set("apply-order", 1)];
    user.start("app", json!({}), &members);
    user.await_state("app", "Processing", "Widget $NS/w has no status yet");
    report(&user, "w", available("False"));
    let blocked = user.await_state("app", "Processing", "has condition Available=False: NoPodReady");
    assert!(message(&blocked).contains("spec.readiness: kstatus") && !user.exists("ConfigMap", "next"));
    user.exits(1, "status component/app --check").says("Available=False").says("spec.readiness: kstatus");

    user.component("app", json!({"readiness": "kstatus"}));
    user.await_ready("app");
    user.run("status component/app --check");
    user.component("app", json!({}));
    user.await_state("app", "Processing", "Available=False");
    report(&user, "w", available("True"));
    user.await_ready("app");
}

#[test]
fn a_status_that_never_comes_is_waited_for_once_and_then_warned_of() {
    let user = User::new("silent");
    user.want(&[reporting_crd(), widget("w")]);
    user.run("apply app app.yaml").says("has no status yet").says("warning: Widget").says("reported no status");
    user.run("apply app app.yaml").omits("has no status yet");
    user.want(&[reporting_crd(), widget("w"), widget("quick")]);
    user.run("apply app app.yaml --readiness kstatus").omits("no status");
}

#[test]
fn owners_that_share_a_watch_each_have_their_own_rules_at_no_cost_once_settled() {
    let world = World::private(&[]);
    let scene = world.scene("own");
    scene.deliver("types", json!({}), &[reporting_crd()]);
    let of_config = json!([{"apiVersion": "v1", "kind": "ConfigMap", "current": "data.?gate.orValue('') == 'open'"}]);
    scene.start("small", json!({"healthCheckExprs": rule("status.size == 1")}), &[widget("small")]);
    scene.start("large", json!({"healthCheckExprs": rule("status.size == 2")}), &[widget("large")]);
    scene.start("config", json!({"healthCheckExprs": of_config}), &[config_map("a", "1")]);
    scene.await_state("small", "Processing", "spec.healthCheckExprs[0].current fails on it");
    ["small", "large"].iter().for_each(|name| report(&scene, name, json!({"size": 1})));
    scene.await_ready("small");
    scene.await_state("large", "Processing", "is not ready by the rule spec.healthCheckExprs[0]");
    scene.await_state("config", "Processing", "ConfigMap $NS/a is not ready by the rule");
    scene.patch("ConfigMap", "a", json!({"data": {"gate": "open"}}));
    scene.await_ready("config");

    world.kill_operator();
    report(&scene, "large", json!({"size": 2}));
    report(&scene, "small", json!({"size": 2}));
    world.start_operator(&[]);
    scene.await_ready("large");
    scene.await_state("small", "Processing", "is not ready by the rule");
    report(&scene, "small", json!({"size": 1}));
    scene.await_ready("small");
    let_time_pass();
    let requests = || scene.requests().iter().filter(|it| !it.watch && it.resource != "events").count();
    let settled = requests();
    report(&scene, "small", json!({"other": "news"}));
    let_time_pass();
    assert_eq!(requests(), settled);
}

#[test]
fn a_rule_that_does_not_compile_is_refused_before_any_write() {
    let user = User::new("uncompiled");
    user.start("app", json!({"healthCheckExprs": rule("status.(")}), &[config_map("a", "1")]);
    user.await_state("app", "Error", "spec.healthCheckExprs[0].current does not compile");
    user.want(&[config_map("a", "1")]);
    user.write("rules.yaml", &rule("status.(").to_string());
    user.exits(1, "apply other app.yaml --health-rules rules.yaml").says("rules.yaml[0].current does not compile");
    assert!(!user.exists("ConfigMap", "a") && user.list("Secret").is_empty());
}

#[test]
fn status_judges_by_the_rules_of_the_last_apply_and_of_the_operator() {
    let user = User { scene: Some(World::without_operator().scene("inherited")), ..User::offline() };
    user.write("rules.yaml", &rule("status.size == 1").to_string());
    user.world.start_operator(&["--health-rules", user.place("rules.yaml").to_str().unwrap()]);
    user.start("app", json!({}), &[reporting_crd(), widget("managed")]);
    user.want(&[widget("released")]);
    report(&user, "managed", available("False").with("/size", 1));
    user.await_ready("app");
    let apply = user.launch("apply release app.yaml --health-rules rules.yaml");
    report(&user, "released", available("False").with("/size", 1));
    apply.finish().with_code(0);
    user.run("status component/app --check");
    user.run("status release --check");
    user.exits(1, "apply release app.yaml --timeout 5s").says("Available=False").says("--readiness kstatus");
}

#[test]
fn a_load_balancer_without_an_address_is_ready_with_a_note() {
    let scene = Scene::shared("balancer");
    let members = [service("web").with("/spec/type", "LoadBalancer")];
    assert!(message(&scene.deliver("app", json!({}), &members)).contains("has no address from a load balancer"));
    scene.patch("Service", "web/status", json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}));
    scene.await_that("Component", "app", |app| message(app) == "1 object is ready");
}
