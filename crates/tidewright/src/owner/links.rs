//! What an owner waits for besides its members: the chain of its source, and its dependencies.

use serde::Serialize;
use serde_json::Value;
use tidewright_cluster::{ApiError, Cluster, View};
use tidewright_engine::ObjectKey;

use super::{Kind, Owner, is_observed, ready_condition, text};

pub const CORE: &str = "core.cs.sap.com";
pub const OCM: &str = "delivery.ocm.software";
const FLUX: &str = "source.toolkit.fluxcd.io";
const SOURCES: [(&str, &str, &str); 6] = [
    ("blueprint", CORE, "Blueprint"),
    ("fluxGitRepository", FLUX, "GitRepository"),
    ("fluxOciRepository", FLUX, "OCIRepository"),
    ("fluxBucket", FLUX, "Bucket"),
    ("fluxHelmChart", FLUX, "HelmChart"),
    ("ocmResource", OCM, "Resource"),
];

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

/// `reference` is a field of `from`.
fn named(from: &Value, reference: &Value, group: &str, kind: &str) -> Option<ObjectKey> {
    let namespace =
        [&reference["namespace"], &from["metadata"]["namespace"]].map(text).into_iter().find(|it| !it.is_empty());
    Some(ObjectKey::new(group, kind, namespace, reference["name"].as_str()?))
}

pub fn upstream(group: &str, kind: &str, object: &Value) -> Option<ObjectKey> {
    let spec = &object["spec"];
    match (group, kind) {
        (CORE, "Component") => {
            SOURCES.iter().find_map(|(field, group, kind)| named(object, &spec["sourceRef"][field], group, kind))
        }
        (OCM, "Deployer" | "NamespacedDeployer") => named(object, &spec["resourceRef"], OCM, "Resource"),
        (OCM, "Resource") => named(object, &spec["componentRef"], OCM, "Component"),
        (OCM, "Component") => named(object, &spec["repositoryRef"], OCM, "Repository"),
        _ => None,
    }
}

fn source_of(kind: Kind, object: &Value) -> Option<ObjectKey> {
    upstream(&kind.resource()?.kind.group, kind.name(), object)
}

pub fn source_name(kind: Kind, object: &Value) -> String {
    let url = || crate::source::printable_url(text(&object["spec"]["sourceRef"]["httpRepository"]["url"]));
    source_of(kind, object).map_or_else(url, |key| key.to_string())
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
pub async fn source_chain(cluster: &Cluster, owner: &Owner) -> Vec<Link> {
    let (mut chain, mut next) = (Vec::new(), source_of(owner.kind, &owner.object));
    while let Some(key) = next {
        let (link, object) = read(cluster, key).await;
        next = upstream(&link.object.group, &link.object.kind, &object);
        chain.push(link);
    }
    chain
}

pub async fn dependencies(cluster: &Cluster, owner: &Owner) -> Vec<Link> {
    let references = owner.object["spec"]["dependencies"].as_array().into_iter().flatten();
    let keys = references.filter_map(|reference| named(&owner.object, reference, CORE, "Component"));
    futures::future::join_all(keys.map(async |key| read(cluster, key).await.0)).await
}
