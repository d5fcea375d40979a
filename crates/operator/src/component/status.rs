//! The one place where a Component's status is written.

use std::time::Duration;

use tidewright_api::Course;
use tidewright_api::core::{Component, ComponentStatus, Condition, ConditionStatus, State};
use tidewright_cluster::{ApiError, Listener};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Inventory, Note, Settings, some_of};
use tidewright_notation::text::visible;
use tidewright_owner::{Blobs, Head, HeadStore, Listing, Moment, News, Revision, Terms, history};

use super::outcome::Outcome;
use super::settings;
use super::stored::blobs_of;
use super::subject::Subject;
use crate::revisions::{self, AWAITING_APPROVAL, ROLLED_BACK};
use crate::runtime::{Handle, Journal, now, sooner};

const READY: &str = "Ready";
const DRIFTED: &str = "Drifted";

pub struct StatusWriter<'a> {
    pub subject: Subject<'a>,
    pub handle: Handle<'a, Component>,
    /// What the next write will say.
    pub draft: ComponentStatus,
    pub journal: &'a mut Journal,
    /// Once this pass has found out.
    pub offered_inputs: Option<String>,
}

impl HeadStore for StatusWriter<'_> {
    fn head(&self) -> Head {
        let status = &self.draft;
        Head {
            revision: RevisionId { number: status.revision, digest: status.last_processing_digest.clone() },
            render: status.stored_render.clone(),
            listing: Listing { entries: status.inventory.clone(), stored: status.stored_inventory.clone() },
            course: status.course.clone(),
        }
    }

    fn version(&self) -> Option<&str> {
        self.handle.latest.metadata.resource_version.as_deref()
    }

    fn draft_revision(&mut self, Revision { id, render, .. }: &Revision) {
        let draft = &mut self.draft;
        draft.processing_since.take_if(|_| id.is_rollback() && id.number != draft.revision);
        (draft.revision, draft.last_processing_digest, draft.stored_render) =
            (id.number, id.digest.clone(), render.clone());
    }

    fn draft_course(&mut self, course: &Course) {
        self.draft.course.clone_from(course);
    }

    fn terms(&self) -> Terms {
        let Subject { context, component, intervals, .. } = self.subject;
        let terms = revisions::terms(context, component, &component.spec.conduct, Some(intervals.timeout));
        Terms { offered_inputs: self.offered_inputs.clone(), ..terms }
    }

    fn settings(&self) -> Settings {
        let Subject { component, services, .. } = self.subject;
        let mut settings = settings::for_stored(component, &services.cluster_ids, "");
        settings.judge.inherited = services.health_rules.clone();
        settings
    }

    fn approver(&self, plan: &str) -> Option<String> {
        revisions::approver(self.subject.context, self.subject.waker, plan)
    }

    async fn commit(&mut self, listing: Listing, inventory: &Inventory, moment: Moment) -> Result<(), ApiError> {
        let (written, mut observed_generation) = (self.written(), self.draft.observed_generation);
        let is_deleted = self.handle.latest.metadata.deletion_timestamp.is_some();
        match moment {
            Moment::Report => {}
            _ if is_deleted && written.state != Some(State::Deleting) => {
                self.set_state(State::Deleting, "DeletionProcessing", "deleting the members".to_owned());
            }
            _ if !is_deleted && self.is_new_revision(&written) && self.draft.revision > 0 => {
                self.set_state(State::Processing, "Processing", format!("applying revision {}", self.draft.revision));
                self.draft.processing_since.get_or_insert_with(now);
            }
            // The conditions still speak of the inputs that they were written for.
            _ => observed_generation = written.observed_generation,
        }
        let draft = &mut self.draft;
        draft.inherited_health_check_exprs =
            self.subject.context.options.health_rules.texts_for(inventory.iter().map(|entry| &entry.key));
        (draft.inventory, draft.stored_inventory, draft.last_observed_at) =
            (listing.entries, listing.stored, Some(now()));
        self.handle.set_status(ComponentStatus { observed_generation, ..draft.clone() }).await?;
        revisions::announce(self.journal, &written.course, &self.draft.course);
        if moment == Moment::Report {
            self.announce(&written);
        }
        Ok(())
    }

    async fn confirm_deletion(&mut self) -> Result<bool, ApiError> {
        self.handle.confirm_deletion().await
    }

    fn blobs(&self) -> Blobs {
        blobs_of(&self.handle.latest, &self.subject.context.cluster.client, &self.subject.context.options.namespace)
    }

    fn listener(&mut self) -> &mut dyn Listener {
        self.journal
    }
}

impl StatusWriter<'_> {
    fn written(&self) -> ComponentStatus {
        self.handle.latest.status.clone().unwrap_or_default()
    }

    fn is_new_revision(&self, written: &ComponentStatus) -> bool {
        written.last_processing_digest != self.draft.last_processing_digest
    }

    /// Returns what that tells, and when to pass again.
    pub fn conclude(&mut self, outcome: Outcome, timeout: Duration) -> (News, Option<Duration>) {
        let written = self.written();
        let again_after = self.draft_outcome(outcome, &written, timeout);
        let news = match self.draft.state {
            _ if self.draft == written => News::None,
            Some(State::Ready | State::Error) => News::Outcome,
            state if state != written.state => News::State,
            _ => News::Detail,
        };
        (news, again_after)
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
            let restored = draft.course.history.last().filter(|_| reason == ROLLED_BACK);
            (draft.last_applied_digest, draft.last_applied_revision) = match restored {
                Some(restored) => (restored.source_digest.clone(), restored.source_revision.clone()),
                None => (draft.last_attempted_digest.clone(), draft.last_attempted_revision.clone()),
            };
        } else if [ROLLED_BACK, AWAITING_APPROVAL].contains(&reason) {
            draft.processing_since = None;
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
        match history::describe_rollback(&self.draft.course, &self.subject.reference()) {
            Some(message) => self.set_condition(ROLLED_BACK, ConditionStatus::True, ROLLED_BACK, message),
            None => self.draft.conditions.retain(|condition| condition.type_ != ROLLED_BACK),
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
            message: visible(&message).into(),
        };
        conditions.splice(at..conditions.len().min(at + 1), [condition]);
    }

    /// Progress is left to the status: an event for each step would double the writes.
    fn announce(&mut self, before: &ComponentStatus) {
        let is_new_revision = self.is_new_revision(before);
        for condition in self.draft.conditions.iter().filter(|condition| condition.type_ != ROLLED_BACK) {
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
