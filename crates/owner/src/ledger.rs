//! Stores what a restart would need, before any write to a member.

use std::sync::Arc;

use tidewright_cluster::{Ledger, Listener};
use tidewright_engine::{Inventory, Next, Stage, Unsaved};

use crate::keeper::Keeper;
use crate::pace::Pacer;
use crate::{HeadStore, Moment, Revision, StoreError};

/// For more members, one write of the head weighs little, and shows that a long deletion has begun.
const MOST_DELETED_UNANNOUNCED: usize = 100;

pub(crate) struct RecordFirst<'a, S> {
    /// The owner goes, and has no delete hooks whose turn would have to be remembered.
    pub is_plain_removal: bool,
    pub is_confirmed: bool,
    pub keeper: &'a mut Keeper,
    pub pacer: &'a mut Pacer,
    pub offered: Option<&'a Arc<Revision>>,
    pub store: &'a mut S,
}

impl<S: HeadStore> RecordFirst<'_, S> {
    /// For a plan that has not refused the revision.
    pub fn note_progress(&mut self, next: &Next) {
        let Some(offered) = self.offered else { return };
        self.keeper.take_on(offered, self.store);
        let is_reached = |mark| match next.wait().map(|wait| wait.stage) {
            Some(Stage::Apply(wave) | Stage::Purge(wave)) => wave >= mark,
            _ => true,
        };
        let chronicle = &mut self.keeper.chronicle;
        if offered.desired.point_of_no_return.is_some_and(is_reached)
            && chronicle.course().history.last().is_some_and(|it| !it.past_no_return)
        {
            chronicle.edit(|course| Arc::make_mut(&mut course.history).last_mut().map(|it| it.past_no_return = true));
        }
    }
}

impl<S: HeadStore> Ledger for RecordFirst<'_, S> {
    type Error = StoreError;

    async fn prepare_writes(&mut self, inventory: &Inventory, next: &Next) -> Result<bool, StoreError> {
        self.store.permit_writes().await?;
        self.note_progress(next);
        if inventory.unsaved() != Unsaved::Vital && !self.keeper.chronicle.is_unsaved {
            return Ok(false);
        }
        // The owner's own mark of deletion tells a restart as much. The question guards against a stale view of the
        // owner, as the write would.
        if self.is_plain_removal
            && !self.keeper.chronicle.is_unsaved
            && inventory.len() <= MOST_DELETED_UNANNOUNCED
            && inventory.is_only_unwanted_unsaved()
            && (self.is_confirmed || self.store.confirm_deletion().await?)
        {
            self.is_confirmed = true;
            return Ok(false);
        }
        self.keeper.commit(inventory, self.store, Moment::BeforeWrites).await?;
        self.pacer.reset();
        Ok(true)
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self.store.listener()
    }
}
