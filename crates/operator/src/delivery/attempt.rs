//! Why a step of the chain failed, and when it is taken again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use tidewright_ocm::ErrorKind;

use crate::runtime::{error_backoff, sooner};

pub const SLOWEST_POLL: Duration = Duration::from_secs(15);

/// The reasons of `Ready=False`.
pub mod reason {
    pub const CONFIGURATION: &str = "GetConfigurationFailed";
    pub const REPOSITORY: &str = "GetRepositoryFailed";
    pub const REPOSITORY_UNUSABLE: &str = "GetResourceFailed";
    pub const VERSION: &str = "CheckVersionFailed";
    pub const DESCRIPTOR: &str = "GetComponentVersionFailed";
    pub const PARENT_UNUSABLE: &str = "ResourceIsNotAvailable";
    pub const RESOURCE: &str = "GetOCMResourceFailed";
    pub const STATUS_FIELDS: &str = "StatusSetFailed";
    pub const RESOURCE_LAGS: &str = "ComponentDriftResolutionInProgress";
    pub const APPLY: &str = "ApplyFailed";
    pub const PROGRESSING: &str = "Progressing";
    pub const DELETING: &str = "Deleting";
    pub const DELETION: &str = "DeletionFailed";
    pub const REPLICATION: &str = "ReplicationFailed";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// Only another object's change can help, and that wakes us.
    OnChange,
    Soon,
    /// It waits for something in the cluster whose coming nothing announces, such as a kind or a service account.
    Polled,
    /// Only a change in the registry can help, which nothing announces.
    Seldom,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Setback {
    pub reason: &'static str,
    pub message: String,
    pub retry: Retry,
    /// How long it goes unreported, because it usually passes by itself.
    pub patience: Duration,
}

impl Setback {
    pub fn new(reason: &'static str, message: impl ToString) -> Self {
        Self { reason, message: message.to_string(), retry: Retry::OnChange, patience: Duration::ZERO }
    }

    pub fn retried(reason: &'static str, message: impl ToString) -> Self {
        Self { retry: Retry::Soon, ..Self::new(reason, message) }
    }

    pub fn polled(reason: &'static str, message: impl ToString) -> Self {
        Self { retry: Retry::Polled, ..Self::new(reason, message) }
    }

    pub fn seldom(reason: &'static str, message: impl ToString) -> Self {
        Self { retry: Retry::Seldom, ..Self::new(reason, message) }
    }

    /// For `map_err`.
    pub fn of_ocm(reason: &'static str) -> impl Fn(tidewright_ocm::Error) -> Self {
        move |error| {
            let reason = if error.kind() == ErrorKind::RepositorySpec { reason::REPOSITORY } else { reason };
            Self { retry: if error.is_retryable() { Retry::Soon } else { Retry::Seldom }, ..Self::new(reason, error) }
        }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The delay after the `failures`th setback in a row, for an object that polls at `interval`.
    pub fn delay(&self, failures: u32, interval: Option<Duration>) -> Option<Duration> {
        match self.retry {
            Retry::OnChange => interval,
            Retry::Soon => sooner(Some(error_backoff(failures)), interval),
            Retry::Polled => Some(error_backoff(failures).min(SLOWEST_POLL)),
            Retry::Seldom => interval.or(Some(error_backoff(failures.saturating_add(4)))),
        }
    }
}

/// The last outcome of a step that asks a registry. It stands until its inputs change or its time is up, so that a
/// pass which something else has caused costs no request.
pub struct Attempt<T> {
    last: Option<(u64, Result<T, Setback>)>,
    due: Option<Instant>,
    failures: u32,
}

impl<T> Default for Attempt<T> {
    fn default() -> Self {
        Self { last: None, due: None, failures: 0 }
    }
}

pub fn fingerprint(inputs: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    hasher.finish()
}

impl<T: Clone> Attempt<T> {
    pub async fn run(
        &mut self,
        inputs: u64,
        interval: Option<Duration>,
        step: impl Future<Output = Result<T, Setback>>,
    ) -> Result<T, Setback> {
        match self.last.as_ref().filter(|(known, _)| *known == inputs) {
            Some((_, outcome)) if self.due_in().is_none_or(|left| !left.is_zero()) => return outcome.clone(),
            Some(_) => {}
            None => self.failures = 0,
        }
        let outcome = step.await;
        self.failures = if outcome.is_ok() { 0 } else { self.failures + 1 };
        let delay = outcome.as_ref().err().map_or(interval, |setback| setback.delay(self.failures, interval));
        self.due = delay.and_then(|delay| Instant::now().checked_add(delay));
        self.last = Some((inputs, outcome.clone()));
        outcome
    }

    pub fn due_in(&self) -> Option<Duration> {
        self.due.map(|due| due.saturating_duration_since(Instant::now()))
    }

    /// Has the step taken again in the next pass.
    pub fn forget(&mut self) {
        *self = Self::default();
    }

    /// For a step whose inputs are not there.
    pub fn forgo(&mut self, setback: Setback) -> Result<T, Setback> {
        self.forget();
        Err(setback)
    }
}
