//! Runs the planner and the executor in turns, for one owner.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use tidewright_engine::lifecycle::Start;
use tidewright_engine::{
    Entry, Goal, Inventory, Mask, Next, Note, ObjectKey, Outcome, Phase, Plan, Seen, Situation, Step, Trouble, backoff,
    some_of,
};

use crate::Target;
use crate::execute::Executor;
use crate::inquiry::Inquiry;
use crate::measure::WaveTimer;
use crate::members::Inbox;
use crate::preview::Foresight;
use crate::report::{Listener, Report};
use crate::subscriptions::Subscriptions;

const SLOWEST_POLL: Duration = Duration::from_secs(15);
/// An admission webhook that undoes our marks would otherwise keep one pass going for ever.
const WRITES_PER_MEMBER_AND_PASS: u8 = 12;

const WARNINGS_PER_REVISION: usize = 20;

/// Where an owner keeps its inventory. An error ends the pass.
pub trait Ledger: Send {
    type Error;

    /// Asked before each round of writes to members. Once it returns, a restart must find what is vital in `inventory`.
    /// It says whether it has stored it. `next` tells how far the goal has come.
    fn prepare_writes(
        &mut self,
        inventory: &Inventory,
        next: &Next,
    ) -> impl Future<Output = Result<bool, Self::Error>> + Send;

    fn listener(&mut self) -> &mut dyn Listener;
}

/// One owner's situation, and the watches that keep it up to date.
pub struct Delivery {
    situation: Situation,
    foresight: Foresight,
    inquiry: Inquiry,
    inbox: Arc<Inbox>,
    subscriptions: Option<Subscriptions>,
    /// The owner ends once it has settled, and is spared the watches that only a repair would need.
    is_brief: bool,
    /// Some watches may be needed no longer.
    must_trim: bool,
    polls: u32,
    warnings: HashSet<String>,
    wave: WaveTimer,
    clock: fn() -> Timestamp,
}

impl Delivery {
    /// `clock` must keep pace with the runtime's timers. `wake` is called when a member changes, and must not block.
    pub fn new(clock: fn() -> Timestamp, is_brief: bool, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            situation: Situation::new(Inventory::default(), clock()),
            foresight: Foresight::default(),
            inquiry: Inquiry::default(),
            inbox: Inbox::new(wake),
            subscriptions: None,
            is_brief,
            must_trim: false,
            polls: 0,
            warnings: HashSet::new(),
            wave: WaveTimer::default(),
            clock,
        }
    }

    pub fn inventory(&self) -> &Inventory {
        self.situation.inventory()
    }

    pub fn situation(&mut self) -> &mut Situation {
        &mut self.situation
    }

    pub fn start(&mut self, start: Start) {
        if start != Start::CarryOn {
            self.polls = 0;
            self.warnings.clear();
            self.foresight.forget_refusal();
            self.situation.start(start);
        }
    }

    /// Has the next pass check every member by a dry run, as at the reapply interval.
    pub fn request_check(&mut self) {
        self.foresight.forget_refusal();
        self.situation.request_check((self.clock)());
    }

    /// Works towards `goal` until it is reached or has to be waited for. What it reports holds no value of `mask`.
    ///
    /// Cancelling it loses nothing: every object that it may have created is in the stored inventory.
    pub async fn pass<L: Ledger>(
        &mut self,
        target: &Target,
        goal: Goal<'_>,
        mask: &Mask,
        ledger: &mut L,
    ) -> Result<Report, L::Error> {
        ledger.listener().pass_begins(goal);
        self.inbox.judge.lock().clone_from(&goal.settings().judge);
        let (situation, inbox, marks) = (&mut self.situation, &self.inbox, &goal.settings().marks);
        if self.subscriptions.take_if(|known| !known.target.is_same(target)).is_some() || !situation.follows(goal) {
            (*inbox.changed.lock(), self.must_trim) = (None, true);
        }
        let new = || Subscriptions::new(target.clone(), marks.id.clone(), inbox.clone(), self.is_brief);
        let subscriptions = self.subscriptions.get_or_insert_with(new);
        let mut unchecked = match goal {
            Goal::Deliver(desired) if !situation.follows(goal) => Some(desired.as_recorded_in(situation.inventory())),
            _ => None,
        };
        unchecked.take_if(|desired| !self.foresight.is_due(desired, situation.inventory()));
        observe(situation, subscriptions, goal).await;
        // One time for the whole pass, so that no backoff runs out within it and the loop is sure to end.
        let now = (self.clock)();
        let mut writes = HashMap::<ObjectKey, u8>::new();

        let last = loop {
            std::mem::take(&mut *inbox.departed.lock())
                .into_iter()
                .for_each(|(key, last)| situation.see_depart(key, last));
            let before = unchecked.is_some().then(|| situation.clone());
            let planned = situation.plan(goal, now);
            if let Some((before, desired)) =
                before.zip(unchecked.take_if(|_| !matches!(planned.next, Next::Refused(_))))
            {
                // The pass may be cancelled meanwhile, and the revision must not then count as taken on.
                let admitted = std::mem::replace(situation, before);
                if let Some(refused) = self.foresight.check(target, &desired, situation, mask, now).await {
                    let (next, wake_at) = (Next::Refused(refused.wait.clone()), Some(refused.retry_at));
                    break Plan { next, wake_at, steps: Vec::new(), unready: None, notes: Vec::new(), ..planned };
                }
                *situation = admitted;
            }
            self.wave.follow(&planned);
            if planned.steps.is_empty() {
                break planned;
            }
            if !planned.steps.iter().all(Step::only_reads)
                && ledger.prepare_writes(situation.inventory(), &planned.next).await?
            {
                situation.mark_stored();
            }
            let mut steps = planned.steps;
            let is_futile = |step: &mut Step| {
                let count = step.key().filter(|_| !step.only_reads()).map(|key| writes.entry(key.clone()).or_default());
                count.is_some_and(|it| std::mem::replace(it, it.saturating_add(1)) >= WRITES_PER_MEMBER_AND_PASS)
            };
            let message = "does not keep what is written to it; an admission webhook may be changing it";
            let failure = || Outcome::Failed { message: message.to_owned(), trouble: Trouble::Failed };
            let futile: Vec<_> = steps.extract_if(.., is_futile).map(|step| (step, failure())).collect();
            let executor = Executor::prepare(subscriptions, goal.settings(), mask, &steps).await;
            let mut outcomes = futures::stream::iter(futile).chain(executor.run(steps).await);
            while let Some((step, outcome)) = outcomes.next().await {
                let entry = step.key().and_then(|key| situation.inventory().get(key));
                let known = entry.map(|entry| (entry.version.clone(), entry.uid.clone()));
                // What a reply has shown holds for this pass. The next asks the watches again.
                step.key().inspect(|key| inbox.note_change(key));
                let action = situation.record(&step, outcome, (self.clock)());
                if let (Some(action), Some(key), Some((version, earlier_uid))) = (action, step.key(), known) {
                    let uid = situation.inventory().get(key).and_then(|entry| entry.uid.clone()).or(earlier_uid);
                    ledger.listener().member_changed(key, &version, uid.as_deref(), action);
                }
            }
            for warning in executor.warnings() {
                if self.warnings.len() < WARNINGS_PER_REVISION && self.warnings.insert(warning.clone()) {
                    ledger.listener().warned(&warning);
                }
            }
            for warning in executor.take_findings().warnings() {
                if self.warnings.insert(warning.clone()) {
                    ledger.listener().took_from_helm(&warning);
                }
            }
        };

        // An object that was only read may have changed before its watch began.
        if !(self.is_brief && last.next == Next::Settled) {
            let touched = inbox.changed.lock().clone();
            let present = among(situation.inventory(), touched.as_ref()).filter(|it| situation.live(&it.key).is_some());
            if subscriptions.cover(&present.map(|entry| (&entry.key, &entry.version)).collect::<Vec<_>>(), marks).await
            {
                (inbox.wake)();
            }
        }
        if last.next == Next::Settled && std::mem::take(&mut self.must_trim) {
            subscriptions.trim(situation.inventory());
        }
        situation.end_pass();
        let mut report = self.report(last, mask);
        if ledger.listener().wants_causes() {
            self.inquiry.explain(&mut report, (target, &self.inbox), &self.situation, mask, ledger.listener());
        }
        Ok(report)
    }

    fn report(&mut self, plan: Plan, mask: &Mask) -> Report {
        let Plan { mut next, mut unready, mut notes, wake_at, must_poll, .. } = plan;
        let awaited = if let Next::Wait(wait) | Next::Refused(wait) = &mut next { Some(wait) } else { None };
        for blocker in awaited.into_iter().chain(&mut unready).flat_map(|wait| &mut wait.on) {
            blocker.detail = mask.apply(&blocker.detail);
        }
        let unwatched = self.subscriptions.as_ref().map(Subscriptions::unwatched).unwrap_or_default();
        let poll_after = if must_poll || (!unwatched.is_empty() && (next != Next::Settled || unready.is_some())) {
            self.polls += 1;
            Some(backoff(Duration::from_millis(125), self.polls, SLOWEST_POLL))
        } else {
            self.polls = 0;
            (!unwatched.is_empty()).then_some(SLOWEST_POLL)
        };
        if !unwatched.is_empty() {
            notes.push(Note::Warning(format!("polling {}, which cannot be watched", some_of(unwatched, ", "))));
        }
        let until = |at: Timestamp| (self.clock)().duration_until(at).try_into().unwrap_or_default();
        let wake_after = wake_at.map(until).into_iter().chain(poll_after).min();
        let awaited = next.wait().into_iter().flat_map(|wait| &wait.on).filter_map(|blocker| blocker.key.as_ref());
        let is_stricter = awaited.filter_map(|key| self.situation.live(key)).any(|live| live.health.is_stricter);
        Report { next, unready, notes, wake_after, causes: Vec::new(), has_new_cause: false, is_stricter }
    }
}

/// The entries of `keys`, or all.
fn among<'a>(inventory: &'a Inventory, keys: Option<&'a HashSet<ObjectKey>>) -> impl Iterator<Item = &'a Entry> {
    let some = keys.into_iter().flatten().filter_map(|key| inventory.get(key));
    keys.is_none().then(|| inventory.iter()).into_iter().flatten().chain(some)
}

/// Takes in what the watches know. An object that they do not show as ours alone is left for the owner's own identity
/// to read: it may only have lost its label, and it may be none of a tenant's business.
async fn observe(situation: &mut Situation, subscriptions: &mut Subscriptions, goal: Goal<'_>) {
    let (inbox, marks) = (subscriptions.inbox.clone(), &goal.settings().marks);
    let may_exist = |entry: &&Entry| {
        entry.uid.is_some() || !matches!(entry.phase, Phase::ScheduledForApplication | Phase::Completed)
    };
    // They stay in the inbox meanwhile, in case the pass is cancelled.
    let changed = inbox.changed.lock().clone();
    let existing = among(situation.inventory(), changed.as_ref()).filter(may_exist);
    subscriptions.cover(&existing.map(|entry| (&entry.key, &entry.version)).collect::<Vec<_>>(), marks).await;

    situation.begin_pass(subscriptions.target.home.clone());
    let changed = inbox.changed.lock().replace(HashSet::new());
    for key in changed.unwrap_or_else(|| {
        situation.forget_objects();
        situation.inventory().iter().map(|entry| entry.key.clone()).collect()
    }) {
        let live = situation.inventory().get(&key).and_then(|_| subscriptions.watch_of(&key)?.get(&key));
        let ours = live.filter(|it| it.rival.is_none() && it.holder.as_ref().is_some_and(|it| it.id == marks.id));
        let judged = ours.filter(|it| it.health.stamp == goal.settings().judge.stamp(&key));
        situation.see(&key, judged.map(Seen::Present));
    }
}
