//! An API server in memory. `conformance` compares it with a real one.

mod controllers;
pub mod fields;
mod kinds;
mod store;

use std::sync::Arc;

use serde_json::{Value, json};

pub use controllers::{Chore, is_ready};
pub use kinds::{Key, Kind};
pub use store::{Change, Object, Store, Writer, finalizers, is_terminating};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    pub content_type: String,
    pub metadata_only: bool,
    pub body: Vec<u8>,
}

impl Request {
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = self.path.split_once('?')?.1.split('&').filter_map(|pair| pair.split_once('='));
        Some(percent_encoding::percent_decode_str(pairs.find(|pair| pair.0 == name)?.1).decode_utf8_lossy().into())
    }

    pub fn is_write(&self) -> bool {
        self.method != "GET" && self.parameter("dryRun").is_none()
    }
}

pub enum Reply {
    Json(u16, String),
    Watch(Watch),
}

/// The objects of one kind that a request is about, and how it wants to see them.
pub struct Selection {
    /// The namespace and name may be empty.
    pub key: Key,
    version: &'static str,
    label: Option<String>,
    metadata_only: bool,
}

impl Selection {
    fn includes(&self, key: Key, object: &Value) -> bool {
        let has = |selector: &String| match selector.split_once('=') {
            Some((name, value)) => object["metadata"]["labels"][name] == value,
            None => object["metadata"]["labels"][selector].is_string(),
        };
        key.kind == self.key.kind && ["", key.namespace].contains(&self.key.namespace) && self.label.iter().all(has)
    }

    fn show(&self, object: &Value) -> String {
        if self.metadata_only && object["kind"] != "Status" {
            return format!(r#"{{"kind":"PartialObjectMetadata","metadata":{}}}"#, text(&object["metadata"]));
        }
        let [stored, asked] =
            [self.key.kind.versions()[0], self.version].map(|version| self.key.kind.api_version(version));
        text(object).replacen(&stored, &asked, 1)
    }
}

fn text(value: &Value) -> String {
    serde_json::to_string(value).unwrap()
}

pub struct Watch {
    pub selection: Selection,
    /// How much of the log it has been told.
    pub cursor: usize,
}

impl Watch {
    fn sees(&self, key: Key, object: &Option<Object>) -> bool {
        object.as_ref().is_some_and(|object| self.selection.includes(key, object))
    }

    /// Skips what does not concern it, and says whether an event is due.
    pub fn has_news(&mut self, store: &Store) -> bool {
        while let Some(Change { key, before, after }) = store.log.get(self.cursor) {
            if self.sees(*key, before) || self.sees(*key, after) {
                return true;
            }
            self.cursor += 1;
        }
        false
    }

    /// The next line. [`Self::has_news`] must have said that there is one.
    pub fn next_event(&mut self, store: &Store) -> String {
        let Change { key, before, after } = &store.log[self.cursor];
        self.cursor += 1;
        let (what, object) = match (self.sees(*key, before), self.sees(*key, after)) {
            (false, _) => ("ADDED", after.clone().unwrap()),
            (true, true) => ("MODIFIED", after.clone().unwrap()),
            (true, false) => {
                let mut last = before.as_deref().unwrap().clone();
                last["metadata"]["resourceVersion"] = json!(self.cursor.to_string());
                ("DELETED", Arc::new(last))
            }
        };
        format!("{{\"type\":\"{what}\",\"object\":{}}}\n", self.selection.show(&object))
    }
}

impl Store {
    pub fn serve(&mut self, request: &Request) -> Reply {
        let unknown = || Reply::Json(404, "404 page not found".to_owned());
        let segments: Vec<_> = request.path.split('?').next().unwrap().split('/').skip(1).collect();
        let (group, version, rest) = match segments[..] {
            [root] => return Reply::Json(200, text(&self.all_groups(root == "api"))),
            ["api", version, ref rest @ ..] => ("", Some(version), rest),
            ["apis", group] => (group, None, &[][..]),
            ["apis", group, version, ref rest @ ..] => (group, Some(version), rest),
            _ => return unknown(),
        };
        let is_served = |kind: &Kind| {
            kind.group() == group && self.serves(*kind) && version.is_none_or(|v| kind.versions().contains(&v))
        };
        let kinds: Vec<_> = Kind::ALL.into_iter().filter(is_served).collect();
        let (namespace, plural, name) = match *rest {
            _ if kinds.is_empty() => return unknown(),
            [] => return Reply::Json(200, text(&one_group(&kinds))),
            [plural] => ("", plural, ""),
            [plural, name] => ("", plural, name),
            ["namespaces", namespace, plural] => (namespace, plural, ""),
            ["namespaces", namespace, plural, name] => (namespace, plural, name),
            _ => return unknown(),
        };
        let Some(kind) = kinds.into_iter().find(|kind| kind.plural() == plural) else { return unknown() };
        let selection = Selection {
            key: Key::named(kind, namespace, name),
            version: kind.versions().iter().find(|served| Some(**served) == version).unwrap(),
            label: request.parameter("labelSelector"),
            metadata_only: request.metadata_only,
        };
        if request.parameter("watch").is_some() {
            return Reply::Watch(Watch {
                selection,
                cursor: request.parameter("resourceVersion").unwrap().parse().unwrap(),
            });
        }
        if request.method == "GET" && name.is_empty() {
            let found = self.objects.iter().filter(|(key, object)| selection.includes(**key, object));
            let items = found.map(|(_, object)| selection.show(object)).collect::<Vec<_>>().join(",");
            return Reply::Json(
                200,
                format!(r#"{{"metadata":{{"resourceVersion":"{}"}},"items":[{items}]}}"#, self.log.len()),
            );
        }
        match self.serve_one(selection.key, request) {
            Ok(object) => Reply::Json(200, selection.show(&object)),
            Err(status) => Reply::Json(status["code"].as_u64().unwrap() as u16, text(&status)),
        }
    }

    fn serve_one(&mut self, key: Key, request: &Request) -> store::Answer {
        if request.method == "GET" {
            return self.get(key);
        }
        let manager = request.parameter("fieldManager").unwrap_or_default();
        let writer = Writer { manager: &manager, dry_run: request.parameter("dryRun").is_some() };
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        match (request.method.as_str(), request.content_type.as_str()) {
            ("POST", _) => self.create(
                Key::named(key.kind, key.namespace, body["metadata"]["name"].as_str().unwrap()),
                &body,
                writer,
            ),
            ("PUT", _) => self.replace(key, &body, writer),
            ("DELETE", _) => self.delete(key, &body),
            ("PATCH", "application/apply-patch+yaml") => {
                self.apply(key, &body, writer, request.parameter("force").is_some())
            }
            ("PATCH", "application/merge-patch+json") => {
                self.edit(key, writer, |object| fields::merge_patch(object, &body))
            }
            ("PATCH", "application/json-patch+json") => self.edit(key, writer, |object| {
                for operation in body.as_array().unwrap() {
                    assert_eq!(operation["op"], "replace", "the only operation that is modelled");
                    *object.pointer_mut(operation["path"].as_str().unwrap()).unwrap() = operation["value"].clone();
                }
            }),
            other => panic!("{other:?} is not modelled"),
        }
    }

    /// Aggregated discovery, with each kind as a group of its own, which the format allows.
    fn all_groups(&self, core: bool) -> Value {
        let group = |kind: Kind| {
            let scope = if kind.is_namespaced() { "Namespaced" } else { "Cluster" };
            let subresources: Vec<_> =
                (kind != Kind::ConfigMap).then(|| json!({"subresource": "status"})).into_iter().collect();
            let resource = json!({"resource": kind.plural(), "responseKind": {"kind": kind.name()}, "scope": scope, "verbs": VERBS, "subresources": subresources});
            let versions: Vec<_> =
                kind.versions().iter().map(|version| json!({"version": version, "resources": [resource]})).collect();
            json!({"metadata": {"name": kind.group()}, "versions": versions})
        };
        let kinds = Kind::ALL.into_iter().filter(|kind| self.serves(*kind) && kind.group().is_empty() == core);
        json!({"items": kinds.map(group).collect::<Vec<_>>()})
    }
}

const VERBS: [&str; 2] = ["list", "delete"];

/// Answers for a group and for any one of its versions.
fn one_group(kinds: &[Kind]) -> Value {
    let mut resources = Vec::new();
    for kind in kinds {
        resources.push(
            json!({"name": kind.plural(), "kind": kind.name(), "namespaced": kind.is_namespaced(), "verbs": VERBS}),
        );
        resources.extend((*kind != Kind::ConfigMap).then(|| json!({"name": format!("{}/status", kind.plural())})));
    }
    let versions: Vec<_> = kinds[0].versions().iter().map(|version| json!({"version": version})).collect();
    json!({"resources": resources, "versions": versions})
}
