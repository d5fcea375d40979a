//! What the driver remembers, and how that gets stored.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tidewright_api::{Blob, Course, RevisionOutcome};
use tidewright_cluster::{Delivery, Report, Target};
use tidewright_engine::lifecycle::{Offer, RevisionId};
use tidewright_engine::{Desired, Goal, Inventory, Mask, Next, ObjectKey, Settings, Unsaved};
use tokio::time::Instant;

use crate::approval::Gate;
use crate::keeper::Keeper;
use crate::ledger::RecordFirst;
use crate::pace::Pacer;
use crate::vigil::Vigil;
use crate::{Blobs, HeadStore, Moment, News, Revision, Rollouts, Shelf, StoreError, Use, history};

/// The last revision that was taken out of the history.
pub(super) struct Revived {
    pub asked: (RevisionId, Use, Settings),
    pub at: Instant,
    pub answer: Result<Arc<Revision>, String>,
}

pub struct Driver {
    pub(super) delivery: Delivery,
    pub(super) keeper: Keeper,
    pacer: Pacer,
    tried: Offer,
    pub(super) gate: Gate,
    /// What a command's saved plan destroys.
    pub(crate) limit: Option<Arc<BTreeSet<ObjectKey>>>,
    /// A command judges its revision by itself.
    pub(super) is_brief: bool,
    pub(super) vigil: Option<Box<Vigil>>,
    pub(super) revived: Option<Box<Revived>>,
    /// No further change of the inventory is to be expected.
    is_at_rest: bool,
    has_new_cause: bool,
}

impl Driver {
    /// `clock` must keep pace with the runtime's timers. `wake` is called when a member changes, and must not block.
    pub fn new(clock: fn() -> Timestamp, rollouts: &Rollouts, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::over(Delivery::new(clock, false, wake), Keeper::new(clock, false), rollouts, false)
    }

    /// For a command, which ends once its owner has settled. It `must_sweep` if it may follow one that was killed.
    pub(crate) fn brief(must_sweep: bool, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::over(
            Delivery::new(Timestamp::now, true, wake),
            Keeper::new(Timestamp::now, must_sweep),
            &Rollouts::default(),
            true,
        )
    }

    fn over(delivery: Delivery, keeper: Keeper, rollouts: &Rollouts, is_brief: bool) -> Self {
        Self {
            delivery,
            keeper,
            pacer: Pacer::among(rollouts),
            tried: Offer::Nothing,
            gate: Gate::default(),
            limit: None,
            is_brief,
            vigil: None,
            revived: None,
            is_at_rest: false,
            has_new_cause: false,
        }
    }

    pub fn inventory(&self) -> &Inventory {
        self.delivery.inventory()
    }

    /// For taking over from another operator, and for retrying hooks.
    pub fn inventory_mut(&mut self) -> &mut Inventory {
        self.delivery.situation().inventory_mut()
    }

    /// The newest revision that the inventory took on, if this process has its manifests.
    pub fn current(&self) -> Option<&Arc<Revision>> {
        self.keeper.current.as_ref()
    }

    pub fn course(&self) -> &Course {
        self.keeper.chronicle.course()
    }

    pub fn is_course_stored(&self) -> bool {
        !self.keeper.chronicle.is_unsaved
    }

    /// The id of a plan whose approval has served its purpose. Each is told once.
    pub fn take_spent_approval(&mut self) -> Option<String> {
        let is_stored = self.is_course_stored();
        self.keeper.spent_approval.take_if(|_| is_stored)
    }

    /// Whether the stored inventory is gone. No step is taken until [`Self::rebuild`] has given another.
    pub fn is_inventory_lost(&self) -> bool {
        self.keeper.is_inventory_lost
    }

    pub fn rebuild(&mut self, found: &Inventory) {
        self.keeper.is_inventory_lost = false;
        self.inventory_mut().replace(found);
    }

    /// Has the next step check every member by a dry run, as at the reapply interval.
    pub fn request_check(&mut self) {
        self.delivery.request_check();
        self.gate.doubt();
        self.revived.take_if(|revived| revived.answer.is_err());
    }

    /// Takes in what is stored, if anyone else may have written it.
    pub async fn open(&mut self, store: &mut impl HeadStore) -> Result<(), StoreError> {
        self.keeper.open(self.delivery.situation(), store).await
    }

    /// It counts once a revision that names it is taken on.
    pub async fn store_render(&mut self, blobs: Blobs, packed: &[u8]) -> Result<Blob, StoreError> {
        let render = self.keeper.store_blob(blobs, "render", packed).await?;
        Ok(self.keeper.newest_render.insert(render).clone())
    }

    pub(super) fn start(&mut self, offer: Offer, store: &impl HeadStore) {
        self.delivery.start(offer.start(&store.head().revision, &self.tried));
        self.tried = offer;
    }

    pub(crate) fn conclude(&mut self, outcome: RevisionOutcome, diagnosis: &str) {
        self.keeper.chronicle.edit(|course| history::conclude(course, outcome, diagnosis));
    }

    pub(super) async fn pass(
        &mut self,
        target: &Target,
        goal: Goal<'_>,
        mask: &Mask,
        offered: Option<&Arc<Revision>>,
        store: &mut impl HeadStore,
    ) -> Result<Report, StoreError> {
        let has_hooks = |last: &Desired| !(last.pre_delete.is_empty() && last.post_delete.is_empty());
        let is_plain_removal = matches!(goal, Goal::Remove { last, .. } if !last.is_some_and(has_hooks));
        let mut ledger = RecordFirst {
            is_plain_removal,
            is_confirmed: false,
            keeper: &mut self.keeper,
            pacer: &mut self.pacer,
            offered,
            store,
        };
        let report = self.delivery.pass(target, goal, mask, &mut ledger).await?;
        // A revision that is refused does not count, so an install is never taken for an upgrade.
        if !matches!(report.next, Next::Refused(_)) {
            ledger.note_progress(&report.next);
        }
        self.has_new_cause |= report.has_new_cause;
        self.is_at_rest = report.next == Next::Settled && report.unready.is_none();
        Ok(report)
    }

    /// Commits what the owner has drafted, with the inventory. Progress may wait, and this then says for how long.
    pub async fn publish(
        &mut self,
        store: &mut impl HeadStore,
        news: News,
        backlog: usize,
    ) -> Result<Option<Duration>, StoreError> {
        let news = news.max(match self.delivery.inventory().unsaved() {
            _ if std::mem::take(&mut self.has_new_cause) && news != News::None => News::Outcome,
            _ if !self.is_course_stored() => News::Outcome,
            Unsaved::Vital => News::Outcome,
            Unsaved::Nothing if !self.keeper.is_revision_unsaved => News::None,
            _ if self.is_at_rest => News::Outcome,
            _ => News::Detail,
        });
        if let Some(pause) = self.pacer.pause(news, self.delivery.inventory().len(), backlog) {
            return Ok(Some(pause));
        }
        self.pacer.reset();
        if news != News::None {
            self.commit(store, Moment::Report).await?;
            if self.keeper.must_sweep
                && let Err(error) = self.keeper.sweep(&store.head(), store.blobs()).await
            {
                tracing::warn!(%error, "cannot delete blobs that are needed no longer");
            }
        }
        Ok(None)
    }

    async fn commit(&mut self, store: &mut impl HeadStore, moment: Moment) -> Result<(), StoreError> {
        self.keeper.commit(self.delivery.inventory(), store, moment).await?;
        self.delivery.situation().mark_stored();
        Ok(())
    }

    /// Forgets the members, wherever they are, and deletes the blobs. The caller has taken the render out of the head's
    /// draft. The head goes first, so that it never points at a blob that is gone.
    pub async fn vacate(&mut self, store: &mut impl HeadStore, must_commit: bool) -> Result<(), StoreError> {
        let keeper = &mut self.keeper;
        let has_render =
            keeper.newest_render.take().is_some() | keeper.current.take().is_some_and(|it| it.render.is_some());
        let has_blobs = keeper.must_sweep || has_render || store.head().listing.stored.is_some();
        // Otherwise the garbage collector deletes the history.
        let is_orphaning = matches!(self.tried, Offer::Removal { keep_all: true, .. });
        (keeper.is_revision_unsaved, self.tried) = (false, Offer::Nothing);
        self.rebuild(&Inventory::default());
        if has_blobs || must_commit {
            self.keeper.chronicle.edit(|course| *course = Course::default());
            self.commit(store, Moment::BeforeWrites).await?;
            self.keeper.sweep(&store.head(), store.blobs()).await?;
        }
        if is_orphaning && let Err(error) = Shelf::from(store.blobs()).clear().await {
            tracing::warn!(%error, "cannot delete the history");
        }
        Ok(())
    }
}
