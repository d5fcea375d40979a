//! The clusters that Components deliver to. All Components with the same kubeconfig share one connection.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tidewright_api::core::TargetCluster;
use tidewright_api::go_json::sha256_hex;
use tidewright_cluster::Cluster;
use tidewright_fetch::printable;
use tokio::sync::OnceCell;

use super::catalogue::Catalogue;
use super::kubeconfig;
use crate::Tenancy;

const TIME_TO_ANSWER: Duration = Duration::from_secs(5);

pub struct Connection {
    pub cluster: Arc<Cluster>,
    pub catalogue: Arc<Catalogue>,
    /// Empty for the operator's own cluster.
    server: String,
    identity: OnceCell<TargetCluster>,
}

impl Connection {
    pub fn new(cluster: Arc<Cluster>, server: String) -> Self {
        Self { cluster, catalogue: Arc::default(), server, identity: OnceCell::new() }
    }

    pub async fn identity(&self) -> Result<&TargetCluster, String> {
        let ask = || async {
            let id = match self.cluster.id().await {
                Ok(id) => id.to_owned(),
                Err(error) if error.code == 403 => String::new(),
                Err(error) => return Err(error.to_string()),
            };
            Ok(TargetCluster { id, server: self.server.clone() })
        };
        let answer = tokio::time::timeout(TIME_TO_ANSWER, self.identity.get_or_try_init(ask)).await;
        let answer = answer.unwrap_or_else(|_| Err(format!("no answer within {TIME_TO_ANSWER:?}")));
        answer.map_err(|cause| format!("cannot reach the cluster at {}: {cause}", self.server))
    }
}

/// An address may change, so it decides only where an ID is unknown.
pub fn is_same_cluster(one: &TargetCluster, other: &TargetCluster) -> bool {
    if one.id.is_empty() || other.id.is_empty() { one.server == other.server } else { one.id == other.id }
}

/// What users call the cluster in an annotation.
pub fn label_of(cluster: &TargetCluster) -> &str {
    if cluster.id.is_empty() { &cluster.server } else { &cluster.id }
}

#[derive(Default)]
pub struct Remotes(Mutex<HashMap<String, Weak<Connection>>>);

impl Remotes {
    /// Makes no request. The connection lasts while somebody holds it.
    pub fn connect(&self, kubeconfig: &[u8], tenancy: &Tenancy) -> Result<Arc<Connection>, String> {
        let key = sha256_hex(kubeconfig);
        if let Some(known) = self.0.lock().get(&key).and_then(Weak::upgrade) {
            return Ok(known);
        }
        let config = kubeconfig::load(kubeconfig, tenancy)?;
        let server = printable(config.cluster_url.to_string()).trim_end_matches('/').to_owned();
        let cluster = Cluster::new(config).map_err(|error| error.message)?;
        let mut all = self.0.lock();
        Ok(all.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            all.retain(|_, connection| connection.strong_count() > 0);
            let connection = Arc::new(Connection::new(cluster, server));
            all.insert(key, Arc::downgrade(&connection));
            connection
        }))
    }
}
