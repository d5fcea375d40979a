//! Pruning, and the deletion of a whole owner.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::{Blocker, Holder, Next, Planner, Progress, Rank, Stage, Trouble, Verdict, wait_for};
use crate::{Desired, Entry, Live, ManagedType, Member, ObjectKey, Phase, ReconcilePolicy, Step};

/// An entry on its way out.
pub(super) struct Leaver<'a> {
    pub entry: Entry,
    pub keep: bool,
    /// Absent for an object that is kept and has no marks to remove, which needs no look.
    pub live: Verdict<Option<&'a Arc<Live>>>,
}

impl<'a> Planner<'a> {
    pub(super) fn prune(&mut self) -> Progress {
        self.remove(|entry| (!entry.is_wanted()).then(|| entry.delete_policy.keeps_when_pruned()), false)
    }

    /// Lets a dropped CRD that is being deleted anyway go before its turn. The waves may be waiting for its successor.
    pub(super) fn unblock_dropped(&mut self) {
        let dropped = self.inventory.iter().filter(|entry| !entry.is_wanted() && entry.key.defines_types());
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

    /// Hooks stay in the inventory until the end, which is how a restart knows that they have run.
    pub(super) fn tear_down(&mut self, last: Option<&Desired>, keep_all: bool) -> Progress {
        let keeps = |entry: &Entry| keep_all || entry.delete_policy.keeps_when_owner_goes();
        // Delete hooks clean up after the members, which may mean destroying them.
        let runs_hooks = !keep_all && !self.settings.delete.keeps_when_owner_goes();
        let (pre, post) =
            last.filter(|_| runs_hooks).map_or((&[][..], &[][..]), |last| (&last.pre_delete, &last.post_delete));
        if self.inventory.iter().any(Entry::is_wanted) && !(pre.is_empty() && post.is_empty()) {
            let mut hooks: HashSet<_> = pre.iter().chain(post).map(|hook| hook.key.clone()).collect();
            if post.iter().any(|hook| hook.hook.is_some()) {
                hooks.extend(self.left_for_post_delete_hooks());
            }
            let homes: HashSet<_> =
                hooks.iter().filter_map(|key| key.namespace.as_deref()).map(ObjectKey::of_namespace).collect();
            let stays = |entry: &Entry| hooks.contains(&entry.key) || homes.contains(&entry.key);
            let has_members = self.inventory.iter().any(|entry| entry.is_wanted() && !stays(entry));
            if has_members || (self.inventory.iter().all(stays) && self.is_before_end_of(pre, post)) {
                self.run_hooks(pre)?;
                // Recorded now, or the next pass could not tell that the deletion is past its pre-delete hooks.
                self.admit_hooks(post)?;
            }
            self.remove(|entry| (!stays(entry)).then(|| keeps(entry)), true)?;
            self.run_hooks(post)?;
        }
        self.remove(|entry| Some(keeps(entry)), true)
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

    fn own_types(&self) -> Vec<ManagedType> {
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
        self.apply_waves(hooks, true)
    }

    /// `fate` says of each entry whether it leaves, and if so, whether its object is kept.
    fn remove(&mut self, fate: impl Fn(&Entry) -> Option<bool>, is_teardown: bool) -> Progress {
        let mut leaving = Vec::new();
        for entry in self.inventory.iter_mut() {
            if let Some(keep) = fate(entry) {
                entry.schedule_deletion();
                leaving.push((entry.clone(), keep));
            }
        }
        if leaving.is_empty() && !is_teardown {
            return Ok(());
        }
        let wanted_uids: HashSet<_> =
            self.inventory.iter().filter(|entry| entry.is_wanted()).filter_map(|entry| entry.uid.clone()).collect();
        let mut leavers: Vec<_> =
            leaving.into_iter().filter_map(|(entry, keep)| self.still_ours(entry, keep, &wanted_uids)).collect();
        // The inventory may be older than a wish on the object or its owner. The object's own overrules its owner's.
        for leaver in &mut leavers {
            if let Ok(Some(live)) = leaver.live {
                let policy = live.wish.map_or(self.settings.delete, |wish| wish.policy);
                leaver.keep |= if is_teardown { policy.keeps_when_owner_goes() } else { policy.keeps_when_pruned() };
            }
        }
        if self.steps.iter().any(|(rank, _)| *rank == Rank::Look) {
            return wait_for(Stage::Checks, leavers.into_iter().filter_map(|leaver| leaver.live.err()).collect());
        }
        self.spare_types_of_orphans(&mut leavers);
        self.await_users(&leavers, is_teardown)?;

        let mut waves = BTreeMap::<i16, Vec<&Leaver>>::new();
        for leaver in &leavers {
            waves.entry(delete_wave(leaver, &leavers)).or_default().push(leaver);
        }
        let Some((order, wave)) = waves.pop_first() else { return Ok(()) };
        // Instances go while their controller and webhooks still run.
        let own_types = self.own_types();
        let (instances, others): (Vec<_>, Vec<_>) = wave
            .into_iter()
            .partition(|leaver| ManagedType::covers(&own_types, &leaver.entry.key, &leaver.entry.version));
        let stage = if instances.is_empty() { others } else { instances };
        let blockers = stage.into_iter().filter_map(|leaver| self.remove_one(leaver, &leavers).err()).collect();
        wait_for(Stage::Delete(order), blockers)
    }

    /// Drops the entry if its object is gone or no longer ours.
    fn still_ours(&mut self, entry: Entry, keep: bool, wanted_uids: &HashSet<Arc<str>>) -> Option<Leaver<'a>> {
        if keep && !self.settings.marks.scheme.unmarks_orphans && !entry.key.defines_types() {
            return Some(Leaver { entry, keep, live: Ok(None) });
        }
        let live = match self.look(&entry.key, &entry.version) {
            Ok(Some(live)) => live,
            Ok(None) => {
                self.inventory.remove(&entry.key);
                return None;
            }
            Err(blocker) => return Some(Leaver { entry, keep, live: Err(blocker) }),
        };
        match self.holder(&entry.key, live) {
            // One object can be served under two groups, so a wanted member may have this UID.
            Ok(Holder::Us) if !wanted_uids.contains(&live.uid) => Some(Leaver { entry, keep, live: Ok(Some(live)) }),
            Ok(Holder::Nobody | Holder::Other(_))
                if self.has_remnants(&entry, live) && !wanted_uids.contains(&live.uid) =>
            {
                Some(Leaver { entry: Entry { managed_types: Vec::new(), ..entry }, keep: true, live: Ok(Some(live)) })
            }
            Ok(Holder::Us | Holder::Nobody | Holder::Other(_)) => {
                self.inventory.leave_behind(&entry.key);
                None
            }
            Err(blocker) => Some(Leaver { entry, keep, live: Err(blocker) }),
        }
    }

    /// Whether an object that is no longer ours still has a mark of ours that would harm it: a reference lets the
    /// garbage collector delete it with its former owner, and a finalizer that nobody lifts keeps it from ever going.
    fn has_remnants(&self, entry: &Entry, live: &Live) -> bool {
        let marks = &self.settings.marks;
        match &live.holder {
            Some(claim) => marks.is_ours(claim) && (marks.scheme.unmarks_orphans || live.has_type_finalizer),
            None if live.has_type_finalizer => entry.uid.as_ref() == Some(&live.uid),
            None => live.stray_link.as_ref().is_some_and(|uid| marks.links_to(uid)),
        }
    }

    fn remove_one(&mut self, leaver: &Leaver<'a>, leavers: &[Leaver]) -> Verdict {
        let Entry { key, version, .. } = &leaver.entry;
        let (key_, version) = (key.clone(), version.clone());
        let rank = Rank::Write(key.delete_rank());
        let live = match leaver.live.clone()? {
            Some(live) if !leaver.keep => live,
            live => return Err(self.release(&leaver.entry, live, None)),
        };
        if live.terminating && live.has_type_finalizer {
            return Err(self.attempt(key, rank, Step::Unblock { key: key_, version, live: live.clone() }));
        }
        if live.terminating {
            return Err(Blocker::new(key, &live.health.detail, Trouble::None));
        }
        if key.defines_types() {
            self.await_last_instances(&leaver.entry)?;
        } else if key.is_namespace()
            && let Some(reason) = self.reason_to_keep_namespace(&leaver.entry, leavers)?
        {
            return Err(self.release(&leaver.entry, Some(live), Some(format!("{key} was kept: {reason}"))));
        }
        Err(self.attempt(key, rank, Step::Delete { key: key_, version, live: live.clone() }))
    }

    fn release(&mut self, entry: &Entry, live: Option<&Arc<Live>>, warning: Option<String>) -> Blocker {
        let live = live.filter(|live| self.settings.marks.scheme.unmarks_orphans || live.has_type_finalizer).cloned();
        let step = Step::Release { key: entry.key.clone(), version: entry.version.clone(), live, warning };
        self.attempt(&entry.key, Rank::Prepare, step)
    }
}

/// Entries from different revisions were never checked against each other, so a container may be due before its contents.
fn delete_wave(leaver: &Leaver, leavers: &[Leaver]) -> i16 {
    let container = &leaver.entry;
    if !container.key.is_container() {
        return container.delete_order;
    }
    let holds = |entry: &Entry| {
        (container.key.is_namespace() && entry.key.namespace.as_ref() == Some(&container.key.name))
            || ManagedType::covers(&container.managed_types, &entry.key, &entry.version)
    };
    let contents = leavers.iter().map(|other| &other.entry).filter(|entry| holds(entry));
    contents.map(|entry| entry.delete_order).fold(container.delete_order, i16::max)
}
