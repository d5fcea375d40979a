//! Waiting for owners of any kind.

use std::collections::HashSet;

use anyhow::Result;
use kube::api::DynamicObject;
use serde_json::Value;

use crate::api::{Change, Watch, each, name};
use crate::arena::Arena;

fn ready_condition(owner: &DynamicObject) -> &Value {
    let conditions = owner.data["status"]["conditions"].as_array().into_iter().flatten();
    conditions.into_iter().find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

pub enum Goal {
    /// Ready, at this generation or a later one.
    Generation(i64),
    /// Ready, with this revision of its source.
    Revision(String),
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
            Self::Gone => false,
        }
    }
}

/// Returns when each owner has met the goal.
pub async fn reach(arena: &Arena<'_>, watch: &mut Watch, owners: &[Value], goal: Goal) -> Result<()> {
    let mut pending: HashSet<_> = owners.iter().map(name).collect();
    let mut last_word = String::new();
    while !pending.is_empty() {
        arena.note_progress(&format!("{} of {} owners are not done{last_word}", pending.len(), owners.len()));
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
    (owners, goal): (&[Value], Goal),
    action: impl Future<Output = Result<()>>,
    verify: impl Future<Output = Result<()>>,
) -> Result<()> {
    let mut watch = arena.admin.watch(&owners[0]).await?;
    let work = async { tokio::try_join!(action, reach(arena, &mut watch, owners, goal)).map(drop) };
    arena.measure(step, work, verify).await
}

/// Measures from the creation of the owners until they are ready, and checks their members.
pub async fn install(arena: &Arena<'_>, owners: &[Value], members: &[Value]) -> Result<()> {
    let create = each(owners, |owner| arena.admin.apply(owner));
    measure(arena, "install", (owners, Goal::Generation(1)), create, arena.admin.expect_present(members)).await
}
