//! What a pass tells its owner: as it goes, and at its end.

use std::time::Duration;

use tidewright_engine::{Action, Blocker, Goal, Next, Note, ObjectKey, Stage, Trouble, Wait};

use crate::diagnosis::Cause;

/// Hears what is done to an owner's members.
pub trait Listener {
    fn pass_begins(&mut self, _goal: Goal) {}

    fn member_changed(&mut self, key: &ObjectKey, version: &str, uid: Option<&str>, action: Action);

    /// The API server warned of something, such as a deprecated version. Each text comes once in a revision.
    fn warned(&mut self, warning: &str);

    /// Whether to look beneath members that are not ready.
    fn wants_causes(&self) -> bool {
        true
    }

    /// Each is told once for as long as its member is not ready.
    fn found_cause(&mut self, _member: &ObjectKey, _cause: &Cause) {}

    /// Objects were adopted from a Helm release. Each release is told of once in a revision.
    fn took_from_helm(&mut self, warning: &str) {
        self.warned(warning);
    }
}

/// How a pass ended.
#[derive(Debug)]
pub struct Report {
    pub next: Next,
    /// The first members that are not ready, even if the owner does not wait for them.
    pub unready: Option<Wait>,
    pub notes: Vec<Note>,
    /// When to pass again if no event comes first.
    pub wake_after: Option<Duration>,
    /// Why members are not ready. Their blockers say it too.
    pub causes: Vec<(ObjectKey, Cause)>,
    pub has_new_cause: bool,
    /// A member is waited for that would count as ready with `readiness: kstatus`.
    pub is_stricter: bool,
}

impl Report {
    /// For a revision that did not get as far as the planner.
    pub fn of_refusal(detail: String, retry_after: Duration) -> Self {
        let on = vec![Blocker { key: None, detail, trouble: Trouble::Failed }];
        Self {
            next: Next::Refused(Wait { stage: Stage::Checks, on }),
            unready: None,
            notes: Vec::new(),
            wake_after: Some(retry_after),
            causes: Vec::new(),
            has_new_cause: false,
            is_stricter: false,
        }
    }

    pub fn wake_within(&mut self, time: Option<Duration>) {
        self.wake_after = self.wake_after.into_iter().chain(time).min();
    }

    /// What to add to a message, so that nobody is left blocked without knowing the way out.
    pub fn way_out(&self) -> &'static str {
        if self.is_stricter { "; to judge custom resources leniently, set spec.readiness: kstatus" } else { "" }
    }
}
