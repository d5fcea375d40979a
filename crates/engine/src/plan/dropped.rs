//! Sorts what a revision does not work on into what it prunes, and what stays until the owner goes.
//!
//! Helm never prunes a hook or `crds/`, and charts rely on it: they render a key only while `lookup` finds none.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Holder, Note, Planner, Verdict};
use crate::{Desired, Entry, Member, Phase, Readiness, ReconcilePolicy};

impl Desired {
    /// Whether `entry` is known, without a look at its object, to be a hook or of `crds/` that this revision leaves be.
    pub fn is_sure_to_spare(&self, entry: &Entry) -> bool {
        let is_rendered = || self.members.iter().any(|member| member.key == entry.key);
        entry.in_crds_folder == Some(true)
            || (entry.hook.is_some() && (!entry.key.runs_to_completion() || is_rendered()))
    }
}

impl Planner<'_> {
    pub(super) fn mark_dropped(&mut self, desired: &Desired, due: &[Arc<Member>]) {
        if self.turns.is_empty() && self.inventory.len() <= due.len() {
            return;
        }
        let [rendered, due]: [HashSet<_>; 2] =
            [&desired.members[..], due].map(|members| members.iter().map(|member| &member.key).collect());
        let is_chart = desired.members.iter().any(|member| member.folder.is_some());
        let idle: Vec<_> = self.inventory.iter().filter(|entry| !due.contains(&entry.key)).cloned().collect();
        for entry in idle {
            // What cannot be looked at now is decided when it can.
            if self.stays(&entry, rendered.contains(&entry.key), is_chart) == Ok(false) {
                self.update_entry(&entry.key, Entry::schedule_deletion);
            }
        }
    }

    fn stays(&mut self, entry: &Entry, is_rendered: bool, is_chart: bool) -> Verdict<bool> {
        let key = &entry.key;
        // An entry from before hooks and `crds/` were recorded as such leaves it to the object, or in doubt.
        let may_be_hook =
            is_rendered || entry.hook.is_some() || entry.reconcile_policy != ReconcilePolicy::OnObjectChange;
        let is_of_crds = entry.in_crds_folder.unwrap_or(is_chart && key.is_crd());
        let is_let_go = !is_rendered && entry.delete_policy.keeps_when_pruned();
        if is_let_go || !(may_be_hook || is_of_crds) {
            return Ok(false);
        } else if entry.has_run() {
            return Ok(is_rendered);
        }
        let Some(live) = self.look(key, &entry.version)?.filter(|live| !live.terminating) else { return Ok(false) };
        let holder = self.holder(key, live)?;
        let is_hook = is_rendered || entry.hook.is_some() || (may_be_hook && live.is_helm_hook);
        if !matches!(holder, Holder::Us) || !(is_hook || is_of_crds) || (live.outcome.is_some() && !is_rendered) {
            return Ok(false);
        }
        if live.outcome == Some(Readiness::Failed) {
            self.notes.push(Note::Warning(format!("{key} has failed, and this revision does not run it again")));
        }
        self.update_entry(key, |entry| {
            // An earlier revision may have dropped it, and not come as far as pruning it.
            if !entry.is_wanted() {
                entry.digest = live.digest.clone().unwrap_or_default();
                entry.start_over();
            }
            if !key.runs_to_completion() {
                entry.enter(Phase::Ready, Some(Readiness::Current));
            }
        });
        Ok(true)
    }
}
