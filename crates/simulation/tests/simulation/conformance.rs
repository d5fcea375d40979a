//! The same requests go to the in-memory server and to a real one, and both must answer alike.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::channel::oneshot;
use kube::config::{KubeConfigOptions, Kubeconfig};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tidewright_cluster::follow::{Event, Feed};
use tidewright_cluster::{ApiError, Client, Patch, View};
use tidewright_sandbox::{Options, Sandbox};

use crate::api::{Key, Kind, Store, fields, finalizers, is_terminating};
use crate::network::{Network, client_of};

/// Answers at once, and lets its controllers finish after each request.
fn in_memory() -> Client {
    let state = std::sync::Arc::new(Mutex::new((Store::default(), Network::default())));
    client_of(move |_, request| {
        let (store, network) = &mut *state.lock();
        let (reply_to, reply) = oneshot::channel();
        let _ = reply_to.send(network.respond(store.serve(&request)));
        // No controller looks after Gadgets on the real server.
        let is_due = |chore: &_| !matches!(chore, crate::api::Chore::MakeReady(key) if key.kind == Kind::Gadget);
        while let Some(chore) = store.chores().into_iter().find(is_due) {
            store.do_chore(chore);
        }
        for open in &mut network.watches {
            while open.watch.has_news(store) {
                let _ = open.lines.unbounded_send(open.watch.next_event(store).into());
            }
        }
        reply
    })
}

struct Script {
    client: Client,
    transcript: Vec<String>,
    /// The metadata in the last reply that held an object.
    last: Value,
}

impl Script {
    /// Keeps what the product relies on: the code, the content, who manages it, and what changed since the last reply.
    fn note(&mut self, what: &str, reply: Result<Value, ApiError>) {
        let line = match reply {
            Err(error) => format!("{} {}", error.code, error.reason),
            Ok(object) if object["kind"] == "Status" => "gone".to_owned(),
            Ok(object) => {
                let metadata = &object["metadata"];
                let is_content = |path: &&String| {
                    !["f:finalizers", "kubernetes.io/metadata.name"].iter().any(|name| path.contains(name))
                };
                let content = fields::flatten(&object);
                let content: Vec<_> = content.iter().filter(|(path, _)| is_content(path)).collect();
                let managed = |manager: &fields::Manager| {
                    format!(
                        "{} {} {:?}",
                        manager.name,
                        manager.applied,
                        manager.paths.iter().filter(is_content).collect::<Vec<_>>()
                    )
                };
                let managers: BTreeSet<_> = fields::managers(&object).iter().map(managed).collect();
                let changed = ["uid", "resourceVersion"].map(|field| metadata[field] != self.last[field]);
                self.last = metadata.clone();
                let state = (
                    &object["apiVersion"],
                    &metadata["generation"],
                    &object["status"]["observedGeneration"],
                    is_terminating(&object),
                    finalizers(&object),
                );
                format!("{content:?} {managers:?} {changed:?} {state:?}")
            }
        };
        self.transcript.push(format!("{what}: {line}"));
    }

    async fn send(&mut self, what: &str, how: &str, key: Key, query: &str, change: Value) {
        let mut body = key.bare("v1");
        fields::merge_patch(&mut body, &change);
        let path =
            format!("{}?fieldManager={query}", if how == "post" { key.collection("v1") } else { key.path("v1") });
        let reply = match how {
            "get" => self.client.get(&key.path(query), View::Whole).await,
            "post" => self.client.post(&path, &body, View::Whole).await,
            "put" => self.client.put(&path, &body, View::Whole).await,
            "apply" => self.client.patch(&path, Patch::Apply, &body, View::Whole).await,
            "merge" => self.client.patch(&path, Patch::Merge, &change, View::Whole).await,
            "json" => self.client.patch(&path, Patch::Json, &change, View::Whole).await,
            _ => self.client.delete(&key.path("v1"), &change).await,
        };
        self.note(&format!("{key:?}, {what}"), reply);
    }

    async fn until(&self, path: &str, holds: impl Fn(&Option<Value>) -> bool) {
        let wait = async {
            while !self.client.find(path, View::Whole).await.is_ok_and(|found| holds(&found)) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(180), wait)
            .await
            .unwrap_or_else(|_| panic!("gave up waiting for {path}"));
    }

    async fn conditions_and_ownership(&mut self, key: Key, field: &str) {
        let with = |metadata: Value, content: Value| json!({"metadata": metadata, field: content});
        let plain = |content: Value| with(json!({}), content);
        let one = || json!({"a": "1", "b": "1"});
        self.send("read while absent", "get", key, "v1", json!({})).await;
        self.send("delete while absent", "delete", key, "", json!({})).await;
        self.send("patch while absent", "merge", key, "us", plain(one())).await;
        self.send("apply with a UID while absent", "apply", key, "us", with(json!({"uid": "other"}), one())).await;
        self.send("create only", "apply", key, "us", with(json!({"resourceVersion": "1"}), one())).await;
        // A real server stores the default of a status only with the second write.
        let mut body = key.bare("v1");
        body[field] = one();
        let path = key.path("v1") + "?fieldManager=us";
        self.last = self.client.patch(&path, Patch::Apply, &body, View::Whole).await.unwrap()["metadata"].take();
        let first = json!({"uid": self.last["uid"], "resourceVersion": self.last["resourceVersion"]});
        self.send("create only, again", "apply", key, "us", with(json!({"resourceVersion": "1"}), one())).await;
        self.send("create, dry", "post", key, "us&dryRun=All", plain(one())).await;
        self.send("apply the same", "apply", key, "us&force=true", with(first.clone(), one())).await;
        self.send("apply, dry", "apply", key, "us&force=true&dryRun=All", plain(json!({"a": "2"}))).await;
        self.send("edit", "merge", key, "them", plain(json!({"a": "2", "c": "1"}))).await;
        self.send("apply without force", "apply", key, "us", plain(one())).await;
        self.send("apply to an old version", "apply", key, "us&force=true", with(first.clone(), one())).await;
        self.send("patch an old version", "merge", key, "us", with(first.clone(), one())).await;
        self.send("replace an old version", "put", key, "us", with(first.clone(), one())).await;
        self.send("delete an old version", "delete", key, "", json!({"preconditions": first})).await;
        self.send("delete a namesake", "delete", key, "", json!({"preconditions": {"uid": "other"}})).await;
        self.send("apply to a namesake", "apply", key, "us&force=true", with(json!({"uid": "other"}), one())).await;
        self.send("force, and drop a field", "apply", key, "us&force=true", plain(json!({"a": "1"}))).await;
        self.send("share a field", "apply", key, "friend", plain(json!({"a": "1", "d": "1"}))).await;
        self.send("drop a shared field", "apply", key, "us&force=true", plain(json!({"e": "1"}))).await;
        self.send("remove a field", "merge", key, "them", plain(json!({"d": null}))).await;
        let mut entries = self.last["managedFields"].clone();
        let ours = entries.as_array_mut().unwrap().iter_mut().find(|entry| entry["manager"] == "us").unwrap();
        ours["fieldsV1"][format!("f:{field}")]["f:c"] = json!({});
        entries.as_array_mut().unwrap().retain(|entry| entry["manager"] != "them");
        let reclaim = |version: &Value| json!([{"op": "replace", "path": "/metadata/managedFields", "value": entries}, {"op": "replace", "path": "/metadata/resourceVersion", "value": version}]);
        self.send("reclaim in an old version", "json", key, "us", reclaim(&first["resourceVersion"])).await;
        self.send("reclaim", "json", key, "us", reclaim(&self.last["resourceVersion"].clone())).await;
        self.send("drop what was reclaimed", "apply", key, "us&force=true", plain(json!({"e": "1"}))).await;
        self.send("label", "merge", key, "them", json!({"metadata": {"labels": {"x": "1"}}})).await;
        let current = json!({"resourceVersion": self.last["resourceVersion"]});
        self.send("replace", "put", key, "us", with(current, json!({"e": "1", "f": "1"}))).await;
        self.send("add a finalizer", "merge", key, "them", json!({"metadata": {"finalizers": ["example.com/a"]}}))
            .await;
        self.send("delete while held", "delete", key, "", json!({})).await;
        self.send(
            "add another",
            "merge",
            key,
            "them",
            json!({"metadata": {"finalizers": ["example.com/a", "example.com/b"]}}),
        )
        .await;
        self.client
            .patch(&key.path("v1"), Patch::Merge, &json!({"metadata": {"finalizers": null}}), View::Whole)
            .await
            .unwrap();
        self.send("read once the finalizer is lifted", "get", key, "v1", json!({})).await;
        self.send("create", "post", key, "us", plain(one())).await;
        self.send("apply after a POST", "apply", key, "us&force=true", plain(json!({"a": "2"}))).await;
        self.send("delete", "delete", key, "", json!({"preconditions": {"uid": self.last["uid"]}})).await;
    }

    async fn versions_and_immutable_fields(&mut self) {
        let key = Key::new(Kind::Gadget, "a", "fixed");
        self.send("create", "apply", key, "us", json!({"spec": {"class": 1}})).await;
        self.send("change an immutable field", "apply", key, "us", json!({"spec": {"class": 2}})).await;
        self.send("read in another version", "get", key, "v2", json!({})).await;
        let error = self.client.get(&key.path("v3"), View::Whole).await.unwrap_err();
        self.transcript.push(format!("an unserved version: {} {}", error.code, error.is_absence_of(key.name)));
    }

    async fn a_filtered_watch(&mut self) {
        let key = Key::new(Kind::ConfigMap, "a", "watched");
        let feed = Feed {
            client: self.client.clone(),
            collection: key.collection("v1"),
            query: "labelSelector=x".to_owned(),
            view: View::Metadata,
        };
        let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
        let task = tokio::spawn(feed.follow(move |event| {
            let labels = |text: &str| serde_json::from_str::<Value>(text).unwrap()["metadata"]["labels"].to_string();
            let _ = match event {
                Event::ListDone(_) => sender.send("listed".to_owned()),
                Event::Changed(object) => sender.send(format!("changed {}", labels(object.get()))),
                Event::Removed(object) => sender.send(format!("removed {}", labels(object.get()))),
                _ => Ok(()),
            };
        }));
        self.transcript.extend(events.recv().await);
        for labels in [
            json!({"y": "1"}),
            json!({"x": "1"}),
            json!({"x": "1"}),
            json!({"x": "2"}),
            json!({"y": "1"}),
            json!({"x": "3"}),
        ] {
            self.send("relabel", "apply", key, "us", json!({"metadata": {"labels": labels}})).await;
        }
        self.send("delete", "delete", key, "", json!({})).await;
        while self.transcript.last().is_none_or(|line| line != r#"removed {"x":"3"}"#) {
            self.transcript.extend(events.recv().await);
        }
        task.abort();
    }

    async fn containers(&mut self) {
        let (widget, map) = (Key::new(Kind::Widget, "a", "x"), Key::new(Kind::ConfigMap, "b", "x"));
        self.send("create without its Namespace", "post", map, "us", json!({"data": {"a": "1"}})).await;
        for (container, body, content) in [
            (Key::CRD, Kind::Widget.definition(), widget),
            (Key::of_namespace("b"), Key::of_namespace("b").bare("v1"), map),
        ] {
            self.client.post(&container.collection("v1"), &body, View::Whole).await.unwrap();
            self.until(&content.collection("v1"), Option::is_some).await;
            self.send("create", "post", content, "us", json!({"metadata": {"finalizers": ["example.com/a"]}})).await;
            let reply = self.client.delete(&container.path("v1"), &json!({})).await.unwrap();
            self.transcript.push(format!("{container:?} is held: {} {:?}", is_terminating(&reply), finalizers(&reply)));
            self.until(&content.path("v1"), |found| found.as_ref().is_some_and(is_terminating)).await;
            self.send("create while its container goes", "post", Key { name: "y", ..content }, "us", json!({})).await;
            self.client
                .patch(&content.path("v1"), Patch::Merge, &json!({"metadata": {"finalizers": null}}), View::Whole)
                .await
                .unwrap();
            self.until(&container.path("v1"), Option::is_none).await;
        }
    }

    async fn garbage_collection(&mut self) {
        let [owner, dependent] = ["owner", "dependent"].map(|name| Key::new(Kind::ConfigMap, "a", name));
        self.send("create", "post", owner, "us", json!({"data": {"a": "1"}})).await;
        let mut body = dependent.bare("v1");
        body["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": self.last["uid"]}]);
        self.client.post(&dependent.collection("v1"), &body, View::Whole).await.unwrap();
        self.send("delete in the foreground", "delete", owner, "", json!({"propagationPolicy": "Foreground"})).await;
        self.until(&dependent.path("v1"), Option::is_none).await;
        self.until(&owner.path("v1"), Option::is_none).await;
    }
}

async fn transcript(client: Client) -> Vec<String> {
    let namespace = Key::of_namespace("a");
    client.post(&namespace.collection("v1"), &namespace.bare("v1"), View::Whole).await.unwrap();
    let mut script = Script { client, transcript: Vec::new(), last: Value::Null };
    script.conditions_and_ownership(Key::new(Kind::ConfigMap, "a", "x"), "data").await;
    script.conditions_and_ownership(Key::new(Kind::Gadget, "a", "x"), "spec").await;
    script.versions_and_immutable_fields().await;
    script.a_filtered_watch().await;
    script.containers().await;
    script.garbage_collection().await;
    script.transcript
}

#[tokio::test]
async fn the_in_memory_server_answers_as_a_real_one_does() {
    let crds = vec![serde_json::from_value(Kind::Gadget.definition()).unwrap()];
    let sandbox = Sandbox::start(Options { crds, ..Options::default() }).await.unwrap();
    let kubeconfig = Kubeconfig::read_from(sandbox.kubeconfig()).unwrap();
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    let (real, model) = (transcript(Client::new(config).unwrap()).await, transcript(in_memory()).await);
    let differences: Vec<_> = real
        .iter()
        .zip(&model)
        .filter(|(real, model)| real != model)
        .map(|(real, model)| format!("real:  {real}\nmodel: {model}"))
        .collect();
    assert!(differences.is_empty() && real.len() == model.len(), "{}", differences.join("\n"));
    println!("{} answers are alike", real.len());
}
