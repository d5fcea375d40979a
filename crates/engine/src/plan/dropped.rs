//! Sorts what a revision does not work on into what it prunes, and what stays until the owner goes.
//!
//! Helm never prunes a hook or `crds/`, and charts rely on it: they render a key only while `lookup` finds none.

use std::collections::HashSet;
use std::sync::Arc;

use super::planner::{Holder, Planner, Rank, Verdict};
use crate::{Desired, Entry, Member, Note, Phase, Readiness, ReconcilePolicy, Step};

impl Desired {
    /// Whether `entry` is known, without a look at its object, to be a hook or of `crds/` that this revision leaves be.
    pub fn is_sure_to_spare(&self, entry: &Entry) -> bool {
        let is_rendered = || self.members.iter().any(|member| member.key == entry.key);
        entry.in_crds_folder == Some(true)
            || (entry.hook.is_some() && (!entry.key.runs_to_completion() || is_rendered()))
    }
}

/// An entry from before hooks and `crds/` were recorded as such leaves it to the object, or in doubt.
fn may_be_hook(entry: &Entry, is_rendered: bool) -> bool {
    is_rendered || entry.hook.is_some() || entry.reconcile_policy != ReconcilePolicy::OnObjectChange
}

impl Planner<'_> {
    pub(super) fn mark_dropped(&mut self, desired: &Desired, due: &[Arc<Member>]) {
        if self.memo.turns.is_empty() && self.inventory.len() <= due.len() {
            return;
        }
        let [rendered, due]: [HashSet<_>; 2] =
            [&desired.members[..], due].map(|members| members.iter().map(|member| &member.key).collect());
        self.memo.is_chart = desired.members.iter().any(|member| member.folder.is_some());
        for key in self.inventory.keys_of(|entry| !due.contains(&entry.key)) {
            let is_rendered = rendered.contains(&key);
            if key.defines_types() || self.inventory.get(&key).is_some_and(|entry| self.may_stay(entry, is_rendered)) {
                self.memo.idle.push((key, is_rendered));
            } else {
                self.inventory.edit(&key, Entry::schedule_deletion);
                self.memo.has_leavers = true;
            }
        }
    }

    pub(super) fn sort_out_idle(&mut self) {
        for (key, is_rendered) in self.memo.idle.clone() {
            let Some(entry) = self.inventory.get(&key).cloned() else { continue };
            // What cannot be looked at now is decided when it can.
            if !self.may_stay(&entry, is_rendered) || self.stays(&entry, is_rendered) == Ok(false) {
                self.inventory.edit(&key, Entry::schedule_deletion);
            }
            match self.inventory.get(&key).is_some_and(Entry::is_wanted) {
                // The waves of deletion were laid out without it.
                false if entry.is_wanted() => (self.memo.has_leavers, self.memo.unguarded) = (true, Default::default()),
                false => self.memo.has_leavers = true,
                // Wanted again, it may be due.
                true if !entry.is_wanted() => self.memo.keep_for(None),
                true => {}
            }
        }
    }

    /// Lets a dropped CRD that is being deleted anyway go before its turn. The waves may be waiting for its successor.
    pub(super) fn unblock_dropped(&mut self) {
        let idle = self.memo.idle.iter().filter_map(|(key, _)| self.inventory.get(key));
        let dropped = idle.filter(|entry| !entry.is_wanted() && entry.key.defines_types());
        for (key, version) in dropped.map(|entry| (entry.key.clone(), entry.version.clone())).collect::<Vec<_>>() {
            let Ok(Some(live)) = self.look(&key, &version) else { continue };
            if live.terminating
                && live.has_type_finalizer
                && let Ok(holder) = self.holder(&key, live)
                && self.is_held(&key, live, &holder)
            {
                self.attempt(&key, Rank::Prepare, Step::Unblock { key: key.clone(), version, live: live.clone() });
            }
        }
    }

    fn is_of_crds(&self, entry: &Entry) -> bool {
        entry.in_crds_folder.unwrap_or(self.memo.is_chart && entry.key.is_crd())
    }

    fn may_stay(&self, entry: &Entry, is_rendered: bool) -> bool {
        let is_let_go = !is_rendered && entry.delete_policy.keeps_when_pruned();
        !is_let_go && (may_be_hook(entry, is_rendered) || self.is_of_crds(entry))
    }

    fn stays(&mut self, entry: &Entry, is_rendered: bool) -> Verdict<bool> {
        let (key, is_of_crds) = (&entry.key, self.is_of_crds(entry));
        if entry.has_run() {
            return Ok(is_rendered);
        }
        let Some(live) = self.look(key, &entry.version)?.filter(|live| !live.terminating) else { return Ok(false) };
        let holder = self.holder(key, live)?;
        let is_hook = is_rendered || entry.hook.is_some() || (may_be_hook(entry, is_rendered) && live.is_helm_hook);
        if !matches!(holder, Holder::Us) || !(is_hook || is_of_crds) || (live.outcome.is_some() && !is_rendered) {
            return Ok(false);
        }
        if live.outcome == Some(Readiness::Failed) {
            self.notes.push(Note::Warning(format!("{key} has failed, and this revision does not run it again")));
        }
        self.inventory.edit(key, |entry| {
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
