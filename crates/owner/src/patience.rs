//! When a wait has become a failure.

use std::collections::HashMap;
use std::time::Duration;

use tidewright_cluster::diagnosis::{Cause, Outlook};
use tidewright_engine::{Blocker, ObjectKey, Trouble, Wait};
use tokio::time::Instant;

/// Time for what the owner has just written, such as a role binding, to take effect.
const GRACE: Duration = Duration::from_secs(3);
/// A kubelet tries again within this time.
const WHEN_STUCK: Duration = Duration::from_secs(15);
/// A Pod may be stuck only for want of the other members.
const WHEN_STUCK_AMONG_OTHERS: Duration = Duration::from_secs(60);

pub(crate) struct Patience {
    fails_fast: bool,
    /// Otherwise a missing right or another owner ends the wait too.
    awaits_help: bool,
    failing_since: Option<Instant>,
    stuck_since: HashMap<ObjectKey, Instant>,
}

impl Patience {
    pub fn new(fails_fast: bool) -> Self {
        Self { fails_fast, awaits_help: false, failing_since: None, stuck_since: HashMap::new() }
    }

    /// Ends only at a fault of the revision itself.
    pub fn of_operator() -> Self {
        Self { awaits_help: true, ..Self::new(true) }
    }

    /// `None` while there is hope.
    pub fn left(&mut self, wait: Option<&Wait>, causes: &[(ObjectKey, Cause)], now: Instant) -> Option<Duration> {
        let (blockers, worst) = (&wait?.on, if self.awaits_help { Trouble::Failed } else { Trouble::Conflict });
        let has_failed = |blocker: &Blocker| (Trouble::Failed..=worst).contains(&blocker.trouble);
        // While anything else is still on its way, a failure may only be for want of it.
        let is_failing = blockers.iter().all(has_failed) || (self.fails_fast && blockers.iter().any(has_failed));
        self.failing_since = is_failing.then(|| self.failing_since.unwrap_or(now));
        let mut ends = Vec::from_iter(self.failing_since.map(|since| since + GRACE));

        // A crash loop runs for a moment between its back-offs, and that must not start the time anew.
        self.stuck_since.retain(|stuck, _| causes.iter().any(|(key, _)| key == stuck));
        let stuck: Vec<_> = causes.iter().filter(|(_, it)| self.fails_fast && it.outlook >= Outlook::Stuck).collect();
        for (key, cause) in &stuck {
            let time = match cause.outlook {
                Outlook::Hopeless => Duration::ZERO,
                _ if stuck.len() == blockers.len() => WHEN_STUCK,
                _ => WHEN_STUCK_AMONG_OTHERS,
            };
            ends.push(*self.stuck_since.entry(key.clone()).or_insert(now) + time);
        }
        ends.into_iter().min().map(|end| end.saturating_duration_since(now))
    }
}

#[cfg(test)]
mod tests {
    use tidewright_engine::Stage;

    use super::*;

    #[test]
    fn only_a_cause_that_lasts_ends_the_wait_and_later_while_others_are_on_their_way() {
        let key = |name| ObjectKey::new("apps", "Deployment", Some("shop"), name);
        let start = Instant::now();
        let left = |patience: &mut Patience, awaited: &[&'static str], outlook, second| {
            let on = awaited.iter().map(|name| Blocker::new(&key(name), "", Trouble::None)).collect();
            let (uid, reason, detail, has_restarted, is_old) = Default::default();
            let cause =
                Cause { object: key("a"), uid, container: None, has_restarted, reason, detail, outlook, is_old };
            let wait = Wait { stage: Stage::Apply(0), on };
            patience.left(Some(&wait), &[(key("a"), cause)], start + Duration::from_secs(second)).map(|it| it.as_secs())
        };
        assert_eq!(left(&mut Patience::new(false), &["a"], Outlook::Hopeless, 0), None);
        assert_eq!(left(&mut Patience::new(true), &["a", "b"], Outlook::Hopeless, 0), Some(0));
        let patience = &mut Patience::new(true);
        assert_eq!(left(patience, &["a", "b"], Outlook::Stuck, 0), Some(60));
        assert_eq!(left(patience, &["a"], Outlook::Stuck, 5), Some(10));
        assert_eq!(left(patience, &["a"], Outlook::MayPass, 16), None);
        assert_eq!(left(patience, &["a"], Outlook::Stuck, 17), Some(0));
    }
}
