//! Carrying on from an inventory that we did not write: another operator's, or one rebuilt from the cluster.
//!
//! Another operator hashes the same manifest to another digest. Rather than write every member for that alone, an
//! entry keeps the recorded digest and notes which of our digests it stands for.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use crate::{DeletePolicy, Desired, Entry, Inventory, Member, ObjectKey, Phase, Readiness, some_of};

impl Entry {
    /// An entry for a marked object that a lost inventory may have listed. It is not deleted until a manifest says so.
    pub fn recovered(key: ObjectKey, version: Arc<str>, digest: Arc<str>) -> Self {
        Self {
            digest,
            delete_policy: DeletePolicy::Orphan,
            phase: Phase::Ready,
            shared: key.is_namespace(),
            ..Self::found(key, version)
        }
    }

    fn stand_for(&mut self, member: &Member) {
        self.same_as = (self.digest != member.digest).then(|| member.digest.clone());
    }
}

impl Inventory {
    /// Whether this lists only finished work, and nothing shows that we did it.
    pub fn is_inherited(&self) -> bool {
        let is_inherited = |entry: &Entry| {
            entry.uid.is_none() && entry.same_as.is_none() && matches!(entry.phase, Phase::Ready | Phase::Completed)
        };
        !self.is_empty() && self.iter().all(is_inherited)
    }

    /// Takes the recorded digests to mean `desired`, which was rendered from the same inputs. Refuses, changing
    /// nothing, if that would create or prune an object: then the two renderers disagree.
    pub fn accept(&mut self, desired: &Desired) -> Result<(), String> {
        let wanted: HashSet<_> = desired.members.iter().map(|member| &member.key).collect();
        let added =
            some_of(desired.members.iter().map(|member| &member.key).filter(|key| self.get(key).is_none()), ", ");
        let dropped = some_of(self.iter().map(|entry| &entry.key).filter(|key| !wanted.contains(key)), ", ");
        let differences = [("create", added), ("prune", dropped)].into_iter().filter(|(_, names)| !names.is_empty());
        let differences: Vec<_> = differences.map(|(verb, names)| format!("{verb} {names}")).collect();
        if !differences.is_empty() {
            return Err(format!(
                "the source renders differently than under the previous operator, so taking over would {}; \
                 if that is right, start a new revision by setting any annotation",
                differences.join(" and ")
            ));
        }
        for member in desired.members.iter() {
            self.edit(&member.key, |entry| entry.stand_for(member));
        }
        Ok(())
    }

    /// Whether this lists only objects that were [`Entry::found`], and that no revision has been laid over yet.
    pub fn is_only_found(&self) -> bool {
        !self.is_empty() && self.iter().all(|entry| !entry.is_wanted() && entry.uid.is_none())
    }

    /// Takes the members among `current` as delivered, though they carry no digest.
    pub fn accept_unstamped(&mut self, desired: &Desired, current: &Self) {
        let Some(implied) = desired.settings.marks.scheme.implied_digest else { return };
        for member in desired.members.iter().filter(|member| current.get(&member.key).is_some()) {
            let (digest, shared) = (implied.into(), member.key.is_namespace());
            let mut entry = Entry { digest, shared, phase: Phase::Ready, ..Entry::new(member) };
            entry.stand_for(member);
            self.insert(entry);
        }
    }

    /// Whether these [`Entry::recovered`] objects show a running installation of `desired`, and not only what an
    /// earlier owner of the same name has orphaned.
    pub fn shows_installation_of(&self, desired: &Desired) -> bool {
        let is_found = |member: &&Arc<Member>| self.get(&member.key).is_some();
        let mut lasting = desired.members.iter().filter(|member| !is_task(member));
        !self.is_empty()
            && (lasting.clone().all(|member| is_found(&member))
                || lasting.any(|member| is_found(&member) && !member.delete.keeps_when_owner_goes()))
    }

    /// Completes an inventory of [`Entry::recovered`] objects with the hooks and Jobs of `desired` that must have run.
    ///
    /// Those that run once are behind us in any case. The others are if nothing else has changed since.
    pub fn infer_finished(&mut self, desired: &Desired) {
        let object_part = |digest: &str| digest.split('@').next().map(str::to_owned);
        let is_unchanged =
            desired.members.iter().filter(|member| !is_task(member) && !member.is_once()).all(|member| {
                let is_hook = member.digest.contains('@');
                is_hook
                    || self
                        .get(&member.key)
                        .is_none_or(|entry| object_part(&entry.digest) == object_part(&member.digest))
            });
        // Of the members that share an object, the entry stands for the last.
        let mut seen = HashSet::new();
        let last_turns = desired.members.iter().rev().filter(|member| seen.insert(&member.key));
        for member in last_turns.filter(|member| is_unchanged || member.is_once()) {
            match self.get(&member.key) {
                Some(_) if member.digest.contains('@') => self.edit(&member.key, |entry| entry.stand_for(member)),
                None if member.purge_order.is_some() => {
                    self.insert(Entry { phase: Phase::Completed, status: None, ..Entry::new(member) });
                }
                None if member.key.runs_to_completion() => {
                    let status = Some(Readiness::Current);
                    self.insert(Entry { phase: Phase::Ready, status, finished: true, ..Entry::new(member) });
                }
                Some(_) | None => {}
            }
        }
    }
}

fn is_task(member: &Member) -> bool {
    member.purge_order.is_some() || member.key.runs_to_completion()
}

impl Desired {
    /// The set with the digests under which `inventory` knows its members.
    pub fn as_recorded_in(&self, inventory: &Inventory) -> Cow<'_, Self> {
        let mut recorded = Cow::Borrowed(self);
        for (at, member) in self.members.iter().enumerate() {
            let Some(entry) = inventory.get(&member.key).filter(|entry| entry.is_wanted()) else { continue };
            let ours = entry.same_as.as_ref().unwrap_or(&entry.digest);
            if entry.same_as.as_ref() == Some(&member.digest)
                || (entry.has_run() && member.differs_only_in_stamps(ours))
            {
                Arc::make_mut(&mut Arc::make_mut(&mut recorded.to_mut().members)[at]).digest = entry.digest.clone();
            }
        }
        recorded
    }
}
