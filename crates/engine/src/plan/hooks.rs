//! Which of a chart's hooks run in a revision, and how members that share an object take their turns.

use std::collections::HashSet;
use std::sync::Arc;

use super::planner::{Planner, Verdict};
use crate::{Blocker, Desired, Entry, Inventory, Live, Member, Phase, Readiness, Trouble};

impl Desired {
    /// The members that this revision works on. The others are hooks that rest: they are neither written nor pruned.
    pub fn due(&self, inventory: &Inventory) -> Arc<[Arc<Member>]> {
        let skips = self.settings.skips_hooks;
        let may_rest = |member: &Member| {
            (skips && member.hook.is_some()) || (self.settings.is_upgrade && member.is_install_hook())
        };
        if !self.members.iter().any(|member| may_rest(member)) {
            return self.members.clone();
        }
        // An install records all its hooks before it starts. So one without an entry first appears in an upgrade.
        let mut reached = HashSet::new();
        let mut is_owed = |member: &'_ Member| match inventory.get(&member.key) {
            Some(entry) if entry.digest == member.digest => {
                reached.insert(member.key.clone());
                !is_over(member, entry) && !self.is_beyond_mending(member, entry, inventory)
            }
            _ => reached.contains(&member.key),
        };
        self.members.iter().filter(|member| !may_rest(member) || (!skips && is_owed(member))).cloned().collect()
    }

    /// An install hook that has succeeded is never written again. A Job that failed on what such a hook holds would
    /// fail in every revision, whatever the values.
    fn is_beyond_mending(&self, member: &Member, entry: &Entry, inventory: &Inventory) -> bool {
        let failed_earlier =
            !entry.is_delivered() && !entry.is_purged() && entry.uid.is_some() && !entry.is_scheduled_by(member);
        let is_stale_input = |input: &Arc<Member>| {
            let is_stale = |entry: &Entry| is_over(input, entry) && entry.had_other_manifest(input) == Some(true);
            input.is_install_hook()
                && (input.key.is_secret() || input.key.is("", "ConfigMap"))
                && inventory.get(&input.key).is_some_and(is_stale)
                && member.mentions(&input.key.name)
        };
        failed_earlier && self.members.iter().any(is_stale_input)
    }
}

fn is_over(member: &Member, entry: &Entry) -> bool {
    entry.phase == Phase::Completed || (entry.phase == Phase::Ready && member.purge_order.is_none())
}

impl Planner<'_> {
    pub(super) fn learn_turns(&mut self, members: &[Arc<Member>]) {
        self.memo.turns.clear();
        for member in members.iter().filter(|member| member.takes_turns) {
            self.memo.turns.entry(member.key.clone()).or_default().push(member.digest.clone());
        }
    }

    /// How the turn that the entry is at compares with that of `member`. `None` if it is at none of this revision's.
    pub(super) fn turn_against(&self, member: &Member) -> Option<std::cmp::Ordering> {
        let turns = self.memo.turns.get(&member.key).filter(|_| member.takes_turns)?;
        let place = |digest: &Arc<str>| turns.iter().position(|turn| turn == digest);
        Some(place(&self.inventory.get(&member.key)?.digest)?.cmp(&place(&member.digest)?))
    }

    /// Advances a member whose wave has come.
    pub(super) fn take_turn(&mut self, member: &Arc<Member>, all: &[Arc<Member>]) -> Verdict {
        let key = &member.key;
        match self.turn_against(member) {
            Some(std::cmp::Ordering::Greater) => return Ok(()),
            Some(std::cmp::Ordering::Less) => {
                if self.inventory.get(key).is_some_and(|entry| entry.phase != Phase::Ready && !entry.is_purged()) {
                    return Err(Blocker::new(key, "waits for the hook of the same name", Trouble::None));
                }
                self.inventory.edit(key, |entry| entry.follow(member));
            }
            Some(std::cmp::Ordering::Equal) | None => {}
        }
        if self.is_left_by_the_install(member) {
            self.take_up(member)?;
        }
        self.advance(member, all)
    }

    /// Whether `member` is an install hook that an earlier revision has started.
    pub(super) fn is_left_by_the_install(&self, member: &Member) -> bool {
        let (Some(hook), Some(entry)) = (&member.hook, self.inventory.get(&member.key)) else { return false };
        self.settings.is_upgrade && hook.is_of_install && entry.is_delivered() && !entry.is_scheduled_by(member)
    }

    /// Starts it over if it has failed, or has been mended before it was done. Otherwise it is left to finish.
    fn take_up(&mut self, member: &Member) -> Verdict {
        let (Some(hook), live) = (&member.hook, self.look(&member.key, &member.version)?) else { return Ok(()) };
        self.inventory.edit(&member.key, |entry| {
            let is_mended = entry.had_other_manifest(member) == Some(true) && is_disposable(member);
            if let Some(live) = live.filter(|live| live.outcome.map_or(is_mended, |it| it == Readiness::Failed)) {
                entry.baseline(live);
                entry.start_over();
            }
            entry.hook = Some(hook.run.clone());
        });
        Ok(())
    }

    /// Whether `live` is an earlier run of this hook that a write in place would not start again.
    pub(super) fn is_spent(&self, member: &Member, live: &Live) -> bool {
        let is_recorded = self.inventory.get(&member.key).is_some_and(|entry| entry.uid.as_ref() == Some(&live.uid));
        let is_same_manifest = live.digest.as_ref() == Some(&member.digest);
        member.hook.is_some()
            && match live.outcome {
                Some(outcome) => outcome == Readiness::Failed && (is_recorded || !is_same_manifest),
                None => is_recorded && is_same_manifest && member.is_once() && is_disposable(member),
            }
    }
}

/// Whether nothing is meant to last in a hook's object.
fn is_disposable(member: &Member) -> bool {
    member.key.runs_to_completion() || member.purge_order.is_some()
}
