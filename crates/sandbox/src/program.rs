//! Finding the programs that a sandbox runs.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, anyhow};

#[derive(Clone, Copy)]
pub(crate) struct Program {
    pub name: &'static str,
    /// The conda-forge package that holds it.
    package: &'static str,
}

pub(crate) const ETCD_CLIENT: Program = Program { name: "etcdctl", package: "etcd" };
pub(crate) const ETCD: Program = Program { name: "etcd", package: "etcd" };
pub(crate) const API_SERVER: Program = Program { name: "kube-apiserver", package: "kubernetes-server" };
pub(crate) const CONTROLLERS: Program = Program { name: "kube-controller-manager", package: "kubernetes-server" };
pub(crate) const SCHEDULER: Program = Program { name: "kube-scheduler", package: "kubernetes-server" };
pub(crate) const KUBELET: Program = Program { name: "kubelet", package: "kubernetes-node" };
pub(crate) const PROXY: Program = Program { name: "kube-proxy", package: "kubernetes-node" };
pub(crate) const CONTAINERD: Program = Program { name: "containerd", package: "containerd" };
pub(crate) const CRANE: Program = Program { name: "crane", package: "crane" };
pub(crate) const GITEA: Program = Program { name: "gitea", package: "gitea" };

const GO_TUNING: [&str; 2] = ["GOGC", "GOMAXPROCS"];

impl Program {
    /// A command with no other environment, since variables such as `ETCD_*` would override what the sandbox sets.
    pub fn command(self) -> Result<Command> {
        let mut command = Command::new(self.find().ok_or_else(|| not_found(&[self]))?);
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| GO_TUNING.iter().any(|it| name == it)));
        Ok(command)
    }

    fn find(self) -> Option<PathBuf> {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .map(|dir| dir.join(self.name))
            .find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
            .and_then(|path| std::path::absolute(path).ok())
    }
}

/// Names all missing programs at once, before anything is started or written.
pub(crate) fn require(programs: impl Iterator<Item = Program>) -> Result<()> {
    let missing: Vec<_> = programs.filter(|program| program.find().is_none()).collect();
    if missing.is_empty() { Ok(()) } else { Err(not_found(&missing)) }
}

fn not_found(missing: &[Program]) -> anyhow::Error {
    let names: Vec<_> = missing.iter().map(|program| program.name).collect();
    let mut packages: Vec<_> = missing.iter().map(|program| program.package).collect();
    packages.dedup();
    anyhow!(
        "not found on PATH: {}\n\
         In Tidewright's source tree, run `make tools`. Elsewhere, run\n    \
         micromamba create -p ./.tools -c conda-forge {}\n\
         Then: export PATH=\"$PWD/.tools/bin:$PATH\"",
        names.join(", "),
        packages.join(" "),
    )
}
