//! One plan in the making, and what all its parts ask of it.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::agenda::Agenda;
use super::{Goal, Memo};
use crate::history::MemberHistory;
use crate::{
    Blocker, Claim, Desired, Entry, History, Inventory, Live, Member, Next, Note, ObjectKey, Observed, Seen, Settings,
    Stage, Step, Trouble, Wait,
};

#[derive(Debug)]
pub struct Plan {
    /// Independent of each other. When they are done, plan again. What is vital in the inventory has to be stored
    /// before any that writes.
    pub steps: Vec<Step>,
    /// Final only when there are no steps.
    pub next: Next,
    /// The first members that are not ready, even if the owner does not wait for them.
    pub unready: Option<Wait>,
    pub notes: Vec<Note>,
    /// When the plan could change without any event.
    pub wake_at: Option<Timestamp>,
    /// The wait is for something that no watch of ours announces.
    pub must_poll: bool,
}

pub(crate) fn plan(
    goal: Goal,
    inventory: &mut Inventory,
    observed: &Observed,
    history: &mut History,
    memo: &mut Memo,
    now: Timestamp,
) -> Plan {
    if !memo.is_for(goal) {
        *memo = Memo::default();
    }
    let mut planner = Planner {
        settings: goal.settings(),
        owes_retries: history.owes_retries,
        inventory,
        observed,
        history,
        memo,
        now,
        steps: Vec::new(),
        asked: HashSet::new(),
        unready: None,
        notes: history.warnings.iter().cloned().map(Note::Warning).collect(),
        wake_at: None,
        must_poll: false,
    };
    let next = planner.pursue(goal).err().unwrap_or(Next::Settled);
    let Planner { mut steps, unready, notes, wake_at, must_poll, owes_retries, .. } = planner;
    history.owes_retries = owes_retries;
    let first = steps.iter().map(|(rank, _)| *rank).min();
    steps.retain(|(rank, _)| Some(*rank) == first);
    Plan { steps: steps.into_iter().map(|(_, step)| step).collect(), next, unready, notes, wake_at, must_poll }
}

/// `Err` ends the plan with the reason why it goes no further.
pub(super) type Progress = Result<(), Next>;

/// `Err` stops the work on one object.
pub(super) type Verdict<T = ()> = Result<T, Blocker>;

/// Of all steps that could be taken, only those of the lowest rank are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Look,
    Prepare,
    Write(u8),
}

pub(super) enum Holder<'a> {
    Us,
    Nobody,
    Other(&'a Claim),
}

pub(super) struct Planner<'a> {
    pub settings: &'a Settings,
    pub inventory: &'a mut Inventory,
    pub observed: &'a Observed,
    pub history: &'a History,
    pub memo: &'a mut Memo,
    pub now: Timestamp,
    pub steps: Vec<(Rank, Step)>,
    /// Owners, Namespaces and classes that a step of this plan already asks about.
    pub asked: HashSet<Arc<str>>,
    pub unready: Option<Wait>,
    pub notes: Vec<Note>,
    pub wake_at: Option<Timestamp>,
    pub must_poll: bool,
    owes_retries: bool,
}

impl<'a> Planner<'a> {
    fn pursue(&mut self, goal: Goal) -> Progress {
        if !self.memo.is_for(goal) {
            self.take_on(goal)?;
        }
        match goal {
            Goal::Deliver(_) => {
                self.sort_out_idle();
                let applied = self.with_agenda(|it, agenda| it.apply_waves(agenda, it.settings.await_last_wave));
                applied.inspect_err(|_| self.unblock_dropped())?;
                self.prune()
            }
            Goal::Hold(_) => self.with_agenda(|it, agenda| wait_for(Stage::Checks, it.keep_delivered(agenda, 0))),
            Goal::Remove { last, keep_all, .. } => self.tear_down(last, keep_all),
        }
    }

    fn take_on(&mut self, goal: Goal) -> Progress {
        let retries = self.owes_retries && !matches!(goal, Goal::Hold(_));
        let failed = if retries { self.inventory.start_over(Entry::has_run_in_vain) } else { Vec::new() };
        let mut is_lasting = true;
        if let Goal::Deliver(desired) | Goal::Hold(desired) = goal {
            let due = desired.as_recorded_in(self.inventory).due(self.inventory);
            if matches!(goal, Goal::Deliver(_)) {
                // A refused revision must leave the failures on record.
                self.admit_revision(desired, &due)
                    .inspect_err(|_| failed.into_iter().for_each(|it| self.inventory.insert(it)))?;
            }
            // What the install still owes stops being due as it finishes.
            is_lasting = !(self.settings.is_upgrade && due.iter().any(|member| member.is_install_hook()));
            self.memo.agenda = Agenda::new(due);
        }
        self.owes_retries &= !retries;
        self.memo.keep_for(is_lasting.then_some(goal));
        Ok(())
    }

    fn admit_revision(&mut self, desired: &Desired, due: &[Arc<Member>]) -> Progress {
        self.refuse_if_emptied(desired)?;
        self.admit(due)?;
        self.mark_dropped(desired, due);
        self.record_consent();
        Ok(())
    }

    fn with_agenda(&mut self, work: impl FnOnce(&mut Self, &mut Agenda) -> Progress) -> Progress {
        let mut agenda = std::mem::take(&mut self.memo.agenda);
        agenda.reopen_due(self.now);
        let progress = work(self, &mut agenda);
        agenda.next_timer().into_iter().for_each(|at| self.wake_at(at));
        self.memo.agenda = agenda;
        progress
    }

    pub fn wake_at(&mut self, at: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(at, |earlier| earlier.min(at)));
    }

    /// Whether `at` is still to come. If so, the owner is woken then.
    pub fn is_ahead(&mut self, at: Timestamp) -> bool {
        if at > self.now {
            self.wake_at(at);
        }
        at > self.now
    }

    pub fn history_of(&self, key: &ObjectKey) -> Option<&'a MemberHistory> {
        self.history.members.get(key)
    }

    /// Plans a step for `key`, unless its last one failed a moment ago. Returns what the object is then waiting for.
    pub fn attempt(&mut self, key: &ObjectKey, rank: Rank, step: Step) -> Blocker {
        match self.history_of(key).and_then(|history| history.failure.as_deref()) {
            Some(failure) if self.is_ahead(failure.retry_at) => Blocker::new(key, &failure.message, failure.trouble),
            _ => match self.restrained(step) {
                Ok(step) => {
                    self.steps.push((rank, step));
                    Blocker::new(key, String::new(), Trouble::None)
                }
                Err(blocker) => blocker,
            },
        }
    }

    pub fn look(&mut self, key: &ObjectKey, version: &Arc<str>) -> Verdict<Option<&'a Arc<Live>>> {
        match self.observed.get(key) {
            Some(Seen::Present(live)) => Ok(Some(live)),
            Some(Seen::Absent) => Ok(None),
            Some(Seen::Unreachable(cause)) => {
                self.must_poll = true;
                Err(Blocker::new(key, format!("cannot be reached: {cause}"), Trouble::None))
            }
            Some(Seen::Outdated) | None => {
                Err(self.attempt(key, Rank::Look, Step::Read { key: key.clone(), version: version.clone() }))
            }
        }
    }

    pub fn holder(&mut self, key: &ObjectKey, live: &'a Live) -> Verdict<Holder<'a>> {
        if let Some(rival) = &live.rival {
            match self.observed.rivals.get(rival) {
                Some(true) => return Ok(Holder::Other(rival)),
                Some(false) => {}
                None => {
                    if self.asked.insert(rival.id.clone()) {
                        self.steps.push((Rank::Look, Step::FindOwner(rival.clone())));
                    }
                    return Err(Blocker::new(key, String::new(), Trouble::None));
                }
            }
        }
        Ok(match &live.holder {
            Some(claim) if self.settings.marks.is_ours(claim) => {
                // Its events go to whoever has the id on its label.
                self.must_poll |= claim.id != self.settings.marks.id;
                Holder::Us
            }
            Some(claim) => Holder::Other(claim),
            None => Holder::Nobody,
        })
    }
}

pub(super) fn wait_for(stage: Stage, blockers: Vec<Blocker>) -> Progress {
    if blockers.is_empty() { Ok(()) } else { Err(Next::Wait(Wait::new(stage, blockers))) }
}
