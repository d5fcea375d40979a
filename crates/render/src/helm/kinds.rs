//! The kinds that a chart's `crds/` will add to the cluster. `helm install` creates them before it renders.

use bytes::Bytes;
use serde_json::Value;
use tidewright_yaml::Budget;

use crate::cluster::{ApiResource, ApiResourceList, Discovery, items};
use crate::parse_one_of_many;

#[derive(Clone)]
pub struct Kind {
    pub group_version: String,
    pub resource: ApiResource,
}

/// A file that cannot be read is passed over: it is an error later, if its chart is enabled.
pub fn lacking_from_files(cluster: &Discovery, files: &[Bytes]) -> Vec<Kind> {
    let mut budget = Budget::default();
    let manifests = files.iter().flat_map(|content| parse_one_of_many("", content, &mut budget).unwrap_or_default());
    manifests.flat_map(|manifest| lacking(cluster, &manifest.body)).collect()
}

/// The served versions of a CRD that the cluster does not serve yet.
pub fn lacking(cluster: &Discovery, definition: &Value) -> Vec<Kind> {
    if definition["kind"] != "CustomResourceDefinition" {
        return Vec::new();
    }
    let (spec, text) = (&definition["spec"], |value: &Value| value.as_str().unwrap_or_default().to_owned());
    let resource = ApiResource {
        name: text(&spec["names"]["plural"]),
        singular_name: text(&spec["names"]["singular"]),
        kind: text(&spec["names"]["kind"]),
        namespaced: spec["scope"] == "Namespaced",
        verbs: vec!["get".into(), "list".into()],
        ..ApiResource::default()
    };
    let served = items(&spec["versions"]).iter().filter(|version| version["served"] == true);
    let kinds = served.map(|version| Kind {
        group_version: format!("{}/{}", text(&spec["group"]), text(&version["name"])),
        resource: resource.clone(),
    });
    let is_served = |kind: &Kind| {
        let mut lists = cluster.lists.iter().filter(|list| list.group_version == kind.group_version);
        lists.any(|list| list.resources.iter().any(|known| known.name == kind.resource.name))
    };
    kinds.filter(|kind| !is_served(kind)).collect()
}

pub fn added_to(cluster: &Discovery, kinds: &[Kind]) -> Discovery {
    let mut discovery = cluster.clone();
    for Kind { group_version, resource } in kinds.iter().cloned() {
        match discovery.lists.iter_mut().find(|list| list.group_version == group_version) {
            Some(list) => list.resources.push(resource),
            None => discovery.lists.push(ApiResourceList { group_version, resources: vec![resource] }),
        }
    }
    discovery
}
