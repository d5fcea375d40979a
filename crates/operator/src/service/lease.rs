//! Whether a Lease is held. Clocks differ, so what counts is how long we have seen it unchanged.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use serde_json::{Value, json};
use tidewright_api::go_json::sha256_hex;
use tidewright_cluster::follow::Feed;
use tidewright_cluster::{Client, Resource, View, encode};
use tokio::time::Instant;

use crate::{LeaderElection, Role, Scope};

/// Starts every holder's name that is a replica of ours.
pub const OUR_PREFIX: &str = "tidewright_";
/// A renewal older than its term by this much is not put down to the holder's clock.
const GREATEST_SKEW: Duration = Duration::from_secs(300);

pub fn holder(lease: &Value) -> &str {
    lease["spec"]["holderIdentity"].as_str().unwrap_or_default()
}

/// The Leases of this name in one namespace, or in all.
pub fn feed(client: &Client, namespace: Option<&str>, name: &str) -> Feed {
    Feed {
        client: client.clone(),
        collection: Resource::of::<Lease>().collection(namespace),
        query: format!("fieldSelector={}", encode(&format!("metadata.name={name}"))),
        view: View::Whole,
    }
}

/// By namespace and name: the state last seen, since when, and whether we saw it come about.
#[derive(Default)]
pub struct Sightings(HashMap<String, (Value, Instant, bool)>);

impl Sightings {
    /// Says who holds the Lease, if anyone does.
    pub fn see(&mut self, lease: &Value) -> Option<String> {
        let (metadata, spec) = (&lease["metadata"], &lease["spec"]);
        let name = format!("{}/{}", metadata["namespace"].as_str()?, metadata["name"].as_str()?);
        let sighting = self.0.entry(name.clone()).or_insert_with(|| (spec.clone(), Instant::now(), false));
        if sighting.0 != *spec {
            *sighting = (spec.clone(), Instant::now(), true);
        }
        let term = Duration::from_secs(spec["leaseDurationSeconds"].as_u64().unwrap_or_default());
        let renewed = spec["renewTime"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let age = renewed.and_then(|renewed| Duration::try_from(renewed.duration_until(Timestamp::now())).ok());
        let is_abandoned = !sighting.2 && age.is_some_and(|age| age > term + GREATEST_SKEW);
        let is_held = !holder(lease).is_empty() && sighting.1.elapsed() < term && !is_abandoned;
        is_held.then(|| format!("{} holds the Lease {name}", holder(lease)))
    }
}

/// The Leases of the operators whose work `scope` does.
pub fn replaced(scope: &Scope) -> Vec<&'static str> {
    let all =
        [(scope.runs(Role::Component), "component-operator.cs.sap.com"), (scope.serves_ocm(), "56490b8c.ocm.software")];
    all.into_iter().filter_map(|(is_replaced, name)| is_replaced.then_some(name)).collect()
}

/// An instance that does all of an original's work takes that one's Lease, which then waits for us as we would for it.
pub fn names(settings: &LeaderElection, scope: &Scope) -> Vec<String> {
    match (&settings.id, &scope.namespace, &scope.shard) {
        (Some(id), ..) => vec![id.clone()],
        (None, None, None) => replaced(scope).into_iter().map(str::to_owned).collect(),
        (None, namespace, shard) => {
            let part = json!([namespace, shard.as_ref().map(ToString::to_string)]).to_string();
            vec![format!("tidewright-{}", &sha256_hex(part.as_bytes())[..12])]
        }
    }
}
