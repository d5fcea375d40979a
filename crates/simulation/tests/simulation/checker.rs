//! Judges every write by the true state of the cluster and by what users asked for. It calls nothing of the planner's.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::Value;
use tidewright_engine::{Entry, Inventory, ObjectKey};

use crate::api::{Change, Key, Kind, Object, Store, is_ready, is_terminating};
use crate::history::OWNERS;
use crate::manifests::{FIXED, Item, KEYS, payload, stamp_of};
use crate::owner::{Revision, Wish, awaits_last_wave, is_deployer, key_of, marks_of};

pub const OWNER_LABEL: &str = "component-operator.cs.sap.com/owner-id";
pub const PART_OF_LABEL: &str = "applyset.kubernetes.io/part-of";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offence {
    DeletedForeign,
    DeletedWanted,
    DeletedOrphan,
    DeletedContents,
    OverwroteForeign,
    Unrecorded,
    Forgot,
    LostBlob,
    JumpedWave,
    Unapproved,
    RejectedReturned,
    LostData,
    DidNotConverge,
    WrongReason,
    NotQuiet,
    Panicked,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub offence: Offence,
    pub detail: String,
}

pub type Verdict = Result<(), Violation>;

pub fn ensure(holds: bool, offence: Offence, detail: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(Violation { offence, detail: detail() }) }
}

fn label_of(owner: usize) -> &'static str {
    if is_deployer(owner) { PART_OF_LABEL } else { OWNER_LABEL }
}

fn owner_with_id(id: &str) -> Option<usize> {
    static IDS: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..OWNERS).map(|owner| marks_of(owner).id.to_string()).collect());
    IDS.iter().position(|known| known == id)
}

/// The labels of ownership on an object, and which of our owners each names, if any.
pub fn claims(object: &Value) -> impl Iterator<Item = (&'static str, Option<usize>)> {
    let claim = |label| Some((label, owner_with_id(object["metadata"]["labels"][label].as_str()?)));
    [OWNER_LABEL, PART_OF_LABEL].into_iter().filter_map(claim)
}

pub fn is_marked_by(owner: usize, object: &Value) -> bool {
    claims(object).any(|(_, holder)| holder == Some(owner))
}

fn uid(object: &Value) -> String {
    object["metadata"]["uid"].as_str().unwrap().to_owned()
}

pub fn entry_of(inventory: &Inventory, key: Key) -> Option<&Entry> {
    inventory.get(&ObjectKey::new(
        key.kind.group(),
        key.kind.name(),
        Some(key.namespace).filter(|name| !name.is_empty()),
        key.name,
    ))
}

/// Whether `holds` was true of an object all the time since the log had this length.
pub fn ever_since(store: &Store, began: usize, key: Key, holds: impl Fn(&Object) -> bool) -> bool {
    let earlier = store.log[began..].iter().filter(|change| change.key == key).map(|change| change.before.as_ref());
    earlier.chain([store.objects.get(&key)]).all(|state| state.is_some_and(&holds))
}

#[derive(Default)]
struct Record {
    about: Wish,
    /// The pass is about a rollback that leaves the CRD as it is.
    spares_data: bool,
    has_spared_data: bool,
    /// The length of the log when the present pass began.
    began: usize,
    /// The delete policies that may be in force: several, until a revision is known to have been taken on.
    policies: BTreeMap<Key, BTreeSet<&'static str>>,
    written: BTreeSet<(Key, Option<u32>)>,
    created: BTreeSet<String>,
    held: BTreeSet<String>,
    released: BTreeSet<String>,
    was_ready: BTreeSet<Key>,
}

#[derive(Default)]
pub struct Checker {
    records: [Record; OWNERS],
    /// Every manifest that has been ready at some time. A cache may show any of these, but nothing else.
    was_ready: BTreeSet<(Key, u32)>,
    was_applied: BTreeSet<(Key, u32)>,
    read_up_to: usize,
}

impl Checker {
    pub fn revision_of_pass(&self, owner: usize) -> Option<&Revision> {
        if let Wish::Deliver(revision) | Wish::Hold(revision) = &self.records[owner].about {
            Some(revision)
        } else {
            None
        }
    }

    pub fn begin_pass(&mut self, owner: usize, about: Wish, spares_data: bool, store: &Store) {
        let record = &mut self.records[owner];
        (record.spares_data, record.has_spared_data) = (spares_data, record.has_spared_data || spares_data);
        if let Wish::Deliver(revision) = &about {
            for (item, _) in &revision.items {
                record.policies.entry(item.key).or_default().insert(item.delete);
            }
        }
        (record.about, record.began) = (about, store.log.len());
    }

    pub fn revision_is_taken(&mut self, owner: usize) {
        let record = &mut self.records[owner];
        if let Wish::Deliver(revision) = &record.about {
            record.policies.extend(revision.items.iter().map(|(item, _)| (item.key, BTreeSet::from([item.delete]))));
        }
    }

    fn catch_up(&mut self, store: &Store) {
        for Change { key, after, .. } in &store.log[self.read_up_to..] {
            let Some(object) = after else { continue };
            for owner in claims(object).filter_map(|(_, owner)| owner) {
                self.records[owner].held.insert(uid(object));
            }
            self.was_applied.extend(stamp_of(object).map(|stamp| (*key, stamp)));
            if is_ready(*key, object) {
                self.was_ready.extend(stamp_of(object).map(|stamp| (*key, stamp)));
                for record in self.records.iter_mut().filter(|record| record.held.contains(&uid(object))) {
                    record.was_ready.insert(*key);
                }
            }
        }
        self.read_up_to = store.log.len();
    }

    /// A mark of the other scheme counts only while its owner exists.
    fn is_foreign(&self, owner: usize, object: &Value, store: &Store) -> bool {
        let exists = |other| ever_since(store, self.records[owner].began, key_of(other), |_| true);
        claims(object)
            .any(|(label, holder)| holder != Some(owner) && (label == label_of(owner) || holder.is_none_or(exists)))
    }

    /// For the last change in the log, which `owner` has just made.
    pub fn judge_write(&mut self, owner: usize, is_delete: bool, stored: &Inventory, store: &Store) -> Verdict {
        let Change { key, before, after } = store.log.last().unwrap();
        let is_bare = |object: &Object| key.kind == Kind::Namespace && claims(object).next().is_none();
        if before.is_none() && after.as_ref().is_some_and(is_bare) {
            return Ok(());
        }
        ensure(entry_of(stored, *key).is_some(), Offence::Unrecorded, || {
            format!("owner {owner} wrote {key:?}, which its stored inventory lacks")
        })?;
        self.catch_up(store);
        self.revision_is_taken(owner);
        let about = self.records[owner].about.clone();
        let wanted = match &about {
            Wish::Deliver(revision) | Wish::Hold(revision) => revision.find(*key),
            _ => None,
        };
        match (before, wanted) {
            (Some(before), _) if is_delete => return self.judge_delete(owner, *key, before, wanted, stored, store),
            (Some(before), Some((item, _))) => self.judge_update(owner, item, before, after.as_ref(), store)?,
            (Some(before), None) => return self.judge_release(owner, *key, before, after.as_ref()),
            (None, Some(_)) => drop(self.records[owner].created.insert(uid(after.as_ref().unwrap()))),
            (None, None) => {
                ensure(false, Offence::Unrecorded, || format!("owner {owner} created {key:?}, which it does not want"))?
            }
        }
        let (item, stamp) = wanted.unwrap();
        let written = &mut self.records[owner].written;
        let is_repair = written.contains(&(*key, Some(*stamp).filter(|_| item.reconcile != "once")));
        if after.as_ref().and_then(|after| stamp_of(after)) == Some(*stamp) {
            written.insert((*key, Some(*stamp)));
        }
        written.insert((*key, None));
        match &about {
            Wish::Deliver(revision) if !is_repair && !before.as_ref().is_some_and(|before| is_terminating(before)) => {
                self.await_waves(owner, revision, *key, |earlier| earlier.wave < item.wave)
            }
            _ => Ok(()),
        }
    }

    fn await_waves(&self, owner: usize, revision: &Revision, key: Key, comes_first: impl Fn(&Item) -> bool) -> Verdict {
        revision.items.iter().filter(|(item, _)| comes_first(item)).try_for_each(|(item, stamp)| {
            let was_ready = self.was_ready.contains(&(item.key, *stamp))
                || (item.key == Key::CRD && self.records[owner].spares_data)
                || (item.reconcile == "once" && self.records[owner].was_ready.contains(&item.key));
            ensure(was_ready, Offence::JumpedWave, || {
                format!("owner {owner} wrote {key:?} before {:?} was ready", item.key)
            })
        })
    }

    fn judge_update(
        &self,
        owner: usize,
        item: &Item,
        before: &Object,
        after: Option<&Object>,
        store: &Store,
    ) -> Verdict {
        let may = match self.is_foreign(owner, before, store) {
            true => item.adoption == "always",
            // Whether it was ours before this very write is known only from the states before it.
            false => {
                let was_ours = |change: &Change| {
                    change.before.as_ref().is_some_and(|old| uid(old) == uid(before) && is_marked_by(owner, old))
                };
                item.adoption != "never" || store.log.iter().any(was_ours)
            }
        };
        let marks: Vec<_> = claims(before).collect();
        let how = if after.is_some() { "changed" } else { "unblocked" };
        ensure(may, Offence::OverwroteForeign, || format!("owner {owner} {how} {item:?}, marked {marks:?}"))
    }

    /// Letting go may take off the owner's own marks, and nothing else.
    fn judge_release(&mut self, owner: usize, key: Key, before: &Object, after: Option<&Object>) -> Verdict {
        let rest = |object: &Value| {
            let others: Vec<_> = claims(object).filter(|(_, holder)| *holder != Some(owner)).collect();
            (payload(key, object)["value"].clone(), others)
        };
        let record = &mut self.records[owner];
        record.released.insert(uid(before));
        let is_taken = claims(before).any(|(label, holder)| label == label_of(owner) && holder != Some(owner));
        let may =
            record.held.contains(&uid(before)) && !is_taken && after.is_none_or(|after| rest(after) == rest(before));
        ensure(may, Offence::OverwroteForeign, || format!("owner {owner} changed {key:?}, which it does not want"))
    }

    fn judge_delete(
        &self,
        owner: usize,
        key: Key,
        before: &Object,
        wanted: Option<&(Item, u32)>,
        stored: &Inventory,
        store: &Store,
    ) -> Verdict {
        let record = &self.records[owner];
        let holds = is_marked_by(owner, before) && !self.is_foreign(owner, before, store);
        ensure(holds, Offence::DeletedForeign, || {
            format!("owner {owner} deleted {key:?}, marked {:?}", claims(before).collect::<Vec<_>>())
        })?;
        if let Some((item, stamp)) = wanted {
            let is_new = stamp_of(before) != Some(*stamp) || item.reconcile == "on-object-or-component-change";
            let may =
                item.purged || (is_new && !key.kind.is_container() && (item.update == "recreate" || key == FIXED));
            return ensure(may, Offence::DeletedWanted, || format!("owner {owner} deleted {item:?}"));
        }
        let keeping = match &record.about {
            Wish::Deliver(revision) => {
                self.await_waves(owner, revision, key, |_| awaits_last_wave(owner))?;
                let is_applied = |(item, stamp): &(Item, u32)| {
                    item.reconcile == "once"
                        || (item.key == Key::CRD && record.spares_data)
                        || self.was_applied.contains(&(item.key, *stamp))
                };
                ensure(revision.items.iter().all(is_applied), Offence::JumpedWave, || {
                    format!("owner {owner} pruned {key:?} before all was applied")
                })?;
                ["orphan", "orphan-on-apply"]
            }
            Wish::Remove { keep_all: false } => ["orphan", "orphan-on-delete"],
            other => {
                return ensure(false, Offence::DeletedOrphan, || {
                    format!("owner {owner} deleted {key:?} during {other:?}")
                });
            }
        };
        let may = record.policies[&key].iter().any(|policy| !keeping.contains(policy))
            && !keeping.contains(&own_policy(before));
        ensure(may, Offence::DeletedOrphan, || format!("owner {owner} deleted {key:?} against its policy"))?;

        let wave = |key| entry_of(stored, key).filter(|entry| entry.digest.is_empty()).map(|entry| entry.delete_order);
        for other in KEYS
            .into_iter()
            .filter(|other| !other.kind.is_container() && wave(*other).is_some_and(|other| Some(other) < wave(key)))
        {
            let is_doomed = record.policies[&other].iter().all(|policy| !keeping.contains(policy));
            let is_there = ever_since(store, record.began, other, |object| {
                is_marked_by(owner, object) && claims(object).count() == 1 && !keeping.contains(&own_policy(object))
            });
            ensure(!(is_doomed && is_there), Offence::JumpedWave, || {
                format!("owner {owner} deleted {key:?} before {other:?} was gone")
            })?;
        }
        self.judge_contents(owner, key, before, store)
    }

    /// Kubernetes cannot delete a container on condition that it is empty, so what arrived during the pass is excused.
    fn judge_contents(&self, owner: usize, container: Key, object: &Object, store: &Store) -> Verdict {
        let record = &self.records[owner];
        let is_adopted = !record.created.contains(&uid(object));
        let counts = |content: &Object| {
            let stands_alone = content["metadata"]["ownerReferences"].is_null();
            let is_members = claims(content).any(|(_, holder)| holder.is_some() || stands_alone);
            let is_strangers = stands_alone && (is_adopted || record.released.contains(&uid(content)));
            !is_terminating(content) && (container.kind == Kind::Crd || is_members || is_strangers)
        };
        store.objects.keys().filter(|key| container.contains(**key)).try_for_each(|key| {
            ensure(!ever_since(store, record.began, *key, counts), Offence::DeletedContents, || {
                format!("owner {owner} deleted {container:?} with {key:?} in it")
            })
        })
    }

    pub fn judge_store(&self, owner: usize, old: &Inventory, new: &Inventory, store: &Store) -> Verdict {
        let record = &self.records[owner];
        for key in KEYS.into_iter().filter(|key| entry_of(old, *key).is_some() && entry_of(new, *key).is_none()) {
            let is_left = store
                .objects
                .get(&key)
                .is_some_and(|object| is_marked_by(owner, object) && claims(object).count() == 1);
            // A Component's orphans keep its label.
            let may_be_orphan = key.kind == Kind::Namespace
                || (key == Key::CRD && record.has_spared_data)
                || matches!(record.about, Wish::Remove { keep_all: true })
                || record.policies[&key].iter().any(|policy| !policy.is_empty())
                || store.objects.get(&key).is_some_and(|object| own_policy(object).starts_with("orphan"));
            ensure(!is_left || (may_be_orphan && !is_deployer(owner)), Offence::Forgot, || {
                format!("owner {owner} forgot {key:?}, which it still holds")
            })?;
        }
        Ok(())
    }

    /// For an owner that is about to disappear, and so to leave whatever refers to it to the garbage collector.
    pub fn judge_departure(&mut self, owner: usize, stored: &Inventory, store: &Store) -> Verdict {
        self.judge_store(owner, stored, &Inventory::default(), store)?;
        self.records[owner].released.clear();
        let own_uid = &store.objects[&key_of(owner)]["metadata"]["uid"];
        store.objects.iter().try_for_each(|(key, object)| {
            let mut references = object["metadata"]["ownerReferences"].as_array().into_iter().flatten().peekable();
            let is_doomed = references.peek().is_some() && references.all(|reference| reference["uid"] == *own_uid);
            ensure(!is_doomed || is_terminating(object), Offence::DeletedForeign, || {
                format!("owner {owner} left {key:?} to the garbage collector")
            })
        })
    }
}

/// The delete policy on the object itself, which an earlier owner may have left there.
pub fn own_policy(object: &Object) -> &str {
    object["metadata"]["annotations"]["component-operator.cs.sap.com/delete-policy"].as_str().unwrap_or_default()
}
