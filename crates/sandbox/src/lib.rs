//! A local real control plane with a simulated node.
//!
//! etcd, kube-apiserver and kube-controller-manager are the real programs, found on `PATH`. Unless a real node is
//! asked for, a simulated one only reports that Pods run. Nothing here outlives the process that started it, or
//! the namespaces of a real node.

mod audit;
mod browser;
mod control_plane;
mod credentials;
mod directory;
mod git_server;
mod node;
mod options;
mod port;
mod process;
mod program;
mod real_node;
mod registry;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use kube::Client;

use crate::audit::AuditLog;
pub use crate::audit::Request;
pub use crate::browser::Browser;
use crate::control_plane::ControlPlane;
use crate::credentials::ADMIN;
pub use crate::credentials::NUMBERED_OPERATORS;
use crate::directory::Directory;
pub use crate::git_server::GitServer;
use crate::node::SimulatedNode;
pub use crate::node::{DELAY_ANNOTATION, FAIL_ANNOTATION, HOLD_ANNOTATION};
pub use crate::options::Options;
pub use crate::port::Port;
pub use crate::process::Process;
pub use crate::real_node::IDLE;
use crate::real_node::RealNode;
pub use crate::real_node::settings::ADDRESS as REAL_NODE_ADDRESS;
pub use crate::registry::Registry;

/// A running sandbox, which stops when dropped.
///
/// It is tied to no runtime or thread, so tests that each have their own may share one in a `static`.
pub struct Sandbox {
    // Dropped in this order: clients, then servers, then their files.
    _node: SimulatedNode,
    real_node: Option<RealNode>,
    registry: Option<Registry>,
    control_plane: ControlPlane,
    audit: Option<AuditLog>,
    kubeconfig: PathBuf,
    directory: Directory,
}

impl Sandbox {
    /// Returns once the API is served and the controllers run. Failing or being cancelled leaves no process behind.
    pub async fn start(options: Options) -> Result<Self> {
        let has_registry = options.registry || options.real_node;
        program::require(control_plane::PROGRAMS.into_iter().chain(has_registry.then_some(program::CRANE)))?;
        options.real_node.then(RealNode::check_isolation).transpose()?;
        let directory = match &options.dir {
            Some(path) => Directory::claim(path)?,
            None => Directory::temporary()?,
        };
        let registry = match has_registry {
            true => Some(Registry::start_with_log(Some(directory.log("registry"))).await?),
            false => None,
        };
        let audit = options.audit.then(|| AuditLog::create(directory.log("audit"))).transpose()?;
        let control_plane = ControlPlane::start(&directory, audit.as_ref(), &options).await?;
        let real_node = match registry.as_ref().filter(|_| options.real_node) {
            Some(it) => {
                Some(RealNode::start(&directory, it.address(), control_plane.credentials().client(ADMIN)).await?)
            }
            None => None,
        };
        let node =
            SimulatedNode::start(control_plane.credentials().config(credentials::NODE), options.real_node).await?;
        // Written last, so that a script may take its appearance as the sign to begin.
        let kubeconfig = directory.kubeconfig();
        control_plane.credentials().write_kubeconfig(ADMIN, &kubeconfig)?;
        Ok(Self { _node: node, real_node, registry, control_plane, audit, kubeconfig, directory })
    }

    /// [`Sandbox::start`] for a `LazyLock`. It may be called inside a runtime, which it blocks.
    pub fn start_blocking(options: Options) -> Result<Self> {
        let start =
            || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(Self::start(options));
        std::thread::spawn(start).join().map_err(|_| anyhow!("starting the sandbox panicked"))?
    }

    pub fn dir(&self) -> &Path {
        self.directory.path()
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// The kubeconfig of a further administrator, whose requests can be told from everyone else's.
    ///
    /// # Panics
    /// Unless `user` is `operator`, or `operator-1` up to [`NUMBERED_OPERATORS`].
    pub fn kubeconfig_for(&self, user: &str) -> PathBuf {
        credentials::assert_operator(user);
        credentials::kubeconfig_path(&self.directory, user)
    }

    /// A new administrator's client. It works only as long as the calling runtime does.
    pub fn client(&self) -> Client {
        self.control_plane.credentials().client(ADMIN)
    }

    /// A new client for one of the users of [`Sandbox::kubeconfig_for`].
    pub fn client_for(&self, user: &str) -> Client {
        credentials::assert_operator(user);
        self.control_plane.credentials().client(user)
    }

    /// Every request that the API server has received from `user` since the start, in order of arrival.
    ///
    /// # Panics
    /// Without [`Options::audit`] or for another user than those of [`Sandbox::kubeconfig_for`]: an empty answer
    /// would let a count of requests pass unearned.
    pub fn requests(&self, user: &str) -> Vec<Request> {
        credentials::assert_operator(user);
        let audit = self.audit.as_ref().expect("requests are recorded only with Options::audit");
        audit.requests(user).expect("the audit log is readable")
    }

    /// `127.0.0.1:PORT` of the registry, which speaks plain HTTP, if [`Options::registry`] asked for one.
    pub fn registry_address(&self) -> Option<&str> {
        self.registry.as_ref().map(Registry::address)
    }

    /// Has the real node find an image of busybox under `name`, such as `example.com/api:1`, that runs `script`.
    pub fn add_stand_in(&self, name: &str, script: &str) -> Result<()> {
        let registry = self.real_node.as_ref().and(self.registry_address()).context("there is no real node")?;
        real_node::images::add_stand_in(registry, name, script)
    }

    /// For `etcdctl`.
    pub fn etcd_url(&self) -> String {
        self.control_plane.etcd_url()
    }

    /// Stops the control plane and starts it again from a snapshot. `before_serving` runs while only etcd is up.
    pub async fn restore_etcd(&self, snapshot: &Path, before_serving: impl FnOnce()) -> Result<()> {
        self.control_plane.restore_etcd(snapshot, before_serving).await
    }

    /// Kills the API server, and returns once a new one serves at the same address. The controllers start anew too.
    pub async fn restart_api_server(&self) -> Result<()> {
        self.control_plane.restart_api_server().await
    }

    /// Runs a further program, with its output in [`Sandbox::log`] and `KUBECONFIG` naming this sandbox unless the
    /// command sets it. It ends when the result is dropped or this process ends.
    pub fn spawn(&self, name: &str, mut command: Command) -> Result<Process> {
        if !command.get_envs().any(|(key, _)| key == "KUBECONFIG") {
            command.env("KUBECONFIG", &self.kubeconfig);
        }
        // Inside a Pod, this would lead a client to the cluster around it.
        command.env_remove("KUBERNETES_SERVICE_HOST");
        let exempt = std::env::var("NO_PROXY").or_else(|_| std::env::var("no_proxy")).unwrap_or_default();
        if exempt != "*" {
            command.env("NO_PROXY", format!("{exempt},127.0.0.1").trim_start_matches(','));
        }
        Process::spawn_with_log(name, command, self.log(name))
    }

    /// The log file of the program that was given this name.
    pub fn log(&self, name: &str) -> PathBuf {
        self.directory.log(name)
    }

    /// Fails, with the end of its log, if one of the sandbox's own programs has ended.
    pub fn check(&self) -> Result<()> {
        self.control_plane.check().context("the control plane is down")?;
        self.real_node.as_ref().map_or(Ok(()), RealNode::check)?;
        self.registry.as_ref().map_or(Ok(()), Registry::check)
    }
}
