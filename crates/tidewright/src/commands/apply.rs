//! `tidewright apply`

use anyhow::Result;
use tidewright_cluster::preview::Verb;
use tidewright_cluster::release::{End, Lock, Observer, Release, Run};
use tidewright_engine::{Action, Entry, Goal, ObjectKey};

use super::session::{self, Session};
use crate::connection;
use crate::revision::{self, Revision};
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
    let revision = session.interruptibly(propose(&args, &release, &source)).await?;
    session.restart_clock();

    let home = ObjectKey::of_namespace(&release.namespace);
    let declared = revision.desired.members.iter().find(|member| member.key == home).cloned();
    let may_be_missing =
        revision.record.resource_version.is_none() && (declared.is_some() || !args.policies.no_create_namespaces);
    let is_home_new =
        may_be_missing && session.interruptibly(async { Ok(release.create_home(declared.as_deref()).await?) }).await?;
    let new_home = declared.filter(|_| is_home_new).map(|member| Entry { shared: true, ..Entry::new(&member) });

    let lock = session.lock(&release).await?;
    let delivered = deliver(&args, &mut session, &release, &lock, (source, revision), new_home).await;
    lock.release().await;
    if is_home_new && delivered.is_err() {
        crate::terminal::warn(&format!("{home} was created to hold the release's record, and stays"));
    }
    delivered
}

async fn propose(args: &Args, release: &Release, source: &Source) -> Result<Revision> {
    let mut revision = args.policies.revise(release, release.read().await?.unwrap_or_default(), source).await?;
    revision.desired.settings.await_last_wave = !args.no_wait;
    if let Some(person) = Person::find(source.took_stdin).filter(|_| !args.session.yes) {
        let preview = revision.preview(release).await?;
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
    Ok(revision)
}

async fn deliver(
    args: &Args,
    session: &mut Session<'_>,
    release: &Release,
    lock: &Lock,
    (source, mut revision): (Source, Revision),
    new_home: Option<Entry>,
) -> Result<()> {
    let stored = session.interruptibly(async { Ok(release.read().await?) }).await?;
    if stored.and_then(|record| record.resource_version) != revision.record.resource_version {
        revision = session.interruptibly(propose(args, release, &source)).await?;
        session.restart_clock();
    }
    drop(source);
    let Revision { mut record, desired, mask, is_new, notes, warnings, render } = revision;
    session.notes = notes;
    let inventory = record.to_inventory();
    let prunable = inventory.iter().filter(|entry| !desired.is_sure_to_spare(entry)).cloned().collect();
    let mut progress = Progress::start(&desired.due(&inventory), &prunable);
    warnings.iter().for_each(|warning| progress.warned(warning));
    if let Some(home) = new_home.filter(|home| record.inventory.iter().all(|entry| entry.key != home.key)) {
        progress.changed(&home.key, Action::Created);
        record.inventory.push(home);
    }
    let mut run = Run::new(release, &mut record, &mut progress);
    run.prepare(mask, render, is_new);
    let end = run.finish(lock, Goal::Deliver(&desired), session.stop()).await?;
    progress.close();

    let state = if matches!(end, End::Settled(None)) { "ready" } else { "applied" };
    let changed: std::collections::HashSet<_> = progress.deeds.iter().map(|(key, _)| key).collect();
    let objects = counted(record.inventory.len(), "object");
    let success = format!("is {state}: revision {}, {objects}, {}", record.revision, counted(changed.len(), "change"));
    session.conclude(release, record.revision, &end, &progress, &success)
}
