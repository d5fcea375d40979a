//! Deletes or lets go of members, wave by wave.

use std::collections::HashSet;
use std::sync::Arc;

use super::leaver::{Leaver, Occasion, in_order, put_orphans_after_their_types};
use super::planner::{Holder, Planner, Progress, Rank, Verdict, wait_for};
use super::restraint::SPARED;
use crate::{Blocker, Entry, Live, ObjectKey, Stage, Step, Trouble};

impl<'a> Planner<'a> {
    pub(super) fn prune(&mut self) -> Progress {
        if self.memo.has_leavers {
            self.remove_unguarded(Occasion::Prune)?;
            self.remove(|entry| !entry.is_wanted(), Occasion::Prune)?;
            self.memo.has_leavers = false;
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, leaves: impl Fn(&Entry) -> bool, occasion: Occasion) -> Progress {
        let mut keys = self.inventory.keys_of(leaves);
        keys.iter().for_each(|key| self.inventory.edit(key, Entry::schedule_deletion));
        keys.retain(|key| self.settings.record_namespace.as_ref() != Some(key));
        let wanted = self.inventory.iter().filter(|entry| entry.is_wanted());
        let mut leavers = self.look_at(&keys, occasion, &wanted.filter_map(|entry| entry.uid.clone()).collect())?;
        self.spare_types_of_orphans(&mut leavers);
        self.await_users(&leavers, occasion != Occasion::Prune)?;
        if occasion != Occasion::Prune && self.settings.marks.scheme.unmarks_orphans {
            put_orphans_after_their_types(&mut leavers);
        }

        let own_types = self.own_types();
        let has_types = leavers.iter().any(|leaver| !leaver.entry.managed_types.is_empty());
        let is_guarded = has_types || (occasion != Occasion::Prune && !own_types.is_empty());
        let groups: Vec<_> = in_order(leavers, &own_types).collect();
        let is_plain = |group: &[Leaver]| !is_guarded && group.iter().all(|leaver| !leaver.entry.key.is_container());
        let unguarded = groups.iter().take_while(|(_, group)| is_plain(group));
        self.memo.unguarded =
            unguarded.map(|(wave, group)| (*wave, group.iter().map(|it| it.entry.key.clone()).collect())).collect();
        groups.first().map_or(Ok(()), |(wave, group)| self.remove_group(*wave, group))
    }

    /// Goes on with the waves that an earlier plan has laid out, without a look at the others.
    pub(super) fn remove_unguarded(&mut self, occasion: Occasion) -> Progress {
        while let Some((wave, mut keys)) = self.memo.unguarded.pop_front() {
            keys.retain(|key| self.inventory.get(key).is_some_and(|entry| !entry.is_wanted()));
            // An object that has taken a leaver's place may be a wanted member under another name.
            let is_replaced = |key: &ObjectKey| {
                let recorded = self.inventory.get(key).and_then(|entry| entry.uid.as_ref());
                self.observed.live(key).is_some_and(|live| Some(&live.uid) != recorded)
            };
            if keys.iter().any(is_replaced)
                || !(occasion == Occasion::Prune || self.settings.additional_types.is_empty())
            {
                break;
            }
            let progress = self.look_at(&keys, occasion, &HashSet::new()).and_then(|it| self.remove_group(wave, &it));
            progress.inspect_err(|_| self.memo.unguarded.push_front((wave, keys)))?;
        }
        self.memo.unguarded.clear();
        Ok(())
    }

    /// Those of `keys` that there is still something to do for, once all have been read.
    fn look_at(
        &mut self,
        keys: &[ObjectKey],
        occasion: Occasion,
        wanted_uids: &HashSet<Arc<str>>,
    ) -> Result<Vec<Leaver<'a>>, crate::Next> {
        let mut leavers = Vec::new();
        for key in keys {
            let Some(entry) = self.inventory.get(key).cloned() else { continue };
            let leaver = Leaver {
                keep: occasion.keeps(entry.delete_policy),
                entry,
                is_spared: false,
                live: Ok(None),
                holds_leavers: false,
                awaits_its_type: false,
            };
            let Some(mut leaver) = self.still_ours(leaver, wanted_uids) else { continue };
            // The inventory may be older than a wish on the object or its owner. The object's own overrules its owner's.
            if let Ok(Some(live)) = leaver.live {
                leaver.keep |= occasion.keeps(live.wish.map_or(self.settings.delete, |wish| wish.policy));
            }
            leaver.is_spared = !leaver.keep && occasion == Occasion::Prune && self.spares_dropped(key);
            leaver.keep |= leaver.is_spared;
            leavers.push(leaver);
        }
        if self.steps.iter().any(|(rank, _)| *rank == Rank::Look) {
            wait_for(Stage::Checks, leavers.iter().filter_map(|leaver| leaver.live.clone().err()).collect())?;
        }
        Ok(leavers)
    }

    fn remove_group(&mut self, wave: i16, group: &[Leaver<'a>]) -> Progress {
        wait_for(Stage::Delete(wave), group.iter().filter_map(|leaver| self.remove_one(leaver).err()).collect())
    }

    /// Drops the entry if its object is gone or no longer ours.
    fn still_ours(&mut self, mut leaver: Leaver<'a>, wanted_uids: &HashSet<Arc<str>>) -> Option<Leaver<'a>> {
        let Entry { key, version, .. } = &leaver.entry;
        if leaver.keep && !self.settings.marks.scheme.unmarks_orphans && !key.defines_types() {
            return Some(leaver);
        }
        let live = match self.look(key, version) {
            Ok(Some(live)) => live,
            Ok(None) => {
                self.inventory.remove(key);
                return None;
            }
            Err(blocker) => return Some(Leaver { live: Err(blocker), ..leaver }),
        };
        // One object can be served under two groups, so a wanted member may have this UID.
        let is_wanted = wanted_uids.contains(&live.uid);
        match self.holder(key, live) {
            Err(blocker) => return Some(Leaver { live: Err(blocker), ..leaver }),
            Ok(Holder::Us) if !is_wanted => {}
            Ok(_) if !is_wanted && self.has_remnants(&leaver.entry, live) => {
                (leaver.entry.managed_types, leaver.keep) = (Vec::new(), true);
            }
            Ok(_) => {
                self.inventory.leave_behind(key);
                return None;
            }
        }
        Some(Leaver { live: Ok(Some(live)), ..leaver })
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

    fn remove_one(&mut self, leaver: &Leaver<'a>) -> Verdict {
        let Entry { key, version, .. } = &leaver.entry;
        if leaver.awaits_its_type {
            return Err(Blocker::new(key, "is kept, and waits until its type has been let go", Trouble::None));
        }
        let (key_, version) = (key.clone(), version.clone());
        let rank = Rank::Write(key.delete_rank());
        let live = match leaver.live.clone()? {
            Some(live) if !leaver.keep => live,
            live => return Err(self.release(&leaver.entry, live, leaver.is_spared.then(|| SPARED.to_owned()))),
        };
        if live.terminating && live.has_type_finalizer {
            return Err(self.attempt(key, rank, Step::Unblock { key: key_, version, live: live.clone() }));
        }
        if live.terminating {
            return Err(Blocker::new(key, live.health.detail(self.now), Trouble::None));
        }
        if key.defines_types() {
            self.await_last_instances(&leaver.entry)?;
        } else if key.is_namespace()
            && let Some(reason) = self.reason_to_keep_namespace(leaver)?
        {
            return Err(self.release(&leaver.entry, Some(live), Some(reason)));
        }
        Err(self.attempt(key, rank, Step::Delete { key: key_, version, live: live.clone() }))
    }

    fn release(&mut self, entry: &Entry, live: Option<&Arc<Live>>, reason: Option<String>) -> Blocker {
        let live = live.filter(|live| self.settings.marks.scheme.unmarks_orphans || live.has_type_finalizer).cloned();
        let step = Step::Release { key: entry.key.clone(), version: entry.version.clone(), live, reason };
        self.attempt(&entry.key, Rank::Prepare, step)
    }
}
