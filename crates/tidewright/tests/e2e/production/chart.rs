//! Installs the chart with the real helm, and stands in for the kubelet: the program runs with the Deployment's
//! arguments and its service account's token.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use tidewright_sandbox::Port;

use super::replica::Replica;
use crate::harness::*;

pub const SYSTEM: &str = "tidewright-system";

pub fn chart() -> PathBuf {
    workspace().join("charts/tidewright")
}

/// The output, or on failure the complaint.
pub fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().expect("the program is on PATH; use `make test`");
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub fn against(world: &World, program: &str) -> Command {
    let (mut command, cache) = (Command::new(program), world.sandbox.dir().join("cache"));
    command.env("KUBECONFIG", world.sandbox.kubeconfig()).env("KUBECACHEDIR", &cache).env("HELM_CACHE_HOME", &cache);
    command
}

pub fn helm_install(world: &World, values: &str) {
    let mut helm = against(world, "helm");
    helm.args(["upgrade", "--install", "tidewright", "--namespace", SYSTEM, "--create-namespace", "--set", values]);
    run(helm.arg(chart())).unwrap();
}

pub fn start_pod(world: &Arc<World>, further_args: &[&str]) -> Replica {
    let system = world.scene_in(SYSTEM);
    let pod = system.get("Deployment", "tidewright")["spec"]["template"]["spec"].take();
    let token = system.kubectl(&["create", "token", pod["serviceAccountName"].as_str().unwrap()]);
    let mut kubeconfig = tidewright_yaml::value(&std::fs::read(world.sandbox.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    let path = world.sandbox.dir().join(format!("pod-{}", &token.trim()[token.trim().len() - 16..]));
    std::fs::write(&path, kubeconfig.to_string()).unwrap();
    let args = pod["containers"][0]["args"].as_array().unwrap().iter().filter_map(Value::as_str);
    let args: Vec<_> = args.chain(further_args.iter().copied()).collect();
    Replica::start_prepared(world, &args, |command| {
        command.env("KUBECONFIG", &path);
    })
}

pub struct Installation {
    pub world: Arc<World>,
    /// The leader, and a standby to which the API server sends all reviews.
    pub replicas: [Replica; 2],
    _webhook_ports: [Port; 2],
}

/// The `multiTenant` preset, with a webhook that must answer and whose certificate keeps being replaced.
pub fn multi_tenant() -> &'static Installation {
    static SHARED: LazyLock<Installation> = LazyLock::new(|| {
        let (world, ports) = (World::empty(), [(); 2].map(|()| Port::reserve().unwrap()));
        let webhook = format!("webhook.url=https://{}/validate,webhook.failurePolicy=Fail", ports[1].address);
        let patience =
            "webhook.timeoutSeconds=30,webhook.certificateLifetime=40s,manager.leaderElection.leaseDuration=5m";
        helm_install(&world, &format!("multiTenant.enabled=true,webhook.enable=true,{webhook},{patience}"));
        let start = |port: &Port| start_pod(&world, &[&format!("--webhook-bind-address={}", port.address)]);
        let replicas = [start(&ports[0]).running(), start(&ports[1]).standing_by()];
        Installation { world, replicas, _webhook_ports: ports }
    });
    &SHARED
}

impl Installation {
    /// A namespace that the user `tenant` and the default service account may edit.
    pub fn tenant(&self, name: &str) -> Scene {
        let scene = self.world.scene(name);
        let account = scene.expand("--serviceaccount=$NS:default");
        scene.kubectl(&["create", "rolebinding", "edit", "--clusterrole=edit", "--user=tenant", &account]);
        scene
    }
}
