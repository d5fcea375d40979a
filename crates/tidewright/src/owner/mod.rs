//! Owners of every kind, seen through one set of words.

mod chain;
pub mod changed;
mod deployer;
mod drift;
pub mod links;
pub mod status;

use anyhow::{Result, bail};
use futures::future::try_join_all;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use tidewright_cluster::View;
use tidewright_engine::{DriftPolicy, Entry, Inventory};
pub use tidewright_owner::Kind;
use tidewright_owner::release::{Record, Release};

use crate::connection::Connection;
use crate::output::OwnerName;

/// `NAME` or `KIND/NAME`.
#[derive(Clone)]
pub struct Reference {
    kind: Option<Kind>,
    name: String,
}

impl std::str::FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (word, name) = text.split_once('/').map_or((None, text), |(word, name)| (Some(word), name));
        let is_named = |kind: &Kind, word: &str| {
            let (word, group) = word.split_once('.').map_or((word, None), |(word, group)| (word, Some(group)));
            word.to_lowercase().trim_end_matches('s') == kind.name().to_lowercase()
                && group.is_none_or(|group| kind.resource().is_some_and(|resource| *resource.kind.group == *group))
        };
        let kind = word.map(|word| Kind::ALL.into_iter().find(|kind| is_named(kind, word)));
        if kind == Some(None) || name.is_empty() || name.contains('/') {
            return Err("expected NAME or KIND/NAME, with the kind release, component, namespaceddeployer or deployer"
                .to_owned());
        }
        Ok(Self { kind: kind.flatten(), name: name.to_owned() })
    }
}

impl Reference {
    /// A bare name must match exactly one owner among `kinds`.
    pub async fn find(&self, connection: &Connection, kinds: &[Kind]) -> Result<Owner> {
        let kinds = self.kind.as_ref().map_or(kinds, std::slice::from_ref);
        let reads = kinds.iter().map(|kind| Owner::read(connection, *kind, &self.name));
        let (mut found, mut errors) = (Vec::new(), Vec::new());
        for read in futures::future::join_all(reads).await {
            match read {
                Ok(owner) => found.extend(owner),
                Err(error) => errors.push(error),
            }
        }
        if found.len() > 1 {
            let choices: Vec<_> = found.iter().map(Owner::reference).collect();
            bail!("several owners have this name; say {}", choices.join(" or "));
        }
        match (found.pop(), errors.into_iter().next()) {
            (Some(owner), _) => Ok(owner),
            (None, Some(error)) => Err(error),
            (None, None) => {
                let what = self.kind.map_or("owner", Kind::name);
                bail!(
                    "found no {what} {} from namespace {}; `tidewright list -A` shows all",
                    self.name,
                    connection.namespace
                )
            }
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    #[serde(flatten)]
    pub name: OwnerName,
    /// Ready, Processing, Pending, Error or Deleting, as last reported.
    pub state: &'static str,
    /// Who reported the state: `operator`, or `lastCommand` for a release, which nothing watches.
    pub state_from: &'static str,
    pub suspended: bool,
    pub message: String,
    pub revision: String,
    pub source: String,
    pub objects: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<Timestamp>,
    #[serde(skip)]
    pub kind: Kind,
    #[serde(skip)]
    pub inventory: Inventory,
    /// For members that choose none.
    #[serde(skip)]
    pub drift: Option<DriftPolicy>,
    /// Null for a release.
    #[serde(skip)]
    pub object: Value,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn ready_condition(object: &Value) -> &Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

/// Whether the status speaks of the present spec.
pub fn is_observed(object: &Value) -> bool {
    let observed = ready_condition(object).get("observedGeneration").unwrap_or(&object["status"]["observedGeneration"]);
    *observed == object["metadata"]["generation"]
}

impl Owner {
    pub async fn read(connection: &Connection, kind: Kind, name: &str) -> Result<Option<Self>> {
        let Connection { cluster, namespace } = connection;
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
    pub async fn list(connection: &Connection, namespace: Option<&str>) -> Result<(Vec<Self>, Vec<String>)> {
        let cluster = &connection.cluster;
        let of_kind = async |kind: Kind| {
            let mut owners = Vec::new();
            let mut keep =
                |owner: Self| owners.push(Self { inventory: Inventory::default(), object: Value::Null, ..owner });
            let listed = match kind.resource() {
                Some(resource) => {
                    let take = |object| keep(Self::of_object(kind, object));
                    cluster.client.for_each(&resource.collection(namespace), "", View::Whole, take).await
                }
                None => Release::list(cluster, namespace).await.map(|releases| {
                    for (release, record) in releases {
                        let state = tidewright_owner::release::State::Error;
                        let record = record.unwrap_or_else(|error| Record {
                            state,
                            message: error.message,
                            ..Record::default()
                        });
                        keep(Self::of_record(&release, &record));
                    }
                }),
            };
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

    pub fn reference(&self) -> String {
        format!("{}/{}", self.name.kind.to_lowercase(), self.name.name)
    }

    fn of_record(release: &Release, record: &Record) -> Self {
        use tidewright_owner::release::State;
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
            source: record.source.clone(),
            objects: record.head().listing.counts().0,
            updated_at: Some(record.updated_at).filter(|_| record.revision > 0),
            kind: Kind::Release,
            inventory: record.inventory.iter().cloned().collect(),
            drift: Some(record.policies.drift),
            object: Value::Null,
        }
    }

    pub fn of_object(kind: Kind, object: Value) -> Self {
        let (metadata, status, ready) = (&object["metadata"], &object["status"], ready_condition(&object));
        let entries = status["inventory"].as_array().into_iter().flatten();
        let inventory: Inventory =
            entries.filter_map(|entry| <Entry as serde::Deserialize>::deserialize(entry).ok()).collect();
        let is_waiting = ["Progressing", "ComponentDriftResolutionInProgress"].contains(&text(&ready["reason"]));
        let (state, message) = match (text(&status["state"]), text(&ready["status"])) {
            _ if metadata["deletionTimestamp"].is_string() => ("Deleting", text(&ready["message"])),
            _ if object["spec"]["suspend"] != true && !is_observed(&object) => {
                ("Pending", "the operator has not taken up its spec yet")
            }
            ("Ready", _) | ("", "True") => ("Ready", text(&ready["message"])),
            ("Processing", _) => ("Processing", text(&ready["message"])),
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
            source: links::source_name(kind, &object),
            objects: inventory.len(),
            updated_at: text(&ready["lastTransitionTime"]).parse().ok(),
            kind,
            inventory,
            drift: drift::policy_on(&object),
            object,
        }
    }
}
