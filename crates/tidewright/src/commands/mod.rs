//! One module for each command.

mod apply;
mod completion;
mod crds;
mod delete;
mod diff;
mod list;
mod operator;
mod render;
mod sandbox;
mod sandbox_publish;
mod session;
mod status;
mod steer;
mod test;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};

pub use self::operator::with_two_dashes;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Deliver a source in waves, prune what it no longer holds, and wait until it is ready
    Apply(apply::Args),
    /// Show what applying would change, without writing anything
    Diff(diff::Args),
    /// Print the objects of a source
    Render(render::Args),
    /// Show the waves and members of an owner, and what it waits for
    Status(status::Args),
    /// List releases, Components and deployers
    List(list::Args),
    /// Run the test hooks of an owner's chart
    Test(test::Args),
    /// Delete a release and its objects, in order
    Delete(delete::Args),
    /// Have the operator leave an owner and its members alone
    #[command(after_help = "Example:\n  tidewright suspend component/shop -n shop")]
    Suspend(steer::Args),
    /// Have the operator take up a suspended owner again
    #[command(after_help = "Example:\n  tidewright resume component/shop -n shop")]
    Resume(steer::Args),
    /// Have the operator check an owner's source and members now, and wait for the result
    #[command(after_help = "Example:\n  tidewright reconcile namespaceddeployer/shop --timeout 2m")]
    Reconcile(steer::ReconcileArgs),
    /// Print completions for a shell
    Completion(completion::Args),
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

/// Ctrl-C or SIGTERM ended the command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Interrupted(String);

impl Command {
    /// `diff` keeps 1 for changes.
    pub fn failure_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::Diff(_)) { 2 } else { 1 })
    }

    pub async fn run(self) -> Result<ExitCode> {
        let done = match self {
            Self::Apply(args) => apply::run(args).await,
            Self::Diff(args) => return interruptibly(diff::run(args)).await,
            Self::Render(args) => interruptibly(render::run(args)).await,
            Self::Delete(args) => delete::run(args).await,
            Self::Status(args) => status::run(args).await,
            Self::Test(args) => test::run(args).await,
            Self::List(args) => list::run(args).await,
            Self::Suspend(args) => steer::set_suspended(args, true).await,
            Self::Resume(args) => steer::set_suspended(args, false).await,
            Self::Reconcile(args) => steer::reconcile(args).await,
            Self::Completion(args) => completion::run(&args),
            Self::Crds => crds::run(),
            Self::Operator(args) => operator::run(args).await,
            Self::Sandbox(args) => sandbox::run(args).await,
            Self::SandboxPublish(args) => sandbox_publish::run(args).await,
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}

/// Drops `work` on Ctrl-C, so that a renderer removes its temporary files, which may hold secrets.
async fn interruptibly<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        () = stop_requested()? => Err(Interrupted("interrupted".to_owned()).into()),
        result = work => result,
    }
}

/// Like `print!`, except that a reader who has seen enough, such as `head`, causes no panic.
pub fn print(text: &str) -> Result<()> {
    print_to_reader(text).map(drop)
}

/// Returns whether anyone still reads.
fn print_to_reader(text: &str) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        outcome => outcome.map(|()| true).context("cannot write to standard output"),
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
