//! `tidewright operator`

mod inherited;
mod limits;
mod logging;
pub mod ocm;
mod scope;
mod service;

use std::path::PathBuf;

use anyhow::Result;

pub use self::inherited::with_two_dashes;
use self::inherited::{Ignored, Switch};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Kubeconfig to use [default: KUBECONFIG, ~/.kube/config, or the in-cluster configuration]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Namespace for the operator's own objects, such as stored renders [default: the one it runs in, or the kubeconfig's]
    #[arg(long, value_name = "NAME")]
    operator_namespace: Option<String>,
    /// Service account to impersonate, in the Component's namespace, for a Component that names none
    #[arg(long, value_name = "NAME")]
    default_service_account: Option<String>,
    /// How many owners of one kind and namespace are worked on at once; twice as many in all. An owner that waits does not count
    #[arg(long, value_name = "N", default_value_t = 16)]
    max_concurrent_reconciles: usize,
    /// Also record an event on each object that is created, updated or deleted, which doubles the writes
    #[arg(long)]
    dependent_events: bool,
    /// UID of kube-system in a cluster from which this one was restored; its members are relabelled. May be repeated
    #[arg(long, value_name = "UID", value_delimiter = ',')]
    former_cluster_id: Vec<String>,
    /// Refuse references to sources, dependencies and configuration in another namespace
    #[arg(long)]
    no_cross_namespace_refs: bool,
    /// Refuse the template functions that take a kubeconfig
    #[arg(long)]
    no_lookup_with_kubeconfig: bool,
    /// The only hosts that sources may name: HOST, HOST:PORT or *.DOMAIN, separated by commas [default: any]
    #[arg(long, value_name = "HOSTS", value_delimiter = ',', num_args = 0..=1)]
    allowed_source_hosts: Option<Vec<String>>,
    /// A file of rules in the shape of spec.healthCheckExprs, for all owners. It is read at the start
    #[arg(long, value_name = "FILE")]
    health_rules: Option<PathBuf>,
    /// A Flux notification controller, which gets a copy of the events on our kinds
    #[arg(long, value_name = "URL")]
    events_address: Option<String>,
    #[command(flatten)]
    ignored: Ignored,
    #[command(flatten)]
    scope: scope::Args,
    #[command(flatten)]
    service: service::Args,
    #[command(flatten)]
    limits: limits::Args,
    #[command(flatten)]
    logging: logging::Args,
    #[command(flatten)]
    ocm: ocm::Args,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = crate::interrupt::stop_requested()?;
    args.logging.start();
    if !args.ignored.0.is_empty() {
        tracing::info!("these flags have no effect here: {}", args.ignored.0.join(", "));
    }

    let config = crate::connection::find_cluster(args.kubeconfig.as_deref(), None)?;
    let scope = args.scope.into_scope();
    let events_address = args.events_address.filter(|address| !address.is_empty());
    let (sources, _cache_directory) = args.limits.options()?;
    let options = tidewright_operator::Options {
        default_service_account: args.default_service_account.filter(|name| !name.is_empty()),
        namespace: args.operator_namespace.unwrap_or_else(|| config.default_namespace.clone()),
        concurrency: args.max_concurrent_reconciles,
        dependent_events: args.dependent_events,
        former_cluster_ids: args.former_cluster_id,
        health_rules: crate::health_rules::read(args.health_rules.as_deref()).await?,
        ocm: args.ocm.options()?,
        sources,
        tenancy: tidewright_operator::Tenancy {
            no_cross_namespace_refs: args.no_cross_namespace_refs || scope.namespace.is_some(),
            no_lookup_with_kubeconfig: args.no_lookup_with_kubeconfig,
            allowed_hosts: args.allowed_source_hosts.map(tidewright_fetch::HostGuard::allowing).unwrap_or_default(),
        },
        forwarder: events_address.as_deref().map(tidewright_operator::Forwarder::start).transpose()?,
        scope,
    };
    args.service.into_service().run(config, options, stop).await
}
