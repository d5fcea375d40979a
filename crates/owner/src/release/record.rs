//! What is remembered of a release. It is one Secret, so that each change to it is atomic.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_api::{Blob, Course, StoredInventory};
use tidewright_cluster::follow::Feed;
use tidewright_cluster::{ApiError, Cluster, View, encode};
use tidewright_engine::lifecycle::RevisionId;
use tidewright_engine::{
    AdoptionPolicy, DeletePolicy, DriftPolicy, Entry, HealthSpec, Inventory, Settings, UpdatePolicy,
};

use super::Release;
use crate::blobs::{RELEASE_KEY, RELEASE_LABEL, RELEASE_PART_LABEL, content_of, pack, secret, secrets_in, unpack};
use crate::{Head, Listing};

/// Raised when an older program would misread a record.
const FORMAT: &str = "1";
const FORMAT_WITH_STORED_INVENTORY: &str = "1.1";
const FORMAT_FROM_HELM: &str = "1.2";
const DAMAGED: &str =
    "is damaged; restore it, or delete it and apply again, which takes back the objects that are still rendered";
const FORMAT_ANNOTATION: &str = "tidewright.dev/record-format";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    #[default]
    Processing,
    Ready,
    Error,
    Deleting,
}

/// The defaults that the last apply gave its members, which delete hooks and `status` need again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Policies {
    pub adoption: AdoptionPolicy,
    pub update: UpdatePolicy,
    pub delete: DeletePolicy,
    #[serde(default)]
    pub drift: DriftPolicy,
    #[serde(default)]
    pub recreate_on_immutable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    /// Counts from 1, and rises when the inputs change.
    pub revision: i64,
    /// The digest of the source and the values.
    pub inputs: String,
    /// Where the source came from, for people.
    pub source: String,
    pub state: State,
    pub message: String,
    /// The message tells of a failure or a guard, which the members themselves do not show.
    #[serde(default)]
    pub is_troubled: bool,
    pub updated_at: Timestamp,
    pub policies: Policies,
    /// How the last apply judged readiness, which `status` needs again.
    #[serde(default)]
    pub health: HealthSpec,
    /// The last revision that became ready, or 0 if none is known to.
    #[serde(default)]
    pub ready_revision: i64,
    /// This revision runs no install or upgrade hook.
    #[serde(default)]
    pub skips_hooks: bool,
    #[serde(default)]
    pub course: Course,
    #[serde(default)]
    pub history_limit: Option<u16>,
    /// It was Helm's, so its chart is rendered as Helm renders it.
    #[serde(default)]
    pub is_from_helm: bool,
    /// Helm's records may still be there, or some objects not yet taken.
    #[serde(default)]
    pub is_importing: bool,
    pub render: Option<Blob>,
    pub inventory: Arc<Vec<Entry>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stored_inventory: Option<Arc<StoredInventory>>,
    /// Absent until the record is stored.
    #[serde(skip)]
    pub resource_version: Option<String>,
}

impl Record {
    pub fn head(&self) -> Head {
        let listing = Listing { entries: self.inventory.clone(), stored: self.stored_inventory.clone() };
        Head {
            revision: RevisionId { number: self.revision, digest: self.inputs.clone() },
            render: self.render.clone(),
            listing,
            course: self.course.clone(),
        }
    }
}

impl Release {
    /// The digest of the inputs stays in the record: on a member it would let anyone test guesses at a password.
    pub fn settings(&self, policies: Policies, revision: i64) -> Settings {
        let Policies { adoption, update, delete, drift, recreate_on_immutable } = policies;
        let (revision_digest, bare) = (revision.to_string(), Settings::new(self.marks(), &self.namespace));
        Settings { adoption, update, delete, drift, recreate_on_immutable, revision_digest, ..bare }
    }

    /// `None` if there is no such release.
    pub async fn read(&self) -> Result<Option<Record>, ApiError> {
        let secret = self.client().find(&self.record_path(), View::Whole).await?;
        secret.map(|secret| self.decode(&secret)).transpose()
    }

    pub async fn inventory(&self, record: &Record) -> Result<Inventory, ApiError> {
        if let Some(inventory) = record.head().listing.load(&self.blobs()).await? {
            return Ok(inventory);
        }
        let is_current = self.read().await?.is_some_and(|now| now.resource_version == record.resource_version);
        Err(self.complaint(if is_current { DAMAGED } else { "was changed by someone else; run the command again" }))
    }

    /// The releases of one namespace, or of all. One that cannot be read does not hide the others.
    pub(crate) fn feed(cluster: &Cluster, namespace: Option<&str>) -> Feed {
        let collection = namespace.map_or_else(|| "/api/v1/secrets".to_owned(), secrets_in);
        let query = format!("labelSelector={}", encode(&format!("{RELEASE_PART_LABEL}=record")));
        Feed { client: cluster.client.clone(), collection, query, view: View::Whole }
    }

    /// For a Secret of [`Self::feed`].
    pub(crate) fn of_secret(cluster: &Arc<Cluster>, secret: &Value) -> (Self, Result<Record, ApiError>) {
        let metadata = &secret["metadata"];
        let [namespace, name] =
            [&metadata["namespace"], &metadata["labels"][RELEASE_LABEL]].map(|text| text.as_str().unwrap_or_default());
        let release = Self::new(cluster, namespace, name);
        (release.clone(), release.decode(secret))
    }

    fn complaint(&self, text: &str) -> ApiError {
        ApiError::other(format!("the record of {self}, Secret {}, {text}", self.object_name()))
    }

    fn decode(&self, secret: &Value) -> Result<Record, ApiError> {
        let record = match secret["metadata"]["annotations"][FORMAT_ANNOTATION].as_str() {
            Some(FORMAT | FORMAT_WITH_STORED_INVENTORY | FORMAT_FROM_HELM) => {
                content_of(secret, RELEASE_KEY).and_then(|it| unpack(&it))
            }
            Some(format) => {
                return Err(
                    self.complaint(&format!("has format {format}, which this program does not read; use a newer one"))
                );
            }
            None => None,
        };
        let record = record.ok_or_else(|| self.complaint(DAMAGED))?;
        Ok(Record { resource_version: secret["metadata"]["resourceVersion"].as_str().map(str::to_owned), ..record })
    }

    /// Fails unless the stored record is still the one that `record` was read from.
    pub(super) async fn write(&self, record: &mut Record) -> Result<(), ApiError> {
        record.updated_at = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        let (mut metadata, marks) = (self.metadata("record"), self.marks());
        let format = if record.stored_inventory.is_some() { FORMAT_WITH_STORED_INVENTORY } else { FORMAT };
        let format = if record.is_from_helm { FORMAT_FROM_HELM } else { format };
        // The mark keeps other owners from deleting the Namespace, and the record with it.
        metadata["labels"][marks.scheme.label] = json!(*marks.id);
        metadata["annotations"] = json!({FORMAT_ANNOTATION: format, marks.scheme.owner_annotation: marks.name});
        metadata["resourceVersion"] = json!(record.resource_version);
        let body = secret(metadata, RELEASE_LABEL, RELEASE_KEY, &pack(record)?);
        let written = match record.resource_version {
            Some(_) => self.client().put(&self.record_path(), &body, View::Metadata).await,
            None => self.client().post(&secrets_in(&self.namespace), &body, View::Metadata).await,
        };
        let written = written.map_err(|error| self.refusal(&error))?;
        record.resource_version = written["metadata"]["resourceVersion"].as_str().map(str::to_owned);
        Ok(())
    }

    pub(super) async fn erase(&self, record: &Record) -> Result<(), ApiError> {
        let options = json!({"preconditions": {"resourceVersion": record.resource_version}});
        let erased = self.client().delete(&self.record_path(), &options).await;
        erased.map(drop).map_err(|error| self.refusal(&error))
    }

    fn refusal(&self, error: &ApiError) -> ApiError {
        ApiError::other(match error.is_conflict() {
            true => format!("the record of {self} was changed by someone else; run the command again"),
            false => format!("cannot write the record of {self}: {error}"),
        })
    }
}
