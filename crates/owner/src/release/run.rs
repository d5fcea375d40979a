//! Passes over a release until it settles, keeping its record in step.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tidewright_api::{Course, RevisionOutcome};
use tidewright_cluster::{ApiError, Listener, Report, Target};
use tidewright_engine::{Inventory, Next, ObjectKey, Settings, Trouble, Wait};
use tokio::sync::Notify;
use tokio::time::Instant;

use super::{Lock, Record, Release, State};
use crate::patience::Patience;
use crate::{Blobs, Driver, Head, HeadStore, Listing, Moment, News, Revision, Room, StoreError, Terms, Wish};

const LAST_SAVE: Duration = Duration::from_secs(5);

/// Hears how a run goes.
pub trait Observer: Listener + Send {
    /// May ask to hear again after some time, even without news.
    fn passed(&mut self, report: &Report, inventory: &Inventory) -> Option<Duration>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Timeout,
    Interrupt,
}

#[derive(Debug)]
pub enum End {
    /// With the members that are not ready, if the goal does not wait for them.
    Settled(Option<Wait>),
    /// Nothing of the revision was written.
    Refused(Wait),
    /// Waiting longer would not help.
    Failed(Wait),
    /// The caller ended it.
    Stopped(Option<Wait>, Stop),
}

/// One `apply`, `delete` or `test`.
pub struct Run<'a, O> {
    pub driver: Driver,
    /// Ends at a cause that will not pass by itself, though other members are still on their way.
    pub fails_fast: bool,
    target: Target,
    woken: Arc<Notify>,
    store: RecordStore<'a, O>,
    waiting_for: Option<Wait>,
}

struct RecordStore<'a, O> {
    release: &'a Release,
    record: Record,
    /// Otherwise the record only lives in memory.
    is_kept: bool,
    /// As last written by this run.
    message: Option<String>,
    observer: &'a mut O,
}

impl<O: Observer> HeadStore for RecordStore<'_, O> {
    fn head(&self) -> Head {
        self.record.head()
    }

    fn version(&self) -> Option<&str> {
        self.record.resource_version.as_deref()
    }

    fn draft_revision(&mut self, Revision { id, render, .. }: &Revision) {
        (self.record.revision, self.record.inputs, self.record.render) = (id.number, id.digest.clone(), render.clone());
    }

    fn draft_course(&mut self, course: &Course) {
        self.record.course.clone_from(course);
    }

    fn terms(&self) -> Terms {
        let (usual, limit) = (Terms::default(), if self.is_kept { self.record.history_limit } else { Some(0) });
        Terms { history_limit: limit.map_or(usual.history_limit, usize::from), ..usual }
    }

    fn settings(&self) -> Settings {
        self.release.settings(self.record.policies, self.record.revision)
    }

    async fn commit(&mut self, listing: Listing, _: &Inventory, _: Moment) -> Result<(), ApiError> {
        (self.record.inventory, self.record.stored_inventory) = (listing.entries, listing.stored);
        self.message = Some(self.record.message.clone());
        if self.is_kept { self.release.write(&mut self.record).await } else { Ok(()) }
    }

    fn blobs(&self) -> Blobs {
        self.release.blobs()
    }

    fn room(&self) -> Room {
        let room = Room { unannounced: usize::MAX, ..Room::default() };
        if self.is_kept { room } else { Room { bytes: usize::MAX, ..room } }
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self.observer
    }
}

impl<'a, O: Observer> Run<'a, O> {
    /// `record` is the stored one, with the policies and source to come. They are stored only with a revision that the
    /// planner has taken on.
    pub async fn open(release: &'a Release, record: Record, observer: &'a mut O) -> Result<Self, StoreError> {
        let mut run = Self::over(release, release.target(), true, observer);
        run.store.record = record;
        run.driver.open(&mut run.store).await.map(|()| run)
    }

    /// Has the revision stop before it deletes or recreates any other member.
    pub fn destroy_only(&mut self, keys: BTreeSet<ObjectKey>) {
        self.driver.limit = Some(Arc::new(keys));
    }

    /// For objects that no record lists. `release` is never read or written.
    pub fn unrecorded(release: &'a Release, target: Target, observer: &'a mut O) -> Self {
        Self::over(release, target, false, observer)
    }

    fn over(release: &'a Release, target: Target, is_kept: bool, observer: &'a mut O) -> Self {
        let woken = Arc::new(Notify::new());
        let (waker, store) =
            (woken.clone(), RecordStore { release, record: Record::default(), is_kept, message: None, observer });
        let driver = Driver::brief(is_kept, move || waker.notify_one());
        Self { driver, fails_fast: false, target, woken, store, waiting_for: None }
    }

    /// Works under `lock` until the wish is fulfilled, cannot be, or `stop` comes. A finished deletion erases the record.
    pub async fn finish(
        &mut self,
        lock: &Lock,
        wish: Wish<'_>,
        stop: impl Future<Output = Stop>,
    ) -> Result<End, StoreError> {
        let stored = self.store.head();
        let end = lock.guard(self.until(wish, stop)).await?;
        let (is_deletion, release) = (matches!(wish, Wish::Remove { .. }), self.store.release);
        let (state, wait) = match &end {
            End::Refused(_) => {
                if matches!(wish, Wish::Deliver(refused) if refused.render != stored.render) {
                    lock.guard(release.blobs().sweep(&Vec::from_iter(self.store.head().blobs()))).await?;
                }
                return Ok(end);
            }
            // No pass has come far enough to tell whether the revision would be refused.
            End::Stopped(None, _) if self.store.message.is_none() => return Ok(end),
            End::Settled(_) if is_deletion => {
                lock.guard(release.erase(&self.store.record)).await?;
                return Ok(lock.guard(release.clear()).await.map(|()| end)?);
            }
            End::Settled(None) => (State::Ready, None),
            End::Settled(wait) | End::Stopped(wait, _) => (State::Processing, wait.as_ref()),
            End::Failed(wait) => (State::Error, Some(wait)),
        };
        self.store.record.state = if is_deletion { State::Deleting } else { state };
        if self.store.record.state == State::Ready {
            self.store.record.ready_revision = self.store.record.revision;
        }
        self.describe(wait);
        match end {
            _ if is_deletion => {}
            End::Failed(_) => self.driver.conclude(RevisionOutcome::Failed, &self.store.record.message),
            End::Stopped(_, Stop::Timeout) => {
                self.driver.conclude(RevisionOutcome::TimedOut, &self.store.record.message)
            }
            _ => {}
        }
        let save = lock.guard(self.driver.publish(&mut self.store, News::Outcome, 0));
        match end {
            // All that must not be lost is stored already.
            End::Stopped(..) => drop(tokio::time::timeout(LAST_SAVE, save).await),
            _ => drop(save.await?),
        }
        Ok(end)
    }

    pub async fn until(&mut self, wish: Wish<'_>, stop: impl Future<Output = Stop>) -> Result<End, StoreError> {
        if self.store.record.state == State::Ready {
            self.store.record.ready_revision = self.store.record.revision;
        }
        self.store.record.state = if matches!(wish, Wish::Remove { .. }) { State::Deleting } else { State::Processing };
        self.describe(None);
        tokio::select! {
            end = self.steps(wish) => end,
            stop = stop => Ok(End::Stopped(self.waiting_for.take(), stop)),
        }
    }

    async fn steps(&mut self, wish: Wish<'_>) -> Result<End, StoreError> {
        let mut patience = Patience::new(self.fails_fast);
        loop {
            let stepped = self.driver.step(&self.target, wish, &mut self.store, async { None }).await?;
            let Some(report) = stepped.report else { return Ok(End::Settled(None)) };
            let tell_in = self.store.observer.passed(&report, self.driver.inventory());
            let grace_left = patience.left(report.next.wait(), &report.causes, Instant::now());
            let wait = match report.next {
                Next::Settled => return Ok(End::Settled(report.unready)),
                Next::Refused(wait) => return Ok(End::Refused(wait)),
                Next::Wait(wait) => wait,
            };
            if grace_left == Some(Duration::ZERO) || wait.on.iter().any(|it| it.trouble == Trouble::Unapproved) {
                return Ok(End::Failed(wait));
            }
            self.describe(Some(&wait));
            self.waiting_for = Some(wait);
            let is_news = self.store.message.as_ref() != Some(&self.store.record.message);
            let save_in =
                self.driver.publish(&mut self.store, if is_news { News::State } else { News::None }, 0).await?;
            let pause = [report.wake_after, save_in, grace_left, tell_in].into_iter().flatten().min();
            let _ = tokio::time::timeout(pause.unwrap_or(Duration::from_secs(60)), self.woken.notified()).await;
        }
    }

    fn describe(&mut self, wait: Option<&Wait>) {
        let record = &mut self.store.record;
        record.message = wait.map(Wait::to_string).unwrap_or_default();
        record.is_troubled = wait.is_some_and(|wait| wait.trouble() > Trouble::None);
    }
}
