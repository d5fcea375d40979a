//! The stored objects, the rules for writing them, and the log of all changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::fields::{self, Content, Manager};
use super::{Key, Kind};

pub const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
pub const FOREGROUND: &str = "foregroundDeletion";
const NOON: &str = "2030-01-01T12:00:00Z";

pub type Object = Arc<Value>;
/// The error is a `Status`.
pub type Answer = Result<Object, Value>;

#[derive(Clone)]
pub struct Change {
    pub key: Key,
    pub before: Option<Object>,
    pub after: Option<Object>,
}

/// The resource version of a change is its place in the log, counted from 1.
#[derive(Default)]
pub struct Store {
    pub objects: BTreeMap<Key, Object>,
    pub log: Vec<Change>,
}

#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub manager: &'a str,
    pub dry_run: bool,
}

impl<'a> Writer<'a> {
    pub fn named(manager: &'a str) -> Self {
        Self { manager, dry_run: false }
    }
}

pub fn refusal(code: u16, reason: &str, key: Key, message: &str) -> Value {
    let message = format!("{key:?}: {message}");
    json!({"kind": "Status", "code": code, "reason": reason, "message": message, "details": {"name": key.name}})
}

fn conflict(key: Key, message: &str) -> Value {
    refusal(409, "Conflict", key, message)
}

pub fn is_terminating(object: &Value) -> bool {
    object["metadata"]["deletionTimestamp"].is_string()
}

pub fn finalizers(object: &Value) -> Vec<&str> {
    object["metadata"]["finalizers"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Whether a precondition is given and does not hold.
fn differs(given: &Value, live: &Value, field: &str) -> bool {
    given[field].as_str().is_some_and(|given| live["metadata"][field] != given)
}

impl Store {
    pub fn get(&self, key: Key) -> Answer {
        self.objects.get(&key).cloned().ok_or_else(|| refusal(404, "NotFound", key, "not found"))
    }

    pub fn serves(&self, kind: Kind) -> bool {
        kind != Kind::Widget || self.objects.get(&Key::CRD).is_some_and(|crd| crd["status"]["conditions"].is_array())
    }

    pub fn create(&mut self, key: Key, sent: &Value, writer: Writer) -> Answer {
        let (content, mut managers) = (fields::flatten(sent), Vec::new());
        fields::update(&Content::new(), &mut managers, writer.manager, &content);
        self.insert(key, content, &managers, writer)
    }

    fn insert(&mut self, key: Key, content: Content, managers: &[Manager], writer: Writer) -> Answer {
        if key.kind == Kind::Widget && is_terminating(&*self.get(Key::CRD)?) {
            return Err(refusal(403, "Forbidden", key, "create not allowed while the definition is terminating"));
        }
        if key.kind.is_namespaced() && is_terminating(&*self.get(Key::of_namespace(key.namespace))?) {
            return Err(refusal(403, "Forbidden", key, "the namespace is being terminated"));
        }
        if self.objects.contains_key(&key) {
            return Err(refusal(409, "AlreadyExists", key, "already exists"));
        }
        let mut object = fields::unflatten(content, key.bare(key.kind.versions()[0]));
        object["metadata"]["uid"] = json!(format!("uid-{}", self.log.len() + 1));
        // Long ago, so that nobody waits for a first status.
        object["metadata"]["creationTimestamp"] = json!("2000-01-01T00:00:00Z");
        object["metadata"]["managedFields"] = fields::managed_fields(managers);
        if key.kind.has_generation() {
            object["metadata"]["generation"] = json!(1);
        }
        if key.kind == Kind::Gadget {
            object["status"] = json!({"observedGeneration": -1});
        }
        Ok(if writer.dry_run { Arc::new(object) } else { self.commit(key, object) })
    }

    pub fn apply(&mut self, key: Key, sent: &Value, writer: Writer, force: bool) -> Answer {
        let live = self.objects.get(&key).cloned();
        let (content, mut managers) =
            live.as_ref().map(|live| (fields::flatten(live), fields::managers(live))).unwrap_or_default();
        let applied = fields::apply(&content, &mut managers, writer.manager, fields::flatten(sent), force)
            .map_err(|manager| conflict(key, &format!("conflict with {manager}")))?;
        match live {
            Some(live) => self.change(key, &live, &sent["metadata"], applied, &managers, writer),
            None if sent["metadata"]["uid"].is_string() => Err(conflict(key, "no object has this UID")),
            None => self.insert(key, applied, &managers, writer),
        }
    }

    /// A PUT, which takes the UID as a precondition where a patch takes it as a field to change.
    pub fn replace(&mut self, key: Key, sent: &Value, writer: Writer) -> Answer {
        if differs(&sent["metadata"], &*self.get(key)?, "uid") {
            return Err(conflict(key, "precondition failed: UID"));
        }
        self.edit(key, writer, |object| object.clone_from(sent))
    }

    pub fn edit(&mut self, key: Key, writer: Writer, edit: impl FnOnce(&mut Value)) -> Answer {
        let live = self.get(key)?;
        let mut edited = (*live).clone();
        edit(&mut edited);
        let mut managers =
            fields::managers(if edited["metadata"]["managedFields"].is_array() { &edited } else { &live });
        let content = fields::flatten(&edited);
        fields::update(&fields::flatten(&live), &mut managers, writer.manager, &content);
        self.change(key, &live, &edited["metadata"], content, &managers, writer)
    }

    fn change(
        &mut self,
        key: Key,
        live: &Object,
        given: &Value,
        content: Content,
        managers: &[Manager],
        writer: Writer,
    ) -> Answer {
        if differs(given, live, "resourceVersion") {
            return Err(conflict(key, "the object has been modified"));
        }
        let mut object = fields::unflatten(content, key.bare(key.kind.versions()[0]));
        let is_changed = |pointer| object.pointer(pointer) != live.pointer(pointer);
        if differs(given, live, "uid") || key.kind.immutable_field().is_some_and(is_changed) {
            return Err(refusal(422, "Invalid", key, "field is immutable"));
        }
        if is_terminating(live) && finalizers(&object).iter().any(|added| !finalizers(live).contains(added)) {
            return Err(refusal(422, "Invalid", key, "no new finalizers can be added"));
        }
        for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"] {
            if let Some(value) = live["metadata"].get(field) {
                object["metadata"][field] = value.clone();
            }
        }
        if let Some(status) = live.get("status") {
            object["status"] = status.clone();
        }
        object["metadata"]["managedFields"] = fields::managed_fields(managers);
        if object["spec"] != live["spec"] {
            raise_generation(&mut object);
        }
        Ok(if writer.dry_run || object == **live { Arc::new(object) } else { self.commit(key, object) })
    }

    pub fn set_status(&mut self, key: Key, status: Value) {
        let mut object = (*self.objects[&key]).clone();
        object["status"] = status;
        self.commit(key, object);
    }

    /// Answers with the object if it stays for now.
    pub fn delete(&mut self, key: Key, options: &Value) -> Answer {
        let live = self.get(key)?;
        if ["uid", "resourceVersion"].iter().any(|field| differs(&options["preconditions"], &live, field)) {
            return Err(conflict(key, "precondition failed"));
        }
        if is_terminating(&live) {
            return Ok(live);
        }
        let mut held_by = finalizers(&live);
        if key.kind == Kind::Crd {
            held_by.push(CLEANUP);
        } else if options["propagationPolicy"] == "Foreground" && key.kind != Kind::Namespace {
            held_by.push(FOREGROUND);
        }
        if held_by.is_empty() && key.kind != Kind::Namespace {
            self.remove(key);
            return Ok(Arc::new(json!({"kind": "Status", "status": "Success"})));
        }
        let mut object = (*live).clone();
        held_by.sort_unstable();
        if !held_by.is_empty() {
            object["metadata"]["finalizers"] = json!(held_by);
        }
        object["metadata"]["deletionTimestamp"] = json!(NOON);
        if key.kind != Kind::Crd {
            raise_generation(&mut object);
        }
        Ok(self.commit(key, object))
    }

    pub fn remove(&mut self, key: Key) {
        self.log.push(Change { key, before: self.objects.remove(&key), after: None });
    }

    fn commit(&mut self, key: Key, mut object: Value) -> Object {
        if is_terminating(&object) && finalizers(&object).is_empty() && key.kind != Kind::Namespace {
            self.remove(key);
            return Arc::new(object);
        }
        object["metadata"]["resourceVersion"] = json!((self.log.len() + 1).to_string());
        let object = Arc::new(object);
        self.log.push(Change { key, before: self.objects.insert(key, object.clone()), after: Some(object.clone()) });
        object
    }
}

fn raise_generation(object: &mut Value) {
    if let Some(generation) = object["metadata"]["generation"].as_i64() {
        object["metadata"]["generation"] = json!(generation + 1);
    }
}
