//! What a render may read from clusters, and a record of what it did read.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tidewright_api::go_json;
use tidewright_cluster::{Client, Target, View};
use tidewright_engine::steady;
use tidewright_render::{self as render, Discovery};

use super::catalogue::Catalogue;
use super::connection::Remotes;
use crate::Tenancy;

/// Answers the lookups of one render under the owner's identity.
pub struct ClusterAccess {
    destination: Target,
    local: Client,
    tenancy: Tenancy,
    catalogue: Arc<Catalogue>,
    /// The value of the label on the owner's members.
    owner: Option<Arc<str>>,
    lookups: Mutex<BTreeMap<(Place, String), String>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Place {
    Destination,
    Local,
    KubeConfig(String),
}

/// A read, and a digest of its answer.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Lookup {
    place: Place,
    path: String,
    answer: String,
}

impl ClusterAccess {
    /// For an owner that lives in the cluster that it delivers to, with no restrictions.
    pub fn new(target: &Target) -> Self {
        Self::between(target.clone(), target.client.clone(), Tenancy::default(), Arc::default())
    }

    pub(super) fn between(destination: Target, local: Client, tenancy: Tenancy, catalogue: Arc<Catalogue>) -> Self {
        Self { destination, local, tenancy, catalogue, owner: None, lookups: Mutex::default() }
    }

    pub(super) fn for_owner(self, id: Arc<str>) -> Self {
        Self { owner: Some(id), ..self }
    }

    /// The version of a list moves with every write in the cluster, so only its items count.
    fn digest_of(&self, answer: Option<&Value>) -> String {
        let mut objects = steady::foreign_objects(answer, self.owner.as_deref().unwrap_or_default());
        match answer.is_some_and(|answer| answer["items"].is_array()) {
            true => go_json::digest(&objects.collect::<Vec<_>>()),
            false => go_json::digest(&objects.next()),
        }
    }

    /// The reads since the last call.
    pub(super) fn take_lookups(&self) -> Vec<Lookup> {
        let lookups = std::mem::take(&mut *self.lookups.lock());
        lookups.into_iter().map(|((place, path), answer)| Lookup { place, path, answer }).collect()
    }

    /// Whether all these reads would be answered as they were.
    pub(super) async fn still_answers(&self, lookups: &[Lookup]) -> Result<bool, String> {
        for Lookup { place, path, answer } in lookups {
            if self.digest_of(self.read(place, path).await?.as_ref()) != *answer {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn read(&self, place: &Place, path: &str) -> Result<Option<Value>, String> {
        let client = match place {
            Place::Destination => self.destination.client.clone(),
            Place::Local => self.local.clone(),
            Place::KubeConfig(_) if self.tenancy.no_lookup_with_kubeconfig => {
                return Err("this operator refuses lookups with a kubeconfig".to_owned());
            }
            Place::KubeConfig(text) => {
                Remotes::default().connect(text.as_bytes(), &self.tenancy)?.cluster.client.clone()
            }
        };
        client.find(path, View::Whole).await.map_err(|error| error.to_string())
    }
}

impl render::Cluster for ClusterAccess {
    fn get<'a>(&'a self, target: render::Target<'a>, path: &'a str) -> BoxFuture<'a, Result<Option<Value>, String>> {
        let place = match target {
            render::Target::Destination => Place::Destination,
            render::Target::Local => Place::Local,
            render::Target::KubeConfig(text) => Place::KubeConfig(text.to_owned()),
        };
        Box::pin(async move {
            let answer = self.read(&place, path).await?;
            self.lookups.lock().entry((place, path.to_owned())).or_insert_with(|| self.digest_of(answer.as_ref()));
            Ok(answer)
        })
    }

    fn owner(&self) -> Option<&str> {
        self.owner.as_deref()
    }

    fn discovery(&self) -> BoxFuture<'_, Result<Arc<Discovery>, String>> {
        Box::pin(async { self.catalogue.current(&self.destination.cluster).await.map_err(|error| error.to_string()) })
    }
}
