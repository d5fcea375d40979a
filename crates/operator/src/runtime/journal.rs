//! The events of one owner: what changed about it, and a summary of what was done to its members.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ObjectReference;
use tidewright_cluster::diagnosis::Cause;
use tidewright_cluster::{Client, Listener};
use tidewright_engine::{Action, Goal, ObjectKey, Scheme, some_of};
use tidewright_notation::text::visible;

use super::{Event, Events, Kind, Name};

const REPEAT_AFTER: Duration = Duration::from_secs(300);

pub struct Journal {
    about: ObjectReference,
    source: &'static str,
    client: Client,
    events: Events,
    /// Put on each of the owner's events.
    pub annotations: BTreeMap<&'static str, String>,
    /// Where to record an event on each member that is written, if anywhere.
    pub member_events: Option<Client>,
    repaired: Vec<String>,
    last: Option<(u64, Instant)>,
}

impl Journal {
    pub fn new<K: Kind>(owner: &K, source: &'static str, client: &Client, events: &Events) -> Self {
        Self {
            about: owner.object_ref(&()),
            source,
            client: client.clone(),
            events: events.clone(),
            annotations: BTreeMap::new(),
            member_events: None,
            repaired: Vec::new(),
            last: None,
        }
    }

    /// Logs and records an event on the owner, unless it repeats the previous one.
    pub fn tell(&mut self, is_warning: bool, reason: &str, message: &str) {
        let mut hasher = DefaultHasher::new();
        (reason, message, &self.annotations).hash(&mut hasher);
        if self.last.is_some_and(|(hash, at)| hash == hasher.finish() && at.elapsed() < REPEAT_AFTER) {
            return;
        }
        self.last = Some((hasher.finish(), Instant::now()));
        let name = Name::new(
            self.about.namespace.as_deref().unwrap_or_default(),
            self.about.name.as_deref().unwrap_or_default(),
        );
        let kind = self.about.kind.as_deref();
        if is_warning {
            tracing::warn!(kind, %name, reason, "{message}");
        } else {
            tracing::info!(kind, %name, reason, "{message}");
        }
        let event = self.event(self.about.clone(), is_warning, reason, message);
        let event = Event { annotations: self.annotations.clone(), ..event };
        self.events.forward(&event);
        self.events.send(&self.client, event);
    }

    fn event(&self, about: ObjectReference, is_warning: bool, reason: &str, message: &str) -> Event {
        let (reason, message) = (reason.to_owned(), visible(message).into_owned());
        Event { about, source: self.source, is_warning, reason, message, annotations: BTreeMap::new() }
    }

    /// Sums up the repairs of a pass in one event.
    pub fn end_pass(&mut self) {
        let repaired = std::mem::take(&mut self.repaired);
        if !repaired.is_empty() {
            self.tell(false, "DriftRepaired", &format!("repaired {}", some_of(repaired, ", ")));
        }
    }
}

impl Listener for Journal {
    fn pass_begins(&mut self, goal: Goal) {
        tracing::trace!(owner = self.about.name, holds = matches!(goal, Goal::Hold(_)), "a pass begins");
    }

    fn warned(&mut self, warning: &str) {
        self.tell(true, "ServerWarning", warning);
    }

    fn found_cause(&mut self, member: &ObjectKey, cause: &Cause) {
        self.tell(true, "MemberNotReady", &format!("{member} {}", cause.added_to(member, "is not ready")));
    }

    fn took_from_helm(&mut self, warning: &str) {
        self.tell(true, "AdoptedFromHelm", warning);
    }

    fn member_changed(&mut self, key: &ObjectKey, version: &str, uid: Option<&str>, action: Action) {
        tracing::debug!(owner = self.about.name, member = %key, ?action);
        crate::metrics::member_changed(&action, self.source == Scheme::OWNER_ID.field_manager);
        let (is_warning, reason, message) = match action {
            Action::Created => (false, "Created", "created".to_owned()),
            Action::Updated => (false, "Updated", "updated".to_owned()),
            Action::Adopted => (false, "Updated", "adopted".to_owned()),
            Action::Deleted => (false, "Deleted", "deleted".to_owned()),
            Action::Repaired { editor } => {
                self.repaired.push(editor.map_or(key.to_string(), |editor| format!("{key} (changed by {editor})")));
                (false, "Updated", "repaired".to_owned())
            }
            Action::Failed { message, deleting } => {
                (true, if deleting { "DeleteError" } else { "UpdateError" }, message)
            }
            Action::Orphaned { warning } => {
                return warning.into_iter().for_each(|warning| self.tell(true, "Kept", &warning));
            }
        };
        if let Some(client) = &self.member_events {
            let about = ObjectReference {
                api_version: Some(key.api_version(version)),
                kind: Some(key.kind.to_string()),
                namespace: key.namespace.as_deref().map(str::to_owned),
                name: Some(key.name.to_string()),
                uid: uid.map(str::to_owned),
                ..ObjectReference::default()
            };
            self.events.send(client, self.event(about, is_warning, reason, &format!("{key} {message}")));
        }
    }
}
