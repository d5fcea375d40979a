//! Takes a Component from its spec to a desired set, and hands that to the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tidewright_api::core::State;
use tidewright_cluster::Target;
use tidewright_engine::annotations::RECONCILE_REQUESTED_AT;
use tidewright_engine::{Next, Note};
use tidewright_owner::{HeadStore, Revision, StoreError, Wish, history};

use super::OPERATOR;
use super::build::Order;
use super::handover::take_over;
use super::inputs::Inputs;
use super::outcome::Outcome;
use super::pass::{Holding, Pass};
use super::source::Offer;

/// A failing revision that had to guess whether a kind is namespaced is checked anew at this age.
const GUESS_LASTS: Duration = Duration::from_secs(5);

fn suspended() -> Outcome {
    Outcome::new(State::Pending, "Suspended", "reconciliation is suspended")
}

impl Pass<'_> {
    pub(super) async fn deliver(&mut self) -> Result<Outcome, StoreError> {
        let request = self.take_request();
        let outcome = if self.subject.component.spec.suspend {
            self.memory.revisions.stop_rendering();
            suspended()
        } else {
            self.status.handle.add_finalizers(&[OPERATOR]).await?;
            let outcome = self.advance().await?;
            let interval = if outcome.state == State::Ready {
                self.subject.intervals.requeue
            } else {
                self.subject.intervals.retry
            };
            outcome.again_within(Some(interval))
        };
        if let Some(request) = request.filter(|_| !outcome.is_busy && !self.memory.revisions.is_rendering()) {
            self.status.draft.last_handled_reconcile_at = request;
        }
        Ok(outcome)
    }

    async fn advance(&mut self) -> Result<Outcome, StoreError> {
        let mut destination = self.destination().await;
        if destination.as_ref().is_err_and(|outcome| outcome.is_move) && self.abandon_if_asked().await? {
            destination = self.destination().await;
        }
        let destination = match destination {
            Ok(destination) => destination,
            Err(outcome) => {
                self.memory.revisions.stop_rendering();
                return Ok(outcome);
            }
        };
        self.memory.revisions.follow(&self.status.head().revision);
        let gathered = self.gather().await;
        if self
            .status
            .offered_inputs
            .as_ref()
            .is_some_and(|inputs| history::rejects(self.memory.driver.course(), inputs))
        {
            self.memory.revisions.stop_rendering();
            let (_, holding) = self.step(&destination.target, Wish::Hold).await?;
            return Ok(self.of_detour(holding));
        }
        let revision = match gathered {
            Ok((inputs, offer, digest)) => {
                let (gathered, destination) = ((inputs, offer, digest.clone()), destination.clone());
                let (subject, status, memory) = (self.subject, &self.status.draft, &mut *self.memory);
                let order = || Order::new(subject.services, (subject.component, status), gathered, destination);
                let inputs = (digest.as_str(), status.last_processing_digest == digest);
                memory.revisions.revision(subject, &mut memory.driver, inputs, order).await
            }
            Err(outcome) => {
                self.memory.revisions.stop_rendering();
                Err(outcome)
            }
        };
        // The source may have taken minutes. The change that suspended it brings another pass.
        if self.status.handle.has_become(|component| component.spec.suspend) {
            return Ok(suspended());
        }
        match revision {
            Ok(revision) => self.apply(revision, &destination.target).await,
            Err(outcome) => self.hold(outcome, &destination.target).await,
        }
    }

    /// The inputs with their digest, once nothing stands in the way of rendering them.
    async fn gather(&mut self) -> Result<(Inputs, Offer, String), Outcome> {
        let inputs = self.subject.input_reader().all().await?;
        let offer = self.memory.links.resolve(self.subject, &self.status.draft, &inputs).await?;
        let (digest, artifact) = (inputs.digest(self.subject.component, &offer.status), offer.artifact());
        self.status.offered_inputs = Some(inputs.essence(self.subject.component, &artifact));
        let draft = &mut self.status.draft;
        draft.source_ref = Some(offer.status.clone());
        if draft.processing_digest != digest {
            draft.processing_digest.clone_from(&digest);
            draft.processing_since = None;
        }
        offer.check_pins(self.subject.component)?;
        draft.last_attempted_digest.clone_from(&artifact.digest);
        draft.last_attempted_revision.clone_from(&artifact.revision);
        self.status.journal.annotations = BTreeMap::from([
            ("core.cs.sap.com/revision", artifact.revision.clone()),
            ("core.cs.sap.com/token", format!("{}:{digest}", self.subject.component.uid().unwrap_or_default())),
        ]);
        self.subject.check_dependencies(Some(&artifact))?;
        Ok((inputs, offer, digest))
    }

    async fn apply(&mut self, revision: Arc<Revision>, target: &Target) -> Result<Outcome, StoreError> {
        if let Some(outcome) = take_over(self, &revision, target).await {
            return Ok(outcome);
        }
        let (report, holding) = self.step(target, Wish::Deliver(&revision)).await?;
        let mut report = match report {
            Some(report)
                if self.memory.driver.course().pending_plan.is_none() || matches!(report.next, Next::Refused(_)) =>
            {
                report
            }
            Some(stopped) => return Ok(self.of_detour(Holding::Repairs(stopped))),
            None => {
                let is_outdated = !revision.id.may_follow(&self.status.head().revision);
                return Ok(self.of_detour(holding).again_within(is_outdated.then_some(Duration::ZERO)));
            }
        };
        let stale =
            self.memory.revisions.lookup_failure().map(|cause| format!("the lookups are not up to date: {cause}"));
        report.notes.extend(revision.warnings.iter().cloned().chain(stale).map(Note::Warning));
        let is_refused = matches!(report.next, Next::Refused(_));
        let outcome = Outcome::of_delivery(report, self.memory.driver.inventory());
        let outcome = outcome.again_within(self.memory.revisions.next_check(self.subject.intervals.requeue));
        if outcome.state == State::Error && revision.desired.guessed_a_scope {
            self.memory.revisions.rendered.take_if(|(_, at)| at.elapsed() > GUESS_LASTS);
        }
        Ok(if is_refused { self.while_holding(outcome, holding) } else { outcome })
    }

    /// Starts on a request to reconcile, if there is a new one. Returns the request until the status has echoed it.
    fn take_request(&mut self) -> Option<String> {
        let request = self.subject.component.annotations().get(RECONCILE_REQUESTED_AT);
        let request = request.filter(|request| **request != self.status.draft.last_handled_reconcile_at)?;
        if self.memory.links.request.replace(request.clone()).as_ref() != Some(request) {
            self.memory.revisions.retry_now();
            self.memory.driver.request_check();
            self.memory.driver.inventory_mut().retry_failed_hooks();
        }
        Some(request.clone())
    }
}
