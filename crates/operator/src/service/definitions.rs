//! Whether the installed CRDs keep all that we write. An older schema would strip parts of the inventory in silence.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use tidewright_cluster::follow::{Event, Feed};
use tidewright_cluster::{ApiError, Client, View};
use tidewright_engine::some_of;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::probes::{Phase, Probes};
use crate::{Role, Scope};

const COLLECTION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const REMEDY: &str = "install ours: tidewright crds | kubectl apply --server-side --force-conflicts -f -";

/// What must be there of one CRD.
struct Needed {
    name: String,
    group: String,
    version: String,
    /// JSON pointers into the version's schema.
    fields: Vec<String>,
}

pub struct Definitions {
    client: Client,
    needed: Vec<Needed>,
    /// The resource version at which each was last judged.
    judged: parking_lot::Mutex<HashMap<String, Value>>,
    has_connected: bool,
}

impl Definitions {
    pub fn new(client: &Client, scope: &Scope) -> Self {
        let is_needed = |group: &str| match group {
            "core.cs.sap.com" => scope.runs(Role::Component),
            "delivery.ocm.software" => scope.serves_ocm(),
            // Without Approvals, only the owners that ask for one have to wait.
            _ => false,
        };
        let needed = tidewright_api::crds().into_iter().filter(|crd| is_needed(&crd.spec.group)).filter_map(|crd| {
            let (version, mut fields) = (crd.spec.versions.first()?, Vec::new());
            collect_fields(&serde_json::to_value(&version.schema).ok()?["openAPIV3Schema"], "", &mut fields);
            Some(Needed {
                name: crd.metadata.name.clone()?,
                group: crd.spec.group.clone(),
                version: version.name.clone(),
                fields,
            })
        });
        Self { client: client.clone(), needed: needed.collect(), judged: Default::default(), has_connected: false }
    }

    /// Fails only if the cluster has never answered.
    pub async fn until_installed(&mut self, probes: &Probes) -> Result<()> {
        loop {
            let fault = match self.fault().await {
                Err(error) if !self.has_connected && matches!(error.code, 0 | 401) => {
                    return Err(error).context("cannot read the CRDs");
                }
                found => found.unwrap_or_else(|error| Some(format!("cannot check the CRDs: {error}"))),
            };
            self.has_connected = true;
            let Some(fault) = fault else { return Ok(()) };
            probes.enter(Phase::Unable(fault));
            let _ = timeout(Duration::from_secs(10), self.until_changed()).await;
            sleep(Duration::from_millis(200)).await;
        }
    }

    /// Returns, with the reason to stop, when a CRD is removed or replaced by one that will not do.
    pub async fn until_unfit(&self) -> String {
        loop {
            self.until_changed().await;
            match self.fault().await {
                Ok(Some(fault)) => return fault,
                Ok(None) => {}
                Err(_) => sleep(Duration::from_secs(1)).await,
            }
        }
    }

    async fn until_changed(&self) {
        let changed = Notify::new();
        let (client, collection) = (self.client.clone(), COLLECTION.to_owned());
        let watch = Feed { client, collection, query: String::new(), view: View::Metadata }.follow(|event| {
            let (Event::Listed(crd) | Event::Changed(crd) | Event::Removed(crd)) = event else { return };
            let metadata = serde_json::from_str::<Value>(crd.get()).unwrap_or_default()["metadata"].take();
            let judged = self.judged.lock().get(metadata["name"].as_str().unwrap_or_default()).cloned();
            if judged.is_some_and(|version| version != metadata["resourceVersion"]) {
                changed.notify_one();
            }
        });
        tokio::select! {
            () = changed.notified() => {}
            () = watch => {}
        }
    }

    async fn fault(&self) -> Result<Option<String>, ApiError> {
        let (mut lacks, mut judged, mut served_groups) = (Vec::new(), HashMap::new(), HashSet::new());
        for needed in &self.needed {
            let crd =
                self.client.find(&format!("{COLLECTION}/{}", needed.name), View::Whole).await?.unwrap_or_default();
            judged.insert(needed.name.clone(), crd["metadata"]["resourceVersion"].clone());
            served_groups.extend(crd["spec"]["group"].as_str().map(str::to_owned));
            lacks.extend(needed.lack_in(&crd).map(|lack| (needed, lack)));
        }
        // A cluster may do without one of the two APIs.
        lacks.retain(|(needed, _)| served_groups.is_empty() || served_groups.contains(&needed.group));
        let faults: Vec<_> = lacks.iter().map(|(needed, lack)| format!("{} {lack}", needed.name)).collect();
        *self.judged.lock() = judged;
        Ok((!faults.is_empty()).then(|| format!("the CRDs will not do ({}); {REMEDY}", some_of(faults, ", "))))
    }
}

impl Needed {
    fn lack_in(&self, crd: &Value) -> Option<String> {
        let items = |list: &Value| list.as_array().map_or(0..0, |list| 0..list.len());
        let (versions, conditions) = (&crd["spec"]["versions"], &crd["status"]["conditions"]);
        let mut conditions = items(conditions).map(|index| &conditions[index]);
        if !conditions.any(|condition| condition["type"] == "Established" && condition["status"] == "True") {
            return Some("is not installed".to_owned());
        }
        let mut versions = items(versions).map(|index| &versions[index]);
        let Some(version) = versions.find(|version| version["name"] == self.version && version["served"] == true)
        else {
            return Some(format!("does not serve {}", self.version));
        };
        let field = self.fields.iter().find(|field| version["schema"]["openAPIV3Schema"].pointer(field).is_none())?;
        Some(format!("lacks {}", &field.replace("/items", "[]").replace("/properties/", ".")[1..]))
    }
}

/// Only the leaves, since a field implies those around it.
fn collect_fields(schema: &Value, path: &str, fields: &mut Vec<String>) {
    if let Some(properties) = schema["properties"].as_object() {
        properties.iter().for_each(|(name, field)| collect_fields(field, &format!("{path}/properties/{name}"), fields));
    } else if schema["items"].is_object() {
        collect_fields(&schema["items"], &format!("{path}/items"), fields);
    } else {
        fields.push(path.to_owned());
    }
}
