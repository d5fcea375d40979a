//! The events that the operator has recorded about an owner. They tell of drift that is long repaired.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use serde_json::Value;
use tidewright_cluster::{Client, View};
use tidewright_owner::OwnerView;
use tidewright_owner::fields::text;

use super::wires::Wire;

const SHOWN: usize = 8;

pub struct Happening {
    pub at: Option<Timestamp>,
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
    order: u64,
}

/// None for a release.
pub fn wire(owner: &OwnerView) -> Option<Wire> {
    let selector = format!("involvedObject.uid={}", owner.object["metadata"]["uid"].as_str()?);
    Some(Wire::on::<Event>(owner.name.namespace.as_deref()).selecting("fieldSelector", &selector))
}

/// The newest first. What may not be read is left out.
pub async fn of(client: &Client, owner: &OwnerView) -> Vec<Happening> {
    let (Some(wire), mut all) = (wire(owner), Vec::new()) else { return Vec::new() };
    let take = |event: Value| {
        let times =
            [&event["lastTimestamp"], &event["series"]["lastObservedTime"], &event["metadata"]["creationTimestamp"]];
        all.push(Happening {
            at: times.into_iter().filter_map(|time| text(time).parse().ok()).max(),
            is_warning: event["type"] == "Warning",
            reason: text(&event["reason"]).to_owned(),
            message: format!("{:.500}", text(&event["message"])),
            order: text(&event["metadata"]["resourceVersion"]).parse().unwrap_or(0),
        });
    };
    let _ = client.for_each(&wire.collection(), &wire.query, View::Whole, take).await;
    all.sort_by_key(|it| std::cmp::Reverse((it.at, it.order)));
    all.truncate(SHOWN);
    all
}
