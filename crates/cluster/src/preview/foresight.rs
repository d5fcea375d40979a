//! Refuses a revision before its first write, if dry runs show that it could only be delivered in part.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use tidewright_engine::{
    Desired, Entry, Goal, Inventory, Mask, Member, ObjectKey, Phase, Situation, Stage, Wait, backoff,
};

use super::lifting::{self, Unfinished};
use super::rehearsal::Rehearsal;
use crate::Target;

/// What one owner remembers of the revisions that it was offered.
#[derive(Default)]
pub(crate) struct Foresight {
    /// The members of the last revision that was let through.
    passed: Arc<[Arc<Member>]>,
    refused: Option<Box<Refused>>,
}

pub(crate) struct Refused {
    pub wait: Wait,
    pub retry_at: Timestamp,
    /// Of the manifests and objects that it was refused for.
    circumstances: u64,
    count: u32,
}

fn entry_of<'a>(member: &Member, inventory: &'a Inventory) -> Option<&'a Entry> {
    inventory.get(&member.key).filter(|entry| entry.digest == member.digest)
}

/// The members that the revision works on, without the turns at a shared object that are over.
fn ahead(desired: &Desired, inventory: &Inventory) -> Vec<Arc<Member>> {
    let due = desired.due(inventory);
    let turns = due.iter().enumerate().filter(|(_, member)| entry_of(member, inventory).is_some());
    let turns: HashMap<_, _> = turns.map(|(at, member)| (&member.key, at)).collect();
    let ahead = due.iter().enumerate().filter(|(at, member)| turns.get(&member.key).is_none_or(|turn| at >= turn));
    ahead.map(|(_, member)| member.clone()).collect()
}

impl Foresight {
    /// Whether `desired` brings a manifest that `inventory` has not taken on.
    pub fn is_due(&mut self, desired: &Desired, inventory: &Inventory) -> bool {
        let is_same = |(a, b): (&Arc<Member>, &Arc<Member>)| a.key == b.key && a.digest == b.digest;
        let has_passed =
            self.passed.len() == desired.members.len() && self.passed.iter().zip(&*desired.members).all(is_same);
        let is_due = !has_passed && {
            let due = desired.due(inventory);
            let known: HashSet<_> = due.iter().filter_map(|member| Some(&entry_of(member, inventory)?.key)).collect();
            due.iter().any(|member| !known.contains(&member.key))
        };
        if !is_due {
            self.let_through(desired);
        }
        is_due
    }

    pub fn forget_refusal(&mut self) {
        self.refused = None;
    }

    fn let_through(&mut self, desired: &Desired) {
        self.passed.clone_from(&desired.members);
        self.refused = None;
    }

    /// `before` has not taken the revision on, and has seen the objects that are new to it.
    pub async fn check(
        &mut self,
        target: &Target,
        desired: &Desired,
        before: &Situation,
        mask: &Mask,
        now: Timestamp,
    ) -> Option<&Refused> {
        let inventory = before.inventory();
        let members = ahead(desired, inventory);
        let suspects = self.suspects(&members, before);
        let circumstances = circumstances(desired, &suspects, before);
        let earlier = self.refused.take().filter(|earlier| earlier.circumstances == circumstances);
        if earlier.as_ref().is_some_and(|earlier| now < earlier.retry_at) {
            self.refused = earlier;
            return self.refused.as_deref();
        }
        let mut refusals = Vec::new();
        if !suspects.is_empty() {
            let rehearsal = Rehearsal::new(target, Goal::Deliver(desired), before.without_history(now), mask);
            refusals = Box::pin(rehearsal.refusals(suspects)).await;
        }
        let is_finished = |entry: &Entry| matches!(entry.phase, Phase::Ready | Phase::Completed);
        let unfinished = members.iter().filter(|member| !entry_of(member, inventory).is_some_and(is_finished));
        let unfinished: Vec<_> =
            unfinished.map(|member| Unfinished { member, is_new: inventory.get(&member.key).is_none() }).collect();
        refusals.retain(|refusal| lifting::is_final(refusal, &unfinished, &desired.members));
        if refusals.is_empty() {
            self.let_through(desired);
            return None;
        }
        let mut on: Vec<_> = refusals.into_iter().map(|refusal| refusal.blocker).collect();
        on.sort_by(|a, b| (b.trouble, &a.key).cmp(&(a.trouble, &b.key)));
        let count = earlier.map_or(0, |earlier| earlier.count + 1);
        let pause = backoff(Duration::from_millis(500), count, Duration::from_secs(60));
        let (wait, retry_at) = (Wait { stage: Stage::Checks, on }, now.checked_add(pause).unwrap_or(now));
        Some(self.refused.insert(Box::new(Refused { wait, retry_at, circumstances, count })))
    }

    /// The members whose writes are worth a dry run.
    fn suspects(&self, members: &[Arc<Member>], before: &Situation) -> HashSet<ObjectKey> {
        let inventory = before.inventory();
        let is_written = |entry: &Entry| entry.is_delivered() || entry.is_purged();
        let writes: Vec<_> =
            members.iter().filter(|member| !entry_of(member, inventory).is_some_and(is_written)).collect();
        // A write that is alone leaves nothing half done.
        if writes.len() < 2 {
            return HashSet::new();
        }
        let is_installed = inventory.iter().any(Entry::is_delivered);
        let delivered = self.passed.iter().filter(|member| entry_of(member, inventory).is_some_and(is_written));
        let delivered: HashMap<_, _> = delivered.map(|member| (&member.key, member)).collect();
        let is_suspect = |member: &&Arc<Member>| match delivered.get(&member.key) {
            Some(earlier) => refusable_part(earlier.body()) != refusable_part(member.body()),
            None => is_installed || before.live(&member.key).is_some(),
        };
        writes.into_iter().filter(is_suspect).map(|member| member.key.clone()).collect()
    }
}

fn circumstances(desired: &Desired, suspects: &HashSet<ObjectKey>, before: &Situation) -> u64 {
    let mut hasher = DefaultHasher::new();
    for member in desired.members.iter() {
        (&member.key, &member.digest, member.recreate_on_immutable, member.update as u8).hash(&mut hasher);
        if let Some(live) = before.live(&member.key).filter(|_| suspects.contains(&member.key)) {
            (&live.uid, &live.version, live.terminating).hash(&mut hasher);
        }
    }
    hasher.finish()
}

/// The manifest without the values that Kubernetes lets change to any other.
fn refusable_part(mut manifest: Value) -> Value {
    let is_label_value = |text: &str| {
        let is_inner = |c: char| "-_.".contains(c);
        text.len() <= 63
            && text.trim_matches(is_inner) == text
            && text.chars().all(|c| c.is_ascii_alphanumeric() || is_inner(c))
    };
    let has_free_data = manifest["apiVersion"] == "v1"
        && manifest["immutable"] != true
        && manifest["type"].as_str().is_none_or(|kind| kind == "Opaque");
    let mut blank = |pointer: &str, is_free: &dyn Fn(&str) -> bool| {
        let values = manifest.pointer_mut(pointer).and_then(Value::as_object_mut).into_iter().flatten();
        values.filter(|(_, value)| value.as_str().is_some_and(is_free)).for_each(|(_, value)| *value = Value::from(""));
    };
    blank("/metadata/annotations", &|_| true);
    blank("/metadata/labels", &is_label_value);
    blank("/data", &|_| has_free_data);
    manifest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_new_value_of_a_label_an_annotation_or_mutable_data_is_beyond_suspicion() {
        let manifest = json!({"apiVersion": "v1", "metadata": {"labels": {"a": "1"}, "annotations": {"a": "1"}},
                              "data": {"a": "1"}, "immutable": false, "type": "Opaque"});
        let is_suspect = |from: &Value, pointer: &str, value: Value| {
            let mut changed = from.clone();
            *changed.pointer_mut(pointer).unwrap() = value;
            refusable_part(changed) != refusable_part(from.clone())
        };
        for pointer in ["/metadata/labels/a", "/metadata/annotations/a", "/data/a"] {
            assert!(!is_suspect(&manifest, pointer, json!("1.2-b")), "{pointer}");
        }
        assert!(is_suspect(&manifest, "/metadata/labels/a", json!("1.2+b")));
        assert!(is_suspect(&manifest, "/data", json!({"b?": "1"})));
        assert!(is_suspect(&manifest, "/type", json!("other")));
        let mut frozen = manifest.clone();
        frozen["immutable"] = json!(true);
        assert!(is_suspect(&frozen, "/data/a", json!("2")));
    }
}
