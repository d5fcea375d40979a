use serde_json::Value;

/// A request that the API server refused, or that got no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 without an answer.
    pub code: u16,
    pub reason: String,
    pub message: String,
    /// The name of the object that the answer is about.
    subject: Option<String>,
    /// The fields that the refusal names, as in `spec.ports[0].port`.
    pub(crate) fields: Box<[String]>,
}

impl ApiError {
    pub fn other(message: impl Into<String>) -> Self {
        Self { code: 0, reason: String::new(), message: message.into(), subject: None, fields: Box::default() }
    }

    pub(crate) fn transport(error: &dyn std::error::Error) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::other(format!("the API server did not answer: {root}"))
    }

    pub(crate) fn from_reply(code: u16, body: &[u8]) -> Self {
        match serde_json::from_slice::<Value>(body) {
            Ok(status) if status["kind"] == "Status" => Self { code, ..Self::from_status(&status) },
            _ => {
                let text: String = String::from_utf8_lossy(body).trim().chars().take(200).collect();
                Self { code, ..Self::other(format!("the API server answered {code}: {text}")) }
            }
        }
    }

    pub(crate) fn from_status(status: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let causes = status["details"]["causes"].as_array().into_iter().flatten();
        Self {
            fields: causes.filter_map(|cause| text(&cause["field"])).collect(),
            code: status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(0),
            reason: text(&status["reason"]).unwrap_or_default(),
            message: text(&status["message"]).unwrap_or_default(),
            subject: text(&status["details"]["name"]),
        }
    }

    /// Whether the object `name` does not exist. A 404 alone may as well mean that its API version is not served.
    pub fn is_absence_of(&self, name: &str) -> bool {
        self.is_not_found() && self.subject.as_deref() == Some(name)
    }

    pub fn is_not_found(&self) -> bool {
        self.code == 404
    }

    pub fn is_conflict(&self) -> bool {
        self.code == 409
    }

    pub fn is_invalid(&self) -> bool {
        self.code == 422
    }

    /// Whether an apply failed in merging, before validation and admission. The server gives such errors no reason.
    pub(crate) fn is_failed_merge(&self) -> bool {
        self.code == 500 && self.reason.is_empty()
    }

    /// Whether RBAC refused. Admission and terminating Namespaces answer 403 too, but no grant would help there.
    pub fn is_forbidden(&self) -> bool {
        self.code == 403 && (self.message.contains(" cannot ") || self.message.contains("attempting to grant"))
    }

    /// Whether only this kind is out of reach: its API server or its conversion webhook is down.
    pub fn is_unavailable(&self) -> bool {
        self.code == 503
            || self.message.contains("conversion webhook")
            || self.message.contains("storage is (re)initializing")
    }
}
