//! Watches a revision that has not been ready yet, and says when it has failed.

use std::time::Duration;

use tidewright_api::RevisionOutcome;
use tidewright_cluster::Report;
use tidewright_engine::Wait;
use tokio::time::Instant;

use crate::patience::Patience;

/// Its clocks start anew with the process, so the time in which no operator ran does not count.
pub(crate) struct Vigil {
    pub revision: i64,
    since: Instant,
    patience: Patience,
}

impl Vigil {
    pub fn over(revision: i64) -> Self {
        Self { revision, since: Instant::now(), patience: Patience::of_operator() }
    }

    /// The outcome by now, and when that may change without an event.
    pub fn judge(&mut self, wait: &Wait, report: &Report, timeout: Duration) -> (RevisionOutcome, Option<Duration>) {
        let until_failure = self.patience.left(Some(wait), &report.causes, Instant::now());
        let until_timeout = timeout.saturating_sub(self.since.elapsed());
        let outcome = match (until_failure, until_timeout) {
            (Some(Duration::ZERO), _) => RevisionOutcome::Failed,
            (_, Duration::ZERO) => RevisionOutcome::TimedOut,
            _ => RevisionOutcome::Progressing,
        };
        (outcome, until_failure.into_iter().chain([until_timeout]).filter(|left| !left.is_zero()).min())
    }

    pub fn has_timed_out(&self, timeout: Duration) -> bool {
        self.since.elapsed() >= timeout
    }
}
