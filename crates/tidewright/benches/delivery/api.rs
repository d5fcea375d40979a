//! Requests and watches on untyped objects.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::discovery::{Scope, pinned_kind};
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{Config, Event, watcher};
use kube::{Client, ResourceExt};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub const IN_FLIGHT: usize = 32;
const MANAGER: &str = "bench";

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

pub fn kind(object: &Value) -> &str {
    object["kind"].as_str().unwrap_or_default()
}

fn group_version_kind(object: &Value) -> GroupVersionKind {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    GroupVersionKind::gvk(group, version, kind(object))
}

pub fn by_kind(objects: &[Value]) -> BTreeMap<&str, Vec<Value>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for object in objects {
        kinds.entry(kind(object)).or_default().push(object.clone());
    }
    kinds
}

/// Runs `request` for each item, with [`IN_FLIGHT`] at a time.
pub async fn each<T, F: Future<Output = Result<()>>>(
    items: impl IntoIterator<Item = T>,
    request: impl FnMut(T) -> F,
) -> Result<()> {
    stream::iter(items).map(request).buffer_unordered(IN_FLIGHT).try_collect().await
}

pub struct Api(pub Client);

impl Api {
    /// For objects of the same kind and namespace.
    fn like(&self, object: &Value) -> kube::Api<DynamicObject> {
        self.of_kind(object, namespace(object))
    }

    fn of_kind(&self, object: &Value, namespace: Option<&str>) -> kube::Api<DynamicObject> {
        let resource = ApiResource::from_gvk(&group_version_kind(object));
        match namespace {
            Some(namespace) => kube::Api::namespaced_with(self.0.clone(), namespace, &resource),
            None => kube::Api::all_with(self.0.clone(), &resource),
        }
    }

    pub async fn apply(&self, object: &Value) -> Result<()> {
        // It spares the server a second parse. Tidewright does so, and the floor must not be the slower for it.
        let params = PatchParams::apply(MANAGER).force().validation_ignore();
        answered(self.like(object).patch(name(object), &params, &Patch::Apply(object)).await, "apply", object)
    }

    pub async fn merge(&self, object: &Value, patch: Value) -> Result<()> {
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        answered(self.like(object).patch(name(object), &params, &Patch::Merge(patch)).await, "patch", object)
    }

    pub async fn set_status(&self, object: &Value, status: Value) -> Result<()> {
        let patch = Patch::Merge(serde_json::json!({"status": status}));
        let answer = self.like(object).patch_status(name(object), &PatchParams::default(), &patch).await;
        answered(answer, "set the status of", object)
    }

    pub async fn delete(&self, object: &Value) -> Result<()> {
        answered(self.like(object).delete(name(object), &Default::default()).await, "delete", object)
    }

    /// Fails unless each object is in the cluster with every value that it states.
    pub async fn expect_present(&self, objects: &[Value]) -> Result<()> {
        self.check(objects, |wanted, live| live.is_some_and(|live| contains(live, wanted)), "missing or wrong").await
    }

    pub async fn expect_absent(&self, objects: &[Value]) -> Result<()> {
        self.check(objects, |_, live| live.is_none(), "still there").await
    }

    /// Fails unless each object exists, whatever its values. It may be of any kind that the cluster serves.
    pub async fn expect_names(&self, objects: &[Value], default_namespace: &str) -> Result<()> {
        each(objects, |object| async move {
            let exists = async {
                let (resource, capabilities) = pinned_kind(&self.0, &group_version_kind(object)).await?;
                let namespace = namespace(object).filter(|it| !it.is_empty()).unwrap_or(default_namespace);
                let api: kube::Api<DynamicObject> = match capabilities.scope {
                    Scope::Namespaced => kube::Api::namespaced_with(self.0.clone(), namespace, &resource),
                    Scope::Cluster => kube::Api::all_with(self.0.clone(), &resource),
                };
                api.get_metadata(name(object)).await
            };
            answered(exists.await, "find", object)
        })
        .await
    }

    async fn check(&self, objects: &[Value], holds: fn(&Value, Option<&Value>) -> bool, fault: &str) -> Result<()> {
        let mut lists = BTreeMap::<_, Vec<_>>::new();
        for object in objects {
            lists.entry((kind(object), namespace(object))).or_default().push(object);
        }
        for ((kind, _), wanted) in lists {
            let mut live = BTreeMap::new();
            for mut object in self.like(wanted[0]).list(&Default::default()).await? {
                object.metadata.managed_fields = None;
                let mut value = serde_json::to_value(&object)?;
                // The items of a list do not say what they are.
                (value["apiVersion"], value["kind"]) = (wanted[0]["apiVersion"].clone(), kind.into());
                live.insert(object.name_any(), value);
            }
            let faulty: Vec<_> = wanted.iter().filter(|object| !holds(object, live.get(name(object)))).collect();
            ensure!(faulty.is_empty(), "{} of kind {kind} are {fault}, such as {}", faulty.len(), name(faulty[0]));
        }
        Ok(())
    }

    /// Returns once the watch runs. It reports the objects that exist, then each change.
    pub async fn watch(&self, like: &Value) -> Result<Watch> {
        self.watch_all(std::slice::from_ref(like)).await
    }

    /// For objects of one kind. A change tells no namespace, so their names must differ even across namespaces.
    pub async fn watch_all(&self, objects: &[Value]) -> Result<Watch> {
        let like = &objects[0];
        let shared = namespace(like).filter(|&first| objects.iter().all(|object| namespace(object) == Some(first)));
        let mut events = watcher(self.of_kind(like, shared), Config::default()).default_backoff().boxed();
        let (sender, changes) = mpsc::unbounded_channel();
        let mut names = Names { sender, known: HashSet::new(), unconfirmed: HashSet::new() };
        while let Some(event) = events.try_next().await.with_context(|| format!("cannot watch {}", like["kind"]))? {
            let listed = matches!(event, Event::InitDone);
            names.follow(event);
            if listed {
                break;
            }
        }
        let task = tokio::spawn(async move {
            while let Some(event) = events.next().await {
                // After an error the watcher resumes by itself.
                if let Ok(event) = event {
                    names.follow(event);
                }
            }
        });
        Ok(Watch { changes, task })
    }
}

fn answered<T>(answer: kube::Result<T>, verb: &str, object: &Value) -> Result<()> {
    answer.map(drop).with_context(|| format!("cannot {verb} {} {}", object["kind"], name(object)))
}

fn contains(live: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, value)| contains(&live[key], value)),
        Value::Array(items) => items.iter().enumerate().all(|(index, item)| contains(&live[index], item)),
        _ => live == wanted,
    }
}

pub struct Change {
    pub at: Instant,
    pub name: String,
    /// `None` once it is gone.
    pub object: Option<DynamicObject>,
}

pub struct Watch {
    changes: mpsc::UnboundedReceiver<Change>,
    task: JoinHandle<()>,
}

impl Watch {
    pub async fn next(&mut self, wanted: impl Fn(&Change) -> bool) -> Result<Change> {
        loop {
            let change = self.changes.recv().await.context("the watch ended")?;
            if wanted(&change) {
                return Ok(change);
            }
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Remembers names, since a deletion during a gap in the watch shows only as absence from the next list.
struct Names {
    sender: mpsc::UnboundedSender<Change>,
    known: HashSet<String>,
    unconfirmed: HashSet<String>,
}

impl Names {
    fn follow(&mut self, event: Event<DynamicObject>) {
        match event {
            Event::Init => self.unconfirmed = self.known.clone(),
            Event::InitApply(object) | Event::Apply(object) => self.report(object.name_any(), Some(object)),
            Event::Delete(object) => self.report(object.name_any(), None),
            Event::InitDone => {
                std::mem::take(&mut self.unconfirmed).into_iter().for_each(|name| self.report(name, None))
            }
        }
    }

    fn report(&mut self, name: String, object: Option<DynamicObject>) {
        self.unconfirmed.remove(&name);
        match object {
            Some(_) => self.known.insert(name.clone()),
            None => self.known.remove(&name),
        };
        let _ = self.sender.send(Change { at: Instant::now(), name, object });
    }
}
