//! Folds the outcome of a step into the inventory, the observations and the history.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::history::{Reported, after};
use crate::storage::Migration;
use crate::{History, Inventory, Live, ObjectKey, Observed, Occupant, Phase, Readiness, Seen, Step, Trouble, Why};

/// A busy object may change between our read and our write a few times; beyond that, back off.
const CONFLICTS_PER_PASS: u8 = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Seen(Seen),
    Counted(Result<Vec<Occupant>, String>),
    OwnerExists(bool),
    BindsLate(bool),
    /// The object now matches its manifest. `editor` is who had changed it.
    Written {
        live: Arc<Live>,
        editor: Option<String>,
    },
    /// It matched already.
    Unchanged(Arc<Live>),
    /// It does not match, and was left so.
    Differs {
        live: Arc<Live>,
        editor: Option<String>,
    },
    /// It is ours now, but its content is as it was.
    Marked(Arc<Live>),
    /// A CRD's migration has taken a step, and is over if there is no `progress` to go on from.
    Migrating {
        live: Arc<Live>,
        progress: Option<Migration>,
        pause: Duration,
    },
    /// It is gone, or `Some` while it terminates.
    Deleted(Option<Arc<Live>>),
    Done,
    /// The object is not as the step assumed.
    Outdated,
    Failed {
        message: String,
        trouble: Trouble,
    },
}

/// What happened to a member, for events and progress output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Created,
    Updated,
    Adopted,
    Repaired { editor: Option<String> },
    Deleted,
    Orphaned { warning: Option<String> },
    Failed { message: String, deleting: bool },
}

pub(crate) fn record(
    step: &Step,
    outcome: Outcome,
    inventory: &mut Inventory,
    observed: &mut Observed,
    history: &mut History,
    now: Timestamp,
) -> Option<Action> {
    match (step, outcome) {
        (Step::Count(census), Outcome::Counted(found)) => drop(observed.censuses.insert(census.clone(), found)),
        (Step::FindOwner(claim), Outcome::OwnerExists(exists)) => drop(observed.rivals.insert(claim.clone(), exists)),
        (Step::ReadClass(name), Outcome::BindsLate(late)) => drop(observed.late_binding.insert(name.clone(), late)),
        (step, outcome) => {
            return Recorder { key: step.key()?, inventory, observed, history, now }.record(step, outcome);
        }
    }
    None
}

struct Recorder<'a> {
    key: &'a ObjectKey,
    inventory: &'a mut Inventory,
    observed: &'a mut Observed,
    history: &'a mut History,
    now: Timestamp,
}

impl Recorder<'_> {
    fn record(&mut self, step: &Step, outcome: Outcome) -> Option<Action> {
        // A migration that fails halfway starts over, and its first step must not end the backoff.
        let is_open = matches!(
            outcome,
            Outcome::Failed { .. } | Outcome::Outdated | Outcome::Migrating { progress: Some(_), .. }
        );
        let succeeded = !step.only_reads() && !is_open;
        if let (true, Some(member)) = (succeeded, self.history.members.get_mut(self.key)) {
            (member.failure, member.reported) = (None, None);
        }
        if let (true, Step::Write { why: why @ (Why::Reapply | Why::Check), .. }) = (succeeded, step) {
            let member = self.history.of(self.key);
            *(if *why == Why::Reapply { &mut member.reapplied_at } else { &mut member.checked_at }) = Some(self.now);
        }
        match outcome {
            Outcome::Seen(seen) => self.see(seen),
            Outcome::Written { live, editor } => return Some(self.written(step, live, editor)),
            Outcome::Unchanged(live) => self.in_sync(live, Phase::Updating),
            Outcome::Differs { live, editor } => {
                let (version, fingerprint) = (live.version.clone(), live.fingerprint.clone());
                self.history.of(self.key).reported = Some(Box::new(Reported { version, fingerprint, editor }));
                self.see(Seen::Present(live));
            }
            Outcome::Marked(live) => {
                self.adopted(step);
                self.see(Seen::Present(live));
                return Some(Action::Adopted);
            }
            Outcome::Migrating { live, progress, pause } => {
                // Later than now in any case, so that the pass ends and the progress is shown.
                let resume_at = after(self.now, pause.max(Duration::from_millis(1)));
                self.history.of(self.key).migration = progress.map(|progress| Box::new((progress, resume_at)));
                self.see(Seen::Present(live));
            }
            Outcome::Deleted(remains) => return self.deleted(step, remains),
            Outcome::Done => return self.done(step),
            Outcome::Outdated => {
                self.see(Seen::Outdated);
                let conflicts = self.observed.conflicts.entry(self.key.clone()).or_default();
                *conflicts = conflicts.saturating_add(1);
                if *conflicts >= CONFLICTS_PER_PASS {
                    self.fail(step, "keeps changing while it is being written".to_owned(), Trouble::None);
                }
            }
            Outcome::Failed { message, trouble } => {
                self.fail(step, message.clone(), trouble);
                return Some(Action::Failed { message, deleting: matches!(step, Step::Delete { .. }) });
            }
            Outcome::Counted(_) | Outcome::OwnerExists(_) | Outcome::BindsLate(_) => {}
        }
        None
    }

    fn see(&mut self, seen: Seen) {
        self.observed.see(self.key, Some(seen));
    }

    fn fail(&mut self, step: &Step, message: String, trouble: Trouble) {
        let is_check =
            matches!(step, Step::Write { why: Why::Check | Why::Reapply, .. } | Step::Write { report_only: true, .. });
        let is_delivered = self.inventory.get(self.key).is_some_and(|entry| entry.is_delivered());
        self.history.of(self.key).fail(message, trouble, !(is_check && is_delivered), self.now);
    }

    fn in_sync(&mut self, live: Arc<Live>, phase: Phase) {
        self.inventory.edit(self.key, |entry| {
            entry.baseline(&live);
            if !entry.is_delivered() {
                entry.enter(phase, Some(Readiness::InProgress));
            }
        });
        self.see(Seen::Present(live));
    }

    fn adopted(&mut self, step: &Step) {
        self.inventory.edit(self.key, |entry| entry.shared |= entry.key.is_namespace());
        let Some(entry) = self.inventory.get(self.key) else { return };
        // Taking back what we had already delivered is one more round in a fight between two owners.
        if let (true, Step::Write { live, .. } | Step::Mark { live, .. }) = (entry.is_delivered(), step) {
            let other = live.holder.as_ref().or(live.rival.as_ref()).map(|claim| format!("owner {claim}"));
            self.history.of(self.key).count_repair(other, self.now);
        }
    }

    fn written(&mut self, step: &Step, live: Arc<Live>, editor: Option<String>) -> Action {
        let action = match step {
            Step::Create { repairs: false, .. } => Action::Created,
            Step::Write { why: Why::Update, .. } => Action::Updated,
            Step::Write { why: Why::Adopt, .. } => {
                self.adopted(step);
                Action::Adopted
            }
            _ => {
                self.history.of(self.key).count_repair(editor.clone(), self.now);
                Action::Repaired { editor }
            }
        };
        self.in_sync(live, if action == Action::Created { Phase::Creating } else { Phase::Updating });
        // Whole seconds, as Kubernetes writes its times.
        self.inventory
            .edit(self.key, |entry| entry.last_applied_at = Timestamp::from_second(self.now.as_second()).ok());
        action
    }

    fn deleted(&mut self, step: &Step, remains: Option<Arc<Live>>) -> Option<Action> {
        self.see(remains.map_or(Seen::Absent, Seen::Present));
        // A census may have counted this object, which would then look like a stranger's.
        self.observed.censuses.retain(|_, found| found.as_ref().is_ok_and(Vec::is_empty));
        self.inventory.edit(self.key, |entry| {
            if !entry.is_wanted() {
                entry.enter(Phase::Deleting, Some(Readiness::Terminating));
            } else if entry.is_purged() {
                entry.enter(Phase::Completing, Some(Readiness::Terminating));
            }
        });
        (!matches!(step, Step::Unblock { .. })).then_some(Action::Deleted)
    }

    fn done(&mut self, step: &Step) -> Option<Action> {
        match step {
            Step::Release { key, reason, .. } => {
                let warning = reason.as_ref().map(|reason| format!("{key} was kept: {reason}"));
                self.inventory.leave_behind(self.key);
                self.history.warnings.extend(warning.clone());
                Some(Action::Orphaned { warning })
            }
            Step::EnsureNamespace(key) => {
                self.observed.namespaces.insert(key.name.clone());
                None
            }
            _ => None,
        }
    }
}
