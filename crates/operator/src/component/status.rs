//! The one place where a Component's status is written.

use std::time::Duration;

use tidewright_api::core::{Component, ComponentStatus, Condition, ConditionStatus, State};
use tidewright_cluster::{ApiError, Delivery, Ledger};
use tidewright_engine::{Action, Inventory, Note, ObjectKey, some_of};

use super::outcome::Outcome;
use super::progress::{Crowd, Unshown};
use crate::runtime::{Handle, Journal, now, sooner};

const READY: &str = "Ready";
const DRIFTED: &str = "Drifted";

pub struct StatusWriter<'a> {
    pub handle: Handle<'a, Component>,
    /// What the next write will say, apart from the inventory.
    pub draft: ComponentStatus,
    pub journal: &'a mut Journal,
    pub unshown: &'a mut Option<Unshown>,
    pub crowd: &'a Crowd,
}

impl Ledger for StatusWriter<'_> {
    async fn store(&mut self, inventory: &Inventory) -> Result<(), ApiError> {
        let (written, generation) = (self.written(), self.draft.observed_generation);
        let is_deleted = self.handle.latest.metadata.deletion_timestamp.is_some();
        if is_deleted && written.state != Some(State::Deleting) {
            self.set_state(State::Deleting, "DeletionProcessing", "deleting the members".to_owned());
        } else if !is_deleted && self.is_new_revision(&written) {
            self.set_state(State::Processing, "Processing", format!("applying revision {}", self.draft.revision));
            self.draft.processing_since.get_or_insert_with(now);
        } else {
            // The conditions still speak of the inputs that they were written for.
            self.draft.observed_generation = written.observed_generation;
        }
        let result = self.write(inventory).await;
        self.draft.observed_generation = generation;
        result
    }

    fn warned(&mut self, warning: &str) {
        self.journal.tell(true, "ServerWarning", warning);
    }

    fn took_from_helm(&mut self, warning: &str) {
        self.journal.tell(true, "AdoptedFromHelm", warning);
    }

    fn member_changed(&mut self, key: &ObjectKey, version: &str, uid: Option<&str>, action: Action) {
        self.journal.member_changed(key, version, uid, action);
    }
}

impl StatusWriter<'_> {
    /// The stored status, without its inventory.
    fn written(&self) -> ComponentStatus {
        ComponentStatus { inventory: Vec::new(), ..self.handle.latest.status.clone().unwrap_or_default() }
    }

    fn is_new_revision(&self, written: &ComponentStatus) -> bool {
        written.last_processing_digest != self.draft.last_processing_digest
    }

    /// Writes the outcome if it tells anything new, and returns when to pass again.
    pub async fn finish(
        &mut self,
        outcome: Outcome,
        delivery: &mut Delivery,
        timeout: Duration,
        backlog: usize,
    ) -> Result<Option<Duration>, ApiError> {
        if outcome.is_old_news {
            return Ok(outcome.again_after);
        }
        let written = self.written();
        let again_after = self.draft_outcome(outcome, &written, timeout);
        self.draft.inventory.clear();
        self.draft.last_observed_at.clone_from(&written.last_observed_at);
        if self.draft == written && !delivery.inventory().is_worth_storing(delivery.stored()) {
            *self.unshown = None;
            return Ok(again_after);
        }
        let is_progress = !matches!(self.draft.state, Some(State::Ready | State::Error));
        let unshown = self.unshown.get_or_insert_with(|| Unshown::new(self.crowd));
        let pause = unshown.patience_left(backlog, self.draft.state != written.state);
        if is_progress && !pause.is_zero() && !delivery.inventory().must_be_stored(delivery.stored()) {
            return Ok(sooner(again_after, Some(pause)));
        }
        self.write(delivery.inventory()).await?;
        delivery.mark_stored();
        self.announce(&written);
        Ok(again_after)
    }

    fn draft_outcome(&mut self, outcome: Outcome, written: &ComponentStatus, timeout: Duration) -> Option<Duration> {
        let Outcome { mut state, mut reason, mut message, notes, is_unfinished, mut again_after, .. } = outcome;
        let is_new_revision = self.is_new_revision(written);
        let draft = &mut self.draft;
        if state == State::Ready {
            draft.processing_since = None;
            if written.state != Some(State::Ready) || is_new_revision {
                draft.last_applied_at = Some(now());
            }
            draft.applied_generation = draft.observed_generation;
            draft.last_applied_digest.clone_from(&draft.last_attempted_digest);
            draft.last_applied_revision.clone_from(&draft.last_attempted_revision);
        } else if is_unfinished {
            draft.processing_since.get_or_insert_with(now);
        }
        if let Some(since) = draft.processing_since.as_ref().filter(|_| reason != "Suspended") {
            let elapsed = since.0.duration_until(jiff::Timestamp::now()).try_into().unwrap_or_default();
            match timeout.checked_sub(elapsed) {
                Some(left) => again_after = sooner(again_after, Some(left)),
                None => (state, reason) = (if state == State::Pending { state } else { State::Error }, "Timeout"),
            }
        }
        if !notes.is_empty() {
            message = format!("{message}; {}", some_of(&notes, "; "));
        }
        self.set_state(state, reason, message);
        match some_of(notes.iter().filter(|note| matches!(note, Note::Drift(_))), "; ") {
            drift if drift.is_empty() => self.draft.conditions.retain(|condition| condition.type_ != DRIFTED),
            drift => self.set_condition(DRIFTED, ConditionStatus::True, "DriftDetected", drift),
        }
        again_after
    }

    fn set_state(&mut self, state: State, reason: &str, message: String) {
        self.draft.state = Some(state);
        let status = match state {
            State::Ready => ConditionStatus::True,
            State::Error => ConditionStatus::False,
            State::Pending | State::Processing | State::DeletionPending | State::Deleting => ConditionStatus::Unknown,
        };
        self.set_condition(READY, status, reason, message);
    }

    fn set_condition(&mut self, name: &str, status: ConditionStatus, reason: &str, message: String) {
        let conditions = &mut self.draft.conditions;
        let at = conditions.iter().position(|known| known.type_ == name).unwrap_or(conditions.len());
        let since = conditions
            .get(at)
            .filter(|known| known.status == status)
            .and_then(|known| known.last_transition_time.clone());
        let condition = Condition {
            type_: name.to_owned(),
            status,
            observed_generation: Some(self.draft.observed_generation),
            last_transition_time: since.or_else(|| Some(now())),
            reason: reason.to_owned(),
            message,
        };
        conditions.splice(at..conditions.len().min(at + 1), [condition]);
    }

    pub async fn write(&mut self, inventory: &Inventory) -> Result<(), ApiError> {
        self.draft.last_observed_at = Some(now());
        self.handle.set_status(ComponentStatus { inventory: inventory.to_entries(), ..self.draft.clone() }).await?;
        *self.unshown = None;
        Ok(())
    }

    /// Progress is left to the status: an event for each step would double the writes.
    fn announce(&mut self, before: &ComponentStatus) {
        let is_new_revision = self.is_new_revision(before);
        for condition in &self.draft.conditions {
            let earlier = before.conditions.iter().find(|earlier| earlier.type_ == condition.type_);
            let is_progress = matches!(condition.reason.as_str(), "Processing" | "DeletionProcessing");
            let is_news = earlier.is_none_or(|earlier| {
                earlier.reason != condition.reason || (earlier.message != condition.message && !is_progress)
            });
            if is_news || (is_new_revision && condition.type_ == READY) {
                let is_warning = self.draft.state == Some(State::Error) || condition.type_ == DRIFTED;
                self.journal.tell(is_warning, &condition.reason, &condition.message);
            }
        }
    }
}
