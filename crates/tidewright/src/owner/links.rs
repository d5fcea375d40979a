//! What an owner waits for besides its members: the chain of its source, and its dependencies.

use serde::Serialize;
use serde_json::Value;
use tidewright_cluster::{ApiError, Cluster, View};
use tidewright_engine::ObjectKey;

use super::{OwnerView, is_observed, ready_condition, text};
pub use tidewright_owner::fields::{CORE, OCM, upstream};
use tidewright_owner::fields::{named, source_of};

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
pub async fn path_of(cluster: &Cluster, key: &ObjectKey) -> Result<Option<String>, ApiError> {
    let version = if [CORE, OCM].contains(&&*key.group) { "v1alpha1" } else { "v1" };
    Ok(cluster.discovery.resolve_any(&key.group_kind(), &version.into()).await?.map(|resource| resource.path_of(key)))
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
    let references = owner.object["spec"]["dependencies"].as_array().into_iter().flatten();
    let keys = references.filter_map(|reference| named(&owner.object, reference, CORE, "Component"));
    futures::future::join_all(keys.map(async |key| read(cluster, key).await.0)).await
}
