//! The planner: from what is wanted, recorded and seen to the next steps.

mod admit;
mod drift;
mod dropped;
mod guards;
mod hooks;
mod member;
mod readiness;
mod remove;
#[cfg(test)]
mod tests;
mod wait;
mod waves;
mod webhooks;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::history::MemberHistory;
use crate::{Claim, Desired, History, Inventory, Live, ObjectKey, Observed, Seen, Settings, Step};

pub use wait::{Blocker, Next, Note, Stage, Trouble, Wait, some_of};

#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// Bring the cluster to this set.
    Deliver(&'a Desired),
    /// Repair what of this set is already delivered, and do nothing else. For while a newer revision is unusable.
    Hold(&'a Desired),
    /// Remove every member, running the delete hooks of `last` if it is known. With `keep_all`, only let go.
    Remove { settings: &'a Settings, last: Option<&'a Desired>, keep_all: bool },
}

impl<'a> Goal<'a> {
    pub fn settings(self) -> &'a Settings {
        match self {
            Self::Deliver(desired) | Self::Hold(desired) => &desired.settings,
            Self::Remove { settings, .. } => settings,
        }
    }
}

#[derive(Debug)]
pub struct Plan {
    /// If [`Inventory::must_be_stored`] says so, to be stored before any step that writes.
    pub inventory: Inventory,
    /// Independent of each other. When they are done, plan again.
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

/// Plans up to the next point where the cluster has to answer.
pub fn plan(goal: Goal, inventory: Inventory, observed: &Observed, history: &History, now: Timestamp) -> Plan {
    let mut planner = Planner {
        settings: goal.settings(),
        inventory,
        observed,
        history,
        now,
        steps: Vec::new(),
        asked: HashSet::new(),
        turns: HashMap::new(),
        unready: None,
        notes: history.warnings.iter().cloned().map(Note::Warning).collect(),
        wake_at: None,
        must_poll: false,
    };
    let next = match goal {
        Goal::Deliver(desired) => planner.deliver(desired),
        Goal::Hold(desired) => planner.hold(&desired.due(&planner.inventory)),
        Goal::Remove { last, keep_all, .. } => planner.tear_down(last, keep_all),
    };
    let Planner { inventory, mut steps, unready, notes, wake_at, must_poll, .. } = planner;
    let first = steps.iter().map(|(rank, _)| *rank).min();
    steps.retain(|(rank, _)| Some(*rank) == first);
    let steps = steps.into_iter().map(|(_, step)| step).collect();
    Plan { inventory, steps, next: next.err().unwrap_or(Next::Settled), unready, notes, wake_at, must_poll }
}

/// `Err` ends the plan with the reason why it goes no further.
type Progress = Result<(), Next>;

/// `Err` stops the work on one object.
type Verdict<T = ()> = Result<T, Blocker>;

/// Of all steps that could be taken, only those of the lowest rank are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Look,
    Prepare,
    Write(u8),
}

enum Holder<'a> {
    Us,
    Nobody,
    Other(&'a Claim),
}

struct Planner<'a> {
    settings: &'a Settings,
    inventory: Inventory,
    observed: &'a Observed,
    history: &'a History,
    now: Timestamp,
    steps: Vec<(Rank, Step)>,
    /// Owners, Namespaces and classes that a step of this plan already asks about.
    asked: HashSet<Arc<str>>,
    /// The digests of members that share an object, in their order.
    turns: HashMap<ObjectKey, Vec<Arc<str>>>,
    unready: Option<Wait>,
    notes: Vec<Note>,
    wake_at: Option<Timestamp>,
    must_poll: bool,
}

impl<'a> Planner<'a> {
    fn deliver(&mut self, desired: &Desired) -> Progress {
        self.refuse_if_emptied(desired)?;
        let due = desired.due(&self.inventory);
        self.admit(&due)?;
        self.mark_dropped(desired, &due);
        self.apply_waves(&due, self.settings.await_last_wave).inspect_err(|_| self.unblock_dropped())?;
        self.prune()
    }

    fn wake_at(&mut self, at: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(at, |earlier| earlier.min(at)));
    }

    /// Whether `at` is still to come. If so, the owner is woken then.
    fn is_ahead(&mut self, at: Timestamp) -> bool {
        if at > self.now {
            self.wake_at(at);
        }
        at > self.now
    }

    fn history_of(&self, key: &ObjectKey) -> Option<&'a MemberHistory> {
        self.history.members.get(key)
    }

    /// Plans a step for `key`, unless its last one failed a moment ago. Returns what the object is then waiting for.
    fn attempt(&mut self, key: &ObjectKey, rank: Rank, step: Step) -> Blocker {
        match self.history_of(key).and_then(|history| history.failure.as_deref()) {
            Some(failure) if self.is_ahead(failure.retry_at) => Blocker::new(key, &failure.message, failure.trouble),
            _ => {
                self.steps.push((rank, step));
                Blocker::new(key, String::new(), Trouble::None)
            }
        }
    }

    fn look(&mut self, key: &ObjectKey, version: &Arc<str>) -> Verdict<Option<&'a Arc<Live>>> {
        match self.observed.objects.get(key) {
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

    fn holder(&mut self, key: &ObjectKey, live: &'a Live) -> Verdict<Holder<'a>> {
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

fn wait_for(stage: Stage, blockers: Vec<Blocker>) -> Progress {
    if blockers.is_empty() { Ok(()) } else { Err(Next::Wait(Wait::new(stage, blockers))) }
}
