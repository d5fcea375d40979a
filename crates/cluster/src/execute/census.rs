//! Finding the objects that a deletion would take along.

use std::sync::Arc;

use futures::future::try_join_all;
use tidewright_engine::{Census, GroupKind, MOST_OBJECTS, ManagedType, Occupant};

use super::Executor;
use crate::{ApiError, Client, Resource, View};

/// More than an owner can have members, so that a census cut short still shows a stranger.
const MOST_OCCUPANTS: usize = 2 * MOST_OBJECTS + 1;

impl Executor<'_> {
    pub(super) async fn count(&self, census: &Census) -> Result<Vec<Occupant>, ApiError> {
        let resources = match census {
            Census::Users(managed) | Census::LastInstances(managed) => self.resources_of(managed).await?,
            Census::Contents { .. } => {
                self.discovery.stored_kinds(|resource| resource.namespaced && &*resource.kind.kind != "Event").await?
            }
        };
        let counts: Vec<_> = resources.iter().map(|resource| self.count_in_any_version(census, resource)).collect();
        Ok(try_join_all(counts).await?.into_iter().flatten().collect())
    }

    async fn resources_of(&self, managed: &ManagedType) -> Result<Vec<Arc<Resource>>, ApiError> {
        if managed.kind.contains('*') || managed.group.contains('*') {
            return self.discovery.stored_kinds(|r| managed.matches(&r.kind.group, &r.version, &r.kind.kind)).await;
        }
        let kind = GroupKind::new(&managed.group, &managed.kind);
        Ok(self.discovery.resolve_any(&kind, &managed.version.as_str().into()).await?.into_iter().collect())
    }

    /// While a conversion webhook is down, the stored version can still be listed.
    async fn count_in_any_version(&self, census: &Census, preferred: &Resource) -> Result<Vec<Occupant>, ApiError> {
        let error = match self.count_kind(census, preferred).await {
            Err(error) if error.is_unavailable() => error,
            found => return found,
        };
        for other in self.discovery.all().await? {
            if other.kind == preferred.kind
                && other.version != preferred.version
                && let Ok(found) = self.count_kind(census, &other).await
            {
                return Ok(found);
            }
        }
        Err(error)
    }

    async fn count_kind(&self, census: &Census, resource: &Resource) -> Result<Vec<Occupant>, ApiError> {
        let mut found = list(&self.client, census, resource).await;
        // A guard must not fail open for a tenant that may delete a container and may not look into it.
        if self.client.impersonates().is_some() && found.as_ref().is_err_and(ApiError::is_forbidden) {
            found = list(&self.subscriptions.target.cluster.client, census, resource).await;
            found.iter_mut().flatten().for_each(|occupant| occupant.withheld = true);
        }
        match (found, census) {
            // A kind that another deletion has just removed.
            (Err(error), Census::Contents { .. }) if error.is_not_found() => Ok(Vec::new()),
            (Err(error), Census::Contents { namespace, .. }) if error.is_forbidden() => {
                let key = resource.key(Some(namespace), "");
                Ok(vec![Occupant { key, claims: Vec::new(), owner_uids: Vec::new(), withheld: true }])
            }
            (Err(error), _) if error.is_not_found() => {
                self.discovery.forget(resource);
                Err(error)
            }
            (found, _) => found,
        }
    }
}

async fn list(client: &Client, census: &Census, resource: &Resource) -> Result<Vec<Occupant>, ApiError> {
    let collection = resource.collection(match census {
        Census::Contents { namespace, .. } => Some(namespace),
        Census::Users(_) | Census::LastInstances(_) => None,
    });
    let (mut found, mut token) = (Vec::new(), None);
    loop {
        let page = client.page(&collection, "", View::Metadata, token.as_deref()).await?;
        for object in page.items() {
            let object = object?;
            found.extend(census.count(resource.key_of(&object), &object));
        }
        token = page.next();
        if token.is_none() || found.len() >= MOST_OCCUPANTS {
            return Ok(found);
        }
    }
}
