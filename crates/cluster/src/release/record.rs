//! What is remembered of a release. It is one Secret, so that each change to it is atomic.

use std::io::{BufReader, BufWriter};
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tidewright_engine::{AdoptionPolicy, DeletePolicy, DriftPolicy, Entry, Inventory, Settings, UpdatePolicy};

use super::{KeptRender, NAME_LABEL, PART_LABEL, Release};
use crate::{ApiError, Cluster, View, encode};

/// Raised when an older program would misread a record.
const FORMAT: &str = "1";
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
    pub updated_at: Timestamp,
    pub policies: Policies,
    /// This revision runs no install or upgrade hook.
    #[serde(default)]
    pub skips_hooks: bool,
    pub render: Option<KeptRender>,
    pub inventory: Vec<Entry>,
    /// Absent until the record is stored.
    #[serde(skip)]
    pub resource_version: Option<String>,
}

impl Record {
    pub fn to_inventory(&self) -> Inventory {
        self.inventory.iter().cloned().collect()
    }
}

pub(super) fn pack(value: &impl Serialize) -> Result<Vec<u8>, ApiError> {
    let mut writer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let written = serde_json::to_writer(&mut writer, value).map_err(std::io::Error::from);
    written.and_then(|()| writer.into_inner()?.finish()).map_err(|error| ApiError::other(error.to_string()))
}

/// Gives no cause, because a parser's message may quote a secret.
pub(super) fn unpack<T: serde::de::DeserializeOwned>(packed: &[u8]) -> Option<T> {
    serde_json::from_reader(BufReader::new(GzDecoder::new(packed))).ok()
}

pub(super) fn secret(metadata: Value, content: &[u8]) -> Value {
    let data = json!({"content.gz": STANDARD.encode(content)});
    json!({"apiVersion": "v1", "kind": "Secret", "type": NAME_LABEL, "metadata": metadata, "data": data})
}

pub(super) fn content_of(secret: &Value) -> Option<Vec<u8>> {
    STANDARD.decode(secret["data"]["content.gz"].as_str()?).ok()
}

impl Release {
    pub fn settings(&self, Policies { adoption, update, delete, drift }: Policies) -> Settings {
        Settings { adoption, update, delete, drift, ..Settings::new(self.marks(), &self.namespace) }
    }

    /// `None` if there is no such release.
    pub async fn read(&self) -> Result<Option<Record>, ApiError> {
        let secret = self.client().find(&self.secret_path(&self.object_name()), View::Whole).await?;
        secret.map(|secret| self.decode(&secret)).transpose()
    }

    /// The releases of one namespace, or of all. One that cannot be read does not hide the others.
    pub async fn list(
        cluster: &Arc<Cluster>,
        namespace: Option<&str>,
    ) -> Result<Vec<(Self, Result<Record, ApiError>)>, ApiError> {
        let everywhere = || "/api/v1/secrets".to_owned();
        let collection = namespace.map_or_else(everywhere, |namespace| Self::new(cluster, namespace, "").secrets());
        let query = format!("labelSelector={}", encode(&format!("{PART_LABEL}=record")));
        let mut releases = Vec::new();
        let take = |secret: Value| {
            let metadata = &secret["metadata"];
            let [namespace, name] =
                [&metadata["namespace"], &metadata["labels"][NAME_LABEL]].map(|text| text.as_str().unwrap_or_default());
            let release = Self::new(cluster, namespace, name);
            releases.push((release.clone(), release.decode(&secret)));
        };
        cluster.client.for_each(&collection, &query, View::Whole, take).await?;
        Ok(releases)
    }

    fn decode(&self, secret: &Value) -> Result<Record, ApiError> {
        let subject = format!("the record of {self}, Secret {},", self.object_name());
        let record = match secret["metadata"]["annotations"][FORMAT_ANNOTATION].as_str() {
            Some(FORMAT) => content_of(secret).and_then(|content| unpack(&content)),
            Some(format) => {
                let cause = format!("has format {format}, and this program reads format {FORMAT}; use a newer one");
                return Err(ApiError::other(format!("{subject} {cause}")));
            }
            None => None,
        };
        let advice = "restore it, or delete it and apply again, which takes back the objects that are still rendered";
        let record = record.ok_or_else(|| ApiError::other(format!("{subject} is damaged; {advice}")))?;
        Ok(Record { resource_version: secret["metadata"]["resourceVersion"].as_str().map(str::to_owned), ..record })
    }

    /// Fails unless the stored record is still the one that `record` was read from.
    pub(super) async fn write(&self, record: &mut Record) -> Result<(), ApiError> {
        record.updated_at = Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default();
        let (name, marks) = (self.object_name(), self.marks());
        let mut metadata = self.metadata(&name, "record");
        // The mark keeps other owners from deleting the Namespace, and the record with it.
        metadata["labels"][marks.scheme.label] = json!(*marks.id);
        metadata["annotations"] = json!({FORMAT_ANNOTATION: FORMAT, marks.scheme.owner_annotation: marks.name});
        metadata["resourceVersion"] = json!(record.resource_version);
        let body = secret(metadata, &pack(record)?);
        let written = match record.resource_version {
            Some(_) => self.client().put(&self.secret_path(&name), &body, View::Metadata).await,
            None => self.client().post(&self.secrets(), &body, View::Metadata).await,
        };
        let written = written.map_err(|error| self.refusal(&error))?;
        record.resource_version = written["metadata"]["resourceVersion"].as_str().map(str::to_owned);
        Ok(())
    }

    pub(super) async fn erase(&self, record: &Record) -> Result<(), ApiError> {
        let options = json!({"preconditions": {"resourceVersion": record.resource_version}});
        let erased = self.client().delete(&self.secret_path(&self.object_name()), &options).await;
        erased.map(drop).map_err(|error| self.refusal(&error))
    }

    fn refusal(&self, error: &ApiError) -> ApiError {
        ApiError::other(match error.is_conflict() {
            true => format!("the record of {self} was changed by someone else; run the command again"),
            false => format!("cannot write the record of {self}: {error}"),
        })
    }
}
