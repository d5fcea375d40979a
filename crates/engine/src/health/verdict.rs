use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Readiness {
    InProgress,
    Failed,
    Current,
    Terminating,
    NotFound,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub(super) readiness: Readiness,
    /// Continues a sentence that starts with the object's name. For one that is ready it is empty, or says why
    /// it rests short of its manifest.
    pub detail: String,
    /// When waiting turns into failure without any event.
    pub fails_at: Option<Timestamp>,
}

impl Health {
    pub const CURRENT: Self = Self { readiness: Readiness::Current, detail: String::new(), fails_at: None };

    pub(super) fn waiting(detail: impl Into<String>) -> Self {
        Self { readiness: Readiness::InProgress, detail: detail.into(), fails_at: None }
    }

    /// Nothing more will happen by itself, and that is as the manifest wants it.
    pub(super) fn resting(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::CURRENT }
    }

    pub(super) fn failed(detail: impl Into<String>) -> Self {
        Self { readiness: Readiness::Failed, detail: detail.into(), fails_at: None }
    }

    pub fn at(&self, now: Timestamp) -> Readiness {
        if self.fails_at.is_some_and(|at| at <= now) { Readiness::Failed } else { self.readiness }
    }
}
