//! Reading members that the watches do not show.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tidewright_engine::{Live, ObjectKey, Outcome, Seen, Step};

use super::Executor;
use crate::subscriptions::Collection;
use crate::{ApiError, Resource, View, encode};

/// From this many objects of one kind in one namespace, a list is cheaper than reading each.
const WORTH_A_LIST: usize = 4;
/// A list is given up once it has brought this many strangers for each object that we look for.
const STRANGERS_PER_OBJECT: usize = 4;

impl Executor<'_> {
    pub(super) async fn read(&self, key: &ObjectKey, version: &Arc<str>) -> Result<Outcome, ApiError> {
        let seen = match self.read_under_any_version(key, version).await {
            Ok(Some(live)) => Seen::Present(live),
            Ok(None) => Seen::Absent,
            Err(error) if error.is_unavailable() => Seen::Unreachable(error.message),
            Err(error) => return Err(error),
        };
        if seen == Seen::Absent && key.runs_to_completion() {
            self.await_last_event(key).await;
        }
        Ok(Outcome::Seen(seen))
    }

    async fn read_under_any_version(&self, key: &ObjectKey, version: &Arc<str>) -> Result<Option<Arc<Live>>, ApiError> {
        let mut resolved = self.resolved(key, version)?.cloned();
        let mut is_fresh = false;
        // An object cannot exist under a key of the wrong scope.
        while let Some(resource) = resolved.filter(|resource| resource.namespaced == key.namespace.is_some()) {
            match self.client.get(&resource.path_of(key), resource.view_for(&self.settings.judge, key)).await {
                Ok(object) => return Ok(Some(self.summarise(&resource, key, &object))),
                Err(error)
                    if error.is_absence_of(&key.name)
                        || (error.is_not_found() && is_fresh && error.reason == "NotFound") =>
                {
                    break;
                }
                Err(error) if error.is_not_found() && !is_fresh => self.discovery.forget(&resource),
                Err(error) => return Err(error),
            }
            resolved = self.discovery.resolve_any(&key.group_kind(), version).await?;
            is_fresh = true;
        }
        Ok(None)
    }

    fn summarise(&self, resource: &Resource, key: &ObjectKey, object: &Value) -> Arc<Live> {
        match resource.view_for(&self.settings.judge, key) {
            View::Whole => self.take_in(key, object),
            View::Metadata => self.remember(key, Live::of(key, object, self.settings.marks.scheme)),
        }
    }

    /// Not under the owner's identity: few tenants may read storage classes, and only this one fact is taken.
    pub(super) async fn binds_late(&self, class: &str) -> bool {
        let path = format!("/apis/storage.k8s.io/v1/storageclasses/{}", encode(class));
        let class = self.subscriptions.target.cluster.client.get(&path, View::Whole).await;
        class.is_ok_and(|class| class["volumeBindingMode"] == "WaitForFirstConsumer")
    }

    /// Only the watch can tell how a Job that is gone has ended, and it may be a moment behind.
    async fn await_last_event(&self, key: &ObjectKey) {
        for _ in 0..100 {
            if self.subscriptions.watch_of(key).and_then(|watch| watch.get(key)).is_none() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Answers what reads it can by listing, and returns the other steps.
    pub(super) async fn read_in_bulk(&self, steps: Vec<Step>) -> (Vec<(Step, Outcome)>, Vec<Step>) {
        let mut collections = HashMap::<_, Vec<&ObjectKey>>::new();
        for step in &steps {
            if let Step::Read { key, version } = step
                && !key.runs_to_completion()
            {
                collections.entry((Collection::of(key), version)).or_default().push(key);
            }
        }
        collections.retain(|_, keys| keys.len() >= WORTH_A_LIST);
        let lists: Vec<_> = collections.iter().map(|((_, version), keys)| self.list_some(keys, version)).collect();
        let mut seen: HashMap<_, _> = join_all(lists).await.into_iter().flatten().flatten().collect();
        let (mut listed, mut rest) = (Vec::new(), Vec::new());
        for step in steps {
            match step.key().filter(|_| step.only_reads()).and_then(|key| seen.remove(key)) {
                Some(seen) => listed.push((step, Outcome::Seen(seen))),
                None => rest.push(step),
            }
        }
        (listed, rest)
    }

    /// `keys` are of one kind and namespace. Those that the list does not settle are left out.
    async fn list_some(&self, keys: &[&ObjectKey], version: &Arc<str>) -> Result<HashMap<ObjectKey, Seen>, ApiError> {
        let resource = self.resource(keys[0], version)?;
        let collection = resource.collection(keys[0].namespace.as_deref());
        let mut seen: HashMap<_, _> = keys.iter().map(|&key| (key.clone(), Seen::Absent)).collect();
        let view = resource.view_for(&self.settings.judge, keys[0]);
        let (mut token, mut strangers) = (None, 0);
        loop {
            let page = self.client.page(&collection, "", view, token.as_deref()).await?;
            for object in page.items() {
                let object = object?;
                let key = resource.key_of(&object);
                match seen.get_mut(&key) {
                    Some(slot) => *slot = Seen::Present(self.summarise(resource, &key, &object)),
                    None => strangers += 1,
                }
            }
            token = page.next();
            if token.is_none() {
                return Ok(seen);
            }
            if strangers > STRANGERS_PER_OBJECT * keys.len() {
                seen.retain(|_, seen| *seen != Seen::Absent);
                return Ok(seen);
            }
        }
    }
}
