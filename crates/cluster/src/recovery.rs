//! Finds an owner's members by their marks, for when its inventory is lost.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tidewright_engine::{Desired, Entry, GroupKind, Inventory, Marks};

use crate::{ApiError, Target, View, encode};

impl Target {
    /// The members of `desired` that exist and carry its marks.
    ///
    /// Other marked objects are left out. Orphans keep their marks, so nothing shows that those are still the owner's.
    pub async fn recover_inventory(&self, desired: &Desired) -> Result<Inventory, ApiError> {
        let wanted: HashSet<_> = desired.members.iter().map(|member| &member.key).collect();
        let shelves: BTreeSet<_> = desired
            .members
            .iter()
            .map(|member| (member.key.group_kind(), &member.version, member.key.namespace.as_deref()))
            .collect();
        let mut found = Vec::new();
        for (kind, version, namespace) in shelves {
            found.extend(self.marked(&kind, version, namespace, &desired.settings.marks).await?);
        }
        Ok(found.into_iter().filter(|entry| wanted.contains(&entry.key)).collect())
    }

    async fn marked(
        &self,
        kind: &GroupKind,
        version: &Arc<str>,
        namespace: Option<&str>,
        marks: &Marks,
    ) -> Result<Vec<Entry>, ApiError> {
        let Some(resource) = self.cluster.discovery.resolve_any(kind, version).await? else { return Ok(Vec::new()) };
        let ids: Vec<_> = marks.former_ids.iter().chain([&marks.id]).map(|id| &**id).collect();
        let query = format!("labelSelector={}", encode(&format!("{} in ({})", marks.scheme.label, ids.join(","))));
        let (mut found, mut token) = (Vec::new(), None);
        loop {
            // With the cluster's own credential, as the watches are: the owner's identity need not have `list`.
            let page = self
                .cluster
                .client
                .page(&resource.collection(namespace), &query, View::Metadata, token.as_deref())
                .await?;
            for object in page.items() {
                let object = object?;
                if let Some(digest) = object["metadata"]["annotations"][marks.scheme.digest_annotation].as_str() {
                    found.push(Entry::recovered(resource.key_of(&object), version.clone(), digest.into()));
                }
            }
            token = page.next();
            if token.is_none() {
                return Ok(found);
            }
        }
    }
}
