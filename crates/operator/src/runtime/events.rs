//! Kubernetes events. They are sent in the background, and dropped rather than let them hold up a pass.

use std::collections::BTreeMap;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ObjectReference;
use serde_json::{Value, json};
use tidewright_cluster::{Client, View, encode};
use tokio::sync::mpsc;

use super::Forwarder;

const BACKLOG: usize = 4096;
const IN_FLIGHT: usize = 4;
/// The API server refuses a longer message.
const LONGEST_MESSAGE: usize = 1024;

pub struct Event {
    pub about: ObjectReference,
    pub source: &'static str,
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
    pub annotations: BTreeMap<&'static str, String>,
}

#[derive(Clone)]
pub struct Events(mpsc::Sender<(Client, Event)>, Option<Forwarder>);

impl Events {
    pub fn start(forwarder: Option<Forwarder>) -> Self {
        let (sender, mut receiver) = mpsc::channel::<(Client, Event)>(BACKLOG);
        let backlog = futures::stream::poll_fn(move |context| receiver.poll_recv(context));
        tokio::spawn(backlog.for_each_concurrent(IN_FLIGHT, |(client, event)| async move {
            let path = format!("/api/v1/namespaces/{}/events", encode(event.namespace()));
            if let Err(error) = client.post(&path, &event.to_object(), View::Metadata).await {
                tracing::debug!(%error, reason = event.reason, "an event was not recorded");
            }
        }));
        Self(sender, forwarder)
    }

    /// Tells the notification receiver, if there is one. Not for events on members.
    pub fn forward(&self, event: &Event) {
        self.1.iter().for_each(|forwarder| forwarder.send(event));
    }

    /// Records the event in the cluster of `client`.
    pub fn send(&self, client: &Client, event: Event) {
        if self.0.try_send((client.clone(), event)).is_err() {
            tracing::debug!("an event was dropped, because too many are waiting");
        }
    }
}

impl Event {
    fn namespace(&self) -> &str {
        self.about.namespace.as_deref().unwrap_or("default")
    }

    fn to_object(&self) -> Value {
        let now = super::now();
        // RBAC objects may have names that an event may not.
        let name = self.about.name.as_deref().unwrap_or_default().to_lowercase();
        let name: String = name.chars().take(200).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let name = format!("{}.{:x}", name.trim_matches('-'), jiff::Timestamp::now().as_nanosecond());
        json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "namespace": self.namespace(), "annotations": self.annotations},
            "involvedObject": self.about,
            "type": if self.is_warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "message": &self.message[..self.message.floor_char_boundary(LONGEST_MESSAGE)],
            "source": {"component": self.source},
            "reportingComponent": self.source,
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        })
    }
}
