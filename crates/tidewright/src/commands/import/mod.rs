//! `tidewright import`

pub mod report;
mod survey;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use tidewright_owner::release::Release;

use super::importing;
use crate::connection::{self, Connection};
use crate::import::former::{Former, Tool};
use crate::import::handover::{Handover, Wishes};
use crate::import::helm_component;
use crate::import::helm_release::Takeover;
use crate::import::proof::Proof;
use crate::import::undo::Saved;
use crate::output::{self, OwnerName};
use crate::session::{self, Session};
use crate::terminal::{Line, Screen, Tone, say};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum From {
    Helm,
    Flux,
    Argocd,
}

#[derive(clap::Args)]
#[command(after_help = "The YAML of a Component goes to standard output, and all else to standard error.

Examples:
  tidewright import --all
  tidewright import helm shop -n shop --dry-run
  tidewright import helm shop oci://registry.example/charts/shop -n shop --component > shop.yaml
  tidewright import flux kustomization/apps -n flux-system > apps.yaml
  tidewright import argocd shop -n argocd --undo")]
pub struct Args {
    /// The tool that owns it now
    #[arg(value_enum, value_name = "TOOL", required_unless_present = "all", requires = "owner")]
    from: Option<From>,
    /// A release or an Application; for Flux, kustomization/NAME or helmrelease/NAME
    #[arg(value_name = "NAME")]
    owner: Option<String>,
    /// List what the cluster has, or the namespace of -n, and whether each can be moved
    #[arg(long, conflicts_with_all = ["from", "undo", "component"])]
    all: bool,
    /// Show the proof and the Component, and write nothing. Exits with 1 if the import would stop
    #[arg(long)]
    dry_run: bool,
    /// Go ahead though more than marks would change, or a setting has no equal
    #[arg(long)]
    accept: bool,
    /// Delete the Component, and give its objects back to the former owner as that was saved
    #[arg(long, conflicts_with_all = ["dry_run", "accept"])]
    undo: bool,
    /// Make a Component of a Helm release, and not a release
    #[arg(long)]
    component: bool,
    /// The Component's name [default: the former owner's]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// For Helm and Argo CD: the Component's namespace [default: the former owner's]
    #[arg(long, value_name = "NAMESPACE")]
    into: Option<String>,
    /// For Flux: have the Component read Flux's source object, and not the repository itself
    #[arg(long)]
    keep_source: bool,
    #[command(flatten)]
    session: session::Args,
    #[command(flatten)]
    source: helm_component::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let mut session = Session::new(&args.session)?;
    let connection = session.interruptibly(args.connection.connect()).await?;
    let Some((from, name)) = args.from.zip(args.owner.as_deref()) else {
        return session
            .interruptibly(survey::run(&connection.cluster, args.connection.namespace.as_deref(), args.session.output))
            .await;
    };
    let former = match from {
        From::Helm => Former::new(Tool::Helm, &connection.namespace, name),
        From::Flux => Former::of_flux(name, &connection.namespace)?,
        From::Argocd => Former::new(Tool::Application, &connection.namespace, name),
    };
    ensure!(
        from == From::Helm || !args.source.is_given(),
        "only a Helm release takes a source; the others name their own"
    );
    ensure!(from == From::Flux || !args.keep_source, "--keep-source is for Flux");
    ensure!(
        from != From::Flux || args.into.is_none(),
        "--into is not for Flux, whose Secrets and accounts lie beside the owner"
    );
    let done = if args.undo {
        undo(&args, &mut session, &connection, &former).await
    } else if from == From::Helm && !args.component {
        into_release(&args, &mut session, &connection, &former).await
    } else {
        into_component(&args, &mut session, &connection, &former).await
    };
    done.with_context(|| former.key.to_string())
}

impl Args {
    /// Shows the proof, and returns whether to act. `print` is told the outcome if that is known already.
    async fn agree(
        &self,
        session: &mut Session<'_>,
        former: &Former,
        proof: &Proof,
        print: impl Fn(&str) -> Result<()>,
    ) -> Result<bool> {
        say(report::lines(former, proof));
        if let Some(obstacle) = proof.obstacle(self.accept) {
            print("Refused")?;
            let way = if proof.obstacle(true).is_none() { "; to go ahead all the same, pass --accept" } else { "" };
            bail!("nothing was changed, since {obstacle}{way}");
        } else if self.dry_run {
            return print("DryRun").map(|()| false);
        } else if !self.session.yes {
            session.interruptibly(report::ask("Import it?")).await?;
        }
        session.restart_clock();
        Ok(true)
    }
}

async fn into_release(args: &Args, session: &mut Session<'_>, connection: &Connection, former: &Former) -> Result<()> {
    ensure!(
        args.name.is_none() && args.into.is_none(),
        "a release keeps its name and namespace; --name and --into need --component"
    );
    Release::check_name(&former.key.name)
        .map_err(|rule| anyhow!("its name needs --component, since for a release you must {rule}"))?;
    let release = Release::new(&connection.cluster, &connection.namespace, &former.key.name);
    let print = |mut fields: Value, outcome: &str| {
        (fields["owner"], fields["outcome"]) = (json!(OwnerName::from(&release)), json!(outcome));
        let line = (outcome == "Succeeded")
            .then(|| Line::of(Tone::Good, format!("{release} is imported; `tidewright export helm` hands it back")));
        args.session.output.print("Import", || fields, || Screen::stdout().show(line))
    };
    let Some(takeover) = session.interruptibly(Takeover::plan(&release)).await? else {
        return print(report::fields(former, &Proof::default(), ""), "Succeeded");
    };
    let fields = report::fields(former, &takeover.proof, "");
    if !args.agree(session, former, &takeover.proof, |outcome| print(fields.clone(), outcome)).await? {
        return Ok(());
    }
    let lock = session.lock(&release).await?;
    let done = importing::take_over(session, (&release, &lock), takeover).await;
    lock.release().await;
    done.and_then(|()| print(fields, "Succeeded"))
}

async fn into_component(
    args: &Args,
    session: &mut Session<'_>,
    connection: &Connection,
    former: &Former,
) -> Result<()> {
    let (name, namespace) = (args.name.as_deref(), args.into.as_deref());
    let wishes = Wishes { name, namespace, keeps_flux_source: args.keep_source, source: Some(&args.source) };
    let handover = session.interruptibly(Handover::plan(&connection.cluster, former, &wishes)).await?;
    let component = &handover.saved.component;
    let print = |outcome: &str| {
        let mut fields = report::fields(former, &handover.proof, outcome);
        fields["component"] = component.clone();
        let for_git = handover.companions.iter().filter(|it| it["kind"] != "Secret").chain([component]);
        args.session.output.print("Import", || fields, || for_git.map(output::yaml_text).collect())
    };
    if !handover.is_done {
        if !args.agree(session, former, &handover.proof, print).await? {
            return Ok(());
        }
        let (started, mut told) = (std::time::Instant::now(), String::new());
        let progress = |message: &str| {
            if started.elapsed().as_secs() >= 2 && std::mem::replace(&mut told, message.to_owned()) != message {
                say([Line::of(Tone::Plain, format!("waiting  {message}"))]);
            }
        };
        session.in_time(handover.carry_out(&connection.cluster, former, progress)).await?;
    }
    let rest = if former.tool == Tool::Helm { "" } else { ", and may now be deleted" };
    say([Line::of(
        Tone::Good,
        format!("{} is imported{rest}; `tidewright import {} --undo` goes back", former.key, former.arguments()),
    )]);
    print("Succeeded")
}

async fn undo(args: &Args, session: &mut Session<'_>, connection: &Connection, former: &Former) -> Result<()> {
    let hint = if former.tool == Tool::Helm { "; a release goes back by `tidewright export helm`" } else { "" };
    let saved = Saved::read(&connection.cluster, former)
        .await?
        .with_context(|| format!("no import of it into a Component was saved{hint}"))?;
    if !args.session.yes {
        session
            .interruptibly(report::ask(&format!(
                "Delete its Component, and give {} objects back?",
                saved.members.len()
            )))
            .await?;
    }
    session.restart_clock();
    session.in_time(saved.restore(&connection.cluster, former)).await?;
    let line = Line::of(Tone::Good, format!("{} has its objects again", former.key));
    args.session.output.print(
        "Import",
        || json!({"from": former.key, "outcome": "Undone"}),
        || Screen::stdout().show([line]),
    )
}
