//! An owner of any kind, in one set of words.

use std::sync::Arc;

use futures::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidewright_api::Course;
use tidewright_cluster::follow::Feed;
use tidewright_cluster::{ApiError, Cluster, View};
use tidewright_engine::{DriftPolicy, Entry, HealthSpec, Inventory, Judge, ObjectKey, Rules};

use crate::fields::{drift_policy, is_observed, ready_condition, source_name, text};
use crate::release::{Record, Release, State};
use crate::{Blobs, Kind, Listing, Shelf};

#[derive(Clone, PartialEq, Serialize)]
pub struct OwnerName {
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl From<&Release> for OwnerName {
    fn from(release: &Release) -> Self {
        Self { kind: "Release", namespace: Some(release.namespace.clone()), name: release.name.clone() }
    }
}

impl std::fmt::Display for OwnerName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        ObjectKey::new("", self.kind, self.namespace.as_deref(), &self.name).fmt(f)
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnerView {
    #[serde(flatten)]
    pub name: OwnerName,
    /// Ready, Processing, Pending, Error or Deleting, as last reported.
    pub state: &'static str,
    /// Who reported the state: `operator`, or `lastCommand` for a release, which nothing watches.
    pub state_from: &'static str,
    pub suspended: bool,
    pub message: String,
    pub revision: String,
    /// Of a Component: the source's revision that it works on, if that is not `revision`, the last that became ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempted_revision: Option<String>,
    /// Of a release: the last revision that became ready, if that is not `revision`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_ready_revision: Option<String>,
    pub source: String,
    pub objects: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Timestamp>,
    #[serde(skip)]
    pub kind: Kind,
    #[serde(skip)]
    pub listing: Listing,
    #[serde(skip)]
    pub course: Course,
    /// Its message tells of something that its members do not show.
    #[serde(skip)]
    pub is_troubled: bool,
    /// For members that choose none.
    #[serde(skip)]
    pub drift: Option<DriftPolicy>,
    #[serde(skip)]
    health: HealthSpec,
    /// Null for a release.
    #[serde(skip)]
    pub object: Value,
}

impl OwnerView {
    pub async fn read(
        cluster: &Arc<Cluster>,
        namespace: &str,
        kind: Kind,
        name: &str,
    ) -> Result<Option<Self>, ApiError> {
        Ok(match kind.resource() {
            Some(resource) => {
                let object = cluster.client.find(&resource.path(Some(namespace), name), View::Whole).await?;
                object.map(|object| Self::of_object(kind, object))
            }
            None if Release::check_name(name).is_err() => None,
            None => {
                let release = Release::new(cluster, namespace, name);
                release.read().await?.map(|record| Self::of_record(&release, &record))
            }
        })
    }

    /// With a warning for each kind that may not be listed. Deployers have no namespace, so they are always included.
    pub async fn list(cluster: &Arc<Cluster>, namespace: Option<&str>) -> Result<(Vec<Self>, Vec<String>), ApiError> {
        let of_kind = async |kind: Kind| {
            let mut owners = Vec::new();
            let mut keep = |owner: Self| {
                owners.push(Self {
                    listing: Listing::default(),
                    course: Course::default(),
                    object: Value::Null,
                    ..owner
                })
            };
            let Feed { client, collection, query, view } = Self::feed(cluster, kind, namespace);
            let listed =
                client.for_each(&collection, &query, view, |it| keep(Self::of_stored(cluster, kind, it))).await;
            match listed {
                Err(error) if error.is_forbidden() => {
                    Ok((owners, Some(format!("{}s are left out: {error}", kind.name()))))
                }
                Err(error) if !error.is_not_found() => Err(error),
                _ => Ok((owners, None)),
            }
        };
        let (owners, warnings): (Vec<_>, Vec<_>) = try_join_all(Kind::ALL.map(of_kind)).await?.into_iter().unzip();
        let mut owners: Vec<_> = owners.into_iter().flatten().collect();
        owners.sort_by(|a, b| a.name.namespace.cmp(&b.name.namespace));
        Ok((owners, warnings.into_iter().flatten().collect()))
    }

    /// The objects that hold the owners of one kind.
    pub fn feed(cluster: &Cluster, kind: Kind, namespace: Option<&str>) -> Feed {
        let Some(collection) = kind.resource().map(|resource| resource.collection(namespace)) else {
            return Release::feed(cluster, namespace);
        };
        Feed { client: cluster.client.clone(), collection, query: String::new(), view: View::Whole }
    }

    /// For an object of [`Self::feed`]. A record that cannot be read gives a release that says so.
    pub fn of_stored(cluster: &Arc<Cluster>, kind: Kind, object: Value) -> Self {
        if kind != Kind::Release {
            return Self::of_object(kind, object);
        }
        let (release, record) = Release::of_secret(cluster, &object);
        let unreadable = |error: ApiError| Record { state: State::Error, message: error.message, ..Record::default() };
        Self::of_record(&release, &record.unwrap_or_else(unreadable))
    }

    /// Otherwise its members are in another cluster, and only its record tells of them.
    pub fn is_here(&self) -> bool {
        self.object["spec"]["kubeConfig"].is_null()
    }

    pub fn judges_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| (&it.health, &it.object["status"]["inheritedHealthCheckExprs"]));
        own == others
    }

    fn blobs(&self, cluster: &Cluster) -> Blobs {
        let (client, namespace) = (cluster.client.clone(), self.name.namespace.clone().unwrap_or_default());
        let (owner, uid) = (self.name.name.clone(), text(&self.object["metadata"]["uid"]).to_owned());
        Blobs { client, namespace, kind: self.kind, owner, uid }
    }

    pub fn shelf(&self, cluster: &Cluster) -> Shelf {
        self.blobs(cluster).into()
    }

    /// That of a large custom resource takes the right to read Secrets in the operator's namespace.
    pub async fn inventory(&self, cluster: &Cluster) -> Result<Inventory, ApiError> {
        let loaded = self.listing.load(&self.blobs(cluster)).await;
        let loaded = loaded.and_then(|it| it.ok_or_else(|| ApiError::other("it has just been replaced, or is lost")));
        loaded.map_err(|error| ApiError::other(format!("cannot read the stored inventory: {error}")))
    }

    /// Judges as the owner does. If its own rules do not compile, its state says so.
    pub fn judge(&self) -> Judge {
        let HealthSpec { readiness, health_check_exprs } = &self.health;
        let place = if self.kind == Kind::Release { "--health-rules" } else { "spec.healthCheckExprs" };
        let inherited = Vec::deserialize(&self.object["status"]["inheritedHealthCheckExprs"]).unwrap_or_default();
        Judge {
            mode: *readiness,
            own: Rules::compile(health_check_exprs, place).unwrap_or_default(),
            inherited: Rules::compile(&inherited, "status.inheritedHealthCheckExprs").unwrap_or_default(),
        }
    }

    /// What it works on, and what was last ready if that is something else.
    pub fn revisions(&self) -> String {
        let (latest, ready) = match &self.attempted_revision {
            Some(attempted) => (attempted, Some(&self.revision).filter(|ready| !ready.is_empty())),
            None => (&self.revision, self.last_ready_revision.as_ref()),
        };
        ready.map_or_else(|| latest.clone(), |ready| format!("{latest} (last ready: {ready})"))
    }

    pub fn reference(&self) -> String {
        format!("{}/{}", self.name.kind.to_lowercase(), self.name.name)
    }

    fn of_record(release: &Release, record: &Record) -> Self {
        Self {
            name: release.into(),
            state: match record.state {
                State::Processing => "Processing",
                State::Ready => "Ready",
                State::Error => "Error",
                State::Deleting => "Deleting",
            },
            state_from: "lastCommand",
            suspended: false,
            message: record.message.clone(),
            revision: record.revision.to_string(),
            attempted_revision: None,
            last_ready_revision: Some(record.ready_revision)
                .filter(|ready| ![0, record.revision].contains(ready))
                .map(|ready| ready.to_string()),
            health: record.health.clone(),
            source: record.source.clone(),
            objects: record.head().listing.counts().0,
            updated_at: Some(record.updated_at).filter(|_| record.revision > 0),
            kind: Kind::Release,
            listing: record.head().listing,
            course: record.course.clone(),
            is_troubled: record.is_troubled,
            drift: Some(record.policies.drift),
            object: Value::Null,
        }
    }

    pub fn of_object(kind: Kind, object: Value) -> Self {
        let (metadata, status, ready) = (&object["metadata"], &object["status"], ready_condition(&object));
        let entries = status["inventory"].as_array().into_iter().flatten();
        let entries = Arc::new(entries.filter_map(|entry| Entry::deserialize(entry).ok()).collect());
        let listing = Listing { entries, stored: Deserialize::deserialize(&status["storedInventory"]).ok() };
        let is_waiting = ["Progressing", "ComponentDriftResolutionInProgress"].contains(&text(&ready["reason"]));
        let (state, message) = match (text(&status["state"]), text(&ready["status"])) {
            _ if metadata["deletionTimestamp"].is_string() => ("Deleting", text(&ready["message"])),
            _ if object["spec"]["suspend"] != true && !is_observed(&object) => {
                ("Pending", "the operator has not taken up its spec yet")
            }
            ("Ready", _) | ("", "True") => ("Ready", text(&ready["message"])),
            ("Processing", _) => ("Processing", text(&ready["message"])),
            _ if ready["reason"] == "AwaitingApproval" => ("Pending", text(&ready["message"])),
            ("", "False") if is_waiting => ("Processing", text(&ready["message"])),
            ("Error", _) | ("", "False") => ("Error", text(&ready["message"])),
            _ => ("Pending", text(&ready["message"])),
        };
        let namespace = metadata["namespace"].as_str().map(str::to_owned);
        Self {
            name: OwnerName { kind: kind.name(), namespace, name: text(&metadata["name"]).to_owned() },
            state,
            state_from: "operator",
            suspended: object["spec"]["suspend"] == true,
            message: message.to_owned(),
            revision: text(&status["lastAppliedRevision"]).to_owned(),
            attempted_revision: Some(text(&status["lastAttemptedRevision"]).to_owned())
                .filter(|attempted| !["", text(&status["lastAppliedRevision"])].contains(&attempted.as_str())),
            last_ready_revision: None,
            health: Deserialize::deserialize(&object["spec"]).unwrap_or_default(),
            source: source_name(kind, &object),
            objects: listing.counts().0,
            updated_at: text(&ready["lastTransitionTime"]).parse().ok(),
            kind,
            listing,
            course: Course::deserialize(status).unwrap_or_default(),
            is_troubled: state == "Error",
            drift: drift_policy(&object),
            object,
        }
    }
}
