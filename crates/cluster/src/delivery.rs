//! Runs the planner and the executor in turns, for one owner.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use tidewright_engine::{
    Action, Entry, Goal, History, Inventory, Mask, Next, Note, ObjectKey, Observed, Outcome, Phase, Plan, Seen, Step,
    Wait, backoff, plan, record, some_of,
};

use crate::execute::Executor;
use crate::measure::WaveTimer;
use crate::members::Inbox;
use crate::preview::Foresight;
use crate::subscriptions::Subscriptions;
use crate::{ApiError, Target};

const SLOWEST_POLL: Duration = Duration::from_secs(15);
/// An admission webhook that undoes our marks would otherwise keep one pass going for ever.
const WRITES_PER_MEMBER_AND_PASS: u8 = 12;

const WARNINGS_PER_REVISION: usize = 20;

/// Where an owner keeps its inventory, and hears what is done to its members.
pub trait Ledger: Send {
    /// Once this returns `Ok`, a restart must find `inventory`.
    fn store(&mut self, inventory: &Inventory) -> impl Future<Output = Result<(), ApiError>> + Send;

    /// Asked before each round of writes to members. An error ends the pass.
    fn permit_writes(&mut self) -> impl Future<Output = Result<(), ApiError>> + Send {
        async { Ok(()) }
    }

    fn member_changed(&mut self, key: &ObjectKey, version: &str, uid: Option<&str>, action: Action);

    /// The API server warned of something, such as a deprecated version. Each text comes once in a revision.
    fn warned(&mut self, warning: &str);

    /// Objects were adopted from a Helm release. Each release is told of once in a revision.
    fn took_from_helm(&mut self, warning: &str) {
        self.warned(warning);
    }
}

/// How a pass ended.
#[derive(Debug)]
pub struct Report {
    pub next: Next,
    /// The first members that are not ready, even if the owner does not wait for them.
    pub unready: Option<Wait>,
    pub notes: Vec<Note>,
    /// When to pass again if no event comes first.
    pub wake_after: Option<Duration>,
}

/// One owner's inventory, watches and memory of recent trouble.
pub struct Delivery {
    inventory: Inventory,
    stored: Inventory,
    history: History,
    foresight: Foresight,
    inbox: Arc<Inbox>,
    subscriptions: Option<Subscriptions>,
    is_brief: bool,
    polls: u32,
    warnings: HashSet<String>,
    wave: WaveTimer,
    clock: fn() -> Timestamp,
    /// Secret values that went into the manifests, to be hidden in errors and in what members say of themselves.
    pub mask: Mask,
}

impl Delivery {
    /// `wake` is called when a member changes. It must not block.
    pub fn new(stored: Inventory, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self::with_clock(stored, Timestamp::now, wake)
    }

    /// `clock` must keep pace with the runtime's timers.
    pub fn with_clock(stored: Inventory, clock: fn() -> Timestamp, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            clock,
            inventory: stored.clone(),
            stored,
            history: History::new(clock()),
            foresight: Foresight::default(),
            inbox: Arc::new(Inbox { wake: Box::new(wake), departed: Default::default() }),
            subscriptions: None,
            is_brief: false,
            polls: 0,
            warnings: HashSet::new(),
            wave: WaveTimer::default(),
            mask: Mask::default(),
        }
    }

    /// For an owner that ends once it has settled. It is spared the watches that only a repair would need.
    pub(crate) fn brief(self) -> Self {
        Self { is_brief: true, ..self }
    }

    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// For taking over: see [`Inventory::accept`] and [`Inventory::infer_finished`].
    pub fn inventory_mut(&mut self) -> &mut Inventory {
        &mut self.inventory
    }

    /// The inventory as a restart would find it.
    pub fn stored(&self) -> &Inventory {
        &self.stored
    }

    /// Tells that the caller has stored [`Self::inventory`] itself.
    pub fn mark_stored(&mut self) {
        self.stored = self.inventory.clone();
    }

    /// For when someone else has changed what is stored. Entries that are new to us are taken in, and none is lost.
    pub fn resync(&mut self, stored: Inventory) {
        for entry in stored.iter() {
            if self.inventory.get(&entry.key).is_none() {
                self.inventory.insert(entry.clone());
            }
        }
        self.stored = stored;
    }

    /// Ends every backoff and gives failed Jobs that are gone another run. For a new revision, or a deletion.
    pub fn start_afresh(&mut self) {
        self.polls = 0;
        self.warnings.clear();
        self.foresight.forget_refusal();
        self.history.start_afresh(&self.inventory);
        self.inventory.retry_failed_runs();
    }

    /// Has the next pass check every member by a dry run, as at the reapply interval.
    pub fn request_check(&mut self) {
        self.foresight.forget_refusal();
        self.history.request_check((self.clock)());
    }

    /// Works towards `goal` until it is reached or has to be waited for. Fails only if the ledger does.
    ///
    /// Cancelling it loses nothing: every object that it may have created is in the stored inventory.
    pub async fn pass(
        &mut self,
        target: &Target,
        goal: Goal<'_>,
        ledger: &mut impl Ledger,
    ) -> Result<Report, ApiError> {
        let recorded = match goal {
            Goal::Deliver(desired) | Goal::Hold(desired) => Some(desired.as_recorded_in(&self.inventory)),
            Goal::Remove { .. } => None,
        };
        let goal = match (goal, &recorded) {
            (Goal::Deliver(_), Some(recorded)) => Goal::Deliver(recorded),
            (Goal::Hold(_), Some(recorded)) => Goal::Hold(recorded),
            (goal, _) => goal,
        };
        let marks = &goal.settings().marks;
        if self.subscriptions.as_ref().is_some_and(|known| !known.target.is_same(target)) {
            self.subscriptions = None;
        }
        let new = || Subscriptions::new(target.clone(), marks.id.clone(), self.inbox.clone(), self.is_brief);
        let subscriptions = self.subscriptions.get_or_insert_with(new);
        let may_exist = |entry: &&Entry| {
            entry.uid.is_some() || !matches!(entry.phase, Phase::ScheduledForApplication | Phase::Completed)
        };
        let existing: Vec<_> =
            self.inventory.iter().filter(may_exist).map(|entry| (&entry.key, &entry.version)).collect();
        subscriptions.cover(existing.into_iter(), marks).await;
        let mut observed = observe(subscriptions, &self.inventory, &marks.id);
        // One time for the whole pass, so that no backoff runs out within it and the loop is sure to end.
        let now = (self.clock)();
        let mut writes = HashMap::<ObjectKey, u8>::new();
        let mut unchecked = match goal {
            Goal::Deliver(desired) if self.foresight.is_due(desired, &self.inventory) => {
                Some((desired, self.inventory.clone()))
            }
            _ => None,
        };

        let last = loop {
            observed.departed = departed(&self.inbox, &self.inventory);
            let mut planned = plan(goal, std::mem::take(&mut self.inventory), &observed, &self.history, now);
            self.inventory = std::mem::take(&mut planned.inventory);
            if let Some((desired, before)) = unchecked.take_if(|_| !matches!(planned.next, Next::Refused(_))) {
                // The pass may be cancelled meanwhile, and the revision must not then count as taken on.
                let admitted = std::mem::replace(&mut self.inventory, before);
                let known = (&self.inventory, &observed);
                if let Some(refused) = self.foresight.check(target, desired, known, &self.mask, now).await {
                    let (next, wake_at) = (Next::Refused(refused.wait.clone()), Some(refused.retry_at));
                    break Plan { next, wake_at, steps: Vec::new(), unready: None, notes: Vec::new(), ..planned };
                }
                self.inventory = admitted;
            }
            self.wave.follow(&planned);
            if planned.steps.is_empty() {
                break planned;
            }
            if !planned.steps.iter().all(Step::only_reads) {
                ledger.permit_writes().await?;
            }
            if !planned.steps.iter().all(Step::only_reads) && self.inventory.must_be_stored(&self.stored) {
                ledger.store(&self.inventory).await?;
                self.stored = self.inventory.clone();
            }
            let (mut steps, mut outcomes) = (Vec::new(), Vec::new());
            for step in planned.steps {
                let count = step.key().filter(|_| !step.only_reads()).map(|key| writes.entry(key.clone()).or_default());
                if count.is_some_and(|count| {
                    std::mem::replace(count, count.saturating_add(1)) >= WRITES_PER_MEMBER_AND_PASS
                }) {
                    let message =
                        "does not keep what is written to it; an admission webhook may be changing it".to_owned();
                    outcomes.push((step, Outcome::Failed { message, forbidden: false }));
                } else {
                    steps.push(step);
                }
            }
            let executor = Executor::prepare(subscriptions, goal.settings(), &self.mask, &steps).await;
            let mut outcomes = futures::stream::iter(outcomes).chain(executor.run(steps).await);
            while let Some((step, outcome)) = outcomes.next().await {
                let known = step
                    .key()
                    .and_then(|key| self.inventory.get(key))
                    .map(|entry| (entry.version.clone(), entry.uid.clone()));
                let action =
                    record(&step, outcome, &mut self.inventory, &mut observed, &mut self.history, (self.clock)());
                if let (Some(action), Some(key), Some((version, earlier_uid))) = (action, step.key(), known) {
                    let uid = self.inventory.get(key).and_then(|entry| entry.uid.clone()).or(earlier_uid);
                    ledger.member_changed(key, &version, uid.as_deref(), action);
                }
            }
            for warning in executor.warnings() {
                if self.warnings.len() < WARNINGS_PER_REVISION && self.warnings.insert(warning.clone()) {
                    ledger.warned(&warning);
                }
            }
            for warning in executor.take_findings().warnings() {
                if self.warnings.insert(warning.clone()) {
                    ledger.took_from_helm(&warning);
                }
            }
        };

        // An object that was only read may have changed before its watch began.
        let is_present = |entry: &&Entry| matches!(observed.objects.get(&entry.key), Some(Seen::Present(_)));
        let present: Vec<_> =
            self.inventory.iter().filter(is_present).map(|entry| (&entry.key, &entry.version)).collect();
        let is_over = self.is_brief && last.next == Next::Settled;
        if !is_over && subscriptions.cover(present.into_iter(), marks).await {
            (self.inbox.wake)();
        }
        subscriptions.trim(&self.inventory);
        self.history.check_requested_at = None;
        Ok(self.report(last))
    }

    fn report(&mut self, plan: Plan) -> Report {
        let Plan { mut next, mut unready, mut notes, wake_at, must_poll, .. } = plan;
        let awaited = if let Next::Wait(wait) | Next::Refused(wait) = &mut next { Some(wait) } else { None };
        for blocker in awaited.into_iter().chain(&mut unready).flat_map(|wait| &mut wait.on) {
            blocker.detail = self.mask.apply(&blocker.detail);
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
        Report { next, unready, notes, wake_after: wake_at.map(until).into_iter().chain(poll_after).min() }
    }
}

/// What the watches know. An object that they do not show as ours is left for the owner's own identity to read: it may
/// only have lost its label, and it may be none of a tenant's business.
fn observe(subscriptions: &Subscriptions, inventory: &Inventory, owner: &Arc<str>) -> Observed {
    let mut observed = Observed::default();
    observed.namespaces.extend(subscriptions.target.home.clone());
    for Entry { key, .. } in inventory.iter() {
        let live = subscriptions.watch_of(key).and_then(|watch| watch.get(key));
        if let Some(live) = live.filter(|live| live.holder.as_ref().is_some_and(|holder| holder.id == *owner)) {
            observed.namespaces.extend(key.namespace.clone());
            observed.objects.insert(key.clone(), Seen::Present(live));
        }
    }
    observed
}

fn departed(inbox: &Inbox, inventory: &Inventory) -> HashMap<ObjectKey, Arc<tidewright_engine::Live>> {
    let mut departed = inbox.departed.lock();
    departed.retain(|key, last| inventory.get(key).is_some_and(|entry| entry.uid.as_ref() == Some(&last.uid)));
    departed.clone()
}
