//! A chart of the user's, delivered by a command: first, and then unchanged.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::arena::Arena;
use crate::args::Contestant;
use crate::tools;
use crate::workload::NAMESPACE;

pub async fn run(arena: &Arena<'_>) -> Result<()> {
    let chart = arena.args.chart.as_deref().context("stack needs --chart")?;
    let members = rendered_by_helm(arena, chart).await?;
    arena.record("chart.objects", members.len() as f64);
    for step in ["install", "unchanged"] {
        let verify = arena.admin.expect_names(&members, NAMESPACE);
        arena.measure(step, arena.run(command(arena, chart)), verify).await?;
    }
    Ok(())
}

fn command(arena: &Arena<'_>, chart: &Path) -> Command {
    let mut command = match arena.contestant.is_ours() {
        true => tools::tidewright_apply(&arena.args.tidewright, chart),
        false => tools::helm_upgrade(tools::RELEASE, chart),
    };
    // Helm judges custom resources by kstatus alone. Our own rules would wait for controllers that never run here.
    command.args(arena.contestant.is_ours().then_some("--readiness=kstatus"));
    match arena.contestant {
        Contestant::TidewrightApply => command.arg("--no-wait"),
        Contestant::HelmWaiting => command.args(["--wait", "--wait-for-jobs"]),
        _ => &mut command,
    };
    add_values(arena, &mut command);
    command
}

fn add_values(arena: &Arena<'_>, command: &mut Command) {
    if let Some(values) = &arena.args.values {
        command.arg("--values").arg(values);
    }
}

/// Without the hooks, which may be deleted once they have run.
async fn rendered_by_helm(arena: &Arena<'_>, chart: &Path) -> Result<Vec<Value>> {
    let version = arena.admin.0.apiserver_version().await?.git_version;
    let mut command = Command::new("helm");
    command.args(["template", tools::RELEASE]).arg(chart).env("KUBECONFIG", arena.sandbox.kubeconfig());
    command.args(["-n", NAMESPACE, "--include-crds", "--no-hooks", "--kube-version", &version]);
    add_values(arena, &mut command);
    let output = command.output().context("cannot run helm; `make tools` installs it")?;
    ensure!(output.status.success(), "helm template failed: {}", String::from_utf8_lossy(&output.stderr));

    let mut objects = Vec::new();
    for document in tidewright_yaml::documents(&output.stdout)? {
        match document.value["items"].as_array() {
            Some(items) => objects.extend_from_slice(items),
            None => objects.push(document.value),
        }
    }
    objects.retain(|object| object["metadata"]["name"].is_string());
    ensure!(!objects.is_empty(), "{} renders no objects", chart.display());
    Ok(objects)
}
