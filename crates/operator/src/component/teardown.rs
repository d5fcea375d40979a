//! Deletes a Component's members, then lets the Component go.

use tidewright_api::core::State;
use tidewright_cluster::ApiError;
use tidewright_engine::Goal;

use super::outcome::Outcome;
use super::{OPERATOR, Pass, settings};

impl Pass<'_> {
    /// `None` once the Component is let go.
    pub(super) async fn tear_down(&mut self) -> Result<Option<Outcome>, ApiError> {
        self.status.draft.processing_digest.clear();
        self.status.draft.processing_since = None;
        let finalizers = self.component.metadata.finalizers.iter().flatten().map(String::as_str);
        let others: Vec<_> = finalizers.filter(|finalizer| *finalizer != OPERATOR).collect();
        // Whoever put another finalizer there may still need the members.
        if !others.is_empty() {
            let message = format!("waiting for finalizer {} to be removed", others.join(", "));
            return Ok(Some(Outcome::new(State::Deleting, "DeletionBlocked", message)));
        }
        if !std::mem::replace(&mut self.revisions.is_deleting, true) {
            self.delivery.start_afresh();
        }
        let (target, last) = (self.target(), self.revisions.admitted.clone());
        let settings = settings::for_deletion(self.component, &self.context.cluster_id);
        let goal = Goal::Remove { settings: &settings, last: last.as_ref().map(|last| &last.desired), keep_all: false };
        let outcome = Outcome::of_deletion(self.delivery.pass(&target, goal, &mut self.status).await?);
        if outcome.is_none() {
            self.status.handle.remove_finalizer(OPERATOR).await?;
        }
        Ok(outcome)
    }
}
