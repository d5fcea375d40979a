//! What all Components share on their way from a spec to objects. Nothing here writes to a cluster.

use std::sync::Arc;

use tidewright_api::core::Component;
use tidewright_budget::Budget;
use tidewright_cluster::{Cluster, Target};
use tidewright_fetch::{Client, Options};
use tidewright_render::Renderer;
use tidewright_source::{Access, Runner};

use super::ClusterAccess;
use super::connection::{Connection, Remotes};
use super::orphaning::Orphaning;
use super::settings::ClusterIds;
use super::source::{FluxSources, Probes};
use crate::runtime::Name;
use crate::{SourceOptions, Tenancy};

pub struct Services {
    pub local: Arc<Connection>,
    pub cluster_ids: ClusterIds,
    pub tenancy: Tenancy,
    pub default_service_account: Option<String>,
    pub budget: Budget,
    pub health_rules: tidewright_engine::Rules,
    pub renderer: Renderer,
    /// Reaches the sources outside the cluster.
    pub anonymous: Access,
    pub flux: FluxSources,
    pub probes: Probes,
    pub orphaning: Orphaning,
    remotes: Remotes,
}

/// Where a Component delivers, and as whom.
#[derive(Clone)]
pub struct Destination {
    pub connection: Arc<Connection>,
    pub target: Target,
}

impl Services {
    pub fn new(
        cluster: &Arc<Cluster>,
        cluster_id: &str,
        tenancy: Tenancy,
        default_account: Option<String>,
        sources: &SourceOptions,
    ) -> Self {
        let client = Client::new(Options {
            cache_bytes: sources.cache_bytes(),
            disk: sources.disk.clone(),
            host_guard: tenancy.allowed_hosts.clone(),
            ..Options::default()
        });
        Self {
            local: Arc::new(Connection::new(cluster.clone(), String::new())),
            cluster_ids: ClusterIds { current: cluster_id.to_owned(), former: Vec::new() },
            anonymous: Access::anonymous(&client, Runner::Operator { confines: sources.confines_programs }),
            tenancy,
            default_service_account: default_account,
            budget: sources.budget.clone(),
            health_rules: Default::default(),
            renderer: if sources.confines_programs { Renderer::default().confined() } else { Renderer::default() },
            flux: FluxSources::new(&cluster.client, None),
            probes: Probes::new(&sources.budget, &sources.pushes),
            orphaning: Orphaning::default(),
            remotes: Remotes::default(),
        }
    }

    /// The Component's own cluster, under its service account.
    fn home(&self, component: &Component) -> Target {
        let namespace = Name::of(component).namespace;
        let target = Target::new(&self.local.cluster, Some(&namespace));
        let own = Some(&component.spec.service_account_name).filter(|name| !name.is_empty());
        match own.or(self.default_service_account.as_ref()) {
            Some(account) => target.as_service_account(&namespace, account),
            None => target,
        }
    }

    pub fn destination(&self, component: &Component, kubeconfig: Option<&[u8]>) -> Result<Destination, String> {
        let Some(kubeconfig) = kubeconfig else {
            return Ok(Destination { connection: self.local.clone(), target: self.home(component) });
        };
        let connection = self.remotes.connect(kubeconfig, &self.tenancy);
        let connection = connection.map_err(|cause| format!("spec.kubeConfig: {cause}"))?;
        Ok(Destination { target: Target::new(&connection.cluster, None), connection })
    }

    pub fn access(&self, component: &Component, destination: &Destination) -> ClusterAccess {
        let Destination { connection, target } = destination;
        let local = self.home(component).client;
        ClusterAccess::between(target.clone(), local, self.tenancy.clone(), connection.catalogue.clone())
            .for_owner(super::settings::for_deletion(component, &self.cluster_ids).marks.id)
    }
}
