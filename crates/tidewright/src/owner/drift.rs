//! Which members were changed by others since their owner wrote them.

use std::collections::HashMap;

use futures::future::join_all;
use tidewright_cluster::{Cluster, View};
use tidewright_engine::{DriftPolicy, Entry, Inventory, ObjectKey, ReconcilePolicy, Scheme, Seen, write};

use tidewright_owner::OwnerView;
use tidewright_owner::fields::drift_policy;

pub struct Drift {
    /// Continues a sentence that starts with the object's name.
    pub message: String,
    pub policy: DriftPolicy,
}

/// Reads only the members whose fingerprint has moved.
pub async fn find(
    cluster: &Cluster,
    (owner, inventory): (&OwnerView, &Inventory),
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
        let policy = drift_policy(&object).or(owner.drift).unwrap_or_default();
        let by = write::last_writer(scheme, &object).map(|name| format!(" (changed by {name})")).unwrap_or_default();
        (policy != DriftPolicy::Ignore && write::has_drifted(key, &object, scheme, recorded))
            .then(|| (key.clone(), Drift { message: format!("has drifted from its manifest{by}"), policy }))
    };
    join_all(inventory.iter().map(examine)).await.into_iter().flatten().collect()
}
