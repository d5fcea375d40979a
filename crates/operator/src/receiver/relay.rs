//! A push reaches one replica, which may be standing by or serve another shard. A ConfigMap tells the others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tidewright_cluster::follow::Feed;
use tidewright_cluster::{ApiError, Client, Patch, View, encode};

use crate::pushes::{Pushes, Topic};

const NAME: &str = "tidewright-pushes";

#[derive(Clone)]
pub struct Relay {
    client: Client,
    collection: String,
    pushes: Pushes,
    /// The time of each topic's last push, as the ConfigMap has it.
    known: Arc<Mutex<HashMap<Topic, String>>>,
}

impl Relay {
    pub fn new(client: &Client, namespace: &str, pushes: &Pushes) -> Self {
        let collection = format!("/api/v1/namespaces/{}/configmaps", encode(namespace));
        Self { client: client.clone(), collection, pushes: pushes.clone(), known: Arc::default() }
    }

    fn note(&self, topic: Topic, time: &str) {
        if self.known.lock().insert(topic, time.to_owned()).as_deref() != Some(time) {
            self.pushes.announce(topic);
        }
    }

    pub async fn tell(&self, topic: Topic) -> Result<(), ApiError> {
        let time = jiff::Timestamp::now().as_microsecond().to_string();
        self.note(topic, &time);
        let news = json!({"metadata": {"name": NAME}, "data": {topic.0.to_string(): time}});
        let path = format!("{}/{NAME}", self.collection);
        let patch = || self.client.patch(&path, Patch::Merge, &news, View::Metadata);
        match patch().await {
            Err(error) if error.is_not_found() => match self.client.post(&self.collection, &news, View::Metadata).await
            {
                Err(error) if error.code == 409 => patch().await,
                created => created,
            },
            patched => patched,
        }
        .map(drop)
    }

    /// Never returns.
    pub async fn listen(self) {
        let query = format!("fieldSelector=metadata.name%3D{NAME}");
        let feed = Feed { client: self.client.clone(), collection: self.collection.clone(), query, view: View::Whole };
        feed.follow(|event| {
            let object: Value = event.object().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default();
            for (topic, time) in object["data"].as_object().into_iter().flatten() {
                if let Some((topic, time)) = topic.parse().ok().zip(time.as_str()) {
                    self.note(Topic(topic), time);
                }
            }
        })
        .await;
    }
}
