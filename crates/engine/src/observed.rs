//! What an owner has seen of the cluster.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use crate::fields::managers;
use crate::{Claim, Live, ManagedType, ObjectKey, Scheme};

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Present(Arc<Live>),
    Absent,
    /// The server refused a write because what we had seen no longer holds.
    Outdated,
    /// Its API group does not answer. That is not absence.
    Unreachable(String),
}

/// A question about objects that are not members.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Census {
    /// Instances of a type, before anything is deleted.
    Users(ManagedType),
    /// Instances of a type, just before the type itself is deleted.
    LastInstances(ManagedType),
    /// What would be lost with a Namespace. Unless it is `shared`, only owners' members count.
    Contents { namespace: Arc<str>, shared: bool },
}

/// An object that a census found.
#[derive(Clone, Debug, PartialEq)]
pub struct Occupant {
    pub key: ObjectKey,
    pub claims: Vec<Claim>,
    pub owner_uids: Vec<Arc<str>>,
    /// The owner's identity may not list it, so its name is not shown.
    pub withheld: bool,
}

impl std::fmt::Display for Occupant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.withheld { write!(f, "a {} that the owner may not list", self.key.kind) } else { self.key.fmt(f) }
    }
}

impl Census {
    /// `object` as an occupant, if it counts. Metadata is enough.
    pub fn count(&self, key: ObjectKey, object: &Value) -> Option<Occupant> {
        let metadata = &object["metadata"];
        let references = metadata["ownerReferences"].as_array().into_iter().flatten();
        let owner_uids: Vec<_> = references.filter_map(|owner| owner["uid"].as_str().map(Arc::from)).collect();
        let claims: Vec<_> = Scheme::ALL.into_iter().filter_map(|scheme| scheme.claim(metadata)).collect();
        if let Self::Contents { shared, .. } = self {
            // Controllers copy labels onto what they create, so a mark alone does not make a member.
            let written_by_an_owner =
                managers(object).any(|manager| claims.iter().any(|claim| manager.is(claim.scheme)));
            let stands_alone = owner_uids.is_empty() && !is_furniture(&key, metadata);
            let counts = written_by_an_owner || (stands_alone && (*shared || !claims.is_empty()));
            if !counts || metadata["deletionTimestamp"].is_string() {
                return None;
            }
        }
        Some(Occupant { key, claims, owner_uids, withheld: false })
    }
}

/// What Kubernetes itself puts into a Namespace.
fn is_furniture(key: &ObjectKey, metadata: &Value) -> bool {
    match (&*key.group, &*key.kind, &*key.name) {
        ("", "ServiceAccount", "default") | ("", "ConfigMap", "kube-root-ca.crt") => true,
        ("" | "events.k8s.io", "Event", _) => true,
        ("", "Endpoints", _) => {
            let mut entries = metadata["managedFields"].as_array().into_iter().flatten();
            entries.any(|entry| entry["manager"] == "kube-controller-manager")
        }
        _ => false,
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Observed {
    /// An object that has no entry has not been looked at.
    objects: HashMap<ObjectKey, Seen>,
    /// How many of those are present, in each Namespace that has any.
    present_in: HashMap<Arc<str>, usize>,
    /// The last state of Jobs and Pods that have disappeared.
    pub departed: HashMap<ObjectKey, Arc<Live>>,
    /// Namespaces that this pass has made sure of. Like all that follows, they are forgotten with it.
    pub namespaces: HashSet<Arc<str>>,
    pub censuses: HashMap<Census, Result<Vec<Occupant>, String>>,
    /// Whether owners of other schemes still exist.
    pub rivals: HashMap<Claim, bool>,
    /// Whether storage classes bind a claim only for its first consumer.
    pub late_binding: HashMap<Arc<str>, bool>,
    /// How often each write had to be planned again.
    pub conflicts: HashMap<ObjectKey, u8>,
}

impl Observed {
    pub fn begin_pass(&mut self, home: Option<Arc<str>>) {
        (self.censuses, self.rivals, self.late_binding, self.conflicts) = Default::default();
        self.namespaces = home.into_iter().collect();
    }

    pub fn get(&self, key: &ObjectKey) -> Option<&Seen> {
        self.objects.get(key)
    }

    pub fn live(&self, key: &ObjectKey) -> Option<&Arc<Live>> {
        if let Some(Seen::Present(live)) = self.get(key) { Some(live) } else { None }
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        self.namespaces.contains(name) || self.present_in.contains_key(name)
    }

    pub fn see(&mut self, key: &ObjectKey, seen: Option<Seen>) {
        let is_present = matches!(seen, Some(Seen::Present(_)));
        let before = match seen {
            Some(seen) => self.objects.insert(key.clone(), seen),
            None => self.objects.remove(key),
        };
        if let Some(name) = key.namespace.as_ref().filter(|_| is_present != matches!(before, Some(Seen::Present(_)))) {
            let count = self.present_in.entry(name.clone()).or_default();
            *count = if is_present { *count + 1 } else { *count - 1 };
            if *count == 0 {
                self.present_in.remove(name);
            }
        }
    }

    pub fn forget_objects(&mut self) {
        (self.objects, self.present_in) = Default::default();
    }
}
