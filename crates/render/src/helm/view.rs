//! The cluster as a chart sees it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::kinds::{self, Kind};
use crate::Error;
use crate::cluster::{ApiResourceList, Discovery, Target, escape, group_version_path, is_segment};
use crate::job::Job;

pub struct View {
    job: Arc<Job>,
    pub discovery: Arc<Discovery>,
    /// Part of `discovery`, though the cluster does not serve them yet.
    coming: Vec<Kind>,
}

impl View {
    pub fn new(job: Arc<Job>, cluster: Arc<Discovery>, coming: Vec<Kind>) -> Self {
        let discovery = if coming.is_empty() { cluster } else { Arc::new(kinds::added_to(&cluster, &coming)) };
        Self { job, discovery, coming }
    }

    /// `rest` is the path after the group version.
    pub async fn read(&self, group_version: &str, rest: &[&str]) -> Result<Option<Value>, Error> {
        let Some(list) = self.discovery.lists.iter().find(|list| list.group_version == group_version) else {
            return Ok(None);
        };
        if rest.is_empty() {
            let resources = &list.resources;
            return Ok(Some(json!({"kind": "APIResourceList", "groupVersion": group_version, "resources": resources})));
        } else if !names_objects(list, rest) {
            return Ok(None);
        }
        let path = rest.iter().fold(group_version_path(group_version), |path, part| format!("{path}/{}", escape(part)));
        let empty_list = || {
            let ([plural] | ["namespaces", _, plural]) = rest else { return None };
            let is_listed = |kind: &&Kind| kind.group_version == group_version && kind.resource.name == *plural;
            let kind = format!("{}List", self.coming.iter().find(is_listed)?.resource.kind);
            Some(json!({"apiVersion": group_version, "kind": kind, "metadata": {}, "items": []}))
        };
        let mut answer = self.job.look_up(Target::Destination, &path).await?.or_else(empty_list);
        let request = &self.job.request;
        if let (Some(answer), Some(owner)) = (&mut answer, request.cluster.as_ref().and_then(|cluster| cluster.owner()))
        {
            super::ownership::add_helms_marks(answer, owner, request);
        }
        Ok(answer)
    }
}

/// True for one object or a list. A subresource such as `proxy` would be a way to the network.
fn names_objects(list: &ApiResourceList, segments: &[&str]) -> bool {
    let (plural, must_be_namespaced) = match segments {
        [plural] | [plural, _] => (plural, false),
        ["namespaces", _, plural] | ["namespaces", _, plural, _] => (plural, true),
        _ => return false,
    };
    segments.iter().all(|segment| is_segment(segment))
        && list
            .resources
            .iter()
            .any(|resource| resource.name == *plural && (resource.namespaced || !must_be_namespaced))
}
