//! The last action on each owner. It goes on when its page is closed.

use std::cell::RefCell;
use std::collections::HashMap;

use jiff::Timestamp;
use tokio::sync::watch;

use super::route::{Action, Address};

#[derive(Clone)]
pub struct Job {
    pub action: Action,
    pub started: Timestamp,
    /// Absent while it runs.
    pub has_succeeded: Option<bool>,
    pub message: String,
}

#[derive(Default)]
pub struct Jobs {
    last: RefCell<HashMap<Address, Job>>,
    /// Each that runs holds a receiver.
    pub running: watch::Sender<()>,
    pub changed: watch::Sender<()>,
}

impl Jobs {
    pub fn of(&self, address: &Address) -> Option<Job> {
        self.last.borrow().get(address).cloned()
    }

    /// An action that has been followed by another no longer speaks.
    pub fn report(&self, address: &Address, job: Job) {
        if self.of(address).is_none_or(|known| known.started <= job.started) {
            self.last.borrow_mut().insert(address.clone(), job);
            self.changed.send_replace(());
        }
    }
}
