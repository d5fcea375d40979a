//! Answers a render's questions to the cluster, and remembers them to tell later whether the render still holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tidewright_engine::{Marks, steady};
use tidewright_render::{Cluster, Discovery, Target};

/// The digests of the answers that a render got, by the path that it asked for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Answers {
    digests: BTreeMap<String, String>,
    asked_another_cluster: bool,
}

pub struct Lookups {
    cluster: Arc<dyn Cluster>,
    marks: Marks,
    answers: Mutex<Answers>,
}

pub fn reader(cluster: &Arc<tidewright_cluster::Cluster>) -> Arc<dyn Cluster> {
    Arc::new(tidewright_operator::ClusterAccess::new(&tidewright_cluster::Target::new(cluster, None)))
}

impl Lookups {
    pub fn new(cluster: Arc<dyn Cluster>, marks: Marks) -> Arc<Self> {
        Arc::new(Self { cluster, marks, answers: Mutex::default() })
    }

    pub fn answers(&self) -> Answers {
        self.answers.lock().clone()
    }

    pub async fn would_repeat(&self, answers: &Answers) -> Result<bool, String> {
        for (path, digest) in &answers.digests {
            if self.digest(self.cluster.get(Target::Destination, path).await?.as_ref()) != *digest {
                return Ok(false);
            }
        }
        Ok(!answers.asked_another_cluster)
    }

    fn digest(&self, answer: Option<&Value>) -> String {
        let mut hasher = Sha256::new();
        for object in steady::foreign_objects(answer, &self.marks.id) {
            let content = json!([object["metadata"]["uid"], tidewright_engine::content_hash(object), object["status"]]);
            hasher.update(content.to_string());
        }
        hex::encode(hasher.finalize())
    }
}

impl Cluster for Lookups {
    fn get<'a>(&'a self, target: Target<'a>, path: &'a str) -> BoxFuture<'a, Result<Option<Value>, String>> {
        Box::pin(async move {
            let answer = self.cluster.get(target, path).await?;
            let mut answers = self.answers.lock();
            match target {
                Target::KubeConfig(_) => answers.asked_another_cluster = true,
                _ => drop(answers.digests.insert(path.to_owned(), self.digest(answer.as_ref()))),
            }
            Ok(answer)
        })
    }

    fn owner(&self) -> Option<&str> {
        Some(&self.marks.id)
    }

    fn discovery(&self) -> BoxFuture<'_, Result<Arc<Discovery>, String>> {
        self.cluster.discovery()
    }
}
