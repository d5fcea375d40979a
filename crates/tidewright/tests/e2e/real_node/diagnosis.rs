//! What a real kubelet reports of broken workloads.

use serde_json::{Value, json};

use super::Node;
use crate::harness::manifests::*;
use crate::harness::*;

const MAIN: &str = "/spec/template/spec/containers/0";

fn running(name: &str, script: &str) -> Value {
    deployment(name, 1).with(&format!("{MAIN}/command"), json!(["sh", "-c", script]))
}

#[test]
#[ignore = "make test-node"]
fn each_cause_reaches_the_condition_and_an_event() {
    let node = Node::shared();
    let scene = node.world.scene("causes");
    let of_container = |name, field: &str, value: Value| deployment(name, 1).with(&format!("{MAIN}/{field}"), value);
    let absent_image = format!("{}/absent:1", node.world.sandbox.registry_address().unwrap());
    let probe = json!({"exec": {"command": ["sh", "-c", "echo hunter2; exit 1"]}, "periodSeconds": 1});
    let volume = of_container("volume", "volumeMounts", json!([{"name": "v", "mountPath": "/v"}]))
        .with("/spec/template/spec/volumes", json!([{"name": "v", "secret": {"secretName": "keys"}}]));
    let hungry =
        running("hungry", "a=x; while :; do a=$a$a; done").with(&format!("{MAIN}/resources/limits/memory"), "32Mi");
    let chatty = running("crash", "echo hunter2; exit 7")
        .with(&format!("{MAIN}/terminationMessagePolicy"), "FallbackToLogsOnError");
    let cases = [
        (chatty, "has container main in CrashLoopBackOff (exit code 7)"),
        (of_container("image", "image", json!(absent_image)), "in ImagePullBackOff for image"),
        (hungry, "OOMKilled, exit code 137"),
        (of_container("env", "envFrom", json!([{"secretRef": {"name": "login"}}])), "secret \"login\" not found"),
        (volume, "secret \"keys\" not found"),
        (of_container("probe", "readinessProbe", probe), "fails the readiness probe of container main"),
        (of_container("large", "resources/requests/cpu", json!(500)), "Insufficient cpu"),
    ];
    let name = |workload: &Value| workload["metadata"]["name"].as_str().unwrap().to_owned();
    cases.iter().for_each(|(workload, _)| scene.start(&name(workload), json!({}), &[workload]));
    for (workload, cause) in &cases {
        let blocked = scene.await_state(&name(workload), "Processing", cause);
        println!("{}", message(&blocked));
        assert!(message(&blocked).contains(&scene.expand(&format!("Pod $NS/{}-", name(workload)))));
        scene.await_event("MemberNotReady", cause);
    }
    let ours = scene.list("Event").into_iter().filter(|event| event["involvedObject"]["kind"] == "Component");
    assert!(!ours.chain(scene.list("Component")).any(|object| object.to_string().contains("hunter2")));

    scene.apply(&object("v1", "Secret", "login").to_string());
    scene.await_ready("env");
    cases.iter().for_each(|(workload, _)| scene.delete("Component", &name(workload)));
}

#[test]
#[ignore = "make test-node"]
fn apply_and_status_show_the_last_log_lines_without_the_pods_secrets() {
    let node = Node::shared();
    let user = User { scene: Some(node.world.scene("logs")), ..User::offline() };
    let crashing = running("web", "echo cannot log in with $PASSWORD; exit 2")
        .with(&format!("{MAIN}/envFrom"), json!([{"secretRef": {"name": "login"}}]));
    user.want(&[crashing, object("v1", "Secret", "login").with("/stringData/PASSWORD", "hunter2")]);
    let applied = user.exits(1, "apply app app.yaml --fail-fast --timeout 0");
    println!("{}", applied.all());
    for ran in [applied, user.run("status app")] {
        ran.says("exit code 2").says("│ cannot log in with ***").says("BackOff: Back-off restarting").omits("hunter2");
    }
    let page =
        crate::console::support::Console::start(&user, "").page("/owners/release/$NS/app", "cannot log in with ***");
    assert!(page.contains("Back-off restarting") && !page.contains("hunter2"), "{page}");
    assert!(!user.run("list -o json").all().contains("cannot log in"));
    user.run("delete app --yes");
}
