//! Causes, as far as the simulated node shows them. `real_node::diagnosis` has the others.

use serde_json::json;

use crate::harness::manifests::*;
use crate::harness::*;

#[test]
fn a_crash_loop_is_named_in_the_condition_an_event_and_status_and_only_a_blocked_owner_watches_pods() {
    let user = User::new("looping");
    user.start("app", json!({}), &[deployment("web", 2).failing()]);
    user.await_state("app", "Processing", "has container main in CrashLoopBackOff (exit code 1)");
    assert_eq!(user.await_event("MemberNotReady", "CrashLoopBackOff")["type"], "Warning");
    user.run("status component/app").says(&user.expand("replicas ready: Pod $NS/web-")).says("CrashLoopBackOff");

    let settled = User::new("settled");
    settled.deliver("app", json!({}), &[deployment("web", 0)]);
    let looks = |user: &User| user.requests().iter().any(|it| it.resource == "pods");
    assert_eq!((looks(&user), looks(&settled)), (true, false));
}

#[test]
fn fail_fast_ends_at_a_crash_loop_but_not_at_that_of_the_pods_that_it_replaces() {
    let user = User::new("fail-fast");
    user.want(&[deployment("web", 1).failing()]);
    let result = user.exits(1, "apply app app.yaml --fail-fast --timeout 0 -o json").says("CrashLoopBackOff").json();
    assert_eq!(result["outcome"], "Failed");
    user.want(&[deployment("web", 1).held()]);
    let mended = user.exits(1, "apply app app.yaml --fail-fast --timeout 25s -o json").says("old Pod").json();
    assert_eq!(mended["outcome"], "TimedOut");
}

#[test]
fn a_quotas_refusal_is_named_beneath_a_custom_resource() {
    let scene = Scene::shared("quota");
    scene.apply(&object("v1", "ResourceQuota", "none").with("/spec/hard/pods", 0).to_string());
    scene.await_that("ResourceQuota", "none", |quota| quota["status"]["hard"].is_object());
    scene.start("app", json!({}), &[crd(), widget("w").with("/status/phase", "Provisioning")]);
    let owner = json!([{"apiVersion": "$NS.example.com/v1", "kind": "Widget", "name": "w", "controller": true,
                        "uid": uid(&scene.await_exists(WIDGET, "w"))}]);
    scene.apply(&deployment("child", 1).with("/metadata/ownerReferences", owner).to_string());
    let blocked = scene.await_state("app", "Processing", "exceeded quota: none");
    assert!(message(&blocked).contains("has phase Provisioning: ReplicaSet"), "{}", message(&blocked));
}

#[test]
fn a_missing_right_to_look_is_no_error() {
    let scene = Scene::shared("blind");
    scene.kubectl(&["create", "serviceaccount", "blind"]);
    scene.kubectl(&["create", "role", "blind", "--verb=*", "--resource=deployments.apps"]);
    let account = scene.expand("--serviceaccount=$NS:blind");
    scene.kubectl(&["create", "rolebinding", "blind", "--role=blind", &account]);
    scene.start("app", json!({"serviceAccountName": "blind"}), &[deployment("web", 1).failing()]);
    eventually("a look at the Pods", || {
        scene.requests().iter().any(|it| it.resource == "pods" && it.code == 403).then_some(()).ok_or(String::new())
    });
    let_time_pass();
    let blocked = scene.await_state("app", "Processing", "has 0 of 1 replicas ready");
    assert!(message(&blocked).ends_with("replicas ready"), "{}", message(&blocked));
}
