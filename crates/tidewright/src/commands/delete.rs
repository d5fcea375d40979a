//! `tidewright delete`

use anyhow::{Context, Result, bail};
use tidewright_cluster::preview::{Verb, preview};
use tidewright_engine::lifecycle::Start;
use tidewright_engine::{Goal, Inventory, ObjectKey, Settings};
use tidewright_owner::release::{End, Lock, Record, Release, Run};
use tidewright_owner::{Revision, Wish};

use crate::session::{self, Session};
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
    inventory: Inventory,
    hooks: Option<Revision>,
}

pub async fn run(args: Args) -> Result<()> {
    let mut session = Session::new(&args.session)?;
    let connection = session.interruptibly(args.connection.connect()).await?;
    let release = Release::new(&connection.cluster, &connection.namespace, &args.name);
    let Some(removal) = session.interruptibly(propose(&args, &release)).await? else {
        // A kill can leave a render without a record.
        if !release.blobs().parts().await?.is_empty() || !release.shelf().parts().await?.is_empty() {
            let lock = session.lock(&release).await?;
            if release.read().await?.is_none() {
                lock.guard(release.clear()).await?;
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
    let hooks = match args.no_hooks || args.orphan || record.policies.delete.keeps_when_owner_goes() {
        true => None,
        false => revision::delete_hooks(release, &record)
            .await
            .context("cannot prepare the delete hooks, which --no-hooks skips")?,
    };
    let (settings, inventory) = (release.settings(record.policies, record.revision), release.inventory(&record).await?);
    if let Some(person) = Person::find(false).filter(|_| !args.session.yes) {
        let goal =
            Goal::Remove { settings: &settings, last: hooks.as_ref().map(|it| &it.desired), keep_all: args.orphan };
        let mask = hooks.as_ref().map(|it| it.mask.clone()).unwrap_or_default();
        let mut preview = preview(&release.target(), (goal, Start::WithRetries), inventory.clone(), &mask).await?;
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
    Ok(Some(Removal { record, settings, inventory, hooks }))
}

async fn remove(args: &Args, session: &Session<'_>, release: &Release, lock: Lock, removal: Removal) -> Result<()> {
    let Removal { record, settings, inventory, hooks } = removal;
    let is_from_helm = record.is_from_helm;
    let (number, mut progress) = (record.revision, Progress::start(&[], inventory.iter()));
    drop(inventory);
    // The Namespace that holds the record can only go after it.
    let home = ObjectKey::of_namespace(&release.namespace);
    let sparing_home = Settings { record_namespace: Some(home.clone()), ..settings.clone() };
    let wish = |settings, last| Wish::Remove { settings, last, keep_all: args.orphan };
    let removed = async {
        let mut run = Run::open(release, record, &mut progress).await?;
        let end = run.finish(&lock, wish(&sparing_home, hooks.as_ref()), session.stop()).await?;
        anyhow::Ok((end, run.driver.inventory().get(&home).cloned()))
    };
    let removed = removed.await;
    lock.release().await;
    let (mut end, home) = removed?;
    if is_from_helm && matches!(end, End::Settled(_)) {
        crate::import::helm_release::storage(release).forget(&release.target().cluster).await?;
    }
    if let (End::Settled(_), Some(home)) = (&end, home) {
        // The record is gone, so no later command could finish this.
        let stop = async {
            let stop = session.stop().await;
            tokio::time::sleep(TIME_FOR_HOME).await;
            stop
        };
        let mut run = Run::unrecorded(release, release.target(), &mut progress);
        run.driver.inventory_mut().insert(home);
        end = run.until(wish(&settings, None), stop).await?;
    }
    progress.close();
    session.conclude(release, number, &end, &progress, "is deleted")
}
