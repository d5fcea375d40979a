//! An owner's members, and how that record differs from the stored one.

use std::collections::{BTreeMap, HashMap};

use crate::{Entry, ObjectKey, Phase, Readiness};

/// What a restart would lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsaved {
    /// `applied_version` alone counts as nothing: it moves whenever anyone touches a member, and losing it costs one
    /// dry run.
    Nothing,
    Progress,
    /// It must be stored before the next write to the cluster.
    Vital,
}

/// Every question but [`Self::iter`] is answered without a look at all entries. One that is collected counts as stored.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// Boxed, since a node has room for eleven, and most owners have fewer.
    entries: BTreeMap<ObjectKey, Box<Entry>>,
    /// For each entry that has changed: how it is stored, and what the difference weighs.
    changes: HashMap<ObjectKey, (Option<Box<Entry>>, Unsaved)>,
    changes_by_weight: [usize; 3],
    entries_by_phase: [usize; 9],
    edits: u64,
}

impl Inventory {
    pub fn get(&self, key: &ObjectKey) -> Option<&Entry> {
        self.entries.get(key).map(Box::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.values().map(Box::as_ref)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn count(&self, phase: Phase) -> usize {
        self.entries_by_phase[phase as usize]
    }

    /// The entries as they are stored: in the order of deletion.
    pub fn to_entries(&self) -> Vec<Entry> {
        let mut entries: Vec<_> = self.iter().cloned().collect();
        entries.sort_by_key(|entry| (entry.delete_order, entry.key.delete_rank()));
        entries
    }

    pub fn insert(&mut self, entry: Entry) {
        let key = entry.key.clone();
        let before = self.entries.insert(key.clone(), Box::new(entry));
        self.note_edit(&key, before);
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        let before = self.entries.remove(key);
        self.note_edit(key, before);
    }

    /// Does nothing if there is no such entry.
    pub fn edit(&mut self, key: &ObjectKey, change: impl FnOnce(&mut Entry)) {
        let Some(entry) = self.entries.get_mut(key) else { return };
        let before = entry.clone();
        change(entry);
        self.note_edit(key, Some(before));
    }

    /// Puts `entries` in the place of all that it holds.
    pub fn replace(&mut self, entries: &Self) {
        self.keys_of(|entry| entries.get(&entry.key).is_none()).iter().for_each(|key| self.remove(key));
        entries.iter().for_each(|entry| self.insert(entry.clone()));
    }

    pub(crate) fn keys_of(&self, is_meant: impl Fn(&Entry) -> bool) -> Vec<ObjectKey> {
        self.iter().filter(|entry| is_meant(entry)).map(|entry| entry.key.clone()).collect()
    }

    /// Forgets an object that stays in the cluster, and remembers that its Namespace now holds it.
    pub(crate) fn leave_behind(&mut self, key: &ObjectKey) {
        self.remove(key);
        if let Some(name) = &key.namespace {
            self.edit(&ObjectKey::of_namespace(name), |namespace| namespace.shared = true);
        }
    }

    /// Gives a chart's hooks that failed another run, within the same revision.
    pub fn retry_failed_hooks(&mut self) {
        self.start_over(|it| it.has_run_in_vain() && it.hook.is_some() && it.status == Some(Readiness::Failed));
    }

    pub fn revoke_consent(&mut self) {
        self.keys_of(|entry| entry.may_be_destroyed)
            .iter()
            .for_each(|key| self.edit(key, |it| it.may_be_destroyed = false));
    }

    /// Returns the entries as they were.
    pub(crate) fn start_over(&mut self, is_meant: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let before: Vec<_> = self.iter().filter(|entry| is_meant(entry)).cloned().collect();
        before.iter().for_each(|entry| self.edit(&entry.key, Entry::start_over));
        before
    }

    fn note_edit(&mut self, key: &ObjectKey, before: Option<Box<Entry>>) {
        let now = self.entries.get(key).map(Box::as_ref);
        if before.as_deref() == now {
            return;
        }
        self.edits += 1;
        before.iter().for_each(|entry| self.entries_by_phase[entry.phase as usize] -= 1);
        now.iter().for_each(|entry| self.entries_by_phase[entry.phase as usize] += 1);
        let known = self.changes.remove(key).inspect(|(_, weight)| self.changes_by_weight[*weight as usize] -= 1);
        let stored = known.map_or(before, |(stored, _)| stored);
        let weight = match (stored.as_deref(), now) {
            (stored, now) if stored == now => return,
            (None, _) => Unsaved::Vital,
            (Some(stored), Some(now)) if now.is_unsafe_to_lose(stored) => Unsaved::Vital,
            (Some(stored), Some(now))
                if *now == (Entry { applied_version: now.applied_version.clone(), ..stored.clone() }) =>
            {
                Unsaved::Nothing
            }
            (Some(_), _) => Unsaved::Progress,
        };
        self.changes_by_weight[weight as usize] += 1;
        self.changes.insert(key.clone(), (stored, weight));
    }

    /// Rises with every change.
    pub(crate) fn edits(&self) -> u64 {
        self.edits
    }

    pub fn unsaved(&self) -> Unsaved {
        let weights = [Unsaved::Vital, Unsaved::Progress];
        weights.into_iter().find(|weight| self.changes_by_weight[*weight as usize] > 0).unwrap_or(Unsaved::Nothing)
    }

    /// Whether all that a restart must not lose is that members are no longer wanted.
    pub fn is_only_unwanted_unsaved(&self) -> bool {
        self.changes.iter().filter(|(_, (_, weight))| *weight == Unsaved::Vital).all(|(key, (stored, _))| {
            stored.as_deref().zip(self.get(key)).is_some_and(|(stored, now)| {
                !now.is_wanted() && !now.is_unsafe_to_lose(&Entry { digest: Default::default(), ..stored.clone() })
            })
        })
    }

    /// Of the entries that were added, changed or dropped since it was stored.
    pub fn unsaved_keys(&self) -> impl Iterator<Item = &ObjectKey> {
        self.changes.keys()
    }

    pub fn mark_stored(&mut self) {
        (self.changes, self.changes_by_weight) = Default::default();
    }

    /// For when someone else may have changed what is stored. No entry is lost. Returns whether any was taken in.
    pub(crate) fn rebase(&mut self, stored: Self) -> bool {
        let ours = std::mem::replace(self, stored);
        for (key, (dropped, _)) in &ours.changes {
            if ours.get(key).is_none() && dropped.as_deref() == self.get(key) {
                self.remove(key);
            }
        }
        let count = ours.len();
        ours.entries.into_values().for_each(|entry| self.insert(*entry));
        self.len() > count
    }
}

impl FromIterator<Entry> for Inventory {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let entries = entries.into_iter().map(|entry| (entry.key.clone(), Box::new(entry))).collect();
        let mut inventory = Self { entries, ..Self::default() };
        inventory.entries.values().for_each(|entry| inventory.entries_by_phase[entry.phase as usize] += 1);
        inventory
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(name: &str) -> Entry {
        Entry::found(ObjectKey::of_namespace(name), "v1".into())
    }

    #[test]
    fn a_change_weighs_by_its_difference_from_the_stored_entry() {
        let mut inventory = Inventory::from_iter([entry("a")]);
        let edits: [(fn(&mut Entry), _); 5] = [
            (|it| it.applied_version = Some("2".into()), Unsaved::Nothing),
            (|it| it.phase = Phase::Ready, Unsaved::Progress),
            (|it| it.digest = "new".into(), Unsaved::Vital),
            (|it| it.digest = "".into(), Unsaved::Progress),
            (|it| *it = entry("a"), Unsaved::Nothing),
        ];
        for (edit, weight) in edits {
            inventory.edit(&entry("a").key, edit);
            assert_eq!(inventory.unsaved(), weight);
        }
        assert_eq!((inventory.unsaved_keys().count(), inventory.count(Phase::ScheduledForDeletion)), (0, 1));
    }

    #[test]
    fn leaving_is_told_from_every_other_vital_change() {
        let wanted = |name| Entry { digest: "1".into(), ..entry(name) };
        let after = |edit: fn(&mut Entry)| {
            let mut inventory = Inventory::from_iter(["a", "b"].map(wanted));
            inventory.edit(&entry("a").key, Entry::schedule_deletion);
            inventory.edit(&entry("b").key, edit);
            inventory.is_only_unwanted_unsaved()
        };
        assert!(after(|_| ()) && after(Entry::schedule_deletion));
        assert!(!after(|it| it.digest = "2".into()) && !after(|it| (it.digest, it.shared) = ("".into(), true)));
    }

    #[test]
    fn a_rebase_takes_in_what_is_new_keeps_what_is_ours_and_does_not_revive_what_we_dropped() {
        let mut inventory = Inventory::from_iter(["ours", "dropped"].map(entry));
        inventory.remove(&entry("dropped").key);
        assert!(inventory.rebase(["dropped", "theirs"].map(entry).into_iter().collect()));
        assert_eq!(inventory.to_entries(), ["ours", "theirs"].map(entry));
        assert_eq!(inventory.unsaved(), Unsaved::Vital);
    }
}
