//! One module for each command.

mod crds;
mod operator;
mod operator_ocm;
mod sandbox;
mod sandbox_publish;

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the CustomResourceDefinitions as YAML
    Crds,
    /// Run the controllers against a cluster
    Operator(operator::Args),
    /// Run a local control plane with a simulated node, to try Tidewright without a cluster
    Sandbox(sandbox::Args),
    /// Publish a toy OCM component to a sandbox's registry. For the demo only: use the ocm CLI for real components
    #[command(hide = true)]
    SandboxPublish(sandbox_publish::Args),
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Self::Crds => crds::run(),
            Self::Operator(args) => operator::run(args).await,
            Self::Sandbox(args) => sandbox::run(args).await,
            Self::SandboxPublish(args) => sandbox_publish::run(args).await,
        }
    }
}

/// Like `print!`, except that a reader who has seen enough, such as `head`, causes no panic.
fn print(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Listens from the call on, not from the first poll, so that an early signal is not missed.
fn stop_requested() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
