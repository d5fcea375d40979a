//! `tidewright sandbox`

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use tidewright_sandbox::{DELAY_ANNOTATION, FAIL_ANNOTATION, HOLD_ANNOTATION, IDLE, Options, Process, Sandbox};

/// Time for the operator to finish its writes and give up its lease.
const OPERATOR_GRACE: Duration = Duration::from_secs(10);
/// The image of `examples/hello`.
const BUSYBOX: &str = "docker.io/library/busybox:1.37";

#[derive(clap::Args)]
pub struct Args {
    /// Directory for the kubeconfig, the logs and the cluster's state, which the next run there continues
    #[arg(long, default_value = ".sandbox")]
    dir: PathBuf,
    /// Install the CRDs, but do not run the operator
    #[arg(long)]
    no_operator: bool,
    /// Run containers, with a real kubelet; only in the namespaces that scripts/isolate.sh makes
    #[arg(long)]
    real_node: bool,
}

pub async fn run(args: Args) -> Result<()> {
    Ok(serve(args).await.map_err(crate::terminal::InLines)?)
}

async fn serve(args: Args) -> Result<()> {
    let mut stop = std::pin::pin!(crate::interrupt::stop_requested()?);
    eprintln!("Starting etcd, kube-apiserver and kube-controller-manager...");
    let options = Options {
        dir: Some(args.dir),
        crds: tidewright_api::crds(),
        registry: true,
        real_node: args.real_node,
        audit: false,
    };
    let sandbox = tokio::select! {
        started = Sandbox::start(options) => started?,
        () = &mut stop => return Ok(()),
    };
    if args.real_node {
        sandbox.add_stand_in(BUSYBOX, IDLE)?;
    }
    let operator = if args.no_operator { None } else { Some(start_operator(&sandbox)?) };
    crate::output::print(&instructions(&sandbox, operator.is_some(), args.real_node))?;

    while tokio::time::timeout(Duration::from_millis(250), &mut stop).await.is_err() {
        sandbox.check()?;
        operator.as_ref().map_or(Ok(()), Process::check)?;
    }
    if let Some(operator) = operator {
        operator.terminate(OPERATOR_GRACE).await;
    }
    let dir = sandbox.dir().to_owned();
    drop(sandbox);
    crate::output::print(&format!("Stopped. Delete {} to start afresh next time.\n", dir.display()))
}

fn start_operator(sandbox: &Sandbox) -> Result<Process> {
    let mut command = Command::new(std::env::current_exe().context("cannot find the tidewright program")?);
    command.args(["operator", "--kubeconfig"]).arg(sandbox.kubeconfig_for("operator"));
    sandbox.spawn("operator", command)
}

fn instructions(sandbox: &Sandbox, with_operator: bool, has_real_node: bool) -> String {
    let kubeconfig = shell_word(sandbox.kubeconfig());
    let registry = sandbox.registry_address().unwrap_or_default();
    let operator = match with_operator {
        true => format!("running, with its log in {}", sandbox.log("operator").display()),
        false => "not running; start one with `tidewright operator`".into(),
    };
    let node = match has_real_node {
        true => "Containers run. Only this shell and its children reach the cluster, and the node\n\
                 reaches no registry but its own, which has a busybox. Push other images there."
            .to_owned(),
        false => format!(
            "The control plane is real, but no container runs: a simulated node marks Pods
ready and Job Pods succeeded. These Pod annotations change that:

    {DELAY_ANNOTATION}: 3s      take that long
    {FAIL_ANNOTATION}: \"true\"   fail, or crash-loop
    {HOLD_ANNOTATION}: \"true\"   stay pending until it is removed"
        ),
    };
    let place = if has_real_node { "With it in the background" } else { "In another terminal" };
    format!(
        "The sandbox is ready. {place}:

    export KUBECONFIG={kubeconfig}
    kubectl get components.core.cs.sap.com --all-namespaces

{node}

Operator:      {operator}
OCI registry:  http://{registry}

Press Ctrl-C to stop.
"
    )
}

fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
