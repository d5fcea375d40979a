//! How a pass over a Component ended, in the words of its status.

use std::time::Duration;

use tidewright_api::core::State;
use tidewright_cluster::Report;
use tidewright_engine::{Inventory, Next, Note, Phase, Trouble};

use crate::runtime::{error_backoff, sooner};

#[derive(Clone, Debug)]
pub struct Outcome {
    pub state: State,
    pub reason: &'static str,
    pub message: String,
    pub notes: Vec<Note>,
    /// Whether the members are being waited for, which is what `spec.timeout` limits.
    pub is_unfinished: bool,
    /// A server or a renderer is being waited for, and wakes the Component when it is done.
    pub is_busy: bool,
    /// The stored status says it better.
    pub is_old_news: bool,
    /// The spec leads to another cluster than the one that holds the members.
    pub is_move: bool,
    pub again_after: Option<Duration>,
}

impl Outcome {
    pub fn new(state: State, reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            state,
            reason,
            message: message.into(),
            notes: Vec::new(),
            is_unfinished: false,
            is_busy: false,
            is_old_news: false,
            is_move: false,
            again_after: None,
        }
    }

    pub fn error(cause: impl ToString) -> Self {
        Self::new(State::Error, "Error", cause.to_string())
    }

    /// An error whose end no event announces.
    pub fn retried(cause: impl ToString) -> Self {
        Self::error(cause).again_within(Some(error_backoff(6)))
    }

    /// Work goes on in the background. If it is only to learn again what the status says, as after a restart, the
    /// status stays as it is: the Components that depend on this one must not see it flicker.
    pub fn busy(is_known_work: bool, doing: &str) -> Self {
        Self { is_busy: true, is_old_news: is_known_work, ..Self::new(State::Processing, "Processing", doing) }
    }

    /// Something is missing that may yet come, and whose coming wakes the Component.
    pub fn pending(message: String) -> Self {
        Self::new(State::Pending, "Retrying", message)
    }

    pub fn again_within(self, delay: Option<Duration>) -> Self {
        Self { again_after: sooner(self.again_after, delay), ..self }
    }

    pub fn of_delivery(report: Report, inventory: &Inventory) -> Self {
        let outcome = match &report.next {
            Next::Settled => Self::new(State::Ready, "Ready", ready_message(inventory)),
            Next::Refused(refusal) => Self::error(refusal),
            Next::Wait(wait) if wait.trouble().is_failure() => Self::error(wait),
            Next::Wait(wait) => Self::new(State::Processing, "Processing", wait.to_string()),
        };
        Self {
            message: format!("{}{}", outcome.message, report.way_out()),
            notes: report.notes,
            is_unfinished: matches!(report.next, Next::Wait(_)),
            again_after: report.wake_after,
            ..outcome
        }
    }

    /// `None` when the deletion is complete.
    pub fn of_deletion(report: Report) -> Option<Self> {
        let wait = report.next.wait()?;
        let outcome = match wait.trouble() {
            Trouble::None => Self::new(State::Deleting, "DeletionProcessing", wait.to_string()),
            Trouble::Guarded | Trouble::Unapproved => Self::new(State::Deleting, "DeletionBlocked", wait.to_string()),
            _ => Self::error(wait),
        };
        Some(Self { notes: report.notes, again_after: report.wake_after, ..outcome })
    }
}

fn ready_message(inventory: &Inventory) -> String {
    let completed = inventory.count(Phase::Completed);
    let ready = match inventory.len() - completed {
        1 => "1 object is ready".to_owned(),
        count => format!("{count} objects are ready"),
    };
    if completed == 0 { ready } else { format!("{ready}, {completed} completed") }
}
