//! A cluster's version and kinds, as charts and templates see them.

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use tidewright_cluster::{ApiError, Cluster, View};
use tidewright_render::{ApiResource, ApiResourceList, Discovery};
use tokio::sync::Mutex;

#[derive(Default)]
pub struct Catalogue(Mutex<Option<(Instant, Arc<Discovery>)>>);

impl Catalogue {
    /// Never older than the call, since a chart may look for a CRD that its dependency has only just installed.
    /// Simultaneous renders share the requests, and all share the memory while nothing changes.
    pub async fn current(&self, cluster: &Cluster) -> Result<Arc<Discovery>, ApiError> {
        let called_at = Instant::now();
        let mut known = self.0.lock().await;
        if let Some((_, discovery)) = known.as_ref().filter(|(asked_at, _)| *asked_at >= called_at) {
            return Ok(discovery.clone());
        }
        let asked_at = Instant::now();
        let (version, (core, others)) =
            tokio::try_join!(cluster.client.get("/version", View::Whole), cluster.discovery.documents())?;
        let lists = items(&core["items"]).chain(items(&others["items"])).flat_map(lists_of).collect();
        let fresh = Discovery { version, lists };
        let unchanged = known.take().map(|(_, discovery)| discovery).filter(|discovery| **discovery == fresh);
        Ok(known.insert((asked_at, unchanged.unwrap_or_else(|| Arc::new(fresh)))).1.clone())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn lists_of(group: &Value) -> impl Iterator<Item = ApiResourceList> {
    items(&group["versions"]).filter(|version| version["freshness"] != "Stale").map(move |version| {
        let group_version = format!("{}/{}", text(&group["metadata"]["name"]), text(&version["version"]));
        ApiResourceList {
            group_version: group_version.trim_start_matches('/').to_owned(),
            resources: items(&version["resources"]).flat_map(with_subresources).collect(),
        }
    })
}

fn with_subresources(resource: &Value) -> impl Iterator<Item = ApiResource> {
    let describe = move |name: String, part: &Value| ApiResource {
        name,
        singular_name: text(&part["singularResource"]),
        kind: text(&part["responseKind"]["kind"]),
        namespaced: resource["scope"] == "Namespaced",
        verbs: items(&part["verbs"]).map(text).collect(),
        short_names: items(&part["shortNames"]).map(text).collect(),
        categories: items(&part["categories"]).map(text).collect(),
    };
    let plural = text(&resource["resource"]);
    let itself = describe(plural.clone(), resource);
    let subresources = items(&resource["subresources"])
        .map(move |part| describe(format!("{plural}/{}", text(&part["subresource"])), part));
    [itself].into_iter().chain(subresources).filter(|resource| !resource.kind.is_empty())
}
