//! Keeps a deletion from taking other people's objects along with a CRD or Namespace.

use std::collections::HashSet;

use super::leaver::Leaver;
use super::planner::{Planner, Progress, Rank, Verdict, wait_for};
use crate::{Blocker, Census, Entry, ObjectKey, Occupant, Stage, Step, Trouble, some_of};

impl<'a> Planner<'a> {
    /// `Err(None)` while the census is under way.
    fn count(&mut self, census: Census) -> Result<&'a [Occupant], Option<&'a String>> {
        match self.observed.censuses.get(&census) {
            Some(found) => found.as_deref().map_err(Some),
            None => {
                self.steps.push((Rank::Look, Step::Count(census)));
                Err(None)
            }
        }
    }

    /// Blocks while the census finds an occupant for which `is_in_the_way` holds.
    fn await_none(
        &mut self,
        subject: Option<&ObjectKey>,
        census: Census,
        is_in_the_way: impl Fn(&Occupant) -> bool,
    ) -> Verdict {
        let (detail, trouble) = match self.count(census) {
            Err(None) => (String::new(), Trouble::None),
            Err(Some(cause)) => (format!("has instances that cannot be counted: {cause}"), Trouble::Guarded),
            Ok(found) => match some_of(found.iter().filter(|one| is_in_the_way(one)), ", ") {
                names if names.is_empty() => return Ok(()),
                names => (format!("is still in use by {names}"), Trouble::Guarded),
            },
        };
        self.must_poll = true;
        let detail = if subject.is_some() { detail } else { format!("an additional managed type {detail}") };
        Err(Blocker { key: subject.cloned(), detail, trouble })
    }

    /// A chart that marks an instance to be kept counts on Helm leaving `crds/` in place. Waiting would never end.
    pub(super) fn spare_types_of_orphans(&self, leavers: &mut [Leaver]) {
        let doomed: HashSet<_> = leavers.iter().filter(|it| !it.keep).map(|it| it.entry.key.clone()).collect();
        let is_orphan = |one: &Occupant| {
            one.claims.iter().any(|claim| self.settings.marks.is_ours(claim))
                && one.owner_uids.is_empty()
                && !doomed.contains(&one.key)
                && !self.inventory.get(&one.key).is_some_and(Entry::is_wanted)
        };
        for leaver in leavers.iter_mut().filter(|leaver| leaver.entry.in_crds_folder == Some(true)) {
            let censuses = leaver.entry.managed_types.iter().cloned().map(Census::Users);
            let mut found = censuses.filter_map(|census| self.observed.censuses.get(&census)?.as_ref().ok()).flatten();
            leaver.keep |= found.any(is_orphan);
        }
    }

    /// Nothing is deleted while others use the set's types: their instances may need the controller to go away cleanly.
    pub(super) fn await_users(&mut self, leavers: &[Leaver], is_teardown: bool) -> Progress {
        let doomed = || leavers.iter().filter(|leaver| !leaver.keep);
        let doomed_keys: HashSet<_> = doomed().map(|leaver| &leaver.entry.key).collect();
        let doomed_uids: HashSet<_> =
            doomed().filter_map(|leaver| Some(&leaver.live.as_ref().ok()?.as_ref()?.uid)).collect();
        let stays = |one: &Occupant| {
            !doomed_keys.contains(&one.key) && !one.owner_uids.iter().any(|uid| doomed_uids.contains(uid))
        };
        let marks = &self.settings.marks;
        let is_foreign = |one: &Occupant| stays(one) && !one.claims.iter().any(|claim| marks.is_ours(claim));

        let mut blockers = Vec::new();
        for leaver in leavers.iter().filter(|leaver| !matches!(leaver.live, Ok(Some(live)) if live.terminating)) {
            for managed in &leaver.entry.managed_types {
                let (subject, census) = (Some(&leaver.entry.key), Census::Users(managed.clone()));
                if !leaver.keep {
                    blockers.extend(self.await_none(subject, census, stays).err());
                } else if is_teardown && !doomed_keys.is_empty() {
                    blockers.extend(self.await_none(subject, census, is_foreign).err());
                }
            }
        }
        if is_teardown && !doomed_keys.is_empty() {
            // These go after the post-delete hooks, and their controller goes now.
            let lingering = self.inventory.iter().filter(|entry| entry.is_wanted() && entry.key.defines_types());
            for Entry { key, managed_types, .. } in lingering.cloned().collect::<Vec<_>>() {
                for managed in managed_types {
                    blockers.extend(self.await_none(Some(&key), Census::Users(managed), is_foreign).err());
                }
            }
        }
        if is_teardown && !leavers.is_empty() {
            for managed in &self.settings.additional_types {
                blockers.extend(self.await_none(None, Census::Users(managed.clone()), is_foreign).err());
            }
        }
        wait_for(Stage::Checks, blockers)
    }

    pub(super) fn await_last_instances(&mut self, provider: &Entry) -> Verdict {
        let mut censuses = provider.managed_types.iter().cloned().map(Census::LastInstances);
        censuses.try_for_each(|census| self.await_none(Some(&provider.key), census, |_| true))
    }

    /// Waits until the Namespace's leaving members are gone, then says why it must stay, if it must.
    pub(super) fn reason_to_keep_namespace(&mut self, leaver: &Leaver) -> Verdict<Option<String>> {
        let (namespace, name) = (&leaver.entry, &leaver.entry.key.name);
        let lies_in_it = |entry: &&Entry| entry.key.namespace.as_ref() == Some(name);
        if leaver.holds_leavers {
            return Err(Blocker::new(&namespace.key, "waits for the members in it", Trouble::None));
        }
        let wanted = some_of(self.inventory.iter().filter(lies_in_it).map(|entry| &entry.key), ", ");
        if !wanted.is_empty() {
            return Ok(Some(format!("it holds {wanted}, still wanted")));
        }
        // Read anew: letting go of a member in this same plan may have made the Namespace shared.
        let shared = self.inventory.get(&namespace.key).is_none_or(|entry| entry.shared);
        match self.count(Census::Contents { namespace: name.clone(), shared }) {
            Ok([]) => Ok(None),
            Ok(found) => Ok(Some(format!("it holds {}", some_of(found, ", ")))),
            Err(None) => Err(Blocker::new(&namespace.key, String::new(), Trouble::None)),
            Err(Some(cause)) => {
                self.must_poll = true;
                Err(Blocker::new(
                    &namespace.key,
                    format!("has contents that cannot be listed: {cause}"),
                    Trouble::Guarded,
                ))
            }
        }
    }
}
