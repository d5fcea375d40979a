//! Keeps a Blueprint while Components use it, and removes the snapshots that none uses.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tidewright_api::core::{Blueprint, BlueprintVersion, Component};
use tidewright_api::go_json::sha256_hex;
use tidewright_cluster::ApiError;
use tidewright_engine::some_of;

use crate::Context;
use crate::runtime::{Controller, Handle, Journal, Name, Queue, Reference, Waker, error_backoff, serve};

const OPERATOR: &str = tidewright_engine::Scheme::OWNER_ID.field_manager;

/// The role of references to a Blueprint.
pub const BLUEPRINT: &str = "blueprint";

/// A pass looks at every user, and each change of one asks for a pass. Without a rest, a rollout's cost would be quadratic.
const REST_PER_USER: Duration = Duration::from_millis(1);

pub fn of_version(version: &BlueprintVersion) -> Vec<Reference> {
    vec![(BLUEPRINT, Name::new(&Name::of(version).namespace, &version.spec.blueprint))]
}

pub fn version_name(blueprint: &Name, digest: &str) -> Name {
    // 253 characters for a name, less the separator and the digest.
    const ROOM: usize = 187;
    let stem = match blueprint.name.get(..ROOM - 9).filter(|_| blueprint.name.len() > ROOM) {
        Some(start) => format!("{}-{}", start.trim_end_matches('.'), &sha256_hex(blueprint.name.as_bytes())[..8]),
        None => blueprint.name.to_string(),
    };
    Name::new(&blueprint.namespace, &format!("{stem}--{digest}"))
}

pub async fn run(context: Arc<Context>) {
    let queue = Arc::new(Queue::default());
    let (for_blueprints, for_versions) = (queue.clone(), queue.clone());
    context.blueprints.listen(move |blueprint| for_blueprints.wake(&Name::of(blueprint)));
    context
        .blueprint_versions
        .listen(move |version| of_version(version).iter().for_each(|(_, name)| for_versions.wake(name)));
    serve(context.options.share(), &context.blueprints, queue, Blueprints(context.clone())).await;
}

struct Blueprints(Arc<Context>);

#[derive(Default)]
struct Memory {
    failures: u32,
    rests_until: Option<Instant>,
    journal: Option<Box<Journal>>,
}

impl Controller for Blueprints {
    type Memory = Memory;

    async fn pass(&self, waker: &Waker, slot: &mut Option<Memory>) -> Option<Duration> {
        let memory = slot.get_or_insert_default();
        if let Some(rest) = memory.rests_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Some(rest);
        }
        match self.tidy(waker, memory).await {
            Ok(true) => memory.failures = 0,
            Ok(false) => *slot = None,
            Err(error) => {
                tracing::warn!(blueprint = %waker.name(), %error, "cannot tidy up");
                memory.failures += 1;
                return Some(error_backoff(memory.failures));
            }
        }
        None
    }
}

impl Blueprints {
    /// Returns whether anything is left to look after.
    async fn tidy(&self, waker: &Waker, memory: &mut Memory) -> Result<bool, ApiError> {
        let (context, name) = (&self.0, waker.name());
        let blueprint = context.blueprints.peek(name);
        let users = context.components.referrers((BLUEPRINT, name.clone()), waker);
        memory.rests_until = Some(Instant::now() + REST_PER_USER * users.len() as u32);
        let mut in_use: HashSet<_> = users.iter().filter_map(|user| artifact_digest(user)).collect();
        // A user takes its snapshot before its status names it.
        let current = blueprint.as_ref().filter(|_| !users.is_empty()).map(|blueprint| blueprint.digest());
        in_use.extend(current.as_deref());

        let versions = context.blueprint_versions.referrers((BLUEPRINT, name.clone()), waker);
        let (kept, unused): (Vec<_>, Vec<_>) =
            versions.iter().partition(|version| in_use.contains(&*version.spec.digest));
        for version in unused {
            self.delete(version).await?;
        }
        let Some(blueprint) = blueprint else { return Ok(!kept.is_empty()) };
        let mut handle = Handle::<Blueprint>::new(&context.blueprints, &blueprint, OPERATOR);
        if blueprint.metadata.deletion_timestamp.is_none() {
            handle.add_finalizers(&[OPERATOR]).await?;
        } else if kept.is_empty() {
            handle.remove_finalizer(OPERATOR).await?;
        } else {
            let new = || Box::new(Journal::new(&*blueprint, OPERATOR, &context.cluster.client, &context.events));
            let message =
                format!("still used by Component {}", some_of(users.iter().map(|user| Name::of(&**user)), ", "));
            memory.journal.get_or_insert_with(new).tell(false, "DeletionBlocked", &message);
        }
        Ok(true)
    }

    async fn delete(&self, version: &BlueprintVersion) -> Result<(), ApiError> {
        let (store, Name { namespace, name }) = (&self.0.blueprint_versions, Name::of(version));
        let options = json!({"preconditions": {"uid": version.metadata.uid}});
        match store.client.delete(&store.resource.path(Some(&namespace), &name), &options).await {
            Err(error) if !error.is_not_found() && !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }
}

fn artifact_digest(component: &Component) -> Option<&str> {
    Some(&component.status.as_ref()?.source_ref.as_ref()?.artifact.as_ref()?.digest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_blueprint_names_give_distinct_version_names_that_fit() {
        let digest = "0".repeat(64);
        assert_eq!(*version_name(&Name::new("a", "shop"), &digest).name, format!("shop--{digest}"));
        let [one, two] = ["1", "2"].map(|end| version_name(&Name::new("a", &("x".repeat(252) + end)), &digest));
        assert_eq!(one.name.len(), 253);
        assert_ne!(one, two);
    }
}
