//! A release's name, and the names and marks that follow from it.

use std::sync::Arc;

use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Client, Cluster, Patch, Target, View, encode, release_record_name};
use tidewright_engine::{Marks, Member, write};

use crate::blobs::{RELEASE_LABEL, RELEASE_PART_LABEL, secrets_in};
use crate::{Blobs, Kind, Shelf};

#[derive(Clone)]
pub struct Release {
    cluster: Arc<Cluster>,
    pub namespace: String,
    pub name: String,
}

impl Release {
    pub fn new(cluster: &Arc<Cluster>, namespace: &str, name: &str) -> Self {
        Self { cluster: cluster.clone(), namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// A name has no dots, so that the names of one release's Secrets cannot be another's.
    pub fn check_name(name: &str) -> Result<(), String> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if (1..=63).contains(&name.len()) && name.chars().all(is_allowed) && name.trim_matches('-') == name {
            return Ok(());
        }
        Err("use at most 63 lower-case letters, digits and hyphens, with no hyphen at either end".to_owned())
    }

    pub fn marks(&self) -> Marks {
        Marks::owner_id(format!("{}/{}/{}", Marks::RELEASE_PREFIX, self.namespace, self.name))
    }

    pub fn target(&self) -> Target {
        Target::new(&self.cluster, None)
    }

    /// Creates the Namespace that the record lives in, unless it exists, and says whether it did.
    /// `declared` is its manifest, if it is a member.
    pub async fn create_home(&self, declared: Option<&Member>) -> Result<bool, ApiError> {
        let path = format!("/api/v1/namespaces/{}", encode(&self.namespace));
        match self.client().find(&path, View::Metadata).await {
            Ok(None) => {}
            Err(error) if !error.is_forbidden() => return Err(error),
            Ok(Some(_)) | Err(_) => return Ok(false),
        }
        let marks = self.marks();
        let bare = || json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}});
        let mut body = declared.map_or_else(bare, |member| write::marked(member, &marks));
        body["metadata"]["resourceVersion"] = json!("1");
        let path = format!("{path}?fieldManager={}", encode(marks.scheme.field_manager));
        match self.client().patch(&path, Patch::Apply, &body, View::Metadata).await {
            Err(error) if error.is_conflict() => Ok(false),
            created => created.map(|_| true),
        }
    }

    /// The type and metadata of the Secret that holds the record.
    pub async fn record_object(&self) -> Result<Option<Value>, ApiError> {
        let found = self.client().find(&self.record_path(), View::Metadata).await?;
        Ok(found.map(|found| json!({"apiVersion": "v1", "kind": "Secret", "metadata": found["metadata"]})))
    }

    pub fn blobs(&self) -> Blobs {
        let (client, namespace) = (self.client().clone(), self.namespace.clone());
        Blobs { client, namespace, kind: Kind::Release, owner: self.name.clone(), uid: String::new() }
    }

    pub fn shelf(&self) -> Shelf {
        self.blobs().into()
    }

    /// Deletes all that it has stored beside its record.
    pub async fn clear(&self) -> Result<(), ApiError> {
        self.blobs().sweep(&[]).await?;
        self.shelf().clear().await
    }

    pub(super) fn client(&self) -> &Client {
        &self.cluster.client
    }

    /// Of the record and of the lock.
    pub(super) fn object_name(&self) -> String {
        release_record_name(&self.name)
    }

    pub(super) fn record_path(&self) -> String {
        format!("{}/{}", secrets_in(&self.namespace), encode(&self.object_name()))
    }

    pub(super) fn metadata(&self, part: &str) -> Value {
        json!({"name": self.object_name(), "labels": {RELEASE_LABEL: self.name, RELEASE_PART_LABEL: part}})
    }
}

impl std::fmt::Display for Release {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "release {}/{}", self.namespace, self.name)
    }
}
