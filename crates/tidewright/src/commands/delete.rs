//! `tidewright delete`

use anyhow::{Context, Result, bail};
use tidewright_cluster::preview::{Verb, preview};
use tidewright_cluster::release::{End, Lock, Record, Release, Run};
use tidewright_engine::{Desired, Goal, Mask, Settings};

use super::session::{self, Session};
use crate::terminal::progress::Progress;
use crate::terminal::{Person, plan};
use crate::{connection, revision};

/// Enough to ask for the deletion of the Namespace that held the record.
const TIME_FOR_HOME: std::time::Duration = std::time::Duration::from_secs(5);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  tidewright delete shop -n shop
  tidewright delete shop --yes --ignore-not-found
  tidewright delete shop --orphan    Forget the release and keep its objects")]
pub struct Args {
    /// The name of the release
    #[arg(value_parser = session::release_name)]
    name: String,
    #[command(flatten)]
    session: session::Args,
    /// Keep every object, and only forget the release
    #[arg(long)]
    orphan: bool,
    /// Do not run delete hooks
    #[arg(long)]
    no_hooks: bool,
    /// Succeed if there is no such release
    #[arg(long)]
    ignore_not_found: bool,
    #[command(flatten)]
    connection: connection::Args,
}

struct Removal {
    record: Record,
    settings: Settings,
    hooks: Option<Desired>,
    mask: Mask,
}

pub async fn run(args: Args) -> Result<()> {
    let mut session = Session::new(&args.session)?;
    let connection = session.interruptibly(args.connection.connect()).await?;
    let release = Release::new(&connection.cluster, &connection.namespace, &args.name);
    let Some(removal) = session.interruptibly(propose(&args, &release)).await? else {
        // A kill can leave a render without a record.
        if release.has_renders().await? {
            let lock = session.lock(&release).await?;
            if release.read().await?.is_none() {
                lock.guard(release.sweep_renders(None)).await?;
            }
            lock.release().await;
        }
        return not_found(&args, &release);
    };
    session.restart_clock();
    let lock = session.lock(&release).await?;
    let removal = match session.interruptibly(refresh(&args, &release, removal)).await {
        Ok(Some(removal)) => removal,
        other => {
            lock.release().await;
            return other.and_then(|_| not_found(&args, &release));
        }
    };
    remove(&args, &session, &release, lock, removal).await
}

/// Someone may have written the release before we got the lock.
async fn refresh(args: &Args, release: &Release, removal: Removal) -> Result<Option<Removal>> {
    let version = release.read().await?.and_then(|record| record.resource_version);
    if version == removal.record.resource_version { Ok(Some(removal)) } else { propose(args, release).await }
}

fn not_found(args: &Args, release: &Release) -> Result<()> {
    if !args.ignore_not_found {
        bail!("there is no {release}; `tidewright list -A` shows all");
    }
    Ok(())
}

async fn propose(args: &Args, release: &Release) -> Result<Option<Removal>> {
    let Some(record) = release.read().await? else { return Ok(None) };
    let (hooks, mask) = match args.no_hooks || args.orphan || record.policies.delete.keeps_when_owner_goes() {
        true => Default::default(),
        false => revision::delete_hooks(release, &record)
            .await
            .context("cannot prepare the delete hooks, which --no-hooks skips")?,
    };
    let settings = revision::settings_of(release, &record);
    if let Some(person) = Person::find(false).filter(|_| !args.session.yes) {
        let goal = Goal::Remove { settings: &settings, last: hooks.as_ref(), keep_all: args.orphan };
        let mut preview = preview(&release.target(), goal, record.to_inventory(), &mask).await?;
        // The record is in it now, and will not be when its turn comes.
        let home = preview
            .changes
            .iter_mut()
            .find(|change| change.key.is_namespace() && *change.key.name == release.namespace);
        if let Some(home) = home.filter(|home| home.verb == Verb::Orphan && home.detail.is_some()) {
            (home.verb, home.detail) = (Verb::Prune, Some("goes last, unless something else is left in it".to_owned()));
            preview.notes.retain(|note| !note.starts_with(&format!("{} was kept", home.key)));
        }
        person.tell(plan::lines(&preview, false))?;
        person.confirm(&format!("Delete {release}?")).await?;
    }
    Ok(Some(Removal { record, settings, hooks, mask }))
}

async fn remove(args: &Args, session: &Session<'_>, release: &Release, lock: Lock, removal: Removal) -> Result<()> {
    let Removal { mut record, settings, hooks, mask } = removal;
    let mut progress = Progress::start(&[], &record.to_inventory());
    let (mut run, home) = Run::without_home(release, &mut record, &mut progress);
    run.prepare(mask, None, true);
    let goal = |last| Goal::Remove { settings: &settings, last, keep_all: args.orphan };
    let end = run.finish(&lock, goal(hooks.as_ref()), session.stop()).await;
    lock.release().await;
    let mut end = end?;
    if let (End::Settled(_), Some(home)) = (&end, home) {
        // The record is gone, so no later command could finish this.
        let stop = async {
            session.stop().await;
            tokio::time::sleep(TIME_FOR_HOME).await;
        };
        end = Run::unrecorded(release.target(), [home].into_iter().collect(), &mut progress)
            .until(goal(None), stop)
            .await?;
    }
    progress.close();
    session.conclude(release, record.revision, &end, &progress, "is deleted")
}
