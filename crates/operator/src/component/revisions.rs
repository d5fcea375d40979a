//! Decides when a Component is rendered, and keeps the results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewright_api::core::StoredRender;
use tidewright_cluster::Target;

use super::access::Lookup;
use super::build::{self, Built, Failure, Order, Revision};
use super::outcome::Outcome;
use super::stored::Vault;
use super::task::{Progress, Task};
use super::{Pass, settings};
use crate::runtime::error_backoff;

/// How long a pass waits for a server or a render that it has just asked. Most are done by then, which saves a pass
/// and a status write.
pub const PATIENCE: Duration = Duration::from_secs(2);

type Refreshed = Result<(Option<Built>, Vec<Lookup>), Failure>;

#[derive(Default)]
pub struct Revisions {
    /// The newest that rendered, and when.
    pub rendered: Option<(Arc<Revision>, Instant)>,
    /// The newest that the inventory took on. Its members are kept in repair while a newer one is unusable.
    pub admitted: Option<Arc<Revision>>,
    /// The digest of the newest that was handed to the engine.
    pub tried: Option<String>,
    /// The Component had our finalizer before this process could have added it, and nobody has looked for members yet.
    pub may_be_restored: bool,
    attempt: Option<Box<Attempt>>,
    lookups: Option<Box<Lookups>>,
    /// Some stored render may be needed no longer.
    must_sweep: bool,
    /// The stored render has turned out to be gone.
    is_stored_render_lost: bool,
}

/// The work on inputs that have not rendered yet.
struct Attempt {
    digest: String,
    task: Option<Task<Result<Built, Failure>>>,
    failure: Option<String>,
    failures: u32,
    retry_at: Instant,
}

/// What the rendered revision read from clusters.
struct Lookups {
    answered: Vec<Lookup>,
    /// `None` if a check is due now.
    checked_at: Option<Instant>,
    task: Option<Task<Refreshed>>,
    failure: Option<String>,
}

impl Revisions {
    pub fn at_first_sight(component: &tidewright_api::core::Component) -> Self {
        let may_be_restored =
            component.metadata.finalizers.iter().flatten().any(|finalizer| finalizer == super::OPERATOR);
        Self { may_be_restored, ..Self::default() }
    }

    /// Ends a backoff, and has the lookups checked.
    pub fn retry_now(&mut self) {
        self.attempt.iter_mut().for_each(|attempt| attempt.retry_at = Instant::now());
        self.lookups.iter_mut().for_each(|lookups| (lookups.checked_at, lookups.task) = (None, None));
    }

    pub fn stop_rendering(&mut self) {
        self.attempt = None;
        self.lookups.iter_mut().for_each(|lookups| lookups.task = None);
    }

    pub fn is_rendering(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| attempt.task.is_some())
            || self.lookups.as_ref().is_some_and(|lookups| lookups.task.is_some())
    }

    pub fn lookup_failure(&self) -> Option<&str> {
        self.lookups.as_ref()?.failure.as_deref()
    }

    /// How long until the lookups are checked again.
    pub fn next_check(&self, interval: Duration) -> Option<Duration> {
        let lookups = self.lookups.as_ref().filter(|lookups| lookups.task.is_none())?;
        Some(interval.saturating_sub(lookups.checked_at?.elapsed()))
    }
}

impl Pass<'_> {
    pub(super) fn vault(&self) -> Vault<'_> {
        Vault { client: &self.context.cluster.client, component: self.component }
    }

    /// Renders, unless these inputs have been rendered already or have just failed to.
    pub(super) async fn revision(
        &mut self,
        digest: &str,
        order: impl FnOnce(&Self) -> Order,
    ) -> Result<Arc<Revision>, Outcome> {
        if let Some((rendered, _)) = self.revisions.rendered.clone().filter(|(rendered, _)| rendered.digest == digest) {
            self.revisions.attempt = None;
            return Ok(self.follow_lookups(order).await.unwrap_or(rendered));
        }
        self.revisions.lookups.iter_mut().for_each(|lookups| lookups.task = None);
        let attempt = self.revisions.attempt.take().filter(|attempt| attempt.digest == digest);
        let mut attempt = attempt.unwrap_or_else(|| {
            let (digest, retry_at) = (digest.to_owned(), Instant::now());
            Box::new(Attempt { digest, task: None, failure: None, failures: 0, retry_at })
        });
        let mut patience = Duration::ZERO;
        if attempt.task.is_none() && attempt.retry_at <= Instant::now() {
            let order = order(self);
            attempt.task = Some(Task::spawn(async move { order.build().await }));
            patience = PATIENCE;
        }
        if let Some(built) = finished(&mut attempt.task, patience, self.waker).await {
            let failure = match built {
                Ok(built) => match self.keep(built).await {
                    Ok(revision) => return Ok(revision),
                    Err(cause) => cause.into(),
                },
                Err(failure) => failure,
            };
            attempt.failures += 1;
            let backoff = if failure.hit_a_limit { Duration::MAX } else { error_backoff(attempt.failures) };
            attempt.retry_at = Instant::now() + backoff.min(self.intervals.retry).min(Duration::from_secs(24 * 3600));
            attempt.failure = Some(failure.message);
        }
        let retry_after = attempt.task.is_none().then(|| attempt.retry_at.saturating_duration_since(Instant::now()));
        let outcome = match &attempt.failure {
            Some(failure) => Outcome::error(failure).again_within(retry_after),
            None => self.busy(self.status.draft.last_processing_digest == digest, "fetching and rendering the source"),
        };
        self.revisions.attempt = Some(attempt);
        Err(outcome)
    }

    /// Gives a new render of the same inputs, once a lookup's new answer has changed the objects.
    async fn follow_lookups(&mut self, order: impl FnOnce(&Self) -> Order) -> Option<Arc<Revision>> {
        let mut lookups = self.revisions.lookups.take()?;
        if lookups.task.is_none() && lookups.checked_at.is_none_or(|at| at.elapsed() >= self.intervals.requeue) {
            let stored = self.revisions.rendered.as_ref().and_then(|(rendered, _)| rendered.stored.clone());
            let (order, answered) = (order(self).based_on(stored), lookups.answered.clone());
            lookups.task = Some(Task::spawn(async move { order.refresh(answered).await }));
        }
        let mut revision = None;
        if let Some(refreshed) = finished(&mut lookups.task, Duration::ZERO, self.waker).await {
            let taken = async {
                let (built, answered) = refreshed.map_err(|failure| failure.message)?;
                if let Some(built) = built {
                    revision = Some(self.keep(built).await?);
                }
                lookups.answered = answered;
                Ok::<_, String>(())
            };
            lookups.failure = taken.await.err();
            lookups.checked_at = Some(Instant::now());
        }
        self.revisions.lookups = Some(lookups);
        revision
    }

    async fn keep(&mut self, built: Built) -> Result<Arc<Revision>, String> {
        let Built { mut revision, packed, lookups, .. } = built;
        if let Some(packed) = packed {
            self.revisions.must_sweep = true;
            revision.stored = Some(self.vault().store(&self.context.options.namespace, &packed).await?);
        }
        self.revisions.lookups = (!lookups.is_empty()).then(|| {
            Box::new(Lookups { answered: lookups, checked_at: Some(Instant::now()), task: None, failure: None })
        });
        Ok(self.revisions.rendered.insert((Arc::new(revision), Instant::now())).0.clone())
    }

    /// The revision that the inventory stands for. After a restart, that is known only if it was stored.
    pub(super) async fn admitted(&mut self, target: &Target) -> Result<Option<Arc<Revision>>, String> {
        let stored = self.status.draft.stored_render.clone();
        let stored = stored.filter(|_| self.revisions.admitted.is_none() && !self.revisions.is_stored_render_lost);
        let Some(stored) = stored else { return Ok(self.revisions.admitted.clone()) };
        let Some(render) = self.vault().load(&stored).await? else {
            self.revisions.is_stored_render_lost = true;
            return Ok(None);
        };
        let (component, cluster_ids) = (self.component, &self.services.cluster_ids);
        let settings = settings::for_delivery(component, cluster_ids, &render.digest);
        let settings = settings.unwrap_or_else(|_| settings::for_deletion(component, cluster_ids));
        let built = build::check(render, Some(stored), settings, target).await?;
        Ok(Some(self.revisions.admitted.insert(Arc::new(built.revision)).clone()))
    }

    /// Deletes the stored renders that neither the written status nor this process has any use for.
    pub(super) async fn sweep(&mut self) {
        fn pointer(component: &tidewright_api::core::Component) -> Option<&StoredRender> {
            component.status.as_ref()?.stored_render.as_ref()
        }
        let (before, written) = (pointer(self.component), pointer(&self.status.handle.latest));
        self.revisions.must_sweep |= before.is_some() && before != written;
        if !self.revisions.must_sweep {
            return;
        }
        let in_memory = self.revisions.rendered.iter().map(|(rendered, _)| rendered).chain(&self.revisions.admitted);
        let keep: Vec<_> = in_memory.filter_map(|revision| revision.stored.as_ref()).chain(written).collect();
        match self.sweep_all_but(&keep).await {
            Ok(()) => self.revisions.must_sweep = false,
            Err(error) => tracing::warn!(component = %self.waker.name(), %error, "cannot delete old renders"),
        }
    }

    pub(super) fn may_have_stored_renders(&self) -> bool {
        let rendered = self.revisions.rendered.as_ref().and_then(|(rendered, _)| rendered.stored.as_ref());
        self.revisions.must_sweep || rendered.is_some() || self.status.draft.stored_render.is_some()
    }

    pub(super) async fn sweep_all_but(&self, keep: &[&StoredRender]) -> Result<(), tidewright_cluster::ApiError> {
        let own = &self.context.options.namespace;
        let former = self.component.status.as_ref().and_then(|status| Some(&status.stored_render.as_ref()?.namespace));
        if let Some(former) = former.filter(|former| *former != own) {
            // The operator has moved, and may have no rights there any more.
            let _ = self.vault().sweep(former, keep).await;
        }
        self.vault().sweep(own, keep).await
    }
}

/// Takes the task's result, if it has one within `patience`.
async fn finished<T: Send + 'static>(
    task: &mut Option<Task<Result<T, Failure>>>,
    patience: Duration,
    waker: &crate::runtime::Waker,
) -> Option<Result<T, Failure>> {
    let result = match task.as_mut()?.progress(patience, waker).await {
        Progress::Running => return None,
        Progress::Done(result) => result,
        Progress::Panicked => Err("rendering stopped because of a fault in Tidewright".to_owned().into()),
    };
    *task = None;
    Some(result)
}
