use std::io::Write as _;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use tidewright_cluster::{Cluster, Kubeconfig, Resource};
use tidewright_sandbox::{Options, Process, Request, Sandbox};

use super::{BINARY, Scene, block_on, eventually};

pub const OPERATOR_USER: &str = "operator";

pub struct World {
    operator: Mutex<Option<Process>>,
    pub sandbox: Sandbox,
    /// The administrator's connection.
    pub cluster: Arc<Cluster>,
    resources: Mutex<Vec<Arc<Resource>>>,
}

impl World {
    /// For tests that keep to their own namespace and names.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<World>> = LazyLock::new(|| World::private(&[]));
        SHARED.clone()
    }

    /// For tests that restart the operator, count all its requests, or disturb the whole cluster.
    pub fn private(operator_args: &[&str]) -> Arc<Self> {
        let world = Self::without_operator();
        world.start_operator(operator_args);
        world
    }

    pub fn without_operator() -> Arc<Self> {
        Self::with(Options { crds: tidewright_api::crds(), audit: true, registry: true, ..Options::default() })
    }

    /// A cluster on which nothing of ours is installed.
    pub fn empty() -> Arc<Self> {
        Self::with(Options { audit: true, ..Options::default() })
    }

    pub fn with(options: Options) -> Arc<Self> {
        let sandbox = Sandbox::start_blocking(options).unwrap();
        let cluster = block_on(async {
            let kubeconfig = Kubeconfig::find(Some(sandbox.kubeconfig())).unwrap().unwrap();
            Cluster::new(kubeconfig.choose(None).unwrap().into_config().unwrap())
        });
        Arc::new(Self { operator: Mutex::default(), sandbox, cluster: cluster.unwrap(), resources: Mutex::default() })
    }

    /// Returns once the operator says that it is running.
    pub fn start_operator(&self, args: &[&str]) {
        self.kill_operator();
        let _ = std::fs::remove_file(self.sandbox.log("operator"));
        let mut command = Command::new(BINARY);
        command
            .args(["operator", "--log-level=debug"])
            .args(args)
            .env("KUBECONFIG", self.sandbox.kubeconfig_for(OPERATOR_USER));
        let process = self.sandbox.spawn("operator", command).unwrap();
        eventually("the operator to start", || {
            process.check().unwrap();
            Some(self.operator_log())
                .filter(|log| log.contains("the operator is running"))
                .ok_or_else(|| self.operator_log())
        });
        *self.operator.lock().unwrap() = Some(process);
    }

    /// Returns its output.
    #[track_caller]
    pub fn etcdctl(&self, args: &[&str], input: &str) -> String {
        let mut command = Command::new("etcdctl");
        command.args(["--endpoints", &self.sandbox.etcd_url()]).args(args).env_clear();
        command.env("PATH", std::env::var("PATH").unwrap()).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "etcdctl {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// With SIGKILL.
    pub fn kill_operator(&self) {
        self.operator.lock().unwrap().take();
    }

    pub fn operator_log(&self) -> String {
        std::fs::read_to_string(self.sandbox.log("operator")).unwrap_or_default()
    }

    /// The operator's requests so far, as the API server saw them.
    pub fn requests(&self) -> Vec<Request> {
        self.sandbox.requests(OPERATOR_USER)
    }

    /// A new namespace whose name starts with `name`.
    pub fn scene(self: &Arc<Self>, name: &str) -> Scene {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let scene = self.scene_in(&format!("{name}-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        scene.apply("{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}");
        scene
    }

    /// A namespace that may or may not exist.
    pub fn scene_in(self: &Arc<Self>, namespace: &str) -> Scene {
        Scene { world: self.clone(), namespace: namespace.to_owned() }
    }

    /// `kind` is `Kind` or `Kind.group`. A bare `Component` is the one of `core.cs.sap.com`.
    pub fn resource(&self, kind: &str) -> Option<Arc<Resource>> {
        let kind = if kind == "Component" { "Component.core.cs.sap.com" } else { kind };
        let find = |resources: &[Arc<Resource>]| {
            resources.iter().find(|resource| &*resource.kind.kind == kind || resource.kind.to_string() == kind).cloned()
        };
        let known = find(&self.resources.lock().unwrap());
        known.or_else(|| {
            let all = block_on(self.cluster.discovery.all()).unwrap();
            let found = find(&all);
            *self.resources.lock().unwrap() = all;
            found
        })
    }
}
