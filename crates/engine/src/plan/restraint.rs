//! What a revision must leave standing: all that its approval does not name, and in a rollback whatever holds data.

use std::sync::Arc;

use super::planner::{Holder, Planner, Verdict};
use crate::{Blocker, Consent, Entry, Live, Member, Note, ObjectKey, Phase, Readiness, Step, Trouble};

pub(super) const SPARED: &str = "a rollback leaves it as it is, unless data loss is allowed";

impl<'a> Planner<'a> {
    pub(super) fn record_consent(&mut self) {
        let is_named = |key: &ObjectKey| match &self.history.consent {
            Consent::Needless => Some(false),
            Consent::AsRecorded => None,
            Consent::To(keys) => Some(keys.contains(key)),
        };
        for key in self.inventory.keys_of(|entry| is_named(&entry.key) == Some(!entry.may_be_destroyed)) {
            self.inventory.edit(&key, |entry| entry.may_be_destroyed ^= true);
        }
    }

    fn lacks_consent(&self, key: &ObjectKey) -> bool {
        self.history.consent != Consent::Needless
            && self.inventory.get(key).is_some_and(|entry| !entry.may_be_destroyed && !entry.is_expendable())
    }

    /// Every step passes here. A write may turn into a recreation once the server has refused it.
    pub(super) fn restrained(&self, mut step: Step) -> Verdict<Step> {
        let is_dropped = |key| self.inventory.get(key).is_some_and(|entry| !entry.is_wanted());
        let (key, deed) = match &mut step {
            Step::Delete { key, .. } if self.lacks_consent(key) && is_dropped(&*key) => (&*key, "deleted"),
            Step::Recreate { member, .. } if self.lacks_consent(&member.key) => (&member.key, "recreated"),
            Step::Write { member, .. } if self.lacks_consent(&member.key) || self.spares(&member.key) => {
                Arc::make_mut(member).must_not_be_recreated = true;
                return Ok(step);
            }
            _ => return Ok(step),
        };
        Err(Blocker::new(key, format!("has to be {deed}, which has not been approved"), Trouble::Unapproved))
    }

    pub(super) fn spares(&self, key: &ObjectKey) -> bool {
        self.settings.spares_data && key.holds_data()
    }

    /// A Namespace may hold claims that are no members, such as those of a StatefulSet.
    pub(super) fn spares_dropped(&self, key: &ObjectKey) -> bool {
        self.spares(key) || (self.settings.spares_data && key.is_namespace())
    }

    pub(super) fn spares_present(&self, member: &Member, live: &Live) -> bool {
        self.spares(&member.key) && live.digest.as_ref() != Some(&member.digest)
    }

    /// The entry keeps the digest of what is in the cluster, so that a later revision with this manifest writes it.
    pub(super) fn leave_as_it_is(&mut self, member: &Arc<Member>, live: &'a Arc<Live>) -> Verdict {
        let (key, holder) = (&member.key, self.holder(&member.key, live)?);
        if !matches!(holder, Holder::Us) || live.holder.as_ref().is_some_and(|it| it.id != self.settings.marks.id) {
            if !self.is_held(key, live, &holder) {
                self.may_adopt(member, &holder)?;
                self.back_off_from_rival(member, live, self.inventory.get(key).is_some_and(Entry::is_delivered))?;
            }
            return self.write(member, Step::Mark { member: member.clone(), live: live.clone() });
        }
        if !live.digest.as_ref().is_some_and(|digest| member.differs_only_in_stamps(digest)) {
            self.notes.push(Note::Warning(format!("{key} differs from this revision: {SPARED}")));
        }
        self.inventory.edit(key, |entry| {
            entry.digest = live.digest.clone().filter(|digest| !digest.is_empty()).unwrap_or_else(|| "unknown".into());
            entry.baseline(live);
            // Nothing has compared it with a manifest. Without a version, a revision that has its digest will.
            entry.applied_version = None;
            entry.enter(Phase::Ready, Some(Readiness::Current));
        });
        Ok(())
    }

    /// Once what was left as it is has gone or changed back, the revision's own manifest takes its place. Says whether that is so.
    pub(super) fn stop_sparing(&mut self, member: &Member) -> bool {
        let is_spared = |entry: &Entry| self.spares(&entry.key) && entry.digest != member.digest;
        let was_spared = self.inventory.get(&member.key).is_some_and(is_spared);
        if was_spared {
            self.inventory.edit(&member.key, |entry| entry.follow(member));
        }
        was_spared
    }
}
