//! An owner's course as this process knows it, and the content that it still has to store.

use std::collections::BTreeSet;
use std::time::Duration;

use tidewright_api::{Course, Shelved};
use tidewright_engine::backoff;
use tokio::time::Instant;

use crate::revision::Revision;
use crate::shelf::Shelf;

#[derive(Default)]
pub(crate) struct Chronicle {
    course: Course,
    /// It must be stored before the next write to a member.
    pub is_unsaved: bool,
    /// The slots that the stored head may point at.
    busy: BTreeSet<i32>,
    /// The packed preview of the pending plan.
    pub unshelved_plan: Option<Vec<u8>>,
    failure: Option<Box<Failure>>,
}

struct Failure {
    message: String,
    count: u32,
    retry_at: Instant,
}

fn slots(course: &Course) -> impl Iterator<Item = i32> {
    let contents =
        course.history.iter().map(|entry| &entry.content).chain(course.pending_plan.iter().map(|it| &it.content));
    contents.flatten().map(|content| content.slot)
}

impl Chronicle {
    pub fn course(&self) -> &Course {
        &self.course
    }

    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Course) -> T) -> T {
        let before = self.course.clone();
        let result = change(&mut self.course);
        // An untouched history is the same allocation, and need not be compared.
        let Course { history, rollback, rollback_request, pending_plan } = &self.course;
        self.is_unsaved |= (rollback, rollback_request, pending_plan)
            != (&before.rollback, &before.rollback_request, &before.pending_plan)
            || (!std::sync::Arc::ptr_eq(history, &before.history) && *history != before.history);
        result
    }

    /// For when someone else may have written the head.
    pub fn rebase(&mut self, stored: Course) {
        self.busy.extend(slots(&stored));
        if !self.is_unsaved {
            self.course = stored;
        }
    }

    pub fn mark_stored(&mut self) {
        (self.is_unsaved, self.busy) = (false, slots(&self.course).collect());
    }

    /// Why content is not stored, and how long until that is tried again.
    pub fn failure(&self) -> Option<(&str, Duration)> {
        self.failure.as_ref().map(|it| (&*it.message, it.retry_at.saturating_duration_since(Instant::now())))
    }

    /// Never fails: a quota on Secrets, or a webhook that is down, must not stop the delivery that would mend it.
    pub async fn shelve(&mut self, current: Option<&Revision>, shelf: impl Fn() -> Shelf, keeps_manifests: bool) {
        if self.failure().is_some_and(|(_, left)| !left.is_zero()) {
            return;
        }
        let count = self.failure.take().map_or(1, |earlier| earlier.count + 1);
        if let Err(message) = self.try_to_shelve(current, shelf, keeps_manifests).await {
            let retry_at = Instant::now() + backoff(Duration::from_secs(1), count, Duration::from_secs(300));
            self.failure = Some(Box::new(Failure { message, count, retry_at }));
        }
    }

    async fn try_to_shelve(
        &mut self,
        current: Option<&Revision>,
        shelf: impl Fn() -> Shelf,
        keeps_manifests: bool,
    ) -> Result<(), String> {
        if let Some(Revision { id, origin, unshelved, .. }) = current {
            let is_due = self.course.history.last().is_some_and(|last| {
                (last.revision, &last.objects) == (id.number, &origin.objects)
                    && last.content.is_none()
                    && keeps_manifests
            });
            let packed = unshelved.lock().clone();
            if let Some(packed) = packed.filter(|_| is_due) {
                let content = Some(self.put(&shelf(), &packed).await?);
                self.edit(|course| {
                    std::sync::Arc::make_mut(&mut course.history).last_mut().map(|it| it.content = content)
                });
            }
            unshelved.lock().take();
        }
        if let Some(packed) = self.unshelved_plan.clone().filter(|_| self.course.pending_plan.is_some()) {
            let content = Some(self.put(&shelf(), &packed).await?);
            self.edit(|course| course.pending_plan.as_mut().map(|plan| plan.content = content));
        }
        self.unshelved_plan = None;
        Ok(())
    }

    async fn put(&mut self, shelf: &Shelf, packed: &[u8]) -> Result<Shelved, String> {
        let slot = (0..).find(|slot| !self.busy.contains(slot)).unwrap_or_default();
        let failed = |error| format!("the history cannot be stored in namespace {}: {error}", shelf.namespace());
        let shelved = shelf.put(slot, packed).await.map_err(failed)?;
        self.busy.insert(slot);
        Ok(shelved)
    }
}
