//! Rollback and approval: what users do about them, and the promises that they are owed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tidewright_api::ApprovalPolicy;
use tidewright_engine::ObjectKey;
use tidewright_owner::{Head, Terms};

use crate::api::{Change, Key, Kind};
use crate::checker::{Offence, Verdict, ensure};
use crate::manifests::stamp_of;
use crate::owner::{Revision, Wish};
use crate::world::World;

/// An owner without one keeps no history.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule {
    pub approval: ApprovalPolicy,
    pub goes_back_by_itself: bool,
}

#[derive(Default)]
pub struct Governance {
    pub rule: Option<Rule>,
    pub request: Option<String>,
    pub approved_plans: BTreeSet<String>,
    /// Whether the present pass is about a rollback, and if so whether that has to spare data.
    pub going_back: Option<bool>,
    approved_manifests: BTreeSet<(Key, u32)>,
    /// By the number of the revision.
    approved_losses: BTreeMap<u32, Vec<ObjectKey>>,
    rejected: BTreeSet<u32>,
}

impl Governance {
    pub fn terms(&self) -> Terms {
        let Some(Rule { approval, goes_back_by_itself }) = self.rule else {
            return Terms { history_limit: 0, request: self.request.clone(), ..Terms::default() };
        };
        Terms {
            history_limit: 3,
            approval,
            rolls_back_on_failure: goes_back_by_itself,
            rolls_back_on_timeout: goes_back_by_itself,
            timeout: if goes_back_by_itself { Duration::from_millis(400) } else { Terms::default().timeout },
            request: self.request.clone(),
            ..Terms::default()
        }
    }

    pub fn judge_store(&mut self, owner: usize, old: &Head, new: &Head) -> Verdict {
        if new.revision.is_rollback() && self.request.as_deref() != Some("lift") {
            self.rejected.extend(old.revision.digest.parse::<u32>());
        }
        let returned = new.revision.digest.parse::<u32>().ok().filter(|number| self.rejected.contains(number));
        ensure(returned.is_none(), Offence::RejectedReturned, || {
            format!("owner {owner} took on revision {returned:?} again")
        })
    }

    /// For a change that `owner` has just made in a pass about `revision`.
    pub fn judge_write(
        &self,
        owner: usize,
        (change, is_delete): (&Change, bool),
        revision: &Revision,
        head: &Head,
    ) -> Verdict {
        let Change { key, before, after } = change;
        let [old, new] = [before, after].map(|object| object.as_ref().and_then(|object| stamp_of(object)));
        let loses_data = (is_delete && key.kind.is_container())
            || (key.kind == Kind::Crd && before.is_some() && after.is_some() && old != new);
        ensure(self.going_back != Some(true) || !loses_data, Offence::LostData, || {
            format!("owner {owner} took {key:?} back")
        })?;

        let policy = self.rule.map_or(ApprovalPolicy::Never, |rule| rule.approval);
        let is_automatic = self.going_back.is_some() && head.course.rollback.as_ref().is_none_or(|it| it.automatic);
        let wanted = revision.find(*key);
        let is_approved = match (policy, wanted) {
            (ApprovalPolicy::Never, _) => true,
            (_, Some((item, _))) if is_delete && item.purged => true,
            _ if is_delete => {
                let is_it = |lost: &ObjectKey| {
                    (&*lost.kind, lost.namespace.as_deref().unwrap_or(""), &*lost.name)
                        == (key.kind.name(), key.namespace, key.name)
                };
                is_automatic
                    || self.approved_losses.get(&revision.number).is_some_and(|losses| losses.iter().any(is_it))
            }
            // A change to a member that is written once is in no plan, and a repair may yet bring it.
            (ApprovalPolicy::Always, Some((item, stamp))) if old != new && item.reconcile != "once" => {
                is_automatic || self.approved_manifests.contains(&(*key, *stamp))
            }
            _ => true,
        };
        ensure(is_approved, Offence::Unapproved, || {
            format!("owner {owner} wrote {key:?} for revision {}", revision.number)
        })
    }
}

impl World {
    pub fn ask(&mut self, owner: usize, request: &str) {
        let governance = &mut self.owners[owner].governance;
        if request == "lift" {
            governance.rejected.clear();
        }
        governance.request = Some(request.to_owned());
        self.rouse(owner);
    }

    pub fn approve(&mut self, owner: usize) {
        let Some(plan) = self.owners[owner].head.course.pending_plan.clone() else { return };
        let (revision, governance) = (self.revision(&plan.inputs), &mut self.owners[owner].governance);
        governance.approved_manifests.extend(revision.items.iter().map(|(item, stamp)| (item.key, *stamp)));
        governance.approved_losses.entry(revision.number).or_default().extend(plan.destroys);
        governance.approved_plans.insert(plan.id);
        self.rouse(owner);
    }

    /// What the owner should come to deliver, and whether it then spares a CRD.
    pub fn aim(&self, owner: usize) -> Option<(Arc<Revision>, bool)> {
        let (Wish::Deliver(offered), course) = (&self.owners[owner].wish, &self.owners[owner].head.course) else {
            return None;
        };
        Some(match course.rollback.as_ref().filter(|it| it.rejected_inputs.contains(&offered.number.to_string())) {
            Some(rollback) => {
                let to = course.history.iter().find(|entry| entry.revision == rollback.to).expect("the target is kept");
                (self.revision(&to.inputs), !rollback.allow_data_loss)
            }
            None => (offered.clone(), false),
        })
    }
}
