//! Takes a Component from its spec to a desired set, and hands that to the engine.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use kube::ResourceExt;
use tidewright_api::core::{Artifact, SourceStatus, State, reference_key};
use tidewright_cluster::{ApiError, Target};
use tidewright_engine::{Desired, Goal, Next, annotations};

use super::outcome::Outcome;
use super::{OPERATOR, Pass, settings};
use crate::runtime::error_backoff;

pub struct Revision {
    digest: String,
    number: i64,
    pub target: Target,
    pub desired: Desired,
}

struct Setback {
    digest: String,
    outcome: Outcome,
    count: u32,
    retry_at: Instant,
}

#[derive(Default)]
pub struct Revisions {
    /// The newest that rendered.
    rendered: Option<Arc<Revision>>,
    /// The newest that the inventory took on. Its members are kept in repair while a newer one is unusable.
    pub admitted: Option<Arc<Revision>>,
    /// The digest of the newest that was handed to the engine.
    tried: Option<String>,
    setback: Option<Setback>,
    pub is_deleting: bool,
}

impl Pass<'_> {
    pub(super) async fn deliver(&mut self) -> Result<Outcome, ApiError> {
        if self.component.spec.suspend {
            return Ok(Outcome::new(State::Pending, "Suspended", "reconciliation is suspended"));
        }
        self.status.handle.add_finalizers(&[OPERATOR]).await?;
        let outcome = match self.prepare().await {
            Ok(revision) => self.apply(revision).await?,
            Err(outcome) => self.hold(outcome).await?,
        };
        let interval = if outcome.state == State::Ready { self.intervals.requeue } else { self.intervals.retry };
        Ok(outcome.again_within(Some(interval)))
    }

    pub(super) fn target(&mut self) -> Target {
        let (context, namespace) = (self.context, &self.waker.name().namespace);
        let target = Target::new(&context.cluster, Some(namespace));
        let own = Some(&self.component.spec.service_account_name).filter(|name| !name.is_empty());
        let target = match own.or(context.options.default_service_account.as_ref()) {
            Some(account) => target.as_service_account(namespace, account),
            None => target,
        };
        let is_muted =
            self.component.annotations().get(annotations::DISABLE_EVENTS).is_some_and(|value| value == "true");
        self.status.journal.member_events =
            (context.options.dependent_events && !is_muted).then(|| target.client.clone());
        target
    }

    fn digest_with(&self, source: &SourceStatus) -> String {
        self.component.digest(&BTreeMap::from([(reference_key(&["SourceRef"]), source.digest.clone())]))
    }

    /// The source that a sticky Component stays with while it is still working on it.
    fn stuck_source(&self) -> Option<SourceStatus> {
        let status = &self.status.draft;
        let working_for = status.processing_since.as_ref()?.0.duration_until(jiff::Timestamp::now()).unsigned_abs();
        let source = status
            .source_ref
            .as_ref()
            .filter(|_| self.component.spec.sticky && working_for < self.intervals.timeout)?;
        (self.digest_with(source) == status.processing_digest).then(|| source.clone())
    }

    async fn prepare(&mut self) -> Result<Arc<Revision>, Outcome> {
        self.refuse_unsupported()?;
        let source = match self.stuck_source() {
            Some(source) => source,
            None => self.resolve_source().await.map_err(|outcome| outcome.again_within(Some(error_backoff(6))))?,
        };
        let digest = self.digest_with(&source);
        let artifact = source.artifact.clone().unwrap_or_default();
        let draft = &mut self.status.draft;
        draft.source_ref = Some(source);
        if draft.processing_digest != digest {
            draft.processing_digest.clone_from(&digest);
            draft.processing_since = None;
        }
        let spec = &self.component.spec;
        for (field, pin, offered) in
            [("digest", &spec.digest, &artifact.digest), ("revision", &spec.revision, &artifact.revision)]
        {
            if !pin.is_empty() && pin != offered {
                return Err(Outcome::pending(format!("spec.{field} asks for {pin}, and the source offers {offered}")));
            }
        }
        draft.last_attempted_digest.clone_from(&artifact.digest);
        draft.last_attempted_revision.clone_from(&artifact.revision);
        self.status.journal.annotations = BTreeMap::from([
            ("core.cs.sap.com/revision", artifact.revision.clone()),
            ("core.cs.sap.com/token", format!("{}:{digest}", self.component.uid().unwrap_or_default())),
        ]);
        self.revision(digest, &artifact).await
    }

    fn refuse_unsupported(&self) -> Result<(), Outcome> {
        let spec = &self.component.spec;
        let fields = [
            ("kubeConfig", spec.kube_config.is_some()),
            ("valuesFrom", !spec.values_from.is_empty()),
            ("decryption", spec.decryption.is_some()),
            ("postBuild", spec.post_build.is_some()),
            ("dependencies", !spec.dependencies.is_empty()),
        ];
        fields
            .iter()
            .find(|(_, is_set)| *is_set)
            .map_or(Ok(()), |(field, _)| Err(Outcome::error(format!("spec.{field} is not supported"))))
    }

    /// Renders, unless these inputs have been rendered already or have just failed to.
    async fn revision(&mut self, digest: String, artifact: &Artifact) -> Result<Arc<Revision>, Outcome> {
        if let Some(rendered) = self.revisions.rendered.as_ref().filter(|rendered| rendered.digest == digest) {
            return Ok(rendered.clone());
        }
        let setback = match self.revisions.setback.take().filter(|setback| setback.digest == digest) {
            Some(setback) if setback.retry_at > Instant::now() => setback,
            earlier => match self.render(digest.clone(), artifact).await {
                Ok(revision) => return Ok(self.revisions.rendered.insert(Arc::new(revision)).clone()),
                Err(outcome) => {
                    let count = earlier.map_or(1, |setback| setback.count + 1);
                    Setback {
                        digest,
                        outcome,
                        count,
                        retry_at: Instant::now() + error_backoff(count).min(self.intervals.retry),
                    }
                }
            },
        };
        let setback = self.revisions.setback.insert(setback);
        Err(setback.outcome.clone().again_within(Some(setback.retry_at.saturating_duration_since(Instant::now()))))
    }

    async fn render(&mut self, digest: String, artifact: &Artifact) -> Result<Revision, Outcome> {
        let status = &self.status.draft;
        let current = if status.revision == 0 && status.last_applied_at.is_some() { 1 } else { status.revision };
        let number = if status.last_processing_digest == digest { current } else { current + 1 };
        let settings =
            settings::for_delivery(self.component, &self.context.cluster_id, &digest).map_err(Outcome::error)?;
        let target = self.target();
        let files = self.fetch(artifact).await?;
        let manifests = tidewright_render::render_plain(&files, &self.component.spec.path).map_err(Outcome::error)?;
        let scopes = target.cluster.scopes(&manifests).await.map_err(Outcome::error)?;
        let desired = Desired::new(manifests, settings, &scopes).map_err(Outcome::error)?;
        Ok(Revision { digest, number, target, desired })
    }

    async fn apply(&mut self, revision: Arc<Revision>) -> Result<Outcome, ApiError> {
        let draft = &mut self.status.draft;
        let before = (draft.revision, std::mem::replace(&mut draft.last_processing_digest, revision.digest.clone()));
        draft.revision = revision.number;
        if before.1 != revision.digest
            && self.revisions.tried.replace(revision.digest.clone()).as_ref() != Some(&revision.digest)
        {
            self.delivery.start_afresh();
        }
        let report = self.delivery.pass(&revision.target, Goal::Deliver(&revision.desired), &mut self.status).await?;
        let is_refused = matches!(report.next, Next::Refused(_));
        let outcome = Outcome::of_delivery(report, self.delivery.inventory());
        if outcome.state == State::Error && revision.desired.guessed_a_scope {
            self.revisions.rendered = None;
        }
        if is_refused {
            // A revision that wrote nothing does not count, so the first real install is never taken for an upgrade.
            (self.status.draft.revision, self.status.draft.last_processing_digest) = before;
            return self.hold(outcome).await;
        }
        self.revisions.admitted = Some(revision);
        Ok(outcome)
    }

    /// Reports `outcome`, and meanwhile repairs what the last usable revision delivered.
    async fn hold(&mut self, outcome: Outcome) -> Result<Outcome, ApiError> {
        let Some(revision) = self.revisions.admitted.clone() else { return Ok(outcome) };
        let report = self.delivery.pass(&revision.target, Goal::Hold(&revision.desired), &mut self.status).await?;
        Ok(Outcome { notes: report.notes, ..outcome }.again_within(report.wake_after))
    }
}
