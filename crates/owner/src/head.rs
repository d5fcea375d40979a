//! The one object whose write changes what an owner has stored: a status, or a release's record.

use std::sync::Arc;
use std::time::Duration;

use tidewright_api::{ApprovalPolicy, Blob, Course};
use tidewright_budget::Budget;
use tidewright_cluster::{ApiError, Listener};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{Inventory, Settings};

use crate::{Blobs, Listing, Revision, Room};

#[derive(Clone, Debug, Default)]
pub struct Head {
    pub revision: RevisionId,
    pub render: Option<Blob>,
    pub listing: Listing,
    pub course: Course,
}

impl Head {
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let pending = self.course.pending_plan.iter().flat_map(|plan| &plan.stored_render);
        self.render.iter().chain(pending).chain(self.listing.stored.iter().map(|stored| &stored.base))
    }
}

/// What an owner says, at this moment, about history, rollback and approval.
#[derive(Clone)]
pub struct Terms {
    pub history_limit: usize,
    pub approval: ApprovalPolicy,
    pub rolls_back_on_failure: bool,
    pub rolls_back_on_timeout: bool,
    /// For a revision to become ready.
    pub timeout: Duration,
    /// The value of the annotation that asks for a rollback.
    pub request: Option<String>,
    /// Of what the source offers, if that is known though it has not been rendered.
    pub offered_inputs: Option<String>,
    /// For unpacking a stored revision, and whose share it takes.
    pub budget: Option<(Budget, Arc<str>)>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            history_limit: 10,
            approval: ApprovalPolicy::Never,
            rolls_back_on_failure: false,
            rolls_back_on_timeout: false,
            timeout: Duration::from_secs(600),
            request: None,
            offered_inputs: None,
            budget: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Work is under way, and its outcome not known.
    BeforeWrites,
    /// The owner has drafted what it has to say.
    Report,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The head cannot be written, so this cannot be reported there.
    #[error(transparent)]
    Head(#[from] ApiError),
    #[error("{0}")]
    Blob(String),
}

/// What each kind of owner does in its own way.
pub trait HeadStore: Send {
    /// As it is stored, but for a drafted revision and course.
    fn head(&self) -> Head;

    /// Changes whenever anyone writes the head.
    fn version(&self) -> Option<&str>;

    /// Has the next commit name this revision.
    fn draft_revision(&mut self, revision: &Revision);

    fn draft_course(&mut self, course: &Course);

    fn terms(&self) -> Terms;

    /// What holds today for the manifests of an earlier revision.
    fn settings(&self) -> Settings;

    /// Who has approved the plan with this id. The owner is woken when that changes.
    fn approver(&self, _plan: &str) -> Option<String> {
        None
    }

    /// Fails if someone else has written the head. Once it returns `Ok`, a restart must find `listing`.
    fn commit(
        &mut self,
        listing: Listing,
        inventory: &Inventory,
        moment: Moment,
    ) -> impl Future<Output = Result<(), ApiError>> + Send;

    /// Asks the server whether the owner is marked for deletion, and otherwise just as this process knows it.
    fn confirm_deletion(&mut self) -> impl Future<Output = Result<bool, ApiError>> + Send {
        async { Ok(false) }
    }

    fn blobs(&self) -> Blobs;

    fn room(&self) -> Room {
        Room::default()
    }

    /// Asked before each round of writes to members.
    fn permit_writes(&mut self) -> impl Future<Output = Result<(), ApiError>> + Send {
        async { Ok(()) }
    }

    fn listener(&mut self) -> &mut dyn Listener;
}
