//! The contestants that are commands.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::arena::Arena;
use crate::workload::{Files, NAMESPACE};

pub const RELEASE: &str = "all";
const HELM_UNTHROTTLED: [&str; 2] = ["--qps=10000", "--burst-limit=10000"];

/// Returns the folder.
pub fn write(arena: &Arena, files: &Files) -> Result<PathBuf> {
    let folder = arena.sandbox.dir().join("source");
    for (path, text) in files {
        let path = folder.join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(folder)
}

pub fn tidewright_apply(binary: &Path, file: &Path) -> Command {
    let mut command = Command::new(binary);
    command.args(["apply", RELEASE]).arg(file).args(["-n", NAMESPACE, "--yes"]);
    command
}

pub fn kubectl_apply(file: &Path) -> Command {
    let mut command = Command::new("kubectl");
    command.args(["apply", "--server-side", "-f"]).arg(file);
    command
}

pub fn helm_install(release: &str, chart: &Path) -> Command {
    let mut command = Command::new("helm");
    command.args(["install", release]).arg(chart).args(["-n", NAMESPACE]).args(HELM_UNTHROTTLED);
    command
}

pub fn helm_upgrade(release: &str, chart: &Path) -> Command {
    let mut command = Command::new("helm");
    command.args(["upgrade", "--install", release]).arg(chart).args(["-n", NAMESPACE]).args(HELM_UNTHROTTLED);
    command
}
