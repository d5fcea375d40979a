//! One run's namespace, and its own operator behind its own proxy, so that runs can share a control plane.

use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde_json::json;
use tidewright_sandbox::Process;

use super::proxy::{Proxy, State};
use crate::harness::*;

const SHARD_LABEL: &str = "example.com/run";

pub fn program() -> PathBuf {
    let path = std::env::var_os("FAULT_PROGRAM").unwrap_or(BINARY.into());
    workspace().join(path).canonicalize().expect("FAULT_PROGRAM names a file")
}

/// What keeps the operator from the owners of other runs.
#[derive(Clone, Copy)]
pub enum Reach {
    /// It watches the whole cluster, and works on what [`Rig::assign`] has labelled.
    Shard,
    Namespace,
}

pub struct Rig {
    operator: RefCell<Option<Process>>,
    pub proxy: Arc<Proxy>,
    pub user: User,
    reach: Reach,
}

impl Rig {
    /// The operator is not started yet.
    pub fn new(scene: Scene, reach: Reach) -> Self {
        let user = User { scene: Some(scene), ..User::offline() };
        let proxy = Proxy::start(&user.world, &user.place("operator.json"));
        Self { operator: RefCell::default(), proxy, user, reach }
    }

    pub fn start_operator(&self) {
        let (sandbox, namespace) = (&self.user.world.sandbox, &self.user.namespace);
        let reach = match self.reach {
            Reach::Shard => format!("--watch-label-selector={SHARD_LABEL}={namespace}"),
            Reach::Namespace => format!("--namespace={namespace}"),
        };
        let mut command = Command::new(program());
        command.args(["operator", &reach]);
        command.env("KUBECONFIG", self.user.place("operator.json")).env("TMPDIR", self.user.home.path());
        let _ = std::fs::remove_file(sandbox.log(namespace));
        let process = sandbox.spawn(namespace, command).unwrap();
        eventually("the operator to start", || {
            process.check().unwrap();
            self.log().contains("the operator is running").then_some(()).ok_or(String::new())
        });
        self.operator.replace(Some(process));
    }

    /// With SIGKILL.
    pub fn kill_operator(&self) {
        self.operator.take();
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.user.world.sandbox.log(&self.user.namespace)).unwrap_or_default()
    }

    /// Puts the objects named `app` of these kinds into the operator's shard.
    pub fn assign(&self, kinds: &[&str]) {
        let patch = json!({"metadata": {"labels": {SHARD_LABEL: self.user.namespace}}});
        kinds.iter().for_each(|kind| self.user.patch(kind, "app", patch.clone()));
    }

    #[track_caller]
    pub fn await_proxy(&self, what: &str, holds: impl Fn(&State) -> bool) {
        eventually(what, || holds(&self.proxy.state()).then_some(()).ok_or(String::new()));
    }

    /// Returns when the operator has written `members` and is about to write the next. It stands until [`Self::go_on`].
    pub fn hold_after(&self, members: usize, start: &dyn Fn()) {
        self.proxy.state().hold_after = Some(members);
        start();
        self.await_proxy("the moment to strike", |state| state.is_holding);
    }

    pub fn go_on(&self) {
        let mut state = self.proxy.state();
        (state.hold_after, state.is_holding) = (None, false);
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.kill_operator();
        self.proxy.stop();
        if std::thread::panicking() {
            let log = self.log();
            let lines = Vec::from_iter(log.lines());
            let end = lines[lines.len().saturating_sub(20)..].join("\n");
            println!("the log of the operator for {} ends in:\n{end}", self.user.namespace);
        }
    }
}
