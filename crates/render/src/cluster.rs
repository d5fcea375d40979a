//! What a render may ask a cluster.

use std::sync::Arc;

use futures::future::{BoxFuture, join_all};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Read access with the owner's identity. An error is shown to the owner, so it must not hold credentials.
pub trait Cluster: Send + Sync {
    /// Sends a GET and gives the JSON reply, or `None` for a 404. `path` is escaped and may have a query, such as
    /// `/api/v1/namespaces/shop/secrets?labelSelector=a%3Db`. It never names a subresource.
    fn get<'a>(&'a self, target: Target<'a>, path: &'a str) -> BoxFuture<'a, Result<Option<Value>, String>>;

    /// The value of the owner label on the members of the owner that is being rendered.
    fn owner(&self) -> Option<&str> {
        None
    }

    /// The target cluster's version and kinds. By default this takes a request for each API group version, so an
    /// implementation that has them cached should answer from there.
    fn discovery(&self) -> BoxFuture<'_, Result<Arc<Discovery>, String>> {
        Box::pin(async move {
            let version = self.get(Target::Destination, "/version").await?.unwrap_or_default();
            let groups = self.get(Target::Destination, "/apis").await?.unwrap_or_default();
            let versions = items(&groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
            let mut paths = vec![group_version_path("v1")];
            paths.extend(versions.filter_map(|version| version["groupVersion"].as_str()).map(group_version_path));
            let replies = join_all(paths.iter().map(|path| self.get(Target::Destination, path))).await;
            let mut lists = Vec::new();
            for (path, reply) in paths.iter().zip(replies) {
                match reply {
                    Ok(list) => lists.extend(list.and_then(|list| serde_json::from_value(list).ok())),
                    Err(cause) if path == "/api/v1" => return Err(cause),
                    // One aggregated API that is down must not stop every render.
                    Err(_) => {}
                }
            }
            Ok(Arc::new(Discovery { version, lists }))
        })
    }
}

/// Which cluster is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target<'a> {
    /// The one that the objects go to.
    Destination,
    /// The one that the owner lives in.
    Local,
    /// The one in this kubeconfig, which a template supplied. It is untrusted: it must not run programs or name files.
    KubeConfig(&'a str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Discovery {
    /// The reply of `/version`.
    pub version: Value,
    /// One for each group version. Within a group, the preferred version comes first.
    pub lists: Vec<ApiResourceList>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiResourceList {
    /// Such as `v1` or `apps/v1`.
    pub group_version: String,
    pub resources: Vec<ApiResource>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApiResource {
    /// The plural, such as `deployments`, or `deployments/scale` for a subresource.
    pub name: String,
    pub singular_name: String,
    pub kind: String,
    pub namespaced: bool,
    pub verbs: Vec<String>,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
}

/// Makes text from a source safe as one segment of a path, or as the value of a query parameter.
pub(crate) fn escape(text: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Whether a server would take the text as one name, even after it has undone the escaping.
pub(crate) fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

pub(crate) fn group_version_path(group_version: &str) -> String {
    match group_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(group_version)),
    }
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The object in a reply, or the items of a list with the type that the server leaves out of them.
pub(crate) fn objects_in(reply: &Value) -> impl Iterator<Item = Value> {
    let item_kind =
        reply["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).filter(|_| reply.get("items").is_some());
    let objects = if item_kind.is_some() { items(&reply["items"]) } else { std::slice::from_ref(reply) };
    objects.iter().cloned().map(move |mut object| {
        if let (Some(kind), Some(fields)) = (item_kind, object.as_object_mut()) {
            fields.entry("kind").or_insert_with(|| kind.into());
            fields.entry("apiVersion").or_insert_with(|| reply["apiVersion"].clone());
        }
        object
    })
}
