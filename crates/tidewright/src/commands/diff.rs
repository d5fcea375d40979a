//! `tidewright diff`

use std::process::ExitCode;

use anyhow::Result;
use tidewright_cluster::preview::Preview;
use tidewright_owner::release::Release;

use crate::output::{self, Format, OwnerName};
use crate::owner::changed;
use crate::terminal::{Line, Screen, Tone, plan};
use crate::{connection, revision, source};

/// An owner in a file brings its own values and policies.
const RELEASE_FLAGS: &[&str] = &[
    "set",
    "set_string",
    "set_json",
    "set_file",
    "set_literal",
    "skip_crds",
    "path",
    "template",
    "no_template",
    "decryption_key",
    "allow_empty",
    "resource",
    "reference",
    "verify",
    "adoption_policy",
    "update_policy",
    "delete_policy",
    "drift",
    "recreate_on_immutable",
    "no_create_namespaces",
    "rerender",
    "no_hooks",
];

#[derive(clap::Args)]
#[command(override_usage = "tidewright diff [OPTIONS] <NAME> <SOURCE>\n       tidewright diff [OPTIONS] -f <FILE>")]
#[command(
    after_help = "Without NAME and SOURCE, -f names a file of Components or deployers, and the plan is the operator's.
Exits with 0 if nothing would change, 1 if something would, and 2 after an error.

Examples:
  tidewright diff shop ./chart -f prod.yaml --set replicas=3
  tidewright diff shop ./manifests -o json | jq .summary
  tidewright diff -f clusters/prod/shop.yaml"
)]
#[command(group = clap::ArgGroup::new("of_a_release").multiple(true).requires("name").args(RELEASE_FLAGS))]
#[command(mut_group("ocm_rules", |group| group.conflicts_with("name")))]
pub struct Args {
    /// The name of the release
    #[arg(value_parser = super::session::release_name, requires = "source", required_unless_present = "values")]
    name: Option<String>,
    #[arg(help = source::HELP)]
    source: Option<String>,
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
    #[command(flatten, next_help_heading = "With -f, as the operator was started")]
    rules: super::operator::ocm::Rules,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut previews = Vec::new();
    if let (Some(name), Some(location)) = (&args.name, &args.source) {
        previews.push(of_release(&args, name, location).await?);
    } else {
        let connection = args.connection.connect().await?;
        for file in &args.inputs.values {
            previews.extend(changed::previews(&connection, file, &args.rules.options()).await?);
        }
    }
    for (at, (owner, preview)) in previews.iter().enumerate() {
        let gap = (at > 0).then(Line::default);
        let heading = gap.into_iter().chain(args.name.is_none().then(|| Line::of(Tone::Active, owner)));
        let text = || Screen::stdout().show(heading.chain(plan::lines(preview, !args.summary)));
        args.output.print("Plan", || output::plan(owner, preview), text)?;
    }
    Ok(ExitCode::from(u8::from(previews.iter().any(|(_, preview)| !preview.changes.is_empty()))))
}

async fn of_release(args: &Args, name: &str, location: &str) -> Result<(OwnerName, Preview)> {
    let source = args.inputs.load(location).await?;
    let connection = args.connection.connect().await?;
    let release = Release::new(&connection.cluster, &connection.namespace, name);
    let revision = args.policies.revise(&release, release.read().await?.unwrap_or_default(), &source).await?;
    Ok(((&release).into(), revision.preview(&release).await?))
}
