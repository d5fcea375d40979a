use std::sync::Arc;

use tidewright_api::core::{Blueprint, BlueprintVersion, Component};
use tidewright_api::delivery::{self, Deployer, NamespacedDeployer, Replication, Repository, Resource};
use tidewright_cluster::Cluster;

use crate::runtime::{Events, Secrets, Store};
use crate::{Options, metrics};

/// What the controllers share.
pub struct Context {
    pub options: Options,
    pub cluster: Arc<Cluster>,
    pub cluster_id: String,
    pub events: Events,
    pub rollouts: tidewright_owner::Rollouts,
    pub secrets: Secrets,
    pub chain: Chain,
    pub approvals: Arc<Store<tidewright_api::Approval>>,
    pub components: Arc<Store<Component>>,
    pub blueprints: Arc<Store<Blueprint>>,
    /// Without their files.
    pub blueprint_versions: Arc<Store<BlueprintVersion>>,
}

/// All objects of the OCM API, and the client for the registries that they name.
pub struct Chain {
    pub client: tidewright_ocm::Client,
    pub repositories: Arc<Store<Repository>>,
    pub components: Arc<Store<delivery::Component>>,
    pub resources: Arc<Store<Resource>>,
    pub deployers: Arc<Store<Deployer>>,
    pub namespaced_deployers: Arc<Store<NamespacedDeployer>>,
    pub replications: Arc<Store<Replication>>,
}

impl metrics::Caches for Context {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    fn by_name(&self) -> Vec<(&'static str, tidewright_ocm::CacheStats)> {
        vec![("deployer_download_cache", self.chain.client.cache.stats())]
    }
}
