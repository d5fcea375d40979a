use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readiness {
    InProgress,
    Failed,
    Current,
    Terminating,
    NotFound,
    Unknown,
}

/// How long a controller has to write the first status.
const FIRST_STATUS: SignedDuration = SignedDuration::from_secs(30);
const NEVER_REPORTED: &str = "has reported no status within 30s, and is taken for ready; check that its controller runs, or give its kind a rule";

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub(super) readiness: Readiness,
    /// Continues a sentence that starts with the object's name. For one that is ready it is empty, or says why
    /// it rests short of its manifest.
    pub(super) detail: String,
    /// When the wait ends without any event: in failure, unless the object is only silent.
    pub ends_at: Option<Timestamp>,
    pub(super) silence: Option<Silence>,
    /// It waits, and would not with `readiness: kstatus`.
    pub is_stricter: bool,
    /// What marks the Pods of a workload's present template. Only of one that is not ready.
    pub edition: Option<Arc<str>>,
    /// Tells which rules gave the verdict. See [`Judge::stamp`](super::Judge::stamp).
    pub stamp: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Silence {
    SinceCreation,
    SinceChange,
}

impl Health {
    pub const CURRENT: Self = Self {
        readiness: Readiness::Current,
        detail: String::new(),
        ends_at: None,
        silence: None,
        is_stricter: false,
        edition: None,
        stamp: 0,
    };

    pub(super) fn waiting(detail: impl Into<String>) -> Self {
        Self { readiness: Readiness::InProgress, ..Self::resting(detail) }
    }

    /// Nothing more will happen by itself, and that is as the manifest wants it.
    pub(super) fn resting(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::CURRENT }
    }

    pub(super) fn failed(detail: impl Into<String>) -> Self {
        Self { readiness: Readiness::Failed, ..Self::resting(detail) }
    }

    pub(super) fn unseen() -> Self {
        let waiting = Self::waiting("has not been seen by its controller since its last change");
        Self { silence: Some(Silence::SinceChange), ..waiting }
    }

    pub(super) fn without_status(object: &Value) -> Self {
        let waiting = Self::waiting("has no status yet").for_the_first(FIRST_STATUS, object);
        Self { silence: Some(Silence::SinceCreation), ..waiting }
    }

    pub(super) fn for_the_first(self, time: SignedDuration, object: &Value) -> Self {
        let created = object["metadata"]["creationTimestamp"].as_str().and_then(|at| at.parse::<Timestamp>().ok());
        Self { ends_at: created.and_then(|at| at.checked_add(time).ok()), ..self }
    }

    pub fn at(&self, now: Timestamp) -> Readiness {
        match (self.ends_at.is_some_and(|at| at <= now), self.silence) {
            (false, _) => self.readiness,
            (true, Some(_)) => Readiness::Current,
            (true, None) => Readiness::Failed,
        }
    }

    pub fn detail(&self, now: Timestamp) -> &str {
        if self.silence.is_some() && self.at(now) == Readiness::Current { NEVER_REPORTED } else { &self.detail }
    }

    /// Whether its controller has taken it up, and has not got it ready. Its Pods may then tell why.
    pub fn is_ailing(&self) -> bool {
        self.silence.is_none() && matches!(self.readiness, Readiness::InProgress | Readiness::Failed)
    }
}
