//! The controllers.

mod admission;
mod blueprint;
mod component;
mod delivery;
mod metrics;
mod runtime;
mod scope;
mod service;
mod tenancy;

use std::sync::Arc;

use anyhow::{Context as _, Result};
use tidewright_api::core::{Blueprint, BlueprintVersion, Component};
use tidewright_cluster::Cluster;

pub use crate::component::{ClusterAccess, Preview, StandIns, preview};
pub use crate::delivery::offer::OfferedResource;
pub use crate::delivery::{Intent, OcmOptions, preview_chain};
pub use crate::runtime::{Data, Forwarder, Secrets};
use crate::runtime::{Events, Store};
pub use crate::scope::{Role, Scope, Shard};
pub use crate::service::{LeaderElection, Service, Webhook};
pub use crate::tenancy::Tenancy;

const BETWEEN_STRAY_SWEEPS: std::time::Duration = std::time::Duration::from_secs(6 * 3600);

#[derive(Clone, Debug)]
pub struct Options {
    /// Impersonated for a Component that names no service account.
    pub default_service_account: Option<String>,
    /// How many owners of one kind are worked on at once.
    pub concurrency: usize,
    /// Whether each write to a member is also an event on that member.
    pub dependent_events: bool,
    /// Gets a copy of the events on our own kinds.
    pub forwarder: Option<Forwarder>,
    pub scope: Scope,
    /// Members that are marked for a Component of the same name in one of these clusters are that Component's.
    pub former_cluster_ids: Vec<String>,
    pub tenancy: Tenancy,
    pub ocm: OcmOptions,
    /// The operator's own, where it keeps the renders that it could not repeat.
    pub namespace: String,
}

/// What the controllers share.
struct Context {
    options: Options,
    cluster: Arc<Cluster>,
    cluster_id: String,
    events: Events,
    rollouts: tidewright_owner::Rollouts,
    secrets: Secrets,
    chain: delivery::Chain,
    components: Arc<Store<Component>>,
    blueprints: Arc<Store<Blueprint>>,
    /// Without their files.
    blueprint_versions: Arc<Store<BlueprintVersion>>,
}

/// Runs until the future is dropped, which is safe at any moment. Fails only if it cannot start.
pub async fn run(config: kube::Config, options: Options) -> Result<()> {
    let server = config.cluster_url.clone();
    let cluster = Cluster::new(config)?;
    let cluster_id = cluster.id().await.with_context(|| format!("cannot identify the cluster at {server}"))?.to_owned();
    cluster.discovery.all().await.context("cannot discover the cluster's APIs")?;
    let (client, namespace) = (&cluster.client, options.scope.namespace.as_deref());
    let (components, blueprints, blueprint_versions) = tokio::try_join!(
        Store::start(client, namespace, component::references, |_| {}),
        Store::start(client, namespace, |_| Vec::new(), |_| {}),
        Store::start(client, namespace, blueprint::of_version, |version: &mut BlueprintVersion| version
            .spec
            .files
            .clear()),
    )?;
    let chain = delivery::Chain::start(client, namespace, &options.ocm, &options.tenancy).await?;
    anyhow::ensure!(
        components.is_served() || chain.components.is_served(),
        "the cluster serves neither API; install the CRDs: tidewright crds | kubectl apply --server-side -f -"
    );
    if options.scope.runs(Role::Deployer) && chain.deployers.is_served() {
        tracing::warn!("a Deployer acts with the operator's own rights; --enable-deployer=false turns that kind off");
    }
    if options.scope.runs(Role::Component) && components.is_served() && options.default_service_account.is_none() {
        tracing::warn!(
            "a Component without serviceAccountName acts with the operator's own rights, so whoever may create a \
             Component has those rights; --default-service-account changes that"
        );
    }
    let events = Events::start(options.forwarder.clone());
    let secrets = Secrets::new(client, namespace);
    let context = Arc::new(Context {
        options,
        cluster,
        cluster_id,
        events,
        rollouts: Default::default(),
        secrets,
        chain,
        components,
        blueprints,
        blueprint_versions,
    });
    metrics::enlist_caches(Arc::downgrade(&context));
    tracing::info!(%server, "the operator is running");
    tokio::join!(
        component::run(context.clone()),
        delivery::run(context.clone()),
        blueprint::run(context.clone()),
        sweep_strays(&context)
    );
    Ok(())
}

async fn sweep_strays(Context { options, cluster, components, chain, .. }: &Context) {
    fn uids<K: runtime::Kind>(store: &Store<K>) -> impl Iterator<Item = String> {
        store.all().into_iter().filter_map(|owner| owner.meta().uid.clone())
    }
    while [Role::Component, Role::Deployer, Role::NamespacedDeployer].into_iter().any(|role| options.scope.runs(role)) {
        let known = uids(components).chain(uids(&chain.deployers)).chain(uids(&chain.namespaced_deployers)).collect();
        if let Err(error) = tidewright_owner::blobs::sweep_strays(&cluster.client, &options.namespace, &known).await {
            tracing::warn!(%error, "cannot look for blobs that no owner needs");
        }
        tokio::time::sleep(BETWEEN_STRAY_SWEEPS).await;
    }
}

impl metrics::Caches for Context {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    fn by_name(&self) -> Vec<(&'static str, tidewright_ocm::CacheStats)> {
        vec![("deployer_download_cache", self.chain.client.cache.stats())]
    }
}
