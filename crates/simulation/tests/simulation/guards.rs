//! Guards that can be put out of action from the server's side, to show that the checker notices.

use serde_json::Value;

use crate::api::{Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// The UID and resource version that a deletion carries.
    DeletePreconditions,
    /// The same on an update or adoption.
    UpdatePreconditions,
    /// The resource version that lets an apply create and do nothing else.
    CreateOnly,
    /// Storing the inventory before a write: the server only says that it has.
    RecordFirst,
    /// Storing a blob before the head that points at it, likewise.
    BlobFirst,
    /// The count of a CRD's instances finds none.
    InstanceCensus,
    /// The count of a Namespace's contents finds no kinds to look at.
    NamespaceCensus,
    /// Waiting for readiness: every Gadget seems to have no status, and so to be ready.
    Readiness,
    /// Storing that a rollback holds.
    Hold,
    /// Every plan seems to have been approved.
    Approval,
}

impl Guard {
    pub fn strip_from_request(self, request: &mut Request) {
        let Ok(Value::Object(mut body)) = serde_json::from_slice(&request.body) else { return };
        if self == Self::DeletePreconditions {
            body.remove("preconditions");
        }
        if let Some(Value::Object(metadata)) = body.get_mut("metadata")
            && self == if metadata.contains_key("uid") { Self::UpdatePreconditions } else { Self::CreateOnly }
        {
            metadata.retain(|field, _| field != "uid" && field != "resourceVersion");
        }
        request.body = serde_json::to_vec(&body).unwrap();
    }

    pub fn strip_from_reply(self, request: &Request, reply: &mut Reply) {
        let Reply::Json(200, text) = reply else { return };
        let is_blind = match self {
            Self::InstanceCensus => request.path.contains("/widgets?limit") && request.metadata_only,
            Self::NamespaceCensus => ["/api", "/apis"].contains(&request.path.as_str()),
            _ => false,
        };
        if is_blind {
            r#"{"items": []}"#.clone_into(text);
        } else if self == Self::Readiness {
            *text = text.replace("observedGeneration", "unheardOf");
        }
    }
}
