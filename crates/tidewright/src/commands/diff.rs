//! `tidewright diff`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use tidewright_cluster::preview::Preview;
use tidewright_owner::release::Release;

use crate::output::{self, Format, OwnerName};
use crate::owner::{Kind, Reference, changed};
use crate::revision::saved::{SavedPlan, is_fit_to_save};
use crate::terminal::{self, Line, Screen, Tone, markdown, plan};
use crate::{connection, revision, source};

#[derive(clap::Args)]
#[command(
    override_usage = "tidewright diff [OPTIONS] <NAME> <SOURCE>\n       tidewright diff [OPTIONS] -f <FILE>\n       tidewright diff [OPTIONS] <OWNER>"
)]
#[command(
    after_help = "Without NAME and SOURCE, -f names a file of Components or deployers, and the plan is the operator's.
With an OWNER alone, it is the plan that waits for approval.
Exits with 0 if nothing would change, 1 if something would, and 2 after an error.

Examples:
  tidewright diff shop ./chart -f prod.yaml --set replicas=3
  tidewright diff shop ./manifests -o json | jq .summary
  tidewright diff shop ./chart --out shop.plan
  tidewright diff component/shop
  tidewright diff -f clusters/prod/shop.yaml
  tidewright diff -f clusters/prod/shop.yaml --source . -o markdown"
)]
#[command(group = clap::ArgGroup::new("of_a_release").multiple(true).requires("source").args(revision::FLAGS).arg("out"))]
#[command(mut_group("ocm_rules", |group| group.conflicts_with("name")))]
pub struct Args {
    /// The name of the release, or an OWNER
    #[arg(required_unless_present = "values")]
    name: Option<String>,
    #[arg(help = source::HELP)]
    source: Option<String>,
    /// List the objects that change, without their fields
    #[arg(long)]
    summary: bool,
    /// Also save the plan, for `apply --plan`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The format of the plan
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: PlanFormat,
    /// With -f: a local checkout, which takes the place of each Component's source
    #[arg(long = "source", value_name = "DIRECTORY", conflicts_with = "name")]
    checkout: Option<PathBuf>,
    #[command(flatten)]
    inputs: source::Args,
    #[command(flatten)]
    policies: revision::Args,
    #[command(flatten, next_help_heading = "With -f, as the operator was started")]
    rules: super::operator::ocm::Rules,
    #[command(flatten)]
    connection: connection::Args,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum PlanFormat {
    #[default]
    Text,
    Json,
    Yaml,
    /// For a comment on a pull request
    Markdown,
}

impl Args {
    /// `room` is what the Markdown may take.
    fn print(
        &self,
        (owner, preview): (&OwnerName, &Preview),
        room: usize,
        fields: impl FnOnce() -> Value,
        text: impl FnOnce() -> String,
    ) -> Result<()> {
        match self.output {
            PlanFormat::Text => output::print(&text()),
            PlanFormat::Json => Format::Json.print("Plan", fields, text),
            PlanFormat::Yaml => Format::Yaml.print("Plan", fields, text),
            PlanFormat::Markdown => output::print(&markdown::plan(owner, preview, !self.summary, room)),
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut previews = Vec::new();
    if let (Some(name), Some(location)) = (&args.name, &args.source) {
        previews.push(of_release(&args, name, location).await?);
    } else if let Some(owner) = &args.name {
        anyhow::ensure!(args.inputs.values.is_empty(), "-f with a NAME gives values, and needs a SOURCE");
        return pending(&args, &owner.parse().map_err(|cause: String| anyhow!(cause))?).await;
    } else {
        let connection = args.connection.connect().await?;
        for file in &args.inputs.values {
            previews
                .extend(changed::previews(&connection, file, args.checkout.as_deref(), &args.rules.options()).await?);
        }
    }
    for (at, (owner, preview)) in previews.iter().enumerate() {
        let gap = (at > 0).then(Line::default);
        let heading = gap.into_iter().chain(args.name.is_none().then(|| Line::of(Tone::Active, owner)));
        let text = || Screen::stdout().show(heading.chain(plan::lines(preview, !args.summary)));
        args.print((owner, preview), markdown::ROOM / previews.len(), || output::plan(owner, preview), text)?;
    }
    Ok(ExitCode::from(u8::from(previews.iter().any(|(_, preview)| !preview.changes.is_empty()))))
}

async fn of_release(args: &Args, name: &str, location: &str) -> Result<(OwnerName, Preview)> {
    let name =
        crate::session::release_name(name).map_err(|cause| anyhow!("invalid value {name:?} for NAME: {cause}"))?;
    let source = args.inputs.load(location).await?;
    let connection = args.connection.connect().await?;
    let release = Release::new(&connection.cluster, &connection.namespace, &name);
    let proposal = super::importing::revise(&args.policies, &release, &source).await?;
    let preview = proposal.preview(&release).await?;
    if let Some(path) = &args.out {
        let mut saved = SavedPlan::new(&release, &source, &proposal, &preview).await?;
        let is_secret = proposal.has_secret_values && args.inputs.has_inline_values();
        if !is_secret && args.inputs.places().chain([location.to_owned()]).all(|place| is_fit_to_save(&place)) {
            saved.arguments = json!((location, &args.inputs, &args.policies));
        }
        saved.write(path)?;
    }
    Ok(((&release).into(), preview))
}

async fn pending(args: &Args, owner: &Reference) -> Result<ExitCode> {
    let connection = args.connection.connect().await?;
    let found = owner.find(&connection, &Kind::MANAGED).await.ok().filter(|owner| owner.kind != Kind::Release);
    let owner = match found {
        Some(owner) => owner,
        None => owner
            .find(&connection, &Kind::ALL)
            .await
            .and_then(|_| Err(anyhow!("a release needs a SOURCE to compare with")))?,
    };
    let Some(pending) = &owner.course.pending_plan else {
        let text =
            || Screen::stdout().show([Line::of(Tone::Plain, format!("No plan of {} waits for approval.", owner.name))]);
        let nothing = Preview::default();
        return args
            .print((&owner.name, &nothing), markdown::ROOM, || output::plan(&owner.name, &nothing), text)
            .map(|()| ExitCode::SUCCESS);
    };
    let preview = crate::owner::earlier::pending_plan(&connection.cluster, &owner).await?;
    let fields = || {
        let mut fields = output::plan(&owner.name, &preview);
        (fields["id"], fields["revision"]) = (json!(pending.id), json!(pending.revision));
        fields
    };
    let namespace = owner.name.namespace.as_ref().map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
    let hint = format!("To let it through: tidewright approve {}{namespace} --plan {}", owner.reference(), pending.id);
    let lines = plan::lines(&preview, !args.summary).into_iter().chain([Line::of(Tone::Active, hint)]);
    if owner.suspended {
        terminal::warn("it is suspended, so nothing happens until it is resumed");
    }
    args.print((&owner.name, &preview), markdown::ROOM, fields, || Screen::stdout().show(lines))
        .map(|()| ExitCode::FAILURE)
}
