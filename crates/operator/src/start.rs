//! Fills the caches, and runs every controller on them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use tidewright_api::core::BlueprintVersion;
use tidewright_cluster::Cluster;
use tidewright_render::Confinement;

use crate::context::Chain;
use crate::runtime::{self, Events, Secrets, Store};
use crate::{Context, Options, Role, SourceOptions, blueprint, component, delivery, metrics};

const BETWEEN_STRAY_SWEEPS: Duration = Duration::from_secs(6 * 3600);

/// Runs until the future is dropped, which is safe at any moment. Fails only if it cannot start.
pub async fn run(config: kube::Config, options: Options) -> Result<()> {
    let server = config.cluster_url.clone();
    let cluster = Cluster::new(config)?;
    let cluster_id = cluster.id().await.with_context(|| format!("cannot identify the cluster at {server}"))?.to_owned();
    cluster.discovery.all().await.context("cannot discover the cluster's APIs")?;
    let (client, namespace) = (&cluster.client, options.scope.namespace.as_deref());
    let (approvals, components, blueprints, blueprint_versions) = tokio::try_join!(
        Store::start(client, namespace, |_| Vec::new(), |_| {}),
        Store::start(client, namespace, component::references, |_| {}),
        Store::start(client, namespace, |_| Vec::new(), |_| {}),
        Store::start(client, namespace, blueprint::of_version, |version: &mut BlueprintVersion| version
            .spec
            .files
            .clear()),
    )?;
    let mut ocm = options.ocm.clone();
    ocm.client.disk.clone_from(&options.sources.disk);
    let chain = Chain::start(client, namespace, &ocm, &options.tenancy).await?;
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
    announce(&options.sources);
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
        approvals,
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

fn announce(SourceOptions { memory_limit, budget, confines_programs, .. }: &SourceOptions) {
    let (limit, most, time) = (memory_limit >> 20, budget.most_for_one_tenant() >> 20, budget.time());
    tracing::info!("of {limit} MiB of memory, one namespace's sources get up to {most} MiB, and each gets {time:?}");
    match confines_programs.then(Confinement::available) {
        None => tracing::warn!("git, helm, kustomize and sops are not confined, as --confine-programs=false asks"),
        Some(none @ Confinement::None) => tracing::warn!("for git, helm, kustomize and sops, Landlock confines {none}"),
        Some(enforced) => tracing::info!("for git, helm, kustomize and sops, Landlock confines {enforced}"),
    }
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
