//! containerd, the kubelet, kube-proxy and the scheduler, in the namespaces that `scripts/isolate.sh` makes.

pub mod images;
pub mod settings;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::{Api, Client};

use self::settings::{ADDRESS, HOME, SOCKET};
use crate::credentials::{self, kubeconfig_path};
use crate::directory::Directory;
use crate::node::NAME;
use crate::process::Process;
use crate::program::{CONTAINERD, KUBELET, PROXY, Program, SCHEDULER};

/// Keeps a container running until it is told to stop, which the first process of one has to arrange itself.
pub const IDLE: &str = "trap exit TERM; while true; do sleep 3600 & wait; done";

pub(crate) struct RealNode([Process; 4]);

impl RealNode {
    /// A kubelet would otherwise take over the network, the cgroups and the containers of the machine itself.
    pub fn check_isolation() -> Result<()> {
        ensure!(
            std::env::var_os("TIDEWRIGHT_ISOLATED").is_some(),
            "a real node runs only in namespaces of its own; as root, start a shell with `scripts/isolate.sh bash`"
        );
        // Containers outlast their containerd, and end with the namespaces.
        std::fs::create_dir(HOME).context("a real node has run in these namespaces; leave them and start new ones")
    }

    pub async fn start(directory: &Directory, registry: &str, client: Client) -> Result<Self> {
        let kubeconfig = kubeconfig_path(directory, credentials::NODE);
        std::fs::create_dir(Path::new(HOME).join("cni"))?;
        for (name, content) in [
            ("containerd.toml", settings::containerd(registry)),
            ("cni/sandbox.conflist", settings::network().to_string()),
            ("kubelet.json", settings::kubelet().to_string()),
            ("proxy.json", settings::proxy(&kubeconfig).to_string()),
        ] {
            std::fs::write(Path::new(HOME).join(name), content)?;
        }
        let spawn = |program: Program, arguments: &[&str]| {
            let mut command = program.command()?;
            command.args(arguments).current_dir(HOME).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
            Process::spawn_with_log(program.name, command, directory.log(program.name))
        };
        let containerd = spawn(CONTAINERD, &["--config=containerd.toml"])?;
        images::add_stand_in(registry, "pause:1", IDLE)?;
        containerd.wait_until(|| async { Ok(tokio::net::UnixStream::connect(SOCKET).await.map(drop)?) }).await?;
        let (kubeconfig, address) = (format!("--kubeconfig={}", kubeconfig.display()), format!("--node-ip={ADDRESS}"));
        let kubelet = spawn(KUBELET, &["--config=kubelet.json", &kubeconfig, &address])?;
        let scheduler = spawn(SCHEDULER, &[&kubeconfig, "--leader-elect=false", "--secure-port=0"])?;
        let nodes = Api::<Node>::all(client);
        let is_ready = || async {
            let mut conditions = nodes.get(NAME).await?.status.and_then(|it| it.conditions).into_iter().flatten();
            let ready = conditions.find(|condition| condition.type_ == "Ready").unwrap_or_default();
            ensure!(ready.status == "True", "the node says: {}", ready.message.unwrap_or_default());
            Ok(())
        };
        kubelet.wait_until(is_ready).await?;
        Ok(Self([spawn(PROXY, &["--config=proxy.json"])?, scheduler, kubelet, containerd]))
    }

    pub fn check(&self) -> Result<()> {
        self.0.iter().try_for_each(Process::check)
    }
}
