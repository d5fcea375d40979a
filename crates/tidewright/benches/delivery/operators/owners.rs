//! Waiting for owners of any kind, and for their members.

use std::collections::HashSet;

use anyhow::Result;
use futures::future::try_join_all;
use kube::api::DynamicObject;
use serde_json::{Value, json};

use crate::api::{Change, Watch, each, kind, name};
use crate::arena::Arena;

/// An owner's own `spec.timeout`, which must not end a slow run before the benchmark does.
pub const TIMEOUT: &str = "60m";

fn ready_condition(owner: &DynamicObject) -> &Value {
    let conditions = owner.data["status"]["conditions"].as_array().into_iter().flatten();
    conditions.into_iter().find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

pub enum Goal {
    /// Ready, at this generation or a later one.
    Generation(i64),
    /// Ready, with this revision of its source.
    Revision(String),
    /// It has these labels, and its controller has seen that generation.
    Observed {
        labels: Value,
    },
    Gone,
}

impl Goal {
    pub fn is_met(&self, change: &Change) -> bool {
        let Some(owner) = &change.object else { return matches!(self, Self::Gone) };
        let (status, generation) = (&owner.data["status"], owner.metadata.generation.unwrap_or_default());
        let is_ready = ready_condition(owner)["status"] == "True" && status["observedGeneration"] == generation;
        match self {
            Self::Generation(least) => is_ready && generation >= *least,
            Self::Revision(revision) => is_ready && status["lastAppliedRevision"] == **revision,
            Self::Observed { labels } => {
                status["observedGeneration"] == generation && json!(owner.metadata.labels) == *labels
            }
            Self::Gone => false,
        }
    }
}

/// Returns when each owner has met the goal.
pub async fn reach(arena: &Arena<'_>, watch: &mut Watch, owners: &[Value], goal: Goal) -> Result<()> {
    let mut pending: HashSet<_> = owners.iter().map(name).collect();
    let mut last_word = String::new();
    while !pending.is_empty() {
        let (left, kind) = (pending.len(), kind(&owners[0]));
        arena.note_progress(&format!("{left} of {} of kind {kind} are not done{last_word}", owners.len()));
        let change = watch.next(|change| pending.contains(&*change.name)).await?;
        if goal.is_met(&change) {
            pending.remove(&*change.name);
        } else if let Some(owner) = &change.object {
            last_word = format!(", and {} said {}", change.name, ready_condition(owner)["message"]);
        }
    }
    Ok(())
}

/// Measures from the first write of `action` until every owner has met the goal.
pub async fn measure(
    arena: &Arena<'_>,
    step: &str,
    goal: (&[Value], Goal),
    action: impl Future<Output = Result<()>>,
    verify: impl Future<Output = Result<()>>,
) -> Result<()> {
    measure_all(arena, step, vec![goal], action, verify).await
}

/// The same for several goals, each of objects of one kind.
pub async fn measure_all(
    arena: &Arena<'_>,
    step: &str,
    goals: Vec<(&[Value], Goal)>,
    action: impl Future<Output = Result<()>>,
    verify: impl Future<Output = Result<()>>,
) -> Result<()> {
    let mut watches = try_join_all(goals.iter().map(|(objects, _)| arena.admin.watch_all(objects))).await?;
    let waits = goals.into_iter().zip(&mut watches).map(|((objects, goal), watch)| reach(arena, watch, objects, goal));
    let work = async { tokio::try_join!(action, try_join_all(waits)).map(drop) };
    arena.measure(step, work, verify).await
}

/// Measures from the creation of the owners until they are ready, and checks their members.
pub async fn install(arena: &Arena<'_>, owners: &[Value], members: &[Value]) -> Result<()> {
    let create = each(owners, |owner| arena.admin.apply(owner));
    measure(arena, "install", (owners, Goal::Generation(1)), create, arena.admin.expect_present(members)).await
}
