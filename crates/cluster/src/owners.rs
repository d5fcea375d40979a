//! Whether the owner that marked an object still exists.

use std::sync::Arc;

use tidewright_engine::{Claim, Marks, Scheme};

use crate::{ApiError, Cluster, View, encode};

/// Of the Secret whose existence is that of a command-line release.
pub fn release_record_name(release: &str) -> String {
    format!("tidewright.release.{release}")
}

/// When in doubt the owner exists: the object is then left alone.
pub(crate) async fn exists(cluster: &Arc<Cluster>, claim: &Claim) -> bool {
    let found = if claim.scheme == Scheme::APPLY_SET {
        deployer_exists(cluster, claim).await
    } else {
        component_or_release_exists(cluster, claim).await
    };
    found.unwrap_or(true)
}

async fn deployer_exists(cluster: &Cluster, claim: &Claim) -> Result<bool, ApiError> {
    let query = format!("labelSelector={}", encode(&format!("applyset.kubernetes.io/id={}", claim.id)));
    for plural in ["namespaceddeployers", "deployers"] {
        let collection = format!("/apis/delivery.ocm.software/v1alpha1/{plural}");
        match cluster.client.page(&collection, &query, View::Metadata, None).await {
            Ok(page) if page.raw_items().next().is_some() || page.next().is_some() => return Ok(true),
            Err(error) if !error.is_not_found() => return Err(error),
            _ => {}
        }
    }
    Ok(false)
}

async fn component_or_release_exists(cluster: &Arc<Cluster>, claim: &Claim) -> Result<bool, ApiError> {
    let parts: Vec<_> = claim.name.as_deref().unwrap_or_default().split('/').collect();
    match parts[..] {
        [Marks::RELEASE_PREFIX, namespace, name] => {
            let path =
                format!("/api/v1/namespaces/{}/secrets/{}", encode(namespace), encode(&release_record_name(name)));
            Ok(cluster.client.find(&path, View::Metadata).await?.is_some())
        }
        [cluster_id, namespace, name] if cluster_id == cluster.id().await? => {
            let path =
                format!("/apis/core.cs.sap.com/v1alpha1/namespaces/{}/components/{}", encode(namespace), encode(name));
            Ok(cluster.client.find(&path, View::Metadata).await?.is_some())
        }
        _ => Ok(true),
    }
}
