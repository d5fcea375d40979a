//! Takes revisions out of the history: to go back to one, and to repair the current one without its source.

use std::sync::Arc;
use std::time::Duration;

use tidewright_api::{HistoryEntry, Rollback};
use tidewright_cluster::{Report, Target};
use tidewright_engine::lifecycle::RevisionId;
use tokio::time::Instant;

use super::state::{Driver, Revived};
use crate::{HeadStore, Revision, Snapshot, Terms, Use, history};

const BETWEEN_TRIES: Duration = Duration::from_secs(15);

impl Driver {
    pub(super) async fn rollback_revision(
        &mut self,
        rollback: &Rollback,
        target: &Target,
        owner: (&Terms, &mut impl HeadStore),
    ) -> Result<Arc<Revision>, Box<Report>> {
        let refusal = |cause| Box::new(Report::of_refusal(format!("cannot roll back: {cause}"), BETWEEN_TRIES));
        let mut entry = history::entry(&self.course().history, rollback.to).map_err(refusal)?.clone();
        entry.started_by = match (rollback.automatic, rollback.requested_by.as_str()) {
            (true, _) => "automatic rollback",
            (false, "") => "annotation",
            (false, user) => user,
        }
        .to_owned();
        let (id, spares_data) = (RevisionId::of_rollback(rollback.revision, rollback.to), !rollback.allow_data_loss);
        self.revive((&entry, Use::Rollback { spares_data }), id, target, owner).await.map_err(refusal)
    }

    /// The current revision, if the history has its manifests.
    pub async fn recall(&mut self, target: &Target, owner: (&Terms, &mut impl HeadStore)) -> Option<Arc<Revision>> {
        let id = owner.1.head().revision;
        let entry = history::entry(&self.course().history, id.number).ok().filter(|it| it.content.is_some())?.clone();
        let purpose = if entry.rollback_to > 0 { Use::Rollback { spares_data: true } } else { Use::Repair };
        self.revive((&entry, purpose), id, target, owner).await.ok()
    }

    async fn revive(
        &mut self,
        (entry, purpose): (&HistoryEntry, Use),
        id: RevisionId,
        target: &Target,
        (terms, store): (&Terms, &mut impl HeadStore),
    ) -> Result<Arc<Revision>, String> {
        let asked = (id, purpose, store.settings());
        if let Some(known) = self
            .revived
            .as_ref()
            .filter(|it| it.asked == asked && (it.answer.is_ok() || it.at.elapsed() < BETWEEN_TRIES))
        {
            return known.answer.clone();
        }
        let (shelf, render) = (store.blobs().into(), store.head().render);
        let work = || async {
            let snapshot = Snapshot::of(entry, &shelf).await?;
            snapshot.revive((entry, purpose), asked.0.clone(), asked.2.clone(), &target.cluster).await
        };
        let revived = match &terms.budget {
            Some((budget, tenant)) => Box::pin(budget.run(tenant, work)).await.unwrap_or_else(|it| Err(it.to_string())),
            None => Box::pin(work()).await,
        };
        let answer = revived.map(|mut revision| {
            // The server may quote what the objects hold now.
            self.keeper.current.iter().for_each(|current| revision.mask.absorb(&current.mask));
            revision.origin.started_by.clone_from(&entry.started_by);
            // A deletion may need the kubeconfig that is in it.
            revision.render = render;
            Arc::new(revision)
        });
        self.revived.insert(Box::new(Revived { asked, at: Instant::now(), answer })).answer.clone()
    }
}
