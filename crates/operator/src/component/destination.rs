//! Keeps a Component with the cluster that its inventory is in.

use kube::ResourceExt;
use tidewright_api::core::TargetCluster;
use tidewright_cluster::ApiError;
use tidewright_engine::{Inventory, annotations};

use super::connection::{is_same_cluster, label_of};
use super::inputs::InputReader;
use super::outcome::Outcome;
use super::services::Destination;
use super::{Pass, new_delivery};

impl Pass<'_> {
    pub(super) fn input_reader(&self) -> InputReader<'_> {
        InputReader { secrets: &self.context.secrets, component: self.component, waker: Some(self.waker) }
    }

    /// Where the spec says to deliver, unless that would leave objects behind in another cluster.
    pub(super) async fn destination(&mut self) -> Result<Destination, Outcome> {
        let kubeconfig = self.input_reader().kubeconfig().await?;
        self.connect(kubeconfig.as_ref().map(|entry| entry.bytes())).await
    }

    pub(super) async fn connect(&mut self, kubeconfig: Option<&[u8]>) -> Result<Destination, Outcome> {
        let destination = self.services.destination(self.component, kubeconfig).await.map_err(Outcome::error)?;
        let identity = destination.connection.identity().await.map_err(Outcome::mishap)?;
        let is_restored = |former: &TargetCluster| former.server.is_empty() && identity.server.is_empty();
        let is_this_one = |former: &TargetCluster| {
            is_same_cluster(former, identity)
                || (is_restored(former) && self.services.cluster_ids.former.contains(&former.id))
        };
        if let Some(former) = self.occupied_cluster().filter(|former| !is_this_one(former)) {
            let cause = match is_restored(former) {
                true => format!("this Component was restored from another cluster; pass the operator --former-cluster-id={}", former.id),
                false => "spec.kubeConfig now leads to another cluster than the one that holds this Component's objects; change it back".to_owned(),
            };
            let outcome = Outcome::error(format!("{cause}, or {}", how_to_abandon(former)));
            return Err(Outcome { is_move: true, ..outcome });
        }
        self.status.draft.target_cluster = Some(identity.clone());
        self.links.connection = Some(destination.connection.clone());
        let is_muted = self.component.annotations().get(annotations::DISABLE_EVENTS).is_some_and(|it| it == "true");
        self.status.journal.member_events =
            (self.context.options.dependent_events && !is_muted).then(|| destination.target.client.clone());
        Ok(destination)
    }

    pub(super) fn occupied_cluster(&self) -> Option<&TargetCluster> {
        self.status.draft.target_cluster.as_ref().filter(|_| !self.delivery.inventory().is_empty())
    }

    /// Forgets the inventory if the user has given up its cluster.
    pub(super) async fn abandon_if_asked(&mut self) -> Result<bool, ApiError> {
        let asked = self.component.annotations().get(annotations::ABANDON_CLUSTER);
        let Some(label) = self.occupied_cluster().map(label_of).filter(|label| asked.is_some_and(|it| it == label))
        else {
            return Ok(false);
        };
        let message = format!("left {} objects behind in the cluster {label}", self.delivery.inventory().len());
        // The next cluster gets an install, not an upgrade.
        let draft = &mut self.status.draft;
        (draft.target_cluster, draft.last_applied_at, draft.revision) = (None, None, 0);
        draft.last_processing_digest.clear();
        self.status.write(&Inventory::default()).await?;
        *self.delivery = new_delivery(self.waker);
        *self.revisions = Default::default();
        self.status.journal.tell(true, "Abandoned", &message);
        Ok(true)
    }
}

pub fn how_to_abandon(cluster: &TargetCluster) -> String {
    format!("leave the objects behind with the annotation {}={}", annotations::ABANDON_CLUSTER, label_of(cluster))
}
