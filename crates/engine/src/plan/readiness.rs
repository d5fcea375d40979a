//! Whether a member that has been written holds up its wave.

use std::sync::Arc;

use jiff::Timestamp;

use super::planner::{Planner, Rank, Verdict};
use crate::desired::Awaited;
use crate::{Blocker, Entry, Live, Member, Note, Phase, Readiness, Step, Trouble};

const NOT_COMPLETED: &str = "has not completed";

impl Entry {
    /// How the planner would judge `live`, as far as that can be told without the manifest.
    pub fn readiness_of<'a>(&self, live: &'a Live, now: Timestamp) -> (Readiness, &'a str) {
        let (health, was_ready) = (live.health.at(now), self.status == Some(Readiness::Current));
        if self.hook.is_some() && self.key.runs_to_completion() && live.outcome.is_none() {
            (Readiness::InProgress, if health == Readiness::Current { NOT_COMPLETED } else { live.health.detail(now) })
        } else if was_ready && self.hook.is_some() && !self.key.runs_to_completion() {
            (Readiness::Current, "")
        } else if was_ready && live.unclaimed_class.is_some() {
            (Readiness::Current, "waits for its first consumer")
        } else {
            (health, live.health.detail(now))
        }
    }
}

impl Planner<'_> {
    pub(super) fn assess(&mut self, member: &Member, live: &Arc<Live>) -> Verdict {
        let key = &member.key;
        self.note_outcome(member, live);
        let (health, mut detail) = (live.health.at(self.now), live.health.detail(self.now));
        let readiness = match (member.awaits, live.outcome) {
            (Awaited::Existence, _) => Readiness::Current,
            (Awaited::Success, Some(outcome)) => outcome,
            // A Pod that restarts on failure may yet succeed.
            (Awaited::Success, None) if member.hook.is_some() || health == Readiness::Current => Readiness::InProgress,
            _ if self.awaits_its_consumer(member, live) => Readiness::Current,
            _ => health,
        };
        if let Some(at) = live.health.ends_at {
            self.is_ahead(at);
        }
        self.inventory.edit(key, |entry| {
            entry.enter(if readiness == Readiness::Current { Phase::Ready } else { entry.phase }, Some(readiness));
        });
        let is_doomed = member.delete_on_failure && live.outcome == Some(Readiness::Failed) && !live.is_protected();
        if is_doomed && live.holder.is_some() {
            return self
                .write(member, Step::Delete { key: key.clone(), version: member.version.clone(), live: live.clone() });
        }
        // The watch does not show an object that has lost its label.
        self.must_poll |= readiness != Readiness::Current && live.holder.is_none();
        if detail.is_empty() && readiness != Readiness::Current {
            detail = NOT_COMPLETED;
        } else if !detail.is_empty() && (readiness, health) == (Readiness::Current, Readiness::Current) {
            self.notes.push(Note::Warning(format!("{key} {detail}")));
        }
        match readiness {
            Readiness::Current => Ok(()),
            Readiness::Failed => Err(Blocker::new(key, detail, Trouble::Failed)),
            _ => Err(Blocker::new(key, detail, Trouble::None)),
        }
    }

    /// Whether it is a claim that will not be bound before a Pod uses it. That Pod may be in a later wave.
    fn awaits_its_consumer(&mut self, member: &Member, live: &Live) -> bool {
        let Some(class) = &live.unclaimed_class else { return false };
        // A class cannot change its mode, so the answer holds while the claim waits.
        if self.inventory.get(&member.key).is_some_and(|entry| entry.status == Some(Readiness::Current)) {
            return true;
        }
        let answer = self.observed.late_binding.get(class);
        if answer.is_none() && self.asked.insert(format!("class/{class}").into()) {
            self.steps.push((Rank::Look, Step::ReadClass(class.clone())));
        }
        // The class may be yet to come.
        self.must_poll |= answer == Some(&false);
        answer == Some(&true)
    }
}
