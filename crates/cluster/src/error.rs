//! Answers of the API server, sorted into the causes that callers act on.
//!
//! The server tells some causes apart only by its words. They are read here, once, and nowhere else.

use serde_json::Value;
use tidewright_engine::Trouble;

/// A request that the API server refused, or that got no answer.
#[derive(Clone, Debug, Default, thiserror::Error)]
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
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Cause {
    /// It ends without anyone's help.
    Passing,
    /// RBAC refused. Admission and terminating Namespaces answer 403 too, but no grant would help there.
    NoRight,
    /// Only this kind is out of reach: its API server or its conversion webhook is down.
    KindUnavailable,
    Immutable,
    /// A port, address or quota is used up.
    Taken,
    /// Another object, which the refusal names, does not exist.
    LacksObject,
    /// Its server may be an object that the refusal names.
    WebhookSilent,
    #[default]
    Other,
}

fn cause_of(code: u16, status: &Value) -> Cause {
    const IMMUTABLE: [&str; 6] = [
        "immutable",
        "may not change",
        "cannot change",
        "updates to statefulset spec",
        "are forbidden",
        "may not be changed",
    ];
    let says = |words: &[&str]| words.iter().any(|it| status["message"].as_str().unwrap_or_default().contains(it));
    match code {
        403 if status["details"]["causes"][0]["reason"] == "NamespaceTerminating" => Cause::Passing,
        403 if says(&[" cannot ", "attempting to grant"]) => Cause::NoRight,
        _ if code == 503 || says(&["conversion webhook", "storage is (re)initializing"]) => Cause::KindUnavailable,
        422 if says(&IMMUTABLE) => Cause::Immutable,
        _ if says(&["already allocated", "exceeded quota"]) => Cause::Taken,
        500 if says(&["failed calling webhook"]) => Cause::WebhookSilent,
        500 if status["reason"].is_string() => Cause::Passing,
        429 | 501.. => Cause::Passing,
        _ if says(&["not found", "was found"]) => Cause::LacksObject,
        _ => Cause::Other,
    }
}

impl ApiError {
    pub fn other(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub(crate) fn passing(message: String) -> Self {
        Self { cause: Cause::Passing, ..Self::other(message) }
    }

    pub(crate) fn transport(error: &dyn std::error::Error) -> Self {
        let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::passing(format!("the API server did not answer: {root}"))
    }

    pub(crate) fn from_reply(code: u16, body: &[u8]) -> Self {
        match serde_json::from_slice::<Value>(body) {
            Ok(status) if status["kind"] == "Status" => {
                Self { code, cause: cause_of(code, &status), ..Self::from_status(&status) }
            }
            _ => {
                let text: String = String::from_utf8_lossy(body).trim().chars().take(200).collect();
                Self {
                    code,
                    cause: cause_of(code, &Value::Null),
                    ..Self::other(format!("the API server answered {code}: {text}"))
                }
            }
        }
    }

    pub(crate) fn from_status(status: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let causes = status["details"]["causes"].as_array().into_iter().flatten();
        let code = status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(0);
        Self {
            cause: cause_of(code, status),
            fields: causes.filter_map(|cause| text(&cause["field"])).collect(),
            code,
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

    /// Whether RBAC refused.
    pub fn is_forbidden(&self) -> bool {
        self.cause == Cause::NoRight
    }

    pub(crate) fn is_unavailable(&self) -> bool {
        self.cause == Cause::KindUnavailable
    }

    /// Whether the cause may be that an object called `name` does not exist yet.
    pub(crate) fn misses(&self, name: &str) -> bool {
        let mut words = self.message.split(|c: char| !c.is_alphanumeric() && !"-.:".contains(c));
        matches!(self.cause, Cause::LacksObject | Cause::WebhookSilent)
            && words.any(|it| it.trim_end_matches(':') == name)
    }

    pub(crate) fn trouble(&self) -> Trouble {
        match self.cause {
            Cause::NoRight => Trouble::Forbidden,
            Cause::Passing | Cause::KindUnavailable | Cause::WebhookSilent => Trouble::FailedForNow,
            Cause::Immutable | Cause::Taken | Cause::LacksObject | Cause::Other => Trouble::Failed,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_servers_own_trouble_passes_whatever_a_webhook_says() {
        let terminating = json!({"causes": [{"reason": "NamespaceTerminating"}]});
        for (status, trouble) in [
            (json!({"code": 500, "reason": "InternalError"}), Trouble::FailedForNow),
            (json!({"code": 504, "reason": "Timeout"}), Trouble::FailedForNow),
            (json!({"code": 403, "details": terminating}), Trouble::FailedForNow),
            (json!({"code": 403, "message": "User dana cannot patch"}), Trouble::Forbidden),
            (json!({"code": 500, "message": "failed to create typed patch object"}), Trouble::Failed),
            (json!({"code": 400, "message": "denied: Internal error, it did not answer"}), Trouble::Failed),
        ] {
            assert_eq!(ApiError::from_status(&status).trouble(), trouble, "{status}");
        }
    }
}
