//! The Secrets that hold blobs. They lie apart from the objects that owners compete for.

use std::collections::BTreeMap;

use base64::prelude::*;
use serde_json::{Value, json};
use tidewright_api::Blob;
use tidewright_engine::{Entry, Inventory};
use tidewright_owner::Head;

use crate::api::{Reply, Request};
use crate::owner::key_of;

pub const NAMESPACE: &str = "operator";
const PATH: &str = "/api/v1/namespaces/operator/secrets";

#[derive(Default)]
pub struct Secrets(BTreeMap<String, Value>);

impl Secrets {
    /// `None` for a request that is about something else.
    pub fn serve(&mut self, request: &Request) -> Option<Reply> {
        let name = request.path.strip_prefix(PATH)?.strip_prefix('/');
        let found = match (&*request.method, name) {
            ("POST", _) => {
                let secret: Value = serde_json::from_slice(&request.body).unwrap();
                let name = secret["metadata"]["name"].as_str().unwrap().to_owned();
                if self.0.contains_key(&name) {
                    return Some(Reply::Json(409, "already exists".to_owned()));
                }
                self.0.insert(name, secret);
                Some(json!({}))
            }
            ("PATCH", Some(name)) => {
                self.0
                    .insert(name.split('?').next().unwrap().to_owned(), serde_json::from_slice(&request.body).unwrap());
                Some(json!({}))
            }
            ("DELETE", Some(name)) => self.0.remove(name),
            ("GET", Some(name)) => self.0.get(name).cloned(),
            _ => {
                let selector = request.parameter("labelSelector").unwrap();
                let (label, value) = selector.split_once('=').unwrap();
                let selected = self.0.values().filter(|secret| secret["metadata"]["labels"][label] == value);
                Some(json!({"items": Vec::from_iter(selected.map(|secret| json!({"metadata": secret["metadata"]})))}))
            }
        };
        Some(found.map_or_else(|| Reply::Json(404, "not found".to_owned()), |it| Reply::Json(200, it.to_string())))
    }

    fn content(&self, owner: usize, blob: &Blob) -> Option<Vec<u8>> {
        let secret = self.0.get(&format!("tidewright-render-{}-{}-0", key_of(owner).name, blob.id))?;
        BASE64_STANDARD.decode(secret["data"]["part"].as_str()?).ok()
    }

    /// Whether `path` is that of a Secret with some of the history in `head`.
    pub fn is_shelved_for(owner: usize, head: &Head, path: &str) -> bool {
        let plan = head.course.pending_plan.iter().map(|plan| &plan.content);
        let mut contents = head.course.history.iter().map(|entry| &entry.content).chain(plan).flatten();
        contents.any(|content| path.contains(&format!("/tidewright.history.{}.{}.", key_of(owner).name, content.slot)))
    }

    pub fn lacks_blob_of(&self, owner: usize, head: &Head) -> bool {
        head.blobs().any(|blob| self.content(owner, blob).is_none())
    }

    /// What a restart would find, read without the driver's code. `None` if that is nothing.
    pub fn inventory(&self, owner: usize, head: &Head) -> Option<Inventory> {
        let Some(stored) = &head.listing.stored else { return Some(head.listing.entries.iter().cloned().collect()) };
        let packed = self.content(owner, &stored.base)?;
        let mut base: Vec<Entry> =
            serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(&packed[..]))).ok()?;
        base.retain(|entry| {
            !stored.dropped.contains(&entry.key) && stored.changed.iter().all(|it| it.key != entry.key)
        });
        Some(base.into_iter().chain(stored.changed.iter().cloned()).collect())
    }
}
