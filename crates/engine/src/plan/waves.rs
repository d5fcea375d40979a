//! Applies members wave by wave, and purges between the waves.

use std::cmp::Ordering;

use super::agenda::{Agenda, Finding};
use super::planner::{Holder, Planner, Progress, Rank, Verdict};
use crate::{Blocker, Member, Next, Phase, Readiness, Stage, Step, Trouble, Wait};

impl Planner<'_> {
    /// With `await_last`, succeeds when all members are ready; without, as soon as all are applied.
    pub(super) fn apply_waves(&mut self, agenda: &mut Agenda, await_last: bool) -> Progress {
        let (mut behind, members) = (0, agenda.members.clone());
        // The first thing that is not ready. Behind it nothing starts, but drift is still repaired.
        let (stage, mut blockers) = loop {
            let Some((group, end)) = agenda.next_group(behind) else { return Ok(()) };
            let stage = agenda.task(group[0]).stage;
            let work = |at| {
                let member = agenda.task(at).member.clone();
                self.visit(agenda, at, |it| match stage {
                    Stage::Apply(_) => it.take_turn(&member, &members),
                    _ => it.purge(&member),
                })
            };
            let blockers: Vec<_> = group.into_iter().filter_map(work).collect();
            behind = end;
            if !blockers.is_empty() {
                break (stage, blockers);
            }
        };
        blockers.extend(self.keep_delivered(agenda, behind));
        let wait = Wait::new(stage, blockers);
        self.unready = Some(wait.clone());
        if !await_last && self.steps.is_empty() && agenda.unfinished().all(|task| self.is_applied(&task.member)) {
            return Ok(());
        }
        Err(Next::Wait(wait))
    }

    /// Repairs those members from `start` on that are delivered already, and returns what went wrong with them.
    pub(super) fn keep_delivered(&mut self, agenda: &mut Agenda, start: usize) -> Vec<Blocker> {
        let mut failures = Vec::new();
        for at in agenda.restless_from(start) {
            let task = agenda.task(at);
            let (member, entry) = (task.member.clone(), self.inventory.get(&task.member.key));
            if matches!(task.stage, Stage::Apply(_))
                && entry.is_some_and(|entry| entry.digest == member.digest && entry.is_delivered())
                && !self.is_left_by_the_install(&member)
            {
                let blocker = self.visit(agenda, at, |it| it.advance(&member, &[]));
                failures.extend(blocker.filter(|blocker| blocker.trouble > Trouble::None));
            } else {
                agenda.file(at, Finding::Waiting, None);
            }
        }
        failures
    }

    /// Does the work of one task. If that leaves no trace, it is not repeated until its object changes or time is up.
    fn visit(&mut self, agenda: &mut Agenda, at: usize, work: impl FnOnce(&mut Self) -> Verdict) -> Option<Blocker> {
        let traces = |it: &Self| (it.steps.len(), it.notes.len(), it.inventory.edits());
        let (before, wake_at, must_poll) = (traces(self), self.wake_at.take(), std::mem::take(&mut self.must_poll));
        let blocker = work(self).err();
        let finding = match &blocker {
            _ if traces(self) != before || self.must_poll => Finding::Restless,
            None => Finding::Done,
            // Without a detail, it waits for the answer to another member's question.
            Some(blocker) if blocker.trouble == Trouble::None && !blocker.detail.is_empty() => Finding::Waiting,
            Some(_) => Finding::Restless,
        };
        agenda.file(at, finding, self.wake_at);
        wake_at.into_iter().for_each(|at| self.wake_at(at));
        self.must_poll |= must_poll;
        blocker
    }

    /// Whether nothing is left to write for a member, ready or not.
    fn is_applied(&mut self, member: &Member) -> bool {
        let Some(entry) = self.inventory.get(&member.key) else { return false };
        if let Some(turn) = self.turn_against(member).filter(|turn| turn.is_ne()) {
            return turn.is_gt();
        } else if member.purge_order.is_some() {
            return entry.phase == Phase::Completed;
        }
        let failure = self.history_of(&member.key).and_then(|history| history.failure.as_ref());
        let failing = failure.is_some_and(|failure| failure.blocks && failure.retry_at > self.now);
        let (delivered, finished) = (entry.is_delivered(), entry.finished);
        let held = match self.observed.get(&member.key) {
            Some(crate::Seen::Present(live)) => {
                self.holder(&member.key, live).is_ok_and(|holder| self.is_held(&member.key, live, &holder))
            }
            Some(crate::Seen::Absent) => true,
            _ => finished,
        };
        delivered && held && !failing
    }

    fn purge(&mut self, member: &Member) -> Verdict {
        let key = &member.key;
        let is_completed = self.inventory.get(key).is_some_and(|entry| entry.phase == Phase::Completed);
        if is_completed || self.turn_against(member).is_some_and(Ordering::is_gt) {
            return Ok(());
        }
        self.inventory.edit(key, |entry| {
            if !entry.is_purged() {
                entry.phase = Phase::ScheduledForCompletion;
            }
        });
        let live = self.look(key, &member.version)?;
        let Some(live) = live.filter(|live| !live.is_protected() && !self.spares_present(member, live)) else {
            self.inventory.edit(key, |entry| {
                entry.enter(Phase::Completed, None);
                (entry.uid, entry.fingerprint, entry.applied_version) = (None, None, None);
            });
            return Ok(());
        };
        if live.health.at(self.now) == Readiness::Terminating {
            // Without our label on it, no event will tell that it has gone.
            self.must_poll |= live.holder.as_ref().is_none_or(|claim| claim.id != self.settings.marks.id);
            return Err(Blocker::new(key, live.health.detail(self.now), Trouble::None));
        }
        let detail = match self.holder(key, live)? {
            Holder::Us => {
                let step = Step::Delete { key: key.clone(), version: member.version.clone(), live: live.clone() };
                return Err(self.attempt(key, Rank::Write(key.delete_rank()), step));
            }
            Holder::Nobody => "cannot be purged, because it has lost its owner label".to_owned(),
            Holder::Other(owner) => format!("cannot be purged, because it is now owned by {owner}"),
        };
        self.must_poll = true;
        Err(Blocker::new(key, detail, Trouble::Conflict))
    }
}
