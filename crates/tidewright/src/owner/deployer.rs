//! What a deployer would deliver.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::Value;
use tidewright_api::delivery::{Deployer, NamespacedDeployer};
use tidewright_cluster::{Cluster, Target, View, encode};
use tidewright_engine::{Desired, Mask};
use tidewright_operator::{Intent, OcmOptions, Preview};

use super::chain::{self, typed};
use super::{Kind, Owner};

pub(super) async fn wanted(
    cluster: &Arc<Cluster>,
    owner: &Owner,
    changed: impl Iterator<Item = &Value>,
    options: &OcmOptions,
) -> Result<Preview> {
    let intent = match owner.kind {
        Kind::Deployer => Intent::from(&typed::<Deployer>(&owner.object)?),
        _ => Intent::from(&typed::<NamespacedDeployer>(&owner.object)?),
    };
    let (offered, mut warnings) = chain::resolve(cluster, &owner.object, changed, options).await?;
    let fetched = offered.download(options.max_resource_size).await?;
    warnings.extend(fetched.unverified);
    let manifests = intent.manifests(&fetched.payload, options.max_resource_size).map_err(|cause| anyhow!(cause))?;
    let mut anchor = Value::Null;
    if let Some(name) = intent.namespace.as_ref().filter(|_| intent.needs_anchor(&manifests)) {
        anchor = cluster.client.get(&format!("/api/v1/namespaces/{}", encode(name)), View::Metadata).await?;
    }
    let settings =
        intent.settings(offered.resource(), anchor["metadata"]["uid"].as_str()).map_err(|cause| anyhow!(cause))?;
    let scopes = cluster.scopes(&manifests).await?;
    let mut target = Target::new(cluster, intent.namespace.as_deref());
    if let (Some(namespace), Some(account)) = (&intent.namespace, &intent.service_account) {
        target = target.as_service_account(namespace, account);
    }
    Ok(Preview {
        tests: Some(Vec::new()),
        target,
        desired: Desired::new(manifests, settings, &scopes)?,
        mask: Mask::default(),
        warnings,
    })
}
