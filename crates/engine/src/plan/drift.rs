//! Notices that a delivered member was changed or removed, and answers as its drift policy says.

use std::sync::Arc;
use std::time::Duration;

use super::planner::{Planner, Verdict};
use crate::history::after;
use crate::{Blocker, DriftPolicy, Live, Member, Note, ObjectKey, Phase, Readiness, Step, Trouble, Why};

/// Some objects change all the time in fields that are not ours, such as a ConfigMap used as a lock.
const BETWEEN_CHECKS: Duration = Duration::from_millis(500);

impl Planner<'_> {
    /// `Ok` unless a repair is due or has failed.
    pub(super) fn check_drift(&mut self, member: &Arc<Member>, live: &Arc<Live>) -> Verdict {
        let key = &member.key;
        let is_marked = live.holder.is_some();
        let is_stamped = is_marked && live.digest.as_ref() == Some(&member.digest);
        self.inventory.edit(key, |entry| {
            // An inventory that we took over has no fingerprints, and a `once` member is not ours to compare.
            if (entry.uid.is_none() && is_stamped) || (member.is_once() && entry.uid.as_ref() != Some(&live.uid)) {
                entry.baseline(live);
            }
        });
        if member.is_once() && !is_marked {
            return self.write(member, Step::Mark { member: member.clone(), live: live.clone() });
        }
        if member.is_once() || member.drift == DriftPolicy::Ignore {
            return Ok(());
        }
        let Some(why) = self.suspicion(member, live, is_stamped) else { return Ok(()) };
        let failure = self.history_of(key).and_then(|history| history.failure.as_deref());
        if let Some(failure) = failure.filter(|failure| !failure.blocks && self.is_ahead(failure.retry_at)) {
            self.notes.push(Note::Warning(format!("{key} {}", failure.message)));
            return Ok(());
        }
        let report_only = member.drift == DriftPolicy::Report;
        self.write(member, Step::Write { member: member.clone(), live: live.clone(), why, report_only })
    }

    /// The reason, if any, to compare a member with its manifest now.
    fn suspicion(&mut self, member: &Member, live: &Live, is_stamped: bool) -> Option<Why> {
        let key = &member.key;
        let history = self.history_of(key);
        if let Some(reported) = history.and_then(|history| history.reported.as_deref())
            && (&reported.version, &reported.fingerprint) == (&live.version, &live.fingerprint)
        {
            self.note_drift(key, format!("differs from its manifest{}", by(reported.editor.as_ref())));
            return None;
        }
        let entry = self.inventory.get(key)?;
        let same_fields =
            entry.uid.as_ref() == Some(&live.uid) && entry.fingerprint.as_ref() == Some(&live.fingerprint);
        let same_version = entry.applied_version.as_ref() == Some(&live.version);
        let last_look = entry.last_applied_at.max(history.and_then(|history| history.reapplied_at));
        let reapply_at =
            after(last_look.unwrap_or(self.history.since).max(self.history.since), member.reapply_interval);
        let (finished, is_requested) = (entry.finished, last_look < self.history.check_requested_at);

        if self.must_pause_repairs(key) {
            None
        } else if !same_fields || !is_stamped {
            Some(Why::Repair)
        } else if !finished && (is_requested || !self.is_ahead(reapply_at)) {
            // Before a mere check, which may be put off and would keep a busy object from ever being reapplied.
            Some(Why::Reapply)
        } else if !same_version {
            let checked_at = history.and_then(|history| history.checked_at);
            checked_at.is_none_or(|at| !self.is_ahead(after(at, BETWEEN_CHECKS))).then_some(Why::Check)
        } else {
            None
        }
    }

    /// For a delivered member that is gone.
    pub(super) fn restore(&mut self, member: &Arc<Member>) -> Verdict {
        let key = &member.key;
        // One that never became ready is still being delivered, whatever the drift policy.
        let was_ready = self.inventory.get(key).is_some_and(|entry| entry.phase == Phase::Ready);
        let is_left = was_ready && member.drift != DriftPolicy::Repair;
        if !is_left && !self.must_pause_repairs(key) {
            return self.create(member, &[], true);
        }
        self.inventory.edit(key, |entry| entry.status = Some(Readiness::NotFound));
        if !is_left {
            return Err(Blocker::new(key, "keeps being deleted, and is created again with backoff", Trouble::None));
        }
        if member.drift == DriftPolicy::Report {
            self.note_drift(key, "is missing".to_owned());
        }
        Ok(())
    }

    /// Notes a member that keeps drifting, and says whether its next repair has to wait.
    pub(super) fn must_pause_repairs(&mut self, key: &ObjectKey) -> bool {
        let repairs = self.history_of(key).and_then(|history| history.repairs.as_deref());
        let Some(repairs) = repairs.filter(|repairs| repairs.is_fight() && self.is_ahead(repairs.forgotten_at()))
        else {
            return false;
        };
        self.note_drift(key, format!("keeps drifting{}, and is repaired with backoff", by(repairs.editor.as_ref())));
        self.is_ahead(repairs.next_at())
    }

    fn note_drift(&mut self, key: &ObjectKey, detail: String) {
        self.notes.push(Note::Drift(Blocker::new(key, detail, Trouble::None)));
    }
}

fn by(editor: Option<&String>) -> String {
    editor.map(|editor| format!(" (changed by {editor})")).unwrap_or_default()
}
