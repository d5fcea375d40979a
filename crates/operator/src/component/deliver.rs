//! Takes a Component from its spec to a desired set, and hands that to the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tidewright_api::core::{Component, State};
use tidewright_cluster::{ApiError, Report, Target};
use tidewright_engine::{Entry, Goal, Next, Note};

use super::build::{Order, Revision};
use super::inputs::Inputs;
use super::outcome::Outcome;
use super::source::Offer;
use super::{OPERATOR, Pass};
use crate::Context;
use crate::runtime::{Name, error_backoff};

/// A failing revision that had to guess whether a kind is namespaced is checked anew at this age.
const GUESS_LASTS: Duration = Duration::from_secs(5);
/// A remote cluster may hang for a minute with each request, and a correction must not wait for that.
const BETWEEN_LOOKS_FOR_EDITS: Duration = Duration::from_secs(5);

/// Ends when the Component's spec or annotations have changed, or it has been deleted.
async fn edited(context: &Context, component: &Component) {
    let (name, known) = (Name::of(component), &component.metadata);
    let is_unchanged = |latest: Arc<Component>| {
        latest.metadata.generation == known.generation && latest.metadata.annotations == known.annotations
    };
    loop {
        tokio::time::sleep(BETWEEN_LOOKS_FOR_EDITS).await;
        if !context.components.peek(&name).is_some_and(is_unchanged) {
            return;
        }
    }
}

impl Pass<'_> {
    pub(super) async fn deliver(&mut self) -> Result<Outcome, ApiError> {
        let request = self.take_request();
        let outcome = if self.component.spec.suspend {
            self.revisions.stop_rendering();
            Outcome::new(State::Pending, "Suspended", "reconciliation is suspended")
        } else {
            self.status.handle.add_finalizers(&[OPERATOR]).await?;
            let outcome = self.advance().await?;
            let interval = if outcome.state == State::Ready { self.intervals.requeue } else { self.intervals.retry };
            outcome.again_within(Some(interval))
        };
        if let Some(request) = request.filter(|_| !outcome.is_busy && !self.revisions.is_rendering()) {
            self.status.draft.last_handled_reconcile_at = request;
        }
        Ok(outcome)
    }

    async fn advance(&mut self) -> Result<Outcome, ApiError> {
        let mut destination = self.destination().await;
        if destination.as_ref().is_err_and(|outcome| outcome.is_move) && self.abandon_if_asked().await? {
            destination = self.destination().await;
        }
        let destination = match destination {
            Ok(destination) => destination,
            Err(outcome) => {
                self.revisions.stop_rendering();
                return Ok(outcome);
            }
        };
        let revision = match self.gather().await {
            Ok((inputs, offer, digest)) => {
                let (gathered, destination) = ((inputs, offer, digest.clone()), destination.clone());
                let order = |pass: &Self| {
                    Order::new(pass.services, (pass.component, &pass.status.draft), gathered, destination)
                };
                self.revision(&digest, order).await
            }
            Err(outcome) => {
                self.revisions.stop_rendering();
                Err(outcome)
            }
        };
        match revision {
            Ok(revision) => self.apply(revision, &destination.target).await,
            Err(outcome) => self.hold(outcome, &destination.target).await,
        }
    }

    /// The inputs with their digest, once nothing stands in the way of rendering them.
    async fn gather(&mut self) -> Result<(Inputs, Offer, String), Outcome> {
        let inputs = self.input_reader().all().await?;
        let offer = self.resolve(&inputs).await?;
        let (digest, artifact) = (inputs.digest(self.component, &offer.status), offer.artifact());
        let draft = &mut self.status.draft;
        draft.source_ref = Some(offer.status.clone());
        if draft.processing_digest != digest {
            draft.processing_digest.clone_from(&digest);
            draft.processing_since = None;
        }
        offer.check_pins(self.component)?;
        draft.last_attempted_digest.clone_from(&artifact.digest);
        draft.last_attempted_revision.clone_from(&artifact.revision);
        self.status.journal.annotations = BTreeMap::from([
            ("core.cs.sap.com/revision", artifact.revision.clone()),
            ("core.cs.sap.com/token", format!("{}:{digest}", self.component.uid().unwrap_or_default())),
        ]);
        self.check_dependencies(Some(&artifact))?;
        Ok((inputs, offer, digest))
    }

    /// Work goes on in the background. If it is only to learn again what the status says, as after a restart, the
    /// status stays as it is: the Components that depend on this one must not see it flicker.
    pub(super) fn busy(&self, is_known_work: bool, doing: &str) -> Outcome {
        Outcome { is_busy: true, is_old_news: is_known_work, ..Outcome::new(State::Processing, "Processing", doing) }
    }

    async fn apply(&mut self, revision: Arc<Revision>, target: &Target) -> Result<Outcome, ApiError> {
        if let Some(outcome) = self.take_over(&revision, target).await {
            return Ok(outcome);
        }
        let draft = &mut self.status.draft;
        let before = (
            std::mem::replace(&mut draft.revision, revision.number),
            std::mem::replace(&mut draft.last_processing_digest, revision.digest.clone()),
            std::mem::replace(&mut draft.stored_render, revision.stored.clone()),
        );
        if before.1 != revision.digest
            && self.revisions.tried.replace(revision.digest.clone()).as_ref() != Some(&revision.digest)
        {
            self.delivery.start_afresh();
        }
        let mut report = self.work_towards(target, Goal::Deliver(&revision.desired), Some(&revision)).await?;
        let stale = self.revisions.lookup_failure().map(|cause| format!("the lookups are not up to date: {cause}"));
        report.notes.extend(revision.warnings.iter().cloned().chain(stale).map(Note::Warning));
        let is_refused = matches!(report.next, Next::Refused(_));
        let outcome = Outcome::of_delivery(report, self.delivery.inventory());
        let outcome = outcome.again_within(self.revisions.next_check(self.intervals.requeue));
        if outcome.state == State::Error && revision.desired.guessed_a_scope {
            self.revisions.rendered.take_if(|(_, at)| at.elapsed() > GUESS_LASTS);
        }
        if is_refused {
            // A revision that wrote nothing does not count, so the first real install is never taken for an upgrade.
            let draft = &mut self.status.draft;
            (draft.revision, draft.last_processing_digest, draft.stored_render) = before;
            return self.hold(outcome, target).await;
        }
        self.revisions.admitted = Some(revision);
        Ok(outcome)
    }

    /// Reports `outcome`, and meanwhile repairs what the last usable revision delivered.
    pub(super) async fn hold(&mut self, mut outcome: Outcome, target: &Target) -> Result<Outcome, ApiError> {
        if self.check_dependencies(None).is_err() {
            return Ok(outcome);
        }
        let revision = match self.admitted(target).await {
            Ok(Some(revision)) => revision,
            Ok(None) => {
                if self.delivery.inventory().iter().any(Entry::is_delivered) && !outcome.is_busy {
                    outcome.notes.push(Note::Warning("nothing is repaired until the source renders again".to_owned()));
                }
                return Ok(outcome);
            }
            Err(cause) => {
                if cause != outcome.message {
                    outcome.notes.push(Note::Warning(format!("nothing is repaired meanwhile: {cause}")));
                }
                return Ok(outcome.again_within(Some(error_backoff(8))));
            }
        };
        let report = self.work_towards(target, Goal::Hold(&revision.desired), Some(&revision)).await?;
        Ok(Outcome { notes: report.notes, ..outcome }.again_within(report.wake_after))
    }

    /// One pass of the engine. What it reports holds none of the secret values that went into `revision`.
    pub(super) async fn work_towards(
        &mut self,
        target: &Target,
        goal: Goal<'_>,
        revision: Option<&Revision>,
    ) -> Result<Report, ApiError> {
        self.delivery.mask = revision.map(|revision| revision.mask.clone()).unwrap_or_default();
        let is_remote = !Arc::ptr_eq(&target.cluster, &self.context.cluster);
        let report = tokio::select! {
            report = self.delivery.pass(target, goal, &mut self.status) => report,
            () = edited(self.context, self.component), if is_remote => {
                Err(ApiError::other("it changed while its remote cluster was being waited for"))
            }
        };
        self.delivery.mask = Default::default();
        report
    }
}
