//! What a client that may not write has asked of the server, and what came back.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::Value;

use super::reclaimed::remove_reclaimed;

#[derive(Default)]
struct Trace {
    /// The `managedFields` that a real write would have set first.
    reclaimed: Option<Value>,
    result: Option<Value>,
}

/// By the path of the object.
#[derive(Default)]
pub(crate) struct DryRuns(Mutex<HashMap<String, Trace>>);

impl DryRuns {
    pub fn note(&self, path: &str, is_post: bool, request: &str, reply: &Value) {
        let mut path = path.split('?').next().unwrap_or_default().to_owned();
        if is_post {
            path = format!("{path}/{}", crate::encode(reply["metadata"]["name"].as_str().unwrap_or_default()));
        }
        let mut traces = self.0.lock();
        let trace = traces.entry(path).or_default();
        match serde_json::from_str::<Vec<Value>>(request) {
            Ok(patch) => {
                let reclaim = patch.into_iter().find(|operation| operation["path"] == "/metadata/managedFields");
                trace.reclaimed = reclaim.map(|mut operation| operation["value"].take());
            }
            Err(_) => trace.result = Some(reply.clone()),
        }
    }

    /// The object as the writes would leave it, and whether they would have reclaimed fields first.
    pub fn take(&self, path: &str, manager: &str) -> (Option<Value>, bool) {
        let Trace { reclaimed, mut result } = self.0.lock().remove(path).unwrap_or_default();
        if let (Some(reclaimed), Some(result)) = (&reclaimed, &mut result) {
            remove_reclaimed(result, reclaimed, manager);
        }
        (result, reclaimed.is_some())
    }
}
