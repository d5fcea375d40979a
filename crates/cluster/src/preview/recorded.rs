//! What a plan learns from the inventory and not from any object: hooks that only run again, and changed policies.

use std::collections::HashMap;

use tidewright_engine::{Desired, Inventory, Stage};

use super::{Change, Preview, Verb};

pub(super) fn compare(preview: &mut Preview, desired: &Desired, inventory: &Inventory) {
    let due = desired.due(inventory);
    // An entry stands for the last of the members that share its object.
    let last_turns: HashMap<_, _> = due.iter().map(|member| (&member.key, member)).collect();
    let places: HashMap<_, _> = preview.changes.iter().enumerate().rev().map(|(at, it)| (it.key.clone(), at)).collect();
    let mut added = Vec::new();
    for member in due.iter().filter(|member| std::sync::Arc::ptr_eq(member, last_turns[&member.key])) {
        let Some(entry) = inventory.get(&member.key) else { continue };
        let policy = (entry.is_wanted() && entry.delete_policy != member.delete)
            .then(|| format!("changes its delete policy from {:?} to {:?}", entry.delete_policy, member.delete));
        let Some(change) = places.get(&member.key).map(|at| &mut preview.changes[*at]) else {
            let change =
                || Change::new(&member.key, member.version.clone(), Stage::Apply(member.apply_order), Verb::Update);
            added.extend(policy.map(|policy| Change { detail: Some(policy), ..change() }));
            continue;
        };
        change.is_rerun = change.detail.is_none()
            && matches!(change.verb, Verb::Create | Verb::Update | Verb::Recreate)
            && entry.had_other_manifest(member) == Some(false);
        let rerun = change.is_rerun.then(|| "is a hook that runs with an unchanged manifest".to_owned());
        change.detail =
            [change.detail.take(), rerun, policy].into_iter().flatten().reduce(|a, b| format!("{a}; it {b}"));
    }
    preview.unchanged = preview.unchanged.saturating_sub(added.len());
    let is_later = |other: &Change, change: &Change| match (other.stage, change.stage) {
        (Stage::Apply(theirs), Stage::Apply(ours)) => theirs > ours,
        (stage, _) => matches!(stage, Stage::Delete(_)),
    };
    let mut others = std::mem::take(&mut preview.changes).into_iter().peekable();
    for change in added {
        preview.changes.extend(std::iter::from_fn(|| others.next_if(|other| !is_later(other, &change))));
        preview.changes.push(change);
    }
    preview.changes.extend(others);
}
