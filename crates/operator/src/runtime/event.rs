use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ObjectReference;
use serde_json::{Value, json};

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

impl Event {
    pub(super) fn namespace(&self) -> &str {
        self.about.namespace.as_deref().unwrap_or("default")
    }

    pub(super) fn to_object(&self) -> Value {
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
