//! What a deployer would deliver.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use serde_json::Value;
use tidewright_api::delivery::{Deployer, NamespacedDeployer};
use tidewright_cluster::Cluster;
use tidewright_engine::{Desired, Mask};
use tidewright_operator::{Intent, OcmOptions, Preview};

use super::chain::{self, typed};
use super::{Kind, OwnerView};

pub(super) async fn wanted(
    cluster: &Arc<Cluster>,
    owner: &OwnerView,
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
    if intent.needs_anchor(&manifests) {
        anchor = intent.own_namespace(cluster).await?;
    }
    let settings =
        intent.settings(offered.resource(), anchor["metadata"]["uid"].as_str()).map_err(|cause| anyhow!(cause))?;
    let scopes = cluster.scopes(&manifests).await?;
    Ok(Preview {
        untranslated: Vec::new(),
        tests: Some(Vec::new()),
        target: intent.target(cluster),
        desired: Desired::new(manifests, settings, &scopes)?,
        mask: Mask::default(),
        warnings,
    })
}
