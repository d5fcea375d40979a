//! What a client that may not write has asked of the server, and what came back.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;

/// The last reply, by the path of the object.
#[derive(Default)]
pub(crate) struct DryRuns(Mutex<HashMap<String, Value>>);

impl DryRuns {
    pub fn note(&self, path: &str, is_post: bool, reply: &Value) {
        let mut path = path.split('?').next().unwrap_or_default().to_owned();
        if is_post {
            path = format!("{path}/{}", crate::encode(reply["metadata"]["name"].as_str().unwrap_or_default()));
        }
        self.0.lock().insert(path, reply.clone());
    }

    /// The object as the writes would leave it.
    pub fn take(&self, path: &str) -> Option<Value> {
        self.0.lock().remove(path)
    }
}
