//! Brings one member from its manifest to readiness.

use std::sync::Arc;

use super::planner::{Holder, Planner, Rank, Verdict};
use crate::{
    Blocker, Entry, Live, Member, ObjectKey, Phase, Readiness, Step, Trouble, UpdatePolicy, Why, Wish, storage,
};

impl<'a> Planner<'a> {
    /// `Ok` when the member is ready. `all` are the members of its revision.
    pub(super) fn advance(&mut self, member: &Arc<Member>, all: &[Arc<Member>]) -> Verdict {
        let key = &member.key;
        let Some(entry) = self.inventory.get(key).filter(|entry| !entry.is_purged()) else { return Ok(()) };
        let (is_delivered, finished, uid) = (entry.is_delivered(), entry.finished, entry.uid.clone());
        let was_never_ready = matches!(entry.phase, Phase::Creating | Phase::Updating);
        let live = match self.observed.get(key) {
            // A creation fails if the object exists, and a finished run is not repeated, so neither needs a look.
            None if finished || (!is_delivered && uid.is_none()) => None,
            _ => self.look(key, &member.version)?,
        };
        let Some(live) = live else {
            let is_delivered = !self.stop_sparing(member) && is_delivered;
            return if is_delivered { self.missing(member) } else { self.create(member, all, false) };
        };
        if live.terminating {
            return self.terminating(member, live);
        } else if self.spares_present(member, live) {
            return self.leave_as_it_is(member, live);
        }
        let is_delivered = !self.stop_sparing(member) && is_delivered;
        match self.holder(key, live)? {
            Holder::Us if live.holder.as_ref().is_some_and(|claim| claim.id != self.settings.marks.id) => {
                return self.write(member, Step::Mark { member: member.clone(), live: live.clone() });
            }
            // An adopted namesake has taken its place. Whatever the drift policy, that must not open the next wave.
            Holder::Us if was_never_ready && uid.as_ref().is_some_and(|uid| *uid != live.uid) => {
                self.inventory.edit(key, Entry::start_over);
                self.update(member, live)?;
            }
            Holder::Us if is_delivered => self.check_drift(member, live)?,
            Holder::Us => self.update(member, live)?,
            // The very object that we delivered, with its label removed.
            Holder::Nobody if is_delivered && uid.as_ref() == Some(&live.uid) => self.check_drift(member, live)?,
            holder => {
                self.may_adopt(member, &holder)?;
                return self.adopt(member, live, is_delivered);
            }
        }
        self.assess(member, live)
    }

    pub(super) fn write(&mut self, member: &Member, step: Step) -> Verdict {
        Err(self.attempt(&member.key, Rank::Write(member.key.apply_rank()), step))
    }

    pub(super) fn create(&mut self, member: &Arc<Member>, all: &[Arc<Member>], repairs: bool) -> Verdict {
        if let Some(namespace) = &member.key.namespace {
            self.ensure_namespace(namespace)?;
        }
        if member.key.is_webhook_configuration() {
            self.await_webhook_server(member, all)?;
        }
        self.write(member, Step::Create { member: member.clone(), repairs })
    }

    fn ensure_namespace(&mut self, name: &Arc<str>) -> Verdict {
        if !self.settings.create_namespaces || self.observed.has_namespace(name) {
            return Ok(());
        }
        let key = ObjectKey::of_namespace(name);
        if self.inventory.get(&key).is_some_and(Entry::is_wanted) {
            return Ok(());
        }
        // The first object in the Namespace speaks for all, and the others' steps have a higher rank.
        if self.asked.insert(name.clone()) {
            return Err(self.attempt(&key, Rank::Prepare, Step::EnsureNamespace(key.clone())));
        }
        Ok(())
    }

    fn update(&mut self, member: &Arc<Member>, live: &Arc<Live>) -> Verdict {
        if storage::drops_stored_version(member, live) {
            return self.migrate(member, live);
        }
        let (member_, live_) = (member.clone(), live.clone());
        // A chart marks a hook to be kept for what it holds. A Job or Pod holds nothing.
        let is_kept = live.is_protected()
            || (member.hook.is_some() && !member.key.runs_to_completion() && live.wish.is_some_and(Wish::keeps));
        if self.is_spent(member, live) && !is_kept {
            return self.write(member, Step::Recreate { member: member_, live: live_ });
        }
        if live.digest.as_ref() != Some(&member.digest) {
            // Deleting a Namespace or CRD would take all that it holds, so those are always changed in place.
            let is_restamped = live.digest.as_ref().is_some_and(|digest| member.differs_only_in_stamps(digest));
            let must_stay = member.key.is_container() || is_restamped || is_kept;
            let step = if member.update == UpdatePolicy::Recreate && !must_stay {
                Step::Recreate { member: member_, live: live_ }
            } else {
                Step::Write { member: member_, live: live_, why: Why::Update, report_only: false }
            };
            return self.write(member, step);
        }
        // This manifest was written before, though the inventory does not say so. It may have drifted since.
        if !member.is_once() {
            return self
                .write(member, Step::Write { member: member_, live: live_, why: Why::Check, report_only: false });
        }
        self.inventory.edit(&member.key, |entry| {
            entry.baseline(live);
            entry.phase = Phase::Updating;
        });
        Ok(())
    }

    fn migrate(&mut self, member: &Arc<Member>, live: &Arc<Live>) -> Verdict {
        let so_far = self.history_of(&member.key).and_then(|history| history.migration.as_deref());
        if let Some((progress, _)) = so_far.filter(|(_, resume_at)| self.is_ahead(*resume_at)) {
            let detail =
                format!("is migrating its instances to a new stored version: {} rewritten", progress.rewritten);
            return Err(Blocker::new(&member.key, detail, Trouble::None));
        }
        let so_far = so_far.map(|(progress, _)| progress.clone());
        self.write(member, Step::Migrate { member: member.clone(), live: live.clone(), so_far })
    }

    /// Two owners that always adopt would otherwise take an object from each other without rest.
    pub(super) fn back_off_from_rival(&mut self, member: &Member, live: &Live, was_ours: bool) -> Verdict {
        if was_ours && self.must_pause_repairs(&member.key) {
            let other = live.holder.as_ref().or(live.rival.as_ref()).map_or("nobody".to_owned(), ToString::to_string);
            let detail = format!("keeps being taken by another owner, now {other}; taking it back with backoff");
            return Err(Blocker::new(&member.key, detail, Trouble::Conflict));
        }
        Ok(())
    }

    fn adopt(&mut self, member: &Arc<Member>, live: &Arc<Live>, was_ours: bool) -> Verdict {
        self.back_off_from_rival(member, live, was_ours)?;
        // Recorded before the write: once the label is on, nothing shows that we did not create it.
        self.inventory.edit(&member.key, |entry| entry.shared |= entry.key.is_namespace());
        let (member_, live_) = (member.clone(), live.clone());
        let is_done_once =
            member.is_once() && (self.settings.is_takeover || live.digest.as_ref() == Some(&member.digest));
        let step = match is_done_once || storage::drops_stored_version(member, live) {
            true => Step::Mark { member: member_, live: live_ },
            false => Step::Write { member: member_, live: live_, why: Why::Adopt, report_only: false },
        };
        self.write(member, step)
    }

    fn terminating(&mut self, member: &Arc<Member>, live: &'a Arc<Live>) -> Verdict {
        let key = &member.key;
        self.note_outcome(member, live);
        if let Some(verdict) = self.recorded_outcome(key) {
            return verdict;
        }
        self.inventory.edit(key, |entry| entry.status = Some(Readiness::Terminating));
        let holder = self.holder(key, live)?;
        // Every Component uses the same finalizer, and another's is not ours to lift.
        if live.has_type_finalizer && self.is_held(key, live, &holder) {
            return self.write(
                member,
                Step::Unblock { key: key.clone(), version: member.version.clone(), live: live.clone() },
            );
        }
        // Only its holder hears when it is gone.
        self.must_poll |= !matches!(holder, Holder::Us);
        Err(Blocker::new(key, live.health.detail(self.now), Trouble::None))
    }

    /// Whether it has our label, or is the very object that we delivered with its label removed.
    pub(super) fn is_held(&self, key: &ObjectKey, live: &Live, holder: &Holder) -> bool {
        match holder {
            Holder::Us => true,
            Holder::Nobody => self.inventory.get(key).is_some_and(|entry| entry.uid.as_ref() == Some(&live.uid)),
            Holder::Other(_) => false,
        }
    }

    fn missing(&mut self, member: &Arc<Member>) -> Verdict {
        let key = &member.key;
        let uid = self.inventory.get(key).and_then(|entry| entry.uid.as_ref());
        let last_seen = self.observed.departed.get(key).filter(|last| Some(&last.uid) == uid);
        if let Some(last) = last_seen {
            self.note_outcome(member, last);
        }
        if member.expires && last_seen.is_none() {
            self.inventory.edit(key, |entry| {
                if !entry.finished {
                    entry.finished = true;
                    // An inventory that we took over knows a finished Job by its status alone.
                    entry.status =
                        entry.status.filter(|status| *status == Readiness::Current).or(Some(Readiness::Unknown));
                }
            });
        }
        self.recorded_outcome(key).unwrap_or_else(|| self.restore(member))
    }

    pub(super) fn note_outcome(&mut self, member: &Member, live: &Live) {
        let Some(outcome) = live.outcome.filter(|_| live.digest.as_ref() == Some(&member.digest)) else { return };
        self.inventory.edit(&member.key, |entry| {
            if entry.is_delivered() && entry.uid.as_ref().is_none_or(|uid| *uid == live.uid) {
                entry.finished = true;
                entry.enter(if outcome == Readiness::Current { Phase::Ready } else { entry.phase }, Some(outcome));
            }
        });
    }

    /// The verdict on a Job or Pod that has run and is gone or going.
    fn recorded_outcome(&self, key: &ObjectKey) -> Option<Verdict> {
        let detail = match self.inventory.get(key).filter(|entry| entry.finished)?.status {
            Some(Readiness::Current) => return Some(Ok(())),
            Some(Readiness::Failed) => "failed and was removed; a new revision runs it again",
            _ => "removed itself before its outcome was seen; a new revision runs it again",
        };
        Some(Err(Blocker::new(key, detail, Trouble::Failed)))
    }
}
