//! Passes over a release until it settles, keeping its record in step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewright_engine::{Action, Entry, Goal, Inventory, Mask, Next, ObjectKey, Trouble, Wait};
use tokio::sync::Notify;

use super::{Lock, Record, Release, State};
use crate::{ApiError, Delivery, Ledger, Report, Target};

/// Time for what the release has just written, such as a role binding, to take effect.
const GRACE: Duration = Duration::from_secs(3);
/// Refusals that end without anyone's help.
const PASSING: [&str; 5] =
    ["failed calling webhook", "did not answer", "does not serve", "Internal error", "is being terminated"];
/// What a restart does not need is stored no more often than this.
const BETWEEN_SAVES: Duration = Duration::from_secs(2);
const LAST_SAVE: Duration = Duration::from_secs(5);

/// Hears how a run goes.
pub trait Observer: Send {
    fn changed(&mut self, key: &ObjectKey, action: Action);
    fn warned(&mut self, warning: &str);
    fn passed(&mut self, report: &Report, inventory: &Inventory);
}

#[derive(Debug)]
pub enum End {
    /// With the members that are not ready, if the goal does not wait for them.
    Settled(Option<Wait>),
    /// Nothing of the revision was written.
    Refused(Wait),
    /// All that is waited for has failed.
    Failed(Wait),
    /// The caller ended it.
    Stopped(Option<Wait>),
}

/// One `apply`, `delete` or `test`.
pub struct Run<'a, O> {
    delivery: Delivery,
    target: Target,
    woken: Arc<Notify>,
    book: Book<'a, O>,
    waiting_for: Option<Wait>,
}

struct Book<'a, O> {
    /// Absent when nothing is to be recorded.
    record: Option<(&'a Release, &'a mut Record)>,
    unsaved_render: Option<Vec<u8>>,
    /// Recorded, but hidden from the planner.
    set_aside: Option<Entry>,
    saved_at: Option<Instant>,
    observer: &'a mut O,
}

impl<O: Observer> Ledger for Book<'_, O> {
    async fn store(&mut self, inventory: &Inventory) -> Result<(), ApiError> {
        let Some((release, record)) = &mut self.record else { return Ok(()) };
        if let (Some(kept), Some(packed)) = (&record.render, &self.unsaved_render) {
            release.write_render(kept, packed).await?;
        }
        self.unsaved_render = None;
        record.inventory = inventory.iter().chain(&self.set_aside).cloned().collect();
        release.write(record).await?;
        self.saved_at = Some(Instant::now());
        Ok(())
    }

    fn member_changed(&mut self, key: &ObjectKey, _: &str, _: Option<&str>, action: Action) {
        self.observer.changed(key, action);
    }

    fn warned(&mut self, warning: &str) {
        self.observer.warned(warning);
    }
}

impl<'a, O: Observer> Run<'a, O> {
    /// `record` describes the revision to come, and is stored only once the planner has taken that on.
    pub fn new(release: &'a Release, record: &'a mut Record, observer: &'a mut O) -> Self {
        let inventory = record.to_inventory();
        Self::over(release.target(), Some((release, record)), inventory, observer)
    }

    /// Over members that no record lists.
    pub fn unrecorded(target: Target, members: Inventory, observer: &'a mut O) -> Self {
        Self::over(target, None, members, observer)
    }

    fn over(
        target: Target,
        record: Option<(&'a Release, &'a mut Record)>,
        members: Inventory,
        observer: &'a mut O,
    ) -> Self {
        let woken = Arc::new(Notify::new());
        let waker = woken.clone();
        let book = Book { record, unsaved_render: None, set_aside: None, saved_at: None, observer };
        Self {
            delivery: Delivery::new(members, move || waker.notify_one()).brief(),
            target,
            woken,
            book,
            waiting_for: None,
        }
    }

    /// For a deletion. The Namespace that holds the record can only go after it, so it is returned and not touched.
    pub fn without_home(release: &'a Release, record: &'a mut Record, observer: &'a mut O) -> (Self, Option<Entry>) {
        let key = ObjectKey::of_namespace(&release.namespace);
        let home = record.inventory.extract_if(.., |entry| entry.key == key).next();
        let mut run = Self::new(release, record, observer);
        run.book.set_aside.clone_from(&home);
        (run, home)
    }

    /// `render` is what the record's `render` is to hold. A new revision gives failed Jobs that are gone another run.
    pub fn prepare(&mut self, mask: Mask, render: Option<Vec<u8>>, is_new_revision: bool) {
        (self.delivery.mask, self.book.unsaved_render) = (mask, render);
        if is_new_revision {
            self.delivery.start_afresh();
        }
    }

    /// Works under `lock` until the goal is reached, cannot be, or `stop` comes. A finished deletion erases the record.
    pub async fn finish(mut self, lock: &Lock, goal: Goal<'_>, stop: impl Future) -> Result<End, ApiError> {
        let end = lock.guard(self.until(goal, stop)).await?;
        let is_deletion = matches!(goal, Goal::Remove { .. });
        let (state, wait) = match &end {
            End::Refused(_) => return Ok(end),
            // No pass has come far enough to tell whether the revision would be refused.
            End::Stopped(None) if self.book.saved_at.is_none() => return Ok(end),
            End::Settled(None) => (State::Ready, None),
            End::Settled(wait) | End::Stopped(wait) => (State::Processing, wait.as_ref()),
            End::Failed(wait) => (State::Error, Some(wait)),
        };
        self.describe(if is_deletion { State::Deleting } else { state }, wait);
        if matches!(end, End::Stopped(_)) {
            // All that must not be lost is stored already.
            let _ = tokio::time::timeout(LAST_SAVE, lock.guard(self.save())).await;
        } else if let (true, End::Settled(_), Some((release, record))) = (is_deletion, &end, &self.book.record) {
            lock.guard(release.erase(record)).await?;
            lock.guard(release.sweep_renders(None)).await?;
        } else {
            lock.guard(self.save()).await?;
            if let Some((release, record)) = &self.book.record {
                lock.guard(release.sweep_renders(record.render.as_ref())).await?;
            }
        }
        Ok(end)
    }

    pub async fn until(&mut self, goal: Goal<'_>, stop: impl Future) -> Result<End, ApiError> {
        self.describe(if matches!(goal, Goal::Remove { .. }) { State::Deleting } else { State::Processing }, None);
        tokio::select! {
            end = self.passes(goal) => end,
            _ = stop => Ok(End::Stopped(self.waiting_for.take())),
        }
    }

    async fn passes(&mut self, goal: Goal<'_>) -> Result<End, ApiError> {
        let mut failing_since = None;
        loop {
            let report = self.delivery.pass(&self.target, goal, &mut self.book).await?;
            self.book.observer.passed(&report, self.delivery.inventory());
            let wait = match report.next {
                Next::Settled => return Ok(End::Settled(report.unready)),
                Next::Refused(wait) => return Ok(End::Refused(wait)),
                Next::Wait(wait) => wait,
            };
            failing_since = is_hopeless(&wait).then(|| failing_since.unwrap_or_else(Instant::now));
            if failing_since.is_some_and(|since| since.elapsed() >= GRACE) {
                return Ok(End::Failed(wait));
            }
            let is_news = self.book.record.as_ref().is_some_and(|(_, record)| record.message != wait.to_string());
            let is_due = self.book.saved_at.is_none_or(|at| at.elapsed() >= BETWEEN_SAVES);
            self.waiting_for = Some(wait.clone());
            let mut pause = report.wake_after.unwrap_or(Duration::from_secs(60));
            if (is_news && is_due) || self.delivery.inventory().must_be_stored(self.delivery.stored()) {
                self.book.record.iter_mut().for_each(|(_, record)| record.message = wait.to_string());
                self.save().await?;
            } else if is_news {
                pause = pause.min(BETWEEN_SAVES);
            }
            let pause = failing_since.map_or(pause, |since| pause.min(GRACE.saturating_sub(since.elapsed())));
            let _ = tokio::time::timeout(pause, self.woken.notified()).await;
        }
    }

    fn describe(&mut self, state: State, wait: Option<&Wait>) {
        if let Some((_, record)) = &mut self.book.record {
            (record.state, record.message) = (state, wait.map(Wait::to_string).unwrap_or_default());
        }
    }

    async fn save(&mut self) -> Result<(), ApiError> {
        self.book.store(self.delivery.inventory()).await?;
        self.delivery.mark_stored();
        Ok(())
    }
}

/// While anything else is still on its way, a failure may only be for want of it.
fn is_hopeless(wait: &Wait) -> bool {
    let may_pass = |detail: &str| PASSING.iter().any(|words| detail.contains(words));
    wait.on.iter().all(|blocker| blocker.trouble >= Trouble::Failed && !may_pass(&blocker.detail))
}
