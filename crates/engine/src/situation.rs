//! All that one owner knows between plans. Whatever changes goes through here, so that a plan looks only at that.

use std::sync::Arc;

use jiff::Timestamp;

use crate::lifecycle::Start;
use crate::plan::{Memo, plan};
use crate::record::record;
use crate::{Action, Consent, Goal, History, Inventory, Live, ObjectKey, Observed, Outcome, Plan, Seen, Step};

#[derive(Clone, Debug)]
pub struct Situation {
    inventory: Inventory,
    observed: Observed,
    history: History,
    memo: Memo,
}

impl Situation {
    pub fn new(inventory: Inventory, now: Timestamp) -> Self {
        Self { inventory, observed: Observed::default(), history: History::new(now), memo: Memo::default() }
    }

    /// The same members and objects, with no backoff in the way.
    pub fn without_history(&self, now: Timestamp) -> Self {
        let history = History { owes_retries: self.history.owes_retries, ..History::new(now) };
        Self { observed: self.observed.clone(), history, ..Self::new(self.inventory.clone(), now) }
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// The next plan looks at every member.
    pub fn inventory_mut(&mut self) -> &mut Inventory {
        self.memo = Memo::default();
        &mut self.inventory
    }

    pub fn mark_stored(&mut self) {
        self.inventory.mark_stored();
    }

    /// For when someone else may have changed what is stored. Entries that are new to us are taken in, and none is lost.
    pub fn rebase(&mut self, stored: Inventory) {
        if self.inventory.rebase(stored) {
            self.memo = Memo::default();
        }
    }

    pub fn start(&mut self, start: Start) {
        if start != Start::CarryOn {
            self.history.start_afresh(&self.inventory, start == Start::WithRetries);
            self.memo = Memo::default();
        }
    }

    pub fn set_consent(&mut self, consent: Consent) {
        if self.history.consent != consent {
            (self.history.consent, self.memo) = (consent, Memo::default());
        }
    }

    /// Has the next pass check every member by a dry run, and try every failed step again.
    pub fn request_check(&mut self, now: Timestamp) {
        self.history.request_check(now);
        self.memo = Memo::default();
    }

    /// Whether the last plan took `goal` on, and the next can go on from it.
    pub fn follows(&self, goal: Goal) -> bool {
        self.memo.is_for(goal)
    }

    /// Forgets what holds for one pass only. `home` is a Namespace that is known to exist.
    pub fn begin_pass(&mut self, home: Option<Arc<str>>) {
        self.observed.begin_pass(home);
    }

    /// A request for a check has been served then.
    pub fn end_pass(&mut self) {
        self.history.check_requested_at = None;
    }

    pub fn seen(&self, key: &ObjectKey) -> Option<&Seen> {
        self.observed.get(key)
    }

    pub fn live(&self, key: &ObjectKey) -> Option<&Arc<Live>> {
        self.observed.live(key)
    }

    /// With `None`, the object has to be read when it matters.
    pub fn see(&mut self, key: &ObjectKey, seen: Option<Seen>) {
        self.observed.see(key, seen);
        self.memo.reopen(key);
    }

    /// The last state of a Job or Pod that has disappeared.
    pub fn see_depart(&mut self, key: ObjectKey, last: Arc<Live>) {
        if self.inventory.get(&key).is_some_and(|entry| entry.uid.as_ref() == Some(&last.uid)) {
            self.memo.reopen(&key);
            self.observed.departed.insert(key, last);
        }
    }

    pub fn forget_objects(&mut self) {
        self.observed.forget_objects();
        self.observed.departed.retain(|key, _| self.inventory.get(key).is_some());
        self.memo = Memo::default();
    }

    /// Plans up to the next point where the cluster has to answer.
    pub fn plan(&mut self, goal: Goal, now: Timestamp) -> Plan {
        plan(goal, &mut self.inventory, &self.observed, &mut self.history, &mut self.memo, now)
    }

    pub fn record(&mut self, step: &Step, outcome: Outcome, now: Timestamp) -> Option<Action> {
        step.key().inspect(|key| self.memo.reopen(key));
        record(step, outcome, &mut self.inventory, &mut self.observed, &mut self.history, now)
    }
}
