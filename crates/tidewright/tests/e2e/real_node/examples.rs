//! The examples and hooks, with processes that do what the waves are for.

use serde_json::json;
use tidewright_sandbox::{IDLE, REAL_NODE_ADDRESS};

use super::Node;
use crate::harness::manifests::*;
use crate::harness::*;
use crate::sources::support::{Server, chart, from_url, hook, pack};

fn in_scene(scene: Scene) -> User {
    User { scene: Some(scene), ..User::offline() }
}

#[test]
#[ignore = "make test-node"]
fn hello_serves_its_greeting_as_a_release_and_as_a_component() {
    let (node, hello) = (Node::shared(), workspace().join("examples/hello"));
    node.world.sandbox.add_stand_in("docker.io/library/busybox:1.37", IDLE).unwrap();
    let user = in_scene(node.world.scene("hello"));
    user.run(&format!("apply release {} --set greeting=first", hello.display()));
    let server = Server::start_at(REAL_NODE_ADDRESS);
    user.component(
        "component",
        from_url(&server.serve("/hello.tgz", "1", pack(&hello))).with("/values/greeting", "second"),
    );
    user.await_ready("component");
    for (name, greeting) in [("release", "first"), ("component", "second")] {
        let address = user.get("Service", name)["spec"]["clusterIP"].take();
        let page = || user.shell(&format!("timeout 2 busybox wget -qO- http://{}", address.as_str().unwrap())).all();
        eventually("the greeting", || Some(page()).filter(|page| page != greeting).map_or(Ok(()), Err));
    }
    user.run("delete release");
    user.remove("component");
    eventually("the Pods to go", || user.list("Pod").is_empty().then_some(()).ok_or(String::new()));
}

#[test]
#[ignore = "make test-node"]
fn the_shop_starts_each_process_after_the_one_before_has_done_its_part() {
    let node = Node::shared();
    let (scene, log) = (node.world.scene("shop"), Server::start_at(REAL_NODE_ADDRESS));
    let report = |what: &str| format!("wget -qO- http://{}/{what}", log.address);
    let api =
        format!("if [ \"$1\" = migrate ]; then sleep 2; {}; exit 0; fi; {}; {IDLE}", report("migrated"), report("api"));
    node.world.sandbox.add_stand_in("example.com/shop/database:1", &format!("{}; {IDLE}", report("database"))).unwrap();
    node.world.sandbox.add_stand_in("example.com/shop/api:1", &api).unwrap();
    scene.kubectl(&["apply", "-f", workspace().join("examples/shop").to_str().unwrap()]);
    scene.await_ready("shop");
    eventually("three APIs", || (log.count("GET /api") == 3).then_some(()).ok_or(String::new()));
    assert_eq!(log.paths(), ["/database", "/migrated", "/api", "/api", "/api"]);
    assert!(!node.world.scene_in("shop").exists("Job", "migrate"));
    scene.remove("shop");
}

#[test]
#[ignore = "make test-node"]
fn the_signed_ocm_example_is_deployed_updated_and_defended() {
    let node = Node::shared();
    node.world.sandbox.add_stand_in("registry.example/greeter:1", IDLE).unwrap();
    // The sandbox's own registry listens on loopback, which a Pod does not share.
    let (port, user) = (tidewright_sandbox::Port::reserve().unwrap(), in_scene(node.world.scene("ocm")));
    let address = format!("{REAL_NODE_ADDRESS}:{}", port.address.port());
    let registry = user.spawn(user.command(&format!("exec crane registry serve --address {address}")));
    registry.await_text("serving on");
    let script = workspace().join("scripts/demo-ocm.sh");
    let variables = format!(
        "TIDEWRIGHT={BINARY} REGISTRY={address} DEMO_DIR=$PWD KUBECONFIG={}",
        node.world.sandbox.kubeconfig().display()
    );
    user.shell(&format!("{variables} {}", script.display())).with_code(0).says("the cluster says: Welcome");
    assert_eq!(node.world.scene_in("greeter").get("Deployment", "greeter")["status"]["readyReplicas"], 1);
}

#[test]
#[ignore = "make test-node"]
fn hook_pods_and_jobs_end_before_what_follows_and_a_failed_one_stops_it() {
    let node = Node::shared();
    let (scene, log) = (node.world.scene("hooks"), Server::start_at(REAL_NODE_ADDRESS));
    let command = |what: &str, code: &str| {
        json!(["sh", "-c", format!("sleep 1; wget -qO- http://{}/{what}; exit {code}", log.address)])
    };
    let as_job = |what, code| job(what).with("/spec/template/spec/containers/0/command", command(what, code));
    let as_pod = |what| object("v1", "Pod", what).with("/spec", as_job(what, "0")["spec"]["template"]["spec"].take());
    let members = [
        hook(as_pod("pod"), "pre-install").annotated("helm.sh/hook-weight", -1),
        hook(as_job("job", "0"), "pre-install"),
        hook(as_job("upgrade", "1"), "pre-upgrade"),
        hook(as_pod("farewell"), "pre-delete"),
        config_map("a", "v{{ .Values.version }}"),
    ];
    scene.publish_files("app", chart(&members));
    // A patch has Kustomize run too, behind the same confinement as Helm.
    let patch =
        json!({"patches": [{"patch": config_map("a", "").with("/data", json!({"patched": "yes"})).to_string()}]});
    scene.component("app", json!({"values": {"version": 1}, "postBuild": patch}));
    assert_eq!(scene.await_key("a", "v1")["data"]["patched"], "yes");
    assert_eq!(log.paths(), ["/pod", "/job"]);
    scene.await_ready("app");
    scene.component("app", json!({"values": {"version": 2}}));
    scene.await_state("app", "Error", "Job $NS/upgrade");
    assert_eq!(scene.get("ConfigMap", "a")["data"]["key"], "v1");
    scene.remove("app");
    assert_eq!(log.paths(), ["/pod", "/job", "/upgrade", "/farewell"]);
}
