//! Applies members wave by wave, and purges between the waves.

use std::sync::Arc;

use super::{Blocker, Holder, Next, Planner, Progress, Rank, Stage, Trouble, Verdict, Wait, wait_for};
use crate::{Member, Phase, Readiness, Step};

impl Planner<'_> {
    /// With `await_last`, succeeds when all members are ready; without, as soon as all are applied.
    pub(super) fn apply_waves(&mut self, members: &[Arc<Member>], await_last: bool) -> Progress {
        // The first thing that is not ready. Behind it nothing starts, but drift is still repaired.
        let mut gate: Option<Wait> = None;
        let mut failures_behind_gate = Vec::new();
        let mut to_purge: Vec<&Arc<Member>> = Vec::new();
        let mut last_wave = i16::MIN;
        for wave in members.chunk_by(|a, b| a.apply_order == b.apply_order) {
            let order = wave[0].apply_order;
            if gate.is_none() {
                let due = to_purge.extract_if(.., |member| member.purge_order < Some(order));
                gate = self.purge(due.collect(), last_wave);
            }
            for stage in wave.chunk_by(|a, b| a.stage == b.stage) {
                if gate.is_some() {
                    failures_behind_gate.extend(self.keep_delivered(stage));
                    continue;
                }
                let blockers: Vec<_> = stage.iter().filter_map(|member| self.take_turn(member, wave).err()).collect();
                gate = (!blockers.is_empty()).then(|| Wait::new(Stage::Apply(order), blockers));
            }
            to_purge.extend(wave.iter().filter(|member| member.purge_order.is_some()));
            last_wave = order;
        }
        let Some(mut wait) = gate.or_else(|| self.purge(to_purge, last_wave)) else { return Ok(()) };
        wait.on.extend(failures_behind_gate);
        let wait = Wait::new(wait.stage, wait.on);
        self.unready = Some(wait.clone());
        if !await_last && self.steps.is_empty() && members.iter().all(|member| self.is_applied(member)) {
            return Ok(());
        }
        Err(Next::Wait(wait))
    }

    pub(super) fn hold(&mut self, members: &[Arc<Member>]) -> Progress {
        let failures = self.keep_delivered(members);
        wait_for(Stage::Checks, failures)
    }

    /// Repairs those members that are delivered already, and returns what went wrong with them.
    fn keep_delivered(&mut self, members: &[Arc<Member>]) -> Vec<Blocker> {
        let mut failures = Vec::new();
        for member in members {
            if self
                .inventory
                .get(&member.key)
                .is_some_and(|entry| entry.digest == member.digest && entry.is_delivered())
                && !self.is_left_by_the_install(member)
            {
                failures.extend(self.advance(member, &[]).err().filter(|blocker| blocker.trouble > Trouble::None));
            }
        }
        failures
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
        let held = match self.observed.objects.get(&member.key) {
            Some(crate::Seen::Present(live)) => {
                self.holder(&member.key, live).is_ok_and(|holder| self.is_held(&member.key, live, &holder))
            }
            Some(crate::Seen::Absent) => true,
            _ => finished,
        };
        delivered && held && !failing
    }

    fn purge(&mut self, members: Vec<&Arc<Member>>, after_wave: i16) -> Option<Wait> {
        let blockers: Vec<_> = members.into_iter().filter_map(|member| self.purge_one(member).err()).collect();
        (!blockers.is_empty()).then(|| Wait::new(Stage::Purge(after_wave), blockers))
    }

    fn purge_one(&mut self, member: &Member) -> Verdict {
        let key = &member.key;
        if self.turn_against(member).is_some_and(std::cmp::Ordering::is_gt) {
            return Ok(());
        }
        match self.inventory.get_mut(key) {
            Some(entry) if entry.phase == Phase::Completed => return Ok(()),
            Some(entry) if !entry.is_purged() => entry.phase = Phase::ScheduledForCompletion,
            _ => {}
        }
        let Some(live) = self.look(key, &member.version)?.filter(|live| !live.is_protected()) else {
            if let Some(entry) = self.inventory.get_mut(key) {
                entry.enter(Phase::Completed, None);
                (entry.uid, entry.fingerprint, entry.applied_version) = (None, None, None);
            }
            return Ok(());
        };
        if live.health.at(self.now) == Readiness::Terminating {
            return Err(Blocker::new(key, &live.health.detail, Trouble::None));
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
