//! `tidewright diff`

use std::process::ExitCode;

use anyhow::Result;
use tidewright_cluster::preview::Preview;
use tidewright_cluster::release::Release;

use crate::output::{self, Format, OwnerName};
use crate::terminal::{Screen, plan};
use crate::{connection, revision, source};

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if nothing would change, 1 if something would, and 2 after an error.

Examples:
  tidewright diff shop ./chart -f prod.yaml --set replicas=3
  tidewright diff shop ./manifests -o json | jq .summary")]
pub struct Args {
    /// The name of the release
    #[arg(value_parser = super::session::release_name)]
    name: String,
    #[arg(help = source::HELP)]
    source: String,
    /// List the objects that change, without their fields
    #[arg(long)]
    summary: bool,
    /// The format of the plan
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    inputs: source::Args,
    #[command(flatten)]
    policies: revision::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (owner, preview) = of_release(&args, &args.name, &args.source).await?;
    let text = || Screen::stdout().show(plan::lines(&preview, !args.summary));
    args.output.print("Plan", || output::plan(&owner, &preview), text)?;
    Ok(ExitCode::from(u8::from(!preview.changes.is_empty())))
}

async fn of_release(args: &Args, name: &str, location: &str) -> Result<(OwnerName, Preview)> {
    let source = args.inputs.load(location).await?;
    let connection = args.connection.connect().await?;
    let release = Release::new(&connection.cluster, &connection.namespace, name);
    let revision = args.policies.revise(&release, release.read().await?.unwrap_or_default(), &source).await?;
    Ok(((&release).into(), revision.preview(&release).await?))
}
