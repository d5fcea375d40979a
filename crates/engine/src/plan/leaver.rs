//! Members on their way out.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::planner::Verdict;
use crate::{DeletePolicy, Entry, Live, ManagedType};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    Prune,
    Teardown { keep_all: bool },
}

impl Occasion {
    pub fn keeps(self, policy: DeletePolicy) -> bool {
        match self {
            Self::Prune => policy.keeps_when_pruned(),
            Self::Teardown { keep_all } => keep_all || policy.keeps_when_owner_goes(),
        }
    }
}

pub(super) struct Leaver<'a> {
    pub entry: Entry,
    pub keep: bool,
    /// It is kept only because this is a rollback.
    pub is_spared: bool,
    /// Absent for an object that is kept and has no marks to remove, which needs no look.
    pub live: Verdict<Option<&'a Arc<Live>>>,
    /// It is a Namespace with other leavers in it.
    pub holds_leavers: bool,
    /// It is a kept instance of a kept type, which is released first.
    pub awaits_its_type: bool,
}

/// An orphan without its marks looks like a stranger's instance, and a type that is still a member would hold up the rest for it.
pub(super) fn put_orphans_after_their_types(leavers: &mut [Leaver]) {
    let providers = leavers.iter().filter(|leaver| leaver.keep && !leaver.entry.managed_types.is_empty());
    for provider in providers.map(|leaver| leaver.entry.clone()).collect::<Vec<_>>() {
        let is_instance = |Leaver { entry, .. }: &Leaver| {
            !entry.key.defines_types() && ManagedType::covers(&provider.managed_types, &entry.key, &entry.version)
        };
        let instances = leavers.iter().filter(|leaver| is_instance(leaver));
        let wave = instances.map(|leaver| leaver.entry.delete_order).fold(provider.delete_order, i16::max);
        for orphan in leavers.iter_mut().filter(|leaver| leaver.keep && is_instance(leaver)) {
            (orphan.entry.delete_order, orphan.awaits_its_type) = (wave, true);
        }
    }
}

/// The groups that go one after the other, each with its wave. Instances of `own_types` go first in theirs, while their
/// controller and webhooks still run.
pub(super) fn in_order<'a>(
    leavers: Vec<Leaver<'a>>,
    own_types: &[ManagedType],
) -> impl Iterator<Item = (i16, Vec<Leaver<'a>>)> + use<'a> {
    // Entries from different revisions were never checked against each other, so a container may be due before its contents.
    let (mut last_in, mut last_of) = (HashMap::new(), HashMap::new());
    for Entry { key, version, delete_order, .. } in leavers.iter().map(|leaver| &leaver.entry) {
        let last_in = last_in.entry(key.namespace.clone()).or_insert(*delete_order);
        for last in [last_in, last_of.entry((key.group_kind(), version.clone())).or_insert(*delete_order)] {
            *last = (*last).max(*delete_order);
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for leaver in leavers {
        let Entry { key, version, managed_types, delete_order, .. } = &leaver.entry;
        let contents = key.is_namespace().then(|| last_in.get(&Some(key.name.clone()))).flatten();
        let instances = managed_types.iter().flat_map(|managed| {
            last_of.iter().filter(|((kind, version), _)| managed.matches(&kind.group, version, &kind.kind))
        });
        let wave = instances.map(|(_, last)| last).chain(contents).fold(*delete_order, |wave, last| wave.max(*last));
        let place = (wave, leaver.awaits_its_type || !ManagedType::covers(own_types, key, version));
        groups.entry(place).or_default().push(Leaver { holds_leavers: contents.is_some(), ..leaver });
    }
    groups.into_iter().map(|((wave, _), group)| (wave, group))
}
