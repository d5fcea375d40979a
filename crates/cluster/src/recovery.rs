//! Finds an owner's members by their marks, for when its inventory is lost.

use futures::future::try_join_all;
use tidewright_engine::{Entry, Inventory, Marks};

use crate::{ApiError, Resource, Target, View, encode};

impl Target {
    /// Searches with the cluster's own credential: an owner's identity can rarely list every kind.
    pub async fn recover_inventory(&self, marks: &Marks) -> Result<Inventory, ApiError> {
        let kinds = self.cluster.discovery.stored_kinds(|resource| &*resource.kind.kind != "Event").await?;
        let searches: Vec<_> = kinds.iter().map(|resource| self.marked(resource, marks)).collect();
        Ok(try_join_all(searches).await?.into_iter().flatten().collect())
    }

    async fn marked(&self, resource: &Resource, marks: &Marks) -> Result<Vec<Entry>, ApiError> {
        let ids: Vec<_> = marks.former_ids.iter().chain([&marks.id]).map(|id| &**id).collect();
        let query = format!("labelSelector={}", encode(&format!("{} in ({})", marks.scheme.label, ids.join(","))));
        let (mut found, mut token) = (Vec::new(), None);
        loop {
            let page = match self
                .cluster
                .client
                .page(&resource.collection(None), &query, View::Metadata, token.as_deref())
                .await
            {
                Err(error) if error.is_forbidden() || error.is_not_found() || error.is_unavailable() => {
                    return Ok(found);
                }
                page => page?,
            };
            for object in page.items() {
                let object = object?;
                // Controllers copy labels onto what they create, and seldom the annotations with them.
                if let Some(digest) = object["metadata"]["annotations"][marks.scheme.digest_annotation].as_str() {
                    found.push(Entry::recovered(resource.key_of(&object), resource.version.clone(), digest.into()));
                }
            }
            token = page.next();
            if token.is_none() {
                return Ok(found);
            }
        }
    }
}
