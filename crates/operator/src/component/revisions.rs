//! Decides when a Component is rendered, and keeps the results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tidewright_api::Blob;
use tidewright_cluster::Target;
use tidewright_engine::lifecycle::RevisionId;
use tidewright_owner::{Driver, Revision};

use super::access::Lookup;
use super::build::{self, Built, Failure, Order};
use super::outcome::Outcome;
use super::settings;
use super::stored::{Render, blobs_of};
use super::subject::Subject;
use super::task::{PATIENCE, Progress, Task};
use crate::runtime::error_backoff;

type Refreshed = Result<(Option<Built>, Vec<Lookup>), Failure>;

#[derive(Default)]
pub struct Revisions {
    /// The newest that rendered, and when.
    pub rendered: Option<(Arc<Revision>, Instant)>,
    attempt: Option<Box<Attempt>>,
    lookups: Option<Box<Lookups>>,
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
    /// Ends a backoff, and has the lookups checked.
    pub fn retry_now(&mut self) {
        self.attempt.iter_mut().for_each(|attempt| attempt.retry_at = Instant::now());
        self.lookups.iter_mut().for_each(|lookups| (lookups.checked_at, lookups.task) = (None, None));
    }

    pub fn stop_rendering(&mut self) {
        self.attempt = None;
        self.lookups.iter_mut().for_each(|lookups| lookups.task = None);
    }

    /// What was rendered has a number that a rollback has passed.
    pub fn follow(&mut self, current: &RevisionId) {
        if self.rendered.take_if(|(rendered, _)| !rendered.id.may_follow(current)).is_some() {
            self.lookups = None;
        }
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

    /// Renders, unless these inputs have been rendered already or have just failed to.
    pub async fn revision(
        &mut self,
        subject: Subject<'_>,
        driver: &mut Driver,
        (digest, is_current): (&str, bool),
        order: impl FnOnce() -> Order,
    ) -> Result<Arc<Revision>, Outcome> {
        if let Some((rendered, _)) = self.rendered.clone().filter(|(rendered, _)| rendered.id.digest == digest) {
            self.attempt = None;
            return Ok(self.follow_lookups(subject, driver, order).await.unwrap_or(rendered));
        }
        self.lookups.iter_mut().for_each(|lookups| lookups.task = None);
        let attempt = self.attempt.take().filter(|attempt| attempt.digest == digest);
        let mut attempt = attempt.unwrap_or_else(|| {
            let (digest, retry_at) = (digest.to_owned(), Instant::now());
            Box::new(Attempt { digest, task: None, failure: None, failures: 0, retry_at })
        });
        let mut patience = Duration::ZERO;
        if attempt.task.is_none() && attempt.retry_at <= Instant::now() {
            let order = order();
            attempt.task = Some(Task::spawn(async move { order.build().await }));
            patience = PATIENCE;
        }
        if let Some(built) = finished(&mut attempt.task, patience, subject.waker).await {
            let failure = match built {
                Ok(built) => match self.keep(subject, driver, built).await {
                    Ok(revision) => return Ok(revision),
                    Err(cause) => cause.into(),
                },
                Err(failure) => failure,
            };
            attempt.failures += 1;
            let backoff = if failure.hit_a_limit { Duration::MAX } else { error_backoff(attempt.failures) };
            attempt.retry_at =
                Instant::now() + backoff.min(subject.intervals.retry).min(Duration::from_secs(24 * 3600));
            attempt.failure = Some(failure.message);
        }
        let retry_after = attempt.task.is_none().then(|| attempt.retry_at.saturating_duration_since(Instant::now()));
        let outcome = match &attempt.failure {
            Some(failure) => Outcome::error(failure).again_within(retry_after),
            None => Outcome::busy(is_current, "fetching and rendering the source"),
        };
        self.attempt = Some(attempt);
        Err(outcome)
    }

    /// Gives a new render of the same inputs, once a lookup's new answer has changed the objects.
    async fn follow_lookups(
        &mut self,
        subject: Subject<'_>,
        driver: &mut Driver,
        order: impl FnOnce() -> Order,
    ) -> Option<Arc<Revision>> {
        let mut lookups = self.lookups.take()?;
        if lookups.task.is_none() && lookups.checked_at.is_none_or(|at| at.elapsed() >= subject.intervals.requeue) {
            let stored = self.rendered.as_ref().and_then(|(rendered, _)| rendered.render.clone());
            let (order, answered) = (order().based_on(stored), lookups.answered.clone());
            lookups.task = Some(Task::spawn(async move { order.refresh(answered).await }));
        }
        let mut revision = None;
        if let Some(refreshed) = finished(&mut lookups.task, Duration::ZERO, subject.waker).await {
            let taken = async {
                let (built, answered) = refreshed.map_err(|failure| failure.message)?;
                if let Some(built) = built {
                    revision = Some(self.keep(subject, driver, built).await?);
                }
                lookups.answered = answered;
                Ok::<_, String>(())
            };
            lookups.failure = taken.await.err();
            lookups.checked_at = Some(Instant::now());
        }
        self.lookups = Some(lookups);
        revision
    }

    async fn keep(&mut self, subject: Subject<'_>, driver: &mut Driver, built: Built) -> Result<Arc<Revision>, String> {
        let Built { mut revision, packed, lookups, .. } = built;
        if let Some(packed) = packed {
            let blobs =
                blobs_of(subject.component, &subject.context.cluster.client, &subject.context.options.namespace);
            revision.render = Some(driver.store_render(blobs, &packed).await.map_err(|error| error.to_string())?);
        }
        self.lookups = (!lookups.is_empty()).then(|| {
            Box::new(Lookups { answered: lookups, checked_at: Some(Instant::now()), task: None, failure: None })
        });
        Ok(self.rendered.insert((Arc::new(revision), Instant::now())).0.clone())
    }

    /// The revision that the inventory stands for, from before a restart. That is known only if it was stored.
    pub async fn recall(
        &mut self,
        subject: Subject<'_>,
        stored: Option<Blob>,
        target: &Target,
    ) -> Result<Option<Arc<Revision>>, String> {
        let Some(stored) = stored.filter(|_| !self.is_stored_render_lost) else { return Ok(None) };
        let (component, cluster_ids) = (subject.component, &subject.services.cluster_ids);
        let recall = || async {
            let Some(render) = Render::load(component, &subject.context.cluster.client, &stored).await? else {
                return Ok(None);
            };
            let settings = settings::for_stored(component, cluster_ids, &render.digest);
            Ok(Some(Arc::new(build::check(render, Some(stored.clone()), settings, target).await?.revision)))
        };
        let recalled = subject.within_budget(recall).await?;
        self.is_stored_render_lost = recalled.is_none();
        Ok(recalled)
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
