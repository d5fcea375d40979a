//! One module for each command.

mod apply;
mod approve;
mod completion;
mod crds;
mod delete;
mod diff;
mod export;
mod get;
mod health;
mod history;
mod import;
mod importing;
mod list;
mod operator;
mod reference;
mod render;
mod rollback;
mod sandbox;
mod sandbox_publish;
mod status;
mod steer;
mod test;
mod ui;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

pub use self::operator::with_two_dashes;
use crate::interrupt::interruptibly;

/// Delivers a set of objects to a Kubernetes cluster and keeps it there
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  tidewright diff shop ./chart --set replicas=3    See what would change
  tidewright apply shop ./chart --set replicas=3   Deliver it and wait until it is ready
  tidewright status shop                           Find out what it waits for
  tidewright rollback shop                         Go back to the last good revision
  tidewright delete shop                           Take it away again"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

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
    /// List the revisions of an owner, or compare two
    History(history::Args),
    /// Print the manifests or values of a revision
    Get(get::Args),
    /// Deliver an earlier revision again, and stay with it
    Rollback(rollback::Args),
    /// Let a plan through that waits for approval
    Approve(approve::Args),
    /// Judge whether objects are ready, without a cluster
    Health(health::Args),
    /// List releases, Components and deployers
    List(list::Args),
    /// Serve a web console on this machine, to see what is waiting and why, and to act on it
    Ui(ui::Args),
    /// Run the test hooks of an owner's chart
    Test(test::Args),
    /// Delete a release and its objects, in order
    Delete(delete::Args),
    /// Take over from Helm, Flux or Argo CD without restarting a Pod
    Import(import::Args),
    /// Hand a release to Helm
    Export(export::Args),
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
    /// Print all annotations and fields as Markdown
    Reference,
    /// Run the controllers against a cluster
    Operator(operator::Args),
    /// Run a local control plane with a simulated node, to try Tidewright without a cluster
    Sandbox(sandbox::Args),
    /// Publish a toy OCM component to a sandbox's registry. For the demo only: use the ocm CLI for real components
    #[command(hide = true)]
    SandboxPublish(sandbox_publish::Args),
}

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
            Self::Status(args) => return status::run(args).await,
            Self::Health(args) => interruptibly(health::run(args)).await,
            Self::History(args) => interruptibly(history::run(args)).await,
            Self::Get(args) => interruptibly(get::run(args)).await,
            Self::Rollback(args) => rollback::run(args).await,
            Self::Approve(args) => interruptibly(approve::run(args)).await,
            Self::Import(args) => import::run(args).await,
            Self::Export(args) => export::run(args).await,
            Self::Test(args) => test::run(args).await,
            Self::Ui(args) => ui::run(args).await,
            Self::List(args) => list::run(args).await,
            Self::Suspend(args) => steer::set_suspended(args, true).await,
            Self::Resume(args) => steer::set_suspended(args, false).await,
            Self::Reconcile(args) => steer::reconcile(args).await,
            Self::Completion(args) => completion::run(&args, Cli::command()),
            Self::Crds => crds::run(),
            Self::Reference => reference::run(),
            Self::Operator(args) => operator::run(args).await,
            Self::Sandbox(args) => sandbox::run(args).await,
            Self::SandboxPublish(args) => sandbox_publish::run(args).await,
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
