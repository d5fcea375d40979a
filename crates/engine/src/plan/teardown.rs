//! The deletion of a whole owner, between its delete hooks.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::agenda::Agenda;
use super::leaver::Occasion;
use super::planner::{Planner, Progress};
use crate::{Desired, Entry, ManagedType, Member, Next, ObjectKey, Phase, ReconcilePolicy};

impl Planner<'_> {
    /// Hooks stay in the inventory until the end, which is how a restart knows that they have run.
    pub(super) fn tear_down(&mut self, last: Option<&Desired>, keep_all: bool) -> Progress {
        let occasion = Occasion::Teardown { keep_all };
        self.remove_unguarded(occasion)?;
        // Delete hooks clean up after the members, which may mean destroying them.
        let runs_hooks = !keep_all && !self.settings.delete.keeps_when_owner_goes();
        let (pre, post) =
            last.filter(|_| runs_hooks).map_or((&[][..], &[][..]), |last| (&last.pre_delete, &last.post_delete));
        if self.inventory.iter().any(Entry::is_wanted) && !(pre.is_empty() && post.is_empty()) {
            let mut hooks: HashSet<_> = pre.iter().chain(post).map(|hook| hook.key.clone()).collect();
            if post.iter().any(|hook| hook.hook.is_some()) {
                hooks.extend(self.left_for_post_delete_hooks());
            }
            let homes = hooks.iter().filter_map(|key| key.namespace.as_deref()).map(ObjectKey::of_namespace);
            let homes: HashSet<_> = homes.chain(self.settings.record_namespace.clone()).collect();
            let stays = |entry: &Entry| hooks.contains(&entry.key) || homes.contains(&entry.key);
            let has_members = self.inventory.iter().any(|entry| entry.is_wanted() && !stays(entry));
            if has_members || (self.inventory.iter().all(stays) && self.is_before_end_of(pre, post)) {
                self.run_hooks(pre)?;
                // Recorded now, or the next pass could not tell that the deletion is past its pre-delete hooks.
                self.admit_hooks(post)?;
            }
            self.remove(|entry| !stays(entry), occasion)?;
            self.run_hooks(post)?;
        }
        self.remove(|_| true, occasion)
    }

    /// Helm deletes neither hooks nor `crds/`, so a post-delete hook may count on them. Instances cannot wait: their
    /// controller goes before.
    fn left_for_post_delete_hooks(&self) -> Vec<ObjectKey> {
        let own_types = self.own_types();
        let is_left = |entry: &&Entry| {
            let may_be_hook = entry.hook.is_some() || entry.reconcile_policy != ReconcilePolicy::OnObjectChange;
            (may_be_hook || entry.in_crds_folder.unwrap_or(entry.key.is_crd()))
                && !entry.key.runs_to_completion()
                && !ManagedType::covers(&own_types, &entry.key, &entry.version)
        };
        self.inventory.iter().filter(is_left).map(|entry| entry.key.clone()).collect()
    }

    pub(super) fn own_types(&self) -> Vec<ManagedType> {
        let provided = self.inventory.iter().flat_map(|entry| &entry.managed_types);
        provided.chain(&self.settings.additional_types).cloned().collect()
    }

    /// For a set of nothing but hooks, in which no member shows how far the deletion has come.
    fn is_before_end_of(&self, pre: &[Arc<Member>], post: &[Arc<Member>]) -> bool {
        let entry_of = |hook: &Arc<Member>| self.inventory.get(&hook.key).filter(|entry| entry.digest == hook.digest);
        let has_run = |entry: &Entry| matches!(entry.phase, Phase::Ready | Phase::Completed);
        let last_turns: HashMap<_, _> = pre.iter().map(|hook| (&hook.key, hook)).collect();
        post.iter().all(|hook| entry_of(hook).is_none())
            && !last_turns.values().all(|hook| entry_of(hook).is_some_and(has_run))
    }

    fn admit_hooks(&mut self, hooks: &[Arc<Member>]) -> Progress {
        if hooks.is_empty() {
            return Ok(());
        }
        self.admit(hooks).map_err(|next| match next {
            Next::Refused(wait) => Next::Wait(wait),
            next => next,
        })
    }

    fn run_hooks(&mut self, hooks: &[Arc<Member>]) -> Progress {
        self.admit_hooks(hooks)?;
        self.apply_waves(&mut Agenda::new(hooks.into()), true)
    }
}
