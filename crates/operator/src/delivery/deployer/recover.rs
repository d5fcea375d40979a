//! Finds a deployer's members in the cluster: after a takeover, after a restore, and when its account may not look.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use serde_json::Value;
use tidewright_cluster::{ApiError, Client, Resource, Target, View, encode};
use tidewright_engine::{Entry, GroupKind, Inventory, Marks};

use super::Intent;
use super::head::{Deploys, KINDS, NAMESPACES};

const PROVENANCE: [&str; 3] = [
    "component.delivery.ocm.software/name",
    "component.delivery.ocm.software/version",
    "digest.resource.delivery.ocm.software/value",
];

type Filter<'a> = &'a (dyn Fn(&Value) -> bool + Sync);

/// Where members may be.
pub struct Extent {
    kinds: BTreeSet<GroupKind>,
    namespaces: BTreeSet<String>,
}

impl Extent {
    /// As the ApplySet annotations have it.
    pub fn recorded(object: &impl Deploys, intent: &Intent) -> Self {
        let list =
            |key| object.annotations().get(key).into_iter().flat_map(|it| it.split(',')).filter(|it| !it.is_empty());
        let kinds = list(KINDS).map(|kind| kind.split_once('.').unwrap_or((kind, "")));
        let own = intent.namespace.as_deref().unwrap_or("default");
        Self {
            kinds: kinds.map(|(kind, group)| GroupKind::new(group, kind)).collect(),
            namespaces: list(NAMESPACES).chain([own]).map(str::to_owned).collect(),
        }
    }

    pub fn of(inventory: &Inventory) -> Self {
        Self {
            kinds: inventory.iter().map(|entry| entry.key.group_kind()).collect(),
            namespaces: inventory
                .iter()
                .filter_map(|entry| entry.key.namespace.as_deref())
                .map(str::to_owned)
                .collect(),
        }
    }

    /// The objects with the ApplySet's label that our field manager has written. The label alone is not enough: other
    /// controllers copy labels, as from a Service to its Endpoints.
    pub async fn members(&self, target: &Target, marks: &Marks) -> Result<Inventory, ApiError> {
        self.search(target, marks, &|object| is_written_under(marks, object)).await
    }

    /// The members that another controller applied from the very resource that `marks` describe.
    pub async fn unchanged_members(&self, target: &Target, marks: &Marks) -> Result<Inventory, ApiError> {
        let is_unchanged = |object: &Value| {
            let annotations = &object["metadata"]["annotations"];
            let agrees = |key: &&str| marks.annotations.get(*key).is_some_and(|ours| annotations[key] == **ours);
            is_written_under(marks, object)
                && annotations[marks.scheme.digest_annotation].is_null()
                && PROVENANCE.iter().all(agrees)
        };
        self.search(target, marks, &is_unchanged).await
    }

    pub async fn labelled(&self, target: &Target, marks: &Marks) -> Result<Inventory, ApiError> {
        self.search(target, marks, &|_| true).await
    }

    async fn search(&self, target: &Target, marks: &Marks, is_wanted: Filter<'_>) -> Result<Inventory, ApiError> {
        let mut members = Inventory::default();
        for kind in &self.kinds {
            let Some(resource) = target.cluster.discovery.resolve_any(kind, &Arc::from("*")).await? else { continue };
            let namespaces: Vec<_> = match resource.namespaced {
                true => self.namespaces.iter().map(|namespace| Some(namespace.as_str())).collect(),
                false => vec![None],
            };
            for namespace in namespaces {
                let found = match list(&target.cluster.client, &resource, namespace, marks, is_wanted).await {
                    Err(error) if error.is_forbidden() => {
                        list(&target.client, &resource, namespace, marks, is_wanted).await
                    }
                    found => found,
                };
                match found {
                    Ok(found) => found.into_iter().for_each(|entry| members.insert(entry)),
                    Err(error) if error.is_not_found() => target.cluster.discovery.forget(&resource),
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(members)
    }
}

impl std::fmt::Display for Extent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kinds: Vec<_> = self.kinds.iter().map(ToString::to_string).collect();
        write!(
            f,
            "the kinds {} in the namespaces {}",
            kinds.join(", "),
            Vec::from_iter(self.namespaces.clone()).join(", ")
        )
    }
}

fn is_written_under(marks: &Marks, object: &Value) -> bool {
    let mut managers = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    managers.any(|manager| manager["manager"] == marks.scheme.field_manager)
}

async fn list(
    client: &Client,
    resource: &Resource,
    namespace: Option<&str>,
    marks: &Marks,
    is_wanted: Filter<'_>,
) -> Result<Vec<Entry>, ApiError> {
    let query = format!("labelSelector={}", encode(&format!("{}={}", marks.scheme.label, marks.id)));
    let view = if resource.key(None, "").defines_types() { View::Whole } else { View::Metadata };
    let mut entries = Vec::new();
    let take = |it: Value| {
        entries.extend(is_wanted(&it).then(|| Entry::found_as(resource.key_of(&it), resource.version.clone(), &it)))
    };
    client.for_each(&resource.collection(namespace), &query, view, take).await?;
    Ok(entries)
}
