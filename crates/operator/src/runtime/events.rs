//! Kubernetes events. They are sent in the background, and dropped rather than let them hold up a pass.

use futures::StreamExt;
use tidewright_cluster::{Client, View, encode};
use tokio::sync::mpsc;

use super::{Event, Forwarder};

const BACKLOG: usize = 4096;
const IN_FLIGHT: usize = 4;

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
