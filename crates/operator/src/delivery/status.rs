//! The one place where the status of the chain's objects is written.

use std::time::{Duration, Instant};

use kube::core::object::HasStatus;
use serde::Serialize;
use tidewright_api::ConditionStatus;
use tidewright_api::delivery::{
    ComponentStatus, Condition, ConfigReference, DeployerStatus, ReplicationStatus, RepositoryStatus, ResourceStatus,
};
use tidewright_cluster::ApiError;
use tidewright_notation::text::visible;

use super::attempt::{Setback, reason};
use crate::runtime::{Handle, Journal, Kind, now};

pub const READY: &str = "Ready";
const SUCCEEDED: &str = "Succeeded";
/// Half of what the schema allows.
const LONGEST_MESSAGE: usize = 16 << 10;

pub struct Common<'a> {
    pub observed_generation: &'a mut i64,
    pub conditions: &'a mut Vec<Condition>,
    pub effective_config: &'a mut Vec<ConfigReference>,
    pub last_handled_request: &'a mut String,
}

/// The fields that every kind's status has.
pub trait Status: Clone + Default + PartialEq + Serialize + Send + Sync {
    fn common(&mut self) -> Common<'_>;
    fn condition(&self, name: &str) -> Option<&Condition>;
    fn effective_config(&self) -> &[ConfigReference];
    fn last_handled_request(&self) -> &str;
}

macro_rules! implement_status {
    ($($status:ty),+) => {$(
        impl Status for $status {
            fn common(&mut self) -> Common<'_> {
                Common {
                    observed_generation: &mut self.observed_generation,
                    conditions: &mut self.conditions,
                    effective_config: &mut self.effective_ocm_config,
                    last_handled_request: &mut self.last_handled_reconcile_at,
                }
            }

            fn condition(&self, name: &str) -> Option<&Condition> {
                self.conditions.iter().find(|condition| condition.type_ == name)
            }

            fn effective_config(&self) -> &[ConfigReference] {
                &self.effective_ocm_config
            }

            fn last_handled_request(&self) -> &str {
                &self.last_handled_reconcile_at
            }
        }
    )+};
}

implement_status!(RepositoryStatus, ComponentStatus, ResourceStatus, DeployerStatus, ReplicationStatus);

/// What is remembered of an object's recent verdicts.
#[derive(Default)]
pub struct Pace {
    failures: u32,
    waiting_since: Option<Instant>,
}

impl Pace {
    pub fn retry_delay(&mut self, setback: Option<&Setback>) -> Option<Duration> {
        let delay = setback.and_then(|setback| setback.delay(self.failures + 1, None));
        self.failures = if delay.is_some() { self.failures + 1 } else { 0 };
        delay
    }

    /// `None` once the verdict is to be reported.
    pub fn patience_left(&mut self, setback: Option<&Setback>) -> Option<Duration> {
        let Some(setback) = setback.filter(|setback| !setback.patience.is_zero()) else {
            self.waiting_since = None;
            return None;
        };
        setback.patience.checked_sub(self.waiting_since.get_or_insert_with(Instant::now).elapsed())
    }
}

pub struct StatusWriter<'a, K: HasStatus> {
    pub handle: Handle<'a, K>,
    /// What the next write will say.
    pub draft: K::Status,
    pub journal: &'a mut Journal,
    pub pace: &'a mut Pace,
    /// The one that the pass works from. The handle may learn of a newer one.
    generation: Option<i64>,
}

impl<'a, K: Kind + HasStatus<Status: Status>> StatusWriter<'a, K> {
    pub fn new(handle: Handle<'a, K>, journal: &'a mut Journal, pace: &'a mut Pace) -> Self {
        let (draft, generation) =
            (handle.latest.status().cloned().unwrap_or_default(), handle.latest.meta().generation);
        Self { handle, draft, journal, pace, generation }
    }

    pub fn set_ready(&mut self, verdict: Result<String, Setback>, request: &str) {
        if !request.is_empty() {
            request.clone_into(self.draft.common().last_handled_request);
        }
        match verdict {
            Ok(message) => {
                *self.draft.common().observed_generation = self.generation.unwrap_or_default();
                self.set_condition(READY, ConditionStatus::True, SUCCEEDED, message);
            }
            Err(setback) => self.set_condition(READY, ConditionStatus::False, setback.reason, setback.message),
        }
    }

    pub fn set_condition(&mut self, name: &str, status: ConditionStatus, reason: &str, message: String) {
        let mut message = visible(&message).into_owned();
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        let unchanged = self.draft.condition(name).filter(|known| known.status == status);
        let condition = Condition {
            type_: name.to_owned(),
            status,
            observed_generation: self.generation,
            last_transition_time: unchanged.map_or_else(now, |known| known.last_transition_time.clone()),
            reason: reason.to_owned(),
            message,
        };
        let conditions = self.draft.common().conditions;
        match conditions.iter_mut().find(|known| known.type_ == name) {
            Some(known) => *known = condition,
            None => conditions.push(condition),
        }
    }

    /// Writes the draft if it tells anything new, and records an event if `Ready` has changed in more than progress.
    pub async fn write(&mut self) -> Result<(), ApiError> {
        let before = self.handle.latest.clone();
        if before.status() == Some(&self.draft) {
            return Ok(());
        }
        self.handle.set_status(self.draft.clone()).await?;
        let Some(ready) = self.draft.condition(READY) else { return Ok(()) };
        let is_progress = [reason::PROGRESSING, reason::DELETING].contains(&ready.reason.as_str());
        let earlier = before.status().and_then(|status| status.condition(READY));
        if !is_progress
            && earlier.is_none_or(|earlier| (&earlier.reason, &earlier.message) != (&ready.reason, &ready.message))
        {
            self.journal.tell(ready.status != ConditionStatus::True, &ready.reason, &ready.message);
        }
        Ok(())
    }
}
