//! Which kinds the cluster serves. A hit is trusted until a request disproves it; a miss is always checked.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::RwLock;
use serde_json::Value;
use tidewright_engine::GroupKind;

use crate::resource::group_version_path;
use crate::{ApiError, Client, Resource, View, encode};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

type VersionedKind = (GroupKind, Arc<str>);

pub struct Discovery {
    client: Client,
    known: RwLock<HashMap<VersionedKind, Arc<Resource>>>,
}

fn list<'a>(value: &'a Value, field: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value[field].as_array().into_iter().flatten()
}

fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}

fn is_stored(resource: &Value) -> bool {
    ["list", "delete"].iter().all(|wanted| list(resource, "verbs").any(|verb| verb == wanted))
}

impl Discovery {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, known: RwLock::default() }
    }

    /// `None` if the cluster does not serve the kind in this version.
    pub async fn resolve(&self, kind: &GroupKind, version: &Arc<str>) -> Result<Option<Arc<Resource>>, ApiError> {
        let key = (kind.clone(), version.clone());
        if let Some(resource) = self.known.read().get(&key) {
            return Ok(Some(resource.clone()));
        }
        let Some(served) = self.client.find(&group_version_path(&kind.group, version), View::Whole).await? else {
            return Ok(None);
        };
        let mut known = self.known.write();
        for resource in list(&served, "resources").filter(|resource| !text(resource, "name").contains('/')) {
            let status = format!("{}/status", text(resource, "name"));
            let resource = Resource {
                kind: GroupKind::new(&kind.group, text(resource, "kind")),
                version: version.clone(),
                plural: text(resource, "name").to_owned(),
                namespaced: resource["namespaced"] == true,
                has_status: list(&served, "resources").any(|other| other["name"] == *status),
                is_stored: is_stored(resource),
            };
            known.insert((resource.kind.clone(), version.clone()), Arc::new(resource));
        }
        Ok(known.get(&key).cloned())
    }

    /// Prefers `version`, which may be `*`. `None` if the cluster serves the kind in no version at all.
    pub async fn resolve_any(&self, kind: &GroupKind, version: &Arc<str>) -> Result<Option<Arc<Resource>>, ApiError> {
        if &**version != "*"
            && let Some(resource) = self.resolve(kind, version).await?
        {
            return Ok(Some(resource));
        }
        let group = match kind.group.is_empty() {
            true => Some(serde_json::json!({"versions": [{"version": "v1"}]})),
            false => self.client.find(&format!("/apis/{}", encode(&kind.group)), View::Whole).await?,
        };
        let versions: Vec<Arc<str>> =
            group.iter().flat_map(|group| list(group, "versions")).map(|v| text(v, "version").into()).collect();
        for other in versions.iter().filter(|other| *other != version) {
            if let Some(resource) = self.resolve(kind, other).await? {
                return Ok(Some(resource));
            }
        }
        Ok(None)
    }

    /// Of a kind that has been resolved.
    pub(crate) fn has_status(&self, kind: &GroupKind, version: &str) -> bool {
        self.known.read().get(&(kind.clone(), version.into())).is_some_and(|resource| resource.has_status)
    }

    /// For a resource that answered 404 without naming an object.
    pub fn forget(&self, resource: &Resource) {
        self.known.write().remove(&(resource.kind.clone(), resource.version.clone()));
    }

    /// The two `APIGroupDiscoveryList`s that describe the cluster right now: of the core group, and of all others.
    pub async fn documents(&self) -> Result<(Value, Value), ApiError> {
        tokio::try_join!(self.client.get_as("/api", AGGREGATED), self.client.get_as("/apis", AGGREGATED))
    }

    /// Every kind in every version, the preferred version first. Groups that do not answer are left out.
    pub async fn all(&self) -> Result<Vec<Arc<Resource>>, ApiError> {
        let (core, others) = self.documents().await?;
        let mut all = Vec::new();
        for group in list(&core, "items").chain(list(&others, "items")) {
            for version in list(group, "versions").filter(|version| version["freshness"] != "Stale") {
                all.extend(list(version, "resources").map(|resource| {
                    Arc::new(Resource {
                        kind: GroupKind::new(text(&group["metadata"], "name"), text(&resource["responseKind"], "kind")),
                        version: text(version, "version").into(),
                        plural: text(resource, "resource").to_owned(),
                        namespaced: resource["scope"] == "Namespaced",
                        has_status: list(resource, "subresources").any(|sub| sub["subresource"] == "status"),
                        is_stored: is_stored(resource),
                    })
                }));
            }
        }
        self.known
            .write()
            .extend(all.iter().map(|resource| ((resource.kind.clone(), resource.version.clone()), resource.clone())));
        Ok(all)
    }

    /// The stored kinds that `is_wanted` accepts, each in one version.
    pub(crate) async fn stored_kinds(
        &self,
        is_wanted: impl Fn(&Resource) -> bool,
    ) -> Result<Vec<Arc<Resource>>, ApiError> {
        let mut kinds = HashSet::new();
        let mut all = self.all().await?;
        all.retain(|resource| resource.is_stored && is_wanted(resource) && kinds.insert(resource.kind.clone()));
        Ok(all)
    }
}
