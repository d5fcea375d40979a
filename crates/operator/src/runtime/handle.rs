//! Writes to the object that a pass is about.

use std::sync::Arc;

use kube::core::object::HasStatus;
use serde::Serialize;
use serde_json::{Value, json};
use tidewright_cluster::{ApiError, Patch, View, encode};

use super::{Kind, Name, Store};

const TRIES: usize = 4;

pub struct Handle<'a, K> {
    store: &'a Store<K>,
    field_manager: &'static str,
    /// The newest state that this pass knows. Its spec may be newer than the one the pass works from.
    pub latest: Arc<K>,
}

impl<'a, K: Kind> Handle<'a, K> {
    pub fn new(store: &'a Store<K>, object: &Arc<K>, field_manager: &'static str) -> Self {
        Self { store, field_manager, latest: object.clone() }
    }

    fn path(&self) -> String {
        let Name { namespace, name } = Name::of(&*self.latest);
        self.store.resource.path(Some(&namespace), &name)
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.latest.meta().finalizers.iter().flatten().any(|known| known == finalizer)
    }

    pub async fn add_finalizers(&mut self, finalizers: &[&str]) -> Result<(), ApiError> {
        self.patch_metadata(|object| {
            let mut all: Vec<_> = object.meta().finalizers.iter().flatten().map(String::as_str).collect();
            let missing: Vec<_> = finalizers.iter().filter(|finalizer| !all.contains(finalizer)).collect();
            all.extend(missing.iter().copied());
            (!missing.is_empty()).then(|| json!({"finalizers": all}))
        })
        .await
    }

    pub async fn remove_finalizer(&mut self, finalizer: &str) -> Result<(), ApiError> {
        let removed = self.patch_metadata(|object| {
            let all = object.meta().finalizers.as_deref().unwrap_or_default();
            let rest: Vec<_> = all.iter().filter(|known| *known != finalizer).collect();
            (rest.len() < all.len()).then(|| json!({"finalizers": rest}))
        });
        removed.await.or_else(|error| if error.is_not_found() { Ok(()) } else { Err(error) })
    }

    /// Sends what `change` makes of the newest state as a merge patch of the metadata, or nothing for `None`.
    pub async fn patch_metadata(&mut self, change: impl Fn(&K) -> Option<Value>) -> Result<(), ApiError> {
        let path = format!("{}?fieldManager={}", self.path(), encode(self.field_manager));
        for _ in 0..TRIES {
            let Some(mut metadata) = change(&self.latest) else { return Ok(()) };
            metadata["resourceVersion"] = json!(self.latest.meta().resource_version);
            match self.store.client.patch(&path, Patch::Merge, &json!({"metadata": metadata}), View::Whole).await {
                Ok(object) => {
                    self.take_in(decode(object)?);
                    return Ok(());
                }
                Err(error) if error.is_conflict() => self.reload().await?,
                Err(error) => return Err(error),
            }
        }
        Err(keeps_changing())
    }

    /// Whether the server holds just what we know, and that is marked for deletion.
    pub async fn confirm_deletion(&self) -> Result<bool, ApiError> {
        let (known, stored) = (self.latest.meta(), self.store.client.get(&self.path(), View::Metadata).await?);
        let is_same = |field: &str, known: &Option<String>| stored["metadata"][field].as_str() == known.as_deref();
        Ok(stored["metadata"]["deletionTimestamp"].is_string()
            && is_same("uid", &known.uid)
            && is_same("resourceVersion", &known.resource_version))
    }

    /// By the newest that has been heard of it, which may be newer than this pass.
    pub fn has_become(&self, is_so: impl Fn(&K) -> bool) -> bool {
        self.store.peek(&Name::of(&*self.latest)).is_some_and(|object| is_so(&object))
    }

    async fn reload(&mut self) -> Result<(), ApiError> {
        let object: K = decode(self.store.client.get(&self.path(), View::Whole).await?)?;
        if object.meta().uid != self.latest.meta().uid {
            self.store.remember(object);
            return Err(ApiError::other("the object was deleted and created anew"));
        }
        self.take_in(object);
        Ok(())
    }

    fn take_in(&mut self, object: K) {
        self.latest = Arc::new(object.clone());
        self.store.remember(object);
    }
}

impl<K: Kind + HasStatus<Status: Serialize + PartialEq + Clone + Send + Sync>> Handle<'_, K> {
    /// Replaces the status. An edit of the spec in the meantime does not lose the write; another status writer does.
    pub async fn set_status(&mut self, status: K::Status) -> Result<(), ApiError> {
        #[derive(Serialize)]
        struct Operation<T> {
            op: &'static str,
            path: &'static str,
            value: T,
        }
        let path = format!("{}/status?fieldManager={}", self.path(), encode(self.field_manager));
        let base = self.latest.clone();
        for _ in 0..TRIES {
            let patch = (
                Operation {
                    op: "replace",
                    path: "/metadata/resourceVersion",
                    value: &self.latest.meta().resource_version,
                },
                Operation { op: "add", path: "/status", value: &status },
            );
            match self.store.client.patch(&path, Patch::Json, &patch, View::Metadata).await {
                Ok(reply) => {
                    let mut object = K::clone(&self.latest);
                    *object.status_mut() = Some(status);
                    object.meta_mut().resource_version =
                        reply["metadata"]["resourceVersion"].as_str().map(str::to_owned);
                    self.take_in(object);
                    return Ok(());
                }
                Err(error) if error.is_conflict() => self.reload().await?,
                Err(error) => return Err(error),
            }
            if self.latest.status() != base.status() {
                return Err(ApiError::other("someone else has written the status"));
            }
        }
        Err(keeps_changing())
    }
}

fn decode<K: Kind>(object: Value) -> Result<K, ApiError> {
    serde_json::from_value(object).map_err(|error| ApiError::other(format!("the object cannot be read: {error}")))
}

fn keeps_changing() -> ApiError {
    ApiError::other("the object keeps changing while it is being written")
}
