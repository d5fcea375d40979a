//! `tidewright apply`

use std::sync::Arc;

use anyhow::Result;
use tidewright_cluster::Listener;
use tidewright_cluster::preview::Verb;
use tidewright_engine::{Action, Entry, ObjectKey};
use tidewright_owner::Wish;
use tidewright_owner::release::{End, Lock, Release, Run};

use super::session::{self, Session};
use crate::connection;
use crate::revision::{self, Proposal};
use crate::source::{self, Source};
use crate::terminal::progress::Progress;
use crate::terminal::{Person, counted, plan};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright apply shop ./chart -n shop -f prod.yaml --set image.tag=v2
  tidewright apply shop overlays/prod --yes --timeout 10m
  generate-manifests | tidewright apply shop -
  tidewright apply shop ocm:registry.example.com/acme//acme.org/shop:1.2.0 --resource chart --verify key.pub")]
pub struct Args {
    /// The name of the release
    #[arg(value_parser = session::release_name)]
    name: String,
    #[arg(help = source::HELP)]
    source: String,
    #[command(flatten)]
    session: session::Args,
    /// Prune and finish once the last wave is applied, without waiting for it to be ready
    #[arg(long)]
    no_wait: bool,
    /// End at a cause that will not pass by itself, such as a crash loop, and not only at the timeout
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    inputs: source::Args,
    #[command(flatten)]
    policies: revision::Args,
    #[command(flatten)]
    connection: connection::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let mut session = Session::new(&args.session)?;
    let (release, source) = session
        .interruptibly(async {
            let source = args.inputs.load(&args.source).await?;
            let connection = args.connection.connect().await?;
            Ok((Release::new(&connection.cluster, &connection.namespace, &args.name), source))
        })
        .await?;
    // Before the lock, so that a mistake in the source or a refusal leaves no trace, and a question blocks nobody.
    let proposal = session.interruptibly(propose(&args, &release, &source)).await?;
    session.restart_clock();

    let home = ObjectKey::of_namespace(&release.namespace);
    let declared = proposal.revision.desired.members.iter().find(|member| member.key == home).cloned();
    let may_be_missing =
        proposal.record.resource_version.is_none() && (declared.is_some() || !args.policies.no_create_namespaces);
    let is_home_new =
        may_be_missing && session.interruptibly(async { Ok(release.create_home(declared.as_deref()).await?) }).await?;
    let new_home = declared.filter(|_| is_home_new).map(|member| Entry { shared: true, ..Entry::new(&member) });

    let lock = session.lock(&release).await?;
    let delivered = deliver(&args, &mut session, &release, &lock, (source, proposal), new_home).await;
    lock.release().await;
    if is_home_new && delivered.is_err() {
        crate::terminal::warn(&format!("{home} was created to hold the release's record, and stays"));
    }
    delivered
}

async fn propose(args: &Args, release: &Release, source: &Source) -> Result<Proposal> {
    let mut proposal = args.policies.revise(release, release.read().await?.unwrap_or_default(), source).await?;
    proposal.revision.desired.settings.await_last_wave = !args.no_wait;
    if let Some(person) = Person::find(source.took_stdin).filter(|_| !args.session.yes) {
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
    args: &Args,
    session: &mut Session<'_>,
    release: &Release,
    lock: &Lock,
    (source, mut proposal): (Source, Proposal),
    new_home: Option<Entry>,
) -> Result<()> {
    let stored = session.interruptibly(async { Ok(release.read().await?) }).await?;
    if stored.and_then(|record| record.resource_version) != proposal.record.resource_version {
        proposal = session.interruptibly(propose(args, release, &source)).await?;
        session.restart_clock();
    }
    drop(source);
    let Proposal { record, inventory, mut revision, is_new, notes, packed } = proposal;
    session.notes = notes;
    let prunable = inventory.iter().filter(|entry| !revision.desired.is_sure_to_spare(entry));
    let mut progress = Progress::start(&revision.desired.due(&inventory), prunable);
    revision.warnings.iter().for_each(|warning| progress.warned(warning));
    let new_home = new_home.filter(|home| inventory.get(&home.key).is_none());
    new_home.iter().for_each(|home| progress.member_changed(&home.key, &home.version, None, Action::Created));
    drop(inventory);
    let mut run = Run::open(release, record, &mut progress).await?;
    run.fails_fast = args.fail_fast;
    new_home.into_iter().for_each(|home| run.driver.inventory_mut().insert(home));
    if !is_new {
        run.driver.inventory_mut().retry_failed_hooks();
    }
    if let Some(packed) = packed {
        revision.render = Some(lock.guard(run.driver.store_render(release.blobs(), &packed)).await?);
    }
    let (number, revision) = (revision.id.number, Arc::new(revision));
    let end = run.finish(lock, Wish::Deliver(&revision), session.stop()).await?;
    let objects = counted(run.driver.inventory().len(), "object");
    drop(run);
    progress.close();
    session.investigate(&release.target().client, &end, &progress, &revision).await;

    let state = if matches!(end, End::Settled(None)) { "ready" } else { "applied" };
    let changed: std::collections::HashSet<_> = progress.deeds.iter().map(|(key, _)| key).collect();
    let success = format!("is {state}: revision {number}, {objects}, {}", counted(changed.len(), "change"));
    session.conclude(release, number, &end, &progress, &success)
}
