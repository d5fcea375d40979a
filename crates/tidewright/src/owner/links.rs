//! What an owner is tied to besides its members: the chain of its source, its dependencies and its dependents.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use tidewright_cluster::{ApiError, Cluster, Resource, View};
use tidewright_engine::ObjectKey;

use super::{Kind, OwnerView, is_observed, ready_condition, text};
pub use tidewright_owner::fields::{CORE, OCM, upstream};
use tidewright_owner::fields::{dependencies_of, source_of};

#[derive(Serialize)]
pub struct Link {
    pub object: ObjectKey,
    /// Absent if it may not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready: Option<bool>,
    pub suspended: bool,
    /// Continues a sentence that starts with the object's name.
    pub message: String,
}

/// `None` if the cluster does not serve its kind.
pub async fn resource_of(cluster: &Cluster, key: &ObjectKey) -> Result<Option<Arc<Resource>>, ApiError> {
    let version = if [CORE, OCM].contains(&&*key.group) { "v1alpha1" } else { "v1" };
    cluster.discovery.resolve_any(&key.group_kind(), &version.into()).await
}

pub async fn path_of(cluster: &Cluster, key: &ObjectKey) -> Result<Option<String>, ApiError> {
    Ok(resource_of(cluster, key).await?.map(|resource| resource.path_of(key)))
}

async fn read(cluster: &Cluster, key: ObjectKey) -> (Link, Value) {
    let found = async {
        let Some(path) = path_of(cluster, &key).await? else { return Ok(None) };
        cluster.client.find(&path, View::Whole).await
    };
    let found: Result<_, ApiError> = found.await;
    let (ready, message) = match &found {
        Err(error) => (None, format!("cannot be read: {error}")),
        Ok(None) => (Some(false), "does not exist".to_owned()),
        Ok(Some(_)) if key.is(CORE, "Blueprint") => (Some(true), String::new()),
        Ok(Some(object)) => match ready_condition(object) {
            _ if !is_observed(object) && object["spec"]["suspend"] != true => {
                (Some(false), "has not been taken up by its controller yet".to_owned())
            }
            ready if ready["status"] == "True" => (Some(true), text(&ready["message"]).to_owned()),
            ready => (Some(false), format!("is not ready: {}", text(&ready["message"]))),
        },
    };
    let object = found.ok().flatten().unwrap_or_default();
    (Link { object: key, ready, suspended: object["spec"]["suspend"] == true, message }, object)
}

/// The nearest first.
pub async fn source_chain(cluster: &Cluster, owner: &OwnerView) -> Vec<Link> {
    let (mut chain, mut next) = (Vec::new(), source_of(owner.kind, &owner.object));
    while let Some(key) = next {
        let (link, object) = read(cluster, key).await;
        next = upstream(&link.object.group, &link.object.kind, &object);
        chain.push(link);
    }
    chain
}

pub async fn dependencies(cluster: &Cluster, owner: &OwnerView) -> Vec<Link> {
    let keys = dependencies_of(&owner.object);
    futures::future::join_all(keys.map(async |key| read(cluster, key).await.0)).await
}

/// The Components that wait while `owner` is not ready, the nearest first, and whether other namespaces could be seen.
async fn dependents(cluster: &Cluster, owner: &OwnerView) -> Result<(Vec<ObjectKey>, bool), ApiError> {
    let Some(resource) = owner.kind.resource().filter(|_| owner.kind == Kind::Component) else {
        return Ok((Vec::new(), true));
    };
    let (namespace, mut needed_by) = (owner.name.namespace.as_deref(), HashMap::<_, Vec<_>>::new());
    let mut take = |component: Value| {
        for needed in dependencies_of(&component) {
            needed_by.entry(needed).or_default().push(resource.key_of(&component));
        }
    };
    let is_complete = match cluster.client.for_each(&resource.collection(None), "", View::Whole, &mut take).await {
        Err(error) if error.is_forbidden() => {
            cluster.client.for_each(&resource.collection(namespace), "", View::Whole, take).await.map(|()| false)?
        }
        listed => listed.map(|()| true)?,
    };
    let (mut found, mut next) = (vec![resource.key(namespace, &owner.name.name)], 0);
    while let Some(key) = found.get(next).cloned() {
        for dependent in needed_by.remove(&key).unwrap_or_default() {
            if !found.contains(&dependent) {
                found.push(dependent);
            }
        }
        next += 1;
    }
    Ok((found.split_off(1), is_complete))
}

/// Those that wait while `owner` is not ready, and why there may be more.
pub async fn dependents_in_sight(cluster: &Cluster, owner: &OwnerView) -> (Vec<ObjectKey>, Option<String>) {
    match dependents(cluster, owner).await {
        Ok((found, is_complete)) => (found, (!is_complete).then(|| "you may not list other namespaces".to_owned())),
        Err(error) => (Vec::new(), Some(error.to_string())),
    }
}
