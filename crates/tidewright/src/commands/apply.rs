//! `tidewright apply`

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;
use tidewright_cluster::preview::Verb;
use tidewright_engine::{Entry, ObjectKey};
use tidewright_owner::history;
use tidewright_owner::release::{End, Lock, Release, Stop};

use super::importing;
use crate::connection;
use crate::delivering::{self, Delivered, Manner};
use crate::import::helm_release::Takeover;
use crate::revision::saved::SavedPlan;
use crate::revision::{self, Proposal};
use crate::session::{self, Session};
use crate::source::{self, Source};
use crate::terminal::{Line, Person, Tone, plan, say};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright apply shop ./chart -n shop -f prod.yaml --set image.tag=v2
  tidewright apply shop overlays/prod --yes --timeout 10m --atomic
  tidewright apply --plan shop.plan
  generate-manifests | tidewright apply shop -
  tidewright apply shop ocm:registry.example.com/acme//acme.org/shop:1.2.0 --resource chart --verify key.pub")]
#[command(group = clap::ArgGroup::new("of_a_release").multiple(true).requires("name").args(revision::FLAGS).arg("values"))]
pub struct Args {
    /// The name of the release
    #[arg(value_parser = session::release_name, requires = "source", required_unless_present = "plan")]
    name: Option<String>,
    #[arg(help = source::HELP)]
    source: Option<String>,
    /// Apply exactly what `diff --out` has saved, or nothing. Without NAME and SOURCE, they are taken from the file
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    session: session::Args,
    /// Prune and finish once the last wave is applied, without waiting for it to be ready
    #[arg(long)]
    no_wait: bool,
    /// End at a cause that will not pass by itself, such as a crash loop, and not only at the timeout
    #[arg(long)]
    fail_fast: bool,
    /// Go back to the last good revision if this one fails for good. Implies --fail-fast
    #[arg(long, visible_alias = "atomic", conflicts_with = "no_wait")]
    rollback_on_failure: bool,
    /// Go back to the last good revision at the timeout
    #[arg(long, conflicts_with = "no_wait")]
    rollback_on_timeout: bool,
    #[command(flatten)]
    inputs: source::Args,
    #[command(flatten)]
    policies: revision::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(mut args: Args) -> Result<()> {
    let saved = match &args.plan {
        Some(path) => Some(SavedPlan::read(path).await?),
        None => None,
    };
    if let Some(saved) = &saved {
        args.take_from(saved)?;
    }
    let (args, saved) = (&args, saved.as_ref());
    let mut session = Session::new(&args.session)?;
    let (release, source) = session
        .interruptibly(async {
            let source = args.inputs.load(args.source.as_deref().unwrap_or_default()).await?;
            let connection = args.connection.connect().await?;
            Ok((
                Release::new(&connection.cluster, &connection.namespace, args.name.as_deref().unwrap_or_default()),
                source,
            ))
        })
        .await?;
    // Before the lock, so that a mistake in the source or a refusal leaves no trace, and a question blocks nobody.
    let proposal = session.interruptibly(propose(args, saved, &release, &source)).await?;
    session.restart_clock();

    let home = ObjectKey::of_namespace(&release.namespace);
    let declared = proposal.revision.desired.members.iter().find(|member| member.key == home).cloned();
    let may_be_missing =
        proposal.record.resource_version.is_none() && (declared.is_some() || !args.policies.no_create_namespaces);
    let is_home_new =
        may_be_missing && session.interruptibly(async { Ok(release.create_home(declared.as_deref()).await?) }).await?;
    let new_home = declared.filter(|_| is_home_new).map(|member| Entry { shared: true, ..Entry::new(&member) });

    let lock = session.lock(&release).await?;
    let delivered = deliver((args, saved), &mut session, (&release, &lock), (source, proposal), new_home).await;
    lock.release().await;
    if is_home_new && delivered.is_err() {
        crate::terminal::warn(&format!("{home} was created to hold the release's record, and stays"));
    }
    delivered
}

impl Args {
    fn take_from(&mut self, saved: &SavedPlan) -> Result<()> {
        self.connection.namespace.get_or_insert_with(|| saved.namespace.clone());
        if self.name.is_none() {
            let missing = "the plan does not hold its source and flags, since they have a secret value or came from a pipe; \
                           give NAME, SOURCE and the flags again";
            let arguments = Option::deserialize(&saved.arguments).context("the plan's arguments are damaged")?;
            (self.source, self.inputs, self.policies) = arguments.context(missing)?;
            self.name =
                Some(session::release_name(&saved.name).map_err(anyhow::Error::msg).context("the plan's name")?);
        }
        Ok(())
    }
}

async fn propose(args: &Args, saved: Option<&SavedPlan>, release: &Release, source: &Source) -> Result<Proposal> {
    let mut proposal = importing::revise(&args.policies, release, source).await?;
    proposal.revision.desired.settings.await_last_wave = !args.no_wait;
    if let Some(saved) = saved {
        let now = SavedPlan::new(release, source, &proposal, &proposal.preview(release).await?).await?;
        saved.check(&now, !proposal.is_new && proposal.record.state != tidewright_owner::release::State::Ready)?;
    } else if let Some(person) = Person::find(source.took_stdin).filter(|_| !args.session.yes) {
        let preview = proposal.preview(release).await?;
        person.tell(plan::lines(&preview, false))?;
        // A member that is blocked now may come free during the run, and then be deleted or adopted.
        if preview
            .changes
            .iter()
            .any(|change| matches!(change.verb, Verb::Prune | Verb::Recreate | Verb::Adopt | Verb::Blocked))
        {
            person.confirm("Go ahead?").await?;
        } else {
            person.tell(vec![Default::default()])?;
        }
    }
    Ok(proposal)
}

async fn deliver(
    (args, saved): (&Args, Option<&SavedPlan>),
    session: &mut Session<'_>,
    (release, lock): (&Release, &Lock),
    (source, mut proposal): (Source, Proposal),
    new_home: Option<Entry>,
) -> Result<()> {
    if proposal.record.is_importing {
        let plan = async { Takeover::if_due(release, release.read().await?.as_ref()).await };
        if let Some(takeover) = session.interruptibly(plan).await? {
            crate::terminal::warn(&takeover.notice());
            importing::take_over(session, (release, lock), takeover).await?;
        }
    }
    let stored = session.interruptibly(async { Ok(release.read().await?) }).await?;
    if stored.and_then(|record| record.resource_version) != proposal.record.resource_version {
        proposal = session.interruptibly(propose(args, saved, release, &source)).await?;
        session.restart_clock();
    }
    drop(source);
    session.notes = proposal.notes.take();
    let destroys_only = saved.map(|saved| saved.destroys.clone());
    let manner = Manner { fails_fast: args.fail_fast || args.rollback_on_failure, new_home, destroys_only };
    let delivered = delivering::deliver(session, (release, lock), proposal, manner).await?;
    let goes_back = match &delivered.end {
        End::Failed(wait) => args.rollback_on_failure && wait.is_in_the_waves(),
        End::Stopped(Some(wait), Stop::Timeout) => args.rollback_on_timeout && wait.is_in_the_waves(),
        _ => false,
    };
    if goes_back {
        // The Pods that it speaks of are about to go.
        let evidence = std::mem::take(&mut session.evidence);
        session.sequel = Some(match go_back(session, (release, lock)).await {
            Ok((to, Delivered { end, number, .. })) => {
                let fields = json!({"revision": number, "to": to, "outcome": session::outcome(&end)});
                let how = match end {
                    End::Settled(_) => "is ready".to_owned(),
                    End::Refused(wait) => format!("was refused: {wait}"),
                    End::Failed(wait) | End::Stopped(Some(wait), _) => format!("is not ready: {wait}"),
                    End::Stopped(None, _) => "is not ready".to_owned(),
                };
                (fields, format!("The rollback to revision {to}, as revision {number}, {how}."))
            }
            Err(error) => (json!(null), format!("It was not rolled back: {error:#}.")),
        });
        session.evidence = evidence;
    }
    delivered.conclude(session, release)
}

async fn go_back(session: &mut Session<'_>, (release, lock): (&Release, &Lock)) -> Result<(i64, Delivered)> {
    session.restart_clock();
    let propose = async {
        let record = release.read().await?.context("its record is gone")?;
        let to = history::automatic_target(&record.course.history).map_err(anyhow::Error::msg)?.clone();
        revision::going_back(release, record, &to, true).await
    };
    let mut proposal = session.interruptibly(propose).await?;
    let to = proposal.revision.origin.rollback_to;
    "automatic rollback".clone_into(&mut proposal.revision.origin.started_by);
    say([Line::of(Tone::Caution, format!("rolling back to revision {to}"))]);
    let manner = Manner { fails_fast: true, ..Manner::default() };
    Ok((to, delivering::deliver(session, (release, lock), proposal, manner).await?))
}
