//! Which members were changed by others since their owner wrote them.

use std::collections::HashMap;

use futures::future::join_all;
use serde_json::Value;
use tidewright_cluster::{Cluster, View};
use tidewright_engine::{
    DriftPolicy, Entry, ObjectKey, ReconcilePolicy, Scheme, Seen, annotations, parse_policy, write,
};

use super::{Owner, text};

pub struct Drift {
    /// Continues a sentence that starts with the object's name.
    pub message: String,
    pub policy: DriftPolicy,
}

pub fn policy_on(object: &Value) -> Option<DriftPolicy> {
    parse_policy(text(&object["metadata"]["annotations"][annotations::DRIFT])).ok().flatten()
}

/// Reads only the members whose fingerprint has moved.
pub async fn find(
    cluster: &Cluster,
    owner: &Owner,
    scheme: &'static Scheme,
    seen: &HashMap<ObjectKey, Result<Seen, String>>,
) -> HashMap<ObjectKey, Drift> {
    let examine = async |entry: &Entry| {
        let (key, recorded) = (&entry.key, entry.fingerprint.as_ref()?);
        let Some(Ok(Seen::Present(live))) = seen.get(key) else { return None };
        let is_compared = entry.is_delivered() && entry.reconcile_policy != ReconcilePolicy::Once;
        if !is_compared || live.terminating || live.fingerprint == *recorded {
            return None;
        }
        let resource = cluster.discovery.resolve_any(&key.group_kind(), &entry.version).await.ok()??;
        let object = cluster.client.find(&resource.path_of(key), View::Whole).await.ok()??;
        let policy = policy_on(&object).or(owner.drift).unwrap_or_default();
        let by = write::last_writer(scheme, &object).map(|name| format!(" (changed by {name})")).unwrap_or_default();
        (policy != DriftPolicy::Ignore && write::has_drifted(key, &object, scheme, recorded))
            .then(|| (key.clone(), Drift { message: format!("has drifted from its manifest{by}"), policy }))
    };
    join_all(owner.inventory.iter().map(examine)).await.into_iter().flatten().collect()
}
