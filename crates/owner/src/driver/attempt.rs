//! One try at a revision: past the gate, through the planner, and into the history.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tidewright_api::{ApprovalPolicy, PendingPlan, RevisionOutcome};
use tidewright_cluster::{Report, Target};
use tidewright_engine::lifecycle::{Offer, Start};
use tidewright_engine::{Consent, Goal, Next, Note, Trouble};

use super::state::Driver;
use crate::approval::{Petition, Ruling};
use crate::vigil::Vigil;
use crate::{HeadStore, Revision, StoreError, Terms, history};

const BETWEEN_TRIES_TO_PLAN: Duration = Duration::from_secs(15);

pub(super) enum Attempted {
    Taken(Report),
    /// Nothing of it was written.
    Refused(Report),
    /// The same, and its plan waits for approval.
    Pending,
}

/// For the revision that is the current one.
pub(super) fn standing_consent(policy: ApprovalPolicy) -> Consent {
    if policy == ApprovalPolicy::Never { Consent::Needless } else { Consent::AsRecorded }
}

impl Driver {
    pub(super) async fn attempt(
        &mut self,
        target: &Target,
        revision: &Arc<Revision>,
        (terms, store): (&Terms, &mut impl HeadStore),
    ) -> Result<Attempted, StoreError> {
        self.keeper.approval = None;
        let (policy, Revision { id, origin, .. }) = (self.policy_for(revision, terms), &**revision);
        // A lookup's new answer changes the objects within a revision.
        let is_current = store.head().revision.number == id.number
            && self
                .course()
                .history
                .last()
                .is_none_or(|last| last.revision != id.number || last.objects == origin.objects);
        let petition = |stopped_at| Petition { revision, policy, stopped_at };
        if policy != ApprovalPolicy::Never && !is_current {
            if let Some(attempted) = self.ask(petition(None), target, store).await {
                return Ok(attempted);
            }
        } else {
            self.delivery.situation().set_consent(self.limit.clone().map_or(standing_consent(policy), Consent::To));
        }
        let attempted = self.run(target, revision, (terms, &mut *store)).await?;
        let Attempted::Taken(report) = &attempted else { return Ok(attempted) };
        let blockers = report.next.wait().into_iter().flat_map(|wait| &wait.on);
        let stopped_at: BTreeSet<_> =
            blockers.filter(|it| it.trouble == Trouble::Unapproved).filter_map(|it| it.key.clone()).collect();
        if stopped_at.is_empty() || policy == ApprovalPolicy::Never {
            self.gate.forget();
            self.keeper.chronicle.edit(|course| course.pending_plan = None);
            return Ok(attempted);
        }
        // It has come to destroy more than was approved, and that voids the approval.
        self.delivery.situation().inventory_mut().revoke_consent();
        match self.ask(petition(Some(stopped_at)), target, store).await {
            None => {
                self.delivery.start(Start::Afresh);
                self.run(target, revision, (terms, store)).await
            }
            Some(Attempted::Refused(refusal)) => Ok(attempted.waking_within(refusal.wake_after)),
            Some(_) => Ok(attempted),
        }
    }

    /// Goes on with a rollback that needs no further approval, and leaves the pending plan of another revision alone.
    pub(super) async fn deliver(
        &mut self,
        target: &Target,
        revision: &Arc<Revision>,
        (terms, store): (&Terms, &mut impl HeadStore),
    ) -> Result<Attempted, StoreError> {
        let consent = standing_consent(self.policy_for(revision, terms));
        self.delivery.situation().set_consent(consent);
        self.run(target, revision, (terms, store)).await
    }

    /// Whoever approved the revision that failed has approved the way back with it.
    fn policy_for(&self, revision: &Revision, terms: &Terms) -> ApprovalPolicy {
        let is_automatic = revision.id.is_rollback() && self.course().rollback.as_ref().is_some_and(|it| it.automatic);
        if is_automatic { ApprovalPolicy::Never } else { terms.approval }
    }

    /// `None` if the revision may go ahead.
    async fn ask(&mut self, petition: Petition<'_>, target: &Target, store: &mut impl HeadStore) -> Option<Attempted> {
        let chronicle = &mut self.keeper.chronicle;
        match self.gate.rule(petition, (target, self.delivery.inventory()), store).await {
            Ok(Ruling::Go { destroys, approval }) => {
                self.delivery.situation().set_consent(Consent::To(destroys));
                self.keeper.approval = approval.map(Box::new);
                chronicle.edit(|course| course.pending_plan = None);
                None
            }
            Ok(Ruling::Wait(plan, packed)) => {
                let known = chronicle.course().pending_plan.as_deref().filter(|known| known.id == plan.id);
                let content =
                    known.filter(|known| known.summary == plan.summary).and_then(|known| known.content.clone());
                if content.is_none() && packed.is_some() {
                    chronicle.unshelved_plan = packed;
                }
                chronicle.edit(|course| course.pending_plan = Some(Box::new(PendingPlan { content, ..*plan })));
                Some(Attempted::Pending)
            }
            Err(cause) => Some(Attempted::Refused(Report::of_refusal(
                format!("no plan can be made for approval: {cause}"),
                BETWEEN_TRIES_TO_PLAN,
            ))),
        }
    }

    async fn run(
        &mut self,
        target: &Target,
        revision: &Arc<Revision>,
        (terms, store): (&Terms, &mut impl HeadStore),
    ) -> Result<Attempted, StoreError> {
        self.start(Offer::Revision(revision.id.clone()), store);
        let mut report =
            self.pass(target, Goal::Deliver(&revision.desired), &revision.mask, Some(revision), store).await?;
        if matches!(report.next, Next::Refused(_)) {
            return Ok(Attempted::Refused(report));
        }
        self.judge(revision.id.number, &mut report, terms);
        Ok(Attempted::Taken(report))
    }

    /// Records the outcome of the current revision, and starts a rollback if the owner wants one for that.
    fn judge(&mut self, number: i64, report: &mut Report, terms: &Terms) {
        let recorded = self.course().history.last().map(|last| last.outcome);
        let Some(wait) =
            report.next.wait().or(report.unready.as_ref()).filter(|_| recorded != Some(RevisionOutcome::Succeeded))
        else {
            (self.vigil, self.keeper.last_wait) = Default::default();
            return self.conclude(RevisionOutcome::Succeeded, "");
        };
        self.keeper.last_wait = wait.to_string();
        // Waiting for an approval is no fault of the revision.
        self.vigil
            .take_if(|vigil| vigil.revision != number || wait.on.iter().any(|it| it.trouble == Trouble::Unapproved));
        if self.is_brief {
            return;
        }
        let vigil = self.vigil.get_or_insert_with(|| Box::new(Vigil::over(number)));
        let (outcome, look_again) = vigil.judge(wait, report, terms.timeout);
        let is_wanted = (outcome == RevisionOutcome::Failed && terms.rolls_back_on_failure)
            || (terms.rolls_back_on_timeout && vigil.has_timed_out(terms.timeout));
        // Once all members are ready, going back mends nothing.
        let goes_back = is_wanted && wait.is_in_the_waves();
        // A failure that comes and goes must not be written each time.
        if outcome != RevisionOutcome::Progressing && recorded != Some(RevisionOutcome::Failed) {
            self.conclude(outcome, &self.keeper.last_wait.clone());
        }
        if goes_back && let Err(reason) = self.keeper.chronicle.edit(history::start_automatic) {
            report.notes.push(Note::Warning(format!("it is not rolled back: {reason}")));
        }
        report.wake_within(look_again);
    }
}

impl Attempted {
    fn waking_within(mut self, time: Option<Duration>) -> Self {
        if let Self::Taken(report) | Self::Refused(report) = &mut self {
            report.wake_within(time);
        }
        self
    }
}
