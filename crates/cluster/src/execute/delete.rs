//! Deleting members, and letting go of them.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tidewright_engine::{Live, Member, ObjectKey, Outcome, write};

use super::Executor;
use super::write::guarded;
use crate::error::Cause;
use crate::{ApiError, Patch, View};

impl Executor<'_> {
    pub(super) async fn delete(&self, key: &ObjectKey, version: &Arc<str>, live: &Live) -> Result<Outcome, ApiError> {
        let Some(resource) = self.resolved(key, version)? else { return Ok(Outcome::Outdated) };
        let options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "propagationPolicy": if self.settings.foreground { "Foreground" } else { "Background" },
            "preconditions": {"uid": live.uid, "resourceVersion": live.resource_version},
        });
        let reply = self.client.delete(&resource.path_of(key), &options).await?;
        Ok(self.what_remains(key, live, &reply))
    }

    fn what_remains(&self, key: &ObjectKey, live: &Live, reply: &Value) -> Outcome {
        let metadata = &reply["metadata"];
        let is_held = metadata["finalizers"].as_array().is_some_and(|finalizers| !finalizers.is_empty())
            || metadata["deletionGracePeriodSeconds"].as_i64() > Some(0)
            || key.is_namespace();
        if metadata["deletionTimestamp"].is_string() && is_held {
            return Outcome::Deleted(Some(self.take_in(key, reply)));
        }
        if let Some(watch) = self.subscriptions.watch_of(key) {
            watch.forget(key, &live.uid);
        }
        Outcome::Deleted(None)
    }

    pub(super) async fn recreate(&self, member: &Member, live: &Live) -> Result<Outcome, ApiError> {
        // The server validates before it finds the name taken, so "already exists" means that the new object is valid.
        match self.post(member, &write::marked(member, &self.settings.marks), "&dryRun=All").await {
            // What the old object has taken, it frees when it goes.
            Err(error) if !error.is_conflict() && error.cause != Cause::Taken => Err(error),
            _ => self.delete(&member.key, &member.version, live).await,
        }
    }

    pub(super) async fn unblock(&self, key: &ObjectKey, version: &Arc<str>, live: &Live) -> Result<Outcome, ApiError> {
        let scheme = self.settings.marks.scheme;
        // The reply to removing the last finalizer still shows the object, so only a new read tells what remains.
        self.patch_metadata(key, version, live, |metadata| scheme.drop_finalizer(metadata)).await?;
        self.read(key, version).await
    }

    pub(super) async fn release(
        &self,
        key: &ObjectKey,
        version: &Arc<str>,
        live: Option<&Live>,
    ) -> Result<Outcome, ApiError> {
        let Some(live) = live else { return Ok(Outcome::Done) };
        let scheme = self.settings.marks.scheme;
        let change = |metadata: &Value| {
            if scheme.unmarks_orphans { scheme.unmark(metadata) } else { scheme.drop_finalizer(metadata) }
        };
        self.patch_metadata(key, version, live, change).await.map(|()| Outcome::Done)
    }

    async fn patch_metadata(
        &self,
        key: &ObjectKey,
        version: &Arc<str>,
        live: &Live,
        change: impl FnOnce(&Value) -> Map<String, Value>,
    ) -> Result<(), ApiError> {
        let object = self.client.get(&self.resource(key, version)?.path_of(key), View::Metadata).await?;
        let patch = guarded(json!({"metadata": change(&object["metadata"])}), &live.uid, &live.resource_version);
        self.client.patch(&self.write_path(key, version)?, Patch::Merge, &patch, View::Metadata).await.map(drop)
    }
}
