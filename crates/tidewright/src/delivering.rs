//! Takes a release through one revision, for `apply` and `rollback`.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use tidewright_cluster::Listener;
use tidewright_engine::{Action, Entry, ObjectKey};
use tidewright_owner::Wish;
use tidewright_owner::release::{End, Lock, Release, Run};

use crate::connection::user_name;
use crate::revision::Proposal;
use crate::session::Session;
use crate::terminal::counted;
use crate::terminal::progress::Progress;

#[derive(Default)]
pub struct Manner {
    pub fails_fast: bool,
    /// A member that had to be created before the record could be.
    pub new_home: Option<Entry>,
    pub destroys_only: Option<BTreeSet<ObjectKey>>,
}

pub struct Delivered {
    pub end: End,
    pub number: i64,
    rollback_to: i64,
    objects: usize,
    progress: Progress,
}

pub async fn deliver(
    session: &mut Session<'_>,
    (release, lock): (&Release, &Lock),
    proposal: Proposal,
    manner: Manner,
) -> Result<Delivered> {
    let Proposal { record, inventory, mut revision, is_new, packed, .. } = proposal;
    if is_new && revision.origin.started_by.is_empty() {
        let user = session.interruptibly(async { Ok(user_name(&release.target().cluster).await) }).await?;
        revision.origin.started_by = user.unwrap_or_else(|_| "unknown".to_owned());
    }
    let prunable = inventory.iter().filter(|entry| !revision.desired.is_sure_to_spare(entry));
    let mut progress = Progress::start(&revision.desired.due(&inventory), prunable);
    revision.warnings.iter().for_each(|warning| progress.warned(warning));
    let new_home = manner.new_home.filter(|home| inventory.get(&home.key).is_none());
    new_home.iter().for_each(|home| progress.member_changed(&home.key, &home.version, None, Action::Created));
    drop(inventory);
    let mut run = Run::open(release, record, &mut progress).await?;
    run.fails_fast = manner.fails_fast;
    manner.destroys_only.into_iter().for_each(|keys| run.destroy_only(keys));
    new_home.into_iter().for_each(|home| run.driver.inventory_mut().insert(home));
    if !is_new {
        run.driver.inventory_mut().retry_failed_hooks();
    }
    if let Some(packed) = packed {
        revision.render = Some(lock.guard(run.driver.store_render(release.blobs(), &packed)).await?);
    }
    let revision = Arc::new(revision);
    let end = run.finish(lock, Wish::Deliver(&revision), session.stop()).await?;
    let objects = run.driver.inventory().len();
    drop(run);
    progress.close();
    session.investigate(&release.target().client, &end, &progress, &revision).await;
    Ok(Delivered { end, number: revision.id.number, rollback_to: revision.origin.rollback_to, objects, progress })
}

impl Delivered {
    pub fn conclude(&self, session: &Session, release: &Release) -> Result<()> {
        let state = if matches!(self.end, End::Settled(None)) { "ready" } else { "applied" };
        let changed: HashSet<_> = self.progress.deeds.iter().map(|(key, _)| key).collect();
        let back = if self.rollback_to > 0 { format!(" (back to {})", self.rollback_to) } else { String::new() };
        let (objects, changes) = (counted(self.objects, "object"), counted(changed.len(), "change"));
        let success = format!("is {state}: revision {}{back}, {objects}, {changes}", self.number);
        session.conclude(release, self.number, &self.end, &self.progress, &success)
    }
}
