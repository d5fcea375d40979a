//! Takes one owner from what it wishes for to what is delivered and stored.
//!
//! Each time that it is woken, the owner calls [`Driver::open`], [`Driver::step`] and [`Driver::publish`]. Any of them
//! may be cancelled, and the process may die: every object that may have been created is in the stored inventory.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tidewright_api::Blob;
use tidewright_cluster::{Delivery, Ledger, Listener, Report, Target};
use tidewright_engine::lifecycle::{Decision, Offer, Past, Start, decide};
use tidewright_engine::{Goal, Inventory, Mask, Next, Settings, Unsaved};

use crate::keeper::Keeper;
use crate::pace::Pacer;
use crate::{Blobs, HeadStore, Moment, News, Revision, Rollouts, StoreError};

#[derive(Clone, Copy)]
pub enum Wish<'a> {
    Deliver(&'a Arc<Revision>),
    /// There is no usable revision.
    Hold,
    /// `last` brings the delete hooks.
    Remove {
        settings: &'a Settings,
        last: Option<&'a Revision>,
        keep_all: bool,
    },
}

#[derive(Default)]
pub struct Stepped {
    /// On the wish. Absent for [`Wish::Hold`].
    pub report: Option<Report>,
    /// On the repair of the current revision, while no newer one can be delivered.
    pub held: Option<Report>,
}

pub struct Driver {
    delivery: Delivery,
    keeper: Keeper,
    pacer: Pacer,
    tried: Offer,
    /// No further change of the inventory is to be expected.
    is_at_rest: bool,
    has_new_cause: bool,
}

impl Driver {
    /// `clock` must keep pace with the runtime's timers. `wake` is called when a member changes, and must not block.
    pub fn new(clock: fn() -> Timestamp, rollouts: &Rollouts, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::over(Delivery::new(clock, false, wake), Keeper::new(clock, false), rollouts)
    }

    /// For a command, which ends once its owner has settled. It `must_sweep` if it may follow one that was killed.
    pub(crate) fn brief(must_sweep: bool, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::over(
            Delivery::new(Timestamp::now, true, wake),
            Keeper::new(Timestamp::now, must_sweep),
            &Rollouts::default(),
        )
    }

    fn over(delivery: Delivery, keeper: Keeper, rollouts: &Rollouts) -> Self {
        Self {
            delivery,
            keeper,
            pacer: Pacer::among(rollouts),
            tried: Offer::Nothing,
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

    /// Works until the wish is fulfilled or has to be waited for. `recall` is awaited only if the current revision has
    /// to be kept in repair, and this process has not delivered it.
    pub async fn step(
        &mut self,
        target: &Target,
        wish: Wish<'_>,
        store: &mut impl HeadStore,
        recall: impl Future<Output = Option<Arc<Revision>>>,
    ) -> Result<Stepped, StoreError> {
        if self.is_inventory_lost() {
            return Err(StoreError::Blob("the stored inventory is missing or damaged".to_owned()));
        }
        let offer = match wish {
            Wish::Deliver(revision) => Offer::Revision(revision.id.clone()),
            Wish::Hold => Offer::Nothing,
            Wish::Remove { settings, keep_all, .. } => Offer::Removal { keep_all, foreground: settings.foreground },
        };
        let (mut report, no_secrets) = (None, Mask::default());
        loop {
            let past = Past { current: &store.head().revision, tried: &self.tried, is_refused: report.is_some() };
            match (decide(past, &offer), wish) {
                (Decision::Deliver(start), Wish::Deliver(revision)) => {
                    self.start(start, &offer);
                    self.keeper.newest_render.clone_from(&revision.render);
                    let goal = Goal::Deliver(&revision.desired);
                    let passed = report.insert(self.pass(target, goal, &revision.mask, Some(revision), store).await?);
                    // A revision that wrote nothing does not count, so an install is never taken for an upgrade.
                    if !matches!(passed.next, Next::Refused(_)) {
                        self.keeper.take_on(revision, store);
                        return Ok(Stepped { report, held: None });
                    }
                }
                (Decision::Remove(start), Wish::Remove { settings, last, keep_all }) => {
                    self.start(start, &offer);
                    let goal = Goal::Remove { settings, last: last.map(|last| &last.desired), keep_all };
                    let report =
                        self.pass(target, goal, last.map_or(&no_secrets, |last| &last.mask), None, store).await?;
                    return Ok(Stepped { report: Some(report), held: None });
                }
                _ => break,
            }
        }
        if self.keeper.current.is_none() {
            self.keeper.current = recall.await;
        }
        let Some(current) = self.keeper.current.clone() else { return Ok(Stepped { report, held: None }) };
        let held = self.pass(target, Goal::Hold(&current.desired), &current.mask, None, store).await?;
        Ok(Stepped { report, held: Some(held) })
    }

    fn start(&mut self, start: Start, offer: &Offer) {
        self.delivery.start(start);
        self.tried.clone_from(offer);
    }

    async fn pass(
        &mut self,
        target: &Target,
        goal: Goal<'_>,
        mask: &Mask,
        offered: Option<&Arc<Revision>>,
        store: &mut impl HeadStore,
    ) -> Result<Report, StoreError> {
        let mut ledger = RecordFirst { keeper: &mut self.keeper, pacer: &mut self.pacer, offered, store };
        let report = self.delivery.pass(target, goal, mask, &mut ledger).await?;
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
        (keeper.is_revision_unsaved, self.tried) = (false, Offer::Nothing);
        self.rebuild(&Inventory::default());
        if has_blobs || must_commit {
            self.commit(store, Moment::BeforeWrites).await?;
            self.keeper.sweep(&store.head(), store.blobs()).await?;
        }
        Ok(())
    }
}

/// Stores what a restart would need, before any write to a member.
struct RecordFirst<'a, S> {
    keeper: &'a mut Keeper,
    pacer: &'a mut Pacer,
    offered: Option<&'a Arc<Revision>>,
    store: &'a mut S,
}

impl<S: HeadStore> Ledger for RecordFirst<'_, S> {
    type Error = StoreError;

    async fn prepare_writes(&mut self, inventory: &Inventory) -> Result<bool, StoreError> {
        self.store.permit_writes().await?;
        if inventory.unsaved() != Unsaved::Vital {
            return Ok(false);
        }
        self.offered.inspect(|offered| self.keeper.take_on(offered, self.store));
        self.keeper.commit(inventory, self.store, Moment::BeforeWrites).await?;
        self.pacer.reset();
        Ok(true)
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self.store.listener()
    }
}
