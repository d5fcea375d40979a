//! The controllers of `delivery.ocm.software`: a chain from Repository over Component and Resource to a deployer.

mod attempt;
mod component;
mod config;
mod deployer;
mod link;
pub mod offer;
mod origin;
mod preview;
mod replication;
mod repository;
mod resource;
mod status;

use std::sync::Arc;

use anyhow::Result;
use tidewright_api::delivery::{Component, Deployer, NamespacedDeployer, Replication, Repository, Resource};
use tidewright_cluster::Client;

pub use self::deployer::Intent;
use self::link::Link;
pub use self::preview::preview_chain;
use crate::context::Chain;
use crate::runtime::Store;
use crate::{Context, OcmOptions, Tenancy};

impl Chain {
    /// A deployer kind that is switched off is watched all the same: its objects hold up the deletion of Resources.
    pub async fn start(
        client: &Client,
        namespace: Option<&str>,
        options: &OcmOptions,
        tenancy: &Tenancy,
    ) -> Result<Self> {
        let (repositories, components, resources, deployers, namespaced_deployers, replications) = tokio::try_join!(
            store(client, namespace),
            store(client, namespace),
            store(client, namespace),
            store(client, namespace),
            store(client, namespace),
            store(client, namespace)
        )?;
        let host_guard = tenancy.allowed_hosts.clone();
        let client = tidewright_ocm::Client::new(tidewright_ocm::Options { host_guard, ..options.client.clone() });
        Ok(Self { client, repositories, components, resources, deployers, namespaced_deployers, replications })
    }
}

async fn store<K: Link>(client: &Client, namespace: Option<&str>) -> Result<Arc<Store<K>>> {
    Store::start(client, namespace, link::references, |_| {}).await
}

pub async fn run(context: Arc<Context>) {
    tokio::join!(
        link::run::<Repository>(&context),
        link::run::<Component>(&context),
        link::run::<Resource>(&context),
        link::run::<Replication>(&context),
        link::run::<Deployer>(&context),
        link::run::<NamespacedDeployer>(&context),
    );
}
