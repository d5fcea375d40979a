//! The chart with its image, on a real kubelet. `make test-node` runs these, in namespaces of their own.

mod diagnosis;
mod examples;
mod imports;
mod memory;
mod operating;
mod proxies;
mod repositories;

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, RwLock, RwLockReadGuard, RwLockWriteGuard};

use serde_json::Value;
use tidewright_sandbox::{IDLE, Options};

use crate::harness::manifests::*;
use crate::harness::*;
use crate::production::chart::{SYSTEM, helm_install, run};

/// The image of [`crate::harness::manifests`].
const APP: &str = "docker.io/library/app:1";

static NODE: LazyLock<RwLock<Node>> = LazyLock::new(|| RwLock::new(Node::start()));

struct Node {
    world: Arc<World>,
    values: String,
}

impl Node {
    /// For tests that can share the operator.
    fn shared() -> RwLockReadGuard<'static, Self> {
        NODE.read().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// For tests that replace it, or measure it.
    fn alone() -> RwLockWriteGuard<'static, Self> {
        NODE.write().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn start() -> Self {
        let world = World::with(Options { real_node: true, ..Options::default() });
        world.sandbox.add_stand_in(APP, IDLE).unwrap();
        let repository = format!("{}/tidewright", world.sandbox.registry_address().unwrap());
        let mut build = Command::new(workspace().join("scripts/image.sh"));
        build.arg(std::env::var("NODE_PROGRAM").unwrap()).arg(workspace().join(".tools")).env("IMAGE_GZIP_LEVEL", "1");
        let reference = format!("{repository}:{}", env!("CARGO_PKG_VERSION"));
        run(build.arg(world.sandbox.dir().join("image.tar")).arg(reference)).unwrap();

        let restricted = namespace(SYSTEM).with("/metadata/labels/pod-security.kubernetes.io~1enforce", "restricted");
        world.scene_in(SYSTEM).apply(&restricted.to_string());
        let values = format!("manager.image.repository={repository},webhook.enable=true,webhook.failurePolicy=Fail");
        let node = Self { world, values };
        node.roll_out("first");
        let probe = object("core.cs.sap.com/v1alpha1", "Blueprint", "probe").with("/spec/files", serde_json::json!({}));
        eventually("the webhook to answer", || node.system().apply_object("test", &probe).map_err(|it| it.message));
        node
    }

    fn system(&self) -> Scene {
        self.world.scene_in(SYSTEM)
    }

    /// Returns when only Pods with this `mark` are left, and they are ready.
    fn roll_out(&self, mark: &str) {
        helm_install(&self.world, &format!("{},manager.podAnnotations.mark={mark}", self.values));
        eventually("two new Pods to be ready", || {
            let pods = self.system().list("Pod");
            let is_new =
                |pod: &Value| pod["metadata"]["annotations"]["mark"] == mark && container(pod)["ready"] == true;
            (pods.len() == 2 && pods.iter().all(is_new))
                .then_some(())
                .ok_or_else(|| self.system().kubectl(&["describe", "pods"]))
        });
    }

    fn leader(&self) -> Value {
        eventually("a leader", || {
            let lease = self.system().find("Lease", "component-operator.cs.sap.com").unwrap_or_default();
            let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default();
            let mut pods = self.system().list("Pod").into_iter();
            pods.find(|pod| holder.contains(name(pod)) && container(pod)["ready"] == true).ok_or(holder.to_owned())
        })
    }
}

fn name(pod: &Value) -> &str {
    pod["metadata"]["name"].as_str().unwrap()
}

fn container(pod: &Value) -> &Value {
    &pod["status"]["containerStatuses"][0]
}

/// The id of the operator in this Pod, and its place in `/proc`.
fn process_of(pod: &Value) -> (i32, PathBuf) {
    let id = container(pod)["containerID"].as_str().unwrap().trim_start_matches("containerd://");
    let is_it = |place: &PathBuf| {
        let read = |file: &str| std::fs::read_to_string(place.join(file)).unwrap_or_default();
        read("cgroup").contains(id) && read("comm") == "tidewright\n"
    };
    let place = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path()).find(is_it).unwrap();
    (place.file_name().unwrap().to_str().unwrap().parse().unwrap(), place)
}
